//! The buffers that hold one pass's results for the next.

use crate::array::Buffer;
use crate::error::Result;
use crate::expr::DType;
use crate::runtime::nest::{Nest, Operand, PerOperand};

pub(super) struct Partials {
    /// From the buffers to the results.
    pub rest: Nest,
    pub buffers: PerOperand<Buffer>,
}

impl Partials {
    /// Points the results of `nest` at new buffers, whose axes have these lengths and its order, but for the `outermost`.
    pub fn new(dtypes: &[DType], nest: &mut Nest, lengths: &[usize], outermost: usize) -> Result<Self> {
        let allocate = |&dtype| Buffer::new(dtype, lengths, &"a partial reduction");
        let buffers = dtypes.iter().map(allocate).collect::<Result<PerOperand<_>>>()?;
        let (arguments, mut rest) = (nest.arguments, Nest { arguments: dtypes.len(), ..nest.clone() });

        let operand = |(buffer, dtype): (&Buffer, &DType)| Operand {
            pointer: buffer.pointer(),
            size: dtype.size() as u8,
            swapped: false,
        };
        interpose(&mut nest.operands, &mut rest.operands, arguments, buffers.iter().zip(dtypes).map(operand));
        let mut elements = 1;
        for axis in (0..lengths.len()).rev().filter(|&axis| axis != outermost).chain([outermost]) {
            let strides = dtypes.iter().map(|dtype| (dtype.size() * elements) as isize);
            interpose(&mut nest.axes[axis].strides, &mut rest.axes[axis].strides, arguments, strides);
            rest.axes[axis].length = lengths[axis];
            elements *= lengths[axis];
        }
        Ok(Self { rest, buffers })
    }
}

/// Makes `middle` the results in the first list, and the arguments in the second.
fn interpose<T>(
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
