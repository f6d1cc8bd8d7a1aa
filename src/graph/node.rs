//! A node, and the body of a loop. They need each other: a body is nodes, and a fold may hold the body of its combiner.

use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};
use smallvec::SmallVec;

use super::{Bound, JoinId, ShapeId, SubscriptId, Type};
use crate::expr::{DType, Op, Scalar, Weak};
use crate::shape::Axes;
use crate::warning::{Alarm, Warning};

/// A node of a [`Graph`](super::Graph).
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NodeId(u32);
entity_impl!(NodeId, "n");

/// A node of a [`Body`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct BodyId(u32);
entity_impl!(BodyId, "b");

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Action {
    Input(usize),
    Const(Scalar),
    Literal(Weak),
    /// How many elements lie along these axes. The operand is there only to be printed.
    Size(ShapeId, Axes),
    /// Arithmetic on weak values alone.
    Weak(Op),
    Cast,
    Op(Op),
    Reduce(Reduce),
    Series(Series),
    /// One field of a state, once each element has taken its steps.
    Iterate(Arc<Iteration>, usize),
    /// A value that a step is given, while that step is typed. No output ever needs it.
    Parameter(usize),
    /// The operand, in memory of its own that has this shape.
    Copy(ShapeId),
    /// The operand, which is a copy in C order, seen in this shape.
    Reshape(ShapeId),
    /// Pieces of the strong operands, which lie in memory. Any others are the weak bounds, there only to be printed.
    Join(JoinId),
    /// A 1-d array of constants, as its bytes.
    List(Arc<[u8]>),
    /// Part of the first operand, which lies in memory. The others are the weak bounds, there only to be printed.
    View(SubscriptId),
    /// All of the operand, in the shape that it is broadcast to, as one value for lookups to read.
    Table {
        of: ShapeId,
        is_set: bool,
    },
    /// 0, 1, 2, … in C order, in this shape. Any operand is its weak length, there only to be printed.
    Positions(ShapeId),
    /// The operands are a table, and what to look up in it.
    Lookup(Lookup),
    /// The first operand, unchanged. The second is a bool, which is true where a step on the way to it had no answer.
    Watch(Fault),
    /// A watch as a body holds it.
    Alarm(Alarm),
    /// A reduction as a body holds it. Its axes belong to the stage.
    Fold(Fold),
    /// A series as a body holds it. Its axis belongs to the stage.
    Serial(Serial),
    /// One of a body's tables, by its number.
    TableArgument(usize),
}

/// Why a step has no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Fault {
    /// The step gives 0, and the run goes on.
    Warning(Warning),
    NegativePower,
    /// The time that this function gives is beyond what the dtype holds.
    Overflow(&'static str, DType),
    /// The watched value is an index, and lies outside this 1-d array, or outside the axis that this is the size of.
    Index(NodeId),
    /// An index on the way to the watched value lies outside this array.
    EarlierIndex(NodeId),
    /// The watched value is a key, and isn't one of the groups that this shape has a place for.
    Key(ShapeId),
    /// The text says what is wrong.
    Other(&'static str),
}

impl Fault {
    pub fn alarm(self) -> Alarm {
        if let Self::Warning(warning) = self { Alarm::Warning(warning) } else { Alarm::Error }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Lookup {
    /// The element at an index, which counts from the end if it is negative. An index out of range gives any element.
    Take,
    /// How many elements of a sorted table are less than the value, or on the right aren't greater. NaN and NaT are greatest.
    Search { is_right: bool },
    /// Whether a set has the value.
    Member,
}

impl Action {
    /// Whether a call makes the value without a loop, perhaps from its strong operands.
    pub fn is_derived(&self) -> bool {
        use Action::*;
        matches!(self, List(_) | View(_) | Reshape(_) | Join(_) | Table { .. } | Positions(_))
    }

    /// The body that a scan or an iteration runs again and again.
    pub fn step(&self) -> Option<&Body> {
        match self {
            Self::Series(Series { serial: Serial::Scan(scan, _), .. }) => Some(&scan.step),
            Self::Iterate(iteration, _) => Some(&iteration.round),
            _ => None,
        }
    }
}

/// A value whose elements each come from those up to its own along one axis.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Series {
    pub serial: Serial,
    /// Its shape. It is fixed before any rewrite drops an input from the operands.
    pub domain: ShapeId,
    /// The axis, counted back from the last.
    pub back: usize,
}

/// What a series computes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Serial {
    /// One field of a scan's state, after each element.
    Scan(Arc<Scan>, usize),
    /// A statistic of each window. The operands are the `f64`s, and then three plain integers: the window's length, the
    /// least count of values that aren't NaN, and the degrees of freedom that a variance loses.
    Window(Statistic),
}

/// A recurrence. Its node's operands are a start for each field of the state, then the elements, then the values that the
/// step captures, and then its tables.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Scan {
    /// From the state, the elements and the captured values to the next state. It raises no alarm.
    pub step: Body,
    pub elements: usize,
    /// Whether the first elements are the first state. There are then no starts among the operands.
    pub starts_with_first: bool,
}

impl Scan {
    pub fn fields(&self) -> usize {
        self.step.outputs.len()
    }

    /// Splits something of each operand into the starts, the step's arguments beside the state, and its tables.
    pub fn split<'a, T>(&self, operands: &'a [T]) -> [&'a [T]; 3] {
        let (values, tables) = operands.split_at(operands.len() - self.step.tables.len());
        let first_element = if self.starts_with_first { 0 } else { self.fields() };
        [&values[..self.fields()], &values[first_element..], tables]
    }
}

/// A loop for each element. Its node's operands are the most steps, as a plain `i64`, then a start for each field of the
/// state, then the values that the round captures, and then its tables.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Iteration {
    /// From the state and the captured values to the next state, and last to whether the element is done. One that is
    /// done keeps its state. It raises no alarm.
    pub round: Body,
}

impl Iteration {
    pub fn fields(&self) -> usize {
        self.round.outputs.len() - 1
    }

    /// The node that says whether the element is done.
    pub fn test(&self) -> BodyId {
        self.round.outputs[self.fields()]
    }

    /// Splits something of each operand into the most steps, the round's arguments, and its tables.
    pub fn split<'a, T>(&self, operands: &'a [T]) -> (&'a T, &'a [T], &'a [T]) {
        let (arguments, tables) = operands[1..].split_at(self.round.arguments.len());
        (&operands[0], arguments, tables)
    }

    /// Roughly how many vector instructions a round takes, with a select for each field and the tests.
    fn cost(&self) -> usize {
        self.round.cost() + self.fields() + 4
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Statistic {
    Sum,
    Mean,
    Min,
    Max,
    Variance,
}

impl Serial {
    /// Roughly how many vector instructions take as long as one element's turn, with the trip through its buffers.
    fn cost(&self) -> usize {
        match self {
            Self::Scan(scan, _) => 24 + 2 * scan.step.cost() / scan.fields(),
            Self::Window(Statistic::Variance) => 60,
            Self::Window(_) => 30,
        }
    }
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
    /// For groups and filters, the length of the one axis that takes the place of the folded ones. Those are neighbours.
    pub length: Option<Bound>,
}

/// What a reduction computes. Unless it [scatters](Self::scatters), a loop runs it as an [`Accumulator`](super::Accumulator).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Fold {
    /// A binary op and its identity, over one operand.
    Op(Op, Scalar),
    /// The user's combiner, over a value and a bool that says whether the value counts.
    Custom(Arc<Body>),
    /// The position of the best key, over a position and a key of one size. Of equal keys, the least position wins.
    Position(ArgReduction),
    /// A binary op on 64 bits and each group's start, over a value, a key, a bool that says whether the value counts, and
    /// the number of groups. A minimum or a maximum that starts as NaN is that only while its group is empty.
    Grouped(Op, Scalar),
    /// The values for which a bool holds, one after another in C order.
    Kept,
}

/// A search for the position of an extreme, such as `argmin`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ArgReduction {
    /// The op that picks the better of two keys, and its identity. It decides whether NaN wins or loses.
    pub op: Op,
    pub worst: Scalar,
    /// Whether every lane meets its positions in rising order, so that the earlier of equal keys just stays.
    pub is_in_order: bool,
}

impl ArgReduction {
    pub fn skips_nans(self) -> bool {
        matches!(self.op, Op::FMin | Op::FMax)
    }

    pub fn wants_least(self) -> bool {
        matches!(self.op, Op::Minimum | Op::FMin)
    }
}

impl Fold {
    /// Whether the values decide which result each goes into.
    pub fn scatters(&self) -> bool {
        matches!(self, Self::Grouped(..) | Self::Kept)
    }

    /// Roughly how many vector instructions its step takes.
    fn cost(&self) -> usize {
        match self {
            Self::Op(op, _) => op.cost(),
            Self::Custom(combiner) => combiner.cost() + 4,
            Self::Position(_) => 8,
            Self::Grouped(..) | Self::Kept => 16,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Node<Id = NodeId> {
    pub action: Action,
    pub operands: SmallVec<[Id; 3]>,
    pub ty: Type,
}

impl<Id> Node<Id> {
    pub fn dtype(&self) -> DType {
        self.ty.dtype()
    }

    pub fn is_watch(&self) -> bool {
        matches!(self.action, Action::Watch(_) | Action::Alarm(_))
    }

    /// The operands that its value comes from.
    pub fn sources(&self) -> &[Id] {
        if self.is_watch() { &self.operands[..1] } else { &self.operands }
    }

    /// Roughly how many vector instructions it takes.
    pub fn cost(&self) -> usize {
        match &self.action {
            Action::Watch(_) | Action::Alarm(_) => 1,
            Action::Op(op) => op.cost(),
            Action::Reduce(Reduce { fold, .. }) | Action::Fold(fold) => fold.cost(),
            Action::Series(Series { serial, .. }) | Action::Serial(serial) => serial.cost(),
            // One round, and enough more that it is worth storing. A call counts its steps.
            Action::Iterate(iteration, _) => 16 + iteration.cost() / iteration.fields(),
            Action::Cast => 2,
            Action::Parameter(_) | Action::Copy(_) | Action::Reshape(_) | Action::Join(_) => 0,
            Action::Input(_) | Action::Const(_) | Action::Literal(_) | Action::Size(..) | Action::Weak(_) => 0,
            Action::List(_) | Action::View(_) | Action::Table { .. } | Action::Positions(_) => 0,
            Action::TableArgument(_) => 0,
            Action::Lookup(Lookup::Take) => 8,
            Action::Lookup(Lookup::Search { .. }) => 120,
            Action::Lookup(Lookup::Member) => 30,
        }
    }
}

/// What one loop computes: strongly typed nodes over numbered arguments. Either every output is a reduction or none is.
///
/// It is cut free of its graph, so equal loops are equal values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Body {
    pub arguments: Vec<DType>,
    /// The dtype of each table that its lookups read.
    pub tables: Vec<DType>,
    pub nodes: PrimaryMap<BodyId, Node<BodyId>>,
    pub outputs: Vec<BodyId>,
}

impl Body {
    /// Each reduction among the outputs.
    pub fn folds(&self) -> impl Iterator<Item = (&Fold, &Node<BodyId>)> {
        self.outputs.iter().filter_map(|&id| match &self.nodes[id] {
            node @ Node { action: Action::Fold(fold), .. } => Some((fold, node)),
            _ => None,
        })
    }

    /// The body that folds this one's partial results further. Its arguments are this one's [`results`](Self::results).
    pub fn merger(&self) -> Self {
        let mut body = Self::default();
        for (fold, node) in self.folds() {
            let operands = node.operands.iter().map(|&field| body.argument(self.nodes[field].dtype())).collect();
            let fold = match fold {
                Fold::Position(search) => Fold::Position(ArgReduction { is_in_order: false, ..*search }),
                other => other.clone(),
            };
            let output = body.nodes.push(Node { action: Action::Fold(fold), operands, ty: node.ty });
            body.outputs.push(output);
        }
        body
    }

    /// The dtype of each array that the loop writes. An accumulator writes one for each of its operands.
    pub fn results(&self) -> Vec<DType> {
        let fields = |id: &BodyId| match &self.nodes[*id] {
            Node { action: Action::Fold(fold), operands, .. } if !fold.scatters() => operands.clone(),
            _ => [*id].into_iter().collect(),
        };
        self.outputs.iter().flat_map(fields).map(|id| self.nodes[id].dtype()).collect()
    }

    /// Each lookup, with the number of its table.
    pub fn lookups(&self) -> Vec<(Lookup, usize)> {
        let mut lookups = Vec::new();
        for node in self.nodes.values() {
            match &node.action {
                &Action::Lookup(lookup) => lookups.extend(self.as_table(node.operands[0]).map(|table| (lookup, table))),
                Action::Iterate(iteration, _) => {
                    let (.., tables) = iteration.split(&node.operands);
                    let outer = |(lookup, own): (_, usize)| Some((lookup, self.as_table(tables[own])?));
                    lookups.extend(iteration.round.lookups().into_iter().filter_map(outer));
                }
                _ => {}
            }
        }
        lookups
    }

    /// The number of the table that a node stands for.
    pub fn as_table(&self, id: BodyId) -> Option<usize> {
        if let Action::TableArgument(table) = self.nodes[id].action { Some(table) } else { None }
    }

    /// What one round of each of its iterations costs. It is 0 if it has none.
    pub fn cost_of_a_round(&self) -> usize {
        let mut known = Vec::new();
        for node in self.nodes.values() {
            if let Action::Iterate(iteration, _) = &node.action
                && !known.contains(&(iteration, &node.operands))
            {
                known.push((iteration, &node.operands));
            }
        }
        known.iter().map(|(iteration, _)| iteration.cost()).sum()
    }

    pub fn has_series(&self) -> bool {
        self.nodes.values().any(|node| matches!(node.action, Action::Serial(_)))
    }

    pub fn scatters(&self) -> bool {
        self.folds().any(|(fold, _)| fold.scatters())
    }

    /// Whether it runs as [phases](Self::phases), and not as one loop.
    pub fn has_phases(&self) -> bool {
        self.has_series() || self.scatters()
    }

    pub fn has_alarms(&self) -> bool {
        self.nodes.values().any(Node::is_watch)
    }

    pub fn cost(&self) -> usize {
        self.nodes.values().map(Node::cost).sum()
    }

    pub(super) fn table(&mut self, dtype: DType) -> BodyId {
        self.tables.push(dtype);
        let action = Action::TableArgument(self.tables.len() - 1);
        self.nodes.push(Node { action, operands: SmallVec::new(), ty: Type::Strong(dtype) })
    }

    pub(super) fn argument(&mut self, dtype: DType) -> BodyId {
        self.arguments.push(dtype);
        let action = Action::Input(self.arguments.len() - 1);
        self.nodes.push(Node { action, operands: SmallVec::new(), ty: Type::Strong(dtype) })
    }
}
