//! The graph itself: nodes that are each held once, with their shapes.

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{
    Action, Check, Description, Fault, Fold, InputType, Node, NodeId, Nulls, Precondition, Reduce, Reliance, ShapeId,
    Shapes, Type, identity,
};
use crate::error::{Result, Span, error};
use crate::expr::{DType, Op, Scalar};
use crate::needed::needed;
use crate::shape::Axes;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Output {
    pub node: NodeId,
    /// The shape of the inputs that the expression named, which the node may no longer have.
    pub shape: ShapeId,
    /// The result's dtype before any cast to the caller's array.
    pub own_dtype: DType,
}

/// What a call must learn from the data before it knows a length. What it learns follows its inputs, and the program is
/// then typed again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Measure {
    /// A single `i64`, which becomes a plain integer.
    Length,
    /// The bools of a filter. They become an array, and their count a plain integer.
    Mask,
}

impl Measure {
    /// How many inputs it becomes.
    pub fn inputs(self) -> usize {
        match self {
            Self::Length => 1,
            Self::Mask => 2,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Graph {
    pub(super) nodes: PrimaryMap<NodeId, Node>,
    /// Each node's shape, and the text it first came from.
    facts: PrimaryMap<NodeId, (ShapeId, Option<Span>)>,
    index: FxHashMap<Node, NodeId>,
    /// Where new nodes are said to come from.
    pub cursor: Option<Span>,
    pub shapes: Shapes,
    /// The caller's inputs, and then the flags of those that have some.
    pub inputs: Vec<InputType>,
    /// What the program calls each input.
    pub labels: Vec<String>,
    pub outputs: Vec<Output>,
    /// The program's outputs that may be missing. Whether each is there is a further output, after all those.
    pub flagged: Vec<usize>,
    /// One for each of the program's outputs.
    pub descriptions: Vec<Description>,
    pub preconditions: Vec<(Precondition, Option<Span>)>,
    pub checks: Vec<Check>,
    /// The weak integers that shapes and preconditions depend on.
    pub bounds: Vec<NodeId>,
    pub reliance: Reliance,
    /// If the program's shapes need more than its inputs tell, what the only output measures in place of the results.
    pub measure: Option<Measure>,
    /// How often a node has been asked for, whether it was new or not. Typing takes time in proportion.
    pub additions: usize,
}

impl std::ops::Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }
}

impl Graph {
    /// A graph over the caller's `inputs`, to which it adds their flags.
    pub fn new(inputs: &[InputType], labels: &[String]) -> Self {
        let mut graph = Self { inputs: inputs.into(), labels: labels.into(), ..Self::default() };
        for (owner, input) in inputs.iter().enumerate().filter(|(_, input)| input.nulls.has_flags()) {
            graph.inputs.push(input.flags(owner));
            graph.labels.push(format!("{}.flags", labels[owner]));
        }
        graph
    }

    /// The caller's inputs, without their flags.
    pub fn own_inputs(&self) -> &[InputType] {
        &self.inputs[..self.inputs.partition_point(|input| !matches!(input.nulls, Nulls::FlagsOf(_)))]
    }

    /// The program's outputs, without their flags.
    #[inline]
    pub fn results(&self) -> &[Output] {
        &self.outputs[..self.outputs.len() - self.flagged.len()]
    }

    /// Fails if it only measures a length, for a host that must know all shapes before it reads any element.
    pub fn check_is_measured(&self) -> Result<()> {
        let Some(output) = self.outputs.first().filter(|_| self.measure.is_some()) else { return Ok(()) };
        let error = error!(Shape, "a length comes from the data here, and a lazy array must know it first");
        Err(error
            .at(self.span(output.node))
            .with_help("give `groups=`; for a filter, write `where=` or use the library's own"))
    }

    /// Every node, operands first.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        self.nodes.keys()
    }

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
        self.shapes[self.shape(id)].varying
    }

    pub fn add(&mut self, action: Action, operands: &[NodeId], ty: Type) -> NodeId {
        self.additions += 1;
        let node = Node { action, operands: operands.into(), ty };
        if let Some(&id) = self.index.get(&node) {
            return id;
        }
        let shape = match &node.action {
            Action::Input(index) => self.shapes.input(*index, &self.inputs[*index]),
            Action::Size(..) | Action::Table { .. } => ShapeId::SCALAR,
            Action::Reduce(Reduce { domain, axes, length: Some(length), .. }) => {
                self.shapes.replaced(*domain, *axes, *length)
            }
            Action::Reduce(reduce) => self.shapes.reduce(reduce.domain, reduce.axes, reduce.keepdims),
            Action::Positions(shape) | Action::Copy(shape) | Action::Reshape(shape) => *shape,
            Action::Series(series) => series.domain,
            Action::Join(join) => self.shapes.joined(*join),
            Action::List(bytes) => self.shapes.list(bytes.len() / ty.dtype().size()),
            Action::View(subscript) => self.shapes.view(*subscript, self.facts[operands[0]].0),
            _ => self.broadcast(operands),
        };
        self.facts.push((shape, self.cursor));
        self.index.insert(node.clone(), self.nodes.next_key());
        self.nodes.push(node)
    }

    pub fn broadcast(&mut self, ids: &[NodeId]) -> ShapeId {
        ids.iter().fold(ShapeId::SCALAR, |shape, &id| self.shapes.broadcast(shape, self.facts[id].0, self.cursor))
    }

    pub fn constant(&mut self, value: Scalar) -> NodeId {
        self.add(Action::Const(value), &[], Type::Strong(value.dtype()))
    }

    pub fn list(&mut self, dtype: DType, values: &[Scalar]) -> NodeId {
        let bytes = values.iter().flat_map(|value| &bytemuck::bytes_of(value.stored())[..dtype.size()]);
        self.add(Action::List(bytes.copied().collect()), &[], Type::Strong(dtype))
    }

    /// An op on operands that are promoted already.
    pub fn op(&mut self, op: Op, operands: &[NodeId]) -> NodeId {
        let dtype = op.result(self[operands[0]].dtype());
        self.add(Action::Op(op), operands, Type::Strong(dtype))
    }

    pub fn cast(&mut self, id: NodeId, to: DType) -> NodeId {
        self.add(Action::Cast, &[id], Type::Strong(to))
    }

    /// `value`, which has no answer where the bool `is_bad`.
    pub fn watch(&mut self, fault: Fault, value: NodeId, is_bad: NodeId) -> NodeId {
        match self.as_constant(is_bad) == Some(false.into()) {
            true => value,
            false => self.add(Action::Watch(fault), &[value, is_bad], self[value].ty),
        }
    }

    /// Has each call fail, at the text that is being typed, unless its lengths meet the `precondition`.
    pub fn presuppose(&mut self, precondition: Precondition) {
        self.preconditions.push((precondition, self.cursor));
    }

    /// A fold over all of `values`, which gives its identity if there are none.
    pub fn fold_everything(&mut self, op: Op, values: NodeId) -> NodeId {
        let (domain, ty) = (self.shape(values), self[values].ty);
        let fold = Fold::Op(op, identity(op, ty.dtype()));
        let axes = Axes::all(self.shapes[domain].rank);
        self.add(
            Action::Reduce(Reduce { fold, domain, axes, keepdims: false, needs_elements: false, length: None }),
            &[values],
            ty,
        )
    }

    pub fn as_constant(&self, id: NodeId) -> Option<Scalar> {
        if let Action::Const(value) = self[id].action { Some(value) } else { None }
    }

    /// Whether the node is a weak value that has been given a dtype.
    pub fn is_adopted(&self, id: NodeId) -> bool {
        self[id].action == Action::Cast && self[self[id].operands[0]].ty.is_weak()
    }

    /// Whether a kernel computes the node. Anything else is an argument or a constant.
    pub fn is_computed(&self, id: NodeId) -> bool {
        let node = &self[id];
        !node.operands.is_empty() && !node.ty.is_weak() && !node.action.is_derived() && !self.is_adopted(id)
    }

    /// The arrays that a derived one is made from.
    pub fn bases(&self, id: NodeId) -> &[NodeId] {
        let operands = if self[id].action.is_derived() { &self[id].operands[..] } else { &[] };
        &operands[..operands.partition_point(|&operand| !self[operand].ty.is_weak())]
    }

    /// The array that a value is a view of, or else the value.
    pub fn first_base(&self, mut id: NodeId) -> NodeId {
        while let Action::View(_) = self[id].action {
            id = self[id].operands[0];
        }
        id
    }

    /// The values that must be there before this one is computed or derived.
    pub fn needs(&self, id: NodeId) -> &[NodeId] {
        if self.is_computed(id) { &self[id].operands } else { self.bases(id) }
    }

    /// The operand in memory of its own, in C order and seen in another shape. `own` is the shape that it stands for.
    pub fn reshape(&mut self, id: NodeId, own: ShapeId, to: ShapeId) -> NodeId {
        let in_c_order = self.shapes.in_c_order(own);
        let copy = self.add(Action::Copy(in_c_order), &[id], self[id].ty);
        self.add(Action::Reshape(to), &[copy], self[id].ty)
    }

    /// What makes values of a shape vary along an axis, for a message.
    pub fn cause(&self, shape: ShapeId, back: usize) -> String {
        self.shapes
            .cause(shape, back)
            .map_or_else(|| "a list or a count".into(), |input| format!("`{}`", self.labels[input]))
    }

    /// Points the outputs and the checks at the nodes that have taken the place of theirs.
    pub fn move_roots(&mut self, moved: &PrimaryMap<NodeId, NodeId>) {
        self.outputs.iter_mut().for_each(|output| output.node = moved[output.node]);
        self.checks.iter_mut().for_each(|check| check.node = moved[check.node]);
    }

    /// Rebuilds the live nodes from the inputs up. `replace` gets each node and its copy on the new operands, and gives what
    /// is to take their place.
    pub fn rewrite(&mut self, mut replace: impl FnMut(&mut Self, NodeId, NodeId) -> Result<NodeId>) -> Result<()> {
        let mut moved: PrimaryMap<NodeId, NodeId> = self.ids().collect();
        for id in self.live() {
            let node = self[id].clone();
            let operands: SmallVec<[_; 3]> = node.operands.iter().map(|&operand| moved[operand]).collect();
            self.cursor = self.span(id);
            let copy = if operands == node.operands { id } else { self.add(node.action, &operands, node.ty) };
            moved[id] = replace(self, id, copy)?;
        }
        self.move_roots(&moved);
        Ok(())
    }

    /// The nodes that kernels must compute or read for the outputs and the checks, operands first.
    pub fn live(&self) -> Vec<NodeId> {
        self.reached(|id| self.needs(id))
    }

    /// The [live](Self::live) nodes, less those that only a watch needs.
    pub fn live_values(&self) -> Vec<NodeId> {
        self.reached(|id| if self[id].is_watch() { self[id].sources() } else { self.needs(id) })
    }

    /// The node whose value this one has, which isn't a watch.
    pub fn unwatched(&self, mut id: NodeId) -> NodeId {
        while self[id].is_watch() {
            id = self[id].operands[0];
        }
        id
    }

    fn reached<'a>(&self, operands: impl Fn(NodeId) -> &'a [NodeId]) -> Vec<NodeId> {
        let outputs = self.outputs.iter().map(|output| output.node);
        let checks = self.checks.iter().map(|check| check.node);
        let is_reached = needed(self.ids(), outputs.chain(checks), operands);
        self.ids().filter(|&id| is_reached[id]).collect()
    }
}
