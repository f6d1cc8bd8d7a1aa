//! A reduction as a tree of passes. Each pass folds part of one axis, and leaves partial results for the next.
//!
//! The tree depends on the lengths and the order of the axes alone. So a float sum has the same bits whatever the
//! strides, the threads, the vector width and the fusion.

use super::buffer::Buffer;
use super::copy::{Leg, copy};
use super::nest::{Axis, Nest, Operand, PerOperand};
use super::pass::Pass;
use super::routine::Routine;
use super::threads::Crew;
use crate::error::Result;
use crate::lower::{DEEPEST_LANE, FOLD_LANES};
use crate::shape::Dims;

/// How many values are folded one after another: in the first pass, and in later ones, which are short anyway.
const DEPTHS: [usize; 2] = [32, 8];
const _: () = assert!(DEPTHS[0] <= DEEPEST_LANE && DEPTHS[1] <= DEEPEST_LANE);
/// A nest whose next pass would leave more partial results is taken in halves, which bounds the memory.
const MOST_PARTIALS: usize = 1 << 19;
/// The most results that a nest may have to be halved along a folded axis. Each level of halving holds them twice.
const MOST_MERGED: usize = MOST_PARTIALS / 64;

/// Folds the axes of `nest` that `folded` marks. The results' strides along them are ignored.
///
/// # Safety
///
/// Every element that the nest reaches must be valid, and the results apart from the arguments and from each other.
pub(super) unsafe fn run(routine: &Routine, mut nest: Nest, folded: Dims<bool>, crew: Crew<'_>) -> Result<()> {
    if nest.axes.iter().all(|axis| axis.length > 0) {
        // SAFETY: the caller's promise.
        return unsafe { fold(routine, nest, &folded, DEPTHS[0], crew) };
    }
    nest.axes = nest.axes.into_iter().zip(folded).filter_map(|(axis, folded)| (!folded).then_some(axis)).collect();
    // SAFETY: what is left of the nest reaches the results.
    unsafe { fill_with_identities(routine, &nest) };
    Ok(())
}

/// # Safety
///
/// As for [`run`]. No axis may be empty.
unsafe fn fold(routine: &Routine, mut nest: Nest, folded: &[bool], depth: usize, crew: Crew<'_>) -> Result<()> {
    let mut folded: Dims<_> =
        nest.axes.iter().zip(folded).filter(|(axis, _)| axis.length > 1).map(|(_, &is)| is).collect();
    nest.axes.retain(|axis| axis.length > 1);
    if !folded.contains(&true) {
        nest.axes.insert(0, Axis::single(nest.operands.len()));
        folded.insert(0, true);
    }
    let pass = Pass::choose(&nest.axes, &folded, depth);
    if pass.partials == 1 && folded.iter().filter(|&&folded| folded).count() == 1 {
        // SAFETY: with one partial result, the pass writes just the results.
        return unsafe { pass.run(routine, nest, crew) };
    }
    let mut lengths: Dims = nest.axes.iter().map(|axis| axis.length).collect();
    lengths[pass.position] = pass.partials;
    if lengths.iter().product::<usize>() > MOST_PARTIALS {
        // SAFETY: the caller's promise.
        return unsafe { fold_halves(routine, nest, &folded, depth, crew) };
    }
    // Few partial results lie outermost, so that the next pass, which goes across them, has dense rows.
    let partials =
        Partials::new(routine, &mut nest, &lengths, if pass.partials < FOLD_LANES { pass.position } else { 0 })?;
    // SAFETY: the nest's results are now buffers with room for the pass, which fills them.
    unsafe {
        pass.run(routine, nest, crew)?;
        partials.merge(routine, &folded, crew)
    }
}

/// Cuts the outermost axis that it can in two, so that each half is as contiguous as the whole.
///
/// # Safety
///
/// As for [`fold`]. No axis may have length 1.
unsafe fn fold_halves(routine: &Routine, mut nest: Nest, folded: &[bool], depth: usize, crew: Crew<'_>) -> Result<()> {
    let mut lengths: Dims = nest.axes.iter().zip(folded).map(|(axis, &is)| if is { 1 } else { axis.length }).collect();
    let has_few_results = lengths.iter().product::<usize>() <= MOST_MERGED;
    let position = folded.iter().position(|&folded| !folded || has_few_results).unwrap_or(0);
    lengths[position] = 2;
    let partials = folded[position].then(|| Partials::new(routine, &mut nest, &lengths, position)).transpose()?;

    let axis = &nest.axes[position];
    // A power of two leaves no part of a leaf or of a slab over.
    let lower = 1 << (axis.length - 1).ilog2();
    let step = axis.scaled(2, routine.body.arguments.len(), [lower, if folded[position] { 1 } else { lower }]);
    for length in [lower, axis.length - lower] {
        nest.axes[position].length = length;
        // SAFETY: the halves are within the nest, and each has results of its own.
        unsafe { fold(routine, nest.clone(), folded, depth, crew)? };
        nest.advance(&step.strides, 1);
    }
    // SAFETY: the halves have filled the buffers.
    partials.map_or(Ok(()), |partials| unsafe { partials.merge(routine, folded, crew) })
}

/// Buffers between a nest's arguments and its results.
struct Partials {
    /// From the buffers to the results.
    rest: Nest,
    _buffers: Vec<Buffer>,
}

impl Partials {
    /// Points the results of `nest` at new buffers, whose axes have these lengths and its order, but for the `outermost`.
    fn new(routine: &Routine, nest: &mut Nest, lengths: &[usize], outermost: usize) -> Result<Self> {
        let allocate = |&dtype| Buffer::new(dtype, lengths, &"a partial reduction");
        let buffers = routine.results.iter().map(allocate).collect::<Result<Vec<_>>>()?;
        let (arguments, mut rest) = (routine.body.arguments.len(), nest.clone());
        let operands = buffers.iter().map(|buffer| Operand { pointer: buffer.pointer(), swapped: false });
        interpose(&mut nest.operands, &mut rest.operands, arguments, operands);
        let mut elements = 1;
        for axis in (0..lengths.len()).rev().filter(|&axis| axis != outermost).chain([outermost]) {
            let strides = routine.sizes[arguments..].iter().map(|&size| (size * elements) as isize);
            interpose(&mut nest.axes[axis].strides, &mut rest.axes[axis].strides, arguments, strides);
            rest.axes[axis].length = lengths[axis];
            elements *= lengths[axis];
        }
        Ok(Self { rest, _buffers: buffers })
    }

    /// # Safety
    ///
    /// The buffers must have been filled, and the results be as [`run`] needs them.
    unsafe fn merge(self, routine: &Routine, folded: &[bool], crew: Crew<'_>) -> Result<()> {
        // SAFETY: the buffers live until this returns.
        unsafe { fold(routine.merger(), self.rest, folded, DEPTHS[1], Crew { progress: None, ..crew }) }
    }
}

/// Makes `middle` the results in the first list, and the arguments in the second.
fn interpose<T>(
    first: &mut PerOperand<T>,
    second: &mut PerOperand<T>,
    arguments: usize,
    middle: impl Iterator<Item = T> + Clone,
) {
    first.truncate(arguments);
    first.extend(middle.clone());
    second.drain(..arguments);
    second.insert_many(0, middle);
}

/// # Safety
///
/// The results' elements that the nest reaches must be valid.
unsafe fn fill_with_identities(routine: &Routine, nest: &Nest) {
    let identities = routine.body.folds().flat_map(|(fold, node)| fold.identity(node.dtype()));
    for (slot, identity) in (routine.body.arguments.len()..).zip(identities) {
        let mut legs: Dims<_> =
            nest.axes.iter().map(|axis| Leg { length: axis.length, from: 0, to: axis.strides[slot] }).collect();
        let (from, to) = (std::ptr::from_ref(identity.stored()).cast(), nest.operands[slot]);
        // SAFETY: the source is one element, and the caller vouches for the results.
        unsafe { copy(from, to.pointer, &mut legs, routine.sizes[slot], to.swapped) };
    }
}
