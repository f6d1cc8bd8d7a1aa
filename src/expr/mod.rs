//! The vocabulary (dtypes, scalars, the op table) and what the user wrote. Nothing here knows the inputs' types.

mod bindings;
mod builder;
mod calendar;
mod calls;
mod dtype;
mod dtype_codes;
mod lexer;
mod names;
mod op;
mod operators;
mod parser;
mod printer;
mod program;
mod reduction;
mod scalar;
mod scalar_text;
mod suggestions;
mod time_literals;
mod time_unit;
mod weak;

pub use bindings::Variable;
pub(crate) use builder::Hashed;
pub use builder::{_1, _2, _3, _4, _5, _6, _7, _8, Expr};
pub(crate) use calendar::NAT;
pub use dtype::{DType, Element};
pub(crate) use dtype::{Kind, LOOSE_TYPE_NAMES};
pub(crate) use names::{looks_like_placeholder, normal_name, placeholder_named};
pub(crate) use op::{Builtin, Meaning, Op, Typing, bitwise_ops, float_ops, integer_ops, logical_ops, number_ops};
pub(crate) use parser::Dialect;
pub(crate) use program::{Adaptation, Form, Program, ReductionCall, Term, TermId, TimeLiteral};
pub(crate) use reduction::Reduction;
pub use scalar::Scalar;
pub(crate) use suggestions::did_you_mean;
pub use time_unit::TimeUnit;
pub(crate) use weak::Weak;
