//! The threads that help with long runs.
//!
//! A caller offers a few tickets and starts on the work at once. When it is done it takes back the tickets that are
//! left, and waits only for the helpers that got one. A general pool's scope would wait for every thread to wake, which
//! can take longer than the whole job. Its threads also take process-wide locks that a `fork` could copy.

#![expect(unsafe_code, reason = "lends a caller's closure to other threads")]

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::process::{Cpus, DefaultFloatMode, hold_off_forks, without_signals};

/// How long an idle helper stays awake. The next stage or call usually comes sooner, and waking takes about as long.
const PATIENCE: Duration = Duration::from_micros(50);

struct Job<'a> {
    work: &'a (dyn Fn(usize) + Sync),
    /// How many helpers have taken a ticket and not yet finished.
    helping: AtomicUsize,
}

struct Ticket {
    job: *const Job<'static>,
    helper: usize,
}

// SAFETY: a job is `Sync`, and `Offer` keeps it alive while any ticket is queued or in use.
unsafe impl Send for Ticket {}

#[derive(Default)]
struct State {
    tickets: VecDeque<Ticket>,
    helpers: Vec<JoinHandle<()>>,
    asleep: usize,
    /// Where the helpers were last told to run.
    cpus: Option<Cpus>,
}

#[derive(Default)]
struct Pool {
    state: Mutex<State>,
    wake: Condvar,
    /// How many tickets are queued, for idle helpers to watch without the lock.
    queued: AtomicUsize,
}

/// Calls `own` here, and `work(0)`, `work(1)`, … on those of `helpers` threads that are free before it returns.
/// `work` and `while_waiting` must not unwind.
pub(super) fn together(helpers: usize, work: &(dyn Fn(usize) + Sync), own: impl FnOnce(), while_waiting: &dyn Fn()) {
    let job = Job { work, helping: AtomicUsize::new(0) };
    let offer = Offer { pool: Pool::of_this_process(), job: &job, while_waiting };
    offer.pool.offer(&offer, helpers);
    own();
}

/// Dropping it takes back the job's tickets, and waits until no helper is at work on it.
struct Offer<'a> {
    pool: &'static Pool,
    job: &'a Job<'a>,
    while_waiting: &'a dyn Fn(),
}

impl Offer<'_> {
    fn job(&self) -> *const Job<'static> {
        std::ptr::from_ref(self.job).cast()
    }
}

impl Drop for Offer<'_> {
    fn drop(&mut self) {
        let mut state = self.pool.lock();
        state.tickets.retain(|ticket| ticket.job != self.job());
        self.pool.queued.store(state.tickets.len(), Ordering::Relaxed);
        drop(state);
        while self.job.helping.load(Ordering::Acquire) > 0 {
            (self.while_waiting)();
            std::thread::yield_now();
        }
    }
}

impl Pool {
    /// A child of `fork` has none of its parent's threads, and may find their lock held. It starts a pool of its own.
    fn of_this_process() -> &'static Self {
        static CURRENT: Mutex<Option<(u32, &Pool)>> = Mutex::new(None);
        let process = std::process::id();
        let _no_fork = hold_off_forks();
        let mut current = CURRENT.lock().unwrap_or_else(PoisonError::into_inner);
        match *current {
            Some((owner, pool)) if owner == process => pool,
            _ => current.insert((process, Box::leak(Box::default()))).1,
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn offer(&'static self, offer: &Offer<'_>, helpers: usize) {
        let cpus = Cpus::usable();
        let mut state = self.lock();
        let had = state.helpers.len();
        // If the system refuses a thread, fewer do the work.
        let spawn = |number| std::thread::Builder::new().name(format!("mapfuse-{number}")).spawn(|| self.help()).ok();
        if had < helpers {
            without_signals(|| state.helpers.extend((had..helpers).map_while(spawn)));
        }
        if let Some(usable) = cpus.filter(|_| state.cpus != cpus || state.helpers.len() > had) {
            state.helpers.iter().for_each(|helper| usable.give_to(helper));
            state.cpus = cpus;
        }

        state.tickets.extend((0..helpers).map(|helper| Ticket { job: offer.job(), helper }));
        self.queued.store(state.tickets.len(), Ordering::Relaxed);
        let sleepers = state.asleep.min(helpers);
        drop(state);
        (0..sleepers).for_each(|_| self.wake.notify_one());
    }

    fn help(&self) {
        // A thread starts in the mode of the one that made it.
        let _mode = DefaultFloatMode::enter();
        loop {
            let mut state = self.wait_for_a_ticket();
            let Some(Ticket { job, helper }) = state.tickets.pop_front() else { continue };
            self.queued.store(state.tickets.len(), Ordering::Relaxed);
            // SAFETY: the ticket was queued, so its `Offer` hasn't got past the lock in its drop. After that lock it
            // waits for the count, which goes up while we hold it, and down as the last thing that touches the job.
            let job = unsafe { &*job };
            job.helping.fetch_add(1, Ordering::Relaxed);
            drop(state);
            (job.work)(helper);
            job.helping.fetch_sub(1, Ordering::Release);
        }
    }

    fn wait_for_a_ticket(&self) -> MutexGuard<'_, State> {
        let idle_since = Instant::now();
        while self.queued.load(Ordering::Relaxed) == 0 && idle_since.elapsed() < PATIENCE {
            std::thread::yield_now();
        }
        let mut state = self.lock();
        if state.tickets.is_empty() {
            state.asleep += 1;
            state = self.wake.wait(state).unwrap_or_else(PoisonError::into_inner);
            state.asleep -= 1;
        }
        state
    }
}
