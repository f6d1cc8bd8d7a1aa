//! The codes of dtypes.

use mapfuse::{DType, TimeUnit};

use crate::errors::{MapfuseError, Outcome};

/// The type of an array's elements. That of a date is a sum, such as MAPFUSE_DATE + MAPFUSE_SECONDS.
pub type MapfuseDType = u32;

/// A byte each. Any but 0 is true.
pub const MAPFUSE_BOOL: MapfuseDType = 1;
/// `int8_t`
pub const MAPFUSE_I8: MapfuseDType = 2;
/// `int16_t`
pub const MAPFUSE_I16: MapfuseDType = 3;
/// `int32_t`
pub const MAPFUSE_I32: MapfuseDType = 4;
/// `int64_t`
pub const MAPFUSE_I64: MapfuseDType = 5;
/// `uint8_t`
pub const MAPFUSE_U8: MapfuseDType = 6;
/// `uint16_t`
pub const MAPFUSE_U16: MapfuseDType = 7;
/// `uint32_t`
pub const MAPFUSE_U32: MapfuseDType = 8;
/// `uint64_t`
pub const MAPFUSE_U64: MapfuseDType = 9;
/// IEEE's 16-bit float.
pub const MAPFUSE_F16: MapfuseDType = 10;
/// bfloat16.
pub const MAPFUSE_BF16: MapfuseDType = 11;
/// `float`
pub const MAPFUSE_F32: MapfuseDType = 12;
/// `double`
pub const MAPFUSE_F64: MapfuseDType = 13;
/// Two floats: the real part, and then the imaginary one.
pub const MAPFUSE_C64: MapfuseDType = 14;
/// Two doubles.
pub const MAPFUSE_C128: MapfuseDType = 15;
/// An `int64_t` that counts a unit since 1970. The least value is NaT.
pub const MAPFUSE_DATE: MapfuseDType = 64;
/// An `int64_t` that counts a unit. The least value is NaT.
pub const MAPFUSE_DURATION: MapfuseDType = 128;

/// A unit.
pub const MAPFUSE_YEARS: MapfuseDType = 1;
/// A unit.
pub const MAPFUSE_MONTHS: MapfuseDType = 2;
/// A unit.
pub const MAPFUSE_WEEKS: MapfuseDType = 3;
/// A unit.
pub const MAPFUSE_DAYS: MapfuseDType = 4;
/// A unit.
pub const MAPFUSE_HOURS: MapfuseDType = 5;
/// A unit.
pub const MAPFUSE_MINUTES: MapfuseDType = 6;
/// A unit.
pub const MAPFUSE_SECONDS: MapfuseDType = 7;
/// A unit.
pub const MAPFUSE_MILLISECONDS: MapfuseDType = 8;
/// A unit.
pub const MAPFUSE_MICROSECONDS: MapfuseDType = 9;
/// A unit.
pub const MAPFUSE_NANOSECONDS: MapfuseDType = 10;
/// A unit.
pub const MAPFUSE_PICOSECONDS: MapfuseDType = 11;
/// A unit.
pub const MAPFUSE_FEMTOSECONDS: MapfuseDType = 12;
/// A unit.
pub const MAPFUSE_ATTOSECONDS: MapfuseDType = 13;

fn all() -> impl Iterator<Item = (MapfuseDType, DType)> {
    let numbers = [
        (MAPFUSE_BOOL, DType::Bool),
        (MAPFUSE_I8, DType::I8),
        (MAPFUSE_I16, DType::I16),
        (MAPFUSE_I32, DType::I32),
        (MAPFUSE_I64, DType::I64),
        (MAPFUSE_U8, DType::U8),
        (MAPFUSE_U16, DType::U16),
        (MAPFUSE_U32, DType::U32),
        (MAPFUSE_U64, DType::U64),
        (MAPFUSE_F16, DType::F16),
        (MAPFUSE_BF16, DType::BF16),
        (MAPFUSE_F32, DType::F32),
        (MAPFUSE_F64, DType::F64),
        (MAPFUSE_C64, DType::C64),
        (MAPFUSE_C128, DType::C128),
    ];
    let units = [
        (0, TimeUnit::Generic),
        (MAPFUSE_YEARS, TimeUnit::Years),
        (MAPFUSE_MONTHS, TimeUnit::Months),
        (MAPFUSE_WEEKS, TimeUnit::Weeks),
        (MAPFUSE_DAYS, TimeUnit::Days),
        (MAPFUSE_HOURS, TimeUnit::Hours),
        (MAPFUSE_MINUTES, TimeUnit::Minutes),
        (MAPFUSE_SECONDS, TimeUnit::Seconds),
        (MAPFUSE_MILLISECONDS, TimeUnit::Milliseconds),
        (MAPFUSE_MICROSECONDS, TimeUnit::Microseconds),
        (MAPFUSE_NANOSECONDS, TimeUnit::Nanoseconds),
        (MAPFUSE_PICOSECONDS, TimeUnit::Picoseconds),
        (MAPFUSE_FEMTOSECONDS, TimeUnit::Femtoseconds),
        (MAPFUSE_ATTOSECONDS, TimeUnit::Attoseconds),
    ];
    let times =
        |(code, unit)| [(MAPFUSE_DATE + code, DType::Date(unit)), (MAPFUSE_DURATION + code, DType::Duration(unit))];
    numbers.into_iter().chain(units.into_iter().flat_map(times))
}

pub(crate) fn dtype_of(code: MapfuseDType) -> Outcome<DType> {
    let found = all().find(|&(known, _)| known == code);
    found.map(|(_, dtype)| dtype).ok_or_else(|| MapfuseError::argument(format!("{code} is no dtype's code")))
}

pub(crate) fn code_of(dtype: DType) -> MapfuseDType {
    all().find(|&(_, known)| known == dtype).map_or_else(|| unreachable!("{dtype} has no code"), |(code, _)| code)
}
