//! An imported column as an operand. One that is coded by a dictionary is decoded first.

#![expect(unsafe_code, reason = "reads buffers by their formats")]

use std::sync::LazyLock;

use mapfuse::binding::{
    Annotation, ArrowResult, Chunk, ChunkedArray, ChunkedCall, Clock, Column, Conventions, Operand, arrow_storage,
};
use mapfuse::{DType, Dispatcher, Expr, Options, TimeUnit, Warnings};
use pyo3::prelude::*;

use super::buffers::{Buffer, PythonHost};
use super::formats::{self, FIXED_LIST, STRUCT};
use super::import::{ArrowField, Part};
use crate::errors::{Failure, raise};

/// This program is used only with the interpreter's lock, and calls no Python code as it is made.
static DECODE: LazyLock<Dispatcher> = LazyLock::new(|| {
    let lookup =
        Expr::call("take", [mapfuse::_1, mapfuse::_2]).unwrap_or_else(|_| unreachable!("`take` is a function"));
    Dispatcher::new(&lookup, &Options::default()).following(&Conventions::ARROW)
});

pub struct ArrowInput {
    field: ArrowField,
    dtype: DType,
    /// The time zone's name, which is empty if there is none.
    pub zone: String,
    /// The values of each chunk, if the field has only their keys.
    decoded: Option<Vec<ArrowResult<Buffer>>>,
}

impl ArrowInput {
    pub fn new(name: &str, value: &Bound<'_, PyAny>) -> Result<Self, Failure> {
        let field = ArrowField::of(value)?;
        let (dtype, zone) = parsed(name, &field.format(Part::Values).unwrap_or_default())?;
        let Some(format) = field.format(Part::Dictionary) else {
            return Ok(Self { field, dtype, zone, decoded: None });
        };
        let (key_dtype, (dtype, zone)) = (dtype, parsed(name, &format)?);
        // Any dtype of that width would do, and the integers have no NaT.
        let stored = if dtype.time_unit().is_some() && arrow_storage(dtype) == dtype {
            DType::I64
        } else {
            arrow_storage(dtype)
        };
        // SAFETY: each part's dtype is that of its format.
        let (tables, keys) = unsafe { (field.chunks(Part::Dictionary, stored), field.chunks(Part::Values, key_dtype)) };
        let mut decoded = Vec::new();
        for (table, keys) in tables.zip(keys).filter(|(_, keys)| keys.length > 0) {
            let column = |name, dtype, chunk| {
                let array = ChunkedArray::new(dtype, [chunk]);
                Operand::Column(Column { name, array, annotation: Annotation::NONE, is_scalar: false })
            };
            let mut operands = [column("_1", stored, table), column("_2", key_dtype, keys)];
            let host = &mut PythonHost { py: value.py(), warnings: &Warnings::default() };
            decoded.extend(ChunkedCall::new(&DECODE, &mut operands, host)?.run(&operands, host)?);
        }
        Ok(Self { field, dtype, zone, decoded: Some(decoded) })
    }

    /// The column, with what its type says added to the `annotation`.
    pub fn column<'a>(&'a self, name: &'a str, mut annotation: Annotation, is_scalar: bool) -> Column<'a> {
        annotation.counts_days = self.dtype == DType::Date(TimeUnit::Days);
        annotation.clock = if self.zone.is_empty() { Clock::Naive } else { Clock::Zoned(self.zone.as_str().into()) };
        let stored = arrow_storage(self.dtype);
        // SAFETY: the runs that decoded the chunks are over.
        let chunk = |result: &'a ArrowResult<Buffer>| unsafe {
            let validity = result.validity.as_ref().map(|validity| (validity.bytes(), 0));
            Chunk { values: result.values.bytes(), offset: 0, length: result.length.unwrap_or(1), validity }
        };
        let array = match &self.decoded {
            Some(decoded) => ChunkedArray::new(stored, decoded.iter().map(chunk)),
            // SAFETY: the dtype is that of the format.
            None => ChunkedArray::new(stored, unsafe { self.field.chunks(Part::Values, stored) }),
        };
        Column { name, array, annotation, is_scalar }
    }
}

fn parsed(name: &str, format: &str) -> PyResult<(DType, String)> {
    if let Some((dtype, zone)) = formats::parse(format) {
        return Ok((dtype, zone.into()));
    }
    if format == STRUCT || format.starts_with(FIXED_LIST) {
        return Err(raise("NestedColumnError", name.into()));
    }
    let takes = "mapfuse takes bools, integers, floats, dates, timestamps and durations";
    let message = format!("`{name}` has an Arrow type ({format}) that must be cast first: {takes}");
    Err(raise("DTypeError", message))
}
