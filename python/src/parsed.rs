//! Parsed programs, in a cache by their text. `evaluate` meets the same text again and again.
//!
//! The cache is used only with the interpreter's lock, and calls no Python code, so `fork` never finds it locked.

use std::sync::{Arc, LazyLock, Mutex};

use mapfuse::{Definitions, Expr, Input, Kernel, Options, compat};
use pyo3::prelude::*;
use pyo3::types::PyString;
use quick_cache::sync::Cache;
use quick_cache::{OptionsBuilder, Weighter};

use crate::errors::Failure;

/// What an entry weighs beside its text, in bytes of text.
const ENTRY_WEIGHT: u64 = 1024;
const ENTRIES: usize = 1024;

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
    pub expr: Expr,
    pub variables: Vec<Variable>,
    /// The kernel of the last call, which the next one likely needs too.
    last: Mutex<Option<(Options, Kernel)>>,
}

/// Whose reading of a text is meant.
#[derive(Clone, Copy)]
pub enum Dialect {
    Own,
    Numexpr,
}

#[derive(Clone)]
struct ByLength;

impl Weighter<String, Arc<Parsed>> for ByLength {
    fn weight(&self, text: &String, _: &Arc<Parsed>) -> u64 {
        ENTRY_WEIGHT + text.len() as u64
    }
}

type Programs = Cache<String, Arc<Parsed>, ByLength>;

fn new_cache() -> Programs {
    let mut options = OptionsBuilder::new();
    // With one shard, a long text fits.
    options.shards(1).estimated_items_capacity(ENTRIES).weight_capacity(ENTRY_WEIGHT * ENTRIES as u64);
    let options = options.build().unwrap_or_else(|_| unreachable!("both capacities are set"));
    Cache::with_options(options, ByLength, Default::default(), Default::default())
}

impl Parsed {
    pub fn new(py: Python<'_>, text: String, expr: Expr) -> Arc<Self> {
        let variable = |mapfuse::Variable { name, normal_name, is_optional, .. }| Variable {
            normal_key: normal_name.map(|name| PyString::intern(py, &name).unbind()),
            key: PyString::intern(py, &name).unbind(),
            name,
            is_optional,
        };
        Arc::new(Self {
            text,
            variables: expr.variables().into_iter().map(variable).collect(),
            expr,
            last: Mutex::default(),
        })
    }

    /// Calls `work` with the kernel for these inputs. A call that finds the last one in use asks the library's cache.
    #[inline]
    pub fn with_kernel<T>(
        &self,
        inputs: &[Input<'_>],
        options: &Options,
        work: impl FnOnce(&Kernel) -> T,
    ) -> mapfuse::Result<T> {
        let (mut held, mut own) = (self.last.try_lock().ok(), None);
        let (_, kernel) = match held.as_deref_mut().unwrap_or(&mut own) {
            Some(last) if last.0 == *options && last.1.is_for(inputs) => last,
            other => other.insert((*options, Kernel::cached(&self.expr, inputs, options)?)),
        };
        Ok(work(kernel))
    }

    /// A text that may call the functions of a `library`, which is a text too.
    pub fn with_library(py: Python<'_>, text: &str, library: &str) -> PyResult<Arc<Self>> {
        let library: Definitions = library.parse().map_err(|error| Failure::from(error).in_text(library))?;
        let expr = Expr::parse_with(text, &library).map_err(|error| Failure::from(error).in_text(text))?;
        Ok(Self::new(py, text.into(), expr))
    }

    pub fn cached(py: Python<'_>, text: &str, dialect: Dialect) -> mapfuse::Result<Arc<Self>> {
        static CACHES: [LazyLock<Programs>; 2] = [const { LazyLock::new(new_cache) }; 2];
        let cache = &CACHES[dialect as usize];
        if let Some(parsed) = cache.get(text) {
            return Ok(parsed);
        }
        let expr = match dialect {
            Dialect::Own => text.parse()?,
            Dialect::Numexpr => compat::parse_numexpr(text)?,
        };
        let parsed = Self::new(py, text.into(), expr);
        cache.insert(text.into(), parsed.clone());
        Ok(parsed)
    }
}
