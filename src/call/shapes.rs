//! What follows from the shapes and strides of a call's inputs alone.

use super::Input;
use super::axis_order::{Orders, laid_out};
use super::input::have_elements;
use crate::array::Layout;
use crate::error::Result;
use crate::expr::DType;
use crate::fusion::Stage;
use crate::graph::{Assumptions, Extents, Graph, ShapeId};
use crate::plan::Plan;
use crate::shape::{Dims, element_count};

pub(super) struct CallShapes {
    pub extents: Extents,
    pub orders: Orders,
}

impl CallShapes {
    /// The inputs must have the graph's types, and its axes of length 1. `layouts` has one for each of the graph's.
    pub fn new(plan: &Plan, inputs: &[Input<'_>], layouts: &[Layout]) -> Result<Self> {
        let extents = plan.weak.extents(&plan.graph, |index| &layouts[index].shape, |index| inputs[index].weak())?;
        Ok(Self { extents, orders: Orders::new(&plan.graph, layouts) })
    }

    pub fn count(&self, shape: ShapeId) -> usize {
        element_count(&self.extents[shape]).unwrap_or(usize::MAX)
    }

    /// An array without gaps that follows the inputs' order in memory.
    pub fn new_array(&self, graph: &Graph, dtype: DType, shape: ShapeId) -> Layout {
        laid_out(dtype, &self.extents[shape], &self.orders.of(graph, shape))
    }

    /// The assumptions about shapes that the plan relies on, and that don't hold.
    pub fn broken_assumptions(&self, plan: &Plan, inputs: &[Input<'_>]) -> Assumptions {
        let reliance = &plan.graph.reliance;
        Assumptions {
            inputs_have_elements: reliance.inputs_have_elements && !have_elements(inputs),
            positions_fit_32_bits: reliance.short_counts.iter().any(|&shape| self.count(shape) > i32::MAX as usize),
            domains_agree: !plan.split.stages.iter().all(|stage| self.is_one_loop(&plan.graph, stage)),
            ..Assumptions::default()
        }
    }

    /// Whether all results of a stage have the same lengths and order.
    fn is_one_loop(&self, graph: &Graph, stage: &Stage) -> bool {
        let looped = |domain: ShapeId| {
            let lengths = self.extents[domain].iter().copied().rev().enumerate();
            let lengths: Dims<_> = lengths.filter(|&(_, length)| length != 1).collect();
            (lengths, self.orders.of(graph, domain))
        };
        let first = stage.domains[0];
        stage.domains.iter().all(|&domain| domain == first || looped(domain) == looped(first))
    }
}
