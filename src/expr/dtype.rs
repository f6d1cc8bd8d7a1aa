//! The thirteen element types.

#![deny(clippy::wildcard_enum_match_arm)]

use std::fmt;
use std::str::FromStr;

use half::{bf16, f16};

use super::did_you_mean;
use crate::error::{Error, Result, error};

/// The type of an array's elements. The number counts bits.
///
/// It parses from its own name (`f32`) or NumPy's (`float32`), and displays as the former.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names say it all")]
pub enum DType {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    BF16,
    F32,
    F64,
}

/// A family of dtypes, in the order of promotion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Kind {
    Bool,
    Int,
    Float,
}

/// Each dtype's own name, NumPy name and PopLibs names, in the enum's order.
const TABLE: [(&str, &str, &[&str]); 13] = [
    ("bool", "bool", &["BOOL"]),
    ("i8", "int8", &["SIGNED_CHAR", "CHAR"]),
    ("i16", "int16", &["SHORT"]),
    ("i32", "int32", &["INT"]),
    ("i64", "int64", &["LONGLONG", "LONG_LONG"]),
    ("u8", "uint8", &["UNSIGNED_CHAR"]),
    ("u16", "uint16", &["UNSIGNED_SHORT"]),
    ("u32", "uint32", &["UNSIGNED_INT"]),
    ("u64", "uint64", &["UNSIGNED_LONGLONG", "UNSIGNED_LONG_LONG"]),
    ("f16", "float16", &["HALF"]),
    ("bf16", "bfloat16", &["BFLOAT16"]),
    ("f32", "float32", &["FLOAT"]),
    ("f64", "float64", &["DOUBLE"]),
];

/// Python's type names. They mean other widths in C, so only `astype` and `dtype=` take them.
pub(crate) const LOOSE_TYPE_NAMES: [(&str, DType); 2] = [("float", DType::F64), ("int", DType::I64)];

impl DType {
    /// Every dtype.
    pub const ALL: &'static [DType] = {
        use DType::*;
        &[Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64]
    };

    /// The size of an element in bytes.
    #[inline]
    pub fn size(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 | Self::BF16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    /// The short name, such as `f32`.
    pub fn name(self) -> &'static str {
        TABLE[self as usize].0
    }

    /// NumPy's name, such as `float32`.
    pub fn numpy_name(self) -> &'static str {
        TABLE[self as usize].1
    }

    /// Whether this is `f16`, `bf16`, `f32` or `f64`.
    pub fn is_float(self) -> bool {
        self.kind() == Kind::Float
    }

    pub(crate) fn bits(self) -> u32 {
        8 * self.size() as u32
    }

    pub(crate) fn is_half(self) -> bool {
        matches!(self, Self::F16 | Self::BF16)
    }

    pub(crate) fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    pub(crate) fn is_unsigned(self) -> bool {
        matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    pub(crate) fn is_int(self) -> bool {
        self.kind() == Kind::Int
    }

    pub(crate) fn kind(self) -> Kind {
        match self {
            Self::Bool => Kind::Bool,
            Self::I8 | Self::I16 | Self::I32 | Self::I64 | Self::U8 | Self::U16 | Self::U32 | Self::U64 => Kind::Int,
            Self::F16 | Self::BF16 | Self::F32 | Self::F64 => Kind::Float,
        }
    }

    /// The least and greatest value of an integer or bool type.
    pub(crate) fn int_range(self) -> (i128, i128) {
        match self.kind() {
            Kind::Bool => (0, 1),
            Kind::Int if self.is_signed() => (-(1 << (self.bits() - 1)), (1 << (self.bits() - 1)) - 1),
            Kind::Int => (0, (1 << self.bits()) - 1),
            Kind::Float => unreachable!("{self} has no range of integers"),
        }
    }

    /// The count of stored fraction bits of a float type.
    pub(crate) fn fraction_bits(self) -> u32 {
        match self {
            Self::F16 => 10,
            Self::BF16 => 7,
            Self::F32 => 23,
            Self::F64 => 52,
            Self::Bool
            | Self::I8
            | Self::I16
            | Self::I32
            | Self::I64
            | Self::U8
            | Self::U16
            | Self::U32
            | Self::U64 => 0,
        }
    }

    pub(crate) fn from_name(name: &str) -> Option<Self> {
        let name = if name == "bool_" { "bool" } else { name };
        Self::ALL.iter().copied().find(|dtype| dtype.name() == name || dtype.numpy_name() == name)
    }

    pub(crate) fn from_poplibs_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|&dtype| TABLE[dtype as usize].2.contains(&name))
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for DType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        if let Some(dtype) = Self::from_name(name) {
            return Ok(dtype);
        }
        Err(match name {
            "float" => error!(Type, "`float` is ambiguous here").with_help("say `f32` or `f64`"),
            "int" => error!(Type, "`int` is ambiguous here").with_help("say `i32` or `i64`"),
            _ => {
                let names = || Self::ALL.iter().map(|dtype| dtype.name());
                let help = did_you_mean(name, names().chain(Self::ALL.iter().map(|dtype| dtype.numpy_name())))
                    .unwrap_or_else(|| format!("the dtypes are {}", names().collect::<Vec<_>>().join(", ")));
                error!(Type, "unknown dtype `{name}`").with_help(help)
            }
        })
    }
}

mod sealed {
    pub trait Sealed: bytemuck::NoUninit {}
}

/// A Rust type that is one of the [`DType`]s. It can't be implemented outside this crate.
pub trait Element: sealed::Sealed + Send + Sync {
    /// The dtype that this type stands for.
    const DTYPE: DType;
}

macro_rules! elements {
    ($($rust:ty => $dtype:ident),*) => {$(
        impl sealed::Sealed for $rust {}
        impl Element for $rust {
            const DTYPE: DType = DType::$dtype;
        }
    )*};
}
elements!(bool => Bool, i8 => I8, i16 => I16, i32 => I32, i64 => I64, u8 => U8, u16 => U16, u32 => U32, u64 => U64,
    f16 => F16, bf16 => BF16, f32 => F32, f64 => F64);
