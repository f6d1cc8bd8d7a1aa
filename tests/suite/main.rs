//! The library and the command line, tested from outside. One binary keeps the linking short.

#[path = "../support/agreement.rs"]
mod agreement;
#[path = "../support/programs.rs"]
mod programs;
#[path = "../support/random.rs"]
mod random;

mod api;
#[cfg(feature = "arrow")]
mod arrow;
mod blocks;
#[cfg(feature = "cli")]
mod cli;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod codegen_examples;
mod codelets;
mod complex_and_time;
mod conformance;
mod definitions;
mod encodings;
#[cfg(feature = "cli")]
mod files;
#[cfg(feature = "cli")]
mod folder;
#[cfg(unix)]
mod guard_pages;
mod hosts;
mod indexing;
mod iteration;
mod language;
mod layouts;
mod limits;
#[cfg(feature = "cli")]
mod manual;
mod misreadings;
mod missing;
mod no_answer;
mod prepared;
mod properties;
#[cfg(any(target_arch = "x86_64", feature = "test-build"))]
mod ranges;
mod reductions;
mod shrinking;
mod simplifier;
mod snapshots;
mod tiles;

use mapfuse::{Array, DType, Input, Scalar};

fn array(dtype: DType, shape: &[usize], values: impl IntoIterator<Item = impl Into<Scalar>>) -> Array {
    Array::from_scalars(dtype, shape, &values.into_iter().map(Into::into).collect::<Vec<_>>()).unwrap()
}

fn evaluate<'a>(text: &str, inputs: impl IntoIterator<Item = impl Into<Input<'a>>>) -> mapfuse::Result<Array> {
    mapfuse::map(&text.parse()?, inputs)
}

/// The dtype and the elements, as in `i8 1 -2`.
fn shown(array: &Array) -> String {
    array.scalars().fold(array.dtype().to_string(), |text, value| format!("{text} {value}"))
}
