//! Plain numbers, which take their partner's type.

#![deny(clippy::wildcard_enum_match_arm)]

use std::fmt;
use std::hash::{Hash, Hasher};
use std::mem::{Discriminant, discriminant};

use super::{DType, Kind, Scalar};
use crate::error::{Result, error};

/// A number without a dtype, as Python's are. Equality is that of the bits, so 0.0 and -0.0 differ.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Weak {
    Bool(bool),
    Int(i128),
    /// An integer past 128 bits, as the nearest float. It may meet floats, and be compared.
    Huge(f64),
    Float(f64),
    /// The real and the imaginary part.
    Complex(f64, f64),
}

impl Weak {
    pub fn kind(self) -> Kind {
        match self {
            Self::Bool(_) => Kind::Bool,
            Self::Int(_) | Self::Huge(_) => Kind::Int,
            Self::Float(_) => Kind::Float,
            Self::Complex(..) => Kind::Complex,
        }
    }

    pub fn to_f64(self) -> f64 {
        match self {
            Self::Bool(value) => u8::from(value).into(),
            Self::Int(value) => value as f64,
            Self::Huge(value) | Self::Float(value) | Self::Complex(value, _) => value,
        }
    }

    pub fn to_int(self) -> i128 {
        match self {
            Self::Bool(value) => value.into(),
            Self::Int(value) => value,
            Self::Huge(value) | Self::Float(value) | Self::Complex(value, _) => value as i128,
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
            Self::Complex(re, im) => i128::from(re.to_bits()) << 64 | i128::from(im.to_bits()),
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
            // No literal spells an infinity, but this one rounds to it.
            Self::Complex(re, f64::INFINITY) if re.to_bits() == 0 => f.write_str("1e999j"),
            Self::Complex(re, im) if re.to_bits() == 0 && im.is_sign_positive() => write!(f, "{}j", Self::Float(im)),
            Self::Complex(re, im) => write!(f, "complex({}, {})", Self::Float(re), Self::Float(im)),
            Self::Float(value) if value.is_nan() => f.write_str("nan"),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

impl Scalar {
    /// The shortest literal that becomes this value again when it meets this dtype.
    pub(crate) fn to_weak(self) -> Weak {
        match self.dtype().kind() {
            Kind::Bool => Weak::Bool(self.to_bits() != 0),
            Kind::Complex => Weak::Complex(self.parts()[0].to_weak().to_f64(), self.parts()[1].to_weak().to_f64()),
            Kind::Int | Kind::Date | Kind::Duration => Weak::Int(self.to_int()),
            Kind::Float => {
                let exact = self.to_f64();
                let rounded = (0..9).filter_map(|digits| format!("{exact:.digits$e}").parse().ok());
                Weak::Float(
                    rounded.into_iter().find(|&short| Self::from_f64(self.dtype(), short) == self).unwrap_or(exact),
                )
            }
        }
    }
}
