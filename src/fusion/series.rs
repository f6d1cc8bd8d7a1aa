//! Decides how far each series shares a stage with the maps after it.

use cranelift_entity::SecondaryMap;

use crate::graph::{Action, Graph, NodeId};

/// For each value that a stage would compute together with a series, the axis of that.
///
/// Such a stage goes along one axis, over the series' own shape, and stores its results. So a value is marked as `stored`
/// where a fold, a larger shape or a series along another axis reads it.
pub(super) fn axes_of_series(
    graph: &Graph,
    live: &[NodeId],
    stored: &mut SecondaryMap<NodeId, bool>,
) -> SecondaryMap<NodeId, Option<usize>> {
    let mut axes = SecondaryMap::<NodeId, Option<usize>>::new();
    for &id in live.iter().filter(|&&id| graph.is_computed(id)) {
        let mut own = if let Action::Series(series) = &graph[id].action { Some(series.back) } else { None };
        let is_fold = matches!(graph[id].action, Action::Reduce(_));
        for &operand in &graph[id].operands {
            let Some(axis) = axes[operand].filter(|_| !stored[operand]) else { continue };
            if is_fold || graph.varies(operand) != graph.varies(id) || own.is_some_and(|own| own != axis) {
                stored[operand] = true;
            } else {
                own = Some(axis);
            }
        }
        axes[id] = own;
    }
    for output in graph.outputs.iter().filter(|output| axes[output.node].is_some()) {
        stored[output.node] |= graph.varies(output.node) != graph.shapes[output.shape].varying;
    }
    axes
}
