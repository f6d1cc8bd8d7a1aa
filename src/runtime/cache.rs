//! The bounded caches of kernels and of parsed text. An evicted kernel lives on while anyone holds or runs it.

use std::hash::{Hash, Hasher};
use std::sync::LazyLock;

use quick_cache::{Equivalent, Weighter};

use super::bounded::{Bounded, BySize};
use super::{Input, Kernel};
use crate::error::Result;
use crate::expr::{Expr, Hashed};
use crate::graph::InputType;
use crate::options::Options;

#[derive(Clone, PartialEq, Eq)]
struct Key(Hashed, Vec<InputType>, Options);

/// A key that borrows from a call, so that finding a kernel allocates nothing.
struct Lookup<'a>(&'a Hashed, &'a [Input<'a>], &'a Options);

fn hash_key(state: &mut impl Hasher, program: &Hashed, inputs: impl Iterator<Item = InputType>, options: &Options) {
    (program, options).hash(state);
    inputs.for_each(|input| (input.ty, input.rank, input.varying).hash(state));
}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        hash_key(state, &self.0, self.1.iter().cloned(), &self.2);
    }
}

impl Hash for Lookup<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        hash_key(state, self.0, self.1.iter().map(Input::unnamed_type), self.2);
    }
}

impl Equivalent<Key> for Lookup<'_> {
    fn equivalent(&self, Key(program, inputs, options): &Key) -> bool {
        let same = |(given, known): (&Input<'_>, &InputType)| {
            let own = given.unnamed_type();
            (own.ty, own.rank, own.varying, given.name) == (known.ty, known.rank, known.varying, known.name())
        };
        (self.0, self.2, self.1.len()) == (program, options, inputs.len()) && self.1.iter().zip(inputs).all(same)
    }
}

impl Weighter<Key, Kernel> for BySize {
    fn weight(&self, key: &Key, _: &Kernel) -> u64 {
        Self::of(key.0.program.terms.len() + key.1.len())
    }
}

impl Weighter<String, Expr> for BySize {
    fn weight(&self, text: &String, _: &Expr) -> u64 {
        Self::of(text.len() / 4)
    }
}

/// The kernel for a call. Sizes, strides and scalar values are no part of the key.
pub(crate) fn kernel_for(expr: &Expr, inputs: &[Input<'_>], options: &Options) -> Result<Kernel> {
    static KERNELS: Bounded<Key, Kernel> = LazyLock::new(BySize::cache);
    let program = expr.hashed();
    if let Some(kernel) = KERNELS.get(&Lookup(&program, inputs, options)) {
        return Ok(kernel);
    }
    let key = Key(program, inputs.iter().map(Input::input_type).collect(), *options);
    let kernel = Kernel::plan(expr, &key.1, options)?;
    KERNELS.insert(key, kernel.clone());
    Ok(kernel)
}

/// Parses `text`, unless that was done lately.
pub(crate) fn parse_cached(text: &str) -> Result<Expr> {
    static PROGRAMS: Bounded<String, Expr> = LazyLock::new(BySize::cache);
    PROGRAMS
        .get(text)
        .map_or_else(|| text.parse().inspect(|expr: &Expr| PROGRAMS.insert(text.into(), expr.clone())), Ok)
}
