//! A parsed program with its options.

use std::ffi::{CString, c_char};
use std::sync::Arc;

use mapfuse::{Dispatcher, Expr, Input, Prepared, Run, ViewMut};

use crate::errors::{MapfuseError, MapfuseStatus, Outcome, c_string, guarded};
use crate::options::{Choices, Lender, Limits, MapfuseOptions};
use crate::pointers::{self, Structs, clear, hand_over, is_null};

/// A program. It never changes. The caller owns it, and frees it with `mapfuse_program_free`.
#[derive(Clone)]
pub struct MapfuseProgram {
    pub(crate) dispatcher: Dispatcher,
    pub(crate) limits: Option<Limits>,
    pub(crate) lender: Option<Lender>,
    text: Arc<str>,
    names: Vec<CString>,
}

impl MapfuseProgram {
    fn new(text: &str, choices: Choices) -> Outcome<Self> {
        let Choices { options, library, casts_outputs, limits, lender } = choices;
        let expr = Expr::parse_with(text, &library)?;
        let needed = expr.variables().into_iter().filter(|variable| !variable.is_optional);
        let names = needed.map(|variable| c_string(&variable.name)).collect();
        let dispatcher = Dispatcher::new(&expr, &options);
        let dispatcher = if casts_outputs { dispatcher.casting_outputs() } else { dispatcher };
        Ok(Self { dispatcher, limits, lender, text: text.into(), names })
    }

    /// As [`guarded`], for work on a program that may be null. An error's report quotes the program.
    ///
    /// # Safety
    ///
    /// `error` must be null or valid to write.
    #[inline]
    pub(crate) unsafe fn guarded(
        program: Option<&Self>,
        error: *mut *mut MapfuseError,
        work: impl FnOnce(&Self) -> Outcome,
    ) -> MapfuseStatus {
        let work = || {
            let program = program.ok_or_else(|| is_null("program"))?;
            work(program).map_err(|error| error.in_text(&program.text))
        };
        // SAFETY: the caller vouches for the pointer.
        unsafe { guarded(error, work) }
    }

    /// Does some work with a `Run` that has the host's threads, if it lends those.
    #[inline]
    pub(crate) fn with_threads<T>(&self, run: Run<'_>, work: impl FnOnce(&Run<'_>) -> T) -> T {
        match &self.lender {
            Some(lender) => work(&run.on(&|count, work| lender.lend(count, work))),
            None => work(&run),
        }
    }

    pub(crate) fn check_limits(&self, prepared: &Prepared) -> Outcome {
        self.limits.map_or(Ok(()), |limits| limits.check(prepared.footprint()))
    }

    /// The call with all its lengths. No run that measures one passes the limits.
    pub(crate) fn measured(&self, inputs: &[Input<'_>], outputs: &[ViewMut<'_>], run: &Run<'_>) -> Outcome<Prepared> {
        let mut prepared = self.dispatcher.prepare(inputs, outputs)?;
        while prepared.needs_measuring() {
            self.check_limits(&prepared)?;
            prepared = prepared.measure_next(inputs, outputs, run)?;
        }
        Ok(prepared)
    }
}

/// Parses `text`, which is UTF-8, and stores a new program, or NULL on failure. `options` may be NULL.
///
/// Machine code is made when `mapfuse_prepare` or a run first meets a new combination of dtypes and ranks, and the program
/// then keeps it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mapfuse_compile(
    text: *const c_char,
    options: *const MapfuseOptions,
    program: *mut *mut MapfuseProgram,
    error: *mut *mut MapfuseError,
) -> MapfuseStatus {
    // SAFETY: each pointer is null, or what the header says.
    unsafe {
        guarded(error, || {
            clear(program);
            let text = pointers::text(text, "text")?.ok_or_else(|| is_null("text"))?;
            let choices = match options.is_null() {
                true => Choices::default(),
                false => Structs::new(options, 1, "options")?
                    .read(0)
                    .map_err(|error| error.within("`options`"))?
                    .checked()?,
            };
            let compiled = MapfuseProgram::new(text, choices).map_err(|error| error.in_text(text))?;
            hand_over(program, "program", || Box::into_raw(Box::new(compiled)))
        })
    }
}

/// Frees a program and its names. NULL is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn mapfuse_program_free(program: Option<Box<MapfuseProgram>>) {
    drop(program);
}

/// The name of a variable that the program reads, in order of first appearance. The program owns the text. Past the last
/// one, and for a NULL program, it is NULL.
#[unsafe(no_mangle)]
pub extern "C" fn mapfuse_variable(program: Option<&MapfuseProgram>, index: usize) -> *const c_char {
    program.and_then(|program| program.names.get(index)).map_or(std::ptr::null(), |name| name.as_ptr())
}
