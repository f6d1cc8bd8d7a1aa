//! `ndarray`'s arrays as views, and ours as `ndarray`'s.

use ndarray::{ArrayBase, ArrayD, ArrayView, ArrayViewD, ArrayViewMut, DataMut, Dimension};

use super::raw::{Encoding, Raw};
use super::{Address, Array, View, ViewMut};
use crate::error::{Result, error};
use crate::expr::Element;

fn raw<T: Element>(pointer: *const T, shape: &[usize], strides: &[isize]) -> Raw {
    // ndarray's strides count elements.
    let strides = strides.iter().map(|stride| stride.wrapping_mul(size_of::<T>() as isize)).collect();
    let address = Address::Byte(pointer.cast_mut().cast());
    Raw { address, dtype: T::DTYPE, encoding: Encoding::Plain, shape: shape.into(), strides }
}

impl<'a, T: Element, D: Dimension> From<ArrayView<'a, T, D>> for View<'a> {
    fn from(view: ArrayView<'a, T, D>) -> Self {
        Self::of(raw(view.as_ptr(), view.shape(), view.strides()))
    }
}

impl<'a, T: Element, D: Dimension> From<ArrayViewMut<'a, T, D>> for ViewMut<'a> {
    fn from(mut view: ArrayViewMut<'a, T, D>) -> Self {
        Self::of(raw(view.as_mut_ptr(), view.shape(), view.strides()))
    }
}

impl<'a, T: Element + 'a, S: DataMut<Elem = T>, D: Dimension> From<&'a mut ArrayBase<S, D>> for ViewMut<'a> {
    fn from(array: &'a mut ArrayBase<S, D>) -> Self {
        array.view_mut().into()
    }
}

impl Array {
    /// The array as `ndarray`'s view, without a copy.
    ///
    /// # Errors
    ///
    /// Fails if `T` isn't the array's dtype, or an element is missing.
    pub fn as_ndarray<T: Element>(&self) -> Result<ArrayViewD<'_, T>> {
        if self.validity().is_some_and(|flags| flags.contains(&false)) {
            return Err(error!(Value, "ndarray can't hold a missing value").with_help("use `coalesce` in the program"));
        }
        ArrayViewD::from_shape(self.shape(), self.as_slice()?)
            .map_err(|cause| error!(Shape, "ndarray refuses the shape: {cause}"))
    }

    /// A copy as `ndarray`'s array. To avoid the copy, run the kernel into one.
    ///
    /// # Errors
    ///
    /// As for [`as_ndarray`](Self::as_ndarray).
    pub fn to_ndarray<T: Element>(&self) -> Result<ArrayD<T>> {
        self.as_ndarray().map(|view| view.to_owned())
    }
}
