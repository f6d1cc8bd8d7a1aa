//! Binds a program's names to columns, and runs it.

use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_data::ArrayData;

use super::columns::column;
use super::results::{OwnMemory, finished};
use crate::call::Input;
use crate::error::{Result, error};
use crate::expr::{Expr, Variable};
use crate::graph::Conventions;
use crate::halo::Halo;
use crate::kernel::Dispatcher;
use crate::options::Options;
use crate::partition::{ChunkedCall, Operand};

/// Runs a program on a batch's columns, by name, and gives an array for each output. Columns that it doesn't name may
/// hold anything. Kernels come from the cache, so only the first batch of a schema compiles.
///
/// `others` are [named](Input::named) inputs, such as plain numbers, and outrank a column of their name. An output that
/// is a single value, such as a sum, gives an array of one element.
///
/// If the batch is one of many, give options that are [`in_tiles(&[-1])`](Options::in_tiles). A program is then refused
/// unless each row's result comes from that row alone.
///
/// # Errors
///
/// As for [`map`](crate::map). It also fails if a named column or a result has a type that the other side lacks, two
/// columns have the name, a timestamp with a time zone meets a date without one, a time meets a bare number, an integer
/// is divided by zero, or NaN becomes an integer.
pub fn evaluate(expr: &Expr, batch: &RecordBatch, others: &[Input<'_>], options: &Options) -> Result<Vec<ArrayRef>> {
    evaluate_batches(expr, std::slice::from_ref(batch), others, options)
}

/// As [`evaluate`], on the rows of several batches together. So a reduction is over all of them, and each result is one
/// array.
///
/// # Errors
///
/// As for [`evaluate`], and if there is no batch, or a column has other types in some.
pub fn evaluate_batches(
    expr: &Expr,
    batches: &[RecordBatch],
    others: &[Input<'_>],
    options: &Options,
) -> Result<Vec<ArrayRef>> {
    if batches.is_empty() {
        return Err(error!(Value, "there is no batch to tell the columns' types"));
    }
    let chunk = |batch: &RecordBatch, variable: &Variable| {
        let fields = batch.schema_ref().fields();
        let Some(index) = position(fields.iter().map(|field| field.name().as_str()), variable)? else {
            return Ok(None);
        };
        // An extension type gives its storage another meaning.
        match fields[index].extension_type_name() {
            None => Ok(Some(batch.column(index).to_data())),
            Some(extension) => Err(error!(Type, "the column `{}` holds the extension type {extension}", variable.name)
                .with_help("to compute on its storage, pass that to `evaluate_arrays`")),
        }
    };
    run(expr, others, options, |variable| batches.iter().map(|batch| chunk(batch, variable)).collect())
}

/// As [`evaluate`], on arrays with their names. One of length 1 is broadcast.
///
/// # Errors
///
/// As for [`evaluate`].
pub fn evaluate_arrays(
    expr: &Expr,
    arrays: &[(&str, &dyn Array)],
    others: &[Input<'_>],
    options: &Options,
) -> Result<Vec<ArrayRef>> {
    run(expr, others, options, |variable| {
        let index = position(arrays.iter().map(|&(name, _)| name), variable)?;
        Ok(index.map(|index| vec![arrays[index].1.to_data()]))
    })
}

/// `chunks` gives those of a variable's column, if it has one.
fn run(
    expr: &Expr,
    others: &[Input<'_>],
    options: &Options,
    chunks: impl Fn(&Variable) -> Result<Option<Vec<ArrayData>>>,
) -> Result<Vec<ArrayRef>> {
    if others.iter().any(|other| other.name.is_none()) {
        return Err(error!(Name, "an input beside the columns has no name").with_help("give it one with `named`"));
    }
    let mut read = Vec::new();
    let mut columns = Vec::new();
    for variable in expr.variables() {
        if let Some(index) = position(others.iter().filter_map(|other| other.name), &variable)? {
            read.extend((!read.contains(&index)).then_some(index));
            continue;
        }
        match chunks(&variable)? {
            Some(chunks) => columns.push((variable.name, chunks)),
            None if variable.is_optional => {}
            None => return Err(error!(Name, "no column is called `{}`", variable.name)),
        }
    }
    let whole = read.into_iter().map(|index| Ok(Operand::Whole(others[index].clone())));
    let columns = columns.iter().map(|(name, chunks)| column(name, chunks).map(Operand::Column));
    let mut operands = whole.chain(columns).collect::<Result<Vec<_>>>()?;
    let call = ChunkedCall::new(
        &Dispatcher::shared(expr, options).following(&Conventions::ARROW),
        &mut operands,
        &mut OwnMemory,
    )?;
    if let Some(halo) = call.first().halo().iter().find(|&&halo| halo != Halo::default()) {
        let Halo { before, after } = halo;
        return Err(error!(
            Shape,
            "the answer would depend on the batches: a row needs {before} before it and {after} after it"
        )
        .with_help("give all batches to `evaluate_batches`, without `in_tiles`"));
    }
    call.run(&operands, &mut OwnMemory)?.into_iter().map(finished).collect()
}

/// Which of the names is the variable's. Its exact spelling wins over its normal one.
fn position<'a>(names: impl Iterator<Item = &'a str> + Clone, variable: &Variable) -> Result<Option<usize>> {
    for spelling in [&variable.name].into_iter().chain(&variable.normal_name) {
        let mut found = names.clone().enumerate().filter(|(_, name)| name == spelling);
        match (found.next(), found.next()) {
            (Some(_), Some(_)) => return Err(error!(Name, "two columns are called `{}`", variable.name)),
            (Some((index, _)), None) => return Ok(Some(index)),
            (None, _) => {}
        }
    }
    Ok(None)
}
