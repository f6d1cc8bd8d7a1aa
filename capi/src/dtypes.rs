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

/// The numbers, in the order of their codes from MAPFUSE_BOOL on.
const NUMBERS: [DType; (MAPFUSE_C128 - MAPFUSE_BOOL + 1) as usize] = {
    use DType::*;
    [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64, C64, C128]
};

/// The units, in the order of their codes. A time without a unit has the code 0.
const UNITS: [TimeUnit; MAPFUSE_ATTOSECONDS as usize + 1] = {
    use TimeUnit::*;
    [
        Generic,
        Years,
        Months,
        Weeks,
        Days,
        Hours,
        Minutes,
        Seconds,
        Milliseconds,
        Microseconds,
        Nanoseconds,
        Picoseconds,
        Femtoseconds,
        Attoseconds,
    ]
};

#[inline]
fn known_dtype(code: MapfuseDType) -> Option<DType> {
    let unit = |kind: MapfuseDType| UNITS.get((code - kind) as usize).copied();
    match code {
        MAPFUSE_DURATION.. => unit(MAPFUSE_DURATION).map(DType::Duration),
        MAPFUSE_DATE.. => unit(MAPFUSE_DATE).map(DType::Date),
        _ => NUMBERS.get(code.checked_sub(MAPFUSE_BOOL)? as usize).copied(),
    }
}

#[inline]
pub(crate) fn dtype_of(code: MapfuseDType) -> Outcome<DType> {
    known_dtype(code).ok_or_else(|| MapfuseError::argument(format!("{code} is no dtype's code")))
}

pub(crate) fn code_of(dtype: DType) -> MapfuseDType {
    let mut codes = MAPFUSE_BOOL..=MAPFUSE_DURATION + MAPFUSE_ATTOSECONDS;
    codes.find(|&code| known_dtype(code) == Some(dtype)).unwrap_or_else(|| unreachable!("{dtype} has no code"))
}
