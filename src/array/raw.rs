//! An array as an address, a shape and strides, with no claim on the memory.

use std::ops::Range;

use super::address::Address;
use super::bits::BitAddress;
use crate::expr::DType;
use crate::shape::Dims;

#[derive(Clone, Debug)]
pub(crate) struct Raw {
    /// The element whose indexes are all 0.
    pub address: Address,
    pub dtype: DType,
    pub encoding: Encoding,
    pub shape: Dims,
    /// In the unit of the address, which is mostly bytes.
    pub strides: Dims<isize>,
}

/// How an array's elements are found at their addresses. A loop takes only plain ones, and any others through a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    Plain,
    /// Their bytes lie in the other order than this machine's.
    Swapped,
    /// The bytes of each part of a complex number lie in the other order.
    SwappedParts,
    /// A counter gives them, and they take no memory.
    Counted,
    /// The elements are bools, in a bit each.
    Bits,
}

impl Encoding {
    /// What the other byte order means for `dtype`.
    pub fn swapped(dtype: DType) -> Self {
        match dtype.size() {
            1 => Self::Plain,
            _ if dtype.is_complex() => Self::SwappedParts,
            _ => Self::Swapped,
        }
    }
}

/// A copy that, for the usual few axes, calls nothing.
#[inline]
pub(crate) fn dims<T: Copy + Default>(values: &[T]) -> Dims<T> {
    let few = std::array::from_fn(|axis| values.get(axis).copied().unwrap_or_default());
    if values.len() <= few.len() { Dims::from_buf_and_len(few, values.len()) } else { Dims::from_slice(values) }
}

impl Raw {
    /// An array in C order.
    #[inline]
    pub fn dense(address: impl Into<Address>, dtype: DType, shape: &[usize]) -> Self {
        let mut strides = Dims::from_elem(0, shape.len());
        let mut stride = dtype.size() as isize;
        for (own, &length) in strides.iter_mut().zip(shape).rev() {
            (*own, stride) = (stride, stride.wrapping_mul(length as isize));
        }
        Self { address: address.into(), dtype, encoding: Encoding::Plain, shape: dims(shape), strides }
    }

    /// A 0-d array over the first bytes of `words`.
    #[inline]
    pub fn scalar(words: &[u64; 2], dtype: DType) -> Self {
        let address = Address::Byte(std::ptr::from_ref(words).cast_mut().cast());
        Self { address, dtype, encoding: Encoding::Plain, shape: Dims::new(), strides: Dims::new() }
    }

    /// Takes another address of the same kind. Returns whether it differs, or `None` if bits can't lie there.
    #[inline]
    pub(super) fn move_to(&mut self, byte: *mut u8, bit_offset: usize) -> Option<bool> {
        let address = match self.encoding {
            Encoding::Bits => Address::Bit(BitAddress::new(byte, bit_offset)?),
            _ => Address::Byte(byte),
        };
        Some(std::mem::replace(&mut self.address, address) != address)
    }

    /// Whether the array is in C order without gaps, and in this machine's byte order.
    #[inline]
    pub fn is_dense(&self) -> bool {
        self.encoding == Encoding::Plain && self.is_contiguous()
    }

    /// Whether the array is in C order without gaps, in any encoding.
    #[inline]
    pub fn is_contiguous(&self) -> bool {
        let mut expected = self.dtype.size() as isize;
        self.shape.iter().zip(&self.strides).rev().all(|(&length, &stride)| {
            let fits = length == 1 || stride == expected;
            expected = expected.wrapping_mul(length as isize);
            fits
        })
    }

    /// The length of an axis, counted back from the last, as broadcasting sees it.
    pub fn length(&self, back: usize) -> usize {
        self.shape.len().checked_sub(back + 1).map_or(1, |axis| self.shape[axis])
    }

    /// Some elements of a 1-d array.
    pub fn rows(&self, rows: Range<usize>) -> Self {
        assert!(self.shape.len() == 1 && rows.start <= rows.end && rows.end <= self.shape[0], "no such rows");
        let address = self.address.offset(rows.start as isize * self.strides[0]);
        Self { address, shape: dims(&[rows.len()]), ..self.clone() }
    }

    /// The stride of such an axis, which is 0 if its length is 1.
    pub fn stride(&self, back: usize) -> isize {
        if self.length(back) == 1 { 0 } else { self.strides[self.shape.len() - 1 - back] }
    }

    /// The bytes from the array's lowest to its highest. `None` if it takes no memory.
    #[inline]
    pub fn addresses(&self) -> Option<Range<usize>> {
        let (mut lowest, mut highest) = (0_isize, 0_isize);
        for (&length, &stride) in self.shape.iter().zip(&self.strides) {
            let span = stride.wrapping_mul(length.checked_sub(1)? as isize);
            lowest = lowest.wrapping_add(span.min(0));
            highest = highest.wrapping_add(span.max(0));
        }
        let [first, last] = match self.address {
            Address::Byte(pointer) => [lowest, highest].map(|offset| pointer.wrapping_offset(offset)),
            Address::Bit(bit) => [lowest, highest].map(|offset| bit.offset(offset).byte()),
            Address::Count(_) => return None,
        };
        Some(first.addr()..last.addr().wrapping_add(self.dtype.size()))
    }

    /// The offsets of the array's first byte and of its end, even for a shape that no memory could hold.
    pub fn reach(&self) -> Option<(i128, i128)> {
        let spans =
            self.shape.iter().zip(&self.strides).map(|(&length, &stride)| (length as i128 - 1) * stride as i128);
        let widen =
            |(low, high): (i128, i128), span: i128| (low.saturating_add(span.min(0)), high.saturating_add(span.max(0)));
        (!self.shape.contains(&0)).then(|| spans.fold((0, self.dtype.size() as i128), widen))
    }
}
