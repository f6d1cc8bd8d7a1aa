//! What a host needs to record a program one step at a time, as its own language runs.
//!
//! A *step* is a small program over placeholders, such as `_1 * _2` or `sum(_1, axis=0)`. The host has each kind of step
//! typed once. When it needs a value, it joins the steps that lead to it into one program.

mod arguments;
mod program;
mod step;

pub use arguments::{ArgumentKind, argument_kinds, function_names};
pub use program::{Recorded, Recording};
pub use step::{Sketch, TypedStep};
