//! What the executor is given: operands over rows and columns.

use crate::array::{Address, Encoding};
use crate::lower::{Mode, Role, SlotType, Variant};
use crate::runtime::nest::Axis;
use crate::tables::TableHead;

/// How an operand lies along a row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    /// The operand has one element.
    Uniform,
    /// Its elements are contiguous.
    Dense,
    Scattered,
}

#[derive(Clone, Copy)]
pub(crate) struct TileOperand {
    pub address: Address,
    /// The distance from one row to the next.
    pub row_stride: isize,
    /// The distance from one step along a row to the next.
    pub step_stride: isize,
    /// The bytes in an element.
    pub size: u8,
    pub encoding: Encoding,
    pub access: Access,
}

impl TileOperand {
    /// What it can stand for in a call, once any buffer is in its place.
    #[inline]
    pub(super) fn slot_type(&self, is_argument: bool) -> SlotType {
        let role = match (is_argument, self.access == Access::Uniform) {
            (true, true) => Role::Uniform,
            (true, false) => Role::Argument,
            (false, true) => Role::Total,
            (false, false) => Role::Result,
        };
        SlotType { role, size: self.size }
    }

    /// Whether a loop can't use it where it lies.
    #[inline]
    pub(super) fn needs_buffer(&self) -> bool {
        self.encoding != Encoding::Plain || self.access == Access::Scattered
    }
}

/// A row is so many *steps* along one axis, and each step is all elements of the `short` axes inside that one. So
/// `[H, W, 3] * [3]` has long rows: the image is read where it lies, and the three gains are repeated in a buffer, once.
pub(crate) struct Tiling<'a> {
    /// The loop that it needs, unless the values or the cache call for another.
    pub(super) variant: Variant,
    /// The arguments, then the results.
    pub(super) operands: &'a [TileOperand],
    pub(super) arguments: usize,
    /// The head of each of the body's tables.
    pub(super) tables: &'a [TableHead],
    /// The axes along which whole rectangles are stacked.
    pub(super) outer: &'a [Axis],
    pub(super) rows: usize,
    pub(super) steps: usize,
    pub(super) short: &'a [Axis],
    /// The columns in a step.
    pub(super) period: usize,
    /// How many elements there are in all.
    pub(super) elements: usize,
    /// Whether a loop can use every operand where it lies.
    pub(super) is_direct: bool,
    /// For a fold of bools along rows, a result that makes all others needless.
    pub(super) decisive: Option<bool>,
}

impl<'a> Tiling<'a> {
    /// A map over a single row of `columns` elements, in which no operand is scattered.
    #[inline]
    pub fn one_row(operands: &'a [TileOperand], arguments: usize, columns: usize) -> Self {
        Self::rectangle(Mode::Map, operands, arguments, &[], [1, columns])
    }

    /// Some rows and columns, in which no operand is scattered.
    #[inline]
    pub(in crate::runtime) fn rectangle(
        mode: Mode,
        operands: &'a [TileOperand],
        arguments: usize,
        tables: &'a [TableHead],
        [rows, columns]: [usize; 2],
    ) -> Self {
        let variant = Variant::new(mode, operands[..arguments].iter().map(|operand| operand.access == Access::Uniform));
        Self {
            variant,
            operands,
            arguments,
            tables,
            outer: &[],
            rows,
            steps: columns,
            short: &[],
            period: 1,
            elements: rows * columns,
            is_direct: operands.iter().all(|operand| operand.encoding == Encoding::Plain),
            decisive: None,
        }
    }

    /// Whether a result lies on an argument.
    #[inline]
    pub(super) fn is_in_place(&self) -> bool {
        let (arguments, results) = self.operands.split_at(self.arguments);
        results.iter().any(|result| arguments.iter().any(|argument| argument.address == result.address))
    }

    /// The strides that lead from one row of an operand to any other.
    pub(super) fn strides_between_rows(&self, index: usize) -> impl Iterator<Item = isize> {
        let down = (self.rows > 1).then_some(self.operands[index].row_stride);
        self.outer.iter().map(move |axis| axis.strides[index]).chain(down)
    }
}
