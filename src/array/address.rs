//! Where an element is found. Only one kind of address is a pointer.

#![expect(unsafe_code, reason = "reads and writes single bools")]

use std::ops::Range;

use super::bits::BitAddress;

/// Where an element is found. An array's strides are in the same unit as its address: bytes, bits or plain numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Address {
    /// The first byte of an element in memory.
    Byte(*mut u8),
    /// A bool that is packed into one bit.
    Bit(BitAddress),
    /// The value of a counter, which takes no memory. `argmin` counts its positions this way.
    Count(isize),
}

impl Address {
    /// The address of an array that is only described, and never read or written.
    pub const NOWHERE: Self = Self::Byte(std::ptr::null_mut());

    /// The address that is `distance` units further on.
    #[inline]
    #[must_use]
    pub fn offset(self, distance: isize) -> Self {
        match self {
            Self::Byte(pointer) => Self::Byte(pointer.wrapping_offset(distance)),
            Self::Bit(bit) => Self::Bit(bit.offset(distance)),
            Self::Count(count) => Self::Count(count.wrapping_add(distance)),
        }
    }

    /// The bytes that hold so many units from this address on.
    #[inline]
    pub fn bytes_up_to(self, distance: usize) -> Range<usize> {
        match self {
            Self::Byte(pointer) => pointer.addr()..pointer.addr().wrapping_add(distance),
            Self::Bit(bit) => bit.byte().addr()..bit.offset(distance.wrapping_add(7) as isize).byte().addr(),
            Self::Count(_) => 0..0,
        }
    }

    /// The pointer to an element that lies in whole bytes.
    ///
    /// # Panics
    ///
    /// Panics for a bit or a counter, which only [`copy`](super::copy) can read or write.
    #[inline]
    #[track_caller]
    pub fn pointer(self) -> *mut u8 {
        match self {
            Self::Byte(pointer) => pointer,
            Self::Bit(_) | Self::Count(_) => panic!("a bit or a counter was taken for a pointer"),
        }
    }

    /// # Safety
    ///
    /// The address must be that of a bool which is valid to read.
    pub unsafe fn read_bool(self) -> bool {
        // SAFETY: the caller vouches for the bool.
        unsafe {
            match self {
                Self::Bit(bit) => bit.read(),
                Self::Byte(_) | Self::Count(_) => self.pointer().read() != 0,
            }
        }
    }

    /// # Safety
    ///
    /// The address must be that of a bool which is valid to write.
    pub unsafe fn write_bool(self, value: bool) {
        // SAFETY: the caller vouches for the bool.
        unsafe {
            match self {
                Self::Bit(bit) => bit.write(value),
                Self::Byte(_) | Self::Count(_) => self.pointer().write(value.into()),
            }
        }
    }
}

impl From<*mut u8> for Address {
    #[inline]
    fn from(pointer: *mut u8) -> Self {
        Self::Byte(pointer)
    }
}
