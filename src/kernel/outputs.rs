//! Whether a call's outputs can take its results.

use crate::array::{ViewMut, overlaps_itself};
use crate::error::{Result, error};
use crate::graph::{Extents, Graph};
use crate::limits;
use crate::shape::{Tuple, element_count};

/// Checks each output's dtype and shape, and that no two of its elements share memory unless they get the same value.
pub(super) fn check_outputs(graph: &Graph, extents: &Extents, outputs: &[ViewMut<'_>]) -> Result<()> {
    if outputs.len() != graph.outputs.len() {
        return Err(error!(Shape, "the program has {} outputs, but {} were given", graph.outputs.len(), outputs.len()));
    }
    for ((number, output), given) in (1..).zip(&graph.outputs).zip(outputs.iter().map(ViewMut::raw)) {
        limits::OUTPUT_AXES.check(given.shape.len())?;
        let (dtype, shape) = (graph[output.node].dtype(), &extents[output.shape]);
        if given.dtype != dtype {
            return Err(error!(Type, "output {number} is {}, but its result is {dtype}", given.dtype)
                .with_help("cast the result in the program"));
        }
        for (back, &length) in shape.iter().rev().enumerate().filter(|&(_, &length)| length != 1) {
            if length > 1 && given.stride(back) == 0 && !given.shape.contains(&0) {
                let (axis, cause) = (back + 1, graph.cause(output.shape, back));
                return Err(error!(
                    Shape,
                    "output {number} has one value along axis -{axis}, but {cause} makes its result vary along it"
                ));
            }
        }
        let fits = shape.len() <= given.shape.len()
            && shape.iter().rev().enumerate().all(|(back, &length)| [1, given.length(back)].contains(&length));
        if !fits || element_count(&given.shape).is_none() {
            return Err(error!(
                Shape,
                "output {number} has shape {}, but its result has shape {}",
                Tuple(&given.shape),
                Tuple(shape)
            ));
        }
        if overlaps_itself(given) {
            return Err(error!(Overlap, "the elements of output {number} overlap each other"));
        }
    }
    Ok(())
}
