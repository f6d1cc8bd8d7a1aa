//! Other systems' conventions.

mod blockwise;
mod numexpr;
mod pairing;
mod zones;

pub use blockwise::{Part, split_reductions};
pub use numexpr::parse_numexpr;
pub use pairing::{Unpaired, unpaired_variables};
pub use zones::output_zones;
