//! What one loop computes, cut free of its graph, so that equal loops are equal values.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Action, Axes, Fold, Graph, Node, NodeId, Reduce, ShapeId, Type};
use crate::expr::DType;

/// Strongly typed nodes over numbered arguments. Either every output is a reduction or none is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Body {
    pub arguments: Vec<DType>,
    pub nodes: Vec<Node>,
    pub outputs: Vec<NodeId>,
}

impl Body {
    /// Copies `members`, operands first. Whatever else they or `outputs` need becomes an argument, and is listed
    /// beside the body; a constant does so only if `pass_constants`.
    pub fn extract(graph: &Graph, members: &[NodeId], outputs: &[NodeId], pass_constants: bool) -> (Self, Vec<NodeId>) {
        let mut body = Self::default();
        let mut sources = Vec::new();
        let mut copies = FxHashMap::default();
        let mut find = |body: &mut Self, copies: &mut FxHashMap<_, _>, id: NodeId| {
            *copies.entry(id).or_insert_with(|| match graph[id].action {
                Action::Const(_) if !pass_constants => body.push(graph[id].clone()),
                _ => {
                    sources.push(id);
                    body.argument(graph[id].dtype())
                }
            })
        };
        for &id in members {
            let mut node = graph[id].clone();
            node.operands.iter_mut().for_each(|operand| *operand = find(&mut body, &mut copies, *operand));
            if let Action::Reduce(reduce) = node.action {
                node.action = Self::folding(reduce.fold);
            }
            copies.insert(id, body.push(node));
        }
        body.outputs = outputs.iter().map(|&id| find(&mut body, &mut copies, id)).collect();
        (body, sources)
    }

    /// The whole of a graph over two inputs, which stay in their places whether they are used or not.
    pub(super) fn of_combiner(graph: &Graph) -> Self {
        let members: Vec<_> = graph.live().into_iter().filter(|&id| graph.is_computed(id)).collect();
        let (mut body, sources) = Self::extract(graph, &members, &[graph.outputs[0].node], false);
        for node in &mut body.nodes {
            if let Action::Input(argument) = node.action {
                node.action = graph[sources[argument]].action.clone();
            }
        }
        body.arguments = graph.inputs.iter().map(|input| input.dtype()).collect();
        body
    }

    /// Adds the body to `graph`, applied to `arguments`, and returns its first output.
    pub(super) fn inline(&self, graph: &mut Graph, arguments: &[NodeId]) -> NodeId {
        let mut copies = Vec::new();
        for node in &self.nodes {
            let operands: SmallVec<[_; 3]> = node.operands.iter().map(|&operand| copies[operand]).collect();
            copies.push(match node.action {
                Action::Input(index) => arguments[index],
                _ => graph.add(node.action.clone(), &operands, node.ty),
            });
        }
        copies[self.outputs[0]]
    }

    /// Each reduction among the outputs.
    pub fn folds(&self) -> impl Iterator<Item = (&Fold, &Node)> {
        self.outputs.iter().filter_map(|&id| match &self.nodes[id] {
            node @ Node { action: Action::Reduce(reduce), .. } => Some((&reduce.fold, node)),
            _ => None,
        })
    }

    /// The body that folds this one's partial results further. Its arguments are this one's [`results`](Self::results).
    pub fn merger(&self) -> Self {
        let mut body = Self::default();
        for (fold, node) in self.folds() {
            let operands = node.operands.iter().map(|&field| body.argument(self.nodes[field].dtype())).collect();
            let output = body.push(Node { action: Self::folding(fold.clone()), operands, ty: node.ty });
            body.outputs.push(output);
        }
        body
    }

    /// The dtype of each array that the loop writes. A reduction writes one for each of its operands.
    pub fn results(&self) -> Vec<DType> {
        let fields = |id: &NodeId| match &self.nodes[*id] {
            Node { action: Action::Reduce(_), operands, .. } => operands.clone(),
            _ => [*id].into_iter().collect(),
        };
        self.outputs.iter().flat_map(fields).map(|id| self.nodes[id].dtype()).collect()
    }

    pub fn cost(&self) -> usize {
        self.nodes.iter().map(Node::cost).sum()
    }

    fn folding(fold: Fold) -> Action {
        Action::Reduce(Reduce {
            fold,
            domain: ShapeId::SCALAR,
            axes: Axes::NONE,
            keepdims: false,
            needs_elements: false,
        })
    }

    fn argument(&mut self, dtype: DType) -> NodeId {
        self.arguments.push(dtype);
        let action = Action::Input(self.arguments.len() - 1);
        self.push(Node { action, operands: SmallVec::new(), ty: Type::Strong(dtype) })
    }

    fn push(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        self.nodes.len() - 1
    }
}
