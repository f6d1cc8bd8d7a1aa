//! `mapfuse.Program`: a parsed program with its options.

use std::sync::Arc;

use mapfuse::{Dispatcher, Emit, Options, Prepared, binding};
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};

use crate::call::{self, Conventions, Inputs, Results, Values};
use crate::errors::{Failure, raise};
use crate::lookup::{Sources, as_dict};
use crate::parsed::{Dialect, Parsed};

/// A program that is ready to be called. `mapfuse.compile` makes one.
///
/// Call it with a mapping, with keywords, or with both; only the names that it uses are looked up. `out` is an array,
/// or a tuple with one for each output, and may overlap the inputs. Each new combination of dtypes and ranks is
/// compiled on first use.
#[pyclass(frozen, module = "mapfuse")]
pub struct Program {
    pub(crate) parsed: Arc<Parsed>,
    /// The text's dispatcher, with this program's options.
    pub(crate) dispatcher: Dispatcher,
    /// The variables whose `i32`s are dates in days, as Arrow holds them.
    pub(crate) days: Vec<String>,
    /// The library of functions that it was compiled with.
    functions: Option<String>,
}

/// The module asks for it as it loads, for the reason that [`prepare`](crate::arrays::prepare) gives.
pub fn out_keyword(py: Python<'_>) -> &Bound<'_, PyString> {
    intern!(py, "out")
}

impl Program {
    fn of(parsed: Arc<Parsed>, options: &Options, functions: Option<String>) -> Self {
        Self { dispatcher: parsed.dispatcher.clone().with_options(options), parsed, days: Vec::new(), functions }
    }

    /// Another program with these options. It needs no library.
    pub fn with(&self, parsed: Arc<Parsed>) -> Self {
        Self::of(parsed, self.dispatcher.options(), None)
    }

    /// The outcome of some work with the dispatcher, as Python takes it.
    #[inline]
    pub fn finish<T>(&self, py: Python<'_>, outcome: Result<T, impl Into<Failure>>) -> PyResult<T> {
        self.parsed.weigh_again(py);
        outcome.map_err(|failure| self.blame(failure))
    }

    pub fn blame(&self, failure: impl Into<Failure>) -> PyErr {
        failure.into().in_text(&self.parsed.text)
    }

    /// Prepares the program for the values in `sources`, of which nothing lazy is computed.
    fn prepared<T>(
        &self,
        py: Python<'_>,
        sources: Sources<'_, '_>,
        ask: impl FnOnce(Prepared) -> mapfuse::Result<T>,
    ) -> PyResult<T> {
        let variables = &self.parsed.variables;
        let given = as_dict(py, &sources.values(variables)?)?;
        let plain = py.import("mapfuse._foreign")?.call_method1("stand_ins", (given,))?;
        let values = Sources { keywords: None, mappings: [Some(&plain), None] }.values(variables)?;
        let mut inputs = Inputs::new();
        call::read(&values, &mut inputs)?;
        self.finish(py, self.dispatcher.prepare(&inputs, &[]).and_then(ask))
    }

    /// Runs plain arrays and numbers here, and hands anything else to Python to convert.
    #[inline]
    fn dispatch<'py>(
        this: &Bound<'py, Self>,
        sources: Sources<'_, 'py>,
        out: Option<&Bound<'py, PyAny>>,
        conventions: Conventions<'_>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, program) = (this.py(), this.get());
        let mut values = Values::new();
        sources.fill(&program.parsed.variables, &mut values)?;
        let mut inputs = Inputs::new();
        let mut results = Results::new();
        if conventions.order != "A" && call::targets(out, &mut results) && call::read(&values, &mut inputs)? {
            return program.finish(py, call::run(py, &program.dispatcher, &inputs, &mut results, conventions));
        }
        py.import("mapfuse._foreign")?
            .call_method1("call", (this, as_dict(py, &values)?, out, conventions.order, conventions.casting))
    }
}

#[pymethods]
impl Program {
    #[new]
    #[pyo3(signature = (
        text, *, fast_math=false, fusion="auto", vector_bits=None, simplify=true, threads=None, functions=None
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn new(
        py: Python<'_>,
        text: &str,
        fast_math: bool,
        fusion: &str,
        vector_bits: Option<i64>,
        simplify: bool,
        threads: Option<i64>,
        functions: Option<String>,
    ) -> PyResult<Self> {
        let blame = |error: mapfuse::Error| Failure::from(error).in_text(text);
        let mut options = Options::default().fast_math(fast_math).simplify(simplify);
        options.fusion = fusion.parse().map_err(blame)?;
        options.vector_bits = vector_bits.map(|bits| bits.try_into().unwrap_or(0));
        options.threads = threads.map(|threads| threads.try_into().unwrap_or(0));
        options.validate().map_err(blame)?;
        let parsed = match &functions {
            Some(library) => Parsed::with_library(py, text, library)?,
            None => Parsed::cached(py, text, Dialect::Own).map_err(blame)?,
        };
        Ok(Self::of(parsed, &options, functions))
    }

    // Taking the arguments as they come saves PyO3 from building a second dict of keywords.
    #[pyo3(signature = (*args, **keywords))]
    fn __call__<'py>(
        this: &Bound<'py, Self>,
        args: &Bound<'py, PyTuple>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (mut args, program) = (args.iter().filter(|mapping| !mapping.is_none()), this.get());
        let (mapping, out) =
            (args.next(), keywords.map(|keywords| keywords.get_item(out_keyword(this.py()))).transpose()?.flatten());
        if args.next().is_some() {
            return Err(PyTypeError::new_err("a program takes one mapping, and otherwise keywords"));
        }
        // The keyword `out` is never an input, so an input of that name comes from the mapping.
        let keywords = keywords.filter(|keywords| keywords.len() > usize::from(out.is_some()));
        let without_out = match keywords
            .filter(|_| out.is_some() && program.parsed.variables.iter().any(|variable| variable.name == "out"))
        {
            Some(keywords) => Some(keywords.copy().and_then(|copy| copy.del_item("out").map(|()| copy.into_any()))?),
            None => None,
        };
        let keywords = without_out.as_ref().or(keywords.map(Bound::as_any));
        let sources = Sources { keywords, mappings: [mapping.as_ref(), None] };
        Self::dispatch(this, sources, out.as_ref().filter(|out| !out.is_none()), Conventions::USUAL)
    }

    /// What the compiler does with the program for these values, as text. Nothing is run or computed.
    #[pyo3(signature = (mapping=None, /, **values))]
    fn explain<'py>(
        &self,
        py: Python<'py>,
        mapping: Option<&Bound<'py, PyAny>>,
        values: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<String> {
        let sources = Sources { keywords: values.map(Bound::as_any), mappings: [mapping, None] };
        self.prepared(py, sources, |prepared| prepared.explain()?.emit(Emit::Report))
    }

    /// The program's text.
    #[getter]
    fn text(&self) -> &str {
        &self.parsed.text
    }

    /// The names that the program reads, in order of first appearance.
    #[getter]
    fn names(&self) -> Vec<&str> {
        self.parsed.variables.iter().map(|variable| variable.name.as_str()).collect()
    }

    /// The keywords of `mapfuse.compile` that made it.
    #[getter]
    fn options<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (dict, options) = (PyDict::new(py), self.dispatcher.options());
        dict.set_item("fast_math", options.fast_math)?;
        dict.set_item("fusion", format!("{:?}", options.fusion).to_lowercase())?;
        dict.set_item("vector_bits", options.vector_bits)?;
        dict.set_item("simplify", options.simplify)?;
        dict.set_item("threads", options.threads)?;
        if let Some(library) = &self.functions {
            dict.set_item("functions", library)?;
        }
        Ok(dict)
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        this.py().import("mapfuse._pickling")?.call_method1("reduce", (this,))
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("mapfuse.Program({})", PyString::new(py, &self.parsed.text).repr()?))
    }

    #[pyo3(signature = (first, second, out, order, casting, keywords=None))]
    fn _evaluate<'py>(
        this: &Bound<'py, Self>,
        first: &Bound<'py, PyAny>,
        second: Option<&Bound<'py, PyAny>>,
        out: Option<&Bound<'py, PyAny>>,
        order: &str,
        casting: &str,
        keywords: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let orders = ["K", "C", "F", "A"];
        let order = orders
            .into_iter()
            .find(|known| known.eq_ignore_ascii_case(order))
            .ok_or_else(|| raise("Error", format!("`order` must be one of {orders:?}")))?;
        let castings = ["same_kind", "no", "equiv", "safe", "unsafe"];
        if !castings.contains(&casting) {
            return Err(raise("Error", format!("`casting` must be one of {castings:?}")));
        }
        Self::dispatch(this, Sources { keywords, mappings: [Some(first), second] }, out, Conventions { order, casting })
    }

    #[pyo3(signature = (first, second, keywords=None))]
    fn _look_up<'py>(
        &self,
        first: &Bound<'py, PyAny>,
        second: Option<&Bound<'py, PyAny>>,
        keywords: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let sources = Sources { keywords, mappings: [Some(first), second] };
        as_dict(first.py(), &sources.values(&self.parsed.variables)?)
    }

    /// The shape of each output for these values. Nothing is run.
    fn _shapes(&self, values: &Bound<'_, PyAny>) -> PyResult<Vec<Vec<usize>>> {
        let sources = Sources { keywords: None, mappings: [Some(values), None] };
        self.prepared(values.py(), sources, |prepared| {
            Ok(prepared.outputs().map(|output| output.shape.into()).collect())
        })
    }

    /// For each output, the position in `zoned` of the variable whose time zone it keeps.
    fn _zones(&self, naive: Vec<String>, zoned: Vec<String>) -> PyResult<Vec<Option<usize>>> {
        let [naive, zoned] = [&naive, &zoned].map(|names| names.iter().map(String::as_str).collect::<Vec<_>>());
        binding::output_zones(self.parsed.expr(), &naive, &zoned).map_err(|error| self.blame(error))
    }

    /// The variables that are subscripted and those that are only tables, unless the program pairs all elements.
    fn _unpaired(&self) -> Option<(Vec<String>, Vec<String>)> {
        binding::unpaired_variables(self.parsed.expr()).map(|unpaired| (unpaired.subscripted, unpaired.tables))
    }

    #[staticmethod]
    fn _like_numexpr(py: Python<'_>, text: &str, threads: usize) -> PyResult<Self> {
        let parsed = Parsed::cached(py, text, Dialect::Numexpr).map_err(|error| Failure::from(error).in_text(text))?;
        Ok(Self::of(parsed, &Options::default().threads(threads), None))
    }
}
