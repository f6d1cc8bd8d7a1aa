//! A plan with its routines, and the short way to run the commonest kind.

use std::sync::Arc;

use super::Input;
use super::flat::{self, Slots};
use super::nest::Operand;
use super::raw::Raw;
use super::routine::Routine;
use super::threads::Crew;
use crate::codegen::{Slot, Target};
use crate::codelet::mangle;
use crate::error::Result;
use crate::fusion::{Place, Stage};
use crate::graph::ShapeRule;
use crate::lower::{Mode, Variant};
use crate::plan::Plan;
use crate::shape::{Axes, element_count};

/// A plan with a routine for each stage.
pub(super) struct Runnable {
    pub plan: Plan,
    pub routines: Vec<Arc<Routine>>,
    /// If the plan is one map, over inputs that each have one element or vary along all its axes: those that don't.
    flat_uniform: Option<u64>,
}

/// The loop that a stage most likely needs, which is the one for long axes in C order.
pub(crate) fn expected_variant(plan: &Plan, stage: &Stage) -> Variant {
    let innermost = plan.graph.shapes[stage.domains[0]].varying.0.trailing_zeros() as usize;
    let is_uniform = |&(id, _): &(crate::graph::NodeId, Place)| !plan.graph.varies(id).has(innermost);
    let uniform = stage.arguments.iter().rev().fold(0, |bits, argument| bits << 1 | u64::from(is_uniform(argument)));
    let mode = match stage.folding {
        None => Mode::Map,
        Some(folding) if folding.axes.has(innermost) => Mode::AlongRows,
        Some(_) => Mode::AcrossRows,
    };
    Variant::new(mode, uniform)
}

impl Runnable {
    pub fn new(plan: Plan, target: &Target) -> Self {
        let routines = plan
            .stages
            .iter()
            .map(|stage| Routine::shared(&stage.body, target, || mangle(&plan, stage, false)))
            .collect();
        let shapes = &plan.graph.shapes;
        let flat = plan.stages.first().filter(|stage| {
            let (rank, wide) = (shapes[stage.domains[0]].rank, shapes[stage.domains[0]].varying);
            plan.stages.len() == 1
                && stage.folding.is_none()
                && !plan.weak.needs_sizes()
                && plan
                    .graph
                    .outputs
                    .iter()
                    .all(|output| (shapes[output.shape].rank, shapes[output.shape].varying) == (rank, wide))
                && shapes.all.values().all(|shape| {
                    !matches!(shape.rule, ShapeRule::Reduce { .. }) && [wide, Axes::NONE].contains(&shape.varying)
                })
        });
        Self { flat_uniform: flat.map(|stage| expected_variant(&plan, stage).uniform), routines, plan }
    }

    /// The shape of every output, if the plan is one flat map and all inputs that vary have that shape.
    #[inline]
    pub fn flat_shape<'a>(&self, inputs: &'a [Input<'_>]) -> Option<&'a [usize]> {
        let (mut shape, graph) = (None, &self.plan.graph);
        self.flat_uniform?;
        for (input, expected) in inputs.iter().zip(&graph.inputs) {
            let fits = match expected.varying {
                Axes::NONE => input.shape().iter().all(|&length| length == 1),
                _ => input.shape().iter().eq(*shape.get_or_insert(input.shape())) && input.raw().is_dense(),
            };
            fits.then_some(())?;
        }
        let (shape, domain) = (shape.unwrap_or(&[]), &graph.shapes[self.plan.stages[0].domains[0]]);
        (shape.len() == domain.rank && (domain.varying != Axes::NONE || shape.is_empty())).then_some(shape)
    }

    /// Runs the commonest call without allocating. `None` leaves any other, and every error, to a `Call`.
    ///
    /// # Safety
    ///
    /// The inputs must have the plan's dtypes, and the targets must be valid.
    #[inline]
    pub unsafe fn run_flat<'t>(
        &self,
        inputs: &[Input<'_>],
        targets: impl Fn(usize) -> &'t Raw,
        crew: Crew<'_>,
    ) -> Option<Result<()>> {
        let (shape, uniform) = (self.flat_shape(inputs)?, self.flat_uniform?);
        let (stage, routine, count) = (&self.plan.stages[0], &*self.routines[0], element_count(shape)?);
        let mut host = crate::eval::WeakValues::default();
        self.plan.weak.run(|index| inputs[index].weak(), |_, _| 0, &mut host).ok()?;
        let mut slots = Slots::new();
        for (_, place) in &stage.arguments {
            let pointer = match place {
                Place::Input(index) => Some(inputs[*index].raw()).filter(|raw| !raw.swapped)?.pointer,
                Place::Weak(step) => std::ptr::from_ref(&host[*step]).cast_mut().cast(),
                Place::Constant(bits) => std::ptr::from_ref(bits).cast_mut().cast(),
                Place::Output(_) | Place::Temporary(_) => return None,
            };
            slots.push(Slot { pointer, row_stride: 0 });
        }
        for (&(_, place), &dtype) in stage.results.iter().zip(&routine.results) {
            let Place::Output(index) = place else { return None };
            let target = Some(targets(index))
                .filter(|target| target.dtype == dtype && target.shape.iter().eq(shape) && target.is_dense())?;
            let (start, end) = (target.pointer.addr(), target.pointer.addr() + count * dtype.size());
            for (position, (slot, &size)) in slots.iter().zip(&routine.sizes).enumerate() {
                let is_argument = position < stage.arguments.len();
                let (other, length) =
                    (slot.pointer.addr(), if is_argument && uniform >> position & 1 == 1 { 1 } else { count });
                let is_in_place = is_argument && (other, other + length * size) == (start, end);
                (is_in_place || other >= end || other + length * size <= start).then_some(())?;
            }
            slots.push(Slot { pointer: target.pointer, row_stride: 0 });
        }
        crew.progress.inspect(|progress| progress.start(count as u64));
        let single =
            |slot: usize| (uniform >> slot & 1 == 1).then(|| Operand { pointer: slots[slot].pointer, swapped: false });
        // SAFETY: a uniform slot is valid for one element.
        let plain = routine.get(unsafe { routine.variant(Mode::Map, uniform, single) });
        // SAFETY: each slot is uniform or dense with `count` elements, and the overlaps were just checked.
        Some(plain.and_then(|plain| unsafe { flat::map(routine, plain, &slots, count, crew) }))
    }
}
