//! A program for a host that holds its arrays in pieces, as Dask does in blocks and Arrow in chunks.

mod pairing;
mod steps;

pub use pairing::{Unpaired, is_element_wise, unpaired_variables};
pub use steps::{Step, StepKind, Steps};
