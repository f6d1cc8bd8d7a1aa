//! The order in memory that NumPy would give a result's axes. `reshape`, `view` and `flags` depend on it.

use numpy::PyUntypedArrayMethods;

use crate::arrays::Array;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// The last axis is innermost. An array with one long axis counts as this.
    C,
    Fortran,
    /// Any other. A new array then follows the inputs of its program.
    Inherited,
}

impl Order {
    /// The order of an array's axes, with or without gaps.
    pub fn of(array: &Array<'_>) -> Self {
        let long_axes = array.shape().iter().zip(array.strides()).filter(|&(&length, _)| length > 1);
        let strides = long_axes.map(|(_, stride)| stride.unsigned_abs());
        if strides.clone().filter(|&stride| stride != 0).is_sorted_by(|outer, inner| outer >= inner) {
            Self::C
        } else if strides.clone().is_sorted() && strides.clone().all(|stride| stride != 0) {
            Self::Fortran
        } else {
            Self::Inherited
        }
    }

    /// The order of a step's result, from the order and the shape of each operand. Where they disagree, C's order wins.
    #[inline]
    pub fn of_result<'a>(shape: &[usize], operands: impl Iterator<Item = (Self, &'a [usize])> + Clone) -> Self {
        let long_axes = |shape: &[usize]| shape.iter().filter(|&&length| length > 1).count();
        if long_axes(shape) < 2 {
            return Self::C;
        }
        let mut with_a_say = operands.filter(|&(_, own)| long_axes(own) >= 2);
        let spans = |order| with_a_say.clone().any(|(own, axes)| own == order && long_axes(axes) >= long_axes(shape));
        if spans(Self::C) || with_a_say.clone().all(|(own, _)| own == Self::C) {
            Self::C
        } else if spans(Self::Fortran) && with_a_say.all(|(own, _)| own == Self::Fortran) {
            Self::Fortran
        } else {
            Self::Inherited
        }
    }
}
