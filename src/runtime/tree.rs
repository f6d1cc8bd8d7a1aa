//! The numbers that shape a reduction's tree. Changing one changes the last bits of float sums.
//!
//! [`FOLD_LANES`](crate::lower::FOLD_LANES) is one more.

use crate::lower::DEEPEST_LANE;

#[derive(Clone, Debug)]
pub(super) struct Tree {
    /// How many values are folded one after another in the first pass.
    pub first_depth: usize,
    /// How many values are folded one after another in later passes.
    pub later_depth: usize,
    /// How many are folded along rows in any pass, for a fold whose order makes no difference. This one changes no bit.
    pub free_depth: usize,
    /// The most keys that the first pass of a search folds at a time. This one changes no bit either.
    pub longest_stretch: usize,
    /// A row this long is preferred to a longer axis further out.
    pub long_row: usize,
    /// How many partial results a pass across rows tries to have side by side.
    pub wide_row: usize,
    /// Up to this many rows are one slab.
    pub few_rows: usize,
    /// A nest whose next pass would leave more partial results is taken in halves, which bounds the memory.
    pub most_partials: usize,
    /// The most results that a nest may have to be halved along a folded axis. Each level of halving holds them twice.
    pub most_merged: usize,
    /// The fewest elements that are folded into one table of groups, if there are more.
    pub least_span: usize,
}

/// Runs of elements that each have a table of groups. The tables are merged in order.
pub(crate) struct Spans {
    pub length: usize,
    pub count: usize,
}

impl Tree {
    pub const USUAL: Self = Self {
        first_depth: 32,
        later_depth: 8,
        free_depth: 248,
        longest_stretch: 4096,
        long_row: 256,
        wide_row: 1024,
        few_rows: 16,
        most_partials: 1 << 19,
        most_merged: 1 << 13,
        least_span: 1 << 17,
    };

    /// For tests: an array of a few hundred elements takes several passes, and is halved.
    pub const TINY: Self = Self {
        first_depth: 4,
        later_depth: 2,
        free_depth: 4,
        longest_stretch: 7,
        long_row: 32,
        wide_row: 8,
        few_rows: 5,
        most_partials: 24,
        most_merged: 4,
        least_span: 37,
    };

    /// A table is small beside its span, and there are few.
    pub fn spans(&self, elements: usize, groups: usize) -> Spans {
        const MOST: usize = 64;
        const ELEMENTS_FOR_A_GROUP: usize = 8;
        let length = self.least_span.max(groups.saturating_mul(ELEMENTS_FOR_A_GROUP)).max(elements.div_ceil(MOST));
        Spans { length, count: elements.div_ceil(length).max(1) }
    }
}

const _: () = assert!(Tree::USUAL.first_depth <= DEEPEST_LANE && Tree::USUAL.free_depth <= DEEPEST_LANE);
