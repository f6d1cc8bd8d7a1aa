//! One loop of a plan, and where its operands live.

use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::eval::StepId;
use crate::expr::DType;
use crate::graph::{Action, Body, Bound, Fold, NodeId, Reduce, ShapeId};
use crate::shape::Axes;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TemporaryId(u32);
entity_impl!(TemporaryId);

/// An array that only stages see.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Temporary {
    pub dtype: DType,
    pub shape: ShapeId,
    /// Whether it only spares stages some work, on the assumption that it stays in the cache.
    pub should_fit_cache: bool,
}

pub(crate) type Temporaries = PrimaryMap<TemporaryId, Temporary>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct DerivedId(u32);
entity_impl!(DerivedId);

/// An array that a call makes without a loop: a slice, a join, or a list of constants.
#[derive(Clone, Debug)]
pub(crate) struct Derived {
    pub node: NodeId,
    /// The arrays that it is made from. One that is derived too comes earlier.
    pub bases: Vec<Place>,
    /// The arrays that its elements lie in, which aren't derived.
    pub roots: Vec<Place>,
}

pub(crate) type DerivedArrays = PrimaryMap<DerivedId, Derived>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TableId(u32);
entity_impl!(TableId);

/// What a call makes a table from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TableSource {
    /// The node and the place of the array that has its elements.
    pub array: (NodeId, Place),
    /// The shape that the array is broadcast to.
    pub shape: ShapeId,
    pub is_set: bool,
}

/// A plan's loops, and all that they read and write beside the caller's arrays.
#[derive(Clone, Debug, Default)]
pub(crate) struct Split {
    pub stages: Vec<Stage>,
    pub temporaries: Temporaries,
    pub derived: DerivedArrays,
    pub tables: PrimaryMap<TableId, TableSource>,
}

/// Where a stage reads or writes an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    Input(usize),
    Output(usize),
    Temporary(TemporaryId),
    /// A step of the weak program.
    Weak(StepId),
    /// The bits of a constant that a library kernel takes as an argument.
    Constant(u64),
    Derived(DerivedId),
    /// A counter of the elements of this shape, in C order. It has no memory.
    Positions(ShapeId),
}

impl Place {
    pub fn temporary(self) -> Option<TemporaryId> {
        if let Self::Temporary(id) = self { Some(id) } else { None }
    }

    pub fn derived(self) -> Option<DerivedId> {
        if let Self::Derived(id) = self { Some(id) } else { None }
    }
}

/// What a stage does with the values of its body. Match on it without a wildcard, so that a new kind is met everywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum StageKind {
    /// Stores each element.
    Map,
    Fold(Folding),
    /// Stores each element, and goes in order along this axis, which is counted back from the last.
    Series(usize),
    /// Folds each element into its key's group. So many groups take the place of these axes.
    Groups(Axes, Bound),
    /// Stores the elements that a mask keeps, which are so many along these axes.
    Filter(Axes, Bound),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Folding {
    pub axes: Axes,
    pub keepdims: bool,
}

impl StageKind {
    /// The kind of stage that computes a node with this action.
    pub fn of(action: &Action) -> Self {
        match action {
            &Action::Reduce(Reduce { fold: Fold::Kept, axes, length: Some(length), .. }) => Self::Filter(axes, length),
            &Action::Reduce(Reduce { axes, length: Some(length), .. }) => Self::Groups(axes, length),
            Action::Reduce(reduce) => Self::Fold(Folding { axes: reduce.axes, keepdims: reduce.keepdims }),
            Action::Series(series) => Self::Series(series.back),
            _ => Self::Map,
        }
    }

    /// Whether a stage of this kind can have this body.
    pub fn suits(self, body: &Body) -> bool {
        match self {
            Self::Map => body.folds().next().is_none() && !body.has_series(),
            Self::Fold(_) => body.folds().count() == body.outputs.len() && !body.has_phases(),
            Self::Groups(..) | Self::Filter(..) => {
                body.folds().filter(|(fold, _)| fold.scatters()).count() == body.outputs.len() && !body.has_series()
            }
            Self::Series(_) => body.folds().next().is_none() && body.has_series(),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Stage {
    pub kind: StageKind,
    pub body: Arc<Body>,
    /// The graph's node and the place for each of the body's arguments.
    pub arguments: Vec<(NodeId, Place)>,
    /// The plan's table for each of the body's.
    pub tables: Vec<TableId>,
    /// The arrays that its tables and its derived arguments lie in.
    pub roots: Vec<Place>,
    /// The node and the place for each array that the loop writes. A plain fold writes one for each of its operands,
    /// and the first is its value.
    pub results: Vec<(NodeId, Place)>,
    /// The graph's checks whose values it writes, each with that place.
    pub checks: Vec<(usize, Place)>,
    /// The shape that each result loops over. The plan may assume that they agree.
    pub domains: Vec<ShapeId>,
}

impl Stage {
    /// The arguments, then the results.
    #[inline]
    pub fn operands(&self) -> impl Iterator<Item = &(NodeId, Place)> {
        self.arguments.iter().chain(&self.results)
    }
}
