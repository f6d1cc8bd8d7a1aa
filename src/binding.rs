//! What the Python package needs beyond the public API. It is built with this crate, so none of this is stable.

pub use crate::expr::parse_numexpr;
pub use crate::partition::{Step, StepKind, Steps, Unpaired, is_element_wise, unpaired_variables};
pub use crate::typing::output_zones;
