//! Bools that are packed eight to a byte, least significant bit first, as Arrow's are.
//!
//! The address and the strides of such an array count bits, so the runtime steps through it as through any other. Its
//! elements reach a loop through a buffer of bytes.

#![expect(unsafe_code, reason = "reads and writes through raw pointers")]

use std::ops::Range;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use super::planes::{CopyAxis, for_each_row};

/// Where one bit lies, as eight times its byte's address plus its place in that byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BitAddress(usize);

impl BitAddress {
    /// The bit that is `offset` bits after the start of `byte`. `None` for a pointer whose top three bits are in use.
    #[inline]
    pub(super) fn new(byte: *const u8, offset: usize) -> Option<Self> {
        byte.expose_provenance().checked_mul(8)?.checked_add(offset).map(Self)
    }

    #[inline]
    pub(super) fn offset(self, bits: isize) -> Self {
        Self(self.0.wrapping_add_signed(bits))
    }

    /// The byte that holds the bit.
    #[inline]
    pub(super) fn byte(self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.0 / 8)
    }

    /// # Safety
    ///
    /// The bit's byte must be valid to read.
    pub(super) unsafe fn read(self) -> bool {
        // SAFETY: the caller vouches for the byte.
        unsafe { self.byte().read() >> (self.0 % 8) & 1 == 1 }
    }

    /// Changes the bit atomically, since another thread's tile may end in the same byte.
    ///
    /// # Safety
    ///
    /// The bit's byte must be valid to read and write.
    pub(super) unsafe fn write(self, value: bool) {
        // SAFETY: the caller vouches for the byte. One that is shared is only ever written here.
        let byte = unsafe { AtomicU8::from_ptr(self.byte()) };
        let mask = 1 << (self.0 % 8);
        match value {
            false => byte.fetch_and(!mask, Relaxed),
            true => byte.fetch_or(mask, Relaxed),
        };
    }
}

/// The columns of a contiguous row that fill whole bytes, if the row starts at the bit `first`.
fn whole_bytes(first: BitAddress, length: usize) -> Range<usize> {
    let start = (first.0.wrapping_neg() % 8).min(length);
    start..start + (length - start) / 8 * 8
}

/// The columns of a row before and after those that fill `whole` bytes.
fn edges(whole: &Range<usize>, length: usize) -> impl Iterator<Item = isize> {
    (0..whole.start as isize).chain(whole.end as isize..length as isize)
}

/// Gives each bit a byte. The first of the `axes` is the innermost.
///
/// # Safety
///
/// Every element that the axes reach must be valid to read from `from` and to write at `to`.
pub(super) unsafe fn unpack(from: BitAddress, to: *mut u8, axes: &[CopyAxis]) {
    for_each_row(0, 0, axes, &mut |from_offset, to_offset, row| {
        let first = from.offset(from_offset);
        let to = to.wrapping_offset(to_offset);
        let whole = if (row.from, row.to) == (1, 1) { whole_bytes(first, row.length) } else { 0..0 };
        // SAFETY: the whole bytes and the edges are the row's columns.
        unsafe {
            spread(first.offset(whole.start as isize).byte(), to.add(whole.start), whole.len() / 8);
            for column in edges(&whole, row.length) {
                to.offset(column * row.to).write(first.offset(column * row.from).read().into());
            }
        }
    });
}

/// Gives each byte, which must be 0 or 1, a bit. It leaves the bits around the elements as they are.
///
/// # Safety
///
/// As for [`unpack`].
pub(super) unsafe fn pack(from: *const u8, to: BitAddress, axes: &[CopyAxis]) {
    for_each_row(0, 0, axes, &mut |from_offset, to_offset, row| {
        let from = from.wrapping_offset(from_offset);
        let first = to.offset(to_offset);
        let whole = if matches!((row.from, row.to), (0 | 1, 1)) { whole_bytes(first, row.length) } else { 0..0 };
        let bytes = first.offset(whole.start as isize).byte();
        let count = whole.len() / 8;
        // SAFETY: the whole bytes and the edges are the row's columns.
        unsafe {
            match row.from {
                _ if count == 0 => {}
                0 => bytes.write_bytes(from.read().wrapping_neg(), count),
                _ => squeeze(from.add(whole.start), bytes, count),
            }
            for column in edges(&whole, row.length) {
                first.offset(column * row.to).write(from.offset(column * row.from).read() != 0);
            }
        }
    });
}

/// # Safety
///
/// `count` bytes must be valid to read, and eight times as many to write.
unsafe fn spread(from: *const u8, to: *mut u8, count: usize) {
    const EACH_BYTE: u64 = u64::from_ne_bytes([1; 8]);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the bytes are the caller's.
    let done = unsafe { super::bits_x86::spread(from, to, count) };
    #[cfg(not(target_arch = "x86_64"))]
    let done = 0;
    for index in done..count {
        // SAFETY: the index is below the count.
        let copies = u64::from(unsafe { from.add(index).read() }) * EACH_BYTE;
        // Byte k keeps bit k, which the addition carries to its top.
        let flags = ((copies & 0x8040_2010_0804_0201) + 0x7F * EACH_BYTE) >> 7 & EACH_BYTE;
        // SAFETY: as above.
        unsafe { to.cast::<[u8; 8]>().add(index).write(flags.to_le_bytes()) };
    }
}

/// # Safety
///
/// `count` bytes must be valid to write, and eight times as many to read.
unsafe fn squeeze(from: *const u8, to: *mut u8, count: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the bytes are the caller's.
    let done = unsafe { super::bits_x86::squeeze(from, to, count) };
    #[cfg(not(target_arch = "x86_64"))]
    let done = 0;
    for index in done..count {
        // SAFETY: the index is below the count.
        let flags = u64::from_le_bytes(unsafe { from.cast::<[u8; 8]>().add(index).read() });
        // The product brings the flag of byte k to bit 56 + k.
        let byte = (flags.wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
        // SAFETY: as above.
        unsafe { to.add(index).write(byte) };
    }
}
