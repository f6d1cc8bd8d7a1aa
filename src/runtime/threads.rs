//! When to use threads, and how a run's chunks are shared among them.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{Error, Result};

/// More threads than this are never started, whatever is asked for.
const MOST_THREADS: usize = 256;
/// The least work, in picoseconds, that repays waking a thread.
const WORTH_A_THREAD: usize = 50_000_000;

static DEFAULT: LazyLock<AtomicUsize> = LazyLock::new(|| {
    let asked = std::env::var("MAPFUSE_NUM_THREADS").ok().and_then(|text| text.trim().parse().ok());
    AtomicUsize::new(asked.or_else(|| std::thread::available_parallelism().ok()).map_or(1, std::num::NonZero::get))
});

/// The most threads that a kernel uses unless its options say otherwise.
///
/// It starts as `MAPFUSE_NUM_THREADS` if that is a positive number, or else as the count of usable CPUs.
pub fn num_threads() -> usize {
    DEFAULT.load(Ordering::Relaxed)
}

/// Sets [`num_threads`], to at least 1, and returns the old count.
pub fn set_num_threads(threads: usize) -> usize {
    DEFAULT.swap(threads.max(1), Ordering::Relaxed)
}

/// How far a run has come. Another thread may read it meanwhile.
#[derive(Debug, Default)]
pub struct Progress {
    done: AtomicU64,
    total: AtomicU64,
}

impl Progress {
    /// The elements that all stages have passed over so far, and how many they will in all.
    pub fn get(&self) -> (u64, u64) {
        (self.done.load(Ordering::Relaxed), self.total.load(Ordering::Relaxed))
    }

    pub(super) fn start(&self, total: u64) {
        self.done.store(0, Ordering::Relaxed);
        self.total.store(total, Ordering::Relaxed);
    }
}

/// The threads that a run may use, and whom it tells how far it is.
#[derive(Clone, Copy)]
pub(super) struct Crew<'a> {
    pub threads: Option<usize>,
    pub progress: Option<&'a Progress>,
}

impl Crew<'_> {
    /// How many threads this much work repays.
    #[inline]
    pub fn size(self, picoseconds: usize) -> usize {
        match picoseconds / WORTH_A_THREAD {
            0 | 1 => 1,
            repaid => repaid.min(self.threads.unwrap_or_else(num_threads)).min(MOST_THREADS),
        }
    }

    #[inline]
    pub fn advance(self, elements: usize) {
        if let Some(progress) = self.progress {
            progress.done.fetch_add(elements as u64, Ordering::Relaxed);
        }
    }
}

/// Runs `work` on each of `count` chunks, which touch so many `bytes` in all, with state of its own in each thread.
///
/// Each thread starts on its own share, which is likely still in its cache, and then helps with the others'.
pub(super) fn for_each_chunk<S: Default>(
    count: usize,
    bytes: usize,
    threads: usize,
    work: impl Fn(&mut S, usize) -> Result<()> + Sync,
) -> Result<()> {
    let (threads, backward) = (threads.min(count), count > 1 && goes_backward(bytes));
    let ordered = |share: &Range<usize>, turn: usize| if backward { share.start + share.end - 1 - turn } else { turn };
    let Some(pool) = (threads > 1).then(|| pool(threads - 1)).flatten() else {
        let mut state = S::default();
        return (0..count).try_for_each(|turn| work(&mut state, ordered(&(0..count), turn)));
    };
    /// On a cache line of its own.
    #[repr(align(64))]
    struct Cursor(AtomicUsize);
    let start = |share: usize| (count as u128 * share as u128 / threads as u128) as usize;
    let cursors: Vec<_> = (0..threads).map(|share| Cursor(AtomicUsize::new(start(share)))).collect();
    let failure = OnceLock::<Error>::new();
    together(&pool, threads, &|own| {
        let mut state = S::default();
        for share in (own..threads).chain(0..own) {
            let turns = std::iter::repeat_with(|| cursors[share].0.fetch_add(1, Ordering::Relaxed));
            let chunks = start(share)..start(share + 1);
            if let Err(error) = turns
                .take_while(|turn| chunks.contains(turn))
                .try_for_each(|turn| work(&mut state, ordered(&chunks, turn)))
            {
                failure.get_or_init(|| error);
            }
        }
    });
    failure.into_inner().map_or(Ok(()), Err)
}

/// Passes take their chunks forward and backward by turns. One that works on what the last one touched, as a later stage
/// or the next step of an iteration does, then starts on the part that is still in the core's own cache.
fn goes_backward(bytes: usize) -> bool {
    /// Below this all of it stays cached. Above it the gain is lost, and a mapped file is better read forward.
    const WORTH_TURNING: Range<usize> = 256 << 10..32 << 20;
    thread_local!(static WENT_BACKWARD: Cell<bool> = const { Cell::new(false) });
    WORTH_TURNING.contains(&bytes) && !WENT_BACKWARD.replace(!WENT_BACKWARD.get())
}

/// Calls `job(0)` here, and `job(1)`, `job(2)`, … on those of the pool's threads that wake before that returns.
///
/// A scope would wait for every thread to wake, which can take longer than the whole job.
fn together(pool: &ThreadPool, threads: usize, job: &(dyn Fn(usize) + Sync)) {
    const CLOSED: usize = 1 << (usize::BITS - 1);
    /// Counts the threads that are inside the job. Once it is closed, none enters.
    struct Gate(Arc<AtomicUsize>);
    impl Drop for Gate {
        fn drop(&mut self) {
            self.0.fetch_or(CLOSED, Ordering::AcqRel);
            while self.0.load(Ordering::Acquire) != CLOSED {
                std::thread::yield_now();
            }
        }
    }
    #[derive(Clone, Copy)]
    struct Job(*const (dyn Fn(usize) + Sync));
    // SAFETY: the closure is `Sync`.
    unsafe impl Send for Job {}

    let gate = Gate(Arc::default());
    // SAFETY: this only forgets a lifetime. The pointer is followed inside the gate alone, and the gate is shut and
    // empty before this function returns or unwinds.
    let shared = Job(unsafe { std::mem::transmute::<&(dyn Fn(usize) + Sync), &'static (dyn Fn(usize) + Sync)>(job) });
    for own in 1..threads {
        let inside = gate.0.clone();
        pool.spawn(move || {
            let shared = shared;
            if inside
                .fetch_update(Ordering::AcqRel, Ordering::Acquire, |count| (count < CLOSED).then_some(count + 1))
                .is_ok()
            {
                // SAFETY: this thread is inside the gate, so the caller's frame is alive.
                unsafe { (*shared.0)(own) };
                inside.fetch_sub(1, Ordering::AcqRel);
            }
        });
    }
    job(0);
}

/// A pool of at least `helpers` threads, unless the system refuses them.
fn pool(helpers: usize) -> Option<Arc<ThreadPool>> {
    static POOL: Mutex<Option<(u32, Arc<ThreadPool>)>> = Mutex::new(None);
    // A child of `fork` may have inherited the lock held. Running alone is always right.
    let mut current = POOL.try_lock().ok()?;
    let process = std::process::id();
    if current.as_ref().is_some_and(|&(owner, _)| owner != process) {
        // The parent's threads don't exist here, and dropping their pool would take locks that they may hold.
        std::mem::forget(current.take());
    }
    if current.as_ref().is_none_or(|(_, pool)| pool.current_num_threads() < helpers) {
        let builder = ThreadPoolBuilder::new().num_threads(helpers).thread_name(|index| format!("mapfuse-{index}"));
        *current = Some((process, Arc::new(builder.build().ok()?)));
    }
    current.as_ref().map(|(_, pool)| pool.clone())
}
