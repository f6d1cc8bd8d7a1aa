//! Complex powers, by NumPy's steps: a small whole exponent multiplies, and any other goes through the logarithm.

use super::parts::{Parts, choose};
use super::{arithmetic, elementary};
use crate::error::Result;
use crate::expr::{Builtin, Weak};
use crate::graph::NodeId;
use crate::typing::reals::{Formula, Typer};

/// Whole exponents below this multiply.
const MANY: u32 = 100;

/// Of the exponent `x + yj`: whether it multiplies, whether it is negative, and how often it multiplies.
static WHOLE: Formula = Formula::new(&["(y == 0) & (abs(x) < 100) & (x == trunc(x)), x < 0, abs(x)"]);

/// Whether the count `x` is odd, and its half.
static HALVE: Formula = Formula::new(&["half = floor(x * 0.5); x > half + half, half"]);

/// Whether the power is fixed by a zero base or a zero exponent, and its parts then.
static OF_ZERO: Formula = Formula::new(&["
    is_one = (u == 0) & (v == 0)
    other = where(u > 0, 0.0, nan)
    is_one | ((x == 0) & (y == 0)), where(is_one, 1, other), where(is_one, 0, other)"]);

/// `literal` is the exponent, if that is a plain constant.
pub(super) fn complex_power(typer: &mut Typer, z: Parts, w: Parts, literal: Option<Weak>) -> Result<Parts> {
    let both = [z, w].concat();
    let real = literal.filter(|value| !matches!(value, Weak::Complex(..))).map(Weak::to_f64);
    let power = match (literal, real) {
        // NumPy's `**` makes these three another function.
        (Some(Weak::Int(2)), _) if !typer.ty(z[0]).is_weak() => {
            return typer.inline(&arithmetic::PRODUCT, &[z, z].concat());
        }
        (Some(Weak::Int(-1)), _) => return typer.inline(&arithmetic::RECIPROCAL, &z),
        (_, Some(0.5)) => return typer.inline(&elementary::SQRT, &z),
        (_, Some(exponent)) if exponent.fract() == 0.0 && exponent.abs() < MANY.into() => {
            by_known_count(typer, z, exponent as i32)?
        }
        (_, Some(_)) => by_logarithm(typer, z, w)?,
        (_, None) => {
            let [is_whole, is_negative, count] = typer.inline(&WHOLE, &w)?;
            let product = by_any_count(typer, z, count)?;
            let inverse = one_over(typer, product)?;
            let mut whole = choose(typer, is_negative, inverse, product)?;
            for exponent in 1..=3 {
                let number = typer.literal(Weak::Int(exponent.into()));
                let is_this = typer.apply_real(Builtin::Equal, &[w[0], number])?;
                let power = by_known_count(typer, z, exponent)?;
                whole = choose(typer, is_this, power, whole)?;
            }
            let general = by_logarithm(typer, z, w)?;
            choose(typer, is_whole, whole, general)?
        }
    };
    let [is_fixed, re, im] = typer.inline(&OF_ZERO, &both)?;
    choose(typer, is_fixed, [re, im], power)
}

fn by_logarithm(typer: &mut Typer, z: Parts, w: Parts) -> Result<Parts> {
    let logarithm = typer.inline(&elementary::LOG, &z)?;
    let product: Parts = typer.inline(&arithmetic::CAREFUL_PRODUCT, &[w, logarithm].concat())?;
    typer.inline(&elementary::EXP, &product)
}

fn by_known_count(typer: &mut Typer, z: Parts, exponent: i32) -> Result<Parts> {
    // Past a cube NumPy starts from 1, which shows in the signs of zeros and in infinities.
    let mut power = if (1..=3).contains(&exponent) { None } else { Some(one_like(typer, z)?) };
    let mut square = z;
    let mut count = exponent.unsigned_abs();
    while count > 0 {
        if count % 2 == 1 {
            power = Some(power.map_or(Ok(square), |power| times(typer, power, square))?);
        }
        (square, count) = (times(typer, square, square)?, count / 2);
    }
    let power = power.unwrap_or(z);
    if exponent < 0 { one_over(typer, power) } else { Ok(power) }
}

fn by_any_count(typer: &mut Typer, z: Parts, mut count: NodeId) -> Result<Parts> {
    let (mut power, mut square) = (one_like(typer, z)?, z);
    for _ in 0..=MANY.ilog2() {
        let [is_odd, half] = typer.inline(&HALVE, &[count])?;
        let product = times(typer, power, square)?;
        power = choose(typer, is_odd, product, power)?;
        (square, count) = (times(typer, square, square)?, half);
    }
    Ok(power)
}

fn times(typer: &mut Typer, z: Parts, w: Parts) -> Result<Parts> {
    typer.inline(&arithmetic::PLAIN_PRODUCT, &[z, w].concat())
}

fn one_over(typer: &mut Typer, z: Parts) -> Result<Parts> {
    let one = one_like(typer, z)?;
    typer.inline(&arithmetic::QUOTIENT, &[one, z].concat())
}

fn one_like(typer: &mut Typer, [x, y]: Parts) -> Result<Parts> {
    Ok([typer.apply_real(Builtin::OnesLike, &[x])?, typer.apply_real(Builtin::ZerosLike, &[y])?])
}
