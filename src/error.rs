//! The one error type.

use std::fmt;
use std::ops::Range;

/// A [`std::result::Result`] whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The text isn't a program, or isn't a codelet name.
    Syntax,
    /// A name stands for nothing, or for two inputs.
    Name,
    /// An operation doesn't take these types, or an argument has another type than was compiled for.
    Type,
    /// A value doesn't fit its type, or an option is out of range.
    Value,
    /// Shapes or axes don't agree, or there is nothing to reduce.
    Shape,
    /// Outputs share memory.
    Overlap,
    /// The program or an array is past one of the documented limits.
    Limit,
    /// The system refused memory, whether for data or for code.
    Memory,
    /// No code can be generated for this machine.
    Unsupported,
    /// The run was cancelled. Its outputs may be partly written.
    Cancelled,
    /// mapfuse broke one of its own rules, and stopped. This is a bug, and outputs may be partly written.
    Internal,
    /// An index lies outside its array or its table.
    Index,
}

impl ErrorKind {
    /// Whether the fault is in what was asked, and not in the machine or in mapfuse.
    pub(crate) fn is_refusal(self) -> bool {
        match self {
            Self::Syntax | Self::Name | Self::Type | Self::Value | Self::Shape | Self::Overlap | Self::Limit => true,
            Self::Index => true,
            Self::Memory | Self::Unsupported | Self::Cancelled | Self::Internal => false,
        }
    }
}

/// Why a program was refused, where, and what to do about it.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.message)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    span: Option<Span>,
    help: Option<String>,
    is_about_output: bool,
}

impl Error {
    /// The kind of fault.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The bytes of the program's text that caused it. Both ends fall on character boundaries.
    pub fn span(&self) -> Option<Range<usize>> {
        self.0.span.map(|span| span.start as usize..span.end as usize)
    }

    /// A way out, if there is an obvious one.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// Whether the fault is in the arrays that were to take the results.
    pub fn is_about_output(&self) -> bool {
        self.0.is_about_output
    }

    /// The message, the line of `text` that is to blame with carets under the fault, and the help. `text` is what was
    /// parsed. Of a long line it shows only the part around the fault.
    ///
    /// ```
    /// let text = "2 * sinn(x)";
    /// let error = text.parse::<mapfuse::Expr>().unwrap_err();
    /// assert_eq!(error.draw(text), "unknown function `sinn`
    ///     2 * sinn(x)
    ///         ^^^^
    /// help: did you mean `sin`?");
    /// ```
    pub fn draw(&self, text: &str) -> String {
        let mut lines = vec![self.0.message.clone()];
        lines.extend(self.span().and_then(|span| marked_line(text, span)));
        lines.extend(self.help().map(|help| format!("help: {help}")));
        lines.join("\n")
    }

    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), span: None, help: None, is_about_output: false }))
    }

    /// Points the error at `span`, unless it already points somewhere more exact.
    pub(crate) fn at(mut self, span: impl Into<Option<Span>>) -> Self {
        self.0.span = self.0.span.or(span.into());
        self
    }

    /// Points the error at `span`, wherever it pointed.
    pub(crate) fn moved_to(mut self, span: Span) -> Self {
        self.0.span = Some(span);
        self
    }

    /// The error for a `text` that was parsed after so many `bytes` of something else.
    pub(crate) fn moved_back(mut self, bytes: usize, text: &str) -> Self {
        let within = |at: usize| at.saturating_sub(bytes).min(text.len());
        self.0.span = self.span().map(|span| Span::new(within(span.start), within(span.end)));
        self
    }

    /// Says that the fault is in the arrays that were to take the results.
    pub(crate) fn about_output(mut self) -> Self {
        self.0.is_about_output = true;
        self
    }

    pub(crate) fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }
}

/// This is what a `main` that returns an error prints, so it is written for people.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = self.span().map_or_else(String::new, |span| format!(" (at bytes {span:?} of the program)"));
        let help = self.help().map_or_else(String::new, |help| format!("\nhelp: {help}"));
        write!(f, "{self}{place}{help}")
    }
}

/// The line on which `span` starts, and a line of carets under it. `None` if the span isn't in this text.
fn marked_line(text: &str, span: Range<usize>) -> Option<String> {
    const MOST_BEFORE: usize = 40;
    const MOST_AFTER: usize = 60;
    let is_in_line = |character: &char| !['\n', '\r'].contains(character);
    // A tab would shift the carets, and an escape could drive a terminal.
    let printable = |character: char| if character.is_control() { ' ' } else { character };

    let (before, rest) = text.split_at_checked(span.start)?;
    let lead: Vec<_> = before.chars().rev().take_while(is_in_line).take(MOST_BEFORE).collect();
    let tail: String = rest.chars().take_while(is_in_line).take(MOST_AFTER).collect();
    let marked = tail.char_indices().take_while(|&(index, _)| index < span.len()).count();
    let line: String = lead.iter().rev().copied().chain(tail.chars()).map(printable).collect();
    Some(format!("    {line}\n    {}{}", " ".repeat(lead.len()), "^".repeat(marked.max(1))))
}

/// A count with its noun, as in "1 input" and "2 inputs".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    match noun {
        _ if count == 1 => format!("1 {noun}"),
        "axis" => format!("{count} axes"),
        _ => format!("{count} {noun}s"),
    }
}

/// Builds an [`Error`] from a kind and a format string.
macro_rules! error {
    ($kind:ident, $($format:tt)*) => {
        $crate::error::Error::new($crate::error::ErrorKind::$kind, format!($($format)*))
    };
}
pub(crate) use error;

/// Returns an internal error unless an invariant holds.
macro_rules! ensure {
    ($invariant:expr, $($format:tt)*) => {
        if !$invariant {
            return Err($crate::error::error!(Internal, "a bug in mapfuse: {}", format_args!($($format)*)));
        }
    };
}
pub(crate) use ensure;

/// A range of bytes in a program's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    pub fn to(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    pub fn of(self, text: &str) -> &str {
        &text[self.start as usize..self.end as usize]
    }
}
