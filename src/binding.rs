//! What the Python package needs beyond the public API. It is built with this crate, so none of this is stable.

use crate::error::Result;
use crate::expr::{Definitions, Dialect, Expr, Program};
pub use crate::partition::{Step, StepKind, Steps, Unpaired, is_element_wise, unpaired_variables};
pub use crate::typing::output_zones;

/// Parses `text` as a program that is typed by numexpr's rules. It displays as text that doesn't say so.
///
/// # Errors
///
/// Fails if the text isn't a program.
pub fn parse_numexpr(text: &str) -> Result<Expr> {
    Program::parse_as(text, Dialect::Numexpr, Definitions::default()).map(Expr::from_program)
}
