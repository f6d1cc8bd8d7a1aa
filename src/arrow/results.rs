//! Room for a result, which then becomes one of Arrow's arrays.

#![expect(unsafe_code, reason = "hands Arrow memory that wasn't filled first")]

use std::ptr::NonNull;
use std::sync::Arc;

use arrow_array::{ArrayRef, make_array};
use arrow_buffer::Buffer;
use arrow_data::ArrayData;
use arrow_schema::DataType;

use super::types::{stored, type_of};
use crate::array::{Array, ViewMut};
use crate::call::OutputLayout;
use crate::error::{Result, error};
use crate::expr::DType;

/// Elements of a byte or more, or bits.
enum Values {
    Wide(Array),
    Packed(Vec<u8>),
}

pub(super) struct Room {
    ty: DataType,
    length: usize,
    values: Values,
    validity: Option<Vec<u8>>,
}

impl Room {
    /// # Safety
    ///
    /// It may be [finished](Self::finish) only once a run has written all of its [`view`](Self::view).
    pub unsafe fn new(number: usize, layout: OutputLayout<'_>, zone: Option<Arc<str>>) -> Result<Self> {
        let ty = match type_of(layout.dtype) {
            Some(DataType::Timestamp(unit, _)) => DataType::Timestamp(unit, zone),
            Some(ty) => ty,
            None => {
                return Err(error!(Type, "output {number} is {}, which Arrow lacks", layout.dtype)
                    .with_help("cast the result in the program"));
            }
        };
        let length = match layout.shape {
            [] => 1,
            [length] => *length,
            shape => return Err(error!(Shape, "output {number} has {} axes, and a column has one", shape.len())),
        };
        let bits = || vec![0; length.div_ceil(8)];
        let values = match stored(layout.dtype) {
            DType::Bool => Values::Packed(bits()),
            // SAFETY: nothing reads it before `finish`.
            dtype => Values::Wide(unsafe { Array::unwritten(dtype, &[length], &format_args!("output {number}"))? }),
        };
        Ok(Self { ty, length, values, validity: layout.may_be_missing.then(bits) })
    }

    pub fn view(&mut self) -> Result<ViewMut<'_>> {
        let values = match &mut self.values {
            Values::Wide(array) => array.into(),
            Values::Packed(bits) => ViewMut::from_bits(bits, 0, self.length)?,
        };
        match &mut self.validity {
            Some(bits) => values.with_validity(ViewMut::from_bits(bits, 0, self.length)?),
            None => Ok(values),
        }
    }

    pub fn finish(self) -> Result<ArrayRef> {
        let values = match self.values {
            Values::Wide(array) => {
                let (start, bytes) = (NonNull::from(array.as_bytes()).cast(), array.as_bytes().len());
                // SAFETY: the bytes stay where they are, unchanged, for as long as the array lives.
                unsafe { Buffer::from_custom_allocation(start, bytes, Arc::new(array)) }
            }
            Values::Packed(bits) => Buffer::from_vec(bits),
        };
        let data = ArrayData::builder(self.ty).len(self.length).add_buffer(values);
        let data = data.null_bit_buffer(self.validity.map(Buffer::from_vec)).build();
        data.map(make_array).map_err(|cause| error!(Internal, "Arrow refuses a result: {cause}"))
    }
}
