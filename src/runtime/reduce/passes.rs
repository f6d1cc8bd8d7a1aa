//! The passes that leave one result along the folded axes, as a list of sweeps.

#![expect(unsafe_code, reason = "passes on its caller's promise about memory")]

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;

use super::partials::Partials;
use super::pass::{Depths, Pass};
use crate::array::Arena;
use crate::error::{Error, Result, error};
use crate::lower::FOLD_LANES;
use crate::runtime::nest::{Bases, Nest, Operand};
use crate::runtime::tiles::Sweep;
use crate::runtime::tree::Tree;
use crate::runtime::{Control, LoopSet};
use crate::shape::Dims;

/// What a reduction is to do. The results' strides along the folded axes are ignored.
#[derive(Clone)]
pub(in crate::runtime) struct Fold {
    pub loops: Arc<LoopSet>,
    pub nest: Nest,
    /// Whether each of the nest's axes is folded.
    pub folded: Dims<bool>,
    /// Whether the arguments are partial results.
    pub is_merging: bool,
}

impl Fold {
    /// Drops the axes of length 1, but keeps one to fold.
    pub(super) fn tidy(&mut self) {
        let long_axes = self.nest.axes.iter().zip(&self.folded).filter(|(axis, _)| axis.length > 1);
        self.folded = long_axes.map(|(_, &is_folded)| is_folded).collect();
        self.nest.axes.retain(|axis| axis.length > 1);
        if !self.folded.contains(&true) {
            self.nest.axes.insert(0, self.nest.single_axis());
            self.folded.insert(0, true);
        }
        if self.loops.folds_in_any_order {
            self.join_folded_axes();
        }
    }

    /// Makes one axis of folded neighbours that continue each other in every argument.
    fn join_folded_axes(&mut self) {
        for inner in (1..self.folded.len()).rev() {
            let [outer_axis, inner_axis] = [inner - 1, inner].map(|axis| &self.nest.axes[axis]);
            let continues = |argument: usize| {
                inner_axis.strides[argument].checked_mul(inner_axis.length as isize)
                    == Some(outer_axis.strides[argument])
            };
            if self.folded[inner - 1] && self.folded[inner] && (0..self.nest.arguments).all(continues) {
                self.nest.axes[inner].length *= outer_axis.length;
                self.nest.axes.remove(inner - 1);
                self.folded.remove(inner - 1);
            }
        }
    }

    /// The one result, and the value that settles it, if this is an `any` or an `all` of everything.
    pub(super) fn decision(&self) -> Option<Decision> {
        let mut axes = self.nest.axes.iter().zip(&self.folded);
        let value = self.loops.decisive.filter(|_| axes.all(|(axis, &is_folded)| is_folded || axis.length == 1))?;
        Some(Decision { result: self.nest.operands[self.nest.arguments], value })
    }

    /// The fold that goes on from this one's partial results, which are the arguments of `rest`.
    pub(super) fn merging(&self, rest: Nest) -> Self {
        Self { loops: self.loops.merger().clone(), nest: rest, folded: self.folded.clone(), is_merging: true }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Decision {
    result: Operand,
    value: bool,
}

impl Decision {
    /// # Safety
    ///
    /// The result must be valid to write.
    pub unsafe fn write(self, bases: &Bases<'_>) -> ControlFlow<()> {
        // SAFETY: the caller vouches for the result, which is a bool.
        unsafe { self.result.address(bases).write_bool(self.value) };
        Break(())
    }
}

pub(in crate::runtime) struct Passes {
    decision: Option<Decision>,
    sweeps: Vec<Sweep>,
    /// How many of the sweeps read the stage's own arguments. Only those count toward the progress.
    counted: usize,
    partials: Arena,
}

impl Passes {
    /// No axis may be empty. The partial results will be one more base, after so many `bases`.
    ///
    /// `None` if there would be too many of them.
    pub fn new(mut fold: Fold, bases: usize, tree: &Tree) -> Option<Self> {
        let mut partials = Partials { arena: Arena::default(), base: bases };
        let mut sweeps = Vec::new();
        let mut counted = 0;
        let decision = fold.decision();
        loop {
            fold.tidy();
            let across = if fold.is_merging { tree.later_depth } else { tree.first_depth };
            let depths = Depths { across, along: if fold.loops.folds_in_any_order { tree.free_depth } else { across } };
            let pass = Pass::choose(&fold.nest.axes, &fold.folded, depths, tree);
            let is_last = pass.partials == 1 && fold.folded.iter().filter(|&&is_folded| is_folded).count() == 1;
            let mut next = None;
            if !is_last {
                let mut lengths: Dims = fold.nest.axes.iter().map(|axis| axis.length).collect();
                lengths[pass.position] = pass.partials;
                if lengths.iter().product::<usize>() > tree.most_partials {
                    return None;
                }
                // Few partial results lie outermost, so that the next pass, which goes across them, has dense rows.
                let outermost = if pass.partials < FOLD_LANES { pass.position } else { 0 };
                let rest = partials.interpose(&fold.loops.results, &mut fold.nest, &lengths, outermost);
                next = Some(fold.merging(rest));
            }
            pass.add_sweeps(&fold.loops, fold.nest, &mut sweeps);
            counted = if fold.is_merging { counted } else { sweeps.len() };
            match next {
                Some(next) => fold = next,
                None => return Some(Self { decision, sweeps, counted, partials: partials.arena }),
            }
        }
    }

    /// The sweep that reads the most of the stage's own arguments.
    pub fn into_chief_sweep(self) -> Option<Sweep> {
        self.sweeps.into_iter().take(self.counted).max_by_key(Sweep::elements)
    }

    /// Runs the passes, and breaks if a partial result settled the whole.
    ///
    /// # Safety
    ///
    /// There must be as many bases as it was made for. From them, every element that the nest reaches must be valid,
    /// and the results apart from the arguments and from each other.
    pub(super) unsafe fn run(&self, bases: &mut Bases<'_>, control: &Control<'_>) -> Result<ControlFlow<()>> {
        with_partials(self.partials, bases, |bases| {
            for (position, sweep) in self.sweeps.iter().enumerate() {
                let control = if position < self.counted { *control } else { control.uncounted() };
                // SAFETY: each pass reads the caller's arguments or what the last one filled, and writes the caller's
                // results or room of its own in the arena.
                let flow = unsafe { sweep.run(bases, self.decision.map(|decision| decision.value), &control)? };
                if let (Break(()), Some(decision)) = (flow, self.decision) {
                    // SAFETY: the result is the caller's.
                    return Ok(unsafe { decision.write(bases) });
                }
            }
            Ok(Continue(()))
        })
    }
}

/// Does `work` with the arena's memory as one more base.
#[inline]
pub(super) fn with_partials<T>(
    arena: Arena,
    bases: &mut Bases<'_>,
    work: impl FnOnce(&mut Bases<'_>) -> Result<T>,
) -> Result<T> {
    let refusal = || -> Error { error!(Memory, "there is no memory for a reduction's partial results") };
    arena.with(refusal, |start| {
        bases.arrays.push(start.into());
        let outcome = work(bases);
        bases.arrays.pop();
        outcome
    })
}
