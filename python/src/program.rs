//! `mapfuse.Program`: a parsed program with its options. Its kernels live in the library's cache.

use std::sync::Arc;

use mapfuse::{Emit, Input, Kernel, Options, Signature, compat};
use pyo3::exceptions::{PyKeyError, PyTypeError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};

use crate::call::{self, Conventions, Inputs, Results, Values};
use crate::errors::{Failure, raise};
use crate::parsed::{Dialect, Parsed, Variable};

/// A program that is ready to be called. `mapfuse.compile` makes one.
///
/// Call it with a mapping, with keywords, or with both; only the names that it uses are looked up. `out` is an array,
/// or a tuple with one for each output, and may overlap the inputs. Each new combination of dtypes and ranks is
/// compiled on first use.
#[pyclass(frozen, module = "mapfuse")]
pub struct Program {
    parsed: Arc<Parsed>,
    options: Options,
}

/// The module asks for it as it loads, for the reason that [`prepare`](crate::arrays::prepare) gives.
pub fn out_keyword(py: Python<'_>) -> &Bound<'_, PyString> {
    intern!(py, "out")
}

impl Program {
    fn blame(&self, failure: impl Into<Failure>) -> PyErr {
        failure.into().in_text(&self.parsed.text)
    }

    /// Each variable's value, from the first of `mappings` that has it.
    #[inline]
    fn look_up<'py>(&self, mappings: &[Option<&Bound<'py, PyAny>>]) -> PyResult<Values<'_, 'py>> {
        let mut values = Values::new();
        self.look_up_into(mappings, &mut values)?;
        Ok(values)
    }

    /// Filling the caller's list spares a small call a copy of it.
    #[inline]
    fn look_up_into<'a, 'py>(
        &'a self,
        mappings: &[Option<&Bound<'py, PyAny>>],
        values: &mut Values<'a, 'py>,
    ) -> PyResult<()> {
        for variable @ Variable { name, key, is_optional } in &self.parsed.variables {
            let find = |mapping: &&Bound<'py, PyAny>| match mapping.cast_exact::<PyDict>() {
                Ok(dict) => dict.get_item(key).transpose(),
                Err(_) => Some(mapping.get_item(key)).filter(|found| {
                    !found.as_ref().is_err_and(|error| error.is_instance_of::<PyKeyError>(mapping.py()))
                }),
            };
            match mappings.iter().flatten().find_map(find) {
                Some(value) => values.push((variable, value?)),
                None if *is_optional => {}
                None => return Err(raise("UnknownNameError", format!("no value is given for `{name}`"))),
            }
        }
        Ok(())
    }

    /// Runs plain arrays and numbers here, and hands anything else to Python to convert.
    #[inline]
    fn dispatch<'py>(
        this: &Bound<'py, Self>,
        mappings: &[Option<&Bound<'py, PyAny>>],
        out: Option<&Bound<'py, PyAny>>,
        conventions: Conventions<'_>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, program) = (this.py(), this.get());
        let mut values = Values::new();
        program.look_up_into(mappings, &mut values)?;
        let mut inputs = Inputs::new();
        let mut results = Results::new();
        if conventions.order != "A" && call::targets(out, &mut results) && call::read(&values, &mut inputs)? {
            let (parsed, options) = (&*program.parsed, &program.options);
            let run = |kernel: &Kernel| call::run(py, parsed, options, kernel, &inputs, &mut results, conventions);
            let outcome = parsed.with_kernel(&inputs, options, run).map_err(Failure::from).flatten();
            return outcome.map_err(|failure| program.blame(failure));
        }
        py.import("mapfuse._foreign")?
            .call_method1("call", (this, as_dict(py, &values)?, out, conventions.order, conventions.casting))
    }
}

fn as_dict<'py>(py: Python<'py>, values: &Values<'_, 'py>) -> PyResult<Bound<'py, PyDict>> {
    let dict = PyDict::new(py);
    values.iter().try_for_each(|(variable, value)| dict.set_item(&variable.key, value))?;
    Ok(dict)
}

#[pymethods]
impl Program {
    #[new]
    #[pyo3(signature = (text, *, fast_math=false, fusion="auto", vector_bits=None, simplify=true, threads=None))]
    fn new(
        py: Python<'_>,
        text: &str,
        fast_math: bool,
        fusion: &str,
        vector_bits: Option<i64>,
        simplify: bool,
        threads: Option<i64>,
    ) -> PyResult<Self> {
        let parse = || -> mapfuse::Result<_> {
            let mut options = Options::default().fast_math(fast_math).fusion(fusion.parse()?).simplify(simplify);
            options.vector_bits = vector_bits.map(|bits| bits.try_into().unwrap_or(0));
            options.threads = threads.map(|threads| threads.try_into().unwrap_or(0));
            options.validate()?;
            Ok(Self { parsed: Parsed::cached(py, text, Dialect::Own)?, options })
        };
        parse().map_err(|error| Failure::from(error).in_text(text))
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
        let mut mappings = [keywords.map(Bound::as_any), mapping.as_ref()];
        let without_out = match keywords
            .filter(|_| out.is_some() && program.parsed.variables.iter().any(|variable| variable.name == "out"))
        {
            Some(keywords) => Some(keywords.copy().and_then(|copy| copy.del_item("out").map(|()| copy.into_any()))?),
            None => None,
        };
        mappings[0] = without_out.as_ref().or(mappings[0]);
        Self::dispatch(this, &mappings, out.as_ref().filter(|out| !out.is_none()), Conventions::USUAL)
    }

    /// What the compiler does with the program for these values, as text. Nothing is run or computed.
    #[pyo3(signature = (mapping=None, /, **values))]
    fn explain<'py>(
        &self,
        py: Python<'py>,
        mapping: Option<&Bound<'py, PyAny>>,
        values: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<String> {
        let given = as_dict(py, &self.look_up(&[values.map(Bound::as_any), mapping])?)?;
        let plain = py.import("mapfuse._foreign")?.call_method1("stand_ins", (given,))?;
        let (values, mut inputs) = (self.look_up(&[Some(&plain)])?, Inputs::new());
        call::read(&values, &mut inputs)?;
        let signature = Signature::new(inputs.iter().map(Input::input_type));
        let report =
            || mapfuse::explain(&self.parsed.expr, &signature, &self.options)?.with_inputs(&inputs)?.emit(Emit::Report);
        report().map_err(|error| self.blame(error))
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
        let (dict, options) = (PyDict::new(py), &self.options);
        dict.set_item("fast_math", options.fast_math)?;
        dict.set_item("fusion", format!("{:?}", options.fusion).to_lowercase())?;
        dict.set_item("vector_bits", options.vector_bits)?;
        dict.set_item("simplify", options.simplify)?;
        dict.set_item("threads", options.threads)?;
        Ok(dict)
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        this.py().import("mapfuse._pickling")?.call_method1("reduce", (this,))
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("mapfuse.Program({})", PyString::new(py, &self.parsed.text).repr()?))
    }

    fn _evaluate<'py>(
        this: &Bound<'py, Self>,
        first: &Bound<'py, PyAny>,
        second: Option<&Bound<'py, PyAny>>,
        out: Option<&Bound<'py, PyAny>>,
        order: &str,
        casting: &str,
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
        Self::dispatch(this, &[Some(first), second], out, Conventions { order, casting })
    }

    fn _look_up<'py>(
        &self,
        first: &Bound<'py, PyAny>,
        second: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyDict>> {
        as_dict(first.py(), &self.look_up(&[Some(first), second])?)
    }

    fn _like_numexpr(&self, py: Python<'_>) -> PyResult<Self> {
        let parsed = Parsed::cached(py, &self.parsed.text, Dialect::Numexpr).map_err(|error| self.blame(error))?;
        Ok(Self { parsed, options: self.options })
    }

    /// For each output, the fields of `mapfuse._dask.Part`.
    fn _split<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let parts = compat::split_reductions(&self.parsed.expr).map_err(|error| self.blame(error))?;
        let fields = |part: compat::Part| {
            let maps: Vec<_> = part
                .maps
                .into_iter()
                .map(|map| Self { parsed: Parsed::new(py, map.to_string(), map), options: self.options })
                .collect();
            (maps, part.reduction, part.axes, part.keepdims, part.keywords).into_pyobject(py).map(Bound::into_any)
        };
        parts.into_iter().map(fields).collect()
    }
}
