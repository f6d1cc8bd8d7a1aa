//! Whether writing a call's outputs could spoil another of its arrays.

use super::Input;
use super::compiled::CompiledPlan;
use crate::array::{ViewMut, coincide, for_each_suspect, overlap};
use crate::error::{Result, error};
use crate::fusion::Place;

/// The outputs that take the memory of an input after its last stage. That matters to stages which run block by block.
#[derive(Default, PartialEq, Eq)]
pub(super) struct Reuse {
    /// Each input and the output that lies exactly on it.
    exact: Vec<(Place, Place)>,
    /// Whether any lies on one in another way.
    pub is_askew: bool,
}

impl Reuse {
    /// One name for all places that are the same memory.
    pub fn array_at(&self, place: Place) -> Place {
        self.exact.iter().find(|&&(input, _)| input == place).map_or(place, |&(_, output)| output)
    }
}

/// Sets `deferred` for each output that could change an input which is still to be read. Such an output must wait in a
/// copy until all stages are done. It fails if two outputs overlap.
#[inline]
pub(super) fn find_hazards(
    compiled: &CompiledPlan,
    inputs: &[Input<'_>],
    outputs: &[ViewMut<'_>],
    deferred: &mut [bool],
) -> Result<Reuse> {
    // The inputs are numbered after the outputs. A scalar lies in its `Input`, where no output can.
    let read = (outputs.len()..).zip(inputs).zip(&compiled.last_readers);
    let read = read.filter_map(|((index, input), reader)| Some((index, reader.and(input.view())?.raw())));
    let arrays = outputs.iter().map(ViewMut::raw).enumerate().chain(read);

    let mut reuse = Reuse::default();
    for_each_suspect(arrays, outputs.len(), |index, other| {
        let output = outputs[index].raw();
        let Some(input) = other.checked_sub(outputs.len()) else {
            return match overlap(output, outputs[other].raw()) {
                true => Err(error!(Overlap, "outputs {} and {} overlap", index + 1, other + 1).about_output()),
                false => Ok(()),
            };
        };
        let is_askew = compiled.is_read_askew[input];
        let (writer, last_reader, input) = (compiled.writers[index], compiled.last_readers[input], inputs[input].raw());
        if deferred[index] {
            return Ok(());
        }
        if last_reader < Some(writer) {
            match !is_askew && coincide(&input, output) {
                true => reuse.exact.push((Place::Input(other - outputs.len()), Place::Output(index))),
                false => reuse.is_askew |= overlap(&input, output),
            }
            return Ok(());
        }
        // A map reads each block before it writes it.
        let is_same_map = last_reader == Some(writer) && compiled.plan.stages[writer].folding.is_none();
        let is_in_place = is_same_map && !is_askew && coincide(&input, output);
        deferred[index] = !is_in_place && overlap(&input, output);
        Ok(())
    })?;
    Ok(reuse)
}
