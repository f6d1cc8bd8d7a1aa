//! What another thread may see of a run, and do to it.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// How far a run has come. Another thread may read it meanwhile, or cancel the run.
///
/// ```
/// use mapfuse::{DType, ErrorKind, Kernel, Options, Progress, Signature};
///
/// let kernel = Kernel::compile(&"x + 1".parse()?, &Signature::new([DType::F32]), &Options::default())?;
/// let (x, mut out, progress) = ([1.0_f32; 8], [0.0_f32; 8], Progress::default());
/// progress.cancel();
/// let outcome = kernel.run_with_progress(&[(&x).into()], &mut [(&mut out).into()], &progress);
/// assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Cancelled);
/// # Ok::<(), mapfuse::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct Progress {
    done: AtomicU64,
    total: AtomicU64,
    is_cancelled: AtomicBool,
}

impl Progress {
    /// The elements that all stages have passed over so far, and how many they will in all.
    pub fn get(&self) -> (u64, u64) {
        (self.done.load(Relaxed), self.total.load(Relaxed))
    }

    /// Ends the run with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled), once each thread has finished its
    /// chunk of some thousand elements. The outputs may be partly written. Any later run with this `Progress` is
    /// cancelled before it writes anything, until it is [reset](Self::reset).
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Relaxed);
    }

    /// Undoes [`cancel`](Self::cancel), for the runs that start from now on. Wait for the cancelled ones to return first.
    pub fn reset(&self) {
        self.is_cancelled.store(false, Relaxed);
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Relaxed)
    }

    pub(super) fn start(&self, total: u64) {
        self.done.store(0, Relaxed);
        self.total.store(total, Relaxed);
    }

    pub(super) fn finish(&self) {
        self.done.store(self.total.load(Relaxed), Relaxed);
    }

    pub(super) fn advance(&self, elements: usize) {
        self.done.fetch_add(elements as u64, Relaxed);
    }
}
