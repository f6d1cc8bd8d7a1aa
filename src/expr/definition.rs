//! Functions that a text defines with `lambda`, and libraries of them.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Program;

/// A function's body, in which the functions that it calls are inlined already.
#[derive(Debug)]
pub(super) struct Definition {
    /// Its first terms stand for the parameters, and its output is the function's value.
    pub body: Program,
    pub arity: usize,
}

/// A library of functions that a host gives its users: a text of `name = lambda …: …` statements.
///
/// ```
/// use mapfuse::{Definitions, Expr};
///
/// let library: Definitions = "smooth = lambda t: t*t*(3 - 2*t)".parse()?;
/// let expr = Expr::parse_with("smooth(x) + 1", &library)?;
/// assert_eq!(mapfuse::map(&expr, [&[0.5_f32]])?.as_slice::<f32>()?, [1.5]);
/// # Ok::<(), mapfuse::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Definitions(pub(super) Arc<FxHashMap<Box<str>, Arc<Definition>>>);
