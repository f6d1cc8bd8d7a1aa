//! All that compiling may know about the inputs. Sizes, strides and values arrive only at run time.

use std::fmt;
use std::sync::Arc;

use super::Annotation;
use crate::expr::{DType, Kind};
use crate::shape::Axes;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    Strong(DType),
    /// A number that is computed before any kernel runs.
    Weak(Kind),
}

impl Type {
    pub const WEAK_COMPLEX: Self = Self::Weak(Kind::Complex);

    /// The dtype, which for a weak value is the one it gets when it has no partner.
    pub fn dtype(self) -> DType {
        match self {
            Self::Strong(dtype) => dtype,
            Self::Weak(Kind::Bool) => DType::Bool,
            Self::Weak(Kind::Int) => DType::I64,
            Self::Weak(Kind::Float) => DType::F64,
            Self::Weak(Kind::Complex) => DType::C128,
            Self::Weak(kind @ (Kind::Date | Kind::Duration)) => unreachable!("no {kind:?} is weak"),
        }
    }

    pub fn is_weak(self) -> bool {
        matches!(self, Self::Weak(_))
    }
}

/// How an input's missing values are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Nulls {
    /// The input is a plain value.
    Never,
    /// The input has no missing value, but follows the rule for missing values.
    Absent,
    /// Its flags are true where it is present.
    Validity,
    /// Its flags are true where it is missing.
    Mask,
    /// The input is the flags of the one with this index. Only a graph has such inputs.
    FlagsOf(usize),
}

impl Nulls {
    pub fn has_flags(self) -> bool {
        matches!(self, Self::Validity | Self::Mask)
    }
}

/// One input's dtype, whether it is weak, its rank, which of its axes have length 1, and how it marks missing values.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct InputType {
    pub(crate) ty: Type,
    pub(crate) rank: usize,
    /// The axes whose length isn't 1.
    pub(crate) varying: Axes,
    pub(crate) name: Option<Arc<str>>,
    pub(crate) nulls: Nulls,
    pub(crate) annotation: Option<Arc<Annotation>>,
}

impl InputType {
    /// An array of this shape, or any other with its rank and its axes of length 1. An empty shape is 0-d.
    pub fn array(dtype: DType, shape: &[usize]) -> Self {
        Self {
            ty: Type::Strong(dtype),
            rank: shape.len(),
            varying: Axes::varying(shape),
            name: None,
            nulls: Nulls::Never,
            annotation: None,
        }
    }

    /// The type of the flags of this input, whose index is `owner`.
    pub(super) fn flags(&self, owner: usize) -> Self {
        Self { rank: self.rank, varying: self.varying, nulls: Nulls::FlagsOf(owner), ..Self::array(DType::Bool, &[]) }
    }

    pub(crate) fn annotation(&self) -> &Annotation {
        static NONE: Annotation = Annotation::NONE;
        self.annotation.as_deref().unwrap_or(&NONE)
    }

    /// A slice of any length.
    pub fn slice(dtype: DType) -> Self {
        Self::array(dtype, &[2])
    }

    /// A plain number, which takes its partner's dtype. Only the family of `dtype` counts: bool, integer, float or
    /// complex. A date or a duration is never weak, and gives a 0-d array.
    pub fn weak(dtype: DType) -> Self {
        Self {
            ty: if dtype.is_time() { Type::Strong(dtype) } else { Type::Weak(dtype.kind()) },
            ..Self::array(dtype, &[])
        }
    }

    /// Binds the input to `name` in the program, whatever its position.
    #[must_use]
    pub fn named(self, name: &str) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// The type of an input that is [whole](crate::Input::whole).
    #[must_use]
    pub fn whole(self) -> Self {
        if self.rank == 0 { self } else { Self { annotation: Some(Annotation::WHOLE.into()), ..self } }
    }

    /// The dtype; `bool`, `i64`, `f64` or `c128` for a weak input.
    pub fn dtype(&self) -> DType {
        self.ty.dtype()
    }

    /// Whether the input is a plain number.
    pub fn is_weak(&self) -> bool {
        self.ty.is_weak()
    }

    /// The name that the input carries.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// A shape of this type: 1 along the axes that have length 1, and `length` along the others.
    pub fn shape_with(&self, length: usize) -> Vec<usize> {
        (0..self.rank).rev().map(|back| if self.varying.has(back) { length } else { 1 }).collect()
    }
}

impl fmt::Display for InputType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ty {
            Type::Weak(kind) => write!(f, "a plain {}", ["bool", "integer", "float", "complex number"][kind as usize]),
            Type::Strong(dtype) => write!(f, "a {}-d array of {dtype}", self.rank),
        }
    }
}

impl From<DType> for InputType {
    /// A slice of that dtype.
    fn from(dtype: DType) -> Self {
        Self::slice(dtype)
    }
}

/// The types of a program's inputs, in order.
///
/// Inputs without a name bind to the program's names in order of first appearance; `_k` is the k-th input.
///
/// ```
/// use mapfuse::{DType, InputType, Signature};
///
/// let slices = Signature::new([DType::F32, DType::F32]);
/// let image = Signature::new([InputType::array(DType::U8, &[480, 640, 3]), InputType::weak(DType::F64).named("gain")]);
/// assert_eq!(slices.inputs().len(), image.inputs().len());
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Signature(pub(crate) Vec<InputType>);

impl Signature {
    /// A signature from [`InputType`]s, or from [`DType`]s for slices.
    pub fn new(inputs: impl IntoIterator<Item = impl Into<InputType>>) -> Self {
        Self(inputs.into_iter().map(Into::into).collect())
    }

    /// The inputs' types.
    pub fn inputs(&self) -> &[InputType] {
        &self.0
    }
}
