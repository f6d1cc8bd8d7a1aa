//! Runs pass after pass until one result is left, in halves if the partial results would be too many.

#![expect(unsafe_code, reason = "passes on its caller's promise about memory")]

use super::partials::Partials;
use super::pass::Pass;
use crate::array::{CopyAxis, copy};
use crate::error::Result;
use crate::lower::FOLD_LANES;
use crate::runtime::nest::{Nest, Steps};
use crate::runtime::{Control, Event, LoopSet};
use crate::shape::Dims;

/// Folds the axes of `nest` that `folded` marks. The results' strides along them are ignored.
///
/// # Safety
///
/// Every element that the nest reaches must be valid, and the results apart from the arguments and from each other.
pub(in crate::runtime) unsafe fn reduce(
    loops: &LoopSet,
    mut nest: Nest,
    folded: Dims<bool>,
    control: &Control<'_>,
) -> Result<()> {
    if nest.axes.iter().all(|axis| axis.length > 0) {
        let reducer = Reducer { loops, depth: control.knobs.tree.first_depth, control: *control };
        // SAFETY: the nest is the caller's, and no axis is empty.
        return unsafe { reducer.fold(nest, &folded) };
    }
    nest.axes = nest.axes.into_iter().zip(folded).filter_map(|(axis, folded)| (!folded).then_some(axis)).collect();
    // SAFETY: what is left of the nest reaches the results.
    unsafe { fill_with_identities(loops, &nest) };
    Ok(())
}

/// The first pass's loops, or the later passes'.
struct Reducer<'a> {
    loops: &'a LoopSet,
    depth: usize,
    control: Control<'a>,
}

impl Reducer<'_> {
    /// # Safety
    ///
    /// As for [`reduce`]. No axis may be empty.
    unsafe fn fold(&self, mut nest: Nest, folded: &[bool]) -> Result<()> {
        let long_axes = nest.axes.iter().zip(folded).filter(|(axis, _)| axis.length > 1);
        let mut folded: Dims<_> = long_axes.map(|(_, &is_folded)| is_folded).collect();
        nest.axes.retain(|axis| axis.length > 1);
        if !folded.contains(&true) {
            nest.axes.insert(0, nest.single_axis());
            folded.insert(0, true);
        }

        let tree = &self.control.knobs.tree;
        let pass = Pass::choose(&nest.axes, &folded, self.depth, tree);
        if pass.partials == 1 && folded.iter().filter(|&&is_folded| is_folded).count() == 1 {
            // SAFETY: with one partial result, the pass writes just the results.
            return unsafe { pass.run(self.loops, nest, &self.control) };
        }
        let mut lengths: Dims = nest.axes.iter().map(|axis| axis.length).collect();
        lengths[pass.position] = pass.partials;
        if lengths.iter().product::<usize>() > tree.most_partials {
            // SAFETY: the nest has lost only axes of length 1, and so reaches the same elements.
            return unsafe { self.fold_halves(nest, &folded) };
        }

        // Few partial results lie outermost, so that the next pass, which goes across them, has dense rows.
        let outermost = if pass.partials < FOLD_LANES { pass.position } else { 0 };
        let partials = Partials::new(&self.loops.results, &mut nest, &lengths, outermost)?;
        // SAFETY: the nest's results are now buffers with room for the pass, which fills them.
        unsafe {
            pass.run(self.loops, nest, &self.control)?;
            self.merge(partials, &folded)
        }
    }

    /// Cuts the outermost axis that it can in two, so that each half is as contiguous as the whole.
    ///
    /// # Safety
    ///
    /// As for [`fold`](Self::fold). No axis may have length 1.
    unsafe fn fold_halves(&self, mut nest: Nest, folded: &[bool]) -> Result<()> {
        self.control.knobs.note(Event::Halved);
        let kept = nest.axes.iter().zip(folded).map(|(axis, &is_folded)| if is_folded { 1 } else { axis.length });
        let mut lengths: Dims = kept.collect();
        let has_few_results = lengths.iter().product::<usize>() <= self.control.knobs.tree.most_merged;
        let position = folded.iter().position(|&is_folded| !is_folded || has_few_results).unwrap_or(0);
        lengths[position] = 2;
        let partials = match folded[position] {
            true => Some(Partials::new(&self.loops.results, &mut nest, &lengths, position)?),
            false => None,
        };

        // A power of two leaves no part of a leaf or of a slab over.
        let length = nest.axes[position].length;
        let lower = 1 << (length - 1).ilog2();
        let in_results = if folded[position] { 1 } else { lower };
        let halves = nest.scaled(&nest.axes[position], 2, Steps { in_arguments: lower, in_results });
        for half in [lower, length - lower] {
            nest.axes[position].length = half;
            // SAFETY: the halves are within the nest, and each has results of its own.
            unsafe { self.fold(nest.clone(), folded)? };
            nest.advance(&halves, 1);
        }
        // SAFETY: the halves have filled the buffers.
        partials.map_or(Ok(()), |partials| unsafe { self.merge(partials, folded) })
    }

    /// # Safety
    ///
    /// The buffers must have been filled, and the results be as [`reduce`] needs them.
    unsafe fn merge(&self, Partials { rest, buffers }: Partials, folded: &[bool]) -> Result<()> {
        let control = Control { is_counted: false, ..self.control };
        let merger = Reducer { loops: self.loops.merger(), depth: control.knobs.tree.later_depth, control };
        // SAFETY: the rest of the nest reads the buffers, which are dropped only afterwards.
        let outcome = unsafe { merger.fold(rest, folded) };
        drop(buffers);
        outcome
    }
}

/// # Safety
///
/// The results' elements that the nest reaches must be valid.
unsafe fn fill_with_identities(loops: &LoopSet, nest: &Nest) {
    let identities = loops.body.folds().flat_map(|(fold, node)| fold.identity(node.dtype()));
    for (index, identity) in (nest.arguments..).zip(identities) {
        let axes = nest.axes.iter().map(|axis| CopyAxis { length: axis.length, from: 0, to: axis.strides[index] });
        let (from, to) = (std::ptr::from_ref(identity.stored()).cast(), nest.operands[index]);
        // SAFETY: the source is one element, as large as any, and the caller vouches for the results.
        unsafe { copy(from, to.pointer, &mut axes.collect::<Dims<_>>(), to.size.into(), to.swapped) };
    }
}
