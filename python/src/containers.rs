//! Runs a program on containers, and tells their adapter what each result keeps of them.

use mapfuse::binding::{ChunkedCall, Description, ResultAxis};
use mapfuse::{DType, Dispatcher, Emit, Input, OutputLayout, Prepared, ViewMut};
use numpy::{PyArray1, PyArrayDyn, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict, PyString};

use crate::arrays::{self, Array};
use crate::call::{self, OutputRules};
use crate::capsules::{ArrowColumn, PythonHost, Tensor};
use crate::detached;
use crate::errors::{Failure, raise, with_warnings};
use crate::operands::{Argument, conventions, joined, operands, with_inputs};
use crate::program::Program;

type Name<'py> = Bound<'py, PyString>;
/// An axis's name, the variables' axes that have met in it, and which labels it has.
type Axis<'py> = Option<(Option<String>, Vec<(Name<'py>, usize)>, Bound<'py, PyAny>)>;
/// The fields of a `Result` in `mapfuse._columns`.
type Fields<'py> = (
    Bound<'py, PyAny>,
    Option<Bound<'py, PyAny>>,
    &'static str,
    bool,
    Option<(Name<'py>, String)>,
    Vec<Name<'py>>,
    Vec<Name<'py>>,
    Vec<Axis<'py>>,
);

/// One result, before its description is added.
struct Produced<'py> {
    values: Bound<'py, PyAny>,
    mask: Option<Bound<'py, PyAny>>,
    dtype: DType,
}

/// The results in new arrays, or in Arrow's buffers if the library has those and they can hold them all.
#[pyfunction]
pub fn run<'py>(
    program: &Program,
    values: &Bound<'py, PyDict>,
    library: &str,
    order: &str,
) -> PyResult<Vec<Fields<'py>>> {
    let py = values.py();
    let conventions = conventions(library)?;
    let dispatcher = program.dispatcher.clone().following(conventions);
    let outcome = Argument::all(program, values).and_then(|arguments| {
        let mut operands = operands(&arguments)?;
        let chunked = || {
            with_warnings(py, |warnings| ChunkedCall::new(&dispatcher, &mut operands, &mut PythonHost { py, warnings }))
        };
        let chunked = conventions.is_for_arrow().then(chunked).transpose()?;
        let Some(call) = chunked.filter(|call| call.check_results().is_ok()) else {
            // NumPy has no bf16 of its own, and a tensor is made from its bits.
            return into_arrays(py, &dispatcher, &arguments, &joined(&mut operands)?, order, library == "torch");
        };
        let results = with_warnings(py, |warnings| call.run(&operands, &mut PythonHost { py, warnings }))?;
        let mut produced = Vec::new();
        for result in results {
            let dtype = result.dtype;
            produced.push(Produced { values: ArrowColumn::new(result)?.into_bound_py_any(py)?, mask: None, dtype });
        }
        Ok(described(py, produced, call.first(), &arguments)?)
    });
    program.finish(py, outcome)
}

/// Runs into the caller's arrays or tensors, each of which comes with whether it takes a mask. Gives those masks.
///
/// `None` if a result may be missing and its target takes none. Nothing has been written then.
#[pyfunction]
pub fn run_into<'py>(
    program: &Program,
    values: &Bound<'py, PyDict>,
    library: &str,
    targets: Vec<(Bound<'py, PyAny>, bool)>,
    casting: &str,
) -> PyResult<Option<Vec<Option<Array<'py>>>>> {
    let py = values.py();
    let dispatcher = program.dispatcher.clone().following(conventions(library)?);
    with_inputs(program, values, |_, inputs| {
        let lacks_room =
            |(layout, (_, takes_mask)): (OutputLayout<'_>, &(_, bool))| layout.may_be_missing && !takes_mask;
        if call::for_new_arrays(py, &dispatcher, inputs)?.outputs().zip(&targets).any(lacks_room) {
            return Ok(None);
        }
        let tensor =
            |target: &Bound<'py, PyAny>| target.cast_exact::<PyCapsule>().ok().map(|own| Tensor::new("out", own));
        let tensors: Vec<_> = targets.iter().map(|(target, _)| tensor(target).transpose()).collect::<PyResult<_>>()?;
        let (mut views, mut masks) = (Vec::new(), Vec::new());
        for ((target, takes_mask), tensor) in targets.iter().zip(&tensors) {
            let view = match (tensor, arrays::exact(target)) {
                (Some(tensor), _) => tensor.view_mut(),
                (_, Some(array)) => arrays::view_mut(array)?,
                _ => return Err(raise("DTypeError", "`out` is no array".into()).into()),
            };
            masks.push(takes_mask.then(|| arrays::empty(py, 1, DType::Bool, view.shape(), None, false)).transpose()?);
            views.push(view);
        }
        call::run_into(py, &dispatcher, inputs, &mut with_flags(views, &masks)?, casting)?;
        masks.iter().flatten().try_for_each(turn_into_mask)?;
        Ok(Some(masks))
    })
}

/// What [`run`] would give in arrays, with each result's shape for its values, and `True` for any mask. Nothing is run.
#[pyfunction]
pub fn describe<'py>(program: &Program, values: &Bound<'py, PyDict>, library: &str) -> PyResult<Vec<Fields<'py>>> {
    let py = values.py();
    let dispatcher = program.dispatcher.clone().following(conventions(library)?);
    with_inputs(program, values, |arguments, inputs| {
        let prepared = dispatcher.prepare(inputs, &[])?;
        prepared.check_is_measured()?;
        let produced = |OutputLayout { dtype, shape, may_be_missing, .. }| {
            let mask = may_be_missing.then(|| true.into_bound_py_any(py)).transpose()?;
            Ok(Produced { values: shape.into_bound_py_any(py)?, mask, dtype })
        };
        let produced = prepared.outputs().map(produced).collect::<PyResult<_>>()?;
        Ok(described(py, produced, &prepared, arguments)?)
    })
}

/// What the compiler does with the program for these values, as text.
#[pyfunction]
pub fn explain(program: &Program, values: &Bound<'_, PyDict>, library: &str) -> PyResult<String> {
    let dispatcher = program.dispatcher.clone().following(conventions(library)?);
    with_inputs(program, values, |_, inputs| Ok(dispatcher.prepare(inputs, &[])?.explain()?.emit(Emit::Report)?))
}

fn into_arrays<'py>(
    py: Python<'py>,
    dispatcher: &Dispatcher,
    arguments: &[Argument<'_, 'py>],
    inputs: &[Input<'_>],
    order: &str,
    has_halves_as_bits: bool,
) -> Result<Vec<Fields<'py>>, Failure> {
    let prepared = call::for_new_arrays(py, &dispatcher.clone().into_new_outputs(), inputs)?;
    let rules = OutputRules { order, ..OutputRules::USUAL };
    let is_in_bits = |dtype| has_halves_as_bits && dtype == DType::BF16;
    let (mut results, mut masks) = (Vec::new(), Vec::new());
    for (number, layout) in (1..).zip(prepared.outputs()) {
        results.push(rules.allocate(
            py,
            number,
            if is_in_bits(layout.dtype) { DType::U16 } else { layout.dtype },
            layout,
        )?);
        masks.push(layout.may_be_missing.then(|| rules.allocate(py, number, DType::Bool, layout)).transpose()?);
    }
    let view = |(array, layout): (_, OutputLayout<'_>)| match is_in_bits(layout.dtype) {
        true => arrays::view_mut_of_halves(array),
        false => arrays::view_mut(array),
    };
    let views = results.iter().zip(prepared.outputs()).map(view).collect::<PyResult<_>>()?;
    let mut views = with_flags(views, &masks)?;
    with_warnings(py, |warnings| detached::run(py, &prepared, inputs, &mut views, true, warnings))?;
    drop(views);
    masks.iter().flatten().try_for_each(turn_into_mask)?;
    let produced = results.into_iter().zip(masks).zip(prepared.outputs()).map(|((values, mask), layout)| Produced {
        values: values.into_any(),
        mask: mask.map(Bound::into_any),
        dtype: layout.dtype,
    });
    Ok(described(py, produced.collect(), &prepared, arguments)?)
}

fn with_flags<'a>(views: Vec<ViewMut<'a>>, flags: &'a [Option<Array<'_>>]) -> Result<Vec<ViewMut<'a>>, Failure> {
    let join = |(view, flags): (ViewMut<'a>, &'a Option<Array<'_>>)| match flags {
        Some(flags) => Ok(view.with_validity(arrays::view_mut(flags)?)?),
        None => Ok(view),
    };
    views.into_iter().zip(flags).map(join).collect()
}

/// Negates flags of validity, which have no gaps.
fn turn_into_mask(flags: &Array<'_>) -> PyResult<()> {
    let mut flags = flags.cast::<PyArrayDyn<bool>>()?.readwrite();
    if !flags.is_empty() {
        flags.as_array_mut().mapv_inplace(|is_there| !is_there);
    }
    Ok(())
}

fn described<'py>(
    py: Python<'py>,
    produced: Vec<Produced<'py>>,
    prepared: &Prepared,
    arguments: &[Argument<'_, 'py>],
) -> PyResult<Vec<Fields<'py>>> {
    let name = |input: usize| arguments[input].variable.key.bind(py).clone();
    let axis = |own: &ResultAxis| {
        let picked = match (own.categories, own.mask.and_then(|number| prepared.mask(number))) {
            (Some(input), _) => name(input).into_any(),
            (_, Some(mask)) => PyArray1::from_slice(py, mask.as_slice::<bool>().unwrap_or_default()).into_any(),
            _ => own.is_of_groups.then_some(true).into_bound_py_any(py)?,
        };
        let members = own.members.iter().map(|&(input, axis)| (name(input), axis)).collect();
        PyResult::Ok((own.label.name.as_deref().map(String::from), members, picked))
    };
    let fields = |(Produced { values, mask, dtype }, description): (Produced<'py>, &Description)| {
        let zone = description.zone.map(|input| (name(input), arguments[input].zone_name()));
        let [sources, attributed] = [&description.sources, &description.attributed]
            .map(|inputs| inputs.iter().map(|&input| name(input)).collect());
        let axes = description.axes.iter().map(|own| own.as_ref().map(axis).transpose()).collect::<PyResult<_>>()?;
        Ok((values, mask, dtype.numpy_name(), description.is_nullable, zone, sources, attributed, axes))
    };
    produced.into_iter().zip(prepared.descriptions()).map(fields).collect()
}
