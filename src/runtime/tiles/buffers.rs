//! The buffers that operands pass through when a loop can't use them where they lie.

#![expect(unsafe_code, reason = "copies between operands and buffers")]

use arrayvec::ArrayVec;

use super::cuts::Piece;
use super::tiling::{Access, TileOperand, Tiling};
use crate::array::{Address, CopyAxis, Encoding, copy};
use crate::codegen::{LONGEST_BLOCK, PerSlot, Slot};
use crate::limits;
use crate::process::CACHE_LINE;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line(#[expect(dead_code, reason = "only loops read it")] [u8; CACHE_LINE]);

/// One operand's buffer in one thread. A block of a map fits without an allocation.
pub(super) struct Buffer {
    small: [Line; LONGEST_BLOCK / CACHE_LINE],
    large: Vec<Line>,
    /// The address, rows and steps of the piece that it holds. A broadcast operand is asked for the same one again.
    holds: (Address, usize, usize),
}

impl Buffer {
    #[inline]
    pub fn new() -> Self {
        Self { small: [Line([0; CACHE_LINE]); _], large: Vec::new(), holds: (Address::NOWHERE, 0, 0) }
    }

    #[inline]
    fn room_for(&mut self, lines: usize) -> *mut u8 {
        if lines <= self.small.len() {
            return self.small.as_mut_ptr().cast();
        }
        self.large.resize(lines.max(self.large.len()), Line([0; CACHE_LINE]));
        self.large.as_mut_ptr().cast()
    }
}

/// A buffer for each operand, once any is needed.
pub(super) type Buffers = PerSlot<Buffer>;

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
    pub fn slot(&self, buffer: &mut Buffer) -> Slot {
        let mut row_lines = (self.padded * usize::from(self.operand().size)).div_ceil(CACHE_LINE);
        if self.rows() > 1 {
            // An odd number of lines keeps a column from falling into one set of the cache.
            row_lines |= 1;
        }
        let row_stride = if self.rows() == 1 { 0 } else { (row_lines * CACHE_LINE) as isize };
        Slot { pointer: buffer.room_for(self.rows() * row_lines), row_stride }
    }

    /// Copies an argument in. If the loop `minds_padding`, that repeats a real element, and so brings in no hard
    /// argument and no alarm that wasn't there.
    ///
    /// # Safety
    ///
    /// The piece must be valid to read in the operand, and `slot` must be this transfer's, in this buffer.
    #[inline]
    pub unsafe fn fill(&self, buffer: &mut Buffer, slot: Slot, minds_padding: bool) {
        let wanted = (self.corner, self.rows(), self.piece.steps.len());
        if std::mem::replace(&mut buffer.holds, wanted) == wanted {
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
