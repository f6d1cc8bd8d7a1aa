//! Whether writing a call's outputs could spoil another of its arrays.

use smallvec::SmallVec;

use super::{Arguments, CompiledPlan};
use crate::array::{coincide, for_each_suspect, overlap};
use crate::error::{Result, error};
use crate::fusion::{Place, StageKind};

/// For each of a graph's outputs, whether it must wait in a stand-in until all stages are done.
pub(super) type Deferred = SmallVec<[bool; 16]>;

/// How a call's outputs lie on its inputs.
#[derive(PartialEq, Eq)]
pub(super) struct Hazards {
    /// An output is deferred if it could change an input which is still to be read.
    pub deferred: Deferred,
    /// Each input that an output lies exactly on after its last stage, and that output.
    reused: Vec<(Place, Place)>,
    /// Whether an output lies on such an input in any other way. Stages may then not run block by block.
    pub is_reused_with_offset: bool,
}

impl Hazards {
    /// The hazards of outputs that share no memory, of which some are `deferred` all the same.
    #[inline]
    pub fn none(deferred: &[bool]) -> Self {
        Self { deferred: Deferred::from_slice(deferred), reused: Vec::new(), is_reused_with_offset: false }
    }

    /// Adds the hazards of the arguments. It fails if two outputs overlap.
    #[inline]
    pub fn with(mut self, compiled: &CompiledPlan, arguments: Arguments<'_>) -> Result<Self> {
        let graph = &compiled.plan.graph;
        let outputs = if arguments.outputs.is_empty() { 0 } else { graph.outputs.len() };
        // The inputs are numbered after the outputs. A scalar lies in its `Input`, where no output can.
        let array = |number: usize| match number.checked_sub(outputs) {
            None => arguments.output(graph, number),
            Some(input) => compiled.last_readers[input].and(arguments.input(graph, input)),
        };
        let arrays = (0..outputs + graph.inputs.len()).filter_map(|number| Some((number, array(number)?)));

        for_each_suspect(arrays, outputs, |index, number| {
            let (Some(output), Some(other)) = (array(index), array(number)) else { return Ok(()) };
            let Some(input) = number.checked_sub(outputs) else {
                return match overlap(output, other) {
                    true => Err(error!(Overlap, "outputs {} and {} overlap", index + 1, number + 1).about_output()),
                    false => Ok(()),
                };
            };
            if self.deferred[index] {
                return Ok(());
            }
            // After an error such a plan's inputs are read again, to name it.
            if compiled.needs_new_outputs {
                self.deferred[index] = overlap(other, output);
                return Ok(());
            }
            let writer = compiled.writers[index];
            let is_exact = !compiled.is_reindexed[input] && coincide(other, output);
            if compiled.last_readers[input] < Some(writer) {
                match is_exact {
                    true => self.reused.push((Place::Input(input), Place::Output(index))),
                    false => self.is_reused_with_offset |= overlap(other, output),
                }
                return Ok(());
            }
            let reads_before_it_writes = match compiled.plan.split.stages[writer].kind {
                StageKind::Map | StageKind::Series(_) => true,
                StageKind::Fold(_) | StageKind::Groups(..) | StageKind::Filter(..) => false,
            };
            let is_in_place = is_exact && compiled.last_readers[input] == Some(writer) && reads_before_it_writes;
            self.deferred[index] = !is_in_place && overlap(other, output);
            Ok(())
        })?;
        Ok(self)
    }

    /// One name for all places that are the same memory.
    pub fn array_at(&self, place: Place) -> Place {
        self.reused.iter().find(|&&(input, _)| input == place).map_or(place, |&(_, output)| output)
    }
}
