//! A map over contiguous arrays of one length and scalars. On one thread it allocates nothing.

use std::mem::MaybeUninit;
use std::ops::Range;

use smallvec::SmallVec;

use super::routine::{Loop, Routine, fence};
use super::threads::{Crew, for_each_chunk};
use crate::codegen::{LONGEST_BLOCK, Slot};
use crate::error::Result;
use crate::fusion::MOST_ARGUMENTS;
use crate::lower::Variant;

pub(super) type Slots = SmallVec<[Slot; 2 * MOST_ARGUMENTS]>;

/// The elements in a thread's turn. It is whole blocks.
pub(super) const CHUNK: usize = 16 << 10;
/// From this many elements on, aligning the stores to cache lines repays an extra block. Streaming stores need it most.
const WORTH_ALIGNING: usize = 1024;
/// A run that touches this many bytes leaves none of its results in the cache anyway.
const BEYOND_THE_CACHE: usize = 48 << 20;

/// Whether the results of a map over `count` elements are best stored past the cache, and lie so that they can be.
pub(super) fn should_stream(routine: &Routine, slots: &[Slot], count: usize) -> bool {
    let (arguments, results) = slots.split_at(routine.body.arguments.len());
    let can_stream = |result: &Slot| {
        (result.pointer.addr() | result.row_stride as usize).is_multiple_of(16)
            && arguments.iter().all(|argument| argument.pointer != result.pointer)
    };
    // A slow loop gains nothing, and leaves parts of lines waiting so long that they are written in two pieces.
    routine.is_bound_by_memory && routine.bytes(count) >= BEYOND_THE_CACHE && results.iter().all(can_stream)
}

struct Flat<'a> {
    routine: &'a Routine,
    slots: &'a [Slot],
    plain: &'a Loop,
}

// SAFETY: threads follow the slots' pointers only to chunks of their own, and to what no one writes.
unsafe impl Sync for Flat<'_> {}

/// # Safety
///
/// `plain` must be one of the routine's maps, and not stream. Each slot must be valid for `count` elements, or for one if
/// that loop takes it as uniform. A result must lie apart from every other slot, or exactly on an argument of its
/// element size.
#[inline]
pub(super) unsafe fn map(routine: &Routine, plain: &Loop, slots: &[Slot], count: usize, crew: Crew<'_>) -> Result<()> {
    let flat = Flat { routine, slots, plain };
    let block = flat.plain.code.facts.block;
    if count < block {
        // SAFETY: the caller's promise covers these elements.
        return unsafe { flat.through_buffers(None, 0..count) }.map(|()| crew.advance(count));
    }
    let last = slots.len() - 1;
    let head = if count >= WORTH_ALIGNING {
        slots[last].pointer.addr().wrapping_neg() % 64 / routine.sizes[last] % block
    } else {
        0
    };
    let middle = head..count - (count - head) % block;
    // SAFETY: the first and the last whole block are within `count`, and the three parts are apart. The ends run while
    // no other thread does.
    unsafe {
        flat.through_buffers(Some(0), 0..head)?;
        flat.through_buffers(Some(count - block), middle.end..count)?;
        crew.advance(count - middle.len());
        if middle.len() <= CHUNK && crew.size(count * routine.pace) == 1 {
            return routine.run(flat.plain, slots, middle.clone(), 0..1).map(|()| crew.advance(middle.len()));
        }
        flat.in_chunks(middle, crew)
    }
}

impl Flat<'_> {
    fn is_uniform(&self, slot: usize) -> bool {
        slot < self.routine.body.arguments.len() && self.plain.variant.uniform >> slot & 1 == 1
    }

    fn at(&self, slot: usize, element: usize) -> *mut u8 {
        self.slots[slot].pointer.wrapping_add(if self.is_uniform(slot) {
            0
        } else {
            element * self.routine.sizes[slot]
        })
    }

    /// # Safety
    ///
    /// As for [`map`], and `elements` must be whole blocks.
    unsafe fn in_chunks(&self, elements: Range<usize>, crew: Crew<'_>) -> Result<()> {
        let moved: Slots =
            (0..self.slots.len()).map(|slot| Slot { pointer: self.at(slot, elements.start), row_stride: 0 }).collect();
        let streaming = should_stream(self.routine, &moved, elements.len());
        let entry = self.routine.get(Variant { streaming, ..self.plain.variant })?;
        let threads = crew.size(elements.len().saturating_mul(self.routine.pace));
        // Long runs take long turns, so that the hardware's prefetching isn't started afresh.
        let chunk = (elements.len() / (16 * threads)).next_power_of_two().clamp(1 << 10, 64 * CHUNK);
        for_each_chunk(
            elements.len().div_ceil(chunk),
            self.routine.bytes(elements.len()),
            threads,
            |(): &mut (), index| {
                let (flat, start) = (self, elements.start + index * chunk);
                let part = start..elements.end.min(start + chunk);
                crew.advance(part.len());
                // SAFETY: the part is whole blocks that no other thread has. Both loops have the same block.
                let outcome = unsafe { flat.routine.run(entry, flat.slots, part, 0..1) };
                if streaming {
                    fence();
                }
                outcome
            },
        )
    }

    /// Computes fewer elements than a block, with the results in buffers, from which only those are copied.
    ///
    /// The arguments are read where they lie if there is a whole block from `window` on, else they are buffered too.
    ///
    /// # Safety
    ///
    /// As for [`map`]. The window's block must be valid, and hold `elements`.
    #[inline]
    unsafe fn through_buffers(&self, window: Option<usize>, elements: Range<usize>) -> Result<()> {
        /// A block takes at most four registers of any operand.
        #[derive(Clone, Copy)]
        #[repr(align(32))]
        struct Block(#[expect(dead_code, reason = "only its address is used")] [u8; LONGEST_BLOCK]);
        if elements.is_empty() {
            return Ok(());
        }
        let (arguments, block) = (self.routine.body.arguments.len(), self.plain.code.facts.block);
        let mut buffers = [MaybeUninit::<Block>::uninit(); 2 * MOST_ARGUMENTS];
        let mut slots = Slots::new();
        for ((slot, &size), buffer) in self.routine.sizes.iter().enumerate().zip(&mut buffers) {
            assert!(self.is_uniform(slot) || block * size <= size_of::<Block>());
            let mut pointer = buffer.as_mut_ptr().cast::<u8>();
            if slot < arguments && (window.is_some() || self.is_uniform(slot)) {
                pointer = self.at(slot, window.unwrap_or(0));
            } else if slot < arguments {
                // Repeating real elements brings in no hard argument that wasn't there.
                for start in (0..block).step_by(elements.len()) {
                    let bytes = elements.len().min(block - start) * size;
                    // SAFETY: the source has `elements`, and the buffer a whole block.
                    unsafe { pointer.add(start * size).copy_from_nonoverlapping(self.at(slot, elements.start), bytes) };
                }
            }
            slots.push(Slot { pointer, row_stride: 0 });
        }
        // SAFETY: every slot now has a whole block, or one element if it is uniform.
        unsafe { self.routine.run(self.plain, &slots, 0..block, 0..1)? };
        let skipped = window.map_or(0, |window| elements.start - window);
        for (slot, &size) in self.routine.sizes.iter().enumerate().skip(arguments) {
            // SAFETY: the buffer's block was just written, and the result has `elements`.
            unsafe {
                self.at(slot, elements.start)
                    .copy_from_nonoverlapping(slots[slot].pointer.add(skipped * size), elements.len() * size)
            };
        }
        Ok(())
    }
}
