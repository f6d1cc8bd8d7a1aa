//! A call that isn't flat. All is checked and prepared first, and then it can run on any arrays that lie in the same way.

#![expect(unsafe_code, reason = "starts the stages on checked arrays")]

use std::ops::Range;
use std::sync::Arc;

use super::cells::cells;
use super::compiled::table_uses;
use super::fingerprint::Fingerprint;
use super::footprint::{OPERATIONS_IN_A_COPY, OPERATIONS_IN_A_TABLE, count};
use super::hazards::{Deferred, Hazards};
use super::memory::{LiveTables, OwnArrays, Piece, Places, TableLayouts};
use super::outputs::checked_layouts;
use super::sections::{Section, sections};
use super::shapes::CallShapes;
use super::{Arguments, CompiledPlan, Footprint};
use crate::array::{Address, Encoding, Layout, copy_array, too_large};
use crate::error::{Error, Result, ensure};
use crate::eval::WeakValues;
use crate::expr::Scalar;
use crate::fusion::{Place, Stage, StageKind, TableSource};
use crate::graph::{Action, Assumptions, Extents, NodeId, Output};
use crate::limits;
use crate::plan::Plan;
use crate::runtime::{Bases, Control, Event, Knobs, StageNest};
use crate::shape::Dims;

/// No memory holds an array of so many elements. Below it, no offset in a nest overflows.
const BEYOND_MEMORY: usize = 1 << 56;

/// Beyond this many cells of a map, its joins are copied, one axis at a time.
const MOST_CELLS: usize = 256;

pub(crate) struct StagedCall {
    pub compiled: Arc<CompiledPlan>,
    pub knobs: &'static Knobs,
    pub(super) footprint: Footprint,
    /// The weak values, if they follow from the shapes alone.
    pub(super) weak: Option<WeakValues>,
    fingerprint: Fingerprint,
    shapes: CallShapes,
    /// How each of the graph's outputs would lie in a new array.
    new_outputs: Vec<Layout>,
    /// Whether its outputs lie as those, and apart from the inputs.
    takes_new_outputs: bool,
    /// The outputs that are deferred wherever they lie.
    always_deferred: Deferred,
    hazards: Hazards,
    own: OwnArrays,
    tables: TableLayouts,
    nests: Vec<StageNest>,
    sections: Vec<Section>,
    /// How many elements all stages pass over.
    elements: u64,
    /// Why every run fails. The call can still be explained, and tell its outputs and its footprint.
    refusal: Option<Error>,
}

pub(crate) enum Attempt {
    Ready(Arc<StagedCall>),
    /// The arguments need a plan without these assumptions.
    Broke(Assumptions),
}

impl StagedCall {
    /// The inputs must have the plan's types, and its axes of length 1. No element is read.
    pub fn prepare(compiled: &Arc<CompiledPlan>, arguments: Arguments<'_>, knobs: &'static Knobs) -> Result<Attempt> {
        let plan = &compiled.plan;
        let graph = &plan.graph;
        let inputs = Fingerprint::layouts_of_inputs(plan, arguments);
        let shapes = CallShapes::new(plan, arguments.inputs, &inputs)?;
        let broken = shapes.broken_assumptions(plan, arguments.inputs);
        if broken != Assumptions::default() {
            return Ok(Attempt::Broke(broken));
        }

        // Check the outputs, and find those that must wait in a copy.
        let new_output = |output: &Output| shapes.new_array(graph, output.own_dtype, output.shape);
        let new_outputs: Vec<_> = graph.outputs.iter().map(new_output).collect();
        let outputs = match arguments.outputs {
            [] => new_outputs.clone(),
            _ => checked_layouts(graph, &shapes.extents, arguments)?,
        };
        let always_deferred = always_deferred(compiled, &shapes, &outputs);
        let hazards = Hazards::none(&always_deferred).with(compiled, arguments)?;
        let takes_new_outputs = hazards == Hazards::none(&always_deferred)
            && outputs.iter().zip(&new_outputs).all(|(own, new)| own.is_that_of(new));
        let fingerprint = Fingerprint::new(plan, arguments, inputs, outputs);

        // Lay out every operand, and cut the stages into sections.
        let too_many_pieces = Ok(Attempt::Broke(Assumptions { pieces_are_few: true, ..Assumptions::default() }));
        let most_pieces = if compiled.specialisation.assumptions.pieces_are_few { MOST_CELLS } else { usize::MAX };
        let Some(mut own) = OwnArrays::new(plan, &shapes, &fingerprint, &hazards.deferred, most_pieces) else {
            return too_many_pieces;
        };
        let layout = |operand| own.layout(graph, &shapes, &fingerprint, operand);
        let nest = |(stage, loops): (&Stage, _)| {
            let operands: Vec<_> = stage.operands().copied().map(layout).collect();
            let domain = stage.domains[0];
            StageNest::new(loops, stage.kind, &operands, &shapes.extents[domain], &shapes.orders.of(graph, domain))
        };
        let table = |source: &TableSource| layout(source.array).broadcast(&shapes.extents[source.shape]);
        let uses = table_uses(plan, |stage| shapes.count(stage.domains[0]));
        let table_layouts = plan.split.tables.values().map(table).zip(uses.values().copied()).collect();
        let too_large = plan.split.stages.iter().find_map(|stage| check_size(plan, &shapes, stage).err());
        let stages = if too_large.is_some() { &[] } else { &plan.split.stages[..] };
        let nests: Vec<_> = stages.iter().zip(&compiled.loops).map(nest).collect();
        let mut cells_of_stages = Vec::new();
        for (stage, loops) in stages.iter().zip(&compiled.loops) {
            let mut own_cells = Vec::new();
            if stage.arguments.iter().any(|&(_, place)| own.pieces(place).is_some()) {
                ensure!(stage.kind == StageKind::Map, "only a map reads a join in pieces");
                let whole = |operand: (NodeId, Place)| vec![Piece::whole(operand.1, layout(operand))];
                let pieces =
                    |&operand: &(NodeId, Place)| own.pieces(operand.1).cloned().unwrap_or_else(|| whole(operand));
                let domain = stage.domains[0];
                let pieces = stage.operands().map(pieces).collect::<Vec<_>>();
                let Some(cells) = cells(&shapes.extents[domain], &pieces, most_pieces) else { return too_many_pieces };
                own_cells =
                    cells.into_iter().map(|cell| cell.into_nest(loops, &shapes.orders.of(graph, domain))).collect();
            }
            cells_of_stages.push(own_cells);
        }
        let sections = sections(stages, &nests, cells_of_stages, &hazards, knobs);

        // Find room for the temporaries.
        own.find_room(&sections);
        if !knobs.is_worth_keeping(own.bytes_that_should_fit_cache(plan)) {
            return Ok(Attempt::Broke(Assumptions { shared_values_fit_cache: true, ..Assumptions::default() }));
        }
        let mut call = Self {
            compiled: compiled.clone(),
            knobs,
            footprint: Footprint::default(),
            refusal: check_folds_have_elements(plan, &shapes.extents).err().or(too_large),
            tables: TableLayouts::new(table_layouts, &sections),
            weak: plan.weak.values_of_sizes(|shape, axes| shapes.extents.count(shape, axes)),
            elements: 0,
            fingerprint,
            shapes,
            new_outputs,
            takes_new_outputs,
            always_deferred,
            hazards,
            own,
            nests,
            sections,
        };
        call.count_footprint();
        Ok(Attempt::Ready(Arc::new(call)))
    }

    /// The most steps that an iteration may take.
    #[inline]
    pub(super) fn most_steps(&self) -> usize {
        self.shapes.extents.most_steps
    }

    fn count_footprint(&mut self) {
        let footprint = &mut self.footprint;
        for (stage, &cost) in self.compiled.plan.split.stages.iter().zip(&self.compiled.costs) {
            footprint.add_loop(&self.shapes.extents[stage.domains[0]], cost);
            let iterating = (stage.body.cost_of_a_round() as u64).saturating_mul(self.shapes.extents.most_steps as u64);
            footprint.add_operations(count(&self.shapes.extents[stage.domains[0]]).saturating_mul(iterating));
            if let StageKind::Groups(..) = stage.kind {
                let totals = stage.results.iter().map(|&(id, _)| self.shapes.count(self.compiled.plan.graph.shape(id)));
                let tables = |totals| self.knobs.tables_of_groups(self.shapes.count(stage.domains[0]), totals) as u64;
                let room = totals.map(|totals| (totals as u64).saturating_mul(tables(totals)));
                let room = room.fold(0, u64::saturating_add);
                footprint.add_pass(room, OPERATIONS_IN_A_COPY);
                footprint.add_bytes(room.saturating_mul(size_of::<u64>() as u64));
            }
        }
        let passed = self.compiled.plan.split.stages.iter().map(|stage| count(&self.shapes.extents[stage.domains[0]]));
        self.elements = passed.fold(0, u64::saturating_add);
        for (output, &is_deferred) in self.fingerprint.outputs.iter().zip(&self.hazards.deferred) {
            footprint.add_bytes(count(&output.shape).saturating_mul(output.dtype.size() as u64));
            if is_deferred {
                footprint.add_pass(count(&output.shape), OPERATIONS_IN_A_COPY);
            }
        }
        let (elements, bytes) = self.tables.elements_and_bytes(&self.compiled, &self.sections);
        footprint.add_pass(elements, OPERATIONS_IN_A_TABLE);
        footprint.add_bytes(bytes);
        footprint.add_bytes(self.own.arena.bytes() as u64);
    }

    /// Whether the arguments have the types, the layouts and the hazards that it was prepared for.
    #[inline]
    pub(super) fn fits(&self, arguments: Arguments<'_>) -> bool {
        let compiled = &*self.compiled;
        if !compiled.takes(arguments.inputs) || !self.fingerprint.has_inputs(&compiled.plan, arguments) {
            return false;
        }
        if arguments.outputs.is_empty() {
            return self.takes_new_outputs;
        }
        self.fingerprint.has_outputs(&compiled.plan, arguments) && self.has_hazards_of(arguments)
    }

    /// All that fitting asks of the addresses of arguments.
    #[inline]
    pub(super) fn has_hazards_of(&self, arguments: Arguments<'_>) -> bool {
        Hazards::none(&self.always_deferred).with(&self.compiled, arguments).is_ok_and(|found| found == self.hazards)
    }

    /// # Safety
    ///
    /// There must be outputs, the arguments must [fit](Self::fits), and the weak values be theirs.
    pub(super) unsafe fn run(&self, arguments: Arguments<'_>, weak: &WeakValues, control: &Control<'_>) -> Result<()> {
        if let Some(refusal) = &self.refusal {
            return Err(refusal.clone());
        }
        let plan = &self.compiled.plan;
        if self.compiled.keeps_values {
            control.knobs.note(Event::Kept);
        }
        let run = |arena| {
            control.start(self.elements);
            let places = Places { plan, arguments, weak, own: Some((&self.own, arena)) };
            let mut live = LiveTables::default();
            for (position, section) in self.sections.iter().enumerate() {
                control.go_on()?;
                let mut bases = Bases::default();
                if !plan.split.tables.is_empty() {
                    // SAFETY: the places are this run's, and the earlier sections have run.
                    bases.tables = unsafe {
                        live.for_section((position, section), &self.compiled, &self.tables, &places, control)?
                    };
                }
                for place in &section.places {
                    bases.arrays.push(place.as_ref().map_or(Address::NOWHERE, |place| places.address(place)));
                }
                // SAFETY: views are valid, and lie as the stages expect. A result is an output that was checked and is
                // no hazard, or has room in the arena that nothing else uses now.
                unsafe { section.run(&mut bases, control)? };

                for (check, place) in &plan.split.stages[section.stages.start].checks {
                    let check = &plan.graph.checks[*check];
                    let dtype = plan.graph[check.node].dtype();
                    // SAFETY: the stage has just written this one element, to a temporary or a stand-in.
                    let bytes = unsafe { std::slice::from_raw_parts(places.address(place).pointer(), dtype.size()) };
                    self.shapes.extents.judge(&plan.graph, check, Scalar::from_bytes(dtype, bytes))?;
                }
            }
            for (index, stand_in) in self.own.stand_ins.iter().enumerate() {
                if let (Some(stand_in), Some(output)) = (stand_in, arguments.output(&plan.graph, index)) {
                    // SAFETY: a stand-in has the output's dtype, and its shape broadcasts to the output's.
                    unsafe { copy_array(&stand_in.raw(arena), output) };
                }
            }
            control.finish();
            Ok(())
        };
        self.own.arena.with(|| self.own.refusal(plan), run)
    }

    #[inline]
    pub(super) fn extents(&self) -> &Extents {
        &self.shapes.extents
    }

    pub(super) fn input_shapes(&self) -> impl Iterator<Item = Dims> {
        self.fingerprint.inputs.iter().map(|layout| layout.shape.clone())
    }

    /// The shape of a new array for an output, and its strides unless they are those of C order.
    #[inline]
    pub(super) fn new_output(&self, index: usize) -> (&[usize], Option<&[isize]>) {
        let layout = &self.new_outputs[index];
        (&layout.shape, (!layout.is_dense()).then_some(&layout.strides))
    }

    /// The stages of each group that runs block by block.
    pub(super) fn groups(&self) -> impl Iterator<Item = Range<usize>> {
        self.sections.iter().map(|section| section.stages.clone()).filter(|stages| stages.len() > 1)
    }

    /// The operands of a stage that pass through buffers.
    pub(super) fn buffered(&self, stage: usize) -> Vec<usize> {
        self.nests.get(stage).map_or_else(Vec::new, |nest| nest.buffered(self.knobs))
    }
}

/// An output waits in a copy if its result is broadcast into it, or if a check may still refuse the call. So does
/// that of a filter, unless it is plain and dense.
fn always_deferred(compiled: &CompiledPlan, shapes: &CallShapes, outputs: &[Layout]) -> Deferred {
    let last_check = compiled.plan.split.stages.iter().rposition(|stage| !stage.checks.is_empty());
    let is_deferred = |((output, given), &writer): ((&Output, &Layout), &usize)| {
        let own = count(&shapes.extents[output.shape]);
        let is_filtered = matches!(compiled.plan.split.stages[writer].kind, StageKind::Filter(..));
        let is_unfit = is_filtered && !(given.is_dense() && given.encoding == Encoding::Plain);
        is_unfit || Some(writer) <= last_check || count(&given.shape) != own || own == 0
    };
    compiled.plan.graph.outputs.iter().zip(outputs).zip(&compiled.writers).map(is_deferred).collect()
}

fn check_size(plan: &Plan, shapes: &CallShapes, stage: &Stage) -> Result<()> {
    let (elements, (node, _)) = (shapes.count(stage.domains[0]), stage.results[0]);
    match stage.kind {
        StageKind::Fold(_) | StageKind::Groups(..) | StageKind::Filter(..) => limits::FOLDED.check(elements),
        StageKind::Map | StageKind::Series(_) if elements < BEYOND_MEMORY => Ok(()),
        StageKind::Map | StageKind::Series(_) => {
            let what = format!("the value of `{}`", plan.graph.quoted(node));
            Err(too_large(plan.graph[node].dtype(), &shapes.extents[stage.domains[0]], &what))
        }
    }
}

fn check_folds_have_elements(plan: &Plan, extents: &Extents) -> Result<()> {
    for &(id, _) in plan.split.stages.iter().flat_map(|stage| &stage.results) {
        let Action::Reduce(reduce) = &plan.graph[id].action else { continue };
        if reduce.needs_elements && extents.count(reduce.domain, reduce.axes) == 0 {
            return Err(plan.graph.nothing_to_fold(id));
        }
    }
    Ok(())
}
