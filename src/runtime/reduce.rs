//! A reduction as a tree of passes. Each pass folds part of one axis, and leaves partial results for the next.
//!
//! The tree depends on the lengths and the order of the axes alone. So a float sum has the same bits whatever the
//! strides, the threads, the vector width and the fusion.

use super::buffer::Buffer;
use super::copy::{Leg, copy};
use super::nest::{Axis, Nest, Operand};
use super::routine::Routine;
use super::threads::Crew;
use super::tiles::{self, Task};
use crate::error::Result;
use crate::graph::Dims;
use crate::lower::FOLD_LANES;

/// How many values are folded one after another: in the first pass, and in later ones, which are short anyway.
const DEPTHS: [usize; 2] = [32, 8];
/// An innermost axis this long is folded along the rows even if another is longer.
const LONG_ROW: usize = 256;
/// How many partial results a pass across rows tries to have side by side.
const WIDE_ROW: usize = 1024;

/// How a pass splits its axis.
#[derive(Clone, Copy)]
enum Split {
    /// Into leaves of this length, then the rest that fills the lanes, then the rest that doesn't.
    Leaves(usize),
    /// Into slabs of `depth` rows of `width` steps. Each column of a slab is folded.
    Slabs { depth: usize, width: usize },
}

impl Split {
    fn partials(self, length: usize) -> usize {
        match self {
            Self::Leaves(leaf) => {
                length / leaf
                    + usize::from(length % leaf >= FOLD_LANES)
                    + usize::from(!length.is_multiple_of(FOLD_LANES))
            }
            Self::Slabs { depth, width } => length / (depth * width) * width + width.min(length % (depth * width)),
        }
    }
}

/// Folds the axes of `nest` that `folded` marks. The results' strides along them are ignored.
///
/// # Safety
///
/// Every element that the nest reaches must be valid, and the results apart from the arguments and from each other.
pub(super) unsafe fn run(
    mut routine: &Routine,
    mut nest: Nest,
    mut folded: Dims<bool>,
    mut crew: Crew<'_>,
) -> Result<()> {
    if !folded.contains(&true) {
        nest.axes.insert(0, Axis::single(nest.operands.len()));
        folded.insert(0, true);
    }
    if nest.axes.iter().any(|axis| axis.length == 0) {
        nest.axes = nest.axes.into_iter().zip(folded).filter_map(|(axis, folded)| (!folded).then_some(axis)).collect();
        // SAFETY: what is left of the nest reaches the results.
        unsafe { fill_with_identities(routine, &nest) };
        return Ok(());
    }
    let (mut depth, mut _partials) = (DEPTHS[0], Vec::new());
    loop {
        let (position, split) = choose(&nest.axes, &folded, depth);
        let count = split.partials(nest.axes[position].length);
        if count == 1 && folded.iter().filter(|&&folded| folded).count() == 1 {
            // SAFETY: with one partial result, the pass writes just the results.
            return unsafe { pass(routine, nest, position, split, crew) };
        }
        // Few partial results lie outermost, so that the next pass, which goes across them, has dense rows.
        let mut layout: Dims = (0..folded.len()).collect();
        layout[..=position].rotate_right(usize::from(count < FOLD_LANES));
        let length = |axis: usize| if axis == position { count } else { nest.axes[axis].length };
        let shape: Dims = layout.iter().map(|&axis| length(axis)).collect();
        let buffers = routine
            .results
            .iter()
            .map(|&dtype| Buffer::new(dtype, &shape, &"a partial reduction"))
            .collect::<Result<Vec<_>>>()?;

        // This pass goes from the arguments to the buffers, and the rest from the buffers to the results.
        let (arguments, mut rest) = (routine.body.arguments.len(), nest.clone());
        let operands = buffers.iter().map(|buffer| Operand { pointer: buffer.pointer(), swapped: false });
        replace(&mut nest.operands, arguments..arguments + buffers.len(), operands.clone());
        replace(&mut rest.operands, 0..arguments, operands);
        let mut elements = 1;
        for (&axis, &length) in layout.iter().zip(&shape).rev() {
            let strides = routine.sizes[arguments..].iter().map(|&size| (size * elements) as isize);
            replace(&mut nest.axes[axis].strides, arguments..arguments + buffers.len(), strides.clone());
            replace(&mut rest.axes[axis].strides, 0..arguments, strides);
            rest.axes[axis].length = length;
            elements *= length;
        }
        // SAFETY: the buffers have room for `count` partial results along the axis.
        unsafe { pass(routine, nest, position, split, crew)? };
        if count == 1 {
            rest.axes.remove(position);
            folded.remove(position);
        }
        (nest, routine, depth, _partials, crew.progress) = (rest, routine.merger(), DEPTHS[1], buffers, None);
    }
}

fn replace<A: smallvec::Array>(
    list: &mut smallvec::SmallVec<A>,
    range: std::ops::Range<usize>,
    new: impl Iterator<Item = A::Item>,
) {
    let start = range.start;
    list.drain(range);
    list.insert_many(start, new);
}

/// The axis to fold next: the innermost if it makes good rows, else the longest, across whatever lies inside it.
fn choose(axes: &[Axis], folded: &[bool], depth: usize) -> (usize, Split) {
    let innermost = axes.len() - 1;
    let longest =
        (0..axes.len()).filter(|&axis| folded[axis]).max_by_key(|&axis| axes[axis].length).unwrap_or(innermost);
    if folded[innermost] && axes[innermost].length >= if longest == innermost { FOLD_LANES } else { LONG_ROW } {
        return (innermost, Split::Leaves(depth * FOLD_LANES));
    }
    let inside: usize = axes[longest + 1..].iter().map(|axis| axis.length).product();
    let width = WIDE_ROW.div_ceil(inside).next_power_of_two().min(1 << (axes[longest].length / depth).max(1).ilog2());
    (longest, Split::Slabs { depth, width })
}

/// # Safety
///
/// As for [`run`]. The results must have room along the axis for the split's partial results.
unsafe fn pass(routine: &Routine, mut nest: Nest, position: usize, split: Split, crew: Crew<'_>) -> Result<()> {
    let (axis, arguments) = (nest.axes.remove(position), routine.body.arguments.len());
    // An axis that takes so many steps in the arguments, and so many in the results.
    let scaled = |length: usize, steps: [usize; 2]| {
        let strides = axis
            .strides
            .iter()
            .enumerate()
            .map(|(slot, stride)| stride.wrapping_mul(steps[usize::from(slot >= arguments)] as isize));
        Axis { length, strides: strides.collect() }
    };
    let with =
        |nest: &Nest, more: &[Axis]| Nest { operands: nest.operands.clone(), axes: [&nest.axes[..], more].concat() };
    // SAFETY: in either split, the parts cover the axis once and stay within `split.partials` results.
    unsafe {
        match split {
            Split::Leaves(leaf) => {
                let (rest, tail) = (axis.length % leaf, axis.length % FOLD_LANES);
                for (count, length) in [(axis.length / leaf, leaf), (1, rest - tail), (1, tail)]
                    .into_iter()
                    .filter(|&(_, length)| length > 0)
                {
                    let leaves = scaled(count, [length, 1]);
                    tiles::run(
                        routine,
                        with(&nest, std::slice::from_ref(&leaves)),
                        &Task::Fold(scaled(length, [1, 0])),
                        crew,
                    )?;
                    nest.advance(&leaves.strides, count);
                }
            }
            Split::Slabs { depth, width } => {
                fill_with_identities(routine, &with(&nest, &[scaled(split.partials(axis.length), [0, 1])]));
                let (slabs, rest) =
                    (scaled(axis.length / (depth * width), [depth * width, width]), axis.length % (depth * width));
                let rows = |count| Task::Accumulate(scaled(count, [width, 0]));
                tiles::run(routine, with(&nest, &[slabs.clone(), scaled(width, [1, 1])]), &rows(depth), crew)?;
                nest.advance(&slabs.strides, slabs.length);
                tiles::run(routine, with(&nest, &[scaled(width, [1, 1])]), &rows(rest / width), crew)?;
                nest.advance(&scaled(1, [width, 0]).strides, rest / width);
                tiles::run(routine, with(&nest, &[scaled(rest % width, [1, 1])]), &rows(1), crew)?;
            }
        }
    }
    Ok(())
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
