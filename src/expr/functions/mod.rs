//! The table of functions. Each row says what a function's parameters are for, which elements a result needs, and what
//! missing values do to it. One binder reads it, for text, the builder and a recording.
//!
//! Nothing matches on a [`Role`], a [`Reach`] or a [`NullRule`] with a wildcard. So a function of a new kind doesn't
//! compile until the parser, the typer and the partitioner each say what it means for them.

mod binder;
mod callee;
mod operators;
mod ops;
mod row;
mod table;

pub(crate) use binder::Binder;
pub(crate) use callee::{Callee, Pairwise};
pub(super) use operators::Precedence;
pub(crate) use ops::{
    Builtin, Meaning, Op, Special, Typing, bitwise_ops, float_ops, integer_ops, logical_ops, number_ops,
};
pub(crate) use row::{Garbage, NullRule, Parameter, Passing, Reach, Role};
pub(crate) use table::{Counting, Joining, Reduction, Routine, Series, Shorthand};
