//! The sizes that trade one cost against another. None of them changes a bit of any result; `tree.rs` has those that do.

use std::ops::Range;

#[derive(Clone, Debug)]
pub(super) struct Tuning {
    /// The least work, in picoseconds, that repays waking a thread.
    pub worth_a_thread: usize,
    /// The elements in a tile that needs no buffers.
    pub direct_tile: usize,
    /// The elements after which a run looks whether it may stop: since it is cancelled, or since a fold is settled.
    pub between_stops: usize,
    /// The fewest elements in a tile, when threads share the tiles and so need several each.
    pub shared_tile: usize,
    /// The elements in a tile that goes through buffers, which should stay in the first-level cache.
    pub buffered_tile: usize,
    /// The rows of a tile whose operand is denser down its columns than along its rows.
    pub transposed_rows: usize,
    /// The rows that one call folds across. Rows that are whole pages apart share a set of the first-level cache, and
    /// with more of them than it has ways, a line that two blocks share is fetched twice.
    pub band: usize,
    /// From this many columns on, aligning them to cache lines repays an extra block. Streaming stores need it most.
    pub worth_aligning: usize,
    /// The bytes of a run that fits a core's own cache, and is long enough to be worth a loop of its own for that.
    pub within_the_cache: Range<usize>,
    /// A run that touches this many bytes leaves none of its results in the cache anyway.
    pub beyond_the_cache: usize,
    /// The bytes for which stages go forward and backward by turns. Below them all stays cached. Above them the gain
    /// is lost, and a mapped file is better read forward.
    pub worth_turning: Range<usize>,
    /// The bytes that a stage touches in a block of rows.
    pub block_of_rows: usize,
    /// The most bytes in a block that is a single row.
    pub largest_block_of_rows: usize,
    /// The elements that the second tier takes at first.
    pub special_stretch: usize,
    /// The elements in a tile of a series.
    pub series_tile: usize,
    /// The most lines that a series takes side by side.
    pub most_lines: usize,
    /// The longest window for which one line is cut into several. That takes room for tens of windows.
    pub longest_cut_window: usize,
}

impl Tuning {
    pub const MEASURED: Self = Self {
        worth_a_thread: 50_000_000,
        direct_tile: 64 << 10,
        between_stops: 16 << 10,
        shared_tile: 1024,
        buffered_tile: 1024,
        transposed_rows: 32,
        band: 8,
        worth_aligning: 1024,
        within_the_cache: 32 << 10..1 << 20,
        beyond_the_cache: 48 << 20,
        worth_turning: 256 << 10..32 << 20,
        block_of_rows: 288 << 10,
        largest_block_of_rows: 2 << 20,
        special_stretch: 512,
        series_tile: 2048,
        most_lines: 1024,
        longest_cut_window: 8192,
    };

    /// For tests: an array of a few hundred elements meets all that a huge one does.
    pub const TINY: Self = Self {
        worth_a_thread: 5000,
        direct_tile: 128,
        between_stops: 64,
        shared_tile: 32,
        buffered_tile: 32,
        transposed_rows: 3,
        band: 3,
        worth_aligning: 40,
        within_the_cache: 128..1024,
        beyond_the_cache: 512,
        worth_turning: 0..usize::MAX,
        block_of_rows: 96,
        largest_block_of_rows: 1024,
        special_stretch: 64,
        series_tile: 24,
        most_lines: 64,
        longest_cut_window: 6,
    };
}
