//! A tensor on the CPU, through a DLPack capsule.

#![expect(unsafe_code, reason = "reads a producer's struct")]

use std::ffi::c_void;

use mapfuse::{DType, View, ViewMut};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use smallvec::SmallVec;

use crate::errors::raise;

const CPU: i32 = 1;

/// DLPack's `DLTensor`, which starts the struct in a capsule.
#[repr(C)]
struct Header {
    data: *mut c_void,
    device_type: i32,
    device_id: i32,
    rank: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    /// The strides count elements. Null is C order.
    strides: *const i64,
    byte_offset: u64,
}

/// The capsule isn't taken over. It keeps the memory alive, and frees its own struct when it is dropped.
pub struct Tensor<'py> {
    _capsule: Bound<'py, PyCapsule>,
    first: *mut u8,
    dtype: DType,
    shape: SmallVec<[usize; 4]>,
    strides: SmallVec<[isize; 4]>,
}

impl<'py> Tensor<'py> {
    pub fn new(name: &str, capsule: &Bound<'py, PyCapsule>) -> PyResult<Self> {
        // SAFETY: a capsule of this name holds a struct that starts with the header, and is alive.
        let header = unsafe { capsule.pointer_checked(Some(c"dltensor"))?.cast::<Header>().as_ref() };
        let dtype = match (header.code, header.bits, header.lanes) {
            (0, bits @ (8 | 16 | 32 | 64), 1) => {
                [DType::I8, DType::I16, DType::I32, DType::I64][bits.ilog2() as usize - 3]
            }
            (1, bits @ (8 | 16 | 32 | 64), 1) => {
                [DType::U8, DType::U16, DType::U32, DType::U64][bits.ilog2() as usize - 3]
            }
            (2, bits @ (16 | 32 | 64), 1) => [DType::F16, DType::F32, DType::F64][bits.ilog2() as usize - 4],
            (4, 16, 1) => DType::BF16,
            (5, 64, 1) => DType::C64,
            (5, 128, 1) => DType::C128,
            (6, 8, 1) => DType::Bool,
            _ => {
                return Err(raise(
                    "DTypeError",
                    format!("`{name}` is a tensor of a dtype that mapfuse lacks; cast it"),
                ));
            }
        };
        // SAFETY: there is a length for each axis, and a stride unless that pointer is null.
        let each_axis =
            |numbers: *const i64| (0..header.rank as usize).map(move |axis| unsafe { numbers.add(axis).read() });
        let shape: SmallVec<_> = each_axis(header.shape).map(|length| length as usize).collect();
        let strides = match header.strides.is_null() {
            true => (1..=shape.len())
                .map(|next| (shape[next..].iter().product::<usize>() * dtype.size()) as isize)
                .collect(),
            false => each_axis(header.strides).map(|stride| stride as isize * dtype.size() as isize).collect(),
        };
        if header.device_type != CPU || header.data.is_null() && !shape.contains(&0) {
            return Err(raise("DTypeError", format!("`{name}` is a tensor whose memory can't be shared")));
        }
        let first = header.data.cast::<u8>().wrapping_add(header.byte_offset as usize);
        Ok(Self { _capsule: capsule.clone(), first, dtype, shape, strides })
    }

    pub fn view(&self) -> View<'_> {
        // SAFETY: the capsule keeps the elements valid. It is for the caller to keep other threads from writing them.
        unsafe { View::from_raw_parts(self.first, self.dtype, &self.shape, &self.strides) }
    }

    pub fn view_mut(&self) -> ViewMut<'_> {
        // SAFETY: as in `view`. A capsule of this kind can't say that its memory is read-only, so none is.
        unsafe { ViewMut::from_raw_parts(self.first, self.dtype, &self.shape, &self.strides) }
    }
}
