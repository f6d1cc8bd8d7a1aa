//! Complex powers, by NumPy's steps: a small whole exponent multiplies, and any other goes through the logarithm.

use super::parts::Parts;
use super::{arithmetic, elementary};
use crate::error::Result;
use crate::expr::{Builtin, Weak};
use crate::graph::NodeId;
use crate::typing::formula::Formula;
use crate::typing::typer::Typer;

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

impl Typer {
    /// `literal` is the exponent, if that is a plain constant.
    pub(super) fn complex_power(&mut self, z: Parts, w: Parts, literal: Option<Weak>) -> Result<Parts> {
        let both = [z, w].concat();
        let real = literal.filter(|value| !matches!(value, Weak::Complex(..))).map(Weak::to_f64);
        let power = match (literal, real) {
            // NumPy's `**` makes these three another function.
            (Some(Weak::Int(2)), _) if !self.ty(z[0]).is_weak() => {
                return self.inline(&arithmetic::PRODUCT, &[z, z].concat());
            }
            (Some(Weak::Int(-1)), _) => return self.inline(&arithmetic::RECIPROCAL, &z),
            (_, Some(0.5)) => return self.inline(&elementary::SQRT, &z),
            (_, Some(exponent)) if exponent.fract() == 0.0 && exponent.abs() < MANY.into() => {
                self.by_known_count(z, exponent as i32)?
            }
            (_, Some(_)) => self.by_logarithm(z, w)?,
            (_, None) => {
                let [is_whole, is_negative, count] = self.inline(&WHOLE, &w)?;
                let product = self.by_any_count(z, count)?;
                let inverse = self.one_over(product)?;
                let mut whole = self.choose(is_negative, inverse, product)?;
                for exponent in 1..=3 {
                    let number = self.literal(Weak::Int(exponent.into()));
                    let is_this = self.apply(Builtin::Equal, &[w[0], number])?;
                    let power = self.by_known_count(z, exponent)?;
                    whole = self.choose(is_this, power, whole)?;
                }
                let general = self.by_logarithm(z, w)?;
                self.choose(is_whole, whole, general)?
            }
        };
        let [is_fixed, re, im] = self.inline(&OF_ZERO, &both)?;
        self.choose(is_fixed, [re, im], power)
    }

    fn by_logarithm(&mut self, z: Parts, w: Parts) -> Result<Parts> {
        let logarithm = self.inline(&elementary::LOG, &z)?;
        let product: Parts = self.inline(&arithmetic::CAREFUL_PRODUCT, &[w, logarithm].concat())?;
        self.inline(&elementary::EXP, &product)
    }

    fn by_known_count(&mut self, z: Parts, exponent: i32) -> Result<Parts> {
        // Past a cube NumPy starts from 1, which shows in the signs of zeros and in infinities.
        let mut power = if (1..=3).contains(&exponent) { None } else { Some(self.one_like(z)?) };
        let (mut square, mut count) = (z, exponent.unsigned_abs());
        while count > 0 {
            if count % 2 == 1 {
                power = Some(power.map_or(Ok(square), |power| self.times(power, square))?);
            }
            (square, count) = (self.times(square, square)?, count / 2);
        }
        let power = power.unwrap_or(z);
        if exponent < 0 { self.one_over(power) } else { Ok(power) }
    }

    fn by_any_count(&mut self, z: Parts, mut count: NodeId) -> Result<Parts> {
        let (mut power, mut square) = (self.one_like(z)?, z);
        for _ in 0..=MANY.ilog2() {
            let [is_odd, half] = self.inline(&HALVE, &[count])?;
            let product = self.times(power, square)?;
            power = self.choose(is_odd, product, power)?;
            (square, count) = (self.times(square, square)?, half);
        }
        Ok(power)
    }

    fn times(&mut self, z: Parts, w: Parts) -> Result<Parts> {
        self.inline(&arithmetic::PLAIN_PRODUCT, &[z, w].concat())
    }

    fn one_over(&mut self, z: Parts) -> Result<Parts> {
        let one = self.one_like(z)?;
        self.inline(&arithmetic::QUOTIENT, &[one, z].concat())
    }

    fn one_like(&mut self, [x, y]: Parts) -> Result<Parts> {
        Ok([self.apply(Builtin::OnesLike, &[x])?, self.apply(Builtin::ZerosLike, &[y])?])
    }
}
