//! One-line calls, with default options, on kernels from the cache.

use std::cell::Cell;

use smallvec::SmallVec;

use super::{Input, Kernel};
use crate::array::{Array, ViewMut};
use crate::error::{Result, error};
use crate::expr::{Element, Expr};
use crate::options::Options;

type Inputs<'a> = SmallVec<[Input<'a>; 4]>;

/// Evaluates a program of one output into a new array.
///
/// # Errors
///
/// As for [`Kernel::compile`](crate::Kernel::compile) and [`Kernel::run`](crate::Kernel::run).
pub fn map<'a>(expr: &Expr, inputs: impl IntoIterator<Item = impl Into<Input<'a>>>) -> Result<Array> {
    let inputs: Inputs<'a> = inputs.into_iter().map(Into::into).collect();
    let kernel = Kernel::cached(expr, &inputs, &Options::default())?;
    match kernel.output_dtypes().len() {
        1 => Ok(kernel.map(&inputs)?.swap_remove(0)),
        count => {
            Err(error!(Shape, "`map` gives one array, but the program has {count} outputs")
                .with_help("use `Kernel::map`"))
        }
    }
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
