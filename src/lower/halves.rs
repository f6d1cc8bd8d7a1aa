//! f16 and bf16, between the 16 bits that are stored and the `F32` that is computed with.
//!
//! Each function passes any other dtype through.

use super::builder::V;
use super::{Lane, Prim, Resize};
use crate::expr::DType;

/// What lies between the exponent fields of f32 and f16, in f32's position.
const REBIAS: i64 = (127 - 15) << 23;
const LEAST_NORMAL: f64 = 1.0 / 16384.0;

pub(super) fn decode(stored: V<'_>, dtype: DType) -> V<'_> {
    match dtype {
        DType::BF16 => (stored.extend(4, false) << 16).as_float(),
        DType::F16 if stored.builder.features.half_floats => stored.apply(Prim::Widen(Resize::Half), Lane::F32, &[]),
        DType::F16 => {
            let bits = stored.extend(4, false);
            let magnitude = (bits & 0x7FFF) << 13;
            let normal = magnitude + REBIAS;
            let subnormal = (normal + (1 << 23)).as_float() - LEAST_NORMAL;
            let finite = normal.unless(magnitude.lt(1 << 23), subnormal);
            (finite | (magnitude.ge(31 << 23) & (255 << 23)) | (bits << 16).sign()).as_float()
        }
        _ => stored,
    }
}

/// The value must be one of `dtype`'s, except for f16, where this rounds.
pub(super) fn encode(value: V<'_>, dtype: DType) -> V<'_> {
    match dtype {
        DType::BF16 => (value >> 16).shrink(2, false),
        DType::F16 if value.prim() == Prim::Widen(Resize::Half) => value.arg(0),
        DType::F16 if value.builder.features.half_floats => value.apply(Prim::Narrow(Resize::Half), Lane::I16, &[]),
        DType::F16 => {
            let magnitude = value.abs();
            let normal = nearest_even(magnitude.min(65536.0).as_int() - REBIAS, 13) >> 13;
            // The last place of 0.5 is that of f16's subnormals, so the addition does the rounding.
            let subnormal = (magnitude + 0.5) ^ 0.5;
            let number = normal.unless(magnitude.lt(LEAST_NORMAL), subnormal);
            (number | (value.is_nan() & 0x200) | (value.sign() >> 16)).shrink(2, false)
        }
        _ => value,
    }
}

pub(super) fn round(value: V<'_>, dtype: DType) -> V<'_> {
    match dtype {
        DType::BF16 => {
            (nearest_even(value.as_int(), 16).unless(value.is_nan(), value | (1 << 22)) & !0xFFFF).as_float()
        }
        _ => decode(encode(value, dtype), dtype),
    }
}

/// Adds what makes dropping the low `count` bits round to nearest, ties to even.
fn nearest_even(bits: V<'_>, count: u32) -> V<'_> {
    bits + ((1 << (count - 1)) - 1) + ((bits >> count) & 1)
}
