//! A nest of loops over several operands, with its axes ordered and merged so that the innermost is long and dense.

use smallvec::SmallVec;

use super::raw::Raw;

pub(super) type PerOperand<T> = SmallVec<[T; 8]>;

#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub pointer: *mut u8,
    pub swapped: bool,
}

#[derive(Clone)]
pub(super) struct Axis {
    pub length: usize,
    /// In bytes.
    pub strides: PerOperand<isize>,
}

#[derive(Clone)]
pub(super) struct Nest {
    /// The arguments, then the results.
    pub operands: PerOperand<Operand>,
    /// Outermost first.
    pub axes: Vec<Axis>,
}

impl Axis {
    pub fn single(operands: usize) -> Self {
        Self { length: 1, strides: PerOperand::from_elem(0, operands) }
    }

    /// An axis whose one step is so many of this one's in the first `arguments` operands, and so many in the others.
    pub fn scaled(&self, length: usize, arguments: usize, steps: [usize; 2]) -> Self {
        let scale =
            |(slot, stride): (usize, &isize)| stride.wrapping_mul(steps[usize::from(slot >= arguments)] as isize);
        Self { length, strides: self.strides.iter().enumerate().map(scale).collect() }
    }
}

impl Nest {
    /// The axes of `shape` that `order` names, with each operand broadcast to them.
    pub fn new<'a>(shape: &[usize], order: &[usize], operands: impl Iterator<Item = &'a Raw> + Clone) -> Self {
        let axis = |&back: &usize| Axis {
            length: shape[shape.len() - 1 - back],
            strides: operands.clone().map(|raw| raw.stride(back)).collect(),
        };
        let axes = order.iter().map(axis).collect();
        Self { operands: operands.map(|raw| Operand { pointer: raw.pointer, swapped: raw.swapped }).collect(), axes }
    }

    /// Starts `steps` steps further along an axis with these strides.
    pub fn advance(&mut self, strides: &[isize], steps: usize) {
        for (operand, stride) in self.operands.iter_mut().zip(strides) {
            operand.pointer = operand.pointer.wrapping_offset(stride.wrapping_mul(steps as isize));
        }
    }

    /// Reorders, turns and merges the axes. It is for nests whose elements may be visited in any order.
    pub fn simplify(&mut self) {
        /// Any step of a page or more is as bad as any other.
        const FAR: usize = 4096;
        let mut axes = std::mem::take(&mut self.axes);
        axes.retain(|axis| axis.length != 1);
        axes.sort_by_key(|axis| {
            std::cmp::Reverse(axis.strides.iter().map(|stride| stride.unsigned_abs().min(FAR)).sum::<usize>())
        });
        for mut axis in axes {
            if axis.strides.iter().map(|stride| stride.signum()).sum::<isize>() < 0 {
                self.advance(&axis.strides, axis.length - 1);
                axis.strides.iter_mut().for_each(|stride| *stride = -*stride);
            }
            let continues = |outer: &Axis| {
                outer
                    .strides
                    .iter()
                    .zip(&axis.strides)
                    .all(|(&outer, inner)| inner.checked_mul(axis.length as isize) == Some(outer))
            };
            if let Some(outer) = self.axes.pop_if(|outer| continues(outer)) {
                axis.length *= outer.length;
            }
            self.axes.push(axis);
        }
    }

    pub fn pop(&mut self) -> Axis {
        self.axes.pop().unwrap_or_else(|| Axis::single(self.operands.len()))
    }
}
