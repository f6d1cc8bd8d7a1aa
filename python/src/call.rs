//! One call on plain arrays and numbers.

use mapfuse::{DType, Input, Kernel, Options, OutputLayout, ViewMut};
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
        let Some(input) = plain_input(value, name)? else { return Ok(false) };
        // The others bind by their order, which is quicker than comparing names.
        let needs_name = *is_optional || normal_key.is_some() || name.starts_with('_');
        inputs.push(if needs_name { input.named(name) } else { input });
    }
    Ok(true)
}

/// `None` if the value is neither a plain array nor a plain number.
#[inline(always)]
pub fn plain_input<'a>(value: &'a Bound<'_, PyAny>, name: &str) -> PyResult<Option<Input<'a>>> {
    Ok(Some(if let Some(array) = arrays::exact(value) {
        arrays::view(array, name)?.into()
    } else if let Ok(number) = value.cast_exact::<PyFloat>() {
        number.value().into()
    } else if let Ok(number) = value.cast_exact::<PyInt>() {
        number.extract::<i128>().map_or_else(|_| huge(number), |number| Ok(number.into()))?
    } else if let Ok(flag) = value.cast_exact::<PyBool>() {
        flag.is_true().into()
    } else if let Ok(number) = value.cast_exact::<PyComplex>() {
        Input::complex(number.real(), number.imag())
    } else {
        return Ok(None);
    }))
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
    let is_given = !results.is_empty();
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
    let casting = is_given.then_some(conventions.casting);
    run_into(py, parsed, options, kernel, inputs, &mut views, casting)?;
    drop(views);
    Ok(if results.len() == 1 {
        results.swap_remove(0).into_any()
    } else {
        PyTuple::new(py, results.drain(..))?.into_any()
    })
}

/// `casting` is given if the outputs are the caller's own, and so may have other dtypes than the results.
#[inline]
pub fn run_into(
    py: Python<'_>,
    parsed: &Parsed,
    options: &Options,
    kernel: &Kernel,
    inputs: &[Input<'_>],
    outputs: &mut [ViewMut<'_>],
    casting: Option<&str>,
) -> Result<(), Failure> {
    let mut with_casts = None;
    if !kernel.output_dtypes().eq(outputs.iter().map(ViewMut::dtype)) {
        let own: SmallVec<[_; 4]> = kernel.output_dtypes().collect();
        if own.len() != outputs.len() {
            let message = format!("the program has {} outputs, but `out` has {}", own.len(), outputs.len());
            return Err(raise("Error", message).into());
        }
        let wanted: Vec<_> = outputs.iter().map(ViewMut::dtype).collect();
        if let Some(casting) = casting {
            own.iter().zip(&wanted).try_for_each(|(&from, &to)| check_cast(py, from, to, casting))?;
        }
        with_casts = Some(Kernel::cached(&parsed.expr.cast_outputs(&wanted), inputs, options)?);
    }
    let kernel = with_casts.as_ref().unwrap_or(kernel);
    if detached::may_take_long(&parsed.text, inputs, outputs) {
        // The caller's own arrays are never left half updated.
        detached::run(py, kernel, inputs, outputs, casting.is_none())
    } else {
        Ok(kernel.run(inputs, outputs)?)
    }
}

fn check_cast(py: Python<'_>, from: DType, to: DType, casting: &str) -> PyResult<()> {
    // Without ml_dtypes, NumPy knows nothing of a tensor's bf16. It casts as the other half does.
    let has_bf16 = py.import("sys")?.getattr("modules")?.contains("ml_dtypes")?;
    let known = |dtype| arrays::descriptor(py, if dtype == DType::BF16 && !has_bf16 { DType::F16 } else { dtype });
    let [from, to] = [known(from)?, known(to)?];
    if py.import("numpy")?.call_method1("can_cast", (&from, &to, casting))?.is_truthy()? {
        return Ok(());
    }
    Err(raise(
        "DTypeError",
        format!("a result of {from} can't be cast to `out`, which is {to}, under casting='{casting}'"),
    ))
}
