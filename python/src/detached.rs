//! A long run, which lets other Python threads go on, and which Ctrl-C can stop.

#![expect(unsafe_code, reason = "keeps views across the release of the interpreter's lock")]

use std::cell::Cell;
use std::time::{Duration, Instant};

use mapfuse::{Input, Kernel, ViewMut};
use pyo3::prelude::*;

use crate::errors::Failure;

/// With more elements than this in an array, a call lets other Python threads run.
const WORTH_DETACHING: usize = 16 << 10;
/// It also does if broadcasting might make this many.
const MANY_ELEMENTS: usize = 1 << 18;
/// So it does if its text has this many bytes, since even a few elements then take long to compile and to compute.
const LONG_TEXT: usize = 2048;
/// How often a run takes the lock back to look for signals. Another thread may keep it waiting for 5 ms each time.
const BETWEEN_POLLS: Duration = Duration::from_millis(50);

/// So many chunks run without a look at the clock, which a short run would notice.
const FREE_CHUNKS: usize = 8;

/// Whether a call may take long. Broadcasting can make far more elements than any array has, but no value has more
/// axes than some input, nor a longer one.
#[inline]
pub fn may_take_long(text: &str, inputs: &[Input<'_>], outputs: &[ViewMut<'_>]) -> bool {
    let (mut longest, mut rank, mut largest) = (0, 0, 0);
    for shape in inputs.iter().map(Input::shape).chain(outputs.iter().map(ViewMut::shape)) {
        longest = shape.iter().copied().fold(longest, usize::max);
        rank = rank.max(shape.len());
        largest = largest.max(shape.iter().copied().fold(1, usize::saturating_mul));
    }
    largest > WORTH_DETACHING || longest.saturating_pow(rank as u32) >= MANY_ELEMENTS || text.len() >= LONG_TEXT
}

struct Views<'a, 'i, 'o>(&'a [Input<'i>], &'a mut [ViewMut<'o>]);

// SAFETY: `detach` asks for `Send` only to keep Python objects out. It runs its closure on this thread, and views hold
// no such object.
unsafe impl Send for Views<'_, '_, '_> {}

/// If the run `is_interruptible`, an exception from a signal's handler ends it, and leaves the outputs half written.
pub fn run(
    py: Python<'_>,
    kernel: &Kernel,
    inputs: &[Input<'_>],
    outputs: &mut [ViewMut<'_>],
    is_interruptible: bool,
) -> Result<(), Failure> {
    let views = Views(inputs, outputs);
    py.detach(move || {
        let Views(inputs, outputs) = { views };
        if !is_interruptible {
            return Ok(kernel.run(inputs, outputs)?);
        }
        let signals = Signals::default();
        let outcome = kernel.run_until(inputs, outputs, &|| signals.have_raised());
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

fn is_main_thread(py: Python<'_>) -> PyResult<bool> {
    let threading = py.import("threading")?;
    threading.call_method0("main_thread")?.getattr("ident")?.eq(threading.call_method0("get_ident")?)
}
