//! A plan with the loops for its stages, and with what every call asks about it worked out once.

use std::sync::Arc;

use crate::codegen::Target;
use crate::codelet::mangle;
use crate::error::Result;
use crate::fusion::Place;
use crate::graph::{NodeId, Output, Shape, ShapeRule};
use crate::options::Options;
use crate::plan::Plan;
use crate::runtime::LoopSet;
use crate::shape::Axes;

pub(super) struct CompiledPlan {
    pub plan: Plan,
    /// One for each stage. Its loops are compiled when they are first needed.
    pub loops: Vec<Arc<LoopSet>>,
    /// The last stage that reads each input, if any does.
    pub last_readers: Vec<Option<usize>>,
    /// Whether each input is read through a derived array, and so not element for element.
    pub is_read_askew: Vec<bool>,
    /// The stage that writes each output.
    pub writers: Vec<usize>,
    /// If the plan may be flat, its arguments and results.
    pub flat_operands: Vec<FlatOperand>,
}

pub(super) struct FlatOperand {
    pub place: Place,
    /// The bytes in an element.
    pub size: u8,
    /// Whether it has every element, or only one.
    pub varies: bool,
}

impl CompiledPlan {
    pub fn new(plan: Plan, options: &Options) -> Result<Self> {
        let target = Target::host(options.vector_bits)?;
        let mut loops = Vec::new();
        let mut last_readers = vec![None; plan.graph.inputs.len()];
        let mut is_read_askew = vec![false; plan.graph.inputs.len()];
        let mut writers = vec![0; plan.graph.outputs.len()];
        for (position, stage) in plan.stages.iter().enumerate() {
            loops.push(LoopSet::shared(&stage.body, &target, || mangle(&plan, stage, false)));
            for &(_, place) in &stage.arguments {
                if let Place::Input(index) = place {
                    last_readers[index] = Some(position);
                }
            }
            for &root in &stage.roots {
                if let Place::Input(index) = root {
                    (last_readers[index], is_read_askew[index]) = (Some(position), true);
                }
            }
            for &(_, place) in &stage.results {
                if let Place::Output(index) = place {
                    writers[index] = position;
                }
            }
        }
        let mut flat_operands = Vec::new();
        if may_be_flat(&plan) {
            let (graph, stage) = (&plan.graph, &plan.stages[0]);
            let operand = |&(id, place): &(NodeId, Place)| FlatOperand {
                place,
                size: graph[id].dtype().size() as u8,
                varies: matches!(place, Place::Output(_)) || graph.varies(id) != Axes::NONE,
            };
            flat_operands.extend(stage.operands().map(operand));
        }
        Ok(Self { flat_operands, plan, loops, last_readers, is_read_askew, writers })
    }
}

/// Whether it is a single map, over inputs that each have one element or vary along all of its axes.
fn may_be_flat(plan: &Plan) -> bool {
    let ([stage], shapes) = (&plan.stages[..], &plan.graph.shapes) else { return false };
    let domain = &shapes[stage.domains[0]];
    let fills_domain = |output: &Output| {
        let shape = &shapes[output.shape];
        (shape.rank, shape.varying) == (domain.rank, domain.varying)
    };
    let is_whole_or_single = |shape: &Shape| {
        !matches!(shape.rule, ShapeRule::Reduce { .. } | ShapeRule::List(_))
            && [domain.varying, Axes::NONE].contains(&shape.varying)
    };
    stage.folding.is_none()
        && !plan.weak.needs_sizes()
        && plan.derived.is_empty()
        && plan.graph.demands.is_empty()
        && shapes.subscripts.is_empty()
        && plan.graph.outputs.iter().all(fills_domain)
        && shapes.all.values().all(is_whole_or_single)
}
