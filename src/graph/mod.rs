//! The typed program: a hash-consed arena in which every promotion is an explicit cast.
//!
//! Operands come before their users, so every pass is a loop over the ids. Rewrites add nodes and move the outputs;
//! what they leave behind is unreachable, and harmless.

mod arena;
mod conditions;
mod extents;
mod extract;
mod node;
mod scout;
mod shapes;
mod signature;
mod source;
mod source_of_derived;
mod subscript;
mod verify;

pub(crate) use arena::{Graph, Output};
pub(crate) use conditions::{Check, Demand, Rule};
pub(crate) use extents::Extents;
pub(crate) use node::{Action, Body, BodyId, Contest, Fold, Lookup, Node, NodeId, Reduce};
pub(crate) use scout::Scout;
pub(crate) use shapes::{Shape, ShapeId, ShapeRule, Shapes};
pub use signature::{InputType, Signature};
pub(crate) use signature::{Nulls, Type};
pub(crate) use subscript::{Bound, Subscript, SubscriptId, Window};
pub(crate) use verify::{verify_body, verify_graph};
