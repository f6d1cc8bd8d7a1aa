//! A nest as planes of lines, which are stacked along its other axes.

use super::Plane;
use crate::runtime::nest::{Axis, Bases, Nest, Operand, PerOperand};

/// The lines of a tile that is turned, unless they are short. So many hide a step's latency.
const TURNED_LINES: usize = 16;

pub(in crate::runtime) struct Lines {
    /// The operands, and the axes outside these two.
    pub nest: Nest,
    pub along: Axis,
    pub across: Axis,
}

impl Lines {
    /// Lines along an axis of the nest, or along one of length 1. They may be taken in any order.
    pub fn along(mut nest: Nest, axis: Option<usize>) -> Self {
        let along = match axis {
            Some(axis) => nest.axes.remove(axis),
            None => nest.single_axis(),
        };
        nest.simplify();
        let across = match nest.axes.iter().rposition(|axis| axis.length >= TURNED_LINES) {
            Some(axis) => nest.axes.remove(axis),
            None => nest.pop(),
        };
        Self { nest, along, across }
    }

    /// Whether the next line is nearer in memory than the next step.
    pub fn lie_abreast(&self) -> bool {
        let distance = |axis: &Axis| axis.strides.iter().map(|stride| stride.unsigned_abs()).sum::<usize>();
        distance(&self.across) < distance(&self.along)
    }

    /// How many would best go side by side, in tiles of so many elements.
    pub fn best_width(&self, tile: usize, most: usize) -> usize {
        if self.lie_abreast() { most } else { TURNED_LINES.max(tile / self.along.length.max(1)) }
    }

    /// Each operand in one of the stacked planes, from a step and a line on.
    pub fn planes(&self, bases: &Bases<'_>, stacked: usize, [step, line]: [usize; 2]) -> PerOperand<Plane> {
        let plane = |(index, operand): (usize, &Operand)| {
            let mut address = operand.address(bases);
            let mut left = stacked;
            for axis in self.nest.axes.iter().rev() {
                address = address.offset((left % axis.length) as isize * axis.strides[index]);
                left /= axis.length;
            }
            let step_stride = self.along.strides[index];
            let line_stride = self.across.strides[index];
            Plane { address, step_stride, line_stride, size: operand.size, encoding: operand.encoding }
                .after(step, line)
        };
        self.nest.operands.iter().enumerate().map(plane).collect()
    }
}
