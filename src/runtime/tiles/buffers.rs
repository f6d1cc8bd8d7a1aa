//! The buffers that operands pass through when a loop can't use them where they lie.

#![expect(unsafe_code, reason = "copies between operands and buffers")]

use std::mem::MaybeUninit;
use std::ops::Range;

use arrayvec::ArrayVec;

use super::cuts::Piece;
use super::tiling::{Access, TileOperand, Tiling};
use crate::array::{Address, CopyAxis, Encoding, copy};
use crate::codegen::{LONGEST_BLOCK, MOST_SLOTS, PerSlot, Slot};
use crate::limits;
use crate::process::CACHE_LINE;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line(#[expect(dead_code, reason = "only loops read it")] [u8; CACHE_LINE]);

/// The lines that a thread's buffers have on its stack. That is a block of each operand of any map, or a whole tile of
/// a few.
const LINES_ON_THE_STACK: usize = MOST_SLOTS * LONGEST_BLOCK / CACHE_LINE;
const ZEROS: Line = Line([0; CACHE_LINE]);

/// One thread's buffer for each operand.
pub(super) struct Buffers {
    each: PerSlot<Buffer>,
    stack: MaybeUninit<[Line; LINES_ON_THE_STACK]>,
    /// How many lines of the stack have been given out, and filled with zeros.
    taken: usize,
}

struct Buffer {
    /// Its lines on the stack, which serve unless they are too few.
    small: Range<usize>,
    large: Vec<Line>,
    /// The address, rows and steps of the piece that it holds. A broadcast operand is asked for the same one again.
    holds: (Address, usize, usize),
}

impl Default for Buffers {
    #[inline]
    fn default() -> Self {
        Self { each: PerSlot::new(), stack: MaybeUninit::uninit(), taken: 0 }
    }
}

impl Buffers {
    /// Room for so many lines of an operand. It is the same room whenever that operand asks for as many again.
    #[inline]
    fn room_for(&mut self, index: usize, lines: usize) -> *mut u8 {
        while self.each.len() <= index {
            self.each.push(Buffer { small: 0..0, large: Vec::new(), holds: (Address::NOWHERE, 0, 0) });
        }
        let buffer = &mut self.each[index];
        let stack = self.stack.as_mut_ptr().cast::<Line>();
        if lines > buffer.small.len() && self.taken + lines <= LINES_ON_THE_STACK {
            buffer.small = self.taken..self.taken + lines;
            self.taken += lines;
            // A loop reads padding that nothing fills, where a stale subnormal could slow it down.
            // SAFETY: these lines end within the stack's.
            buffer.small.clone().for_each(|line| unsafe { stack.add(line).write(ZEROS) });
        }
        if lines <= buffer.small.len() {
            return stack.wrapping_add(buffer.small.start).cast();
        }
        buffer.large.resize(lines.max(buffer.large.len()), ZEROS);
        buffer.large.as_mut_ptr().cast()
    }
}

/// One operand's part of a piece, and the buffer's rows that stand in for it.
pub(super) struct Transfer<'a> {
    pub tiling: &'a Tiling<'a>,
    pub piece: &'a Piece<'a>,
    pub index: usize,
    /// The operand's first element in the piece.
    pub corner: Address,
    /// The columns of each row in the buffer, which are whole blocks.
    pub padded: usize,
}

impl Transfer<'_> {
    fn operand(&self) -> TileOperand {
        self.tiling.operands[self.index]
    }

    fn rows(&self) -> usize {
        if self.operand().row_stride == 0 { 1 } else { self.piece.rows.len() }
    }

    /// Makes room, and returns where the rows are.
    #[inline]
    pub fn slot(&self, buffers: &mut Buffers) -> Slot {
        let mut row_lines = (self.padded * usize::from(self.operand().size)).div_ceil(CACHE_LINE);
        if self.rows() > 1 {
            // An odd number of lines keeps a column from falling into one set of the cache.
            row_lines |= 1;
        }
        let row_stride = if self.rows() == 1 { 0 } else { (row_lines * CACHE_LINE) as isize };
        Slot { pointer: buffers.room_for(self.index, self.rows() * row_lines), row_stride }
    }

    /// Copies an argument in. If the loop `minds_padding`, that repeats a real element, and so brings in no hard
    /// argument and no alarm that wasn't there.
    ///
    /// # Safety
    ///
    /// The piece must be valid to read in the operand, and `slot` must be this transfer's, in these buffers.
    #[inline]
    pub unsafe fn fill(&self, buffers: &mut Buffers, slot: Slot, minds_padding: bool) {
        let wanted = (self.corner, self.rows(), self.piece.steps.len());
        if std::mem::replace(&mut buffers.each[self.index].holds, wanted) == wanted {
            return;
        }
        let TileOperand { size, encoding, access, .. } = self.operand();
        let size = usize::from(size);
        // SAFETY: the axes reach the piece in the operand, and no more than `padded` columns of the buffer's rows.
        unsafe { self.with_axes(slot, |axes| copy(self.corner, slot.pointer.into(), axes, size, encoding)) };

        let columns = self.piece.steps.len() * self.tiling.period;
        if minds_padding && columns < self.padded && access != Access::Uniform {
            let down = CopyAxis { length: self.rows(), from: slot.row_stride, to: slot.row_stride };
            let along = CopyAxis { length: self.padded - columns, from: 0, to: size as isize };
            // SAFETY: each row has room for `padded` elements, and its first isn't among those that are written.
            unsafe {
                copy(
                    slot.pointer.into(),
                    slot.pointer.add(columns * size).into(),
                    &mut [down, along],
                    size,
                    Encoding::Plain,
                )
            };
        }
    }

    /// Copies a result out, without its padding.
    ///
    /// # Safety
    ///
    /// The piece must be valid to write in the operand, and `slot` must be this transfer's.
    #[inline]
    pub unsafe fn empty(&self, slot: Slot) {
        let TileOperand { size, encoding, .. } = self.operand();
        self.with_axes(slot, |axes| {
            axes.iter_mut().for_each(|axis| std::mem::swap(&mut axis.from, &mut axis.to));
            // SAFETY: the axes are those of `fill`, the other way round.
            unsafe { copy(slot.pointer.into(), self.corner, axes, size.into(), encoding) };
        });
    }

    /// Gives `then` the axes of the copy from the operand to the buffer.
    #[inline]
    fn with_axes(&self, slot: Slot, then: impl FnOnce(&mut [CopyAxis])) {
        let operand = self.operand();
        let mut axes = ArrayVec::<CopyAxis, { limits::AXES.most + 4 }>::new();
        if operand.access != Access::Uniform {
            let short = self.tiling.short.iter().rev().map(|axis| (axis.length, axis.strides[self.index]));
            let mut to = isize::from(operand.size);
            for (length, from) in short.chain([(self.piece.steps.len(), operand.step_stride)]) {
                match axes.last_mut() {
                    Some(inner) if inner.from * inner.length as isize == from => inner.length *= length,
                    _ => axes.push(CopyAxis { length, from, to }),
                }
                to *= length as isize;
            }
        }
        if self.rows() > 1 {
            axes.push(CopyAxis { length: self.rows(), from: operand.row_stride, to: slot.row_stride });
        }
        then(&mut axes);
    }
}
