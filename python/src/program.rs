//! `mapfuse.Program`: a parsed program with its options.

use std::sync::Arc;

use mapfuse::{Dispatcher, Expr, Options};
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};

use crate::call::{self, Inputs, OutputRules, Results, Values};
use crate::errors::{Failure, raise};
use crate::lookup::{Sources, as_dict};
use crate::parsed::{Dialect, Parsed};
use crate::python_half::{self, Member};

/// A program that is ready to be called. `mapfuse.compile` makes one.
///
/// Call it with a mapping, with keywords, or with both; each keyword must name a variable. `out` is an array,
/// or a tuple with one for each output, and may overlap the inputs. Each new combination of dtypes and ranks is
/// compiled on first use.
#[pyclass(frozen, module = "mapfuse")]
pub struct Program {
    pub(crate) parsed: Arc<Parsed>,
    /// The text's dispatcher, with this program's options.
    pub(crate) dispatcher: Dispatcher,
    /// The library of functions that it was compiled with.
    functions: Option<String>,
}

/// The module asks for it as it loads, for the reason that [`prepare`](crate::arrays::prepare) gives.
pub fn out_keyword(py: Python<'_>) -> &Bound<'_, PyString> {
    intern!(py, "out")
}

impl Program {
    fn of(parsed: Arc<Parsed>, options: &Options, functions: Option<String>) -> Self {
        Self { dispatcher: parsed.dispatcher.clone().with_options(options), parsed, functions }
    }

    /// A part of this program, with its options. It reaches other processes as its text, so it is that here too.
    pub fn part(&self, py: Python<'_>, expr: &Expr) -> PyResult<Self> {
        let text = expr.to_string();
        let parsed = Parsed::cached(py, &text, Dialect::Own).map_err(|error| Failure::from(error).in_text(&text))?;
        Ok(Self::of(parsed, self.dispatcher.options(), None))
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

    /// Runs plain arrays and numbers here, and hands anything else to Python to convert.
    #[inline]
    fn dispatch<'py>(
        this: &Bound<'py, Self>,
        sources: Sources<'_, 'py>,
        out: Option<&Bound<'py, PyAny>>,
        rules: OutputRules<'_>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, program) = (this.py(), this.get());
        let mut values = Values::new();
        sources.fill(&program.parsed.variables, &mut values)?;
        let mut inputs = Inputs::new();
        let mut results = Results::new();
        let is_plain = rules.order != "A" && !program.parsed.makes_missing_values;
        if is_plain
            && call::targets(out, &mut results)
            && call::read(values.iter().map(|(variable, value)| (*variable, value)), &mut inputs)?
        {
            return program.finish(py, call::run(py, &program.dispatcher, &inputs, &mut results, rules));
        }
        python_half::call(py, Member::Call, (this, as_dict(py, &values)?, out, rules.order, rules.casting))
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
        let mut args = args.iter().filter(|mapping| !mapping.is_none());
        let mapping = args.next();
        let out = keywords.map(|keywords| keywords.get_item(out_keyword(this.py()))).transpose()?.flatten();
        if args.next().is_some() {
            return Err(PyTypeError::new_err("a program takes one mapping, and otherwise keywords"));
        }
        let sources = Sources { keywords, has_out: out.is_some(), mappings: [mapping.as_ref(), None] };
        Self::dispatch(this, sources, out.as_ref().filter(|out| !out.is_none()), OutputRules::USUAL)
    }

    /// What the compiler does with the program for these values, as text. Nothing is run or computed.
    #[pyo3(signature = (mapping=None, /, **values))]
    fn explain<'py>(
        this: &Bound<'py, Self>,
        mapping: Option<&Bound<'py, PyAny>>,
        values: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let sources = Sources { keywords: values, has_out: false, mappings: [mapping, None] };
        let given = as_dict(this.py(), &sources.values(&this.get().parsed.variables)?)?;
        python_half::call(this.py(), Member::Explain, (this, given))
    }

    /// A built-in function that takes these variables by position, and `out=`. It is the quickest way to call a program.
    #[pyo3(signature = (*names))]
    fn as_function<'py>(this: &Bound<'py, Self>, names: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyAny>> {
        python_half::call(this.py(), Member::AsFunction, (this, names))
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
        let dict = PyDict::new(py);
        let options = self.dispatcher.options();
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
        keywords: Option<&Bound<'py, PyDict>>,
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
        Self::dispatch(
            this,
            Sources { keywords, has_out: false, mappings: [Some(first), second] },
            out,
            OutputRules { order, casting },
        )
    }

    #[pyo3(signature = (first, second, keywords=None))]
    fn _look_up<'py>(
        &self,
        first: &Bound<'py, PyAny>,
        second: Option<&Bound<'py, PyAny>>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let sources = Sources { keywords, has_out: false, mappings: [Some(first), second] };
        as_dict(first.py(), &sources.values(&self.parsed.variables)?)
    }

    /// The name that the text has assigned each output to, or `None`.
    #[getter]
    fn _output_names<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.parsed.output_names)
    }

    /// The variables that are keys of groups, and otherwise only indexes.
    #[getter]
    fn _keys<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.parsed.keys)
    }

    #[staticmethod]
    fn _like_numexpr(py: Python<'_>, text: &str, threads: usize) -> PyResult<Self> {
        let parsed = Parsed::cached(py, text, Dialect::Numexpr).map_err(|error| Failure::from(error).in_text(text))?;
        Ok(Self::of(parsed, &Options::default().threads(threads), None))
    }
}
