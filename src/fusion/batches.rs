//! A pass with more reductions than one loop can carry.
//!
//! It runs as several loops, each with a batch of the reductions. A batch computes its values afresh from the arguments,
//! since handing them on would take an array of the whole domain for each. Only shared work that is expensive is stored.

use cranelift_entity::SecondaryMap;

use super::bounds::MOST_REPEATED_COST;
use crate::graph::{Graph, NodeId};

/// The reductions that a value goes into.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Folds {
    #[default]
    None,
    One(NodeId),
    Several,
}

/// Stores enough of what `folds` share that no batch repeats much work, which keeps the plan's size linear.
pub(super) fn store_expensive_shared_work(
    graph: &Graph,
    computed: &[NodeId],
    folds: impl Iterator<Item = NodeId>,
    stored: &mut SecondaryMap<NodeId, bool>,
) {
    let mut goes_into = SecondaryMap::<NodeId, Folds>::new();
    let mut users = SecondaryMap::<NodeId, usize>::new();
    folds.for_each(|fold| goes_into[fold] = Folds::One(fold));
    for &id in computed.iter().rev() {
        let own = goes_into[id];
        if own == Folds::None {
            continue;
        }
        for &operand in graph[id].operands.iter().filter(|&&operand| !stored[operand]) {
            users[operand] += 1;
            goes_into[operand] = if [Folds::None, own].contains(&goes_into[operand]) { own } else { Folds::Several };
        }
    }

    // What it takes to compute each value from the stored ones. A value that is used twice counts twice.
    let mut costs = SecondaryMap::<NodeId, usize>::new();
    for &id in computed.iter().filter(|&&id| goes_into[id] == Folds::Several) {
        let cost =
            graph[id].operands.iter().map(|&operand| costs[operand]).fold(graph[id].cost(), usize::saturating_add);
        stored[id] = users[id] > 1 && cost > MOST_REPEATED_COST;
        costs[id] = if stored[id] { 0 } else { cost };
    }
}

/// Cuts `roots` into runs, each as long as `fits` allows, and at least one root.
pub(super) fn batches<T>(mut roots: &[T], fits: impl Fn(&[T]) -> bool) -> Vec<&[T]> {
    let mut batches = Vec::new();
    while !roots.is_empty() {
        let length = (2..=roots.len()).take_while(|&length| fits(&roots[..length])).last().unwrap_or(1);
        let batch;
        (batch, roots) = roots.split_at(length);
        batches.push(batch);
    }
    batches
}
