//! What governs one run: its threads, its sizes, whom it reports to, and what may stop it.

use std::sync::atomic::AtomicUsize;

use super::{Knobs, Progress};
use crate::error::{Result, error};

/// Calls the work on up to so many of a host's threads, and returns once all those calls have.
pub(crate) type Lender<'a> = &'a (dyn Fn(usize, &(dyn Fn() + Sync)) + Sync);

#[derive(Clone, Copy)]
pub(crate) struct Control<'a> {
    /// The most threads to use, if not the process's default.
    pub threads: Option<usize>,
    /// Where threads come from, if not from our own pool.
    pub lender: Option<Lender<'a>>,
    pub knobs: &'static Knobs,
    pub progress: Option<&'a Progress>,
    /// Asked between chunks, on the calling thread alone.
    pub should_stop: Option<&'a dyn Fn() -> bool>,
    /// Counts the elements that run on a slower tier.
    pub slow: Option<&'a AtomicUsize>,
    /// Whether elements count toward the progress. Those of partial results don't.
    pub is_counted: bool,
    /// Whether chunks are taken from the last to the first, if that helps the cache.
    pub goes_backward: bool,
    /// How many runs like this one write their results before any is read again.
    pub repeats: usize,
}

impl<'a> Control<'a> {
    #[inline]
    pub fn new(threads: Option<usize>, knobs: &'static Knobs) -> Self {
        Self {
            threads,
            lender: None,
            knobs,
            progress: None,
            should_stop: None,
            slow: None,
            is_counted: true,
            goes_backward: false,
            repeats: 1,
        }
    }

    /// Says how many elements all stages will pass over.
    #[inline]
    pub fn start(&self, total: u64) {
        self.progress.inspect(|progress| progress.start(total));
    }

    /// Says that all is done, even if a fold could stop early.
    #[inline]
    pub fn finish(&self) {
        self.progress.inspect(|progress| progress.finish());
    }

    /// Fails if the run has been cancelled.
    #[inline]
    pub fn go_on(&self) -> Result<()> {
        if self.progress.is_some_and(Progress::is_cancelled) || self.should_stop.is_some_and(|ask| ask()) {
            return Err(error!(Cancelled, "the run was cancelled"));
        }
        Ok(())
    }

    #[inline]
    pub(super) fn advance(&self, elements: usize) {
        self.progress.filter(|_| self.is_counted).inspect(|progress| progress.advance(elements));
    }

    /// Makes the control for another thread, which has all but the question for the calling one.
    pub(super) fn for_helpers(&self) -> impl Fn() -> Self + Sync + use<'a> {
        let Self { threads, lender, knobs, progress, slow, is_counted, goes_backward, repeats, .. } = *self;
        move || Self { threads, lender, knobs, progress, should_stop: None, slow, is_counted, goes_backward, repeats }
    }
}
