//! From text to a program. Each file adds one part of the grammar to the parser in `state.rs`; start at `statements.rs`.

mod atoms;
mod calls;
mod expressions;
mod lambdas;
mod routine_calls;
mod state;
mod statements;
mod subscripts;
mod time_literals;

pub(crate) use state::Dialect;
