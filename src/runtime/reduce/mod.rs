//! A reduction as a tree of passes. Each pass folds part of one axis, and leaves partial results for the next.
//!
//! The tree depends on the lengths of the axes and on their order in memory, and on nothing else. So a float sum has
//! the same bits whatever the gaps between elements, the threads, the vector width and the fusion.

#[cfg(target_arch = "x86_64")]
mod first_best;
mod partials;
mod pass;
mod passes;
mod reduction;
#[cfg(target_arch = "x86_64")]
mod row_search;
mod two_pass;

pub(super) use passes::{Fold, Passes};
pub(super) use reduction::Reduction;
