//! A plan with the loops for its stages, and with what every call asks about it worked out once.

#![expect(unsafe_code, reason = "makes tables of a plan's own constants")]

use std::sync::Arc;

use cranelift_entity::PrimaryMap;

use super::Input;
use crate::array::Raw;
use crate::codegen::Target;
use crate::codelet::mangle;
use crate::error::Result;
use crate::expr::Expr;
use crate::fusion::{Place, Stage, StageKind, TableId, TableSource};
use crate::graph::{Action, Fold, Graph, Lookup, NodeId, Output, Reduce, Shape, ShapeRule, Specialisation};
use crate::lower::Variant;
use crate::options::Options;
use crate::plan::{Plan, plan};
use crate::runtime::LoopSet;
use crate::shape::Axes;
use crate::tables::{Table, TableUse};
use crate::warning::Alarm;

pub(crate) struct CompiledPlan {
    pub plan: Plan,
    /// What it was made for. The count of threads changes no plan, and is left out of the options.
    pub specialisation: Specialisation,
    pub options: Options,
    /// Roughly the memory that it and a call of it hold, in units of one node of a graph.
    pub weight: usize,
    /// One for each stage. Its loops are compiled when they are first needed.
    pub loops: Vec<Arc<LoopSet>>,
    /// The tables that are lists of constants, and so serve every call.
    pub(super) constant_tables: PrimaryMap<TableId, Option<Table>>,
    /// Roughly how many vector instructions each stage takes for an element, its loads and stores included.
    pub(super) costs: Vec<u64>,
    /// Whether it stores a value only to spare several stages the work.
    pub(super) keeps_values: bool,
    /// Whether a loop finds some error only as it writes.
    pub needs_new_outputs: bool,
    /// The last stage that reads each input, if any does.
    pub(super) last_readers: Vec<Option<usize>>,
    /// Whether each input is read through a slice or as a table, and so not element for element.
    pub(super) is_reindexed: Vec<bool>,
    /// The stage that writes each output.
    pub(super) writers: Vec<usize>,
    /// If the plan may be flat, its arguments and results.
    pub(super) flat_operands: Vec<FlatOperand>,
}

pub(super) struct FlatOperand {
    pub place: Place,
    /// The bytes in an element.
    pub size: u8,
    /// Whether it has every element, or only one.
    pub varies: bool,
}

impl CompiledPlan {
    pub fn new(expr: &Expr, specialisation: Specialisation, options: &Options) -> Result<Self> {
        let plan = plan(&expr.hashed().program, &specialisation, options)?;
        let target = Target::host(options.vector_bits)?;
        let mut loops = Vec::new();
        let mut last_readers = vec![None; plan.graph.inputs.len()];
        let mut is_reindexed = vec![false; plan.graph.inputs.len()];
        let mut writers = vec![0; plan.graph.outputs.len()];
        for (position, stage) in plan.split.stages.iter().enumerate() {
            loops.push(LoopSet::shared(&stage.body, &target, || mangle(&plan, stage, false)));
            for &(_, place) in &stage.arguments {
                if let Place::Input(index) = place {
                    last_readers[index] = Some(position);
                }
            }
            for &root in &stage.roots {
                if let Place::Input(index) = root {
                    (last_readers[index], is_reindexed[index]) = (Some(position), true);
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
            let graph = &plan.graph;
            let stage = &plan.split.stages[0];
            let operand = |&(id, place): &(NodeId, Place)| FlatOperand {
                place,
                size: graph[id].dtype().size() as u8,
                varies: matches!(place, Place::Output(_)) || graph.varies(id) != Axes::NONE,
            };
            flat_operands.extend(stage.operands().map(operand));
        }
        let uses = table_uses(&plan, |_| usize::MAX);
        let tables = plan
            .split
            .tables
            .values()
            .zip(uses.values())
            .map(|(source, &purpose)| constant_table(&plan.graph, source, purpose));
        let constant_tables = tables.collect::<Result<_>>()?;
        let cost = |stage: &Stage| (stage.body.cost() + stage.operands().count()) as u64;
        let costs = plan.split.stages.iter().map(cost).collect();
        let keeps_values = plan.split.temporaries.values().any(|temporary| temporary.should_fit_cache);
        let mut nodes = plan.split.stages.iter().flat_map(|stage| stage.body.nodes.values());
        let needs_new_outputs = nodes.any(|node| node.action == Action::Alarm(Alarm::Error));
        let options = Options { threads: None, ..*options };
        Ok(Self {
            weight: weight(&plan),
            plan,
            specialisation,
            options,
            loops,
            constant_tables,
            costs,
            keeps_values,
            needs_new_outputs,
            last_readers,
            is_reindexed,
            writers,
            flat_operands,
        })
    }

    /// Compiles the loops for long axes in C order and ordinary arguments. Any other is compiled when a run first needs it.
    pub fn compile_likely_loops(&self) -> Result<()> {
        for (stage, loops) in self.plan.split.stages.iter().zip(&self.loops) {
            for (body, variant) in Variant::expected(&self.plan, stage) {
                loops.prepare(&body, variant)?;
            }
        }
        Ok(())
    }

    /// Whether it is the kind of plan for outputs that are new, or else for the caller's own, which must stay untouched if
    /// a call fails.
    #[inline]
    pub fn suits(&self, outputs_are_new: bool) -> bool {
        if outputs_are_new { self.specialisation.assumptions.outputs_are_new } else { !self.needs_new_outputs }
    }

    /// Whether the inputs have its types, apart from their names and from which of their axes have length 1.
    #[inline]
    pub fn takes(&self, inputs: &[Input<'_>]) -> bool {
        let types = &self.specialisation.inputs;
        inputs.len() == types.len() && inputs.iter().zip(types).all(|(input, ty)| input.is_like(ty))
    }
}

fn weight(plan: &Plan) -> usize {
    const STAGE: usize = 32;
    const BYTES_IN_A_NODE: usize = 32;
    let graph = &plan.graph;
    let own = |id: NodeId| match &graph[id].action {
        // A set of them has up to five slots for each.
        Action::List(bytes) => 1 + 6 * bytes.len() / BYTES_IN_A_NODE,
        Action::Reduce(Reduce { fold: Fold::Custom(combiner), .. }) => 1 + combiner.nodes.len(),
        action => 1 + action.step().map_or(0, |step| step.nodes.len()),
    };
    graph.ids().map(own).sum::<usize>() + STAGE * plan.split.stages.len()
}

/// What is done with each table, if each stage passes over so many `elements`.
pub(super) fn table_uses(plan: &Plan, elements: impl Fn(&Stage) -> usize) -> PrimaryMap<TableId, TableUse> {
    let unused = |source: &TableSource| if source.is_set { TableUse::Set } else { TableUse::Array { searches: 0 } };
    let mut uses: PrimaryMap<TableId, _> = plan.split.tables.values().map(unused).collect();
    for stage in plan.split.stages.iter().filter(|stage| !stage.tables.is_empty()) {
        for (lookup, table) in stage.body.lookups() {
            if let (Lookup::Search { .. }, TableUse::Array { searches }) = (lookup, &mut uses[stage.tables[table]]) {
                *searches = searches.saturating_add(elements(stage));
            }
        }
    }
    uses
}

fn constant_table(
    graph: &Graph,
    &TableSource { array: (id, _), shape, .. }: &TableSource,
    purpose: TableUse,
) -> Result<Option<Table>> {
    let (Action::List(bytes), true) = (&graph[id].action, graph.shape(id) == shape) else { return Ok(None) };
    let dtype = graph[id].dtype();
    let list = Raw::dense(bytes.as_ptr().cast_mut(), dtype, &[bytes.len() / dtype.size()]);
    // SAFETY: the list is only read, and its plan keeps it where it is for as long as it keeps the table.
    unsafe { Table::new(&list, purpose, &|| Ok(())) }.map(Some)
}

/// Whether it is a single map, over inputs that each have one element or vary along all of its axes.
fn may_be_flat(plan: &Plan) -> bool {
    let ([stage], shapes) = (&plan.split.stages[..], &plan.graph.shapes) else { return false };
    let domain = &shapes[stage.domains[0]];
    let fills_domain = |output: &Output| {
        let shape = &shapes[output.shape];
        (shape.rank, shape.varying) == (domain.rank, domain.varying)
    };
    let is_whole_or_single = |shape: &Shape| {
        !matches!(shape.rule, ShapeRule::Reduce { .. } | ShapeRule::List(_))
            && [domain.varying, Axes::NONE].contains(&shape.varying)
    };
    stage.kind == StageKind::Map
        && !plan.weak.needs_sizes()
        && plan.split.derived.is_empty()
        && plan.split.tables.is_empty()
        && plan.graph.preconditions.is_empty()
        && !shapes.are_rearranged()
        && plan.graph.outputs.iter().all(fills_domain)
        && shapes.all.values().all(is_whole_or_single)
}
