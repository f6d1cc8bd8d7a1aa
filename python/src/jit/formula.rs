//! NumPy's calls as Python's half spells them, and the callees that a copied function sees.

use mapfuse::binding::{self, ArgumentKind};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use pyo3::{PyTraverseError, PyVisit};
use smallvec::SmallVec;

use super::fallback::{Effect, Fallback, adopted};
use super::record::{record, trace_of};
use super::stand_in::Name;
use super::trace::Trace;
use super::verdicts::{Judge, Reason, Refusal, Unfused};
use super::{cuts, writes};
use crate::locked::Locked;

/// A text over placeholders, with the function of NumPy's that it stands for.
#[pyclass(frozen, module = "mapfuse._core")]
pub struct Formula {
    judge: Locked<Judge>,
    /// Whether it gives its operand as it is.
    is_copy: bool,
}

#[pymethods]
impl Formula {
    #[new]
    #[pyo3(signature = (text, real, arity, is_power=false))]
    fn new(text: String, real: Py<PyAny>, arity: usize, is_power: bool) -> Self {
        Self { is_copy: text == "_1", judge: Locked::new(Judge::new(text, real, arity, is_power)) }
    }

    /// Records the step, and gives its value. With `out`, which must have its dtype and shape, it gives that.
    ///
    /// It raises `Unfused`, and changes nothing, if NumPy must do it.
    #[pyo3(signature = (*operands, out=None))]
    fn __call__<'py>(
        &self,
        operands: &Bound<'py, PyTuple>,
        out: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = operands.py();
        let operands: SmallVec<[_; 3]> = operands.iter().collect();
        let trace = trace_of(out.iter().chain(&operands)).or_else(Trace::current);
        let trace = trace.ok_or(Refusal::Unfused(Reason::NO_LOSS))?;
        let order = out.as_ref().and_then(Name::of).map(|target| target.value().layout.order);
        let new = record(&trace, self.judge.get(py), &operands, order)?;
        match out {
            Some(target) => Ok(writes::write(&trace, new, &target, self.is_copy).map(|()| target)?),
            None => new.into_object(py, &trace),
        }
    }

    #[getter]
    pub fn real<'py>(&self, py: Python<'py>) -> Bound<'py, PyAny> {
        self.judge.get(py).real.bind(py).clone()
    }
}

impl Formula {
    /// Records the step, if one of its operands is a stand-in of a call that is running.
    #[inline]
    pub fn apply<'py>(&self, py: Python<'py>, operands: &[Bound<'py, PyAny>]) -> Result<Bound<'py, PyAny>, Refusal> {
        let trace = trace_of(operands).ok_or(Refusal::Unfused(Reason::NO_LOSS))?;
        Ok(record(&trace, self.judge.get(py), operands, None)?.into_object(py, &trace)?)
    }
}

/// What a copied function calls in place of a callee that isn't copied.
#[pyclass(frozen, module = "mapfuse._core")]
pub struct Watched {
    function: Py<PyAny>,
    /// Whether it is one of NumPy's that hand their stand-ins back to mapfuse. Any other gets real arrays.
    dispatches: bool,
    /// What it means on each count of operands without options, which spares NumPy's dispatch.
    formulas: Vec<Py<Formula>>,
}

#[pymethods]
impl Watched {
    #[new]
    fn new(function: Py<PyAny>, dispatches: bool, formulas: Vec<Py<Formula>>) -> Self {
        Self { function, dispatches, formulas }
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.function)
    }

    #[pyo3(signature = (*args, **kwargs))]
    fn __call__<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = args.py();
        let function = self.function.bind(args.py());
        if !self.dispatches {
            let reason = "mapfuse has no such function";
            return Fallback { function, effect: Effect::Any, reason, goes_on_lazily: true }.call(args, kwargs);
        }
        let operands: SmallVec<[_; 3]> = args.iter().collect();
        if trace_of(&operands).is_some() {
            let formula = self.formulas.iter().map(Py::get).find(|own| own.judge.get(py).arity == operands.len());
            return match formula.filter(|_| kwargs.is_none()).map(|formula| formula.apply(py, &operands)) {
                None | Some(Err(Refusal::Unfused(_))) => function.call(args, kwargs),
                Some(outcome) => Ok(outcome?),
            };
        }
        let Some(trace) = Trace::current() else { return function.call(args, kwargs) };
        cuts::cut_if_heavy(py, &trace)?;
        adopted(&trace, function.call(args, kwargs)?)
    }
}

/// Every name of every function in the table.
#[pyfunction]
pub fn function_names() -> Vec<&'static str> {
    binding::function_names().collect()
}

/// How each argument of a call appears in its text. Each has its keyword, or `None` if it is given by position.
#[pyfunction]
pub fn argument_kinds(function: &str, keywords: Vec<Option<String>>) -> PyResult<Vec<&'static str>> {
    let keywords: Vec<_> = keywords.iter().map(Option::as_deref).collect();
    let kinds = binding::argument_kinds(function, &keywords).map_err(|error| Unfused::new_err(error.to_string()))?;
    let word = |kind| match kind {
        ArgumentKind::Value => "value",
        ArgumentKind::Values => "values",
        ArgumentKind::Setting => "setting",
        ArgumentKind::Settings => "settings",
        ArgumentKind::DType => "dtype",
        ArgumentKind::Literal => "literal",
    };
    Ok(kinds.into_iter().map(word).collect())
}
