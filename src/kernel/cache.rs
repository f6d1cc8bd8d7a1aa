//! What is kept of a program between calls: its last few plans, and its last few staged calls.
//!
//! Each list is a snapshot that a writer replaces whole. A reader takes no lock and writes nothing that another thread
//! reads, so any number of threads find a call as quickly as one does, and a panic or a `fork` leaves nothing held.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arc_swap::{ArcSwap, Guard};

use crate::call::{CompiledPlan, StagedCall};
use crate::expr::{Expr, Form, Hashed, Pick, Reach};
use crate::process::{Cache, Weigh, hold_off_forks};

const MOST_PLANS: usize = 32;
/// The most that a program's plans may weigh together, unless there is only one.
const MOST_WEIGHT: usize = 1 << 16;
/// A loop over the tiles of an image meets four shapes, and each thread may have shapes of its own.
const MOST_CALLS: usize = 16;
/// The most stages in a program's calls together, unless there is only one call.
const MOST_STAGES: usize = 256;

/// The programs that [`map`](crate::map) and [`Kernel::cached`](crate::Kernel::cached) have met.
static PROGRAMS: Cache<Hashed, Arc<ProgramCache>> = Cache::new();

/// The latest comes first.
type Recent<T> = ArcSwap<Vec<Arc<T>>>;

pub(super) struct ProgramCache {
    pub expr: Expr,
    /// Whether some inputs could give it a length that comes from their values.
    pub may_measure: bool,
    plans: Recent<CompiledPlan>,
    calls: Recent<StagedCall>,
    /// The weight of the plans.
    weight: AtomicUsize,
    /// Whether [`PROGRAMS`] holds it, and so must weigh it again as it grows.
    is_shared: bool,
}

impl Weigh for Arc<ProgramCache> {
    fn nodes(&self) -> usize {
        self.expr.hashed().program.terms.len() + self.weight()
    }
}

impl ProgramCache {
    pub fn private(expr: &Expr) -> Arc<Self> {
        Self::new(expr, false)
    }

    /// The one that all equal programs share. Finding it allocates nothing.
    #[inline]
    pub fn shared(expr: &Expr) -> Arc<Self> {
        PROGRAMS.get(&expr.hashed()).unwrap_or_else(|| Self::new(expr, true))
    }

    fn new(expr: &Expr, is_shared: bool) -> Arc<Self> {
        let (plans, calls, weight) = Default::default();
        let may_filter = |form: &Form| matches!(form, Form::Subscript(picks) if **picks == [Pick::Index(())]);
        let may_measure = expr
            .hashed()
            .program
            .terms
            .values()
            .any(|term| term.form.reach() == Reach::Groups || may_filter(&term.form));
        Arc::new(Self { expr: expr.clone(), may_measure, plans, calls, weight, is_shared })
    }

    #[inline]
    pub fn plans(&self) -> Guard<Arc<Vec<Arc<CompiledPlan>>>> {
        self.plans.load()
    }

    #[inline]
    pub fn calls(&self) -> Guard<Arc<Vec<Arc<StagedCall>>>> {
        self.calls.load()
    }

    #[inline]
    pub fn weight(&self) -> usize {
        self.weight.load(Relaxed)
    }

    pub fn add_plan(self: &Arc<Self>, plan: &Arc<CompiledPlan>) {
        add(&self.plans, plan, MOST_PLANS, MOST_WEIGHT, |plan| plan.weight);
        self.weight.store(self.plans().iter().map(|plan| plan.weight).sum(), Relaxed);
        if self.is_shared {
            PROGRAMS.insert(self.expr.hashed(), self.clone());
        }
    }

    pub fn add_call(&self, call: &Arc<StagedCall>) {
        add(&self.calls, call, MOST_CALLS, MOST_STAGES, |call| call.compiled.loops.len());
    }
}

/// Puts `new` first, and drops the oldest entries that pass either bound.
fn add<T>(list: &Recent<T>, new: &Arc<T>, most: usize, most_weight: usize, weigh: impl Fn(&T) -> usize) {
    // Dropping an entry may free its code, which takes a lock.
    let _no_fork = hold_off_forks();
    list.rcu(|older| {
        let mut weight = weigh(new);
        let kept = older.iter().take(most - 1).take_while(|entry| {
            weight += weigh(entry);
            weight <= most_weight
        });
        [new].into_iter().chain(kept).cloned().collect::<Vec<_>>()
    });
}
