//! One call on plain arrays and numbers.

use mapfuse::{Expr, Input, Options, ViewMut, internal};
use numpy::PyUntypedArrayMethods;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyInt, PyString, PyTuple};
use smallvec::SmallVec;

use crate::arrays::{self, Array, Detached};
use crate::errors::{Failure, raise};

/// From this many elements on, a call lets other Python threads run.
const WORTH_DETACHING: usize = 2048;

pub struct Variable {
    pub name: String,
    pub key: Py<PyString>,
    /// Whether it has a value of its own, as `pi` does.
    pub is_optional: bool,
}

pub type Values<'a, 'py> = SmallVec<[(&'a Variable, Bound<'py, PyAny>); 8]>;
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
    for (Variable { name, is_optional, .. }, value) in values {
        if let Some(array) = arrays::exact(value) {
            inputs.push(arrays::view(array, name)?.into());
        } else if let Ok(number) = value.cast_exact::<PyFloat>() {
            inputs.push(number.value().into());
        } else if let Ok(number) = value.cast_exact::<PyInt>() {
            inputs.push(
                number
                    .extract::<i128>()
                    .map_err(|_| raise("Error", format!("`{name}` doesn't fit 128 bits; pass a float")))?
                    .into(),
            );
        } else if let Ok(flag) = value.cast_exact::<PyBool>() {
            inputs.push(flag.is_true().into());
        } else {
            return Ok(false);
        }
        // The others bind by their order, which is quicker than comparing names.
        if *is_optional || name.starts_with('_') {
            let input = inputs.pop().map(|input| input.named(name));
            inputs.extend(input);
        }
    }
    Ok(true)
}

/// The arrays in `out`. `None` if one is something else.
#[inline]
pub fn targets<'py>(out: Option<&Bound<'py, PyAny>>) -> Option<SmallVec<[Array<'py>; 4]>> {
    match out.map(|out| (out, out.cast_exact::<PyTuple>())) {
        None => Some(SmallVec::new()),
        Some((_, Ok(tuple))) if !tuple.is_empty() => tuple.iter().map(|item| arrays::exact(&item).cloned()).collect(),
        Some((single, _)) => arrays::exact(single).map(|array| [array.clone()].into_iter().collect()),
    }
}

/// Runs the program into `results`, or if there are none into new arrays. Returns the array, or a tuple of several.
#[inline]
pub fn run<'py>(
    py: Python<'py>,
    (expr, options): (&Expr, &Options),
    inputs: &[Input<'_>],
    mut results: SmallVec<[Array<'py>; 4]>,
    conventions: Conventions<'_>,
) -> Result<Bound<'py, PyAny>, Failure> {
    let (mut kernel, is_given) = (internal::kernel_for(expr, inputs, options)?, !results.is_empty());
    if !is_given {
        internal::for_each_layout(&kernel, inputs, |dtype, shape, strides| -> Result<(), Failure> {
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
    let mut views = results.iter().map(arrays::view_mut).collect::<PyResult<SmallVec<[ViewMut<'_>; 4]>>>()?;
    if is_given {
        let own = internal::output_dtypes(&kernel);
        if own.len() != views.len() {
            return Err(raise(
                "Error",
                format!("the program has {} outputs, but `out` has {}", own.len(), views.len()),
            )
            .into());
        }
        if !own.iter().copied().eq(views.iter().map(ViewMut::dtype)) {
            let wanted: Vec<_> = views.iter().map(ViewMut::dtype).collect();
            own.iter().zip(&wanted).try_for_each(|(&from, &to)| check_cast(py, from, to, conventions.casting))?;
            kernel = internal::kernel_for(&internal::cast_outputs(expr, &wanted), inputs, options)?;
        }
    }
    let is_long =
        |shape: &[usize]| shape.iter().fold(1, |count: usize, &length| count.saturating_mul(length)) >= WORTH_DETACHING;
    let outcome =
        if results.iter().any(|result| is_long(result.shape())) || inputs.iter().any(|input| is_long(input.shape())) {
            let work = Detached((inputs, &mut views[..]));
            py.detach(|| {
                let work = work;
                kernel.run(work.0.0, work.0.1)
            })
        } else {
            kernel.run(inputs, &mut views)
        };
    drop(views);
    outcome?;
    Ok(if results.len() == 1 { results.swap_remove(0).into_any() } else { PyTuple::new(py, results)?.into_any() })
}

fn check_cast(py: Python<'_>, from: mapfuse::DType, to: mapfuse::DType, casting: &str) -> PyResult<()> {
    let [from, to] = [arrays::descriptor(py, from)?, arrays::descriptor(py, to)?];
    if py.import("numpy")?.call_method1("can_cast", (from, to, casting))?.is_truthy()? {
        return Ok(());
    }
    Err(raise(
        "DTypeError",
        format!("a result of {from} can't be cast to `out`, which is {to}, under casting='{casting}'"),
    ))
}
