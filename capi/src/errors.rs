//! Errors, and the guard that every fallible function runs inside.

use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use mapfuse::ErrorKind;

/// MAPFUSE_OK, or one of the MAPFUSE_ERROR codes. The numbers never change, but more may come.
pub type MapfuseStatus = i32;

/// The call succeeded.
pub const MAPFUSE_OK: MapfuseStatus = 0;
/// A pointer is NULL, a code or a flag is unknown, a struct has a wrong size, or text isn't UTF-8.
pub const MAPFUSE_ERROR_ARGUMENT: MapfuseStatus = 1;
/// The text isn't a program.
pub const MAPFUSE_ERROR_SYNTAX: MapfuseStatus = 2;
/// A name stands for nothing, or for two inputs.
pub const MAPFUSE_ERROR_NAME: MapfuseStatus = 3;
/// An operation doesn't take these dtypes, or an output has another dtype than its result.
pub const MAPFUSE_ERROR_TYPE: MapfuseStatus = 4;
/// A value doesn't fit its dtype, or an option is out of range.
pub const MAPFUSE_ERROR_VALUE: MapfuseStatus = 5;
/// Shapes don't agree, or there is nothing to reduce.
pub const MAPFUSE_ERROR_SHAPE: MapfuseStatus = 6;
/// An index lies outside its array.
pub const MAPFUSE_ERROR_INDEX: MapfuseStatus = 7;
/// Outputs share memory.
pub const MAPFUSE_ERROR_OVERLAP: MapfuseStatus = 8;
/// The program or the run is past a limit, mapfuse's own or one of the options.
pub const MAPFUSE_ERROR_LIMIT: MapfuseStatus = 9;
/// The system refused memory.
pub const MAPFUSE_ERROR_MEMORY: MapfuseStatus = 10;
/// No code can be made for this machine.
pub const MAPFUSE_ERROR_UNSUPPORTED: MapfuseStatus = 11;
/// The run was cancelled. Its outputs may be partly written.
pub const MAPFUSE_ERROR_CANCELLED: MapfuseStatus = 12;
/// mapfuse has a bug. Outputs may be partly written.
pub const MAPFUSE_ERROR_INTERNAL: MapfuseStatus = 13;

/// Why a call failed. The caller owns it, and frees it with `mapfuse_error_free`.
pub struct MapfuseError {
    code: MapfuseStatus,
    message: CString,
    help: CString,
    report: CString,
    /// The Rust library's error, if its span is in the program's text.
    cause: Option<mapfuse::Error>,
}

pub(crate) type Outcome<T = ()> = Result<T, Box<MapfuseError>>;

/// A NUL, which the user's text can't hold, would end the string early.
pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

impl MapfuseError {
    #[cold]
    pub(crate) fn new(code: MapfuseStatus, message: &str) -> Box<Self> {
        let message = c_string(message);
        Box::new(Self { code, report: message.clone(), message, help: CString::default(), cause: None })
    }

    #[cold]
    pub(crate) fn argument(message: impl AsRef<str>) -> Box<Self> {
        Self::new(MAPFUSE_ERROR_ARGUMENT, message.as_ref())
    }

    /// The error with a report that quotes the program's text.
    pub(crate) fn in_text(mut self: Box<Self>, text: &str) -> Box<Self> {
        if let Some(cause) = &self.cause {
            self.report = c_string(&cause.draw(text));
        }
        self
    }

    /// The error for a fault within an argument, which it names. It has no span in the program's text.
    #[cold]
    pub(crate) fn within(mut self: Box<Self>, argument: &str) -> Box<Self> {
        for text in [&mut self.message, &mut self.report] {
            *text = c_string(&format!("in {argument}: {}", text.to_string_lossy()));
        }
        self.cause = None;
        self
    }
}

impl From<mapfuse::Error> for Box<MapfuseError> {
    #[cold]
    fn from(error: mapfuse::Error) -> Self {
        let code = match error.kind() {
            ErrorKind::Syntax => MAPFUSE_ERROR_SYNTAX,
            ErrorKind::Name => MAPFUSE_ERROR_NAME,
            ErrorKind::Type => MAPFUSE_ERROR_TYPE,
            ErrorKind::Value => MAPFUSE_ERROR_VALUE,
            ErrorKind::Shape => MAPFUSE_ERROR_SHAPE,
            ErrorKind::Index => MAPFUSE_ERROR_INDEX,
            ErrorKind::Overlap => MAPFUSE_ERROR_OVERLAP,
            ErrorKind::Limit => MAPFUSE_ERROR_LIMIT,
            ErrorKind::Memory => MAPFUSE_ERROR_MEMORY,
            ErrorKind::Unsupported => MAPFUSE_ERROR_UNSUPPORTED,
            ErrorKind::Cancelled => MAPFUSE_ERROR_CANCELLED,
            _ => MAPFUSE_ERROR_INTERNAL,
        };
        let help = c_string(error.help().unwrap_or_default());
        let message = c_string(&error.to_string());
        Box::new(MapfuseError { code, message, help, report: message_and_help(&error), cause: Some(error) })
    }
}

fn message_and_help(error: &mapfuse::Error) -> CString {
    c_string(&error.help().map_or_else(|| error.to_string(), |help| format!("{error}\nhelp: {help}")))
}

/// Runs `work`, and turns its failure or its panic into a code.
///
/// # Safety
///
/// `error` must be null or valid to write.
#[inline]
pub(crate) unsafe fn guarded(error: *mut *mut MapfuseError, work: impl FnOnce() -> Outcome) -> MapfuseStatus {
    let panicked = |_| Err(MapfuseError::new(MAPFUSE_ERROR_INTERNAL, "a bug in mapfuse: it panicked"));
    let failure = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(panicked).err();
    let code = failure.as_ref().map_or(MAPFUSE_OK, |failure| failure.code);
    if !error.is_null() {
        // SAFETY: the caller vouches for the pointer.
        unsafe { error.write(failure.map_or(std::ptr::null_mut(), Box::into_raw)) };
    }
    code
}

/// The code that the failed call returned. For NULL it is MAPFUSE_OK.
#[unsafe(no_mangle)]
pub extern "C" fn mapfuse_error_code(error: Option<&MapfuseError>) -> MapfuseStatus {
    error.map_or(MAPFUSE_OK, |error| error.code)
}

/// What went wrong, in UTF-8. The error owns the text. For NULL it is empty. Its wording may change.
#[unsafe(no_mangle)]
pub extern "C" fn mapfuse_error_message(error: Option<&MapfuseError>) -> *const c_char {
    error.map_or(c"", |error| &error.message).as_ptr()
}

/// A way out, or an empty text. The error owns it.
#[unsafe(no_mangle)]
pub extern "C" fn mapfuse_error_help(error: Option<&MapfuseError>) -> *const c_char {
    error.map_or(c"", |error| &error.help).as_ptr()
}

/// All that a person needs, in a few lines: the message, the line of the program that is to blame with carets under the
/// fault, and the help. The error owns the text. For NULL it is empty.
#[unsafe(no_mangle)]
pub extern "C" fn mapfuse_error_report(error: Option<&MapfuseError>) -> *const c_char {
    error.map_or(c"", |error| &error.report).as_ptr()
}

/// If some bytes of the program's text are to blame, it stores their start and their end, and returns 1. Else it returns
/// 0. Any argument may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mapfuse_error_span(error: Option<&MapfuseError>, start: *mut usize, end: *mut usize) -> i32 {
    let Some(span) = error.and_then(|error| error.cause.as_ref()?.span()) else { return 0 };
    for (place, offset) in [(start, span.start), (end, span.end)].into_iter().filter(|(place, _)| !place.is_null()) {
        // SAFETY: the caller gives room for a number, or null.
        unsafe { place.write(offset) };
    }
    1
}

/// Frees an error and its texts. NULL is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn mapfuse_error_free(error: Option<Box<MapfuseError>>) {
    drop(error);
}
