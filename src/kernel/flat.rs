//! The commonest call: one map over contiguous arrays of one shape, and scalars.
//!
//! There are no shapes to work out and no axes to order, so it goes straight to the executor as a single row, and
//! allocates nothing.

#![expect(unsafe_code, reason = "starts the executor on checked arrays")]

use std::ops::Range;

use super::Input;
use super::compiled::{CompiledPlan, FlatOperand};
use super::places::{Arguments, Places};
use crate::array::{Encoding, ViewMut};
use crate::codegen::PerSlot;
use crate::error::Result;
use crate::eval::WeakValues;
use crate::fusion::Place;
use crate::graph::Output;
use crate::runtime::{Access, Control, TileOperand, Tiling, run_tiles};
use crate::shape::{Axes, element_count};

/// The shape of every output, if the plan may be flat and all inputs that vary are contiguous and have that shape.
#[inline(always)]
pub(super) fn flat_shape<'a>(compiled: &CompiledPlan, inputs: &'a [Input<'_>]) -> Option<&'a [usize]> {
    if compiled.flat_operands.is_empty() {
        return None;
    }
    let graph = &compiled.plan.graph;
    let mut shape = None;
    for (input, expected) in inputs.iter().zip(&graph.inputs) {
        let fits = match expected.varying {
            Axes::NONE => input.shape().iter().all(|&length| length == 1),
            _ => input.shape().iter().eq(*shape.get_or_insert(input.shape())) && input.view()?.raw().is_dense(),
        };
        if !fits {
            return None;
        }
    }
    let (shape, domain) = (shape.unwrap_or(&[]), &graph.shapes[compiled.plan.stages[0].domains[0]]);
    (shape.len() == domain.rank && (domain.varying != Axes::NONE || shape.is_empty())).then_some(shape)
}

/// The inputs must have the plan's types. `None` leaves any other call, and every refusal, to a `Call`.
#[inline]
pub(super) fn run_flat(
    compiled: &CompiledPlan,
    inputs: &[Input<'_>],
    outputs: &[ViewMut<'_>],
    control: &Control<'_>,
) -> Option<Result<()>> {
    let shape = flat_shape(compiled, inputs)?;
    let (graph, stage, count) = (&compiled.plan.graph, &compiled.plan.stages[0], element_count(shape)?);
    let fits = |(given, output): (&ViewMut<'_>, &Output)| {
        given.dtype() == graph[output.node].dtype() && given.shape().iter().eq(shape) && given.raw().is_dense()
    };
    if outputs.len() != graph.outputs.len() || !outputs.iter().zip(&graph.outputs).all(fits) {
        return None;
    }
    let mut weak = WeakValues::default();
    compiled.plan.weak.run(|index| inputs[index].weak(), |_, _| 0, &mut weak).ok()?;

    let places = Places { arguments: Arguments { inputs, outputs, weak: &weak }, own: None };
    let mut operands = PerSlot::new();
    for FlatOperand { place, size, varies } in &compiled.flat_operands {
        let (access, step_stride) = if *varies { (Access::Dense, isize::from(*size)) } else { (Access::Uniform, 0) };
        let encoding = match *place {
            Place::Input(index) if let Some(view) = inputs[index].view() => view.raw().encoding,
            _ => Encoding::Plain,
        };
        if encoding == Encoding::Bits {
            return None;
        }
        let address = places.address(place);
        operands.push(TileOperand { address, row_stride: 0, step_stride, size: *size, encoding, access });
    }
    if has_hazard(&operands, stage.arguments.len(), count) {
        return None;
    }
    let tiling = Tiling::one_row(&operands, stage.arguments.len(), count);
    control.start(count as u64);
    // SAFETY: views are valid. Each operand has one element, or is dense with `count` of them, as was just checked.
    // Without a hazard, an output lies apart from every other array or exactly on an input.
    Some(control.go_on().and_then(|()| unsafe { run_tiles(&compiled.loops[0], &tiling, control) }).map(drop))
}

/// Whether a result shares memory with another operand, other than an argument that it lies exactly on.
#[inline]
fn has_hazard(operands: &[TileOperand], arguments: usize, count: usize) -> bool {
    let bytes = |operand: &TileOperand| {
        let elements = if operand.access == Access::Dense { count } else { 1 };
        let start = operand.address.pointer().addr();
        start..start + elements * usize::from(operand.size)
    };
    (arguments..operands.len()).any(|result| {
        let own = bytes(&operands[result]);
        let meets = |(index, other): (usize, Range<usize>)| {
            own.start < other.end
                && other.start < own.end
                && (index >= arguments || own != other || operands[index].access != Access::Dense)
        };
        operands[..result].iter().map(bytes).enumerate().any(meets)
    })
}
