//! The passes that leave one result along the folded axes, as a list of sweeps.

#![expect(unsafe_code, reason = "passes on its caller's promise about memory")]

use std::sync::Arc;

use super::partials::Partials;
use super::pass::Pass;
use crate::array::Arena;
use crate::error::{Error, Result, error};
use crate::lower::FOLD_LANES;
use crate::runtime::nest::{Bases, Nest};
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
    }

    /// The fold that goes on from this one's partial results, which are the arguments of `rest`.
    pub(super) fn merging(&self, rest: Nest) -> Self {
        Self { loops: self.loops.merger().clone(), nest: rest, folded: self.folded.clone(), is_merging: true }
    }
}

pub(in crate::runtime) struct Passes {
    sweeps: Vec<Sweep>,
    /// How many of the sweeps read the stage's own arguments. Only those count toward the progress.
    counted: usize,
    partials: Arena,
}

impl Passes {
    /// No axis may be empty. The partial results will be one more base, after so many `bases`.
    ///
    /// `None` if there would be too many of them.
    pub(super) fn new(mut fold: Fold, bases: usize, tree: &Tree) -> Option<Self> {
        let mut partials = Partials { arena: Arena::default(), base: bases };
        let (mut sweeps, mut counted) = (Vec::new(), 0);
        loop {
            fold.tidy();
            let depth = if fold.is_merging { tree.later_depth } else { tree.first_depth };
            let pass = Pass::choose(&fold.nest.axes, &fold.folded, depth, tree);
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
                None => return Some(Self { sweeps, counted, partials: partials.arena }),
            }
        }
    }

    /// # Safety
    ///
    /// There must be as many bases as it was made for. From them, every element that the nest reaches must be valid,
    /// and the results apart from the arguments and from each other.
    pub(super) unsafe fn run(&self, bases: &mut Bases, control: &Control<'_>) -> Result<()> {
        with_partials(self.partials, bases, |bases| {
            for (position, sweep) in self.sweeps.iter().enumerate() {
                let control = Control { is_counted: control.is_counted && position < self.counted, ..*control };
                // SAFETY: each pass reads the caller's arguments or what the last one filled, and writes the caller's
                // results or room of its own in the arena.
                unsafe { sweep.run(bases, &control)? };
            }
            Ok(())
        })
    }
}

/// Does `work` with the arena's memory as one more base.
#[inline]
pub(super) fn with_partials<T>(
    arena: Arena,
    bases: &mut Bases,
    work: impl FnOnce(&mut Bases) -> Result<T>,
) -> Result<T> {
    let refusal = || -> Error { error!(Memory, "there is no memory for a reduction's partial results") };
    arena.with(refusal, |start| {
        bases.push(start);
        let outcome = work(bases);
        bases.pop();
        outcome
    })
}
