//! A body with the loops that have been compiled for it so far, and the hand-over between their tiers.

use std::ops::Range;
use std::sync::{Arc, LazyLock, OnceLock};

use quick_cache::Weighter;

use super::bounded::{Bounded, BySize};
use super::copy::copy;
use super::nest::Operand;
use crate::codegen::{ALL_DONE, Executable, LONGEST_BLOCK, Slot, Target, generate, writes_perf_map};
use crate::error::Result;
use crate::expr::{DType, Scalar};
use crate::graph::Body;
use crate::lower::{Exponents, Mode, Tier, Variant, exponents};

pub(super) struct Routine {
    pub body: Arc<Body>,
    pub results: Vec<DType>,
    /// The size of an element in each slot.
    pub sizes: Vec<usize>,
    /// Roughly how long an element takes, in picoseconds.
    pub pace: usize,
    pub is_bound_by_memory: bool,
    /// The dtype of each exponent that a loop may be made for, and the argument that it is cast from.
    exponents: Vec<(DType, usize)>,
    target: Target,
    /// The name for the perf map, if one is written.
    name: Option<String>,
    /// A list that only grows, so that finding a loop takes no lock.
    loops: OnceLock<Box<Loop>>,
    /// `None` if the routine is its own.
    merger: OnceLock<Option<Arc<Routine>>>,
}

pub(super) struct Loop {
    pub variant: Variant,
    pub code: Executable,
    next: OnceLock<Box<Loop>>,
}

impl Weighter<(Arc<Body>, bool), Arc<Routine>> for BySize {
    fn weight(&self, (body, _): &(Arc<Body>, bool), _: &Arc<Routine>) -> u64 {
        Self::of(body.nodes.len())
    }
}

impl Routine {
    /// The routine that all stages with this body share. Library kernels are simply the most shared ones.
    pub fn shared(body: &Arc<Body>, target: &Target, name: impl FnOnce() -> String) -> Arc<Self> {
        static CACHE: Bounded<(Arc<Body>, bool), Arc<Routine>> = LazyLock::new(BySize::cache);
        let key = (body.clone(), target.widens);
        CACHE.get(&key).unwrap_or_else(|| {
            let results = body.results();
            let sizes: Vec<_> = body.arguments.iter().chain(&results).map(|dtype| dtype.size()).collect();
            let widest = body.nodes.values().map(|node| node.dtype().size()).max().unwrap_or(1);
            // Two instructions and 32 bytes a cycle, at 3 GHz.
            let (computing, moving) = (5 * widest * body.cost(), 10 * sizes.iter().sum::<usize>());
            // Main memory, shared by all threads, is several times slower.
            let (pace, is_bound_by_memory) = (computing.max(moving), computing <= 4 * moving);
            let (target, name, loops, merger) =
                (target.clone(), writes_perf_map().then(name), OnceLock::new(), OnceLock::new());
            let routine = Arc::new(Self {
                body: body.clone(),
                results,
                sizes,
                pace,
                is_bound_by_memory,
                exponents: exponents(body)
                    .into_iter()
                    .map(|(id, argument)| (body.nodes[id].dtype(), argument))
                    .collect(),
                target,
                name,
                loops,
                merger,
            });
            CACHE.insert(key, routine.clone());
            routine
        })
    }

    /// The most bytes that so many elements take in all slots.
    pub fn bytes(&self, elements: usize) -> usize {
        elements.saturating_mul(self.sizes.iter().sum())
    }

    /// The routine that folds this one's partial results further.
    pub fn merger(&self) -> &Self {
        let other = || {
            let body = Some(self.body.merger()).filter(|body| *body != *self.body)?;
            Some(Self::shared(&Arc::new(body), &self.target, || self.name.clone().unwrap_or_default()))
        };
        self.merger.get_or_init(other).as_deref().unwrap_or(self)
    }

    /// The variant for a call. `single` gives each argument that is one element throughout.
    ///
    /// # Safety
    ///
    /// Those elements must be valid to read.
    #[inline]
    pub unsafe fn variant(&self, mode: Mode, uniform: u64, single: impl Fn(usize) -> Option<Operand>) -> Variant {
        let value = |&(dtype, argument): &(DType, usize)| {
            let (Operand { pointer, swapped }, mut bytes) = (single(argument)?, [0; 8]);
            // SAFETY: the caller vouches for the element, and none is larger than the bytes.
            unsafe { copy(pointer, bytes.as_mut_ptr(), &mut [], self.sizes[argument], swapped) };
            Some(Scalar::from_bytes(self.body.arguments[argument], &bytes).cast(dtype).to_f64())
        };
        Variant { exponents: Exponents::new(self.exponents.iter().map(value)), ..Variant::new(mode, uniform) }
    }

    /// The loop for a variant, compiled on first need.
    #[inline]
    pub fn get(&self, variant: Variant) -> Result<&Loop> {
        self.find(variant).map_or_else(|| self.compile(variant, LONGEST_BLOCK), Ok)
    }

    #[inline]
    fn find(&self, variant: Variant) -> Option<&Loop> {
        std::iter::successors(self.loops.get(), |known| known.next.get())
            .find(|known| known.variant == variant)
            .map(|known| &**known)
    }

    #[cold]
    fn compile(&self, variant: Variant, longest_block: usize) -> Result<&Loop> {
        let (code, _) = generate(&self.body, variant, &self.target, longest_block)?;
        let name = self.name.as_ref().map(|name| format!("{name}.{variant}_{}", code.facts.vector_bits));
        let code = Executable::install(&code, &self.target, name)?;
        let (mut new, mut link) = (Some(Box::new(Loop { variant, code, next: OnceLock::new() })), &self.loops);
        loop {
            // Another thread may have added this variant meanwhile. The first one stays.
            let known = link.get_or_init(|| new.take().unwrap_or_else(|| unreachable!("the new loop matches")));
            if known.variant == variant {
                return Ok(known);
            }
            link = &known.next;
        }
    }

    /// Runs `entry`, and the next tier wherever that leaves.
    ///
    /// # Safety
    ///
    /// As for [`Executable::call`].
    #[inline]
    pub unsafe fn run(
        &self,
        entry: &Loop,
        slots: &[Slot],
        elements: Range<usize>,
        mut rows: Range<usize>,
    ) -> Result<()> {
        while !rows.is_empty() {
            // SAFETY: these are some of the caller's rows.
            let place = unsafe { entry.code.call(slots, elements.clone(), rows.clone()) };
            if place == ALL_DONE {
                break;
            }
            let row = place / elements.end;
            rows.start = if entry.variant.mode == Mode::AcrossRows { rows.end } else { row + 1 };
            // SAFETY: the loop left within those rows, at the start of a block or of a fold.
            unsafe { self.finish_rows(entry, slots, place % elements.end..elements.end, row..rows.start)? };
        }
        Ok(())
    }

    /// Runs the rest of the row where a loop left, or of all rows if it folds across them.
    ///
    /// # Safety
    ///
    /// As for [`Executable::call`].
    #[cold]
    unsafe fn finish_rows(
        &self,
        entry: &Loop,
        slots: &[Slot],
        Range { mut start, end }: Range<usize>,
        rows: Range<usize>,
    ) -> Result<()> {
        /// Hard arguments come in crowds, and a vector tier is little slower than handing over again.
        const STRETCH: usize = 512;
        let (tier, block) =
            (if entry.variant.tier == Tier::Ordinary { Tier::Special } else { Tier::Huge }, entry.code.facts.block);
        let variant = Variant { tier, ..entry.variant };
        let next = self.find(variant).map_or_else(|| self.compile(variant, block), Ok)?;
        loop {
            let stop = match (variant.mode, tier) {
                (Mode::AlongRows, _) => end,
                (_, Tier::Special) => end.min(start + STRETCH),
                _ => start + block,
            };
            // SAFETY: each part is whole blocks of `entry`, and the next tier's block divides that.
            unsafe { self.run(next, slots, start..stop, rows.clone())? };
            // SAFETY: as above.
            match (stop < end).then(|| unsafe { entry.code.call(slots, stop..end, rows.clone()) }) {
                None | Some(ALL_DONE) => return Ok(()),
                Some(place) => start = place % end,
            }
        }
    }
}

/// Makes this thread's streaming stores visible to others.
pub(super) fn fence() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has the instruction.
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
}
