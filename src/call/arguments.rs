//! A call's inputs and outputs as a plan numbers them. The flags of missing values come after all the values.

use super::Input;
use crate::array::{Raw, ViewMut};
use crate::graph::{Graph, Nulls};

#[derive(Clone, Copy)]
pub(crate) struct Arguments<'a> {
    pub inputs: &'a [Input<'a>],
    /// None at all stands for new arrays that the host is still to allocate.
    pub outputs: &'a [ViewMut<'a>],
}

impl<'a> Arguments<'a> {
    /// The array that is one of the graph's inputs, unless that is a scalar.
    #[inline]
    pub(super) fn input(self, graph: &Graph, index: usize) -> Option<&'a Raw> {
        match self.inputs.get(index) {
            Some(input) => Some(input.view()?.raw()),
            None if let Nulls::FlagsOf(owner) = graph.inputs[index].nulls => {
                self.inputs[owner].view()?.validity()?.flags()
            }
            None => None,
        }
    }

    /// The array that is one of the graph's outputs, if the caller gave one. There must be one for each result.
    #[inline]
    pub(super) fn output(self, graph: &Graph, index: usize) -> Option<&'a Raw> {
        match self.outputs.get(index) {
            Some(output) => Some(output.raw()),
            None => self.outputs[graph.flagged[index - self.outputs.len()]].flags(),
        }
    }
}
