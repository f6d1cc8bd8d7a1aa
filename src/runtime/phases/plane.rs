//! Where one value of a tile lies.

#![expect(unsafe_code, reason = "copies through raw pointers")]

use crate::array::{Address, CopyAxis, Encoding, copy};
use crate::runtime::tiles::{Access, TileOperand};

/// Elements by their step along the lines, and by their line.
#[derive(Clone, Copy)]
pub(in crate::runtime) struct Plane {
    pub address: Address,
    pub step_stride: isize,
    pub line_stride: isize,
    pub size: u8,
    pub encoding: Encoding,
}

impl Plane {
    /// Rows of `width` lines each, without gaps.
    pub fn dense(first: *mut u8, size: usize, width: usize) -> Self {
        let step_stride = (size * width) as isize;
        let line_stride = size as isize;
        Self { address: first.into(), step_stride, line_stride, size: size as u8, encoding: Encoding::Plain }
    }

    /// One element that stands for all.
    pub fn single(first: *mut u8, size: usize) -> Self {
        Self { step_stride: 0, line_stride: 0, ..Self::dense(first, size, 1) }
    }

    pub fn is_single(self) -> bool {
        self.step_stride == 0 && self.line_stride == 0
    }

    /// The plane from a later step and a later line on.
    #[must_use]
    pub fn after(self, steps: usize, lines: usize) -> Self {
        let distance = steps as isize * self.step_stride + lines as isize * self.line_stride;
        Self { address: self.address.offset(distance), ..self }
    }

    /// As an operand of a loop whose rows are steps, and whose columns are lines. Those must be contiguous or uniform.
    pub fn in_rows(self) -> TileOperand {
        let access = if self.line_stride == 0 { Access::Uniform } else { Access::Dense };
        let Self { address, step_stride: row_stride, line_stride: step_stride, size, encoding } = self;
        TileOperand { address, row_stride, step_stride, size, encoding, access }
    }

    /// Copies so many steps of so many lines. One of the two planes must be plain.
    ///
    /// # Safety
    ///
    /// Those elements must be valid to read here and to write there, and the two apart.
    pub unsafe fn copy_to(self, other: Self, [steps, lines]: [usize; 2]) {
        let along = CopyAxis { length: steps, from: self.step_stride, to: other.step_stride };
        let across = CopyAxis { length: lines, from: self.line_stride, to: other.line_stride };
        // A copy takes the axis first along which its target is contiguous.
        let mut axes =
            if lines == 1 || steps > 1 && along.to == self.size.into() { [along, across] } else { [across, along] };
        let count = if axes[1].length == 1 { 1 } else { 2 };
        let encoding = if self.encoding == Encoding::Plain { other.encoding } else { self.encoding };
        // SAFETY: the axes reach the caller's elements.
        unsafe { copy(self.address, other.address, &mut axes[..count], self.size.into(), encoding) };
    }
}
