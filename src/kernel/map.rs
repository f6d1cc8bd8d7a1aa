//! One-line calls, with default options, on kernels from the cache.

#![expect(unsafe_code, reason = "fills a vector's spare room")]

use std::cell::Cell;

use smallvec::SmallVec;

use super::Kernel;
use crate::array::{Array, Raw, ViewMut, too_large};
use crate::call::Input;
use crate::error::{Result, error};
use crate::expr::{Element, Expr};
use crate::options::Options;
use crate::shape::element_count;

type Inputs<'a> = SmallVec<[Input<'a>; 4]>;

/// Evaluates a program of one output into a new array.
///
/// # Errors
///
/// As for [`Kernel::compile`](crate::Kernel::compile) and [`Kernel::run`](crate::Kernel::run).
pub fn map<'a>(expr: &Expr, inputs: impl IntoIterator<Item = impl Into<Input<'a>>>) -> Result<Array> {
    let inputs: Inputs<'a> = inputs.into_iter().map(Into::into).collect();
    Ok(of_one_output(expr, &inputs)?.map(&inputs)?.swap_remove(0))
}

fn of_one_output(expr: &Expr, inputs: &[Input<'_>]) -> Result<Kernel> {
    let kernel = Kernel::cached(expr, inputs, &Options::default())?;
    let count = kernel.output_dtypes().len();
    match count {
        1 => Ok(kernel),
        _ => {
            Err(error!(Shape, "`map` gives one array, but the program has {count} outputs")
                .with_help("use `Kernel::map`"))
        }
    }
}

/// Evaluates a program of one output straight into a new `Vec`, in C order.
///
/// ```
/// let squares: Vec<i32> = mapfuse::map_to_vec(&"x * x".parse()?, [&[1, 2, 3]])?;
/// assert_eq!(squares, [1, 4, 9]);
/// # Ok::<(), mapfuse::Error>(())
/// ```
///
/// # Errors
///
/// As for [`map`], and if `T` isn't the result's dtype, or the result may be missing.
pub fn map_to_vec<'a, T: Element>(
    expr: &Expr,
    inputs: impl IntoIterator<Item = impl Into<Input<'a>>>,
) -> Result<Vec<T>> {
    let inputs: Inputs<'a> = inputs.into_iter().map(Into::into).collect();
    let prepared = of_one_output(expr, &inputs)?.for_new_arrays(&inputs)?;
    let shape = prepared.outputs().next().map_or(&[][..], |layout| layout.shape);
    let mut vector = Vec::<T>::new();
    let count = element_count(shape).filter(|&count| vector.try_reserve_exact(count).is_ok());
    let count = count.ok_or_else(|| too_large(T::DTYPE, shape, &"the result"))?;
    let pointer = vector.as_mut_ptr().cast::<u8>();
    let Raw { strides, .. } = Raw::dense(pointer, T::DTYPE, shape);
    // SAFETY: the vector has room for the shape's elements. A run that succeeds writes them all, and bools as 0 or 1.
    unsafe {
        prepared.run(&inputs, &mut [ViewMut::from_raw_parts(pointer, T::DTYPE, shape, &strides)])?;
        vector.set_len(count);
    }
    Ok(vector)
}

/// Evaluates a program of one output into `output`, which must have its dtype.
///
/// # Errors
///
/// As for [`map`].
pub fn map_into<'a, 'b>(
    expr: &Expr,
    inputs: impl IntoIterator<Item = impl Into<Input<'a>>>,
    output: impl Into<ViewMut<'b>>,
) -> Result<()> {
    let inputs: Inputs<'a> = inputs.into_iter().map(Into::into).collect();
    Kernel::cached(expr, &inputs, &Options::default())?.run(&inputs, &mut [output.into()])
}

/// Evaluates a program whose first input is `first`, and writes the result over it. `others` may be `[0; 0]`.
///
/// # Errors
///
/// As for [`map`].
pub fn map_in_place<'a, T: Element>(
    expr: &Expr,
    first: &'a mut [T],
    others: impl IntoIterator<Item = impl Into<Input<'a>>>,
) -> Result<()> {
    let cells = Cell::from_mut(first).as_slice_of_cells();
    map_into(expr, [Input::from(cells)].into_iter().chain(others.into_iter().map(Into::into)), cells)
}
