//! Codelet names: a stage's expression and flags as one C identifier, in the scheme of PopLibs' `popops::map`.

mod demangle;
mod mangle;
mod spelling;

pub use demangle::{Demangled, demangle};
pub(crate) use mangle::mangle;
