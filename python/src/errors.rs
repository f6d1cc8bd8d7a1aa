//! The library's errors as the exceptions of `mapfuse._errors`.

use mapfuse::{ErrorKind, Warning, Warnings};
use pyo3::prelude::*;

#[cold]
pub fn raise(class: &str, message: String) -> PyErr {
    Python::attach(|py| py.import("mapfuse._errors")?.getattr(class)?.call1((message,)).map(PyErr::from_value))
        .unwrap_or_else(|failure| failure)
}

/// Does a `run`, and then reports its warnings as NumPy would.
#[inline]
pub fn with_warnings<T>(py: Python<'_>, run: impl FnOnce(&Warnings) -> Result<T, Failure>) -> Result<T, Failure> {
    let warnings = Warnings::default();
    let outcome = run(&warnings)?;
    warnings.iter().try_for_each(|warning| report(py, warning))?;
    Ok(outcome)
}

#[cold]
fn report(py: Python<'_>, warning: Warning) -> PyResult<()> {
    let kind = if warning == Warning::DivisionByZero { "divide" } else { "invalid" };
    py.import("mapfuse._warnings")?.call_method1("report", (kind, warning.to_string())).map(drop)
}

/// Either kind of failure, so that `?` takes both until the program's text is at hand.
pub enum Failure {
    Library(mapfuse::Error),
    Python(PyErr),
}

impl From<mapfuse::Error> for Failure {
    fn from(error: mapfuse::Error) -> Self {
        Self::Library(error)
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl Failure {
    /// The exception, which quotes the part of `text` that is to blame.
    #[cold]
    pub fn in_text(self, text: &str) -> PyErr {
        let error = match self {
            Self::Python(error) => return error,
            Self::Library(error) => error,
        };
        let mut message = error.draw(text);
        if error.is_about_output() {
            message.insert_str(0, "`out` can't take the result: ");
        }
        let class = match error.kind() {
            ErrorKind::Syntax => "ProgramSyntaxError",
            ErrorKind::Name => "UnknownNameError",
            ErrorKind::Type => "DTypeError",
            ErrorKind::Index => "OutOfRangeError",
            ErrorKind::Memory => "OutOfMemoryError",
            _ => "Error",
        };
        raise(class, message)
    }
}
