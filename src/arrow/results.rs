//! Results as Arrow's arrays.

#![expect(unsafe_code, reason = "hands Arrow memory that wasn't filled first")]

use std::ptr::NonNull;
use std::sync::Arc;

use arrow_array::{ArrayRef, make_array};
use arrow_buffer::Buffer;
use arrow_data::ArrayData;
use arrow_schema::DataType;

use super::types::type_of;
use crate::array::{Array, ViewMut};
use crate::call::Input;
use crate::error::{Error, Result, error};
use crate::expr::DType;
use crate::kernel::Prepared;
use crate::partition::{ArrowResult, Host};

/// Allocates results as arrays of bytes.
pub(super) struct OwnMemory;

// SAFETY: an array owns its bytes, which stay in place when it moves.
unsafe impl Host for OwnMemory {
    type Buffer = Array;
    type Error = Error;

    fn allocate(&mut self, bytes: usize) -> Result<(Array, *mut u8)> {
        // SAFETY: only `finished` reads it, after a run that has written all of it.
        let array = unsafe { Array::unwritten(DType::U8, &[bytes], &"a result")? };
        let start = array.raw().address.pointer();
        Ok((array, start))
    }

    fn measured(&mut self, call: Prepared, inputs: &[Input<'_>]) -> Result<Prepared> {
        call.measured(inputs, &[], &crate::runtime::Run::default())
    }

    fn run(&mut self, call: &Prepared, inputs: &[Input<'_>], outputs: &mut [ViewMut<'_>]) -> Result<()> {
        call.run(inputs, outputs)
    }
}

pub(super) fn finished(result: ArrowResult<Array>) -> Result<ArrayRef> {
    let ty = match type_of(result.dtype) {
        Some(DataType::Timestamp(unit, _)) => DataType::Timestamp(unit, result.zone),
        Some(ty) => ty,
        None => return Err(error!(Internal, "a bug in mapfuse: a result for Arrow is {}", result.dtype)),
    };
    let data = ArrayData::builder(ty).len(result.length.unwrap_or(1)).add_buffer(buffer(result.values));
    let data = data.null_bit_buffer(result.validity.map(buffer)).build();
    data.map(make_array).map_err(|cause| error!(Internal, "Arrow refuses a result: {cause}"))
}

fn buffer(array: Array) -> Buffer {
    let start = NonNull::from(array.as_bytes()).cast();
    let bytes = array.as_bytes().len();
    // SAFETY: the bytes stay where they are, unchanged, for as long as the array lives.
    unsafe { Buffer::from_custom_allocation(start, bytes, Arc::new(array)) }
}
