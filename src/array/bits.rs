//! Bools that are packed eight to a byte, least significant bit first, as Arrow's are.
//!
//! The pointer and the strides of such an array count bits, so the runtime steps through it as through any other. Its
//! elements reach a loop through a buffer of bytes.

#![expect(unsafe_code, reason = "reads and writes through raw pointers")]

use std::ops::Range;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use super::planes::{CopyAxis, for_each_row};

/// The pointer that stands for bit `offset` after `byte`. `None` for an address whose top three bits are in use.
pub(super) fn bit_pointer(byte: *const u8, offset: usize) -> Option<*mut u8> {
    let address = byte.expose_provenance().checked_mul(8)?.checked_add(offset)?;
    Some(std::ptr::without_provenance_mut(address))
}

fn byte_of(bit: usize) -> *mut u8 {
    std::ptr::with_exposed_provenance_mut(bit / 8)
}

/// # Safety
///
/// The bit's byte must be valid to read.
pub(super) unsafe fn read_bit(bit: usize) -> u8 {
    // SAFETY: the caller vouches for the byte.
    unsafe { byte_of(bit).read() >> (bit % 8) & 1 }
}

/// Another thread's tile may end in the same byte, so the change is atomic.
///
/// # Safety
///
/// The bit's byte must be valid to read and write.
unsafe fn write_bit(bit: usize, value: u8) {
    // SAFETY: the caller vouches for the byte. One that is shared is only ever written here.
    let (byte, mask) = (unsafe { AtomicU8::from_ptr(byte_of(bit)) }, 1 << (bit % 8));
    match value {
        0 => byte.fetch_and(!mask, Relaxed),
        _ => byte.fetch_or(mask, Relaxed),
    };
}

/// The columns of a contiguous row that fill whole bytes, if it starts at this `bit`.
fn whole_bytes(bit: usize, length: usize) -> Range<usize> {
    let start = (bit.wrapping_neg() % 8).min(length);
    start..start + (length - start) / 8 * 8
}

/// The columns that are left beside those.
fn edges(whole: &Range<usize>, length: usize) -> impl Iterator<Item = isize> {
    (0..whole.start as isize).chain(whole.end as isize..length as isize)
}

/// Gives each bit a byte. The first of the `axes` is the innermost.
///
/// # Safety
///
/// Every element that the axes reach must be valid to read from `from` and to write at `to`.
pub(super) unsafe fn unpack(from: *const u8, to: *mut u8, axes: &[CopyAxis]) {
    for_each_row(from, to, axes, &mut |from, to, row| {
        let first = from.addr();
        let whole = if (row.from, row.to) == (1, 1) { whole_bytes(first, row.length) } else { 0..0 };
        // SAFETY: the whole bytes and the edges are the row's columns.
        unsafe {
            spread(byte_of(first + whole.start), to.add(whole.start), whole.len() / 8);
            for column in edges(&whole, row.length) {
                to.offset(column * row.to).write(read_bit(first.wrapping_add_signed(column * row.from)));
            }
        }
    });
}

/// Gives each byte, which must be 0 or 1, a bit. It leaves the bits around the elements as they are.
///
/// # Safety
///
/// As for [`unpack`].
pub(super) unsafe fn pack(from: *const u8, to: *mut u8, axes: &[CopyAxis]) {
    for_each_row(from, to, axes, &mut |from, to, row| {
        let first = to.addr();
        let whole = if matches!((row.from, row.to), (0 | 1, 1)) { whole_bytes(first, row.length) } else { 0..0 };
        let (bytes, count) = (byte_of(first + whole.start), whole.len() / 8);
        // SAFETY: the whole bytes and the edges are the row's columns.
        unsafe {
            match row.from {
                _ if count == 0 => {}
                0 => bytes.write_bytes(from.read().wrapping_neg(), count),
                _ => squeeze(from.add(whole.start), bytes, count),
            }
            for column in edges(&whole, row.length) {
                write_bit(first.wrapping_add_signed(column * row.to), from.offset(column * row.from).read());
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
