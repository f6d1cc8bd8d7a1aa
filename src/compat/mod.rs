//! Other systems' conventions.

mod arrow;
mod blockwise;
mod numexpr;
mod pairing;
mod steps;
mod zones;

pub use arrow::for_arrow;
pub use blockwise::{Part, split_reductions};
pub use numexpr::parse_numexpr;
pub use pairing::{Unpaired, is_element_wise, unpaired_variables};
pub use steps::{Step, StepKind, Steps};
pub use zones::output_zones;
