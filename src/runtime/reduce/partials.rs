//! Room for one pass's results, which the next pass reads.

use crate::array::{Arena, Encoding};
use crate::expr::DType;
use crate::runtime::nest::{Nest, Operand, PerOperand};

/// The memory for partial results, and which of a stage's bases it will be.
pub(super) struct Partials {
    pub arena: Arena,
    pub base: usize,
}

impl Partials {
    /// Points the results of `nest` at new arrays, whose axes have these lengths and its order, but for the `outermost`.
    /// Returns the nest that leads from those arrays to the old results.
    pub fn interpose(&mut self, dtypes: &[DType], nest: &mut Nest, lengths: &[usize], outermost: usize) -> Nest {
        let (arguments, mut rest) = (nest.arguments, Nest { arguments: dtypes.len(), ..nest.clone() });
        let count: usize = lengths.iter().product();
        let operand = |dtype: &DType| Operand {
            base: self.base,
            offset: self.arena.reserve(count * dtype.size()) as isize,
            size: dtype.size() as u8,
            encoding: Encoding::Plain,
        };
        let operands: PerOperand<_> = dtypes.iter().map(operand).collect();
        put_between(&mut nest.operands, &mut rest.operands, arguments, operands.into_iter());
        let mut elements = 1;
        for axis in (0..lengths.len()).rev().filter(|&axis| axis != outermost).chain([outermost]) {
            let strides = dtypes.iter().map(|dtype| (dtype.size() * elements) as isize);
            put_between(&mut nest.axes[axis].strides, &mut rest.axes[axis].strides, arguments, strides);
            rest.axes[axis].length = lengths[axis];
            elements *= lengths[axis];
        }
        rest
    }
}

/// Makes `middle` the results in the first list, and the arguments in the second.
fn put_between<T>(
    first: &mut PerOperand<T>,
    second: &mut PerOperand<T>,
    arguments: usize,
    middle: impl Iterator<Item = T> + Clone,
) {
    first.truncate(arguments);
    first.extend(middle.clone());
    second.drain(..arguments);
    second.insert_many(0, middle);
}
