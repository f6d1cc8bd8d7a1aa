//! Cuts a body out of a graph, and puts one back in.

use std::collections::BTreeSet;

use cranelift_entity::PrimaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Action, Body, BodyId, Graph, Node, NodeId, Type};
use crate::expr::DType;
use crate::needed::needed;

/// The values of a graph that a body reads.
#[derive(Default)]
pub(crate) struct Sources {
    pub arguments: Vec<NodeId>,
    pub tables: Vec<NodeId>,
}

impl Action {
    /// The action without what belongs to its graph or its stage.
    fn in_a_body(&self) -> Self {
        match self {
            Self::Reduce(reduce) => Self::Fold(reduce.fold.clone()),
            Self::Series(series) => Self::Serial(series.serial.clone()),
            Self::Watch(fault) => Self::Alarm(fault.alarm()),
            action => action.clone(),
        }
    }
}

impl Graph {
    /// The nodes that the outputs need and that depend on a parameter, operands first.
    pub fn between(&self, parameters: &[NodeId], outputs: &[NodeId]) -> Vec<NodeId> {
        // Operands come before their users, so nothing before the first parameter depends on one.
        let first = parameters.iter().copied().min().unwrap_or_default();
        let mut upstream = BTreeSet::new();
        let mut stack = outputs.to_vec();
        while let Some(id) = stack.pop() {
            if id > first && upstream.insert(id) {
                stack.extend(self.needs(id));
            }
        }
        let mut dependent: FxHashSet<_> = parameters.iter().copied().collect();
        let depends =
            |&id: &NodeId| self.needs(id).iter().any(|operand| dependent.contains(operand)) && dependent.insert(id);
        upstream.into_iter().filter(depends).collect()
    }
}

impl Body {
    /// Copies `members`, operands first. Whatever else they or `outputs` need becomes an argument or a table, and
    /// is listed beside the body. A constant becomes an argument only if `pass_constants`.
    pub fn extract(graph: &Graph, members: &[NodeId], outputs: &[NodeId], pass_constants: bool) -> (Self, Sources) {
        let mut body = Self::default();
        let mut sources = Sources::default();
        let mut copies = FxHashMap::default();
        let mut find = |body: &mut Self, copies: &mut FxHashMap<_, _>, id: NodeId| {
            *copies.entry(id).or_insert_with(|| match graph[id].action {
                Action::Const(_) if !pass_constants => body.nodes.push(Node {
                    action: graph[id].action.clone(),
                    operands: SmallVec::new(),
                    ty: graph[id].ty,
                }),
                Action::Table { .. } => {
                    sources.tables.push(id);
                    body.table(graph[id].dtype())
                }
                _ => {
                    sources.arguments.push(id);
                    body.argument(graph[id].dtype())
                }
            })
        };
        for &id in members {
            let node = &graph[id];
            let operands: SmallVec<_> =
                node.operands.iter().map(|&operand| find(&mut body, &mut copies, operand)).collect();
            let copy = match node.action {
                Action::Copy(_) => operands[0],
                _ => body.nodes.push(Node { action: node.action.in_a_body(), operands, ty: node.ty }),
            };
            copies.insert(id, copy);
        }
        body.outputs = outputs.iter().map(|&id| find(&mut body, &mut copies, id)).collect();
        (body, sources)
    }

    /// One action of a graph, which gives this `dtype`, with an argument for each operand.
    pub fn of_action(action: &Action, dtype: DType, operands: impl Iterator<Item = DType>) -> Self {
        let mut body = Self::default();
        let operands = operands.map(|dtype| body.argument(dtype)).collect();
        body.outputs = vec![body.nodes.push(Node { action: action.in_a_body(), operands, ty: Type::Strong(dtype) })];
        body
    }

    /// The nodes between some `parameters` and the `outputs`. The parameters are its first arguments, whether they are used
    /// or not. All else that it reads is listed beside it.
    pub fn of_step(graph: &Graph, parameters: &[NodeId], outputs: &[NodeId]) -> (Self, Sources) {
        let members = graph.between(parameters, outputs);
        let (mut body, mut sources) = Self::extract(graph, &members, outputs, false);
        let captures = sources.arguments.iter().copied().filter(|source| !parameters.contains(source));
        let arguments: Vec<_> = parameters.iter().copied().chain(captures).collect();
        for node in body.nodes.values_mut() {
            if let Action::Input(index) = &mut node.action {
                *index = arguments.iter().position(|&argument| argument == sources.arguments[*index]).unwrap_or(0);
            }
        }
        body.arguments = arguments.iter().map(|&argument| graph[argument].dtype()).collect();
        sources.arguments = arguments[parameters.len()..].into();
        (body, sources)
    }

    /// The whole of a graph over two inputs, which stay in their places whether they are used or not.
    pub fn of_combiner(graph: &Graph) -> Self {
        let members: Vec<_> = graph.live().into_iter().filter(|&id| graph.is_computed(id)).collect();
        let (mut body, sources) = Self::extract(graph, &members, &[graph.outputs[0].node], false);
        for node in body.nodes.values_mut() {
            if let Action::Input(argument) = node.action {
                node.action = graph[sources.arguments[argument]].action.clone();
            }
        }
        body.arguments = graph.inputs.iter().map(|input| input.dtype()).collect();
        // A loop applies a combiner to its padding too.
        body.without_alarms()
    }

    /// The body without its alarms, and without the nodes that only they need. The arguments keep their numbers.
    pub fn without_alarms(&self) -> Self {
        let is_needed = needed(self.nodes.keys(), self.outputs.iter().copied(), |id| self.nodes[id].sources());
        let mut body = Self { arguments: self.arguments.clone(), tables: self.tables.clone(), ..Self::default() };
        let mut copies = FxHashMap::default();
        for (id, node) in self.nodes.iter().filter(|&(id, _)| is_needed[id]) {
            let operands: SmallVec<_> = node.sources().iter().map(|source| copies[source]).collect();
            let copy = if node.is_watch() { operands[0] } else { body.nodes.push(Node { operands, ..node.clone() }) };
            copies.insert(id, copy);
        }
        body.outputs = self.outputs.iter().map(|output| copies[output]).collect();
        body
    }

    /// Adds the body to `graph`, applied to `arguments`, and returns its first output.
    pub fn inline(&self, graph: &mut Graph, arguments: &[NodeId]) -> NodeId {
        self.copy_with(arguments, |node, operands| graph.add(node.action.clone(), &operands, node.ty))[0]
    }

    /// Has `add` copy each node but the arguments, with its operands' copies. Returns the outputs' copies.
    pub fn copy_with<Id: Copy>(
        &self,
        arguments: &[Id],
        mut add: impl FnMut(&Node<BodyId>, SmallVec<[Id; 3]>) -> Id,
    ) -> SmallVec<[Id; 2]> {
        let mut copies = PrimaryMap::<BodyId, Id>::new();
        for node in self.nodes.values() {
            let operands = node.operands.iter().map(|&operand| copies[operand]).collect();
            copies.push(if let Action::Input(index) = node.action { arguments[index] } else { add(node, operands) });
        }
        self.outputs.iter().map(|&output| copies[output]).collect()
    }
}
