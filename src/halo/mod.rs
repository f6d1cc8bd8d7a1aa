//! Whether a program may run on tiles of its inputs, and which neighbours each tile then needs.
//!
//! It follows each tiled axis from the inputs to the outputs, by each function's reach. It works on the terms and not on
//! the graph, so that no rewrite and no length of 1 hides a dependence.

mod cut;
mod terms;

pub use cut::Halo;
pub(crate) use terms::halo;
