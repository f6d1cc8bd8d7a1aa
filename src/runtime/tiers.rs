//! Calls a loop, and hands each block that it leaves to the next tier.

#![expect(unsafe_code, reason = "calls generated code")]

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::control::{Control, cancelled};
use super::loop_set::{Loop, LoopSet};
use crate::codegen::{ALL_DONE, CANCELLED, Slots};
use crate::error::Result;
use crate::lower::{Mode, Tier};

/// One call's slots, with the loops that may run on them.
pub(super) struct Tiers<'a> {
    pub loops: &'a LoopSet,
    pub slots: &'a Slots,
    pub control: &'a Control<'a>,
}

impl Tiers<'_> {
    /// Runs `entry`, and the next tier wherever that leaves.
    ///
    /// # Safety
    ///
    /// The slots must be valid for these elements and rows, as [`Executable::call`](crate::codegen::Executable::call)
    /// describes.
    #[inline]
    pub unsafe fn run(&self, entry: &Loop, elements: Range<usize>, rows: Range<usize>) -> Result<()> {
        // SAFETY: the ranges are the caller's.
        match unsafe { self.call(entry, elements.clone(), rows.clone()) } {
            ALL_DONE => Ok(()),
            CANCELLED => Err(cancelled()),
            // SAFETY: a loop leaves at a place within the ranges that it was given.
            place => unsafe { self.take_turns(entry, elements, rows, place) },
        }
    }

    /// # Safety
    ///
    /// As for [`run`](Self::run).
    #[inline]
    unsafe fn call(&self, entry: &Loop, elements: Range<usize>, rows: Range<usize>) -> usize {
        // SAFETY: the ranges are the caller's.
        unsafe { entry.code.call(self.slots, elements, rows, self.control.alarms, &|| self.control.must_stop()) }
    }

    /// Goes on from the `place` where `entry` left. The next tier takes a stretch, and then `entry` tries again.
    ///
    /// Hard arguments come in crowds, and a vector tier is little slower than a hand-over. So the stretch grows for as
    /// long as `entry` leaves again within one.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run).
    #[cold]
    unsafe fn take_turns(
        &self,
        entry: &Loop,
        elements: Range<usize>,
        rows: Range<usize>,
        mut place: usize,
    ) -> Result<()> {
        let tier = if entry.variant.tier == Tier::Ordinary { Tier::Special } else { Tier::Huge };
        let next = self.loops.beside(entry, entry.variant.in_tier(tier))?;
        let walk = Walk { elements, rows, mode: entry.variant.mode };
        let is_scalar = next.code.facts.width < entry.code.facts.width;
        let shortest = if tier == Tier::Huge {
            entry.block()
        } else {
            self.control.knobs.tuning.special_stretch.max(entry.block())
        };
        let (mut stretch, mut resumed) = (shortest, None);
        while place != ALL_DONE {
            if place == CANCELLED {
                return Err(cancelled());
            }
            let left = walk.position(place);
            let is_crowded =
                resumed.is_some_and(|resumed| left - resumed < if is_scalar { entry.block() } else { stretch });
            stretch = if is_crowded {
                stretch.saturating_mul(4).min(walk.end()).next_multiple_of(entry.block())
            } else {
                shortest
            };
            let stop = walk.stop(left + stretch);
            if let (Tier::Special, Some(slow)) = (tier, self.control.slow()) {
                slow.fetch_add(walk.count(left..stop), Relaxed);
            }
            for (elements, rows) in walk.rectangles(left..stop) {
                // SAFETY: the rectangles are part of the caller's.
                unsafe { self.run(next, elements, rows)? };
            }
            // SAFETY: so are these.
            let resume = |(elements, rows)| unsafe { self.call(entry, elements, rows) };
            let mut rest = walk.rectangles(stop..walk.end()).map(resume);
            (place, resumed) = (rest.find(|&place| place != ALL_DONE).unwrap_or(ALL_DONE), Some(stop));
        }
        Ok(())
    }
}

/// The order in which a loop visits a rectangle. A *position* counts the elements of a row, row after row. A fold
/// across rows takes all rows at once, so for it there is only one.
struct Walk {
    elements: Range<usize>,
    rows: Range<usize>,
    mode: Mode,
}

impl Walk {
    fn end(&self) -> usize {
        self.elements.len() * if self.mode == Mode::AcrossRows { 1 } else { self.rows.len() }
    }

    /// The position of a place that a loop reports.
    fn position(&self, place: usize) -> usize {
        let row = place / self.elements.end;
        let element = place % self.elements.end;
        (row - self.rows.start) * self.elements.len() + element - self.elements.start
    }

    /// The first position from this one on at which a loop can stop. A fold along rows does so only between rows.
    fn stop(&self, position: usize) -> usize {
        let unit = if self.mode == Mode::AlongRows { self.elements.len() } else { 1 };
        position.next_multiple_of(unit).min(self.end())
    }

    fn count(&self, positions: Range<usize>) -> usize {
        positions.len() * if self.mode == Mode::AcrossRows { self.rows.len() } else { 1 }
    }

    /// The elements and rows of the calls that cover some positions: the rest of a row, whole rows, and part of one.
    fn rectangles(&self, positions: Range<usize>) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
        let length = self.elements.len();
        let mut start = positions.start;
        std::iter::from_fn(move || {
            let row = self.rows.start + start / length;
            let column = start % length;
            let left = positions.end - start;
            let columns = left.min(length - column);
            let count = if columns == length { left / length } else { 1 };
            let rows = if self.mode == Mode::AcrossRows { self.rows.clone() } else { row..row + count };
            start += columns * count;
            let first = self.elements.start + column;
            (left > 0).then_some((first..first + columns, rows))
        })
    }
}
