//! The elementary functions, written once over the lane ops for `F32` and `F64`.
//!
//! Each reduces its argument exactly or nearly so, evaluates a polynomial from `coefficients`, and keeps the roundings
//! that are as large as the result to one or two. What a later tier adds never changes an ordinary lane.

pub(super) mod arc;
#[rustfmt::skip]
mod coefficients;
pub(super) mod erf;
pub(super) mod exp;
pub(super) mod hyperbolic;
pub(super) mod log;
pub(super) mod power;
pub(super) mod roots;
pub(super) mod trig;

use super::Tier;
use super::builder::V;
use super::ranges::Range;

/// A polynomial's coefficients for `F32` and for `F64`, constant term first.
type Polynomial = [&'static [f64]; 2];

impl V<'_> {
    /// States that a function's result lies between two numbers, or else is NaN.
    fn between(self, least: f64, greatest: f64) -> Self {
        self.known_to_be(Range { least, greatest, may_be_nan: true })
    }

    fn fraction_bits(self) -> u32 {
        self.pick(23, 52)
    }

    /// Adding it rounds to a whole number, which then lies in the last bits.
    fn rounder(self) -> f64 {
        1.5 * (1_u64 << self.fraction_bits()) as f64
    }

    /// The row of a table that is for this lane type.
    fn choose<T: Copy>(self, table: [T; 2]) -> T {
        self.pick(table[0], table[1])
    }

    /// In the ordinary tier, leaves the lanes of `mask` to the next. Returns whether they must be handled here instead.
    fn leave_or_handle(self, mask: Self) -> bool {
        if self.tier() == Tier::Ordinary {
            mask.leave_if_any();
        }
        self.tier() != Tier::Ordinary
    }

    /// Whether every value but NaN is known to be at least `least`, and finite.
    fn is_number_from(self, least: f64) -> bool {
        self.range().is_within(least, self.pick(f32::MAX.into(), f64::MAX))
    }

    /// Where a value isn't at least `least` and finite, by one comparison of its bits.
    fn is_outside(self, least: f64) -> Self {
        if self.is_number_from(least) {
            return self.is_nan();
        }
        let [least, infinity] = [least, f64::INFINITY].map(|bound| self.splat(bound).as_constant().unwrap_or(0) as i64);
        let offset = self.top_bit().wrapping_sub(least);
        (self.as_int() + offset).gt(infinity.wrapping_add(offset) - 1)
    }

    /// Horner's rule for the first terms, which decide the error. In a long polynomial the rest form two
    /// chains, which halves the latency but takes twice the registers.
    fn polynomial(self, polynomial: Polynomial) -> Self {
        const SINGLE_CHAIN: usize = 3;
        let coefficients = self.choose(polynomial);
        let (low, high) =
            coefficients.split_at(if coefficients.len() > 9 { SINGLE_CHAIN } else { coefficients.len() - 1 });
        let square = self * self;
        let mut chains = [None; 2];
        for (power, &coefficient) in high.iter().enumerate().rev() {
            let chain = &mut chains[power % 2];
            *chain = Some(chain.map_or_else(|| self.splat(coefficient), |sum: Self| sum.fma(square, coefficient)));
        }
        let even = chains[0].unwrap_or(self);
        let top = chains[1].map_or(even, |odd| odd.fma(self, even));
        low.iter().rev().fold(top, |sum, &coefficient| sum.fma(self, coefficient))
    }
}

/// The sum, and what its rounding lost. `large` must be zero, or have the larger exponent.
fn fast_two_sum<'a>(large: V<'a>, small: V<'a>) -> (V<'a>, V<'a>) {
    let sum = large + small;
    (sum, (large - sum) + small)
}

/// The product, and what its rounding lost.
fn two_product<'a>(a: V<'a>, b: V<'a>) -> (V<'a>, V<'a>) {
    let product = a * b;
    (product, a.fma(b, -product))
}
