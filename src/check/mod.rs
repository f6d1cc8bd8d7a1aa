//! Kernels beside the reference evaluator: the values to try, and how far apart two results are.

mod evaluator;
mod groups;
mod library;
mod lookups;
mod reference;
mod rounds;
mod series;
mod steps;
mod tensor;
mod ulps;
mod values;
mod verify;

pub(crate) use reference::Inexact;
pub use values::{special_inputs, special_values};
pub use verify::{Difference, Verification};
