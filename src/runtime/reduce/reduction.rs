//! A whole reduction: its passes, or its halves if the partial results would be too many, or just its identities.

#![expect(unsafe_code, reason = "passes on its caller's promise about memory")]

use std::ops::ControlFlow::{self, Break, Continue};

use super::partials::Partials;
use super::passes::{Fold, Passes, with_partials};
#[cfg(target_arch = "x86_64")]
use super::row_search::RowSearch;
use super::two_pass::TwoPassSearch;
use crate::array::{Address, Arena, CopyAxis, copy};
use crate::error::Result;
use crate::runtime::nest::{Bases, Steps};
use crate::runtime::tree::Tree;
use crate::runtime::{Control, Event};
use crate::shape::Dims;

pub(in crate::runtime) enum Reduction {
    Passes(Passes),
    /// Each half is prepared only when it runs, since there may be very many.
    Halves(Box<Fold>),
    TwoPassSearch(Box<TwoPassSearch>),
    #[cfg(target_arch = "x86_64")]
    RowSearch(Box<RowSearch>),
    /// There is nothing to fold.
    Identities(Box<Fold>),
}

impl Reduction {
    /// The fold's operands lie in so many `bases`.
    pub fn new(fold: Fold, bases: usize, tree: &Tree) -> Self {
        if fold.nest.axes.iter().any(|axis| axis.length == 0) {
            return Self::Identities(Box::new(fold));
        }
        #[cfg(target_arch = "x86_64")]
        if let Some(search) = RowSearch::new(&fold) {
            return Self::RowSearch(Box::new(search));
        }
        if let Some(two_pass) = TwoPassSearch::new(&fold, bases, tree) {
            return Self::TwoPassSearch(Box::new(two_pass));
        }
        Passes::new(fold.clone(), bases, tree).map_or_else(|| Self::Halves(Box::new(fold)), Self::Passes)
    }

    /// Runs the reduction, and breaks if a partial result settled the whole.
    ///
    /// # Safety
    ///
    /// There must be as many bases as it was made for. From them, every element that the nest reaches must be valid,
    /// and the results apart from the arguments and from each other.
    #[inline]
    pub unsafe fn run(&self, bases: &mut Bases<'_>, control: &Control<'_>) -> Result<ControlFlow<()>> {
        // SAFETY: each asks for what the caller has promised.
        unsafe {
            match self {
                Self::Passes(passes) => passes.run(bases, control),
                Self::Halves(fold) => fold_halves(Fold::clone(fold), bases, control),
                Self::TwoPassSearch(two_pass) => two_pass.run(bases, control).map(Continue),
                #[cfg(target_arch = "x86_64")]
                Self::RowSearch(search) => search.run(bases, control).map(Continue),
                Self::Identities(fold) => {
                    fill_with_identities(fold, bases);
                    Ok(Continue(()))
                }
            }
        }
    }
}

/// Cuts the outermost axis that it can in two, so that each half is as contiguous as the whole.
///
/// # Safety
///
/// As for [`Reduction::run`]. No axis may be empty.
unsafe fn fold_halves(mut fold: Fold, bases: &mut Bases<'_>, control: &Control<'_>) -> Result<ControlFlow<()>> {
    control.knobs.note(Event::Halved);
    let tree = &control.knobs.tree;
    fold.tidy();
    let decision = fold.decision();
    let kept =
        fold.nest.axes.iter().zip(&fold.folded).map(|(axis, &is_folded)| if is_folded { 1 } else { axis.length });
    let mut lengths: Dims = kept.collect();
    let has_few_results = lengths.iter().product::<usize>() <= tree.most_merged;
    let position = fold.folded.iter().position(|&is_folded| !is_folded || has_few_results).unwrap_or(0);
    lengths[position] = 2;
    let mut partials = Partials { arena: Arena::default(), base: bases.arrays.len() };
    let rest =
        fold.folded[position].then(|| partials.interpose(&fold.loops.results, &mut fold.nest, &lengths, position));

    // A power of two leaves no part of a leaf or of a slab over.
    let length = fold.nest.axes[position].length;
    let lower = 1 << (length - 1).ilog2();
    let in_results = if fold.folded[position] { 1 } else { lower };
    let halves = fold.nest.scaled(&fold.nest.axes[position], 2, Steps { in_arguments: lower, in_results });
    with_partials(partials.arena, bases, |bases| {
        for half in [lower, length - lower] {
            fold.nest.axes[position].length = half;
            // SAFETY: the halves are within the nest, and each has results of its own.
            let flow = unsafe { Reduction::new(fold.clone(), bases.arrays.len(), tree).run(bases, control)? };
            if let (Break(()), Some(decision)) = (flow, decision) {
                // SAFETY: the result is the caller's.
                return Ok(unsafe { decision.write(bases) });
            }
            fold.nest.advance(&halves, 1);
        }
        // SAFETY: the halves have filled the partial results.
        rest.map_or(Ok(Continue(())), |rest| unsafe {
            Reduction::new(fold.merging(rest), bases.arrays.len(), tree).run(bases, control)
        })
    })
}

/// # Safety
///
/// The results' elements that the nest reaches must be valid.
unsafe fn fill_with_identities(Fold { loops, nest, folded, .. }: &Fold, bases: &Bases<'_>) {
    let identities = loops.body.folds().flat_map(|(fold, node)| fold.accumulator(node.dtype()).start);
    for (index, identity) in (nest.arguments..).zip(identities) {
        let kept = nest.axes.iter().zip(folded).filter(|&(_, &is_folded)| !is_folded);
        let axes = kept.map(|(axis, _)| CopyAxis { length: axis.length, from: 0, to: axis.strides[index] });
        let from = Address::Byte(std::ptr::from_ref(identity.stored()).cast_mut().cast());
        let to = nest.operands[index];
        // SAFETY: the source is one element, as large as any, and the caller vouches for the results.
        unsafe { copy(from, to.address(bases), &mut axes.collect::<Dims<_>>(), to.size.into(), to.encoding) };
    }
}
