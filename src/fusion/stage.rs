//! One loop of a plan, and where its operands live.

use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::eval::StepId;
use crate::expr::DType;
use crate::graph::{Body, NodeId, ShapeId};
use crate::shape::Axes;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TemporaryId(u32);
entity_impl!(TemporaryId);

/// An array that only stages see.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Temporary {
    pub dtype: DType,
    pub shape: ShapeId,
}

pub(crate) type Temporaries = PrimaryMap<TemporaryId, Temporary>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct DerivedId(u32);
entity_impl!(DerivedId);

/// An array that a call makes without a loop, such as a slice.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Derived {
    pub node: NodeId,
    /// The array that it is made from. If that is derived too, it comes earlier.
    pub base: Option<Place>,
    /// The array that its elements lie in, which isn't derived.
    pub root: Option<Place>,
}

pub(crate) type DerivedArrays = PrimaryMap<DerivedId, Derived>;

/// Where a stage reads or writes an array.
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
}

impl Place {
    pub fn temporary(self) -> Option<TemporaryId> {
        if let Self::Temporary(id) = self { Some(id) } else { None }
    }

    pub fn derived(self) -> Option<DerivedId> {
        if let Self::Derived(id) = self { Some(id) } else { None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Folding {
    pub axes: Axes,
    pub keepdims: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Stage {
    pub body: Arc<Body>,
    /// The graph's node and the place for each of the body's arguments.
    pub arguments: Vec<(NodeId, Place)>,
    /// The arrays that its derived arguments lie in.
    pub roots: Vec<Place>,
    /// The node and the place for each array that the loop writes. A fold with the user's combiner writes two: its value, and then
    /// flags that say which results have met an element. A fold for a position writes that, and then its key.
    pub results: Vec<(NodeId, Place)>,
    /// The folds whose flags must all be set afterwards, each with those flags.
    pub must_meet_elements: Vec<(NodeId, TemporaryId)>,
    /// The graph's checks whose values it writes, each with that place.
    pub checks: Vec<(usize, Place)>,
    /// The shape that each result loops over. A call in which they differ needs the cautious plan.
    pub domains: Vec<ShapeId>,
    pub folding: Option<Folding>,
}

impl Stage {
    /// The arguments, then the results.
    #[inline]
    pub fn operands(&self) -> impl Iterator<Item = &(NodeId, Place)> {
        self.arguments.iter().chain(&self.results)
    }
}
