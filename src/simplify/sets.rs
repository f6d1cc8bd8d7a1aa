//! Turns a long `x == a or x == b or …`, which is what `x in (a, b, …)` means, into one look in a set.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use smallvec::SmallVec;

use crate::expr::{DType, Op, Scalar};
use crate::graph::{Action, Graph, Lookup, NodeId, Type};

/// From so many bytes of constants on, a look in a set is quicker than comparing with each.
const WORTH_A_SET: usize = 256;

/// Returns how many sets it made.
pub(super) fn gather_sets(graph: &mut Graph) -> usize {
    // Each constant is a node, and has at most eight bytes.
    if graph.len() < WORTH_A_SET / 8 {
        return 0;
    }
    let live = graph.live();
    let first_new = graph.len();
    let is_or = |graph: &Graph, id: NodeId| {
        matches!(graph[id].action, Action::Op(Op::Or | Op::BitwiseOr)) && graph[id].dtype() == DType::Bool
    };
    // An *or* whose one use is in another is part of that one's chain.
    let mut other_uses = SecondaryMap::<NodeId, usize>::new();
    graph.outputs.iter().for_each(|output| other_uses[output.node] += 2);
    for &id in &live {
        graph.needs(id).iter().for_each(|&operand| other_uses[operand] += if is_or(graph, id) { 1 } else { 2 });
    }
    let mut moved: PrimaryMap<NodeId, NodeId> = graph.ids().collect();
    for id in live {
        graph.cursor = graph.span(id);
        let mut links = Vec::new();
        let mut chain = if is_or(graph, id) && other_uses[id] > 1 { graph[id].operands.to_vec() } else { Vec::new() };
        while let Some(link) = chain.pop() {
            match is_or(graph, link) && other_uses[link] == 1 {
                true => chain.extend(&graph[link].operands),
                false => links.push(moved[link]),
            }
        }
        moved[id] = with_sets(graph, links).unwrap_or_else(|| {
            let node = graph[id].clone();
            let operands: SmallVec<[_; 3]> = node.operands.iter().map(|&operand| moved[operand]).collect();
            graph.add(node.action, &operands, node.ty)
        });
    }
    graph.move_roots(&moved);
    graph.ids().skip(first_new).filter(|&id| matches!(graph[id].action, Action::Table { is_set: true, .. })).count()
}

/// The *or* of all `links`, if enough of them compare one value with constants.
fn with_sets(graph: &mut Graph, mut links: Vec<NodeId>) -> Option<NodeId> {
    let subject = |link: &NodeId| comparison(graph, *link).map(|(subject, _)| subject);
    links.sort_by_key(subject);
    let groups: Vec<_> =
        links.chunk_by(|a, b| subject(a) == subject(b)).map(|group| (subject(&group[0]), group)).collect();
    let (mut kept, mut has_set) = (Vec::new(), false);
    for (subject, group) in groups {
        match subject.filter(|&subject| group.len() * graph[subject].dtype().size() >= WORTH_A_SET) {
            Some(subject) => {
                let values: Vec<_> = group.iter().filter_map(|&link| Some(comparison(graph, link)?.1)).collect();
                kept.push(member(graph, subject, &values));
                has_set = true;
            }
            None => kept.extend(group),
        }
    }
    kept.into_iter().filter(|_| has_set).reduce(|any, link| graph.op(Op::Or, &[any, link]))
}

/// The value and the constant that a node compares.
fn comparison(graph: &Graph, id: NodeId) -> Option<(NodeId, Scalar)> {
    let (Action::Op(Op::Equal), &[subject, constant]) = (&graph[id].action, &graph[id].operands[..]) else {
        return None;
    };
    Some((subject, graph.as_constant(constant).filter(|value| value.dtype() == graph[subject].dtype())?))
}

fn member(graph: &mut Graph, subject: NodeId, values: &[Scalar]) -> NodeId {
    let dtype = graph[subject].dtype().as_key();
    let subject = if dtype == graph[subject].dtype() { subject } else { graph.cast(subject, dtype) };
    let list = graph.list(dtype, &values.iter().map(|value| value.cast(dtype)).collect::<Vec<_>>());
    let set = graph.add(Action::Table { of: graph.shape(list), is_set: true }, &[list], Type::Strong(dtype));
    graph.add(Action::Lookup(Lookup::Member), &[set, subject], Type::Strong(DType::Bool))
}
