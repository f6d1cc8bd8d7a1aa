//! The typed program: a hash-consed arena in which every promotion is an explicit cast.
//!
//! Operands come before their users, so every pass is a loop over the ids. Rewrites add nodes and move the outputs;
//! what they leave behind is unreachable, and harmless.

mod binding;
mod body;
mod eval;
mod host;
mod promote;
mod reductions;
mod reference;
mod shape;
mod signature;
mod source;
mod typing;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) use body::Body;
pub(crate) use eval::{angle_factor, evaluate};
pub(crate) use host::{HostProgram, HostValues};
pub(crate) use reference::{Argument, Tensor, evaluate_graph, source_index};
pub(crate) use shape::{Axes, Dims, Extents, ShapeId, ShapeRule, Shapes, Tuple, element_count};
pub use signature::{InputType, Signature};
pub(crate) use typing::{Caution, defined_power};

use crate::error::Span;
use crate::expr::{Builtin, DType, Kind, Op, Scalar, Weak};

pub(crate) type NodeId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    Strong(DType),
    /// A number that the host computes before any kernel runs.
    Weak(Kind),
}

impl Type {
    /// The dtype, which for a weak value is the one it gets when it has no partner.
    pub fn dtype(self) -> DType {
        match self {
            Self::Strong(dtype) => dtype,
            Self::Weak(Kind::Bool) => DType::Bool,
            Self::Weak(Kind::Int) => DType::I64,
            Self::Weak(Kind::Float) => DType::F64,
        }
    }

    pub fn is_weak(self) -> bool {
        matches!(self, Self::Weak(_))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Action {
    Input(usize),
    Const(Scalar),
    Literal(Weak),
    /// How many elements lie along these axes. The operand is there only to be printed.
    Size(ShapeId, Axes),
    /// Arithmetic on weak values alone. It keeps its spelling, since each distinct one is an argument of its own in a
    /// codelet's name.
    Weak(Builtin),
    Cast,
    Op(Op),
    Reduce(Reduce),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reduce {
    pub fold: Fold,
    /// The shape folded over. It is fixed before any rewrite drops an input from the operands.
    pub domain: ShapeId,
    pub axes: Axes,
    pub keepdims: bool,
    /// Whether it is an error to have nothing to fold.
    pub needs_elements: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Fold {
    /// A binary op and its identity, over one operand.
    Op(Op, Scalar),
    /// The user's combiner, over a value and a bool that says whether the value counts.
    Custom(Arc<Body>),
}

impl Fold {
    /// What each operand's partial result starts as.
    pub fn identity(&self, dtype: DType) -> Vec<Scalar> {
        match self {
            Self::Op(_, identity) => vec![*identity],
            Self::Custom(_) => vec![Scalar::from_bits(dtype, 0), false.into()],
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Node {
    pub action: Action,
    pub operands: SmallVec<[NodeId; 3]>,
    pub ty: Type,
}

impl Node {
    pub fn dtype(&self) -> DType {
        self.ty.dtype()
    }

    /// Roughly how many vector instructions it takes.
    pub fn cost(&self) -> usize {
        match &self.action {
            Action::Op(op) | Action::Reduce(Reduce { fold: Fold::Op(op, _), .. }) => op.cost(),
            Action::Reduce(Reduce { fold: Fold::Custom(combiner), .. }) => combiner.cost() + 4,
            Action::Cast => 2,
            Action::Input(_) | Action::Const(_) | Action::Literal(_) | Action::Size(..) | Action::Weak(_) => 0,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Output {
    pub node: NodeId,
    /// The shape of the inputs that the expression named, which the node may no longer have.
    pub shape: ShapeId,
}

#[derive(Clone, Debug)]
pub(crate) struct Graph {
    nodes: Vec<Node>,
    /// Each node's shape, and the text it first came from.
    facts: Vec<(ShapeId, Option<Span>)>,
    index: FxHashMap<Node, NodeId>,
    /// Where new nodes are said to come from.
    pub cursor: Option<Span>,
    pub shapes: Shapes,
    pub inputs: Vec<InputType>,
    /// What the program calls each input.
    pub labels: Vec<String>,
    pub outputs: Vec<Output>,
}

impl std::ops::Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }
}

impl Graph {
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn shape(&self, id: NodeId) -> ShapeId {
        self.facts[id].0
    }

    pub fn span(&self, id: NodeId) -> Option<Span> {
        self.facts[id].1
    }

    /// The axes along which the value may differ. Along all others it is uniform.
    pub fn varies(&self, id: NodeId) -> Axes {
        self.shapes[self.shape(id)].wide
    }

    pub fn add(&mut self, action: Action, operands: &[NodeId], ty: Type) -> NodeId {
        let node = Node { action, operands: operands.into(), ty };
        if let Some(&id) = self.index.get(&node) {
            return id;
        }
        let shape = match &node.action {
            Action::Input(index) => self.shapes.input(*index, &self.inputs[*index]),
            Action::Size(..) => ShapeId::SCALAR,
            Action::Reduce(reduce) => self.shapes.reduce(reduce.domain, reduce.axes, reduce.keepdims),
            _ => self.broadcast(operands),
        };
        self.facts.push((shape, self.cursor));
        self.index.insert(node.clone(), self.nodes.len());
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn broadcast(&mut self, ids: &[NodeId]) -> ShapeId {
        ids.iter().fold(ShapeId::SCALAR, |shape, &id| self.shapes.broadcast(shape, self.facts[id].0, self.cursor))
    }

    pub fn constant(&mut self, value: Scalar) -> NodeId {
        self.add(Action::Const(value), &[], Type::Strong(value.dtype()))
    }

    /// An op on operands that are promoted already.
    pub fn op(&mut self, op: Op, operands: &[NodeId]) -> NodeId {
        let dtype = op.result(self[operands[0]].dtype());
        self.add(Action::Op(op), operands, Type::Strong(dtype))
    }

    pub fn cast(&mut self, id: NodeId, to: DType) -> NodeId {
        self.add(Action::Cast, &[id], Type::Strong(to))
    }

    pub fn as_constant(&self, id: NodeId) -> Option<Scalar> {
        if let Action::Const(value) = self[id].action { Some(value) } else { None }
    }

    /// Whether the node is a weak value that has been given a dtype, which the host does.
    pub fn is_adopted(&self, id: NodeId) -> bool {
        self[id].action == Action::Cast && self[self[id].operands[0]].ty.is_weak()
    }

    /// Whether a kernel computes the node. Anything else is an argument or a constant.
    pub fn is_computed(&self, id: NodeId) -> bool {
        !self[id].operands.is_empty() && !self[id].ty.is_weak() && !self.is_adopted(id)
    }

    /// The nodes that kernels must compute or read for the outputs, operands first.
    pub fn live(&self) -> Vec<NodeId> {
        let mut live = vec![false; self.len()];
        self.outputs.iter().for_each(|output| live[output.node] = true);
        for id in (0..self.len()).rev() {
            if live[id] && self.is_computed(id) {
                self[id].operands.iter().for_each(|&operand| live[operand] = true);
            }
        }
        (0..self.len()).filter(|&id| live[id]).collect()
    }
}
