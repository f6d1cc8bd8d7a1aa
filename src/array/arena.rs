//! One piece of memory for all arrays that last only as long as some work does.

use std::mem::MaybeUninit;

use super::buffer::Buffer;
use crate::error::{Error, Result};
use crate::process::CACHE_LINE;

/// Up to this many bytes lie on the stack, which spares a small call the allocator.
const ON_THE_STACK: usize = 2048;

#[repr(align(64))]
struct Small(#[expect(dead_code, reason = "only loops read it")] [u8; ON_THE_STACK]);

/// Where the arrays will lie. It holds no memory itself.
#[derive(Clone, Copy, Default)]
pub(crate) struct Arena {
    bytes: usize,
}

impl Arena {
    /// Makes room that starts on a cache line, and returns its offset. A total too large to count is refused later.
    pub fn reserve(&mut self, bytes: usize) -> usize {
        let offset = self.bytes;
        self.bytes = offset.saturating_add(bytes).checked_next_multiple_of(CACHE_LINE).unwrap_or(usize::MAX);
        offset
    }

    pub fn bytes(self) -> usize {
        self.bytes
    }

    /// Memory for all that is reserved, which isn't filled, unless the system refuses it.
    pub fn allocate(self) -> Option<Buffer> {
        Buffer::of_size(self.bytes)
    }

    /// Calls `work` with the start of that much memory, which isn't filled.
    #[inline]
    pub fn with<T>(self, refusal: impl FnOnce() -> Error, work: impl FnOnce(*mut u8) -> Result<T>) -> Result<T> {
        let mut small = MaybeUninit::<Small>::uninit();
        let large = (self.bytes > ON_THE_STACK).then(|| self.allocate().ok_or_else(refusal)).transpose()?;
        work(large.as_ref().map_or(small.as_mut_ptr().cast(), Buffer::pointer))
    }
}
