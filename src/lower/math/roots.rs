//! The cube root and `hypot`.

use super::V;
use crate::lower::{Lane, Prim};

/// Refines a guess at `a^(-1/3)`, which needs no division, and ends with a step of Newton's on the root itself.
pub fn cbrt(x: V<'_>) -> V<'_> {
    let magnitude = x.magnitude();
    // Below this the last residual would be subnormal.
    let least = x.pick(1e-28, 1e-280);
    let special = x.leave_or_handle(magnitude.is_outside(least));
    let is_tiny = magnitude.lt(least);
    let step = f64::from(1 << 30);
    let a = if special { magnitude.unless(is_tiny, magnitude * (step * step * step)) } else { magnitude };

    // A float's bits are roughly its logarithm. The constants centre the error, which is under 3.5%.
    let mut inverse = match a.lane {
        Lane::F32 => {
            let third = (a.apply(Prim::ToFloat, a.lane, &[]) * (1.0 / 3.0)).apply(Prim::ToInt, Lane::I32, &[]);
            third.splat(0x54A2_3300) - third
        }
        _ => a.as_int().splat(0x553E_F0FF_0000_0000) - (a >> 32).binary(Prim::MulHalves, 0x5555_5555),
    }
    .as_float();
    for _ in 0..x.pick(1, 2) {
        let error = (-(a * inverse)).fma(inverse * inverse, 1.0);
        inverse = (inverse * error).fma(error.fma(14.0 / 81.0, 2.0 / 9.0).fma(error, 1.0 / 3.0), inverse);
    }
    let square = inverse * inverse;
    let guess = a * square;
    let root = (-(guess * guess)).fma(guess, a).fma(square * (1.0 / 3.0), guess);
    if !special {
        return root | x.sign_of_number();
    }
    root.unless(is_tiny, root * step.recip()).unless(a.eq(0.0) | a.eq(f64::INFINITY), a) | x.sign_of_number()
}

pub fn hypot<'a>(a: V<'a>, b: V<'a>) -> V<'a> {
    let squares = |a: V<'a>, b: V<'a>| a.fma(a, b * b);
    let sum = squares(a, b);
    let least = a.pick(1e-30, 1e-290);
    if !a.leave_or_handle(sum.is_outside(least)) {
        return sum.sqrt();
    }
    let step = libm::scalbn(1.0, a.pick(100, 700));
    let factor = |small: f64| a.splat(1.0).unless(sum.lt(least), small).unless(sum.eq(f64::INFINITY), small.recip());
    let length = squares(a * factor(step), b * factor(step)).sqrt() * factor(step.recip());
    length.unless(a.abs().eq(f64::INFINITY) | b.abs().eq(f64::INFINITY), f64::INFINITY)
}
