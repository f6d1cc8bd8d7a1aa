//! Finds the work that is uniform along some axis of the loop that uses it.

use crate::graph::{Action, Axes, Graph, NodeId};

/// Work that is cheaper than this is redone in the loop, where it hides behind the loads.
const WORTH_A_STAGE: usize = 4;

/// The largest uniform subexpressions, each with whether it gets a stage on its own smaller shape.
///
/// The others stay in their user's kernel, which computes a scalar once per call, and a column once per row.
pub(super) fn hoisted(graph: &Graph, live: &[NodeId]) -> Vec<(NodeId, bool)> {
    let mut costs = vec![0_usize; graph.len()];
    let mut is_uniform = vec![false; graph.len()];
    let is_map = |id: NodeId| graph.is_computed(id) && !matches!(graph[id].action, Action::Reduce(_));
    for &id in live.iter().filter(|&&id| graph.is_computed(id)) {
        let (node, mut cost) = (&graph[id], graph[id].cost());
        let varies =
            if let Action::Reduce(reduce) = &node.action { graph.shapes[reduce.domain].wide } else { graph.varies(id) };
        for &operand in node.operands.iter().filter(|&&operand| is_map(operand)) {
            is_uniform[operand] |= graph.varies(operand) != varies;
            cost = cost.saturating_add(costs[operand]);
        }
        costs[id] = cost;
    }
    for output in graph.outputs.iter().filter(|output| is_map(output.node)) {
        is_uniform[output.node] |= graph.varies(output.node) != graph.shapes[output.shape].wide;
    }
    let staged = |id: NodeId| (id, graph.varies(id) != Axes::NONE && costs[id] >= WORTH_A_STAGE);
    live.iter().copied().filter(|&id| is_uniform[id]).map(staged).collect()
}
