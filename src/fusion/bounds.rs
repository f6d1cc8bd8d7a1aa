//! The numbers that decide where stages are cut. None changes a bit of a result.

/// The most arrays that a loop's ops may read, and the most outputs that it may have.
pub(crate) const MOST_OPERANDS: usize = 32;
/// The most arguments of a loop that aren't single values. Each slice of an array is one, and each output may be one more,
/// passed straight through.
pub(super) const MOST_VARYING_ARGUMENTS: usize = 2 * MOST_OPERANDS;
/// The most arguments of a loop. A single value is read before the loop, and then costs what a constant does.
pub(crate) const MOST_ARGUMENTS: usize = 128;
/// The most reductions in one loop.
pub(super) const MOST_FOLDS: usize = 8;
/// The most work in one loop. Register allocation slows down faster than the code grows.
pub(super) const MOST_COST: usize = 1200;
/// A value that more groups than this would compute again is stored, which keeps the plan's size linear.
pub(super) const MOST_RECOMPUTATIONS: usize = 4;
/// Work that batches of reductions share is stored if it costs more than this, and is otherwise done in each.
pub(super) const MOST_REPEATED_COST: usize = 256;
/// Uniform work that is cheaper than this is redone in the loop, where it hides behind the loads.
pub(super) const WORTH_A_STAGE: usize = 4;
/// From this cost on, computing a value again takes longer than a pass that stores it in the cache.
pub(super) const WORTH_KEEPING: usize = 12;
