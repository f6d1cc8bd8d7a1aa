//! What a call's outputs must be, and whether the caller's are that.

#![expect(unsafe_code, reason = "fills a view")]

use super::Arguments;
use crate::array::{Layout, Raw, ViewMut, copy_array, overlaps_itself};
use crate::error::{Error, Result, counted, error};
use crate::expr::DType;
use crate::graph::{Extents, Graph};
use crate::limits;
use crate::shape::{Tuple, element_count};

/// How to allocate one of a call's results.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct OutputLayout<'a> {
    /// The type of its elements.
    pub dtype: DType,
    /// The length of each axis.
    pub shape: &'a [usize],
    /// Strides in bytes, without gaps, that follow the inputs' order in memory. `None` if that is C order.
    pub strides: Option<&'a [isize]>,
    /// Whether it needs room for its [validity](ViewMut::with_validity).
    pub may_be_missing: bool,
}

#[inline]
pub(super) fn check_count(graph: &Graph, outputs: &[ViewMut<'_>]) -> Result<()> {
    match graph.results().len() {
        count if count == outputs.len() => Ok(()),
        count => Err(error!(Shape, "the program has {}, but is given {}", counted(count, "output"), outputs.len())
            .about_output()),
    }
}

/// The layout of the caller's array for each of the graph's outputs, if they can all take their results.
pub(super) fn checked_layouts(graph: &Graph, extents: &Extents, arguments: Arguments<'_>) -> Result<Vec<Layout>> {
    check_count(graph, arguments.outputs)?;
    let layout = |index: usize| {
        let Some(array) = arguments.output(graph, index) else {
            let number = graph.flagged[index - arguments.outputs.len()] + 1;
            return Err(error!(Type, "output {number} may be missing, but has no room for its validity")
                .with_help("`coalesce(…, 0)` is never missing"));
        };
        Ok(Layout::of(array.clone()))
    };
    let layouts = (0..graph.outputs.len()).map(layout).collect::<Result<Vec<_>>>();
    layouts.and_then(|layouts| check_layouts(graph, extents, &layouts).map(|()| layouts)).map_err(Error::about_output)
}

/// Sets the flags that the caller gave room for, of the results that can't be missing.
#[inline]
pub(super) fn mark_as_present(graph: &Graph, outputs: &[ViewMut<'_>]) {
    for (index, output) in outputs.iter().enumerate() {
        if let Some(flags) = output.flags().filter(|_| graph.flagged.binary_search(&index).is_err()) {
            // SAFETY: the source is one bool, and the flags of a view are bools that are valid to write.
            unsafe { copy_array(&Raw::scalar(&[1, 0], DType::Bool), flags) };
        }
    }
}

/// Checks each output's dtype and shape, and that no two of its elements share memory unless they get the same value.
fn check_layouts(graph: &Graph, extents: &Extents, outputs: &[Layout]) -> Result<()> {
    for ((number, output), given) in (1..).zip(&graph.outputs).zip(outputs) {
        limits::OUTPUT_AXES.check(given.shape.len())?;
        let dtype = graph[output.node].dtype();
        let shape = &extents[output.shape];
        if given.dtype != dtype {
            return Err(error!(Type, "output {number} is {}, but its result is {dtype}", given.dtype)
                .with_help("cast the result in the program"));
        }
        for (back, &length) in shape.iter().rev().enumerate().filter(|&(_, &length)| length != 1) {
            if length > 1 && given.stride(back) == 0 && !given.shape.contains(&0) {
                let axis = back + 1;
                let cause = graph.cause(output.shape, back);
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
