//! The commonest call: one map over contiguous arrays and bitmaps of one shape, and scalars.
//!
//! There are no shapes to work out and no axes to order, so it goes straight to the executor as a single row, and
//! allocates nothing.

#![expect(unsafe_code, reason = "starts the executor on checked arrays")]

use std::ops::Range;

use super::Arguments;
use super::compiled::{CompiledPlan, FlatOperand};
use super::memory::Places;
use crate::array::{Encoding, Raw};
use crate::codegen::PerSlot;
use crate::error::Result;
use crate::eval::WeakValues;
use crate::fusion::Place;
use crate::runtime::{Access, Control, Event, Meter, TileOperand, Tiling, run_tiles};
use crate::shape::{Axes, element_count};

/// The shape of every output, if the call is flat. The inputs must have the plan's types.
///
/// `None` leaves any other call, and every refusal, to a staged one.
#[inline(always)]
pub(super) fn flat_shape<'a>(compiled: &CompiledPlan, arguments: Arguments<'a>) -> Option<&'a [usize]> {
    let graph = &compiled.plan.graph;
    let mut shape = None;
    for (index, expected) in graph.inputs.iter().enumerate() {
        let Some(array) = arguments.input(graph, index) else { continue };
        let fits = match expected.varying {
            Axes::NONE => array.shape.iter().all(|&length| length == 1) && array.encoding != Encoding::Bits,
            _ => array.shape.iter().eq(*shape.get_or_insert(&array.shape[..])) && is_one_row(array),
        };
        if !fits {
            return None;
        }
    }
    let shape = shape.unwrap_or(&[]);
    let domain = &graph.shapes[compiled.plan.split.stages[0].domains[0]];
    let is_domain = shape.len() == domain.rank && (domain.varying != Axes::NONE || shape.is_empty());
    let count = element_count(shape).filter(|_| is_domain)?;
    if arguments.outputs.is_empty() {
        return Some(shape);
    }
    let takes_result = |index: usize| {
        arguments.output(graph, index).is_some_and(|array| {
            array.dtype == graph[graph.outputs[index].node].dtype() && array.shape.iter().eq(shape) && is_one_row(array)
        })
    };
    let fits = arguments.outputs.len() == graph.results().len() && (0..graph.outputs.len()).all(takes_result);
    (fits && !has_hazard(compiled, arguments, count)).then_some(shape)
}

#[inline]
fn is_one_row(array: &Raw) -> bool {
    matches!(array.encoding, Encoding::Plain | Encoding::Bits) && array.is_contiguous()
}

/// Whether a result shares memory with another operand, other than an argument that it lies exactly on.
#[inline]
pub(super) fn has_hazard(compiled: &CompiledPlan, arguments: Arguments<'_>, count: usize) -> bool {
    // The bytes of each operand so far, and whether a result may lie exactly on it.
    let mut earlier = PerSlot::<(Range<usize>, bool)>::new();
    for operand @ &FlatOperand { place, size, varies } in &compiled.flat_operands {
        let Some(array) = array_of(compiled, arguments, operand) else { continue };
        let own = array.address.bytes_up_to(usize::from(size).wrapping_mul(if varies { count } else { 1 }));
        let is_plain = array.encoding == Encoding::Plain;
        let is_result = matches!(place, Place::Output(_));
        let meets = |(other, may_coincide): &(Range<usize>, bool)| {
            own.start < other.end && other.start < own.end && !(*may_coincide && is_plain && own == *other)
        };
        if is_result && earlier.iter().any(meets) {
            return true;
        }
        earlier.push((own, is_plain && varies && !is_result && !compiled.needs_new_outputs));
    }
    false
}

/// The caller's array that an operand is, if it is one.
#[inline]
fn array_of<'a>(compiled: &CompiledPlan, arguments: Arguments<'a>, operand: &FlatOperand) -> Option<&'a Raw> {
    match operand.place {
        Place::Input(index) => arguments.input(&compiled.plan.graph, index),
        Place::Output(index) => arguments.output(&compiled.plan.graph, index),
        Place::Weak(_) | Place::Constant(_) | Place::Temporary(_) | Place::Derived(_) | Place::Positions(_) => None,
    }
}

/// # Safety
///
/// There must be outputs, and [`flat_shape`] must have given this `shape` for the plan and the arguments.
#[inline]
pub(super) unsafe fn run_flat(
    compiled: &CompiledPlan,
    shape: &[usize],
    arguments: Arguments<'_>,
    weak: &WeakValues,
    control: &Control<'_>,
) -> Result<()> {
    control.knobs.note(Event::Flat);
    let places = Places { plan: &compiled.plan, arguments, weak, own: None };
    let mut operands = PerSlot::new();
    for operand @ FlatOperand { place, size, varies } in &compiled.flat_operands {
        let (access, step_stride) = if *varies { (Access::Dense, isize::from(*size)) } else { (Access::Uniform, 0) };
        let (address, encoding) = match array_of(compiled, arguments, operand) {
            Some(array) => (array.address, array.encoding),
            None => (places.address(place), Encoding::Plain),
        };
        operands.push(TileOperand { address, row_stride: 0, step_stride, size: *size, encoding, access });
    }
    let count = element_count(shape).unwrap_or(0);
    let tiling = Tiling::one_row(&operands, compiled.loops[0].body.arguments.len(), count);
    control.start(count as u64);
    control.go_on()?;
    // SAFETY: views are valid. Each operand has one element, or is dense with `count` of them. Without a hazard, an
    // output lies apart from every other array or exactly on an input.
    Meter::timing(control.meters.first(), || unsafe { run_tiles(&compiled.loops[0], &tiling, control) }).map(drop)
}
