//! Arrow's arrays as views.

use std::sync::Arc;

use arrow_data::ArrayData;
use arrow_schema::DataType;

use super::types::{dtype_of, stored};
use crate::array::View;
use crate::error::{Result, error};
use crate::expr::DType;

/// An array that a variable stands for.
pub(super) struct Column<'a> {
    pub name: &'a str,
    pub dtype: DType,
    data: ArrayData,
}

impl<'a> Column<'a> {
    pub fn new(name: &'a str, data: ArrayData) -> Result<Self> {
        let dtype = dtype_of(data.data_type()).ok_or_else(|| {
            error!(Type, "the column `{name}` holds {}", data.data_type())
                .with_help("mapfuse takes numbers, bools, dates, timestamps and durations; cast it to one of those")
        })?;
        Ok(Self { name, dtype, data })
    }

    pub fn zone(&self) -> Option<Arc<str>> {
        if let DataType::Timestamp(_, zone) = self.data.data_type() {
            zone.clone().filter(|zone| !zone.is_empty())
        } else {
            None
        }
    }

    pub fn view(&self) -> Result<View<'_>> {
        let (bytes, offset, length) = (self.data.buffers()[0].as_slice(), self.data.offset(), self.data.len());
        let values = match stored(self.dtype) {
            DType::Bool => View::from_bits(bytes, offset, length)?,
            dtype => View::from_bytes(&bytes[offset * dtype.size()..][..length * dtype.size()], dtype)?,
        };
        match self.data.nulls().filter(|nulls| nulls.null_count() > 0) {
            Some(nulls) => values.with_validity(View::from_bits(nulls.validity(), nulls.offset(), length)?),
            None => Ok(values.nullable()),
        }
    }
}
