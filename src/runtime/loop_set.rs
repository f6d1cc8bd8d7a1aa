//! A body with the loops that have been compiled for it so far.

use std::sync::Arc;

use crate::codegen::{Executable, LoopFacts, Target, Widths, generate, writes_perf_map};
use crate::error::Result;
use crate::expr::{DType, Kind, Op};
use crate::graph::{Body, Fold, Lookup, Phases};
use crate::lower::{BlockSize, Variant, exponents};
use crate::process::{Cache, Once, Weigh};

/// What one vector instruction takes for each byte of a lane, in picoseconds: two run a cycle on 32 bytes, at 3 GHz.
const COMPUTING: usize = 5;
/// What moving one byte from or to the cache takes.
const MOVING: usize = 10;
/// How many times slower main memory is, when all threads share it.
const MEMORY_FACTOR: usize = 4;

pub(crate) struct LoopSet {
    pub body: Arc<Body>,
    /// The dtype of each array that its loops write.
    pub results: Vec<DType>,
    /// The bytes of one element of every operand.
    pub(super) bytes_per_element: usize,
    /// Rough guesses, which decide on threads: for an element, and for each step that its iterations may take.
    picoseconds_per_element: usize,
    picoseconds_per_step: usize,
    pub(super) is_bound_by_memory: bool,
    /// The bytes in the body's widest dtype.
    pub(super) widest: usize,
    /// Whether it folds only integers and bools, with ops that give the same result in any order.
    pub(super) folds_in_any_order: bool,
    /// For `any` or `all` alone, the partial result that settles the whole.
    pub(super) decisive: Option<bool>,
    /// The dtype of each exponent that a loop may be made for, and the argument that it is cast from.
    pub(super) exponents: Vec<(DType, usize)>,
    /// Each lookup, with the number of its table.
    pub(super) lookups: Vec<(Lookup, usize)>,
    target: Target,
    /// The name for the perf map, if one is written.
    name: Option<String>,
    /// A list that only grows, so that finding a loop takes no lock.
    loops: Once<Box<Loop>>,
    /// The set that folds its partial results further. `None` if that is this set.
    merger: Once<Option<Arc<LoopSet>>>,
    /// For a body that has phases, the sets that run in its place.
    phases: Once<Phases<Arc<LoopSet>>>,
}

pub(crate) struct Loop {
    pub variant: Variant,
    pub code: Executable,
    next: Once<Box<Loop>>,
}

impl Loop {
    #[inline]
    pub fn block(&self) -> usize {
        self.code.facts.abi.block
    }
}

#[derive(PartialEq, Eq, Hash)]
struct Key(Arc<Body>, Widths);

impl Weigh for Arc<LoopSet> {
    fn nodes(&self) -> usize {
        self.body.nodes.len()
    }
}

impl LoopSet {
    /// The set that all stages with this body share. Library kernels are simply the most shared ones.
    pub fn shared(body: &Arc<Body>, target: &Target, name: impl FnOnce() -> String) -> Arc<Self> {
        static CACHE: Cache<Key, Arc<LoopSet>> = Cache::new();
        let key = Key(body.clone(), target.widths);
        CACHE.get(&key).unwrap_or_else(|| {
            let loops = Arc::new(Self::new(body, target, writes_perf_map().then(name)));
            CACHE.insert(key, loops.clone());
            loops
        })
    }

    fn new(body: &Arc<Body>, target: &Target, name: Option<String>) -> Self {
        let results = body.results();
        let bytes_per_element = body.arguments.iter().chain(&results).map(|dtype| dtype.size()).sum();
        let widest = body.nodes.values().map(|node| node.dtype().size()).max().unwrap_or(1);
        let computing = COMPUTING * widest * body.cost();
        let picoseconds_per_step = COMPUTING * widest * body.cost_of_a_round();
        let moving = MOVING * bytes_per_element;
        let folds: Vec<_> = body.folds().collect();
        let decisive = match folds[..] {
            // Whether an alarm is raised mustn't depend on which tile comes first.
            _ if body.has_alarms() => None,
            [(Fold::Op(Op::Or, _), _)] => Some(true),
            [(Fold::Op(Op::And, _), _)] => Some(false),
            _ => None,
        };
        Self {
            body: body.clone(),
            widest,
            folds_in_any_order: folds
                .iter()
                .all(|(fold, node)| matches!(fold, Fold::Op(..)) && node.dtype().kind() < Kind::Float),
            decisive,
            results,
            bytes_per_element,
            picoseconds_per_element: computing.max(moving),
            picoseconds_per_step,
            is_bound_by_memory: computing <= MEMORY_FACTOR * moving && picoseconds_per_step == 0,
            exponents: exponents(body).into_iter().map(|(id, argument)| (body.nodes[id].dtype(), argument)).collect(),
            lookups: body.lookups(),
            target: target.clone(),
            name,
            loops: Once::new(),
            merger: Once::new(),
            phases: Once::new(),
        }
    }

    /// Roughly how long so many elements take, if no iteration takes more than the `most_steps`.
    #[inline]
    pub(super) fn picoseconds(&self, elements: usize, most_steps: usize) -> usize {
        let iterating = self.picoseconds_per_step.saturating_mul(most_steps);
        elements.saturating_mul(iterating.saturating_add(self.picoseconds_per_element))
    }

    /// The elements in a map's usual block. Until such a loop is compiled, that is a guess.
    pub(super) fn likely_block(&self) -> usize {
        let usual = self.compiled().find(|known| known.variant.block == BlockSize::Usual);
        usual.map_or_else(|| self.target.block_bytes(self.is_bound_by_memory) / self.widest, Loop::block)
    }

    /// A guess at the elements in a map's short block.
    pub(super) fn short_block(&self) -> usize {
        self.target.block_bytes(true) / 4 / self.widest.min(4)
    }

    /// The set that folds this one's partial results further.
    pub(super) fn merger(self: &Arc<Self>) -> &Arc<Self> {
        let other = || {
            let body = Some(self.body.merger()).filter(|body| *body != *self.body)?;
            Some(self.helper(body))
        };
        self.merger.get_or_init(other).as_ref().unwrap_or(self)
    }

    pub(super) fn phases(&self) -> &Phases<Arc<Self>> {
        self.phases.get_or_init(|| self.body.phases().with_loops(|body| self.helper(body)))
    }

    /// The set for another body that serves this one's stage, and so goes by its name.
    pub(super) fn helper(&self, body: Body) -> Arc<Self> {
        Self::shared(&Arc::new(body), &self.target, || self.name.clone().unwrap_or_default())
    }

    /// The loop for a variant, compiled on first need.
    #[inline]
    pub fn get(&self, variant: Variant) -> Result<&Loop> {
        self.find(variant).map_or_else(|| self.compile(variant, None), Ok)
    }

    /// Compiles whichever loops a variant of its body, or of one of its phases, needs at any length. A run on contiguous
    /// arrays then needn't.
    pub fn prepare(&self, body: &Body, variant: Variant) -> Result<()> {
        let phases = self.body.has_phases().then(|| &self.phases().phases).into_iter().flatten();
        let own = phases.filter_map(|phase| phase.task.loops()).find(|own| *own.body == *body).map_or(self, |own| own);
        if own.get(variant)?.code.facts.is_wider_if_cached {
            own.get(Variant { cached: true, ..variant })?;
        }
        Ok(())
    }

    /// A variant that can take over any whole blocks of `first`, since its own block divides that one's.
    pub(super) fn beside(&self, first: &Loop, variant: Variant) -> Result<&Loop> {
        self.find(variant).map_or_else(|| self.compile(variant, Some(&first.code.facts)), Ok)
    }

    #[inline]
    fn find(&self, variant: Variant) -> Option<&Loop> {
        self.compiled().find(|known| known.variant == variant)
    }

    #[inline]
    fn compiled(&self) -> impl Iterator<Item = &Loop> {
        std::iter::successors(self.loops.get(), |known| known.next.get()).map(|known| &**known)
    }

    #[cold]
    fn compile(&self, variant: Variant, beside: Option<&LoopFacts>) -> Result<&Loop> {
        let (code, _) = generate(&self.body, variant, &self.target, beside)?;
        let name = self.name.as_ref().map(|name| format!("{name}.{variant}_{}", code.facts.width.bits()));
        let code = Executable::install(&code, &self.target, name)?;
        let mut new = Some(Box::new(Loop { variant, code, next: Once::new() }));
        let mut link = &self.loops;
        loop {
            // Another thread may have added this variant meanwhile. The first one stays.
            let known = link.get_or_init(|| new.take().unwrap_or_else(|| unreachable!("the new loop matches")));
            if known.variant == variant {
                return Ok(known);
            }
            link = &known.next;
        }
    }
}
