//! The sizes that a run goes by. Tests shrink them, so that small arrays take the paths of large ones.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::tree::Tree;
use super::tuning::Tuning;

/// The sizes that a run goes by.
#[derive(Debug)]
pub struct Knobs {
    pub(super) tuning: Tuning,
    pub(super) tree: Tree,
    tally: Option<&'static Tally>,
}

impl Knobs {
    pub(crate) const USUAL: Self = Self { tuning: Tuning::MEASURED, tree: Tree::USUAL, tally: None };

    /// How many tables the keys of so many elements are folded into.
    pub(crate) fn tables_of_groups(&self, elements: usize, groups: usize) -> usize {
        self.tree.spans(elements, groups).count
    }

    /// The usual sizes, with a count of what the runs do.
    pub const fn counting(tally: &'static Tally) -> Self {
        Self { tally: Some(tally), ..Self::USUAL }
    }

    /// Tiny tiles and thresholds, which may change no bit.
    #[must_use]
    pub const fn with_tiny_tuning(self) -> Self {
        Self { tuning: Tuning::TINY, ..self }
    }

    /// A tiny tree, which changes how float sums round.
    #[must_use]
    pub const fn with_tiny_tree(self) -> Self {
        Self { tree: Tree::TINY, ..self }
    }

    /// Whether a stage that touches so many bytes leaves enough in the cache for the next to start at its end.
    pub(crate) fn is_worth_turning(&self, bytes: usize) -> bool {
        self.tuning.worth_turning.contains(&bytes)
    }

    /// Whether values that take so many bytes are better kept for a later stage than computed again.
    pub(crate) fn is_worth_keeping(&self, bytes: usize) -> bool {
        bytes <= self.tuning.largest_block_of_rows
    }

    #[inline]
    pub(crate) fn note(&self, event: Event) {
        if let Some(tally) = self.tally {
            tally.0[event as usize].fetch_add(1, Relaxed);
        }
    }
}

/// A path that a test may want to be sure it took.
#[derive(Clone, Copy, Debug)]
pub enum Event {
    /// Tiles were offered to other threads.
    Threaded,
    /// An operand went through buffers, in more than one tile.
    BufferedTiles,
    /// A reduction was taken in halves.
    Halved,
    /// Results were stored past the cache.
    Streamed,
    /// Several stages ran block by block.
    Blocks,
    /// A single map ran on contiguous arrays as one row.
    Flat,
    /// A call that was prepared earlier was found again.
    Replayed,
    /// A value that several stages need was stored for them.
    Kept,
    /// A call broke an assumption of the usual plan, and got another.
    Replanned,
    /// A loop looked values up in a set.
    Set,
    /// A position was found from the best key of each stretch.
    TwoPassSearch,
    /// A position was found among keys as they lie, without a loop.
    RowSearch,
    /// A series took several lines side by side.
    LinesAbreast,
    /// A window cut one line into several.
    LineCut,
    /// A map read a join piece by piece.
    Pieces,
    /// The tables of two spans of keys were merged.
    Merged,
    /// The values that a mask keeps were stored.
    Compressed,
}

impl Event {
    /// Every event, in order.
    pub const ALL: [Self; 17] = {
        use Event::*;
        [
            Threaded,
            BufferedTiles,
            Halved,
            Streamed,
            Blocks,
            Flat,
            Replayed,
            Kept,
            Replanned,
            Set,
            TwoPassSearch,
            RowSearch,
            LinesAbreast,
            LineCut,
            Pieces,
            Merged,
            Compressed,
        ]
    };
}

/// How often each [`Event`] has happened.
#[derive(Debug, Default)]
pub struct Tally([AtomicUsize; Event::ALL.len()]);

impl Tally {
    /// All counts start at 0.
    pub const fn new() -> Self {
        Self([const { AtomicUsize::new(0) }; _])
    }

    /// The count so far.
    pub fn of(&self, event: Event) -> usize {
        self.0[event as usize].load(Relaxed)
    }
}
