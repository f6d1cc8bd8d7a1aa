//! How a host writes a call of any function in the table as a step.

use crate::error::Result;
use crate::expr::{Binder, Callee, Dialect, Role};

/// How an argument appears in a step's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentKind {
    /// As a placeholder.
    Value,
    /// As placeholders in square brackets.
    Values,
    /// As a literal if it is an integer or a flag, and else as a placeholder.
    Setting,
    /// As a setting, or as tuples of them.
    Settings,
    /// As the name of a dtype in quotes.
    DType,
    /// As any other literal.
    Literal,
}

/// Every name of every function.
pub fn function_names() -> impl Iterator<Item = &'static str> {
    Callee::all().flat_map(|callee| callee.row().names).copied()
}

/// The kind of each argument of a call. Each has its keyword, or `None` if it is given by position.
///
/// # Errors
///
/// Fails if the function has no such parameters.
pub fn argument_kinds(function: &str, keywords: &[Option<&str>]) -> Result<Vec<ArgumentKind>> {
    let mut binder = Binder::<()>::new(function, Dialect::Own)?;
    let kind = |&keyword: &Option<&str>| {
        Ok(match binder.start(keyword)?.role {
            Role::Paired | Role::Rest | Role::Table => ArgumentKind::Value,
            Role::List => ArgumentKind::Values,
            Role::Single => ArgumentKind::Setting,
            Role::DType => ArgumentKind::DType,
            Role::Axes | Role::Integer | Role::Flag | Role::Word(_) | Role::Combiner | Role::Step => {
                ArgumentKind::Literal
            }
            Role::Tuple | Role::Tables | Role::Ends => ArgumentKind::Settings,
        })
    };
    keywords.iter().map(kind).collect()
}
