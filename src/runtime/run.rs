//! What a host may choose about one run.

use std::fmt;

use super::Progress;
use crate::warning::Warnings;

/// Calls the work on up to so many of a host's threads, and returns once all those calls have.
pub(super) type Lender<'a> = &'a (dyn Fn(usize, &(dyn Fn() + Sync)) + Sync);

/// How to run: on how many threads and on whose, whom to tell of the progress and of warnings, and when to stop.
/// Any may be combined.
///
/// ```
/// use std::time::{Duration, Instant};
///
/// use mapfuse::{Kernel, Options, Progress, Run};
///
/// let (x, mut out) = (vec![1.0_f32; 1 << 20], vec![0.0_f32; 1 << 20]);
/// let (inputs, mut outputs) = ([(&x).into()], [(&mut out).into()]);
/// let kernel = Kernel::cached(&"exp(x)".parse()?, &inputs, &Options::default())?;
///
/// let (progress, deadline) = (Progress::default(), Instant::now() + Duration::from_secs(60));
/// let is_late = || Instant::now() > deadline;
/// let lend = |count: usize, work: &(dyn Fn() + Sync)| {
///     rayon::scope(|scope| (0..count).for_each(|_| scope.spawn(|_| work())));
/// };
/// let run = Run::default().threads(4).on(&lend).progress(&progress).until(&is_late);
/// kernel.run_with(&inputs, &mut outputs, &run)?;
/// assert_eq!(progress.get(), (1 << 20, 1 << 20));
/// # Ok::<(), mapfuse::Error>(())
/// ```
#[derive(Clone, Copy, Default)]
#[must_use]
pub struct Run<'a> {
    pub(crate) threads: Option<usize>,
    pub(super) lender: Option<Lender<'a>>,
    pub(super) progress: Option<&'a Progress>,
    pub(super) should_stop: Option<&'a dyn Fn() -> bool>,
    pub(crate) warnings: Option<&'a Warnings>,
}

impl<'a> Run<'a> {
    /// The most threads to use, and at least one, whatever the [`Options`](crate::Options) say.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads.max(1)), ..self }
    }

    /// Runs on the host's own threads, so that mapfuse starts none.
    ///
    /// For each pass that repays threads, `lend(count, work)` should call `work` on up to `count` threads at once, and
    /// must wait for those calls. Whatever they leave is done on the calling thread.
    pub fn on(self, lend: &'a (dyn Fn(usize, &(dyn Fn() + Sync)) + Sync)) -> Self {
        Self { lender: Some(lend), ..self }
    }

    /// Keeps `progress` up to date, for another thread to read or to cancel the run with.
    pub fn progress(self, progress: &'a Progress) -> Self {
        Self { progress: Some(progress), ..self }
    }

    /// Adds to `warnings` whatever a run that succeeds has met. It costs nothing.
    pub fn warnings(self, warnings: &'a Warnings) -> Self {
        Self { warnings: Some(warnings), ..self }
    }

    /// Asks `should_stop` between chunks of some thousand elements, and only on the calling thread. Once it says so,
    /// the run fails with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled), and the outputs may be partly written.
    pub fn until(self, should_stop: &'a dyn Fn() -> bool) -> Self {
        Self { should_stop: Some(should_stop), ..self }
    }
}

impl fmt::Debug for Run<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run").field("threads", &self.threads).field("progress", &self.progress).finish_non_exhaustive()
    }
}
