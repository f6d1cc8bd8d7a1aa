//! The `lambda`s that a call applies again and again, and the states that they carry.

mod iteration;
mod lambdas;
mod state;

pub(super) use iteration::iterate;
pub(super) use lambdas::{Step, settled_state};
pub(super) use state::{Fields, Parameters, fields_of, whole};
