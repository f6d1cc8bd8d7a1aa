//! Finds the work that is uniform along some axis of the loop that uses it.

use cranelift_entity::SecondaryMap;

use super::bounds::WORTH_A_STAGE;
use crate::graph::{Action, Graph, NodeId};
use crate::shape::Axes;

/// The largest uniform subexpressions, each with whether it gets a stage on its own smaller shape.
///
/// The others stay in their user's kernel, which computes a scalar once per call, and a column once per row.
pub(crate) fn hoisted(graph: &Graph, live: &[NodeId]) -> Vec<(NodeId, bool)> {
    let mut costs = SecondaryMap::<_, usize>::with_capacity(graph.len());
    let mut is_uniform = SecondaryMap::<_, bool>::with_capacity(graph.len());
    let is_map = |id: NodeId| graph.is_computed(id) && !matches!(graph[id].action, Action::Reduce(_));
    for &id in live.iter().filter(|&&id| graph.is_computed(id)) {
        let (node, mut cost) = (&graph[id], graph[id].cost());
        let varies = if let Action::Reduce(reduce) = &node.action {
            graph.shapes[reduce.domain].varying
        } else {
            graph.varies(id)
        };
        for &operand in node.operands.iter().filter(|&&operand| is_map(operand)) {
            is_uniform[operand] |= graph.varies(operand) != varies;
            cost = cost.saturating_add(costs[operand]);
        }
        costs[id] = cost;
    }
    for output in graph.outputs.iter().filter(|output| is_map(output.node)) {
        is_uniform[output.node] |= graph.varies(output.node) != graph.shapes[output.shape].varying;
    }
    let staged = |id: NodeId| (id, graph.varies(id) != Axes::NONE && costs[id] >= WORTH_A_STAGE);
    live.iter().copied().filter(|&id| is_uniform[id]).map(staged).collect()
}
