//! Decides which joins are copied. A map reads a join piece by piece, where those lie, but any other loop needs one array.

use cranelift_entity::SecondaryMap;

use crate::error::Result;
use crate::graph::{Action, Assumptions, Graph, NodeId};

/// Puts a copy after each join that a fold, a series or a table would otherwise read.
pub(crate) fn copy_joins(graph: &mut Graph, assumptions: Assumptions) -> Result<()> {
    if graph.shapes.joins.is_empty() {
        return Ok(());
    }
    let live = graph.live();
    let mut follows_series = SecondaryMap::<NodeId, bool>::new();
    for &id in live.iter().filter(|&&id| graph.is_computed(id)) {
        follows_series[id] = match graph[id].action {
            Action::Series(_) => true,
            Action::Reduce(_) | Action::Copy(_) => false,
            _ => graph[id].operands.iter().any(|&operand| follows_series[operand]),
        };
    }
    let mut must_be_whole = SecondaryMap::<NodeId, bool>::new();
    for &id in live.iter().rev() {
        let passes_on = match graph[id].action {
            Action::Reduce(_) | Action::Table { .. } => true,
            Action::Join(_) | Action::Copy(_) => false,
            _ => must_be_whole[id] || follows_series[id],
        };
        graph.needs(id).iter().for_each(|&operand| must_be_whole[operand] |= passes_on);
    }
    graph.rewrite(|graph, id, own| {
        let is_copied =
            matches!(graph[id].action, Action::Join(_)) && (must_be_whole[id] || !assumptions.pieces_are_few);
        Ok(if is_copied { graph.add(Action::Copy(graph.shape(own)), &[own], graph[own].ty) } else { own })
    })
}
