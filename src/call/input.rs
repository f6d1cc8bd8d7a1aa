//! One argument of a call: an array, a typed scalar or a plain number, perhaps with a name.

use std::cell::Cell;

use crate::array::{Address, Array, Raw, Validity, View};
use crate::error::Result;
use crate::expr::{DType, Element, Scalar, Weak};
use crate::graph::{Annotation, Assumptions, InputType, Nulls, Specialisation, Type};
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
    pub(crate) name: Option<&'a str>,
    annotation: Option<&'a Annotation>,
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
        Self { value, name: None, annotation: None }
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

    /// A single missing value. It takes the dtype of whatever it meets, so `where(x > 0, x, gap)` has that of `x`.
    pub fn missing() -> Self {
        static MISSING: Annotation = {
            let mut annotation = Annotation::NONE;
            annotation.is_missing = true;
            annotation
        };
        Self::from(true).annotated(&MISSING)
    }

    /// Says that every [tile](crate::Options::in_tiles) gets all of this array, as is usual for a table.
    #[must_use]
    #[inline]
    pub fn whole(self) -> Self {
        static WHOLE: Annotation = Annotation::WHOLE;
        if self.shape().is_empty() { self } else { self.annotated(&WHOLE) }
    }

    /// The input with what its container says of it. It isn't stable.
    #[doc(hidden)]
    #[must_use]
    pub fn annotated(self, annotation: &'a Annotation) -> Self {
        assert!([0, self.shape().len()].contains(&annotation.labels.len()), "each axis needs a label, or none does");
        Self { annotation: Some(annotation), ..self }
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
    pub(crate) fn ty(&self) -> Type {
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
            nulls: self.nulls(),
            annotation: self.annotation.cloned().map(Into::into),
        }
    }

    #[inline]
    fn nulls(&self) -> Nulls {
        match self.view().and_then(View::validity) {
            None => Nulls::Never,
            Some(Validity::Whole) => Nulls::Absent,
            Some(Validity::Present(_)) => Nulls::Validity,
            Some(Validity::Masked(_)) => Nulls::Mask,
        }
    }

    /// The same input, with no claim on its memory. Its name and its annotation are borrowed from its type instead.
    pub(super) fn detached<'b>(&self, ty: &'b InputType) -> Input<'b> {
        let value = match &self.value {
            Value::View(view) => Value::View(view.detached()),
            Value::Scalar(scalar) => Value::Scalar(*scalar),
            Value::Weak(weak) => Value::Weak(*weak),
        };
        Input { value, name: ty.name(), annotation: ty.annotation.as_deref() }
    }

    #[inline]
    pub(super) fn has_annotation_of(&self, other: &Input<'_>) -> bool {
        self.annotation == other.annotation
    }

    /// Whether it has this type, apart from the name and from which axes have length 1.
    #[inline]
    pub(super) fn is_like(&self, other: &InputType) -> bool {
        (self.ty(), self.shape().len()) == (other.ty, other.rank)
            && (self.nulls(), self.annotation) == (other.nulls, other.annotation.as_deref())
    }

    /// An input of this type and shape, in C order and without any memory. It must never be read.
    pub(crate) fn standing_for(ty: &'a InputType, shape: &[usize]) -> Result<Self> {
        let array = View::of_layout(ty.dtype(), shape);
        let flags = View::of_layout(DType::Bool, shape);
        let value = match (ty.ty, ty.nulls) {
            (Type::Weak(_), _) => Value::Weak(Scalar::from_int(ty.dtype(), 1).to_weak()),
            (_, Nulls::Never | Nulls::FlagsOf(_)) => Value::View(array),
            (_, Nulls::Absent) => Value::View(array.nullable()),
            (_, Nulls::Validity) => Value::View(array.with_validity(flags)?),
            (_, Nulls::Mask) => Value::View(array.with_mask(flags)?),
        };
        Ok(Self { annotation: ty.annotation.as_deref(), ..Self::of(value) })
    }

    #[inline]
    pub(crate) fn is_measured(&self) -> bool {
        self.annotation.is_some_and(|annotation| annotation.is_measured)
    }

    #[inline]
    pub(crate) fn weak(&self) -> Weak {
        if let Value::Weak(weak) = self.value { weak } else { Weak::Int(0) }
    }

    #[inline]
    pub(crate) fn view(&self) -> Option<&View<'a>> {
        if let Value::View(view) = &self.value { Some(view) } else { None }
    }

    /// Where the first element lies, for as long as `self` is borrowed.
    #[inline]
    pub(super) fn address(&self) -> Address {
        match &self.value {
            Value::View(view) => view.raw().address,
            Value::Scalar(scalar) => Raw::scalar(scalar.stored(), scalar.dtype()).address,
            Value::Weak(_) => unreachable!("no loop reads a weak input itself"),
        }
    }
}

/// What a graph is typed for if it must hold for any values, layouts and lengths of these inputs, short of emptying one.
pub(crate) fn general_specialisation(inputs: &[Input<'_>]) -> Specialisation {
    let assumptions = Assumptions { inputs_have_elements: have_elements(inputs), ..Assumptions::default() };
    Specialisation { assumptions, ..Specialisation::usual(&inputs.iter().map(Input::input_type).collect::<Vec<_>>()) }
}

pub(super) fn have_elements(inputs: &[Input<'_>]) -> bool {
    inputs.iter().all(|input| !input.shape().contains(&0))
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
