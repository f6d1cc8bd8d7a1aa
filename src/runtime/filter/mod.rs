//! Runs a stage that keeps the values for which a mask holds.
//!
//! The mask is the call's own, and was counted before the results got their room. A map computes a tile of values, and a
//! loop in Rust moves the kept ones together. Threads first count their spans of the mask, to learn where to write.

mod compress;
mod stage;

pub(crate) use compress::count_kept;
pub(super) use stage::Filter;
