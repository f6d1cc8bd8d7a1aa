//! Parsed programs, in a cache by their text. `evaluate` meets the same text again and again.
//!
//! The cache is used only with the interpreter's lock, and calls no Python code, so `fork` never finds it locked.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use mapfuse::{Definitions, Dispatcher, Expr, Options, binding};
use pyo3::prelude::*;
use pyo3::types::PyString;
use quick_cache::sync::Cache;
use quick_cache::{Equivalent, OptionsBuilder, Weighter};

use crate::errors::Failure;

/// What an entry weighs beside its text, in bytes of text.
const ENTRY_WEIGHT: u64 = 1024;
const ENTRIES: usize = 1024;
const CAPACITY: u64 = ENTRY_WEIGHT * ENTRIES as u64;
/// What each unit of a dispatcher's weight counts as.
const OPERATION_WEIGHT: u64 = 4;

static PROGRAMS: LazyLock<Cache<Key<String>, Arc<Parsed>, BySize>> = LazyLock::new(|| {
    let mut options = OptionsBuilder::new();
    // With one shard, a long text fits.
    options.shards(1).estimated_items_capacity(ENTRIES).weight_capacity(CAPACITY);
    let options = options.build().unwrap_or_else(|_| unreachable!("both capacities are set"));
    Cache::with_options(options, BySize, Default::default(), Default::default())
});

pub struct Variable {
    pub name: String,
    pub key: Py<PyString>,
    /// The key under which Python stores a variable of this name, if that is another.
    pub normal_key: Option<Py<PyString>>,
    /// Whether it has a value of its own, as `pi` does.
    pub is_optional: bool,
}

pub struct Parsed {
    pub text: String,
    /// Holds the plans of every `Program` of this text, whatever their options.
    pub dispatcher: Dispatcher,
    pub variables: Vec<Variable>,
    pub output_names: Vec<Option<String>>,
    pub keys: Vec<String>,
    /// Whether a result may be missing even if no input is.
    pub makes_missing_values: bool,
    /// The dialect that the cache holds it under, if it does.
    cached_as: Option<Dialect>,
    /// The dispatcher's weight when the cache last weighed it.
    weighed: AtomicUsize,
}

/// Whose reading of a text is meant.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Dialect {
    Own,
    Numexpr,
}

#[derive(PartialEq, Eq, Hash)]
struct Key<Text>(Text, Dialect);

impl Equivalent<Key<String>> for Key<&str> {
    fn equivalent(&self, Key(text, dialect): &Key<String>) -> bool {
        self.0 == text && self.1 == *dialect
    }
}

#[derive(Clone)]
struct BySize;

impl Weighter<Key<String>, Arc<Parsed>> for BySize {
    fn weight(&self, _: &Key<String>, parsed: &Arc<Parsed>) -> u64 {
        let plans = OPERATION_WEIGHT * parsed.weighed.load(Relaxed) as u64;
        // An entry that outweighed the cache would be refused, and parsed again at each use.
        (ENTRY_WEIGHT + parsed.text.len() as u64 + plans).min(CAPACITY / 2)
    }
}

impl Parsed {
    fn new(py: Python<'_>, text: &str, expr: &Expr, cached_as: Option<Dialect>) -> Arc<Self> {
        let variable = |mapfuse::Variable { name, normal_name, is_optional, .. }| Variable {
            normal_key: normal_name.map(|name| PyString::intern(py, &name).unbind()),
            key: PyString::intern(py, &name).unbind(),
            name,
            is_optional,
        };
        Arc::new(Self {
            text: text.into(),
            variables: expr.variables().into_iter().map(variable).collect(),
            output_names: expr.output_names(),
            keys: binding::key_variables(expr),
            makes_missing_values: binding::makes_missing_values(expr),
            dispatcher: Dispatcher::new(expr, &Options::default()).casting_outputs(),
            cached_as,
            weighed: AtomicUsize::new(0),
        })
    }

    /// A text that may call the functions of a `library`, which is a text too.
    pub fn with_library(py: Python<'_>, text: &str, library: &str) -> PyResult<Arc<Self>> {
        let library: Definitions = library.parse().map_err(|error| Failure::from(error).in_text(library))?;
        let expr = Expr::parse_with(text, &library).map_err(|error| Failure::from(error).in_text(text))?;
        Ok(Self::new(py, text, &expr, None))
    }

    pub fn cached(py: Python<'_>, text: &str, dialect: Dialect) -> mapfuse::Result<Arc<Self>> {
        if let Some(parsed) = PROGRAMS.get(&Key(text, dialect)) {
            return Ok(parsed);
        }
        let expr = match dialect {
            Dialect::Own => text.parse()?,
            Dialect::Numexpr => binding::parse_numexpr(text)?,
        };
        let parsed = Self::new(py, text, &expr, Some(dialect));
        PROGRAMS.insert(Key(text.into(), dialect), parsed.clone());
        Ok(parsed)
    }

    pub fn expr(&self) -> &Expr {
        self.dispatcher.expr()
    }

    /// Has the cache weigh it again, if a call has given it a new plan.
    #[inline]
    pub fn weigh_again(self: &Arc<Self>, _: Python<'_>) {
        let weight = self.dispatcher.weight();
        if let Some(dialect) = self.cached_as.filter(|_| weight != self.weighed.load(Relaxed)) {
            // The cache asks an entry for its weight as it removes it, and must get the answer that it had.
            let key = Key(self.text.clone(), dialect);
            PROGRAMS.remove(&key);
            self.weighed.store(weight, Relaxed);
            PROGRAMS.insert(key, self.clone());
        }
    }
}
