//! What must hold in a call, beyond that shapes broadcast. Nothing is written unless it all does.

use super::{NodeId, ShapeId};
use crate::error::Span;
use crate::limits::Limit;

/// A condition on lengths.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Precondition {
    AtMost(ShapeId, Limit),
    /// A table may be empty only if nothing is taken from it.
    Filled {
        table: ShapeId,
        index: ShapeId,
    },
    /// The two coordinates of `interp`'s points must be equally many.
    SameLength(ShapeId, ShapeId),
}

/// A condition on values, which a reduction of everything sums up.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Check {
    pub node: NodeId,
    pub requirement: Requirement,
    pub span: Option<Span>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Requirement {
    /// The value is the least or the greatest of some indexes, which must lie within a 1-d array.
    Within { array: NodeId, index: ShapeId },
    /// The value is a bool, which must be false. The text says what is wrong otherwise.
    Never(&'static str),
    /// The value is whether `where` leaves some result of this reduction nothing to fold, which must be false.
    HasElements(NodeId),
}
