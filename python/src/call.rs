//! One call on plain arrays and numbers.

use mapfuse::{DType, Dispatcher, Input, OutputLayout, Prepared, Run, ViewMut};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyComplex, PyFloat, PyInt, PyTuple};
use smallvec::SmallVec;

use crate::arrays::{self, Array};
use crate::detached;
use crate::errors::{Failure, raise, with_warnings};
use crate::parsed::Variable;

pub type Values<'a, 'py> = SmallVec<[(&'a Variable, Bound<'py, PyAny>); 8]>;
pub type Results<'py> = SmallVec<[Array<'py>; 4]>;
pub type Inputs<'a> = SmallVec<[Input<'a>; 6]>;

/// NumPy's keywords for results.
#[derive(Clone, Copy)]
pub struct OutputRules<'a> {
    pub order: &'a str,
    pub casting: &'a str,
}

impl OutputRules<'_> {
    pub const USUAL: Self = Self { order: "K", casting: "same_kind" };

    /// An array of `dtype` for output `number`, or for its flags.
    #[inline]
    pub fn allocate<'py>(
        self,
        py: Python<'py>,
        number: usize,
        dtype: DType,
        layout: OutputLayout<'_>,
    ) -> PyResult<Array<'py>> {
        let scaled = |&stride: &isize| stride / layout.dtype.size() as isize * dtype.size() as isize;
        let strides = layout.strides.filter(|_| self.order == "K");
        let strides: Option<SmallVec<[_; 4]>> = strides.map(|strides| strides.iter().map(scaled).collect());
        arrays::empty(py, number, dtype, layout.shape, strides.as_deref(), self.order == "F")
    }
}

/// The values as inputs. `false` if one is neither a plain array nor a plain number.
#[inline]
pub fn read<'a, 'py: 'a>(
    values: impl Iterator<Item = (&'a Variable, &'a Bound<'py, PyAny>)>,
    inputs: &mut Inputs<'a>,
) -> PyResult<bool> {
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
        return Ok(arrays::scalar(value, name)?.map(Into::into));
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

/// Runs the program into `results`, or if there are none into new arrays.
#[inline]
pub fn run<'py>(
    py: Python<'py>,
    dispatcher: &Dispatcher,
    inputs: &[Input<'_>],
    results: &mut Results<'py>,
    rules: OutputRules<'_>,
) -> Result<Bound<'py, PyAny>, Failure> {
    let prepared = results.is_empty().then(|| for_new_arrays(py, dispatcher, inputs)).transpose()?;
    for layout in prepared.iter().flat_map(Prepared::outputs) {
        results.push(rules.allocate(py, results.len() + 1, layout.dtype, layout)?);
    }
    let mut views = SmallVec::<[ViewMut<'_>; 4]>::new();
    for result in results.iter() {
        views.push(arrays::view_mut(result)?);
    }
    match &prepared {
        Some(prepared) => {
            with_warnings(py, |warnings| detached::run(py, prepared, inputs, &mut views, true, warnings))?
        }
        None => run_into(py, dispatcher, inputs, &mut views, rules.casting)?,
    }
    Ok(returned(py, results)?)
}

/// The call that knows the layout of each result.
#[inline]
pub fn for_new_arrays(py: Python<'_>, dispatcher: &Dispatcher, inputs: &[Input<'_>]) -> Result<Prepared, Failure> {
    detached::measured(py, dispatcher.prepare(inputs, &[])?, inputs, &[])
}

/// The array, or a tuple of several.
#[inline]
pub fn returned<'py>(py: Python<'py>, results: &[Array<'py>]) -> PyResult<Bound<'py, PyAny>> {
    match results {
        [single] => Ok(single.clone().into_any()),
        _ => Ok(PyTuple::new(py, results)?.into_any()),
    }
}

/// Runs into the caller's own outputs. `casting` says which other dtypes than the results' they may have.
#[inline]
pub fn run_into(
    py: Python<'_>,
    dispatcher: &Dispatcher,
    inputs: &[Input<'_>],
    outputs: &mut [ViewMut<'_>],
    casting: &str,
) -> Result<(), Failure> {
    with_warnings(py, |warnings| {
        let run = Run::default().warnings(warnings);
        let Some(prepared) = dispatcher.run_or_prepare(inputs, outputs, &run, detached::is_brief)? else {
            return Ok(());
        };
        let prepared = detached::measured(py, prepared, inputs, outputs)?;
        for (result, output) in prepared.outputs().zip(outputs.iter()) {
            if result.dtype != output.dtype() {
                check_cast(py, result.dtype, output.dtype(), casting)?;
            }
        }
        // The caller's own arrays are never left half updated.
        detached::run(py, &prepared, inputs, outputs, false, warnings)
    })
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
