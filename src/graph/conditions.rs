//! What must hold in a call, beyond that shapes broadcast. Nothing is written unless it all does.

use super::{Bound, Fault, NodeId, ShapeId};
use crate::error::{Error, Span, error};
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
    /// This axis of a shape, counted back from the last, meets a labelled axis of one element, which isn't broadcast.
    MeetsOneLabel(ShapeId, usize),
    /// An iteration may take so many steps, which mustn't be negative.
    Steps(Bound),
    /// A mask has the first axes of the array that it filters.
    Filters {
        mask: ShapeId,
        array: ShapeId,
    },
    /// The least value of a plain integer, which is the argument of this `name`.
    AtLeast {
        bound: Bound,
        least: i128,
        name: &'static str,
    },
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
    /// The value is the greatest key that has no place in this shape, or the least `i64` if there is none.
    Keys(ShapeId),
    /// The value is whether any element has this fault, which must be false.
    Never(Fault),
    /// The value is whether `where` leaves some result of this reduction nothing to fold, which must be false.
    HasElements(NodeId),
}

impl Fault {
    pub fn error(self) -> Error {
        match self {
            Self::Warning(warning) => error!(Value, "{warning}"),
            Self::NegativePower => error!(Value, "an integer can't be raised to a negative power")
                .with_help("make one of them a float, as in `10.0 ** n`; `Pow` truncates toward zero"),
            Self::Overflow(function, dtype) => {
                error!(Value, "`{function}` overflows: a time is beyond what {dtype} holds")
                    .with_help("cast the operands to a coarser unit")
            }
            Self::Index(_) | Self::EarlierIndex(_) => error!(Index, "an index is out of range"),
            Self::Key(_) => error!(Index, "a key is out of range"),
            Self::Other(text) => error!(Value, "{text}"),
        }
    }
}
