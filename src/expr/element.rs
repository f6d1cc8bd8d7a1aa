//! The Rust types that arrays can be made of.

use half::{bf16, f16};

use super::DType;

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
#[cfg(feature = "num-complex")]
elements!(num_complex::Complex<f32> => C64, num_complex::Complex<f64> => C128);
