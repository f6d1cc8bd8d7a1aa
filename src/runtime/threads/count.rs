//! How many threads to use.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::process::{Cpus, Once};
use crate::runtime::Control;

/// More threads than this are never started, whatever is asked for.
const MOST_THREADS: usize = 256;

fn default_count() -> &'static AtomicUsize {
    static COUNT: Once<AtomicUsize> = Once::new();
    COUNT.get_or_init(|| {
        // OpenMP's variable may list a count for each level of nesting.
        let count_in = |name| std::env::var(name).ok()?.split(',').next()?.trim().parse().ok().map(NonZero::get);
        let usable = || Cpus::count().min(count_in("OMP_NUM_THREADS").unwrap_or(usize::MAX));
        AtomicUsize::new(count_in("MAPFUSE_NUM_THREADS").unwrap_or_else(usable))
    })
}

/// The most threads that a kernel uses unless its options say otherwise.
///
/// It starts as `MAPFUSE_NUM_THREADS` if that is a positive number, or else as the count of usable CPUs, but no more
/// than `OMP_NUM_THREADS`, which Dask and other schedulers set for their workers.
pub fn num_threads() -> usize {
    default_count().load(Relaxed)
}

/// Sets [`num_threads`], to at least 1, and returns the old count.
pub fn set_num_threads(threads: usize) -> usize {
    default_count().swap(threads.max(1), Relaxed)
}

/// How many threads this much work repays.
#[inline]
pub(crate) fn threads_for(picoseconds: usize, control: &Control<'_>) -> usize {
    let worth_a_thread = control.knobs.tuning.worth_a_thread;
    if picoseconds < 2 * worth_a_thread {
        return 1;
    }
    let allowed = control.host.threads.unwrap_or_else(num_threads).min(MOST_THREADS);
    allowed.min(picoseconds / worth_a_thread)
}
