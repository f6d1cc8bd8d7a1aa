//! Other systems' conventions. They serve the Python package, which is built with this crate, so none of this is stable.

mod arrow;
mod numexpr;
mod pairing;
mod steps;
mod zones;

pub use arrow::for_arrow;
pub use numexpr::parse_numexpr;
pub use pairing::{Unpaired, is_element_wise, unpaired_variables};
pub use steps::{Step, StepKind, Steps};
pub use zones::output_zones;
