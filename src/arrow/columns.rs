//! Arrow's arrays as operands.

use arrow_data::ArrayData;
use arrow_schema::DataType;

use super::types::dtype_of;
use crate::array::{Chunk, ChunkedArray};
use crate::error::{Result, error};
use crate::expr::{DType, TimeUnit};
use crate::graph::{Annotation, Clock};
use crate::partition::{Column, arrow_storage};

/// The column that a variable stands for. There is a chunk at least.
pub(super) fn column<'a>(name: &'a str, chunks: &'a [ArrayData]) -> Result<Column<'a>> {
    let ty = chunks[0].data_type();
    if let Some(other) = chunks.iter().map(ArrayData::data_type).find(|&other| other != ty) {
        return Err(error!(Type, "the column `{name}` holds {ty} in one batch, and {other} in another"));
    }
    let dtype = dtype_of(ty).ok_or_else(|| {
        error!(Type, "the column `{name}` holds {ty}")
            .with_help("mapfuse takes numbers, bools, dates, timestamps and durations; cast it to one of those")
    })?;
    let clock = match ty {
        DataType::Timestamp(_, Some(zone)) if !zone.is_empty() => Clock::Zoned(zone.clone()),
        _ => Clock::Naive,
    };
    let counts_days = dtype == DType::Date(TimeUnit::Days);
    let annotation = Annotation { is_contained: true, counts_days, clock, ..Annotation::NONE };
    let array = ChunkedArray::new(arrow_storage(dtype), chunks.iter().map(chunk));
    Ok(Column { name, array, annotation, is_scalar: false })
}

fn chunk(data: &ArrayData) -> Chunk<'_> {
    let nulls = data.nulls().filter(|nulls| nulls.null_count() > 0);
    Chunk {
        values: data.buffers()[0].as_slice(),
        offset: data.offset(),
        length: data.len(),
        validity: nulls.map(|nulls| (nulls.validity(), nulls.offset())),
    }
}
