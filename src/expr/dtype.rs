//! The element types.

use std::fmt;
use std::str::FromStr;

use super::{TimeUnit, did_you_mean};
use crate::error::{Error, Result, error};

/// A family of dtypes. The numbers are in the order of promotion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Kind {
    Bool,
    Int,
    Float,
    Complex,
    Date,
    Duration,
}

impl Kind {
    /// For a message.
    pub fn described(self) -> &'static str {
        ["a bool", "an integer", "a float", "a complex number", "a date", "a duration"][self as usize]
    }
}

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
    C64,
    C128,
    /// NumPy's `datetime64`: ticks of a unit since the start of 1970, in an `i64` whose least value is NaT.
    Date(TimeUnit),
    /// NumPy's `timedelta64`: ticks of a unit, in an `i64` whose least value is NaT.
    Duration(TimeUnit),
}

macro_rules! dtypes {
    (
        $($number:ident $kind:ident $size:literal $name:literal $numpy:literal [$($poplibs:literal),*],)*;
        $($unit:ident $suffix:literal,)*
    ) => {
        impl DType {
            /// Every dtype: `bool` and the real numbers, and then the complex ones, the dates and the durations.
            pub const ALL: &'static [Self] =
                &[$(Self::$number,)* $(Self::Date(TimeUnit::$unit),)* $(Self::Duration(TimeUnit::$unit),)*];

            /// The size of an element in bytes.
            #[inline]
            pub fn size(self) -> usize {
                match self {
                    $(Self::$number => $size,)*
                    Self::Date(_) | Self::Duration(_) => 8,
                }
            }

            #[inline]
            pub(crate) fn kind(self) -> Kind {
                match self {
                    $(Self::$number => Kind::$kind,)*
                    Self::Date(_) => Kind::Date,
                    Self::Duration(_) => Kind::Duration,
                }
            }

            /// Its own name, and NumPy's.
            fn names(self) -> [&'static str; 2] {
                match self {
                    $(Self::$number => [$name, $numpy],)*
                    $(Self::Date(TimeUnit::$unit) => [concat!("datetime64", $suffix); 2],)*
                    $(Self::Duration(TimeUnit::$unit) => [concat!("timedelta64", $suffix); 2],)*
                }
            }

            pub(crate) fn from_poplibs_name(name: &str) -> Option<Self> {
                match name {
                    $($($poplibs => Some(Self::$number),)*)*
                    _ => None,
                }
            }
        }
    };
}

dtypes! {
    Bool Bool 1 "bool" "bool" ["BOOL"],
    I8 Int 1 "i8" "int8" ["SIGNED_CHAR", "CHAR"],
    I16 Int 2 "i16" "int16" ["SHORT"],
    I32 Int 4 "i32" "int32" ["INT"],
    I64 Int 8 "i64" "int64" ["LONGLONG", "LONG_LONG"],
    U8 Int 1 "u8" "uint8" ["UNSIGNED_CHAR"],
    U16 Int 2 "u16" "uint16" ["UNSIGNED_SHORT"],
    U32 Int 4 "u32" "uint32" ["UNSIGNED_INT"],
    U64 Int 8 "u64" "uint64" ["UNSIGNED_LONGLONG", "UNSIGNED_LONG_LONG"],
    F16 Float 2 "f16" "float16" ["HALF"],
    BF16 Float 2 "bf16" "bfloat16" ["BFLOAT16"],
    F32 Float 4 "f32" "float32" ["FLOAT"],
    F64 Float 8 "f64" "float64" ["DOUBLE"],
    C64 Complex 8 "c64" "complex64" [],
    C128 Complex 16 "c128" "complex128" [],
    ;
    Generic "",
    Years "[Y]",
    Months "[M]",
    Weeks "[W]",
    Days "[D]",
    Hours "[h]",
    Minutes "[m]",
    Seconds "[s]",
    Milliseconds "[ms]",
    Microseconds "[us]",
    Nanoseconds "[ns]",
    Picoseconds "[ps]",
    Femtoseconds "[fs]",
    Attoseconds "[as]",
}

/// Python's type names. They mean other widths in C, so only `astype` and `dtype=` take them.
pub(crate) const LOOSE_TYPE_NAMES: [(&str, DType); 3] =
    [("float", DType::F64), ("int", DType::I64), ("complex", DType::C128)];

impl DType {
    /// The same as [`Date`](Self::Date).
    pub fn datetime(unit: TimeUnit) -> Self {
        Self::Date(unit)
    }

    /// The same as [`Duration`](Self::Duration).
    pub fn timedelta(unit: TimeUnit) -> Self {
        Self::Duration(unit)
    }

    /// The unit of a date or a duration.
    pub fn time_unit(self) -> Option<TimeUnit> {
        if let Self::Date(unit) | Self::Duration(unit) = self { Some(unit) } else { None }
    }

    /// A date or a duration as this one is, in `unit`.
    pub(crate) fn in_unit(self, unit: TimeUnit) -> Self {
        if self.kind() == Kind::Date { Self::datetime(unit) } else { Self::timedelta(unit) }
    }

    /// The short name, such as `f32`.
    pub fn name(self) -> &'static str {
        self.names()[0]
    }

    /// NumPy's name, such as `float32`.
    pub fn numpy_name(self) -> &'static str {
        self.names()[1]
    }

    /// Whether this is `bool`, an integer or a float.
    pub fn is_real(self) -> bool {
        self.kind() <= Kind::Float
    }

    /// Whether this is `c64` or `c128`: a real part and then an imaginary one, both `f32` or both `f64`.
    pub fn is_complex(self) -> bool {
        self.kind() == Kind::Complex
    }

    /// Whether this is a date or a duration.
    pub(crate) fn is_time(self) -> bool {
        matches!(self.kind(), Kind::Date | Kind::Duration)
    }

    /// The dtype of a complex number's parts. Any other is its own.
    pub(crate) fn part(self) -> Self {
        match self {
            Self::C64 => Self::F32,
            Self::C128 => Self::F64,
            other => other,
        }
    }

    /// The complex dtype whose parts hold this float.
    pub(crate) fn to_complex(self) -> Self {
        if self.part() == Self::F64 { Self::C128 } else { Self::C64 }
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

    /// Ticks are signed too.
    pub(crate) fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64) || self.is_time()
    }

    pub(crate) fn is_unsigned(self) -> bool {
        matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    pub(crate) fn is_int(self) -> bool {
        self.kind() == Kind::Int
    }

    /// The dtype in which a loop searches for real values of this one. It has 32 or 64 bits, and holds them all.
    pub(crate) fn as_key(self) -> Self {
        match self.kind() {
            Kind::Date | Kind::Duration => Self::I64,
            _ if self.size() >= 4 => self,
            Kind::Float => Self::F32,
            _ => Self::I32,
        }
    }

    /// The least and greatest value of a type that stores integers.
    pub(crate) fn int_range(self) -> (i128, i128) {
        match self.kind() {
            Kind::Bool => (0, 1),
            Kind::Float | Kind::Complex => unreachable!("{self} has no range of integers"),
            _ if self.is_signed() => (-(1 << (self.bits() - 1)), (1 << (self.bits() - 1)) - 1),
            _ => (0, (1 << self.bits()) - 1),
        }
    }

    /// The count of stored fraction bits of a float type.
    pub(crate) fn fraction_bits(self) -> u32 {
        match self {
            Self::F16 => 10,
            Self::BF16 => 7,
            Self::F32 => 23,
            Self::F64 => 52,
            _ => unreachable!("{self} has no fraction"),
        }
    }

    pub(crate) fn from_name(name: &str) -> Option<Self> {
        let name = if name == "bool_" { "bool" } else { name };
        Self::ALL.iter().copied().find(|dtype| dtype.name() == name || dtype.numpy_name() == name)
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
            _ if name.starts_with("datetime64[") || name.starts_with("timedelta64[") => {
                let units: Vec<_> = TimeUnit::all().skip(1).map(TimeUnit::code).collect();
                error!(Type, "unknown unit in `{name}`").with_help(format!("the units are {}", units.join(", ")))
            }
            _ => {
                let numbers = || Self::ALL.iter().copied().filter(|dtype| !dtype.is_time());
                let spellings = numbers().flat_map(|dtype| [dtype.name(), dtype.numpy_name()]);
                let help = did_you_mean(name, spellings).unwrap_or_else(|| {
                    let names: Vec<_> = numbers().map(Self::name).collect();
                    format!("the dtypes are {}, and those like 'datetime64[s]' and 'timedelta64[s]'", names.join(", "))
                });
                error!(Type, "unknown dtype `{name}`").with_help(help)
            }
        })
    }
}
