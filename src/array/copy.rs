//! Copies between strided layouts, which is how operands get into buffers and out again.

#![expect(unsafe_code, reason = "copies through raw pointers")]

use super::address::Address;
use super::bits::{pack, unpack};
use super::counting::count;
use super::planes::{CopyAxis, repeat_along_rows, walk};
use super::raw::{Encoding, Raw};
use crate::shape::Dims;

/// A shorter run costs more to start than it saves by being contiguous.
const WORTH_A_LOOP: usize = 8;
/// The most bytes that move as one element.
const LONGEST_PIECE: usize = 32;

/// Copies elements of `size` bytes, and may reorder or change `axes` on the way.
///
/// One side must be plain, and `encoding` is that of the other.
///
/// # Safety
///
/// Every element that the axes reach must be valid to read from `from` and to write at `to`, and the two apart.
#[inline]
pub(crate) unsafe fn copy(from: Address, to: Address, axes: &mut [CopyAxis], size: usize, encoding: Encoding) {
    // SAFETY: the axes are the caller's.
    unsafe {
        match (from, to) {
            (Address::Byte(from), Address::Byte(to)) => copy_bytes(from, to, axes, size, encoding),
            (Address::Count(start), Address::Byte(to)) => count(start, to, axes, size),
            (Address::Bit(from), Address::Byte(to)) => unpack(from, to, axes),
            (Address::Byte(from), Address::Bit(to)) => pack(from, to, axes),
            (_, Address::Bit(_) | Address::Count(_)) => unreachable!("nothing copies from {from:?} to {to:?}"),
        }
    }
}

/// # Safety
///
/// As for [`copy`].
#[inline]
unsafe fn copy_bytes(mut from: *const u8, mut to: *mut u8, axes: &mut [CopyAxis], mut size: usize, encoding: Encoding) {
    let is_plain = encoding == Encoding::Plain;
    if let [CopyAxis { length, from: from_stride, to: to_stride }] = *axes
        && [from_stride, to_stride] == [size as isize; 2]
        && is_plain
    {
        // SAFETY: the axis reaches exactly these bytes on both sides.
        return unsafe { to.copy_from_nonoverlapping(from, length * size) };
    }
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the axes are the caller's.
    if is_plain && unsafe { super::transpose::try_transpose(from, to, axes, size) } {
        return;
    }
    if let [inner @ CopyAxis { from: 0, length: 4.., .. }, outer] = axes
        && [inner.to, outer.to] == [size, size * inner.length].map(|bytes| bytes as isize)
        && is_plain
    {
        // SAFETY: the rows are those of the axes.
        let done = unsafe { repeat_along_rows(from, to, inner.length, *outer, size) };
        (from, to) = (from.wrapping_offset(done as isize * outer.from), to.wrapping_offset(done as isize * outer.to));
        outer.length -= done;
    }
    if let [inner, _, ..] = axes
        && [inner.from, inner.to] == [size as isize; 2]
        && (2..=2 * LONGEST_PIECE).contains(&(inner.length * size))
        && is_plain
    {
        // A short contiguous run moves as one large element, or as two that overlap.
        let bytes = inner.length * size;
        size = LONGEST_PIECE.min(1 << bytes.ilog2());
        let rest = (bytes - size) as isize;
        *inner = CopyAxis { length: bytes.div_ceil(size), from: rest, to: rest };
    }
    axes.sort_unstable_by_key(|axis| {
        let distance = axis.from.unsigned_abs().max(axis.to.unsigned_abs());
        if axis.length < WORTH_A_LOOP { (0, axis.length) } else { (1, usize::MAX - distance) }
    });
    // SAFETY: the axes reach the same elements in any order, and each type has the elements' size.
    unsafe {
        match (size, encoding) {
            (1, _) => walk::<u8>(from, to, axes, |value| value),
            (2, Encoding::Plain) => walk::<u16>(from, to, axes, |value| value),
            (2, Encoding::Swapped) => walk(from, to, axes, u16::swap_bytes),
            (4, Encoding::Plain) => walk::<u32>(from, to, axes, |value| value),
            (4, Encoding::Swapped) => walk(from, to, axes, u32::swap_bytes),
            (8, Encoding::Plain) => walk::<u64>(from, to, axes, |value| value),
            (8, Encoding::Swapped) => walk(from, to, axes, u64::swap_bytes),
            (8, Encoding::SwappedParts) => walk(from, to, axes, |parts: [u32; 2]| parts.map(u32::swap_bytes)),
            (16, Encoding::SwappedParts) => walk(from, to, axes, |parts: [u64; 2]| parts.map(u64::swap_bytes)),
            (16, Encoding::Plain) => walk::<[u64; 2]>(from, to, axes, |value| value),
            (32, Encoding::Plain) => walk::<[u64; 4]>(from, to, axes, |value| value),
            _ => unreachable!("no element has {size} bytes"),
        }
    }
}

/// Copies `from`, broadcast, into `to`, which has its dtype. One of the two must be plain.
///
/// # Safety
///
/// Both must be valid and apart, and the shape of `from` must broadcast to that of `to`.
pub(crate) unsafe fn copy_array(from: &Raw, to: &Raw) {
    if to.shape.contains(&0) {
        return;
    }
    let encoding = if to.encoding == Encoding::Plain { from.encoding } else { to.encoding };
    // Along an axis of stride 0, one write does for all.
    let length = |back| if to.stride(back) == 0 { 1 } else { to.length(back) };
    let axes =
        (0..to.shape.len()).map(|back| CopyAxis { length: length(back), from: from.stride(back), to: to.stride(back) });
    // SAFETY: the axes reach the elements of `to`, and for each the one that is broadcast to it.
    unsafe {
        copy(
            from.address,
            to.address,
            &mut axes.filter(|axis| axis.length > 1).collect::<Dims<_>>(),
            to.dtype.size(),
            encoding,
        )
    };
}
