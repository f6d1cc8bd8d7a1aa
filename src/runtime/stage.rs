//! One stage over arrays that have been found for it: a map or a reduction.

#![expect(unsafe_code, reason = "passes on its caller's promise about memory")]

use super::nest::{Axis, Nest, Operand};
use super::reduce::reduce;
use super::tiles::{Task, run_nest};
use super::{Control, LoopSet};
use crate::array::Raw;
use crate::error::Result;
use crate::fusion::Folding;

/// Runs a body over `domain`. `order` has its axes of other lengths than 1, each counted from the last, outermost first.
///
/// # Safety
///
/// The operands must be valid. Arguments must broadcast to the domain, and results have its shape, less what is
/// folded. A result must lie apart from all other operands, or in a map exactly on an argument.
pub(crate) unsafe fn run_stage(
    loops: &LoopSet,
    operands: &[impl AsRef<Raw>],
    domain: &[usize],
    order: &[usize],
    folding: Option<Folding>,
    control: &Control<'_>,
) -> Result<()> {
    let arguments = loops.body.arguments.len();
    let raws = || operands.iter().map(AsRef::as_ref);
    let stride = |operand: usize, raw: &Raw, back: usize| match folding {
        // A result lacks the folded axes, so its others lie nearer to its end.
        Some(Folding { axes, keepdims: false }) if operand >= arguments => {
            if axes.has(back) {
                0
            } else {
                raw.stride(back - axes.count_after(back))
            }
        }
        _ => raw.stride(back),
    };
    let axis = |&back: &usize| Axis {
        length: domain[domain.len() - 1 - back],
        strides: raws().enumerate().map(|(operand, raw)| stride(operand, raw, back)).collect(),
    };
    let operand = |raw: &Raw| Operand { pointer: raw.pointer, size: raw.dtype.size() as u8, swapped: raw.swapped };
    let nest = Nest { operands: raws().map(operand).collect(), arguments, axes: order.iter().map(axis).collect() };
    match folding {
        // SAFETY: the nest reaches each element of the domain once, and in each operand the element that belongs to it.
        None => unsafe { run_nest(loops, nest, &Task::Map, control) },
        // SAFETY: as above, and along the folded axes it stays on one result.
        Some(Folding { axes, .. }) => unsafe {
            reduce(loops, nest, order.iter().map(|&back| axes.has(back)).collect(), control)
        },
    }
}
