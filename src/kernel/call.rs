//! A call of a plan. All is checked and prepared first, and then it can run on any arrays that lie in the same way.

#![expect(unsafe_code, reason = "starts the stages on checked arrays")]

use smallvec::SmallVec;

use super::compiled::CompiledPlan;
use super::hazards::{Reuse, find_hazards};
use super::layout::Layout;
use super::outputs::check_outputs;
use super::places::{Arguments, Places};
use super::sections::Section;
use super::shapes::CallShapes;
use super::tables::Table;
use super::temporaries::OwnArrays;
use crate::array::{Address, ViewMut, copy_array};
use crate::error::{Error, Result};
use crate::expr::Scalar;
use crate::fusion::{DerivedId, Place, Stage};
use crate::graph::Action;
use crate::limits;
use crate::plan::Plan;
use crate::runtime::{Bases, Control, Knobs};
use crate::shape::element_count;

/// For each output, whether it must wait in a stand-in until all stages are done.
type Deferred = SmallVec<[bool; 16]>;

pub(super) struct Call {
    /// The outputs that are deferred wherever they lie.
    always_deferred: Deferred,
    deferred: Deferred,
    own: OwnArrays,
    reuse: Reuse,
    sections: Vec<Section>,
    /// How many elements all stages pass over.
    elements: u64,
    /// The most that one reduction does.
    longest_fold: usize,
}

impl Call {
    /// Without `blocks`, every stage runs on its own.
    pub fn new(
        compiled: &CompiledPlan,
        shapes: &CallShapes,
        arguments: Arguments<'_>,
        blocks: bool,
        knobs: &Knobs,
    ) -> Result<Self> {
        let (plan, graph) = (&compiled.plan, &compiled.plan.graph);
        let (Arguments { inputs, outputs, .. }, extents) = (arguments, &shapes.extents);
        check_outputs(graph, extents, outputs).map_err(Error::about_output)?;

        // Whether `where` leaves anything to fold shows only on the way, and a refusal must write nothing.
        let may_refuse = plan.stages.iter().any(|stage| !stage.must_meet_elements.is_empty());
        let last_check = plan.stages.iter().rposition(|stage| !stage.checks.is_empty());
        let is_deferred = |(index, given): (usize, &ViewMut<'_>)| {
            let shape = &extents[graph.outputs[index].shape];
            let may_refuse = may_refuse || Some(compiled.writers[index]) <= last_check;
            may_refuse || element_count(given.shape()) != element_count(shape) || shape.contains(&0)
        };
        let always_deferred: Deferred = outputs.iter().enumerate().map(is_deferred).collect();
        let mut deferred = always_deferred.clone();
        let reuse = find_hazards(compiled, inputs, outputs, &mut deferred)?;

        for &(id, _) in plan.stages.iter().flat_map(|stage| &stage.results) {
            let Action::Reduce(reduce) = &graph[id].action else { continue };
            if reduce.needs_elements && extents.count(reduce.domain, reduce.axes) == 0 {
                return Err(graph.nothing_to_fold(id));
            }
        }
        let count = |stage: &Stage| element_count(&extents[stage.domains[0]]).unwrap_or(0);
        let longest_fold = plan.stages.iter().filter(|stage| stage.folding.is_some()).map(count).max().unwrap_or(0);
        let elements = plan.stages.iter().map(|stage| count(stage) as u64).fold(0, u64::saturating_add);

        let Layout { own, sections, .. } =
            Layout::new(compiled, shapes, arguments, &deferred, blocks.then_some(&reuse), knobs);
        Ok(Self { always_deferred, deferred, own, reuse, sections, elements, longest_fold })
    }

    /// How much memory the plan's kept values take, beyond that for blocks.
    pub fn kept_bytes(&self, compiled: &CompiledPlan) -> usize {
        self.own.bytes_of(&compiled.plan.kept)
    }

    /// Whether arrays of the shapes and strides that it was made for also overlap as those did.
    #[inline]
    pub fn has_the_hazards_of(&self, compiled: &CompiledPlan, arguments: Arguments<'_>) -> bool {
        let mut deferred = Deferred::from_slice(&self.always_deferred);
        let found = find_hazards(compiled, arguments.inputs, arguments.outputs, &mut deferred);
        found.is_ok_and(|reuse| reuse == self.reuse) && deferred.iter().eq(&self.deferred)
    }

    /// It calls `between` before each section, and after the last.
    ///
    /// # Safety
    ///
    /// It must have been made for this plan, and for arguments of these dtypes, shapes, strides, byte orders and hazards.
    pub unsafe fn run(
        &self,
        compiled: &CompiledPlan,
        shapes: &CallShapes,
        arguments: Arguments<'_>,
        control: &Control<'_>,
        mut between: impl FnMut(),
    ) -> Result<()> {
        let plan = &compiled.plan;
        let run = |arena| {
            limits::FOLDED.check(self.longest_fold)?;
            control.start(self.elements);
            let places = Places { arguments, own: Some((&self.own, arena)) };
            let (mut bases, mut tables) = (Bases::new(), Tables::new());
            for section in &self.sections {
                control.go_on()?;
                between();
                bases.clear();
                for place in &section.places {
                    bases.push(match place {
                        // SAFETY: the stages before have written what it lies in, which is kept for as long as it is read.
                        Some(Place::Derived(id)) => unsafe { derived_base(plan, &places, *id, &mut tables)? },
                        Some(place) => places.address(place),
                        None => Address::NOWHERE,
                    });
                }
                // SAFETY: views are valid, and lie as the stages expect. A result is an output that was checked and is
                // no hazard, or has room in the arena that nothing else uses now.
                unsafe { section.run(&mut bases, control)? };

                let stage = &plan.stages[section.stages.start];
                for (check, place) in &stage.checks {
                    let check = &plan.graph.checks[*check];
                    let dtype = plan.graph[check.node].dtype();
                    // SAFETY: the stage has just written this one element, to a temporary or a stand-in.
                    let bytes = unsafe { std::slice::from_raw_parts(places.address(place).pointer(), dtype.size()) };
                    shapes.extents.judge(&plan.graph, check, Scalar::from_bytes(dtype, bytes))?;
                }
                for &(fold, flags) in &stage.must_meet_elements {
                    let flags = self.own.temporary(flags).raw(arena);
                    let count = element_count(&flags.shape).unwrap_or(0);
                    // SAFETY: the flags are bytes without gaps, and the stage has just written them all.
                    if unsafe { std::slice::from_raw_parts(flags.address.pointer(), count) }.contains(&0) {
                        return Err(plan.graph.nothing_to_fold(fold));
                    }
                }
            }
            between();
            for (stand_in, output) in self.own.stand_ins.iter().zip(arguments.outputs) {
                if let Some(stand_in) = stand_in {
                    // SAFETY: a stand-in has the output's dtype, and its shape broadcasts to the output's.
                    unsafe { copy_array(&stand_in.raw(arena), output.raw()) };
                }
            }
            control.finish();
            Ok(())
        };
        self.own.arena.with(|| self.own.refusal(plan), run)
    }
}

/// Each table of a run is made once, when a stage first needs it.
type Tables = Vec<(DerivedId, Box<Table>)>;

/// Where a derived array starts, or where the head of a table lies for as long as `tables` lives.
///
/// # Safety
///
/// The array must be valid to read, now and whenever a stage reads the table.
#[inline(never)]
unsafe fn derived_base(plan: &Plan, places: &Places<'_>, id: DerivedId, tables: &mut Tables) -> Result<Address> {
    let array = places.derived_array(id);
    let Action::Table { is_set, .. } = plan.graph[plan.derived[id].node].action else { return Ok(array.address) };
    let position = tables.iter().position(|&(known, _)| known == id).unwrap_or(tables.len());
    if position == tables.len() {
        // SAFETY: the array is the caller's.
        tables.push((id, Box::new(unsafe { Table::new(&array, is_set)? })));
    }
    Ok(Address::Byte((&raw mut tables[position].1.head).cast()))
}
