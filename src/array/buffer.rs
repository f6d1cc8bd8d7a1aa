//! Aligned memory that isn't filled first, on huge pages if it is large.

#![expect(unsafe_code, reason = "allocates")]

use std::alloc::{Layout, alloc, dealloc};
use std::ptr::NonNull;

use crate::error::{Error, Result, error};
use crate::expr::DType;
use crate::process::CACHE_LINE;
use crate::shape::{Tuple, element_count};

const HUGE_PAGE: usize = 2 << 20;

pub(crate) struct Buffer {
    pointer: NonNull<u8>,
    layout: Layout,
}

// SAFETY: the buffer owns its bytes, and only hands out a raw pointer to them.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}

/// The error for an array that gets no memory, which it calls `what`.
pub(crate) fn too_large(dtype: DType, shape: &[usize], what: &dyn std::fmt::Display) -> Error {
    error!(Memory, "{what}, of {dtype} and shape {}, is too large for memory", Tuple(shape))
}

impl Buffer {
    /// Room for an array, which the error calls `what`.
    pub fn new(dtype: DType, shape: &[usize], what: &dyn std::fmt::Display) -> Result<Self> {
        let bytes = element_count(shape).and_then(|count| count.checked_mul(dtype.size()));
        let buffer = bytes.and_then(Self::of_size);
        buffer.ok_or_else(|| too_large(dtype, shape, what))
    }

    pub(super) fn of_size(bytes: usize) -> Option<Self> {
        let is_large = bytes >= 2 * HUGE_PAGE;
        let layout = Layout::from_size_align(bytes.max(1), if is_large { HUGE_PAGE } else { CACHE_LINE }).ok()?;
        // SAFETY: the size isn't zero.
        let pointer = NonNull::new(unsafe { alloc(layout) })?;
        #[cfg(target_os = "linux")]
        if is_large {
            // SAFETY: the range is this allocation, and the advice doesn't change what it holds.
            unsafe { libc::madvise(pointer.as_ptr().cast(), bytes, libc::MADV_HUGEPAGE) };
        }
        Some(Self { pointer, layout })
    }

    pub fn pointer(&self) -> *mut u8 {
        self.pointer.as_ptr()
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: `of_size` allocated the pointer with this layout.
        unsafe { dealloc(self.pointer.as_ptr(), self.layout) };
    }
}
