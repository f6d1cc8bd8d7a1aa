//! The vocabulary (dtypes, scalars, the table of functions) and what the user wrote. Nothing here knows the inputs' types.

mod bindings;
mod builder;
mod calendar;
mod call;
mod captures;
mod definition;
mod dtype;
mod dtype_codes;
mod element;
mod functions;
mod lexer;
mod names;
mod parser;
mod pick;
mod printer;
mod program;
mod scalar;
mod scalar_text;
mod shorthands;
mod suggestions;
mod time_unit;
mod value;
mod weak;

pub use bindings::Variable;
pub use builder::{_1, _2, _3, _4, _5, _6, _7, _8};
pub(crate) use calendar::NAT;
pub use definition::Definitions;
pub use dtype::DType;
pub(crate) use dtype::{Kind, LOOSE_TYPE_NAMES};
pub use element::Element;
pub(crate) use functions::{
    Binder, Builtin, Callee, Counting, Garbage, Joining, Meaning, NullRule, Op, Pairwise, Parameter, Passing, Reach,
    Reduction, Role, Routine, Series, Shorthand, Special, Typing, bitwise_ops, float_ops, integer_ops, logical_ops,
    number_ops,
};
pub(crate) use names::{looks_like_placeholder, normal_name, placeholder_named};
pub(crate) use pick::Pick;
pub(crate) use program::{Argument, Call, Dialect, Form, Lambda, Program, Term, TermId, TimeLiteral};
pub use scalar::Scalar;
pub(crate) use suggestions::did_you_mean;
pub use time_unit::TimeUnit;
pub use value::Expr;
pub(crate) use value::Hashed;
pub(crate) use weak::Weak;
