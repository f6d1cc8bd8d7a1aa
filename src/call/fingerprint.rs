//! What a staged call was prepared from, so that it can tell the arguments which it serves.

use super::Arguments;
use crate::array::{Encoding, Layout};
use crate::expr::Weak;
use crate::plan::Plan;

pub(super) struct Fingerprint {
    /// One for each of the graph's inputs.
    pub inputs: Vec<Layout>,
    /// One for each of the graph's outputs.
    pub outputs: Vec<Layout>,
    /// The weak inputs that subscripts depend on.
    bounds: Vec<Weak>,
}

impl Fingerprint {
    /// The layouts of the graph's inputs. The arguments must have its types.
    pub fn layouts_of_inputs(plan: &Plan, arguments: Arguments<'_>) -> Vec<Layout> {
        let layout = |index: usize| match arguments.input(&plan.graph, index) {
            Some(array) => Layout::of(array.clone()),
            None => Layout::dense(plan.graph.inputs[index].dtype(), &[]),
        };
        (0..plan.graph.inputs.len()).map(layout).collect()
    }

    pub fn new(plan: &Plan, arguments: Arguments<'_>, inputs: Vec<Layout>, outputs: Vec<Layout>) -> Self {
        Self { inputs, outputs, bounds: bounds(plan, arguments).collect() }
    }

    /// The arguments must have the graph's types.
    #[inline]
    pub fn has_inputs(&self, plan: &Plan, arguments: Arguments<'_>) -> bool {
        let lies_alike = |(index, layout): (usize, &Layout)| match arguments.input(&plan.graph, index) {
            Some(array) => layout.is_that_of(array),
            None => layout.encoding == Encoding::Plain,
        };
        self.inputs.iter().enumerate().all(lies_alike) && self.bounds.iter().copied().eq(bounds(plan, arguments))
    }

    #[inline]
    pub fn has_outputs(&self, plan: &Plan, arguments: Arguments<'_>) -> bool {
        let lies_alike = |(index, layout): (usize, &Layout)| {
            arguments.output(&plan.graph, index).is_some_and(|array| layout.is_that_of(array))
        };
        arguments.outputs.len() == plan.graph.results().len() && self.outputs.iter().enumerate().all(lies_alike)
    }
}

#[inline]
fn bounds(plan: &Plan, arguments: Arguments<'_>) -> impl Iterator<Item = Weak> {
    plan.weak.bound_inputs.iter().map(move |&index| arguments.inputs[index].weak())
}
