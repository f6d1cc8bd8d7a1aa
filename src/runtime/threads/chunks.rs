//! Shares a pass's chunks among threads. Between chunks it reports progress, and stops if the run is cancelled.

use std::ops::ControlFlow::{self, Break, Continue};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::pool;
use crate::error::{Result, error};
use crate::process::{DefaultFloatMode, Once};
use crate::runtime::{Control, Event};

/// The chunks that one thread starts on. It has a cache line to itself.
#[repr(align(64))]
struct Share {
    chunks: Range<usize>,
    taken: AtomicUsize,
}

impl Share {
    fn take(&self, backward: bool) -> Option<usize> {
        let turn = self.taken.fetch_add(1, Relaxed);
        if backward { self.chunks.clone().nth_back(turn) } else { self.chunks.clone().nth(turn) }
    }
}

/// Runs `work` on each of `count` chunks, which touch so many `bytes` in all, with each thread's own state and control.
/// It returns how many elements the chunk had, or breaks if no other chunk is needed.
///
/// Each thread starts on its own share, which is likely still in its cache, and then helps with the others'.
pub(crate) fn for_each_chunk<S: Default>(
    count: usize,
    bytes: usize,
    threads: usize,
    control: &Control<'_>,
    work: impl Fn(&mut S, usize, &Control<'_>) -> Result<ControlFlow<(), usize>> + Sync,
) -> Result<ControlFlow<()>> {
    let backward = control.placement.goes_backward && control.knobs.tuning.worth_turning.contains(&bytes);
    let run_chunk = |(state, unchecked): &mut (S, usize), chunk: usize, control: &Control<'_>| {
        let Continue(elements) = work(state, chunk, control)? else { return Ok(Break(())) };
        control.pass_over(elements, unchecked).map(Continue)
    };
    let threads = threads.min(count);
    if threads <= 1 {
        let mut state = Default::default();
        for turn in 0..count {
            if run_chunk(&mut state, if backward { count - 1 - turn } else { turn }, control)?.is_break() {
                return Ok(Break(()));
            }
        }
        return Ok(Continue(()));
    }

    control.knobs.note(Event::Threaded);
    let start = |share: usize| (count as u128 * share as u128 / threads as u128) as usize;
    let share = |share: usize| Share { chunks: start(share)..start(share + 1), taken: AtomicUsize::new(0) };
    let shares: Vec<_> = (0..threads).map(share).collect();
    let early_end = Once::<Result<ControlFlow<()>>>::new();
    let take_part = |own: usize, control: &Control<'_>| {
        let outcome = catch_panics(|| {
            let mut state = Default::default();
            for share in shares[own..].iter().chain(&shares[..own]) {
                while let (None, Some(chunk)) = (early_end.get(), share.take(backward)) {
                    if run_chunk(&mut state, chunk, control)?.is_break() {
                        early_end.get_or_init(|| Ok(Break(())));
                    }
                }
            }
            Ok(())
        });
        if let Err(error) = outcome {
            early_end.get_or_init(|| Err(error));
        }
    };
    let has_ended = || early_end.get().is_some();
    let for_helpers = control.for_helpers(&has_ended);
    if let Some(lend) = control.host.lender {
        let arrivals = AtomicUsize::new(0);
        lend(threads, &|| {
            let _mode = DefaultFloatMode::enter();
            take_part(arrivals.fetch_add(1, Relaxed) % threads, &for_helpers());
        });
        // The host may have had no thread to lend.
        take_part(0, control);
    } else {
        // An iteration's last chunk may take any time, and only this thread can ask the host whether to go on.
        let while_waiting = || {
            if control.most_steps > 0 && !has_ended() {
                _ = catch_panics(|| control.go_on()).map_err(|error| early_end.get_or_init(|| Err(error)));
            }
        };
        let help = |helper| take_part(1 + helper, &for_helpers());
        pool::together(threads - 1, &help, || take_part(0, control), &while_waiting);
    }
    early_end.get().cloned().unwrap_or(Ok(Continue(())))
}

/// A thread's own state, which its first chunk makes.
#[inline]
pub(in crate::runtime) fn made_once<S>(state: &mut Option<S>, make: impl FnOnce() -> Result<S>) -> Result<&mut S> {
    match state {
        Some(made) => Ok(made),
        None => Ok(state.insert(make()?)),
    }
}

/// Turns a panic into an error. It would be our bug, and the host shouldn't go down for it.
#[inline]
pub(crate) fn catch_panics(work: impl FnOnce() -> Result<()>) -> Result<()> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Err(error!(Internal, "a run panicked: {}", message.unwrap_or("no message")))
    })
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;
    use crate::error::ErrorKind;
    use crate::runtime::{Knobs, Run};

    #[test]
    fn a_panic_on_a_pool_thread_reaches_the_caller_as_an_error() {
        let control = Control::new(Run::default(), &Knobs::USUAL);
        let caller = std::thread::current().id();
        // The second round needs the pool's thread to have survived the first.
        for _ in 0..2 {
            let both_have_a_chunk = Barrier::new(2);
            let work = |(): &mut (), _, _: &Control<'_>| {
                both_have_a_chunk.wait();
                assert!(std::thread::current().id() == caller, "forced");
                Ok(Continue(1))
            };
            let error = for_each_chunk(2, 0, 2, &control, work).unwrap_err();
            assert_eq!((error.kind(), error.to_string()), (ErrorKind::Internal, "a run panicked: forced".into()));
        }
    }
}
