//! From text to a program. Each file adds one part of the grammar to the parser in `state.rs`; start at `statements.rs`.

mod atoms;
mod calls;
mod expressions;
mod lambdas;
mod state;
mod statements;
mod steps;
mod subscripts;
mod time_literals;
mod tuples;
