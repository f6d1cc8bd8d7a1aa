//! Other systems' conventions.

mod blockwise;
mod numexpr;

pub use blockwise::{Part, split_reductions};
pub use numexpr::parse_numexpr;
