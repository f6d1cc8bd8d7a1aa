//! Single values: typed ones, and the weak ones that take their partner's type.

#![deny(clippy::wildcard_enum_match_arm)]

use std::fmt;
use std::hash::{Hash, Hasher};
use std::mem::{Discriminant, discriminant};

use half::{bf16, f16};

use super::{DType, Element, Kind};
use crate::error::{Result, error};

/// One value of any dtype. Two scalars are equal when their dtypes and bits are.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Scalar {
    dtype: DType,
    /// Zero above the dtype's width; 0 or 1 for a bool.
    bits: u64,
}

impl Scalar {
    /// The value of `dtype` that is stored as the low bits of `bits`.
    pub fn from_bits(dtype: DType, bits: u64) -> Self {
        let bits = bits & (u64::MAX >> (64 - dtype.bits()));
        Self { dtype, bits: if dtype == DType::Bool { u64::from(bits != 0) } else { bits } }
    }

    /// `value` cast to `dtype`: rounded once for a float; truncated and saturated for an integer, with 0 for NaN.
    pub fn from_f64(dtype: DType, value: f64) -> Self {
        match dtype {
            DType::Bool => (value != 0.0).into(),
            DType::F64 => value.into(),
            DType::F32 => (value as f32).into(),
            DType::F16 => f16::from_f32(round_to_odd(value)).into(),
            DType::BF16 => bf16::from_f32(round_to_odd(value)).into(),
            DType::I8 | DType::I16 | DType::I32 | DType::I64 | DType::U8 | DType::U16 | DType::U32 | DType::U64 => {
                let (least, greatest) = dtype.int_range();
                Self::from_int(dtype, (value as i128).clamp(least, greatest))
            }
        }
    }

    /// The value's dtype.
    pub fn dtype(self) -> DType {
        self.dtype
    }

    /// The stored bits, extended with zeros.
    pub fn to_bits(self) -> u64 {
        self.bits
    }

    /// The value as an `f64`, which is exact except for 64-bit integers.
    pub fn to_f64(self) -> f64 {
        match self.dtype {
            DType::F16 => f16::from_bits(self.bits as u16).to_f64(),
            DType::BF16 => bf16::from_bits(self.bits as u16).to_f64(),
            DType::F32 => f32::from_bits(self.bits as u32).into(),
            DType::F64 => f64::from_bits(self.bits),
            DType::Bool
            | DType::I8
            | DType::I16
            | DType::I32
            | DType::I64
            | DType::U8
            | DType::U16
            | DType::U32
            | DType::U64 => self.to_int() as f64,
        }
    }

    /// `value` cast to `dtype`: wrapped for an integer, rounded once for a float.
    pub(crate) fn from_int(dtype: DType, value: i128) -> Self {
        match dtype {
            DType::Bool => (value != 0).into(),
            DType::F64 => (value as f64).into(),
            DType::F16 | DType::BF16 | DType::F32 => {
                // Bits that an f64 can't hold only need to be remembered as "not zero".
                let magnitude = value.unsigned_abs();
                let dropped = (128 - magnitude.leading_zeros()).saturating_sub(53);
                let sticky = u128::from(magnitude & ((1 << dropped) - 1) != 0);
                let exact = ((magnitude >> dropped | sticky) << dropped) as f64;
                Self::from_f64(dtype, if value < 0 { -exact } else { exact })
            }
            DType::I8 | DType::I16 | DType::I32 | DType::I64 | DType::U8 | DType::U16 | DType::U32 | DType::U64 => {
                Self::from_bits(dtype, value as u64)
            }
        }
    }

    /// The value of an integer or bool.
    pub(crate) fn to_int(self) -> i128 {
        let spare = 64 - self.dtype.bits();
        if self.dtype.is_signed() { ((self.bits << spare) as i64 >> spare).into() } else { self.bits.into() }
    }

    pub(crate) fn cast(self, to: DType) -> Self {
        match self.dtype.kind() {
            _ if self.dtype == to => self,
            Kind::Float => Self::from_f64(to, self.to_f64()),
            Kind::Bool | Kind::Int => Self::from_int(to, self.to_int()),
        }
    }

    /// The bits where a kernel can read them.
    pub(crate) fn stored(&self) -> &u64 {
        &self.bits
    }

    pub(crate) fn is_nan(self) -> bool {
        self.to_f64().is_nan()
    }

    /// The greatest finite value of a float type.
    pub(crate) fn largest_finite(dtype: DType) -> Self {
        Self::from_bits(dtype, Self::from_f64(dtype, f64::INFINITY).bits - 1)
    }

    /// Reads an element that is stored in the machine's byte order.
    pub(crate) fn from_bytes(dtype: DType, bytes: &[u8]) -> Self {
        let mut all = [0; 8];
        all[..bytes.len()].copy_from_slice(bytes);
        Self::from_bits(dtype, u64::from_le_bytes(all))
    }

    /// The shortest literal that becomes this value again when it meets this dtype.
    pub(crate) fn to_weak(self) -> Weak {
        match self.dtype.kind() {
            Kind::Bool => Weak::Bool(self.bits != 0),
            Kind::Int => Weak::Int(self.to_int()),
            Kind::Float => {
                let exact = self.to_f64();
                let rounded = (0..9).filter_map(|digits| format!("{exact:.digits$e}").parse().ok());
                Weak::Float(
                    rounded.into_iter().find(|&short| Self::from_f64(self.dtype, short) == self).unwrap_or(exact),
                )
            }
        }
    }
}

/// Narrows to `f32` so that a second rounding, to fewer bits, gives what a single one would.
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) == value || value.is_nan() {
        return nearest;
    }
    let toward_zero = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    f32::from_bits(toward_zero | 1)
}

impl<T: Element> From<T> for Scalar {
    fn from(value: T) -> Self {
        Self::from_bytes(T::DTYPE, bytemuck::bytes_of(&value))
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.to_weak().to_string())
    }
}

impl fmt::Debug for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({self})", self.dtype)
    }
}

/// A number without a dtype, as Python's are. Equality is that of the bits, so 0.0 and -0.0 differ.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Weak {
    Bool(bool),
    Int(i128),
    /// An integer past 128 bits, as the nearest float. It may meet floats, and be compared.
    Huge(f64),
    Float(f64),
}

impl Weak {
    pub fn kind(self) -> Kind {
        match self {
            Self::Bool(_) => Kind::Bool,
            Self::Int(_) | Self::Huge(_) => Kind::Int,
            Self::Float(_) => Kind::Float,
        }
    }

    pub fn to_f64(self) -> f64 {
        match self {
            Self::Bool(value) => u8::from(value).into(),
            Self::Int(value) => value as f64,
            Self::Huge(value) | Self::Float(value) => value,
        }
    }

    pub fn to_int(self) -> i128 {
        match self {
            Self::Bool(value) => value.into(),
            Self::Int(value) => value,
            Self::Huge(value) | Self::Float(value) => value as i128,
        }
    }

    /// Gives the value a dtype. An integer must fit an integer type, and reaches a float through f64, as in NumPy.
    pub fn adopt(self, dtype: DType) -> Result<Scalar> {
        if let Self::Huge(value) = self
            && (dtype.is_int() || dtype.is_float() && value.is_infinite())
        {
            return Err(error!(Value, "an integer past 128 bits doesn't fit {dtype}").with_help("write it as a float"));
        }
        let (Self::Int(value), true) = (self, dtype.is_int()) else {
            return Ok(Scalar::from_f64(dtype, self.to_f64()));
        };
        let (least, greatest) = dtype.int_range();
        if (least..=greatest).contains(&value) {
            return Ok(Scalar::from_int(dtype, value));
        }
        Err(error!(Value, "{value} doesn't fit {dtype}, which holds {least} to {greatest}")
            .with_help("cast the other operand to a type that holds it"))
    }

    fn key(self) -> (Discriminant<Self>, i128) {
        let bits = match self {
            Self::Bool(_) | Self::Int(_) => self.to_int(),
            Self::Huge(value) | Self::Float(value) => value.to_bits().into(),
        };
        (discriminant(&self), bits)
    }
}

impl PartialEq for Weak {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Weak {}

impl Hash for Weak {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

impl fmt::Display for Weak {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Bool(value) => f.write_str(if value { "True" } else { "False" }),
            Self::Int(value) => write!(f, "{value}"),
            Self::Huge(value) => write!(f, "{value:.0}"),
            Self::Float(value) if value.is_nan() => f.write_str("nan"),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}
