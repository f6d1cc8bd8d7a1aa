//! The typed program: a hash-consed arena in which every promotion is an explicit cast.
//!
//! Operands come before their users, so every pass is a loop over the ids. Rewrites add nodes and move the outputs;
//! what they leave behind is unreachable, and harmless.

mod accumulator;
mod annotation;
mod arena;
mod conditions;
mod conventions;
mod extents;
mod extract;
mod join;
mod key_fold;
mod node;
mod phases;
mod shapes;
mod signature;
mod source;
mod source_of_derived;
mod specialisation;
mod subscript;
mod verify;

pub(crate) use accumulator::{Accumulator, Rules, identity};
pub use annotation::{Annotation, AxisLabel, Clock, Description, ResultAxis};
pub(crate) use arena::{Graph, Measure, Output};
pub(crate) use conditions::{Check, Precondition, Requirement};
pub use conventions::Conventions;
pub(crate) use conventions::{Outcome, Storage};
pub(crate) use extents::Extents;
pub(crate) use join::{Beyond, Join, JoinId, Stretch};
pub(crate) use key_fold::KeyFold;
pub(crate) use node::{
    Action, ArgReduction, Body, BodyId, Fault, Fold, Iteration, Lookup, Node, NodeId, Reduce, Scan, Serial, Series,
    Statistic,
};
pub(crate) use phases::{Link, Phases, Task, TilePhase};
pub(crate) use shapes::{JoinOf, Shape, ShapeId, ShapeRule, Shapes};
pub use signature::{InputType, Signature};
pub(crate) use signature::{Nulls, Type};
pub(crate) use source::{iterate_call, scan_call};
pub(crate) use specialisation::{Assumptions, Reliance, Specialisation};
pub(crate) use subscript::{Bound, Subscript, SubscriptId, Window};
pub(crate) use verify::{verify_body, verify_graph};
