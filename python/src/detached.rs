//! Runs a prepared call. A long one lets other Python threads go on, and Ctrl-C can stop it.

#![expect(unsafe_code, reason = "keeps views across the release of the interpreter's lock")]

use std::cell::Cell;
use std::time::{Duration, Instant};

use mapfuse::binding::Repeated;
use mapfuse::{Footprint, Input, Prepared, Run, ViewMut, Warnings};
use pyo3::prelude::*;

use crate::errors::{Failure, with_warnings};

/// The most elements that a call passes over while it holds the lock.
const MOST_ELEMENTS: u64 = 16 << 10;
/// The most operations that it does on them.
const MOST_OPERATIONS: u64 = 1 << 20;
/// The most operations in its loops, which it may have to compile.
const MOST_CODE: u64 = 1024;
/// How often a run takes the lock back to look for signals. Another thread may keep it waiting for 5 ms each time.
const BETWEEN_POLLS: Duration = Duration::from_millis(50);

/// So many chunks run without a look at the clock, which a short run would notice.
const FREE_CHUNKS: usize = 8;

struct Work<F>(F);

// SAFETY: `detach` asks for `Send` only to keep Python objects out. It runs its closure on this thread, and the
// callers below give it only a call and views, which hold no such object.
unsafe impl<F> Send for Work<F> {}

/// Whether a call may hold the interpreter's lock throughout.
#[inline]
pub fn is_brief(Footprint { elements, operations, code, .. }: Footprint) -> bool {
    elements <= MOST_ELEMENTS && operations <= MOST_OPERATIONS && code <= MOST_CODE
}

/// If the run `is_interruptible`, an exception from a signal's handler ends it, and leaves the outputs half written.
#[inline]
pub fn run(
    py: Python<'_>,
    prepared: &Prepared,
    inputs: &[Input<'_>],
    outputs: &mut [ViewMut<'_>],
    is_interruptible: bool,
    warnings: &Warnings,
) -> Result<(), Failure> {
    let work = |run: &Run<'_>| prepared.run_with(inputs, outputs, run);
    with_run(py, is_brief(prepared.footprint()), is_interruptible, warnings, work)
}

/// The call with all its lengths. An exception from a signal's handler ends the measuring.
#[inline]
pub fn measured(
    py: Python<'_>,
    mut prepared: Prepared,
    inputs: &[Input<'_>],
    outputs: &[ViewMut<'_>],
) -> Result<Prepared, Failure> {
    while prepared.needs_measuring() {
        let is_brief = is_brief(prepared.footprint());
        let work = |run: &Run<'_>| prepared.measure_next(inputs, outputs, run).map(|next| prepared = next);
        with_warnings(py, |warnings| with_run(py, is_brief, true, warnings, work))?;
    }
    Ok(prepared)
}

/// As [`run`].
///
/// # Safety
///
/// As for [`Repeated::run`].
#[inline]
pub unsafe fn repeat(
    py: Python<'_>,
    call: &mut Repeated,
    is_brief: bool,
    is_interruptible: bool,
    warnings: &Warnings,
) -> Result<(), Failure> {
    // SAFETY: the caller vouches for the arrays.
    with_run(py, is_brief, is_interruptible, warnings, |run| unsafe { call.run(run) })
}

#[inline]
fn with_run(
    py: Python<'_>,
    is_brief: bool,
    is_interruptible: bool,
    warnings: &Warnings,
    work: impl FnOnce(&Run<'_>) -> mapfuse::Result<()>,
) -> Result<(), Failure> {
    if is_brief {
        return Ok(work(&Run::default().warnings(warnings))?);
    }
    let work = Work(work);
    py.detach(move || {
        let Work(work) = { work };
        let signals = Signals::default();
        let should_stop = || is_interruptible && signals.have_raised();
        let outcome = work(&Run::default().until(&should_stop).warnings(warnings));
        signals.raised.take().map_or(Ok(outcome), Err)?.map_err(Failure::from)
    })
}

#[derive(Default)]
struct Signals {
    asked: Cell<usize>,
    /// `None` until the clock is first read, and once it is known that this thread gets no signals.
    next_poll: Cell<Option<Instant>>,
    raised: Cell<Option<PyErr>>,
}

impl Signals {
    fn have_raised(&self) -> bool {
        match self.asked.replace(self.asked.get() + 1) {
            ..FREE_CHUNKS => return false,
            FREE_CHUNKS => self.next_poll.set(Some(Instant::now() + BETWEEN_POLLS)),
            _ => {}
        }
        if self.next_poll.get().is_none_or(|next| Instant::now() < next) {
            return false;
        }
        match Python::attach(|py| py.check_signals().and_then(|()| is_main_thread(py))) {
            Ok(is_main) => {
                self.next_poll.set(is_main.then(|| Instant::now() + BETWEEN_POLLS));
                false
            }
            Err(raised) => {
                self.raised.set(Some(raised));
                true
            }
        }
    }
}

pub fn is_main_thread(py: Python<'_>) -> PyResult<bool> {
    let threading = py.import("threading")?;
    threading.call_method0("main_thread")?.getattr("ident")?.eq(threading.call_method0("get_ident")?)
}
