//! Complex numbers as pairs of floats.
//!
//! A complex value is a node like any other: an input, or a `Complex` op on its parts. Each function takes its operands
//! apart, spells out a formula on the parts, and joins the results. Taking a `Complex` op apart adds no node, so only
//! the inputs are ever split, and only the outputs joined.

mod arithmetic;
mod elementary;
mod folds;
mod functions;
mod parts;
mod power;

pub(super) use folds::fold_complex;
pub(super) use functions::{apply_complex, make_complex};
pub(super) use parts::{convert_complex, is_nonzero, on_each_part, parts};
