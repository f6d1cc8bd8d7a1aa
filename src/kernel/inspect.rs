//! What a call would do, and what each of its stages takes, for `explain/` to report.

#![expect(unsafe_code, reason = "runs a call that was prepared for these arguments")]

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::call::Call;
use super::compiled::CompiledPlan;
use super::hazards::Reuse;
use super::layout::Layout;
use super::missing::{has_validity, with_plain_outputs};
use super::places::Arguments;
use super::shapes::CallShapes;
use super::{Input, Kernel};
use crate::array::ViewMut;
use crate::error::Result;
use crate::eval::WeakValues;
use crate::graph::NodeId;
use crate::limits;
use crate::options::Options;
use crate::plan::Plan;
use crate::process::DefaultFloatMode;
use crate::runtime::{Control, Knobs, catch_panics};
use crate::shape::element_count;

/// How a plan would run on some inputs, into new arrays.
#[derive(Default)]
pub(crate) struct Outlook {
    /// The stages of each group that runs block by block.
    pub groups: Vec<Range<usize>>,
    /// For each stage, the operands that pass through buffers.
    pub buffered: Vec<Vec<usize>>,
    /// The values that are computed once, though several stages show them.
    pub kept: Vec<NodeId>,
}

/// The inputs must have the plan's signature. None of their elements is read.
///
/// It is empty for a call that would run the cautious plan, or is too large to run.
pub(crate) fn outlook(plan: &Plan, options: &Options, inputs: &[Input<'_>]) -> Result<Outlook> {
    let (shapes, knobs) = (CallShapes::new(plan, inputs)?, &Knobs::USUAL);
    let mut counts = plan.stages.iter().map(|stage| element_count(&shapes.extents[stage.domains[0]]).unwrap_or(0));
    if !shapes.suit(plan) || counts.any(|count| count > limits::FOLDED.most) {
        return Ok(Outlook::default());
    }
    let lay_out = |plan: Plan| -> Result<Layout> {
        let (arguments, all_deferred) =
            (Arguments { inputs, outputs: &[], weak: &WeakValues::default() }, vec![true; plan.graph.outputs.len()]);
        Ok(Layout::new(
            &CompiledPlan::new(plan, options)?,
            &shapes,
            arguments,
            &all_deferred,
            Some(&Reuse::default()),
            knobs,
        ))
    };
    let mut kept = Vec::new();
    if let Some(keeping) = plan.keeping()?.filter(|keeping| shapes.suit(keeping)) {
        let nodes = keeping.kept.clone();
        if knobs.is_worth_keeping(lay_out(keeping)?.own.bytes_of(&nodes)) {
            kept = nodes;
        }
    }
    let Layout { nests, sections, .. } = lay_out(plan.clone())?;
    let groups = sections.into_iter().map(|section| section.stages).filter(|stages| stages.len() > 1).collect();
    Ok(Outlook { groups, buffered: nests.iter().map(|nest| nest.buffered(knobs)).collect(), kept })
}

/// What one stage took, and the share of its elements that ran on a slower tier.
pub(crate) type Measurement = (Duration, f64);

impl Kernel {
    /// Runs each named stage on its own, and measures it. Also returns the plan that it ran.
    pub(crate) fn measure(&self, inputs: &[Input<'_>], outputs: &[ViewMut<'_>]) -> Result<(Plan, Vec<Measurement>)> {
        self.check_types(inputs)?;
        if has_validity(inputs, outputs) {
            let (kernel, inputs) = self.for_missing_values(inputs)?;
            return with_plain_outputs(&kernel.plan().graph, outputs, |outputs| kernel.measure(&inputs, outputs));
        }
        if !self.is_for(inputs) {
            return self.for_other_shapes(inputs)?.measure(inputs, outputs);
        }
        let _mode = DefaultFloatMode::enter();
        let (compiled, shapes, weak) = self.plans.fitting(inputs)?;

        let (slow, mut marks) = (AtomicUsize::new(0), Vec::with_capacity(compiled.plan.stages.len() + 1));
        let (arguments, control) =
            (Arguments { inputs, outputs, weak: &weak }, Control { slow: Some(&slow), ..self.control() });
        let call = Call::new(compiled, &shapes, arguments, false, self.knobs)?;
        let mark = || marks.push((Instant::now(), slow.load(Relaxed)));
        // SAFETY: it was made for these arguments.
        catch_panics(|| unsafe { call.run(compiled, &shapes, arguments, &control, mark) })?;

        let measurements = compiled.plan.stages.iter().zip(marks.array_windows()).map(|(stage, [before, after])| {
            let elements = element_count(&shapes.extents[stage.domains[0]]).unwrap_or(0).max(1);
            // Padding and overlapping blocks count too, and so could make it more than all.
            (after.0 - before.0, ((after.1 - before.1) as f64 / elements as f64).min(1.0))
        });
        Ok((compiled.plan.clone(), measurements.collect()))
    }
}
