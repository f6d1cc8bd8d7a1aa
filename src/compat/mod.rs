//! Other systems' conventions.

mod blockwise;
mod numexpr;
mod zones;

pub use blockwise::{Part, split_reductions};
pub use numexpr::parse_numexpr;
pub use zones::output_zones;
