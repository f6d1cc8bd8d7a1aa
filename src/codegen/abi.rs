//! How a loop is called.
//!
//! ```text
//! fn(slots: *const Slot, first: usize, end: usize, first_row: usize, end_row: usize, context: *mut Context) -> usize
//! ```
//!
//! It runs the elements `first..end` of each row in `first_row..end_row`. Neither range may be empty, and the first
//! must be whole blocks. It returns [`ALL_DONE`], or `row * end + element` for the start of a block that holds a hard
//! argument, of which it has stored nothing. A fold along rows stores nothing of that row, and reports its start.
//! A fold across rows stores nothing of that block of columns, and reports it in the first row.
//! A recurrence has rows of one element, and reads its state in the first row that it is given.
//! It notes in the context which alarms it has raised. One that iterates asks the context now and then whether to go on,
//! and if not it returns [`CANCELLED`].

use std::ops::Range;

use arrayvec::ArrayVec;

use crate::fusion::{MOST_ARGUMENTS, MOST_OPERANDS};
use crate::lower::{Role, SlotType, Stores};

pub(crate) const ALL_DONE: usize = usize::MAX;
pub(crate) const CANCELLED: usize = usize::MAX - 1;
/// What streaming stores need their addresses to be a multiple of.
pub(crate) const STREAMING_ALIGNMENT: usize = 16;
/// A list with room on the stack for all slots of any loop: its arguments and tables, its results and a lane mask.
pub(crate) type PerSlot<T> = ArrayVec<T, MOST_SLOTS>;
pub(crate) const MOST_SLOTS: usize = MOST_ARGUMENTS + MOST_OPERANDS + 1;

/// Where an operand's rows lie. Within a row its elements are contiguous, or if it is uniform there is one.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Slot {
    pub pointer: *mut u8,
    pub row_stride: isize,
}

/// The slots of one call, each with what its caller knows it to hold.
pub(crate) struct Slots {
    slots: PerSlot<Slot>,
    types: PerSlot<SlotType>,
}

impl Slots {
    #[inline]
    pub fn new() -> Self {
        Self { slots: PerSlot::new(), types: PerSlot::new() }
    }

    #[inline]
    pub fn push(&mut self, slot: Slot, ty: SlotType) {
        self.slots.push(slot);
        self.types.push(ty);
    }

    #[inline]
    pub fn as_slice(&self) -> &[Slot] {
        &self.slots
    }
}

/// What a loop takes for granted about a call. It can't check any of it, and would touch the wrong memory.
#[derive(Clone, Debug)]
pub(crate) struct Abi {
    pub slots: Vec<SlotType>,
    /// How many elements one iteration takes. It is a power of two.
    pub block: usize,
    pub stores: Stores,
}

impl Abi {
    /// Whether a call keeps to it. All that is left to the caller is that the memory is valid.
    #[inline]
    pub fn allows(&self, slots: &Slots, elements: &Range<usize>, rows: &Range<usize>) -> bool {
        let is_aligned = |(slot, ty): (&Slot, &SlotType)| {
            let first = slot.pointer.addr() + elements.start * ty.column_stride();
            // A later tier may have so short a block that it stores plainly, and leaves or resumes anywhere.
            let fills_a_store = self.block * usize::from(ty.size) >= STREAMING_ALIGNMENT;
            let is_streamed = ty.role == Role::Result && self.stores.streams(ty.size.into()) && fills_a_store;
            !is_streamed || (first | slot.row_stride as usize).is_multiple_of(STREAMING_ALIGNMENT)
        };
        slots.types.len() == self.slots.len()
            && slots.types.iter().zip(&self.slots).all(|(given, own)| given == own)
            && !elements.is_empty()
            && !rows.is_empty()
            && elements.len() & (self.block - 1) == 0
            && (self.stores == Stores::Cached || slots.slots.iter().zip(&slots.types).all(is_aligned))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn slots(list: &[(Role, u8, usize)]) -> Slots {
        let mut slots = Slots::new();
        for &(role, size, address) in list {
            slots.push(
                Slot { pointer: std::ptr::without_provenance_mut(address), row_stride: 0 },
                SlotType { role, size },
            );
        }
        slots
    }

    #[test]
    fn only_the_declared_call_is_allowed() {
        let argument = (Role::Argument, 4, 4);
        let result = (Role::Result, 8, 64);
        let right = slots(&[argument, result]);
        let abi = Abi { slots: right.types.to_vec(), block: 16, stores: Stores::Streamed };
        assert!(abi.allows(&right, &(2..34), &(0..1)));

        for (elements, rows) in [(0..24, 0..1), (0..0, 0..1), (0..16, 1..1), (1..17, 0..1)] {
            assert!(!abi.allows(&right, &elements, &rows), "{elements:?} of {rows:?}");
        }
        let wrong: [&[_]; 5] = [
            &[argument],
            &[argument, result, result],
            &[(Role::Uniform, 4, 4), result],
            &[argument, (Role::Result, 1, 64)],
            &[argument, (Role::Result, 8, 72)],
        ];
        assert!(wrong.iter().all(|list| !abi.allows(&slots(list), &(0..16), &(0..1))));
        assert!(Abi { block: 1, ..abi }.allows(&right, &(1..17), &(0..1)));
    }
}
