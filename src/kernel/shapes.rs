//! What follows from the shapes and strides of a call's inputs alone.

use super::Input;
use super::axis_order::{Orders, laid_out};
use super::compiled::CompiledPlan;
use crate::error::Result;
use crate::eval::WeakValues;
use crate::fusion::Stage;
use crate::graph::{Extents, Output, ShapeId};
use crate::plan::Plan;
use crate::shape::Dims;

pub(super) struct CallShapes {
    pub extents: Extents,
    pub orders: Orders,
    /// For each output, the strides that follow the inputs' order in memory, unless that is C order.
    pub output_strides: Vec<Option<Dims<isize>>>,
}

impl CallShapes {
    /// The inputs must have the graph's types, and its axes of length 1.
    pub fn new(plan: &Plan, inputs: &[Input<'_>]) -> Result<Self> {
        let graph = &plan.graph;
        let extents = plan.weak.extents(graph, |index| inputs[index].shape(), |index| inputs[index].weak())?;
        let orders = Orders::new(graph, inputs);
        let strides = |&Output { node, shape, .. }: &Output| {
            let raw = laid_out(std::ptr::null_mut(), graph[node].dtype(), &extents[shape], &orders.of(graph, shape));
            (!raw.is_dense()).then_some(raw.strides)
        };
        let output_strides = graph.outputs.iter().map(strides).collect();
        Ok(Self { extents, orders, output_strides })
    }

    /// Whether the results of each stage can share its loop, as the usual plan takes for granted.
    pub fn suit(&self, plan: &Plan) -> bool {
        let looped = |domain: ShapeId| {
            let lengths = self.extents[domain].iter().copied().rev().enumerate();
            let lengths: Dims<_> = lengths.filter(|&(_, length)| length != 1).collect();
            (lengths, self.orders.of(&plan.graph, domain))
        };
        let is_one_loop = |stage: &Stage| {
            let first = stage.domains[0];
            stage.domains.iter().all(|&domain| domain == first || looped(domain) == looped(first))
        };
        plan.stages.iter().all(is_one_loop)
    }

    /// Does the arithmetic on weak values, into `weak`, which must be empty.
    #[inline]
    pub fn weak_values(&self, compiled: &CompiledPlan, inputs: &[Input<'_>], weak: &mut WeakValues) -> Result<()> {
        compiled.plan.weak.run(|index| inputs[index].weak(), |shape, axes| self.extents.count(shape, axes), weak)
    }
}
