//! The cache of planned programs.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use quick_cache::Equivalent;

use super::Input;
use super::plans::Plans;
use crate::error::Result;
use crate::expr::{Expr, Hashed};
use crate::graph::InputType;
use crate::options::Options;
use crate::process::{Cache, Weigh};

#[derive(Clone, PartialEq, Eq)]
struct Key(Hashed, Vec<InputType>, Options);

/// A key that borrows from a call, so that finding a kernel allocates nothing.
struct Lookup<'a>(&'a Hashed, &'a [Input<'a>], &'a Options);

fn hash_key(state: &mut impl Hasher, program: &Hashed, inputs: impl Iterator<Item = InputType>, options: &Options) {
    (program, options).hash(state);
    inputs.for_each(|input| (input.ty, input.rank, input.varying, input.nulls).hash(state));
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
                && own.nulls == known.nulls
        };
        (self.0, self.2, self.1.len()) == (program, options, inputs.len()) && self.1.iter().zip(inputs).all(same)
    }
}

impl Weigh for Key {
    fn nodes(&self) -> usize {
        self.0.program.terms.len() + self.1.len()
    }
}

/// The plans for a call. Sizes, strides and scalar values are no part of the key.
#[inline]
pub(super) fn cached_plans(expr: &Expr, inputs: &[Input<'_>], options: &Options) -> Result<Arc<Plans>> {
    static PLANS: Cache<Key, Arc<Plans>> = Cache::new();
    let program = expr.hashed();
    if let Some(plans) = PLANS.get(&Lookup(&program, inputs, options)) {
        return Ok(plans);
    }
    let key = Key(program, inputs.iter().map(Input::input_type).collect(), *options);
    let plans = Arc::new(Plans::new(expr, &key.1, options)?);
    PLANS.insert(key, plans.clone());
    Ok(plans)
}
