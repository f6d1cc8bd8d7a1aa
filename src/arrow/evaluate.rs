//! Binds a program's names to columns, and runs it.

#![expect(unsafe_code, reason = "allocates results without filling them first")]

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, RecordBatch};

use super::columns::Column;
use super::results::Room;
use crate::call::Input;
use crate::error::{Result, error};
use crate::expr::{DType, Expr, Kind, TimeUnit, Variable};
use crate::kernel::Dispatcher;
use crate::options::Options;
use crate::typing::output_zones;

/// Runs a program on a batch's columns, by name, and gives an array for each output. Columns that it doesn't name may
/// hold anything. Kernels come from the cache, so only the first batch of a schema compiles.
///
/// `others` are [named](Input::named) inputs, such as plain numbers, and outrank a column of their name. An output that
/// is a single value, such as a sum, gives an array of one element.
///
/// # Errors
///
/// As for [`map`](crate::map). It also fails if a named column or a result has a type that the other side lacks, two
/// columns have the name, or a timestamp with a time zone meets a date without one.
pub fn evaluate(expr: &Expr, batch: &RecordBatch, others: &[Input<'_>], options: &Options) -> Result<Vec<ArrayRef>> {
    // An extension type gives its storage another meaning.
    let is_read = |name: &str| {
        let is_named = |variable: &Variable| variable.name == name || variable.normal_name.as_deref() == Some(name);
        expr.variables().iter().any(is_named) && others.iter().all(|other| other.name != Some(name))
    };
    for field in batch.schema_ref().fields() {
        if let Some(extension) = field.extension_type_name().filter(|_| is_read(field.name())) {
            return Err(error!(Type, "the column `{}` holds the extension type {extension}", field.name())
                .with_help("to compute on its storage, pass that to `evaluate_arrays`"));
        }
    }
    let names = batch.schema_ref().fields().iter().map(|field| field.name().as_str());
    let columns: Vec<_> = names.zip(batch.columns().iter().map(AsRef::as_ref)).collect();
    evaluate_arrays(expr, &columns, others, options)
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
    let variables = expr.variables();
    let columns = named_columns(&variables, arrays, others)?;
    let mut inputs = others.to_vec();
    for column in &columns {
        let input = Input::from(column.view()?).named(column.name);
        inputs.push(if column.dtype == DType::Date(TimeUnit::Days) { input.counting_days() } else { input });
    }
    // Days are cast to the 32 bits that Arrow holds them in.
    let prepared = Dispatcher::shared(expr, options).for_arrow().casting_outputs().prepare(&inputs, &[])?;
    let mut rooms = Vec::new();
    for (layout, zone) in prepared.outputs().zip(zones(expr, &variables, &columns, others)?) {
        // SAFETY: the rooms are finished only after a run that succeeds.
        rooms.push(unsafe { Room::new(rooms.len() + 1, layout, zone)? });
    }
    prepared.run(&inputs, &mut rooms.iter_mut().map(Room::view).collect::<Result<Vec<_>>>()?)?;
    rooms.into_iter().map(Room::finish).collect()
}

fn named_columns<'a>(
    variables: &'a [Variable],
    arrays: &[(&str, &dyn Array)],
    others: &[Input<'_>],
) -> Result<Vec<Column<'a>>> {
    let others: Vec<_> = others.iter().map(Input::input_type).collect();
    if others.iter().any(|other| other.name().is_none()) {
        return Err(error!(Name, "an input beside the columns has no name").with_help("give it one with `named`"));
    }
    let mut columns = Vec::new();
    for Variable { name, normal_name, is_optional } in variables {
        let spellings = || [name].into_iter().chain(normal_name).map(String::as_str);
        if others.iter().any(|other| spellings().any(|spelling| other.name() == Some(spelling))) {
            continue;
        }
        let called = |spelling| arrays.iter().filter(|(own, _)| *own == spelling).collect::<Vec<_>>();
        match spellings().map(called).find(|found| !found.is_empty()).as_deref() {
            Some([(_, array)]) => columns.push(Column::new(name, array.to_data())?),
            Some(_) => return Err(error!(Name, "two columns are called `{name}`")),
            None if *is_optional => {}
            None => return Err(error!(Name, "no column is called `{name}`")),
        }
    }
    Ok(columns)
}

/// The time zone that each output keeps. A date among the `others` has none.
fn zones(
    expr: &Expr,
    variables: &[Variable],
    columns: &[Column<'_>],
    others: &[Input<'_>],
) -> Result<Vec<Option<Arc<str>>>> {
    let dates = columns.iter().filter(|column| column.dtype.kind() == Kind::Date);
    let (zoned, naive): (Vec<_>, Vec<_>) = dates.partition(|column| column.zone().is_some());
    let [mut naive_names, zoned_names] =
        [&naive, &zoned].map(|list| list.iter().map(|column| column.name).collect::<Vec<_>>());
    for other in others.iter().filter(|other| other.ty().dtype().kind() == Kind::Date) {
        let is_it =
            |variable: &&Variable| [Some(&*variable.name), variable.normal_name.as_deref()].contains(&other.name);
        naive_names.extend(variables.iter().filter(is_it).map(|variable| variable.name.as_str()));
    }
    let sources = output_zones(expr, &naive_names, &zoned_names)?;
    Ok(sources.into_iter().map(|source| zoned[source?].zone()).collect())
}
