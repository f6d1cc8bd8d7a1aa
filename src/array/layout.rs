//! How an array lies, without where.

#![expect(unsafe_code, reason = "shares an address that leads nowhere")]

use super::{Address, Encoding, Raw};
use crate::expr::DType;

/// A dtype, an encoding, a shape and strides. It can be kept for the next array that lies in the same way.
#[derive(Clone)]
pub(crate) struct Layout(Raw);

// SAFETY: its address is always `Address::NOWHERE`, which nothing follows.
unsafe impl Send for Layout {}
// SAFETY: as above.
unsafe impl Sync for Layout {}

impl Layout {
    pub fn of(array: Raw) -> Self {
        Self(Raw { address: Address::NOWHERE, ..array })
    }

    /// C order, without gaps.
    pub fn dense(dtype: DType, shape: &[usize]) -> Self {
        Self(Raw::dense(Address::NOWHERE, dtype, shape))
    }

    /// A counter of the elements of `shape` in C order. Its strides count elements, as those of bytes do.
    pub fn counting(dtype: DType, shape: &[usize]) -> Self {
        Self(Raw { dtype, encoding: Encoding::Counted, ..Self::dense(DType::U8, shape).0 })
    }

    /// The same elements, repeated to fill `shape`.
    pub fn broadcast(&self, shape: &[usize]) -> Self {
        let strides = (0..shape.len()).rev().map(|back| self.stride(back)).collect();
        Self(Raw { shape: shape.into(), strides, ..self.0 })
    }

    pub fn at(&self, address: Address) -> Raw {
        Raw { address, ..self.0.clone() }
    }

    /// Whether the array lies in this way. The stride of an axis of length 1 means nothing.
    #[inline]
    pub fn is_that_of(&self, array: &Raw) -> bool {
        let own = self.shape.iter().zip(&self.strides);
        let mut axes = own.zip(array.shape.iter().zip(&array.strides));
        (self.dtype, self.encoding, self.shape.len()) == (array.dtype, array.encoding, array.shape.len())
            && axes.all(|(own, other)| own.0 == other.0 && (own.1 == other.1 || *own.0 == 1))
    }
}

impl std::ops::Deref for Layout {
    type Target = Raw;

    #[inline]
    fn deref(&self) -> &Raw {
        &self.0
    }
}
