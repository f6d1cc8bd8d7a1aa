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
        let asked = std::env::var("MAPFUSE_NUM_THREADS").ok().and_then(|text| text.trim().parse().ok());
        AtomicUsize::new(asked.map_or_else(Cpus::count, NonZero::get))
    })
}

/// The most threads that a kernel uses unless its options say otherwise.
///
/// It starts as `MAPFUSE_NUM_THREADS` if that is a positive number, or else as the count of usable CPUs.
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
