//! A value that may be missing is a plain one, and a bool that says whether it is there.
//!
//! Under a null lies garbage, and most steps just compute with it. A step that garbage could slow down or fail gets a
//! harmless value in its place. A reduction takes the bool as its `where`.

mod folds;
mod masking;
mod presence;
mod series;
mod steps;

pub(super) use presence::{Maybe, always, flags, holds, maybe_input, values_of};
pub(super) use steps::with_missing;
