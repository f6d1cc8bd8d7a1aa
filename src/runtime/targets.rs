//! Whether a call's outputs can take its results, and whether stages may write them directly.

use super::Input;
use super::overlap::{coincide, overlap, overlaps_itself};
use super::raw::Raw;
use crate::error::{Result, error};
use crate::fusion::Place;
use crate::graph::{Extents, Graph};
use crate::plan::Plan;
use crate::shape::{Tuple, element_count};

/// Checks each output's dtype and shape, and that no two elements share memory unless they get the same value.
pub(super) fn check(graph: &Graph, extents: &Extents, targets: &[Raw]) -> Result<()> {
    if targets.len() != graph.outputs.len() {
        return Err(error!(Shape, "the program has {} outputs, but {} were given", graph.outputs.len(), targets.len()));
    }
    for ((number, output), target) in (1..).zip(&graph.outputs).zip(targets) {
        let (dtype, shape) = (graph[output.node].dtype(), &extents[output.shape]);
        if target.dtype != dtype {
            return Err(error!(Type, "output {number} is {}, but its result is {dtype}", target.dtype)
                .with_help("cast the result in the program"));
        }
        for (back, &length) in shape.iter().rev().enumerate().filter(|&(_, &length)| length != 1) {
            if length > 1 && target.stride(back) == 0 && !target.shape.contains(&0) {
                let (axis, cause) = (back + 1, &graph.labels[graph.shapes.cause(output.shape, back)]);
                return Err(error!(
                    Shape,
                    "output {number} has one value along axis -{axis}, but `{cause}` makes its result vary along it"
                ));
            }
        }
        let fits = shape.len() <= target.shape.len()
            && shape.iter().rev().enumerate().all(|(back, &length)| [1, target.length(back)].contains(&length));
        if !fits || element_count(&target.shape).is_none() {
            return Err(error!(
                Shape,
                "output {number} has shape {}, but its result has shape {}",
                Tuple(&target.shape),
                Tuple(shape)
            ));
        }
        if overlaps_itself(target) {
            return Err(error!(Overlap, "the elements of output {number} overlap each other"));
        }
    }
    // Sorted by address, an output need only be compared with those that start before it ends.
    let bounds = |(number, raw): (usize, &Raw)| {
        raw.reach().map(|(low, high)| (raw.pointer.addr() as i128 + low, raw.pointer.addr() as i128 + high, number))
    };
    let mut spans: smallvec::SmallVec<[_; 4]> = targets.iter().enumerate().filter_map(bounds).collect();
    spans.sort_unstable();
    for (position, &(_, end, a)) in spans.iter().enumerate() {
        let mut later = spans[position + 1..].iter().take_while(|&&(start, ..)| start < end);
        if let Some(&(.., b)) = later.find(|&&(.., b)| overlap(&targets[a], &targets[b])) {
            return Err(error!(Overlap, "outputs {} and {} overlap", a.min(b) + 1, a.max(b) + 1));
        }
    }
    Ok(())
}

/// For each output, whether it must wait in a temporary until all stages are done.
///
/// So it must if it is broadcast, or if writing it could change an input that is still to be read.
pub(super) fn deferred(plan: &Plan, extents: &Extents, inputs: &[Input<'_>], targets: &[Raw]) -> Vec<bool> {
    let mut last_reads = vec![None; inputs.len()];
    for (position, stage) in plan.stages.iter().enumerate() {
        for &(_, place) in &stage.arguments {
            if let Place::Input(index) = place {
                last_reads[index] = Some(position);
            }
        }
    }
    let mut deferred = vec![false; targets.len()];
    for (position, stage) in plan.stages.iter().enumerate() {
        for &(_, place) in &stage.results {
            let Place::Output(index) = place else { continue };
            let (target, shape) = (&targets[index], &extents[plan.graph.outputs[index].shape]);
            let is_hazard = |(input, last_read): (&Input<'_>, &Option<usize>)| {
                let is_in_place =
                    *last_read == Some(position) && stage.folding.is_none() && coincide(&input.raw(), target);
                *last_read >= Some(position) && !is_in_place && overlap(&input.raw(), target)
            };
            deferred[index] = element_count(&target.shape) != element_count(shape)
                || shape.contains(&0)
                || inputs.iter().zip(&last_reads).any(is_hazard);
        }
    }
    deferred
}
