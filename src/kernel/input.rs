//! One argument of a call: an array, a typed scalar or a plain number, perhaps with a name.

use std::borrow::Cow;
use std::cell::Cell;

use crate::array::{Address, Array, Raw, View};
use crate::expr::{Element, Scalar, Weak};
use crate::graph::{InputType, Nulls, Type};
use crate::shape::Axes;

/// An argument of a kernel.
///
/// Slices, vectors, [`View`]s and [`Array`]s are arrays. A [`Scalar`] is a 0-d array. A Rust number is *weak*, as
/// Python's are in NumPy: it takes the dtype of what it meets, and a new value compiles nothing.
///
/// ```
/// use mapfuse::Input;
///
/// let x = [1.0_f32, 2.0];
/// let scaled = mapfuse::map(&"x * gain".parse()?, [Input::from(0.5).named("gain"), Input::from(&x)])?;
/// assert_eq!(scaled.as_slice::<f32>()?, [0.5, 1.0]);
/// # Ok::<(), mapfuse::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Input<'a> {
    pub(crate) value: Value<'a>,
    pub(super) name: Option<&'a str>,
    /// Only an input that has been taken apart from its flags has another than `Never`.
    pub(super) nulls: Nulls,
}

#[derive(Clone, Debug)]
pub(crate) enum Value<'a> {
    View(View<'a>),
    Scalar(Scalar),
    Weak(Weak),
}

impl<'a> Input<'a> {
    #[inline]
    fn of(value: Value<'a>) -> Self {
        Self { value, name: None, nulls: Nulls::Never }
    }

    /// A plain integer past 128 bits, given as the float nearest to it. It may meet floats, and be compared. Integer
    /// arithmetic on it is refused. A smaller value is taken as the integer that it truncates to.
    pub fn huge_integer(nearest: f64) -> Self {
        let is_huge = nearest.abs() >= i128::MAX as f64;
        Self::of(Value::Weak(if is_huge { Weak::Huge(nearest) } else { Weak::Int(nearest as i128) }))
    }

    /// A plain complex number, which takes the precision of what it meets.
    pub fn complex(re: f64, im: f64) -> Self {
        Self::of(Value::Weak(Weak::Complex(re, im)))
    }

    /// Binds the input to `name` in the program, whatever its position.
    #[must_use]
    #[inline]
    pub fn named(self, name: &'a str) -> Self {
        Self { name: Some(name), ..self }
    }

    /// All that compiling needs to know of this input.
    pub fn input_type(&self) -> InputType {
        InputType { name: self.name.map(Into::into), ..self.unnamed_type() }
    }

    /// The length of each axis. A scalar has none.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        if let Value::View(view) = &self.value { view.shape() } else { &[] }
    }

    #[inline]
    pub(super) fn ty(&self) -> Type {
        match &self.value {
            Value::View(view) => Type::Strong(view.dtype()),
            Value::Scalar(scalar) => Type::Strong(scalar.dtype()),
            Value::Weak(weak) => Type::Weak(weak.kind()),
        }
    }

    #[inline]
    pub(super) fn unnamed_type(&self) -> InputType {
        InputType {
            ty: self.ty(),
            rank: self.shape().len(),
            varying: Axes::varying(self.shape()),
            name: None,
            nulls: self.nulls,
        }
    }

    #[inline]
    pub(crate) fn weak(&self) -> Weak {
        if let Value::Weak(weak) = self.value { weak } else { Weak::Int(0) }
    }

    #[inline]
    pub(super) fn view(&self) -> Option<&View<'a>> {
        if let Value::View(view) = &self.value { Some(view) } else { None }
    }

    /// Where the first element lies, for as long as `self` is borrowed.
    #[inline]
    pub(super) fn address(&self) -> Address {
        match &self.value {
            Value::View(view) => view.raw().address,
            _ => self.raw().address,
        }
    }

    /// Where the elements lie, for as long as `self` is borrowed. No kernel reads a weak input itself.
    #[inline]
    pub(super) fn raw(&self) -> Cow<'_, Raw> {
        match &self.value {
            Value::View(view) => Cow::Borrowed(view.raw()),
            Value::Scalar(scalar) => Cow::Owned(Raw::scalar(scalar.stored(), scalar.dtype())),
            Value::Weak(_) => Cow::Owned(Raw::scalar(&[0; 2], self.ty().dtype())),
        }
    }
}

macro_rules! inputs {
    ($([$($generics:tt)*] $source:ty => $wrap:expr;)*) => {$(
        impl<'a, $($generics)*> From<$source> for Input<'a> {
            #[inline]
            fn from(source: $source) -> Self {
                Self::of($wrap(source.into()))
            }
        }
    )*};
}
inputs! {
    [] View<'a> => Value::View;
    [] &'a Array => Value::View;
    [T: Element] &'a [T] => Value::View;
    [T: Element] &'a Vec<T> => Value::View;
    [T: Element] &'a [Cell<T>] => Value::View;
    [T: Element, const N: usize] &'a [T; N] => Value::View;
    [] Scalar => Value::Scalar;
    [] bool => |value| Value::Weak(Weak::Bool(value));
    [] i32 => |value| Value::Weak(Weak::Int(value));
    [] i64 => |value| Value::Weak(Weak::Int(value));
    [] u64 => |value| Value::Weak(Weak::Int(value));
    [] i128 => |value| Value::Weak(Weak::Int(value));
    [] f32 => |value| Value::Weak(Weak::Float(value));
    [] f64 => |value| Value::Weak(Weak::Float(value));
}

#[cfg(feature = "num-complex")]
impl<T: Into<f64>> From<num_complex::Complex<T>> for Input<'_> {
    fn from(number: num_complex::Complex<T>) -> Self {
        Self::complex(number.re.into(), number.im.into())
    }
}

#[cfg(feature = "ndarray")]
mod from_ndarray {
    use ndarray::{ArrayBase, ArrayView, Data, Dimension};

    use super::{Element, Input, View};

    impl<'a, T: Element, D: Dimension> From<ArrayView<'a, T, D>> for Input<'a> {
        fn from(view: ArrayView<'a, T, D>) -> Self {
            View::from(view).into()
        }
    }

    impl<'a, T: Element + 'a, S: Data<Elem = T>, D: Dimension> From<&'a ArrayBase<S, D>> for Input<'a> {
        fn from(array: &'a ArrayBase<S, D>) -> Self {
            array.view().into()
        }
    }
}
