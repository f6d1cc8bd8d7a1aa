//! Compiles an array expression, known only at run time, into one native loop in about a millisecond. Types and shapes
//! follow NumPy's rules, and arithmetic has its bits. Elementary functions and float sums may differ in the last ones.
//!
//! # A first program
//!
//! [`map`] compiles on first use, and keeps the kernel in a cache.
//!
//! ```
//! let (a, b) = (vec![3.0_f32, 5.0], vec![4.0_f32, 12.0]);
//! let norm = mapfuse::map(&"sqrt(a*a + b*b)".parse()?, [&a, &b])?;
//! assert_eq!(norm.as_slice::<f32>()?, [5.0, 13.0]);
//! # Ok::<(), mapfuse::Error>(())
//! ```
//!
//! An [`Expr`] can also be built with Rust's operators. [`map_into`] and [`map_in_place`] write where you say.
//!
//! ```
//! use mapfuse::{_1, _2};
//!
//! let mut x = vec![1_i32, 2, 3];
//! mapfuse::map_in_place(&(_1 * 10 + _2), &mut x, [&[4_i32, 5, 6]])?;
//! assert_eq!(x, [14, 25, 36]);
//! # Ok::<(), mapfuse::Error>(())
//! ```
//!
//! # Shapes and reductions
//!
//! A [`View`] gives a slice any shape and strides. Inputs broadcast as in NumPy, and reductions fuse with the map that
//! feeds them.
//!
//! ```
//! use mapfuse::{Input, View};
//!
//! let pixels = [10_u8, 20, 30, 40, 50, 60];
//! let inputs = [Input::from(View::from(&pixels).reshape(&[2, 3])?), Input::from(&[0.5_f32, 1.0, 2.0])];
//! let brightness = mapfuse::map(&"sum(image * gains, axis=-1)".parse()?, inputs)?;
//! assert_eq!(brightness.as_slice::<f32>()?, [85.0, 190.0]);
//! # Ok::<(), mapfuse::Error>(())
//! ```
//!
//! # Kernels
//!
//! A [`Kernel`] is compiled once for a [`Signature`], with [`Options`], and may have several outputs. [`explain`] says
//! what the compiler does with a program, and [`Kernel::verify`] compares a kernel with the reference evaluator.
//!
//! A [`Dispatcher`] takes inputs of any types. Either gives a [`Prepared`] call, which tells its outputs and its
//! [`Footprint`] before it runs. A [`Run`] chooses the threads, can watch or cancel, and collects [`Warnings`].
//!
//! # Errors
//!
//! No program or argument makes this crate panic, and a kernel that starts never traps. An [`Error`] tells its
//! place in the text and a way out, and can [draw](Error::draw) both.
//!
//! ```
//! let text = "a > 1 & b > 20";
//! let error = text.parse::<mapfuse::Expr>().unwrap_err();
//! assert!(text[error.span().unwrap()].contains('&'));
//! assert!(error.help().is_some());
//! ```

mod array;
#[cfg(feature = "arrow")]
pub mod arrow;
#[doc(hidden)]
pub mod binding;
mod call;
mod check;
mod codegen;
mod codelet;
mod error;
mod eval;
mod explain;
mod expr;
mod fusion;
mod graph;
mod halo;
#[doc(hidden)]
pub mod internal;
mod kernel;
mod limits;
mod lower;
mod needed;
mod options;
mod partition;
mod plan;
mod process;
mod recording;
mod runtime;
mod shape;
mod simplify;
mod tables;
mod typing;
mod warning;

pub use array::{Array, View, ViewMut};
pub use call::{Footprint, Input, OutputLayout};
pub use check::{Difference, Verification, special_inputs, special_values};
pub use codelet::{Demangled, demangle};
pub use error::{Error, ErrorKind, Result};
pub use explain::{Emit, Explanation, Function, StageProfile, StageReport, explain, functions};
pub use expr::{_1, _2, _3, _4, _5, _6, _7, _8, DType, Definitions, Element, Expr, Scalar, TimeUnit, Variable};
pub use graph::{InputType, Signature};
pub use halo::Halo;
pub use kernel::{Dispatcher, Kernel, Prepared, map, map_in_place, map_into, map_to_vec};
pub use options::{Fusion, Options};
pub use runtime::{Progress, Run, num_threads, set_num_threads};
pub use warning::{Warning, Warnings};

/// Runs the manual's examples in Rust.
#[cfg(all(doctest, feature = "arrow"))]
#[doc = concat!(include_str!("../README.md"), include_str!("../docs/embedding.md"), include_str!("../docs/tiles.md"))]
struct Manual;
