//! How much one loop has been given to do, and whether it can take more.

use rustc_hash::FxHashSet;

use super::bounds::{MOST_ARGUMENTS, MOST_COST, MOST_OPERANDS, MOST_VARYING_ARGUMENTS};
use crate::graph::{Action, Graph, NodeId};
use crate::shape::Axes;

/// The most operands of an op.
const ARITY: usize = 3;

#[derive(Default)]
pub(super) struct Load {
    cost: usize,
    /// The values that the loop reads or computes.
    known: FxHashSet<NodeId>,
    /// The arrays that it reads. Slices of one array count as one.
    arrays: FxHashSet<NodeId>,
    arguments: usize,
    varying_arguments: usize,
}

impl Load {
    pub fn has_room(&self, graph: &Graph, id: NodeId) -> bool {
        let arity = ARITY.max(graph[id].operands.len());
        let reserved = arity + graph.outputs.len().min(MOST_OPERANDS);
        self.cost + graph[id].cost() <= MOST_COST
            && self.arrays.len() + arity <= MOST_OPERANDS
            && self.varying_arguments + reserved <= MOST_VARYING_ARGUMENTS
            && self.arguments + reserved <= MOST_ARGUMENTS
    }

    pub fn add(&mut self, graph: &Graph, id: NodeId) {
        for &operand in &graph[id].operands {
            if graph.as_constant(operand).is_some() || !self.known.insert(operand) {
                continue;
            }
            self.arguments += 1;
            if graph.varies(operand) != Axes::NONE {
                self.varying_arguments += 1;
                self.arrays.insert(graph.bases(operand).first().copied().unwrap_or(operand));
            }
        }
        // The maps around a series read its operands and its result from buffers.
        if let Action::Series(_) = graph[id].action {
            self.arguments += graph[id].operands.len() + 1;
        }
        self.cost += graph[id].cost();
        self.known.insert(id);
    }
}
