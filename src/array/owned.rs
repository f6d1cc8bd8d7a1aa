//! Owned results.

#![expect(unsafe_code, reason = "reads and fills its buffer")]

use std::fmt;

use super::buffer::Buffer;
use super::raw::Raw;
use super::{Validity, View, ViewMut};
use crate::error::{Result, counted, error};
use crate::expr::{DType, Element, Scalar};
use crate::shape::{Dims, Tuple, element_count};

/// An array that owns its elements, in C order.
pub struct Array {
    /// Wholly written before the array leaves this crate.
    buffer: Buffer,
    dtype: DType,
    shape: Dims,
    /// Bools of the same shape.
    validity: Option<Box<Array>>,
}

impl Array {
    /// An array of `values`, each cast to `dtype`.
    ///
    /// # Errors
    ///
    /// Fails if the shape has another number of elements, or memory runs out.
    pub fn from_scalars(dtype: DType, shape: &[usize], values: &[Scalar]) -> Result<Self> {
        if element_count(shape) != Some(values.len()) {
            return Err(error!(
                Shape,
                "shape {} can't be filled with {}",
                Tuple(shape),
                counted(values.len(), "value")
            ));
        }
        // SAFETY: the loop writes every element.
        let array = unsafe { Self::unwritten(dtype, shape, &"an array")? };
        let size = dtype.size();
        for (index, value) in values.iter().enumerate() {
            let words = *value.cast(dtype).stored();
            // SAFETY: the buffer has room for `values.len()` elements of `size` bytes, which is at most 16.
            unsafe { array.buffer.pointer().add(index * size).copy_from_nonoverlapping(words.as_ptr().cast(), size) };
        }
        Ok(array)
    }

    /// An array that the error calls `what`, if memory runs out.
    ///
    /// # Safety
    ///
    /// No element may be read until it has been written.
    pub(crate) unsafe fn unwritten(dtype: DType, shape: &[usize], what: &dyn fmt::Display) -> Result<Self> {
        Ok(Self { buffer: Buffer::new(dtype, shape, what)?, dtype, shape: Dims::from_slice(shape), validity: None })
    }

    /// `flags` must be bools of its shape.
    pub(crate) fn set_validity(&mut self, flags: Self) {
        assert!(flags.dtype == DType::Bool && flags.shape == self.shape, "{flags:?} can't be the flags of {self:?}");
        self.validity = Some(flags.into());
    }

    fn flags(&self) -> Option<Box<Validity>> {
        self.validity.as_ref().map(|flags| Validity::Present(flags.raw()).into())
    }

    /// Whether each element is there, or `None` if none can be missing. One that isn't there has any value.
    pub fn validity(&self) -> Option<&[bool]> {
        self.validity.as_ref()?.as_slice().ok()
    }

    pub(crate) fn raw(&self) -> Raw {
        Raw::dense(self.buffer.pointer(), self.dtype, &self.shape)
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The elements' bytes, in this machine's order.
    pub fn as_bytes(&self) -> &[u8] {
        let bytes = element_count(&self.shape).unwrap_or(0) * self.dtype.size();
        // SAFETY: the buffer has this size, is initialised, and is written only through `&mut self`.
        unsafe { std::slice::from_raw_parts(self.buffer.pointer(), bytes) }
    }

    /// The elements.
    ///
    /// # Errors
    ///
    /// Fails if `T` isn't the array's dtype.
    pub fn as_slice<T: Element>(&self) -> Result<&[T]> {
        if T::DTYPE != self.dtype {
            return Err(error!(Type, "the array holds {}, not {}", self.dtype, T::DTYPE));
        }
        let bytes = self.as_bytes();
        // SAFETY: the buffer is aligned to a cache line and holds values of `T`. Kernels store bools as 0 or 1.
        Ok(unsafe { std::slice::from_raw_parts(bytes.as_ptr().cast(), bytes.len() / size_of::<T>()) })
    }

    /// The elements, whatever their dtype.
    pub fn scalars(&self) -> impl ExactSizeIterator<Item = Scalar> {
        self.as_bytes().chunks_exact(self.dtype.size()).map(|bytes| Scalar::from_bytes(self.dtype, bytes))
    }

    /// The element at `index` in C order, if there is one.
    pub fn get(&self, index: usize) -> Option<Scalar> {
        self.as_bytes().chunks_exact(self.dtype.size()).nth(index).map(|bytes| Scalar::from_bytes(self.dtype, bytes))
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Array({}, {})", self.dtype, Tuple(&self.shape))
    }
}

impl<'a> From<&'a Array> for View<'a> {
    fn from(array: &'a Array) -> Self {
        let mut view = Self::of(array.raw());
        view.validity = array.flags();
        view
    }
}

impl<'a> From<&'a mut Array> for ViewMut<'a> {
    fn from(array: &'a mut Array) -> Self {
        let mut view = Self::of(array.raw());
        view.validity = array.flags();
        view
    }
}
