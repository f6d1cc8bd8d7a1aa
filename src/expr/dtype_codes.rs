//! NumPy's short codes for dtypes, such as `<f8`, in which the number counts bytes.

use std::ffi::c_long;

use super::{DType, TimeUnit};

/// A C `long` has 32 bits on Windows, and NumPy follows it.
const LONG: [DType; 2] = if size_of::<c_long>() == 8 { [DType::I64, DType::U64] } else { [DType::I32, DType::U32] };

impl DType {
    /// The dtype that `numpy.dtype(code)` gives, for a code such as `f4`, `<i2`, `?` or `double`. The byte order is
    /// left out. Here a number counts bytes, so `i8` is [`DType::I64`].
    pub fn from_numpy_code(code: &str) -> Option<Self> {
        let bare = code.strip_prefix(['<', '>', '=', '|']).unwrap_or(code);
        Some(match bare {
            "?" | "b1" => Self::Bool,
            "b" | "i1" => Self::I8,
            "h" | "i2" => Self::I16,
            "i" | "i4" => Self::I32,
            "q" | "p" | "n" | "i8" => Self::I64,
            "B" | "u1" => Self::U8,
            "H" | "u2" => Self::U16,
            "I" | "u4" => Self::U32,
            "Q" | "P" | "N" | "u8" => Self::U64,
            "l" => LONG[0],
            "L" => LONG[1],
            "e" | "f2" => Self::F16,
            "f" | "f4" => Self::F32,
            "d" | "f8" => Self::F64,
            "F" | "c8" => Self::C64,
            "D" | "c16" => Self::C128,
            _ if let Some(unit) = bare.strip_prefix("M8") => Self::datetime(bracketed_unit(unit)?),
            _ if let Some(unit) = bare.strip_prefix("m8") => Self::timedelta(bracketed_unit(unit)?),
            _ => return Self::from_numpy_word(code),
        })
    }

    /// NumPy's names that are words, such as `double`. None of them means anything else here.
    pub(crate) fn from_numpy_word(word: &str) -> Option<Self> {
        Some(match word {
            "byte" => Self::I8,
            "short" => Self::I16,
            "intc" => Self::I32,
            "int" | "int_" | "intp" | "longlong" => Self::I64,
            "ubyte" => Self::U8,
            "ushort" => Self::U16,
            "uintc" => Self::U32,
            "uint" | "uintp" | "ulonglong" => Self::U64,
            "long" => LONG[0],
            "ulong" => LONG[1],
            "half" => Self::F16,
            "single" => Self::F32,
            "float" | "double" => Self::F64,
            "csingle" => Self::C64,
            "complex" | "cdouble" => Self::C128,
            _ => return Self::ALL.iter().copied().find(|dtype| dtype.numpy_name() == word),
        })
    }
}

fn bracketed_unit(text: &str) -> Option<TimeUnit> {
    if text.is_empty() {
        Some(TimeUnit::Generic)
    } else {
        TimeUnit::from_code(text.strip_prefix('[')?.strip_suffix(']')?)
    }
}
