//! One call on plain arrays and numbers.

use mapfuse::{Input, Kernel, Options, OutputLayout, ViewMut};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyComplex, PyFloat, PyInt, PyTuple};
use smallvec::SmallVec;

use crate::arrays::{self, Array};
use crate::detached;
use crate::errors::{Failure, raise};
use crate::parsed::{Parsed, Variable};

pub type Values<'a, 'py> = SmallVec<[(&'a Variable, Bound<'py, PyAny>); 8]>;
pub type Results<'py> = SmallVec<[Array<'py>; 4]>;
pub type Inputs<'a> = SmallVec<[Input<'a>; 6]>;

/// NumPy's keywords for results.
#[derive(Clone, Copy)]
pub struct Conventions<'a> {
    pub order: &'a str,
    pub casting: &'a str,
}

impl Conventions<'_> {
    pub const USUAL: Self = Self { order: "K", casting: "same_kind" };
}

/// The values as inputs. `false` if one is neither a plain array nor a plain number.
#[inline]
pub fn read<'a>(values: &'a Values<'_, '_>, inputs: &mut Inputs<'a>) -> PyResult<bool> {
    for (Variable { name, is_optional, normal_key, .. }, value) in values {
        if let Some(array) = arrays::exact(value) {
            inputs.push(arrays::view(array, name)?.into());
        } else if let Ok(number) = value.cast_exact::<PyFloat>() {
            inputs.push(number.value().into());
        } else if let Ok(number) = value.cast_exact::<PyInt>() {
            inputs.push(number.extract::<i128>().map_or_else(|_| huge(number), |number| Ok(number.into()))?);
        } else if let Ok(flag) = value.cast_exact::<PyBool>() {
            inputs.push(flag.is_true().into());
        } else if let Ok(number) = value.cast_exact::<PyComplex>() {
            inputs.push(Input::complex(number.real(), number.imag()));
        } else {
            return Ok(false);
        }
        // The others bind by their order, which is quicker than comparing names.
        if *is_optional || normal_key.is_some() || name.starts_with('_') {
            let input = inputs.pop().map(|input| input.named(name));
            inputs.extend(input);
        }
    }
    Ok(true)
}

#[cold]
fn huge(number: &Bound<'_, PyInt>) -> PyResult<Input<'static>> {
    // Python refuses to round an integer that is past every float.
    let past_floats = if number.gt(0)? { f64::INFINITY } else { f64::NEG_INFINITY };
    Ok(Input::huge_integer(number.extract().unwrap_or(past_floats)))
}

/// Adds the arrays in `out` to `results`. `false` if one is something else.
#[inline]
pub fn targets<'py>(out: Option<&Bound<'py, PyAny>>, results: &mut Results<'py>) -> bool {
    let mut add = |item: &Bound<'py, PyAny>| arrays::exact(item).map(|array| results.push(array.clone())).is_some();
    match out.map(|out| (out, out.cast_exact::<PyTuple>())) {
        None => true,
        Some((_, Ok(tuple))) if !tuple.is_empty() => tuple.iter_borrowed().all(|item| add(&item)),
        Some((single, _)) => add(single),
    }
}

/// Runs the program into `results`, or if there are none into new arrays. Returns the array, or a tuple of several.
#[inline]
pub fn run<'py>(
    py: Python<'py>,
    parsed: &Parsed,
    options: &Options,
    kernel: &Kernel,
    inputs: &[Input<'_>],
    results: &mut Results<'py>,
    conventions: Conventions<'_>,
) -> Result<Bound<'py, PyAny>, Failure> {
    let (is_given, mut casting) = (!results.is_empty(), None);
    if !is_given {
        kernel.for_each_output(inputs, |OutputLayout { dtype, shape, strides, .. }| -> Result<(), Failure> {
            results.push(arrays::empty(
                py,
                results.len() + 1,
                dtype,
                shape,
                strides.filter(|_| conventions.order == "K"),
                conventions.order == "F",
            )?);
            Ok(())
        })?;
    }
    let mut views = SmallVec::<[ViewMut<'_>; 4]>::new();
    for result in results.iter() {
        views.push(arrays::view_mut(result)?);
    }
    if is_given && !kernel.output_dtypes().eq(views.iter().map(ViewMut::dtype)) {
        let own: SmallVec<[_; 4]> = kernel.output_dtypes().collect();
        if own.len() != views.len() {
            return Err(raise(
                "Error",
                format!("the program has {} outputs, but `out` has {}", own.len(), views.len()),
            )
            .into());
        }
        let wanted: Vec<_> = views.iter().map(ViewMut::dtype).collect();
        own.iter().zip(&wanted).try_for_each(|(&from, &to)| check_cast(py, from, to, conventions.casting))?;
        casting = Some(Kernel::cached(&parsed.expr.cast_outputs(&wanted), inputs, options)?);
    }
    let kernel = casting.as_ref().unwrap_or(kernel);
    if detached::may_take_long(&parsed.text, inputs, &views) {
        // The caller's own arrays are never left half updated.
        detached::run(py, kernel, inputs, &mut views, !is_given)?;
    } else {
        kernel.run(inputs, &mut views)?;
    }
    drop(views);
    Ok(if results.len() == 1 {
        results.swap_remove(0).into_any()
    } else {
        PyTuple::new(py, results.drain(..))?.into_any()
    })
}

fn check_cast(py: Python<'_>, from: mapfuse::DType, to: mapfuse::DType, casting: &str) -> PyResult<()> {
    let [from, to] = [arrays::descriptor(py, from)?, arrays::descriptor(py, to)?];
    if py.import("numpy")?.call_method1("can_cast", (&from, &to, casting))?.is_truthy()? {
        return Ok(());
    }
    Err(raise(
        "DTypeError",
        format!("a result of {from} can't be cast to `out`, which is {to}, under casting='{casting}'"),
    ))
}
