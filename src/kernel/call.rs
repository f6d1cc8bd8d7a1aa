//! One call of a plan: it checks everything and finds all memory, and only then runs the stages.

#![expect(unsafe_code, reason = "starts the stages on checked arrays")]

use smallvec::SmallVec;

use super::Input;
use super::axis_order::Orders;
use super::compiled::CompiledPlan;
use super::hazards::find_hazards;
use super::outputs::check_outputs;
use super::places::Places;
use super::temporaries::allocate;
use crate::array::{ViewMut, copy_array};
use crate::error::{Error, Result};
use crate::eval::WeakValues;
use crate::fusion::Stage;
use crate::graph::{Action, Extents, ShapeId};
use crate::limits;
use crate::runtime::{Control, run_stage};
use crate::shape::{Dims, element_count};

pub(super) struct Call<'a> {
    compiled: &'a CompiledPlan,
    inputs: &'a [Input<'a>],
    extents: Extents,
    orders: Orders,
    weak: WeakValues,
}

/// Whether a plan can take a call's inputs.
#[expect(clippy::large_enum_variant, reason = "a call is the common case, and shouldn't allocate")]
pub(super) enum Fit<'a> {
    Runs(Call<'a>),
    /// The inputs break something that the plan takes for granted.
    NeedsCautiousPlan,
}

impl<'a> Call<'a> {
    /// The inputs must have the plan's types, and its axes of length 1.
    pub fn fit(compiled: &'a CompiledPlan, inputs: &'a [Input<'a>]) -> Result<Fit<'a>> {
        let (plan, graph) = (&compiled.plan, &compiled.plan.graph);
        let extents = Extents::new(graph, |index| inputs[index].shape())?;
        let orders = Orders::new(graph, inputs);

        let looped = |domain: ShapeId| {
            let lengths: Dims = extents[domain].iter().copied().filter(|&length| length != 1).collect();
            (lengths, orders.of(graph, domain))
        };
        let is_one_loop = |stage: &Stage| {
            let first = stage.domains[0];
            stage.domains.iter().all(|&domain| domain == first || looped(domain) == looped(first))
        };
        if !plan.stages.iter().all(is_one_loop) {
            return Ok(Fit::NeedsCautiousPlan);
        }

        let mut weak = WeakValues::default();
        match plan.weak.run(|index| inputs[index].weak(), |shape, axes| extents.count(shape, axes), &mut weak) {
            Ok(()) => Ok(Fit::Runs(Self { compiled, inputs, extents, orders, weak })),
            Err(_) if graph.assumes_weak_integers_fit => Ok(Fit::NeedsCautiousPlan),
            Err(error) => Err(error),
        }
    }

    pub fn run(&self, outputs: &[ViewMut<'_>], control: &Control<'_>) -> Result<()> {
        let (plan, graph) = (&self.compiled.plan, &self.compiled.plan.graph);
        check_outputs(graph, &self.extents, outputs).map_err(Error::about_output)?;
        let deferred = self.deferred(outputs)?;
        let (own, _buffers) = allocate(plan, &self.extents, &self.orders, &deferred)?;
        let elements = |stage: &Stage| element_count(&self.extents[stage.domains[0]]).unwrap_or(0);
        for stage in plan.stages.iter().filter(|stage| stage.folding.is_some()) {
            limits::FOLDED.check(elements(stage))?;
        }
        control.start(plan.stages.iter().map(|stage| elements(stage) as u64).fold(0, u64::saturating_add));

        let places = Places { graph, inputs: self.inputs, outputs, weak: &self.weak, own: Some(&own) };
        for (stage, loops) in plan.stages.iter().zip(&self.compiled.loops) {
            control.go_on()?;
            let operands = stage.arguments.iter().chain(&stage.results).map(|place| places.locate(place));
            let operands: SmallVec<[_; 8]> = operands.collect();
            let (domain, order) = (&self.extents[stage.domains[0]], self.orders.of(graph, stage.domains[0]));
            // SAFETY: views are valid, and the extents were worked out from their shapes. A result is an output that
            // was checked and is no hazard, or a buffer of the extents' shape that nothing else uses now.
            unsafe { run_stage(loops, &operands, domain, &order, stage.folding, control)? };

            for &(fold, flags) in &stage.must_meet_elements {
                let flags = places.temporary(flags);
                // SAFETY: the flags are bytes without gaps, and the stage has just written them all.
                let flags =
                    unsafe { std::slice::from_raw_parts(flags.pointer, element_count(&flags.shape).unwrap_or(0)) };
                if flags.contains(&0) {
                    return Err(graph.nothing_to_fold(fold));
                }
            }
        }
        for (stand_in, output) in own.stand_ins.iter().zip(outputs) {
            if let Some(stand_in) = stand_in {
                // SAFETY: a stand-in is a buffer of the output's dtype, and its shape broadcasts to the output's.
                unsafe { copy_array(stand_in, output.raw()) };
            }
        }
        Ok(())
    }

    /// For each output, whether it must wait in a stand-in until all stages are done.
    fn deferred(&self, outputs: &[ViewMut<'_>]) -> Result<SmallVec<[bool; 16]>> {
        let (plan, graph) = (&self.compiled.plan, &self.compiled.plan.graph);
        let is_broadcast = |(index, given): (usize, &ViewMut<'_>)| {
            let shape = &self.extents[graph.outputs[index].shape];
            element_count(given.shape()) != element_count(shape) || shape.contains(&0)
        };
        let mut deferred: SmallVec<_> = outputs.iter().enumerate().map(is_broadcast).collect();
        find_hazards(self.compiled, self.inputs, outputs, &mut deferred)?;

        for &(id, _) in plan.stages.iter().flat_map(|stage| &stage.results) {
            let Action::Reduce(reduce) = &graph[id].action else { continue };
            if reduce.needs_elements && self.extents.count(reduce.domain, reduce.axes) == 0 {
                return Err(graph.nothing_to_fold(id));
            }
        }
        // Whether `where` leaves anything to fold shows only on the way, and a refusal must write nothing.
        if plan.stages.iter().any(|stage| !stage.must_meet_elements.is_empty()) {
            deferred.fill(true);
        }
        Ok(deferred)
    }
}
