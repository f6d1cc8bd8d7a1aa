//! Whether a call of NumPy's may be fused, for operands of some types.
//!
//! NumPy is the judge. The first time that a call meets some types, it is run on tiny samples of them. It is fused only
//! if that succeeds, gives a new array, and has the dtype that mapfuse gives. So every error of types is NumPy's own.

use std::cell::RefCell;
use std::rc::Rc;

use mapfuse::binding::{Sketch, TypedStep};
use mapfuse::{DType, Expr};
use numpy::PyArrayDescr;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::PyString;
use smallvec::SmallVec;

use super::compute::input;
use super::value::Operand;
use crate::arrays;
use crate::python_half::{self, Member};

/// The most combinations of types that a call remembers.
const MOST_VERDICTS: usize = 64;

pyo3::create_exception!(mapfuse._core, Unfused, PyException, "A step is left to NumPy, for the reason that it holds.");

/// Why a step is left to NumPy. It is empty if that is no loss, as for arithmetic on scalars.
#[derive(Clone)]
pub enum Reason {
    Fixed(&'static str),
    Found(Rc<str>),
}

impl Reason {
    pub const NO_LOSS: Self = Self::Fixed("");

    pub fn as_str(&self) -> &str {
        match self {
            Self::Fixed(text) => text,
            Self::Found(text) => text,
        }
    }
}

/// A step isn't recorded.
pub enum Refusal {
    Unfused(Reason),
    Raised(PyErr),
}

impl From<PyErr> for Refusal {
    fn from(error: PyErr) -> Self {
        Self::Raised(error)
    }
}

impl From<&'static str> for Refusal {
    fn from(reason: &'static str) -> Self {
        Self::Unfused(Reason::Fixed(reason))
    }
}

impl From<Refusal> for PyErr {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Unfused(reason) => Unfused::new_err(reason.as_str().to_owned()),
            Refusal::Raised(error) => error,
        }
    }
}

/// All that NumPy's and mapfuse's types go by, of one operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// A dtype and a rank.
    Typed(DType, u8),
    Bool,
    /// An integer's sign, and how many of the integer dtypes' bounds it passes.
    Int(i8, u8),
    Float,
    Complex,
    /// An exponent that is part of the program, in halves, and whether it is a float.
    Exponent(i8, bool),
}

impl Class {
    pub fn of_integer(value: i128) -> Self {
        let bits = 128 - (if value < 0 { !value } else { value }).leading_zeros();
        let passed = [7, 8, 15, 16, 31, 32, 63, 64].iter().filter(|&&bound| bits > bound).count();
        Self::Int(value.signum() as i8, passed as u8)
    }
}

pub type Classes = SmallVec<[Class; 4]>;
type Verdict = Result<Approved, Reason>;

#[derive(Clone)]
pub struct Approved {
    pub step: Rc<TypedStep>,
    /// Whether NumPy gives C's order in memory whatever it is given, as its lookups do.
    pub is_always_in_c_order: bool,
}

/// A call of NumPy's, and the step that means the same.
pub struct Judge {
    text: String,
    /// What NumPy would run. It takes the operands by position.
    pub real: Py<PyAny>,
    pub arity: usize,
    /// Whether the second operand is an exponent.
    pub is_power: bool,
    verdicts: RefCell<Vec<(Classes, Verdict)>>,
}

impl Judge {
    pub fn new(text: String, real: Py<PyAny>, arity: usize, is_power: bool) -> Self {
        Self { text, real, arity, is_power, verdicts: RefCell::default() }
    }

    #[inline]
    pub fn approve(&self, py: Python<'_>, classes: Classes, operands: &[Operand]) -> Result<Approved, Refusal> {
        if let Some((_, known)) = self.verdicts.borrow().iter().find(|(own, _)| *own == classes) {
            return known.clone().map_err(Refusal::Unfused);
        }
        let verdict = self.judge(py, &classes, operands)?;
        let mut verdicts = self.verdicts.borrow_mut();
        verdicts.truncate(MOST_VERDICTS);
        verdicts.insert(0, (classes, verdict.clone()));
        verdict.map_err(Refusal::Unfused)
    }

    #[cold]
    fn judge(&self, py: Python<'_>, classes: &[Class], operands: &[Operand]) -> PyResult<Verdict> {
        let found = |reason: String| Ok(Err(Reason::Found(reason.into())));
        let sample = |operand: &Operand| match operand {
            Operand::Value(value) => {
                (arrays::descriptor(py, value.layout.dtype)?, value.layout.shape.len()).into_bound_py_any(py)
            }
            Operand::Number(number) | Operand::Literal(number) => Ok(number.bind(py).clone()),
        };
        let samples = operands.iter().map(sample).collect::<PyResult<Vec<_>>>()?;
        let theirs = python_half::call(py, Member::Probe, (&self.real, samples))?;
        if let Ok(reason) = theirs.cast::<PyString>() {
            return found(reason.to_string());
        }
        let (theirs, is_always_in_c_order): (Bound<'_, PyArrayDescr>, bool) = theirs.extract()?;
        let sketches = sketches(py, operands)?;
        let step = match self.text.parse().and_then(|expr: Expr| TypedStep::new(&expr, &sketches)) {
            Ok(step) => step,
            Err(error) => return found(error.to_string()),
        };
        if arrays::number_dtype(&theirs) != Some(step.dtype) {
            return found(format!("NumPy gives {theirs} here, and mapfuse would give {}", step.dtype.numpy_name()));
        }
        let has = |wanted: &[DType]| {
            classes.iter().any(|own| matches!(own, Class::Typed(dtype, _) if wanted.contains(dtype)))
        };
        let has_signed = has(&[DType::I8, DType::I16, DType::I32, DType::I64])
            || classes.iter().any(|own| matches!(own, Class::Int(..)));
        if step.has_table && has(&[DType::U64]) && has_signed {
            return found("NumPy rounds uint64 and a signed integer to floats here".into());
        }
        Ok(Ok(Approved { step: Rc::new(step), is_always_in_c_order }))
    }
}

pub fn sketches<'a>(py: Python<'a>, operands: &'a [Operand]) -> PyResult<SmallVec<[Sketch<'a>; 3]>> {
    let sketch = |operand: &'a Operand| match operand {
        Operand::Value(value) => Ok(Sketch::Array(value.layout.dtype, &value.layout.shape)),
        Operand::Number(number) | Operand::Literal(number) => input(number.bind(py)).map(Sketch::Number),
    };
    operands.iter().map(sketch).collect()
}
