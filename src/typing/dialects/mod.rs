//! Other systems' rules for types. A dialect converts a term's operands and its value, and adds nothing to the language.

mod numexpr;

pub(super) use numexpr::Numexpr;
