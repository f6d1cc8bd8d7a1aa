//! A nest of loops over several operands.
//!
//! Each axis has a length, and a stride in every operand, which is 0 where the operand is broadcast. Loops want a long
//! innermost axis along which every operand is contiguous, so a nest is simplified first:
//!
//! ```text
//! length    a     b    out          length    a     b    out
//!    4      4     4      4             5     96     0     96
//!    6    -16   -16    -16    ──►     24      4     4      4
//!    5     96     0     96
//! ```
//!
//! Axes are sorted by their strides, largest first. One that most operands walk backward is turned round. And two
//! become one if, in every operand, the outer one's stride is the inner one's whole length.

#![expect(unsafe_code, reason = "lets threads share addresses")]

use smallvec::SmallVec;

use crate::array::{Address, Encoding};
use crate::tables::TableHead;

pub(super) type PerOperand<T> = SmallVec<[T; 8]>;

/// Where a stage's memory lies, in one call. A nest holds no address, so it can serve one call after another.
#[derive(Clone, Default)]
pub(crate) struct Bases<'a> {
    /// Where each array starts.
    pub arrays: SmallVec<[Address; 12]>,
    pub tables: &'a [TableHead],
}

#[derive(Clone)]
pub(super) struct SharedBases<'a>(pub &'a Bases<'a>);

impl<'a> SharedBases<'a> {
    /// A closure that named the field would capture just that, which threads can't share.
    pub fn get(&self) -> &'a Bases<'a> {
        self.0
    }
}

// SAFETY: threads follow the pointers only to rows of their own, and to what no one writes.
unsafe impl Sync for SharedBases<'_> {}

#[derive(Clone, Copy)]
pub(super) struct Operand {
    /// Which of the [`Bases`] it lies in, and how far from there.
    pub base: usize,
    pub offset: isize,
    /// The bytes in an element.
    pub size: u8,
    pub encoding: Encoding,
}

impl Operand {
    #[inline]
    pub fn address(&self, bases: &Bases<'_>) -> Address {
        bases.arrays[self.base].offset(self.offset)
    }
}

#[derive(Clone)]
pub(crate) struct Axis {
    pub length: usize,
    /// Each is in the unit of its operand's address.
    pub(super) strides: PerOperand<isize>,
}

#[derive(Clone)]
pub(super) struct Nest {
    /// The arguments, then the results.
    pub operands: PerOperand<Operand>,
    pub arguments: usize,
    /// Outermost first.
    pub axes: Vec<Axis>,
}

/// How many steps of one axis make a step of another.
#[derive(Clone, Copy)]
pub(super) struct Steps {
    pub in_arguments: usize,
    pub in_results: usize,
}

impl Nest {
    /// An axis of length 1.
    pub fn single_axis(&self) -> Axis {
        Axis { length: 1, strides: PerOperand::from_elem(0, self.operands.len()) }
    }

    /// An axis of this `length`, each of whose steps is several of `axis`.
    pub fn scaled(&self, axis: &Axis, length: usize, steps: Steps) -> Axis {
        let scale = |(operand, stride): (usize, &isize)| {
            let steps = if operand < self.arguments { steps.in_arguments } else { steps.in_results };
            stride.wrapping_mul(steps as isize)
        };
        Axis { length, strides: axis.strides.iter().enumerate().map(scale).collect() }
    }

    /// Starts `steps` steps further along `axis`.
    pub fn advance(&mut self, axis: &Axis, steps: usize) {
        for (operand, stride) in self.operands.iter_mut().zip(&axis.strides) {
            operand.offset = operand.offset.wrapping_add(stride.wrapping_mul(steps as isize));
        }
    }

    /// The bytes from an operand's first element to the end of its last, if none of its strides is negative.
    pub fn reach(&self, operand: usize) -> usize {
        let spans = self.axes.iter().map(|axis| (axis.length - 1) * axis.strides[operand].unsigned_abs());
        spans.sum::<usize>() + usize::from(self.operands[operand].size)
    }

    /// Sorts, turns and merges the axes. It is for nests whose elements may be visited in any order.
    pub fn simplify(&mut self) {
        /// Any step of a page or more is as bad as any other.
        const FAR: usize = 4096;
        let distance = |axis: &Axis| axis.strides.iter().map(|stride| stride.unsigned_abs().min(FAR)).sum::<usize>();
        let mut axes = std::mem::take(&mut self.axes);
        axes.retain(|axis| axis.length != 1);
        axes.sort_by_key(|axis| std::cmp::Reverse(distance(axis)));
        for axis in &mut axes {
            if axis.strides.iter().map(|stride| stride.signum()).sum::<isize>() < 0 {
                self.advance(axis, axis.length - 1);
                axis.strides.iter_mut().for_each(|stride| *stride = -*stride);
            }
        }
        self.axes = axes;
        self.merge();
    }

    /// Joins each axis with the next one in, if that changes no element's turn.
    pub fn merge(&mut self) {
        self.axes.retain(|axis| axis.length != 1);
        self.axes.dedup_by(|inner, outer| {
            let whole = |stride: &isize| stride.checked_mul(inner.length as isize);
            let continues = inner.strides.iter().map(whole).eq(outer.strides.iter().copied().map(Some));
            if continues {
                outer.length *= inner.length;
                outer.strides.copy_from_slice(&inner.strides);
            }
            continues
        });
    }

    /// The product of its lengths.
    pub fn elements(&self) -> usize {
        self.axes.iter().map(|axis| axis.length).fold(1, usize::saturating_mul)
    }

    /// Takes the innermost axis.
    pub fn pop(&mut self) -> Axis {
        self.axes.pop().unwrap_or_else(|| self.single_axis())
    }
}
