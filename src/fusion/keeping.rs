//! Finds the expensive values that several stages would each compute, as softmax does its `exp`.
//!
//! Storing one pays only while it stays in the cache, which the plan then assumes. A trip to memory would cost more than
//! computing it again.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use super::bounds::WORTH_KEEPING;
use super::stage::{Stage, StageKind};
use crate::graph::{Action, Graph, NodeId};

pub(super) fn worth_keeping(graph: &Graph, stages: &[Stage]) -> Vec<NodeId> {
    // Between maps alone no block of rows holds the value.
    let may_run_in_blocks = |stage: &Stage| match stage.kind {
        StageKind::Map | StageKind::Series(_) | StageKind::Groups(..) | StageKind::Filter(..) => false,
        StageKind::Fold(_) => true,
    };
    if !stages.iter().any(may_run_in_blocks) {
        return Vec::new();
    }
    let members: Vec<_> = stages.iter().map(|stage| members(graph, stage)).collect();
    let mut computers = SecondaryMap::<NodeId, usize>::new();
    members.iter().flatten().for_each(|&id| computers[id] += 1);

    // Shared work ends where a stage does something of its own with it.
    let mut ends_there = SecondaryMap::<NodeId, bool>::new();
    for &id in members.iter().flatten() {
        graph[id].operands.iter().for_each(|&operand| ends_there[operand] |= computers[operand] > computers[id]);
    }
    stages.iter().flat_map(|stage| &stage.results).for_each(|&(id, _)| ends_there[id] = true);

    let (mut costs, mut kept) = (SecondaryMap::<NodeId, usize>::new(), Vec::new());
    for id in graph.ids().filter(|&id| computers[id] > 1) {
        let cost =
            graph[id].operands.iter().map(|&operand| costs[operand]).fold(graph[id].cost(), usize::saturating_add);
        if ends_there[id] && cost >= WORTH_KEEPING {
            kept.push(id);
        } else {
            costs[id] = cost;
        }
    }
    kept
}

/// The nodes that a stage computes for each of its elements.
fn members(graph: &Graph, stage: &Stage) -> Vec<NodeId> {
    let looped = graph.shapes[stage.domains[0]].varying;
    let mut seen: FxHashSet<_> = stage.arguments.iter().map(|&(id, _)| id).collect();
    let mut members = Vec::new();
    let mut stack = stage.results.iter().map(|&(id, _)| id).collect::<Vec<_>>();
    while let Some(id) = stack.pop() {
        let is_per_element = matches!(graph[id].action, Action::Reduce(_)) || graph.varies(id) == looped;
        if graph.is_computed(id) && is_per_element && seen.insert(id) {
            members.push(id);
            stack.extend(&graph[id].operands);
        }
    }
    members
}
