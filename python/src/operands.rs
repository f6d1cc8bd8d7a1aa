//! The values of a call on containers, as `mapfuse._columns` describes them.

use mapfuse::Input;
use mapfuse::binding::{Annotation, AxisLabel, Clock, Conventions, Operand};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyCapsule, PyDict, PyString, PyTuple};

use crate::arrays::{self, Array};
use crate::call;
use crate::capsules::{ArrowInput, Tensor};
use crate::errors::{Failure, raise};
use crate::lookup::Sources;
use crate::parsed::Variable;
use crate::program::Program;

/// The conventions of a library, by the name that its adapter gives.
pub fn conventions(library: &str) -> PyResult<&'static Conventions> {
    Ok(match library {
        "NumPy" | "torch" => &Conventions::PLAIN,
        "masked" => &Conventions::MASKED,
        "pandas" => &Conventions::PANDAS,
        "pandas on Arrow" => &Conventions::PANDAS_ON_ARROW,
        "xarray" => &Conventions::XARRAY,
        "Arrow" => &Conventions::ARROW,
        "Polars" => &Conventions::POLARS,
        _ => return Err(raise("Error", format!("unknown library `{library}`"))),
    })
}

/// One variable's value. It keeps the memory alive.
pub struct Argument<'a, 'py> {
    pub variable: &'a Variable,
    elements: Elements<'py>,
    mask: Option<Array<'py>>,
    is_nullable: bool,
    is_scalar: bool,
    annotation: Option<Annotation>,
}

enum Elements<'py> {
    /// An array, a number or `None`.
    Plain(Bound<'py, PyAny>),
    Tensor(Tensor<'py>),
    Arrow(ArrowInput),
}

/// The fields of a `Column`.
type Fields<'py> =
    (Bound<'py, PyAny>, Option<Array<'py>>, bool, Bound<'py, PyAny>, Bound<'py, PyTuple>, bool, bool, Option<usize>);

impl<'a, 'py> Argument<'a, 'py> {
    /// The operands for the program's variables. Each is a `Column`, or a plain value.
    pub fn all(program: &'a Program, values: &Bound<'py, PyDict>) -> Result<Vec<Self>, Failure> {
        let values = Sources::of(values).values(&program.parsed.variables)?;
        values.into_iter().map(|(variable, value)| Self::new(variable, value)).collect()
    }

    fn new(variable: &'a Variable, value: Bound<'py, PyAny>) -> Result<Self, Failure> {
        if !value.is_instance_of::<PyTuple>() {
            let elements = Elements::Plain(value);
            return Ok(Self { variable, elements, mask: None, is_nullable: false, is_scalar: false, annotation: None });
        }
        let (values, mask, is_nullable, zone, labels, is_contained, is_scalar, categories): Fields<'py> =
            value.extract()?;
        let elements = match values.cast_exact::<PyCapsule>() {
            Ok(capsule) => Elements::Tensor(Tensor::new(&variable.name, capsule)?),
            Err(_) if arrays::exact(&values).is_some() => Elements::Plain(values),
            Err(_) => Elements::Arrow(ArrowInput::new(&variable.name, &values)?),
        };
        let clock = match zone.cast::<PyString>() {
            Ok(name) => Clock::Zoned(name.to_str()?.into()),
            Err(_) if zone.is_instance_of::<PyBool>() => Clock::Naive,
            Err(_) => Clock::Unstated,
        };
        let label = |label: Bound<'_, PyAny>| {
            let fields: Option<(Option<String>, Option<usize>)> = label.extract()?;
            Ok(fields.map(|(name, index)| AxisLabel { name: name.map(Into::into), index }))
        };
        let labels = labels.iter().map(label).collect::<PyResult<_>>()?;
        let annotation = Some(Annotation { is_contained, categories, clock, labels, ..Annotation::NONE });
        Ok(Self { variable, elements, mask, is_nullable, is_scalar, annotation })
    }

    /// The name of its time zone, or an empty text.
    pub fn zone_name(&self) -> String {
        match (&self.elements, &self.annotation) {
            (Elements::Arrow(column), _) => column.zone.clone(),
            (_, Some(Annotation { clock: Clock::Zoned(name), .. })) => name.to_string(),
            _ => String::new(),
        }
    }

    pub fn operand(&self) -> Result<Operand<'_>, Failure> {
        let name = self.variable.name.as_str();
        let view = match &self.elements {
            Elements::Arrow(column) => {
                let annotation = self.annotation.clone().unwrap_or_default();
                return Ok(Operand::Column(column.column(name, annotation, self.is_scalar)));
            }
            Elements::Tensor(tensor) => tensor.view(),
            Elements::Plain(value) if let Some(array) = arrays::exact(value) => arrays::view(array, name)?,
            Elements::Plain(value) if value.is_none() => return Ok(Operand::Whole(Input::missing().named(name))),
            Elements::Plain(value) => {
                let number = call::plain_input(value, name)?;
                let number = number.ok_or_else(|| raise("DTypeError", format!("`{name}` is no array or number")))?;
                return Ok(Operand::Whole(number.named(name)));
            }
        };
        let view = match &self.mask {
            Some(mask) => view.with_mask(arrays::view(mask, name)?)?,
            None if self.is_nullable => view.nullable(),
            None => view,
        };
        Ok(Operand::Whole(self.annotation.iter().fold(Input::from(view).named(name), Input::annotated)))
    }
}

pub fn operands<'a>(arguments: &'a [Argument<'_, '_>]) -> Result<Vec<Operand<'a>>, Failure> {
    arguments.iter().map(Argument::operand).collect()
}

/// Each operand in one piece.
pub fn joined<'a>(operands: &'a mut [Operand<'_>]) -> mapfuse::Result<Vec<Input<'a>>> {
    operands.iter_mut().try_for_each(Operand::join)?;
    operands.iter().map(|operand| operand.input(None)).collect()
}

/// Calls `work` with a program's arguments and their inputs.
pub fn with_inputs<'py, T>(
    program: &Program,
    values: &Bound<'py, PyDict>,
    work: impl FnOnce(&[Argument<'_, 'py>], &[Input<'_>]) -> Result<T, Failure>,
) -> PyResult<T> {
    let outcome =
        Argument::all(program, values).and_then(|arguments| work(&arguments, &joined(&mut operands(&arguments)?)?));
    program.finish(values.py(), outcome)
}
