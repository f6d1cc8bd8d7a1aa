//! Why a command didn't succeed, and how that is drawn.

use std::io::{self, IsTerminal, Write};
use std::ops::Range;
use std::path::Path;
use std::process::ExitCode;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

pub type Outcome<T = ()> = Result<T, Failure>;

pub enum Failure {
    BadInput(Box<Diagnostic>),
    /// A check or a verification failed, and has said so.
    Mismatch,
    ClosedPipe,
}

#[derive(Default)]
pub struct Diagnostic {
    message: String,
    help: Option<String>,
    span: Option<Range<usize>>,
    /// The text that the span is in, and the file that it came from.
    source: Option<(String, Option<String>)>,
}

/// Builds a [`Failure`] for bad input from a format string.
macro_rules! bad {
    ($($format:tt)*) => { $crate::failure::Failure::new(format!($($format)*)) };
}
pub(crate) use bad;

impl Failure {
    pub fn new(message: String) -> Self {
        Self::BadInput(Box::new(Diagnostic { message, ..Diagnostic::default() }))
    }

    fn change(mut self, change: impl FnOnce(&mut Diagnostic)) -> Self {
        if let Self::BadInput(diagnostic) = &mut self {
            change(diagnostic);
        }
        self
    }

    pub fn with_help(self, help: impl Into<String>) -> Self {
        self.change(|diagnostic| diagnostic.help = Some(help.into()))
    }

    /// Says what was being read.
    pub fn within(self, context: impl std::fmt::Display) -> Self {
        self.change(|diagnostic| diagnostic.message = format!("{context}: {}", diagnostic.message))
    }

    pub fn in_text(self, text: &str, path: Option<&Path>) -> Self {
        let name = path.map(|path| path.display().to_string());
        self.change(|diagnostic| diagnostic.source = Some((text.into(), name)))
    }

    pub fn report(self) -> ExitCode {
        let Diagnostic { message, help, span, source } = match self {
            Self::ClosedPipe => return ExitCode::SUCCESS,
            Self::Mismatch => return ExitCode::from(1),
            Self::BadInput(diagnostic) => *diagnostic,
        };
        // A title can't break lines, so a longer message goes on below it.
        let (title, rest) = message.split_once('\n').map_or((&message[..], None), |(title, rest)| (title, Some(rest)));
        let snippet = source.as_ref().zip(span).filter(|((text, _), span)| text.get(span.clone()).is_some());
        let snippet = snippet.map(|((text, path), span)| {
            Snippet::source(text).path(path.as_deref()).annotation(AnnotationKind::Primary.span(span))
        });
        let group = Group::with_title(Level::ERROR.primary_title(title))
            .elements(snippet)
            .elements(help.map(|help| Level::HELP.message(help)));
        let has_colour =
            io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let drawn = if has_colour { Renderer::styled() } else { Renderer::plain() }.render(&[group]);
        // With standard error gone, the status is all that is left to say.
        _ = writeln!(io::stderr(), "{}", [&drawn[..]].into_iter().chain(rest).collect::<Vec<_>>().join("\n"));
        ExitCode::from(2)
    }
}

impl From<mapfuse::Error> for Failure {
    fn from(error: mapfuse::Error) -> Self {
        let help = error.help().map(Into::into);
        let span = error.span();
        Self::BadInput(Box::new(Diagnostic { message: error.to_string(), help, span, source: None }))
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::BrokenPipe { Self::ClosedPipe } else { Self::new(error.to_string()) }
    }
}

/// Output for a command whose status is its answer. It goes on to the end even if no one reads.
pub struct EvenIfUnread<'a>(pub &'a mut dyn Write);

impl Write for EvenIfUnread<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.0.write(bytes) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(bytes.len()),
            written => written,
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
