//! What governs a piece of work: the host's choices, the sizes, and the work's place in the whole run.

use std::sync::atomic::AtomicUsize;

use super::{Knobs, Meter, Progress, Run};
use crate::error::{Error, Result, error};
use crate::warning::Alarms;

#[derive(Clone, Copy)]
pub(crate) struct Control<'a> {
    pub host: Run<'a>,
    pub knobs: &'static Knobs,
    /// One for each stage of the work, if the run is profiled.
    pub meters: &'a [Meter],
    pub placement: Placement,
    /// Where its loops raise their alarms.
    pub alarms: &'a Alarms,
    /// The most steps that an iteration of this call may take.
    pub most_steps: usize,
}

/// What the scheduler knows of a piece of work from its place in the run.
#[derive(Clone, Copy)]
pub(crate) struct Placement {
    /// Whether its elements are the stage's own, and not partial results. Only those count toward the progress.
    pub is_counted: bool,
    /// Whether chunks are taken from the last to the first, if that helps the cache.
    pub goes_backward: bool,
    /// How many pieces like this one write their results before any is read again.
    pub repeats: usize,
    /// The argument whose next block of rows is still to come from memory, if this is the last stage to read it.
    pub reads_ahead: Option<u8>,
}

impl Placement {
    pub const ALONE: Self = Self { is_counted: true, goes_backward: false, repeats: 1, reads_ahead: None };

    /// Whether the loop for a short piece is just as if it were all of the work.
    #[inline]
    pub(super) fn takes_plain_loop(self) -> bool {
        self.repeats == 1 && self.reads_ahead.is_none()
    }
}

impl<'a> Control<'a> {
    #[inline]
    pub fn new(host: Run<'a>, knobs: &'static Knobs) -> Self {
        static UNHEARD: Alarms = Alarms::new();
        Self { host, knobs, meters: &[], placement: Placement::ALONE, alarms: &UNHEARD, most_steps: 0 }
    }

    /// The control for work whose elements are counted elsewhere.
    #[inline]
    pub(super) fn uncounted(&self) -> Self {
        Self { placement: Placement { is_counted: false, ..self.placement }, ..*self }
    }

    /// The control for a part of the work, whose elements its caller counts. It may take so many `threads`.
    ///
    /// `should_stop` is to ask this control's [`must_stop`](Self::must_stop).
    pub(super) fn for_a_part<'b>(&self, threads: Option<usize>, should_stop: &'b dyn Fn() -> bool) -> Control<'b>
    where
        'a: 'b,
    {
        let host = Run { threads, lender: self.host.lender, ..Run::default() }.until(should_stop);
        Control { host, placement: Placement::ALONE, ..*self }
    }

    /// Says how many elements all stages will pass over.
    #[inline]
    pub fn start(&self, total: u64) {
        self.host.progress.inspect(|progress| progress.start(total));
    }

    /// Says that all is done, even if a fold could stop early.
    #[inline]
    pub fn finish(&self) {
        self.host.progress.inspect(|progress| progress.finish());
    }

    /// Fails if the run has been cancelled.
    #[inline]
    pub fn go_on(&self) -> Result<()> {
        if self.must_stop() { Err(cancelled()) } else { Ok(()) }
    }

    #[inline]
    pub(super) fn must_stop(&self) -> bool {
        self.host.progress.is_some_and(Progress::is_cancelled) || self.host.should_stop.is_some_and(|ask| ask())
    }

    #[inline]
    pub(super) fn advance(&self, elements: usize) {
        self.host.progress.filter(|_| self.placement.is_counted).inspect(|progress| progress.advance(elements));
    }

    /// Reports some more elements, and now and then looks whether to go on. `unchecked` counts those since it last did.
    #[inline]
    pub(super) fn pass_over(&self, elements: usize, unchecked: &mut usize) -> Result<()> {
        self.advance(elements);
        // The host's question may cost as much as a small chunk.
        *unchecked += elements;
        if *unchecked < self.knobs.tuning.between_stops {
            return Ok(());
        }
        *unchecked = 0;
        self.go_on()
    }

    /// The count of the stage's elements that run on a slower tier, if they are counted.
    #[inline]
    pub(super) fn slow(&self) -> Option<&'a AtomicUsize> {
        self.meters.first().filter(|_| self.placement.is_counted).map(|meter| &meter.slow)
    }

    /// Makes the control for another thread, which is this one with another `should_stop`.
    pub(super) fn for_helpers<'b>(
        &self,
        should_stop: &'b (dyn Fn() -> bool + Sync),
    ) -> impl Fn() -> Control<'b> + Sync + use<'b>
    where
        'a: 'b,
    {
        let Control::<'b> { host: Run { threads, lender, progress, .. }, knobs, meters, placement, alarms, most_steps } =
            *self;
        move || {
            let host = Run { threads, lender, progress, ..Run::default() }.until(should_stop);
            Control { host, knobs, meters, placement, alarms, most_steps }
        }
    }
}

pub(super) fn cancelled() -> Error {
    error!(Cancelled, "the run was cancelled")
}
