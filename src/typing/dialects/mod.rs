//! Other systems' rules for types. A dialect converts a term's operands and its value, and adds nothing to the language.

mod numexpr;
mod numpy;

pub(super) use numexpr::Numexpr;
pub(super) use numpy::with_numpys_type;
