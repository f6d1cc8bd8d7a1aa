//! What one stage takes in a run that is profiled.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

#[derive(Default)]
pub(crate) struct Meter {
    nanoseconds: AtomicU64,
    /// The elements that ran on a slower tier.
    pub(super) slow: AtomicUsize,
}

impl Meter {
    /// Does the work, and adds its time to the meter if there is one.
    #[inline]
    pub fn timing<T>(meter: Option<&Self>, work: impl FnOnce() -> T) -> T {
        let start = meter.map(|meter| (meter, Instant::now()));
        let outcome = work();
        if let Some((meter, start)) = start {
            meter.nanoseconds.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
        }
        outcome
    }

    /// Scales the times of stages that took turns on several threads, so that they add up to the `whole`.
    pub(super) fn share_out(whole: &Self, parts: &[Self]) {
        let sum: f64 = parts.iter().map(|part| part.time().as_secs_f64()).sum();
        for part in parts.iter().filter(|_| sum > 0.0) {
            let share = whole.time().mul_f64(part.time().as_secs_f64() / sum);
            part.nanoseconds.store(share.as_nanos() as u64, Relaxed);
        }
    }

    pub fn time(&self) -> Duration {
        Duration::from_nanos(self.nanoseconds.load(Relaxed))
    }

    pub fn slow_elements(&self) -> usize {
        self.slow.load(Relaxed)
    }
}
