//! What values a float can have, so that a formula can drop the checks and sign fixes that its own arguments can't need.
//!
//! Each step gets an interval from those of its arguments. Rounding never reverses an order, so an op that only rises
//! or only falls in each argument has its extremes at the corners, computed in the lane's own precision. An elementary
//! function is a long run of steps whose intervals would grow useless, so it states its own range instead.
//!
//! A range holds in every block that its tier keeps. What is computed in a block that the loop leaves is thrown away.

use super::{Lane, Prim, Resize, Test};

/// An interval, in which -0 lies below +0.
#[derive(Clone, Copy, Debug)]
pub(super) struct Range {
    pub least: f64,
    pub greatest: f64,
    pub may_be_nan: bool,
}

impl Default for Range {
    fn default() -> Self {
        Self::ANY
    }
}

impl Range {
    pub const ANY: Self = Self { least: f64::NEG_INFINITY, greatest: f64::INFINITY, may_be_nan: true };

    pub fn exactly(value: f64) -> Self {
        if value.is_nan() { Self::ANY } else { Self { least: value, greatest: value, may_be_nan: false } }
    }

    /// The range of a step that gives a float of type `lane`, if all its arguments are floats.
    pub fn of(prim: Prim, lane: Lane, [a, b, c]: [Self; 3]) -> Self {
        let rounded = |value: f64| rounded(value, lane);
        match prim {
            Prim::Add => a.at_corners(b, |a, b| rounded(a + b)),
            Prim::Sub => a.at_corners(b, |a, b| rounded(a - b)),
            Prim::Mul => a.at_corners(b, |a, b| rounded(a * b)),
            Prim::Div if b.least > 0.0 || b.greatest < 0.0 => a.at_corners(b, |a, b| rounded(a / b)),
            Prim::Sqrt if a.least >= 0.0 => a.rising(|a| rounded(a.sqrt())),
            Prim::Sqrt => Self { least: -0.0, ..Self::ANY },
            Prim::Widen(Resize::Float) | Prim::Narrow(Resize::Float) => a.rising(rounded),
            Prim::Max => a.max(b),
            Prim::Min => a.negated().max(b.negated()).negated(),
            Prim::Select => b.union(c),
            _ => Self::ANY,
        }
    }

    /// Whether every value but NaN lies between these two.
    pub fn is_within(self, least: f64, greatest: f64) -> bool {
        least <= self.least && self.greatest <= greatest
    }

    /// Whether every value but NaN has a clear sign bit.
    pub fn is_unsigned(self) -> bool {
        self.least.is_sign_positive()
    }

    /// What comparing with `other` gives, if that is the same for all their values.
    pub fn compared(self, test: Test, other: Self) -> Option<bool> {
        let (never, always) = match test {
            Test::Less | Test::NotLess => (self.least >= other.greatest, self.greatest < other.least),
            Test::LessEqual | Test::NotLessEqual => (self.least > other.greatest, self.greatest <= other.least),
            Test::Equal | Test::NotEqual => (self.least > other.greatest || self.greatest < other.least, false),
        };
        let is_known = never || always && !self.may_be_nan && !other.may_be_nan;
        is_known.then_some(never == matches!(test, Test::NotLess | Test::NotLessEqual | Test::NotEqual))
    }

    pub fn negated(self) -> Self {
        Self { least: -self.greatest, greatest: -self.least, ..self }
    }

    pub fn magnitude(self) -> Self {
        let least = self.least.max(-self.greatest).max(0.0).abs();
        Self { least, greatest: self.least.abs().max(self.greatest.abs()), ..self }
    }

    pub fn squared(self, lane: Lane) -> Self {
        self.magnitude().rising(|value| rounded(value * value, lane))
    }

    pub fn intersection(self, other: Self) -> Self {
        Self {
            least: std::cmp::max_by(self.least, other.least, f64::total_cmp),
            greatest: std::cmp::min_by(self.greatest, other.greatest, f64::total_cmp),
            may_be_nan: self.may_be_nan && other.may_be_nan,
        }
    }

    fn union(self, other: Self) -> Self {
        Self {
            least: std::cmp::min_by(self.least, other.least, f64::total_cmp),
            greatest: std::cmp::max_by(self.greatest, other.greatest, f64::total_cmp),
            may_be_nan: self.may_be_nan || other.may_be_nan,
        }
    }

    /// [`Prim::Max`] gives `other` for a NaN, and also between the two zeros.
    fn max(self, other: Self) -> Self {
        let raises = !self.may_be_nan && self.least > other.least;
        let least = match raises {
            true if self.least == 0.0 => -0.0,
            true => self.least,
            false => other.least,
        };
        Self { least, may_be_nan: other.may_be_nan, ..self.union(other) }
    }

    fn rising(self, op: impl Fn(f64) -> f64) -> Self {
        Self { least: op(self.least), greatest: op(self.greatest), ..self }
    }

    fn at_corners(self, other: Self, op: impl Fn(f64, f64) -> f64) -> Self {
        let corners = [self.least, self.greatest].map(|a| [other.least, other.greatest].map(|b| op(a, b)));
        let hull = corners.into_iter().flatten().map(Self::exactly).reduce(Self::union).unwrap_or(Self::ANY);
        // An infinity times a zero needn't lie at a corner.
        let is_finite = |range: Self| !range.may_be_nan && range.is_within(f64::MIN, f64::MAX);
        Self { may_be_nan: !is_finite(self) || !is_finite(other), ..hull }
    }
}

fn rounded(value: f64, lane: Lane) -> f64 {
    if lane == Lane::F32 { f64::from(value as f32) } else { value }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VALUES: [f64; 11] = {
        let infinity = f64::INFINITY;
        [-infinity, -1e300, -1.0, -1e-300, -0.0, 0.0, 1e-300, 0.5, 3.0, 1e300, infinity]
    };

    /// Every range between two of the values, with those that it holds.
    fn ranges() -> Vec<(Range, Vec<f64>)> {
        let mut ranges = Vec::new();
        for first in 0..VALUES.len() {
            for last in first..VALUES.len() {
                let range = Range { least: VALUES[first], greatest: VALUES[last], may_be_nan: false };
                ranges.push((range, VALUES[first..=last].to_vec()));
                ranges.push((Range { may_be_nan: true, ..range }, [&VALUES[first..=last], &[f64::NAN]].concat()));
            }
        }
        ranges
    }

    fn holds(range: Range, value: f64) -> bool {
        match value.is_nan() {
            true => range.may_be_nan,
            false => range.least.total_cmp(&value).is_le() && value.total_cmp(&range.greatest).is_le(),
        }
    }

    #[test]
    fn a_range_holds_every_result_and_a_known_comparison_is_right() {
        for (left, lefts) in ranges() {
            for (right, rights) in ranges() {
                let of = |prim| Range::of(prim, Lane::F64, [left, right, right]);
                for (a, b) in lefts.iter().flat_map(|&a| rights.iter().map(move |&b| (a, b))) {
                    let results = [
                        (of(Prim::Add), a + b),
                        (of(Prim::Sub), a - b),
                        (of(Prim::Mul), a * b),
                        (left.squared(Lane::F64), a * a),
                        (of(Prim::Div), a / b),
                        (of(Prim::Sqrt), a.sqrt()),
                        (of(Prim::Max), if a > b { a } else { b }),
                        (of(Prim::Min), if a < b { a } else { b }),
                        (left.magnitude(), a.abs()),
                    ];
                    for (index, (range, result)) in results.into_iter().enumerate() {
                        assert!(holds(range, result), "op {index} on {a} in {left:?} and {b} in {right:?}");
                    }
                    let tests = [
                        (Test::Less, Test::NotLess, a < b),
                        (Test::LessEqual, Test::NotLessEqual, a <= b),
                        (Test::Equal, Test::NotEqual, a == b),
                    ];
                    for (test, opposite, truth) in tests {
                        assert_ne!(left.compared(test, right), Some(!truth), "{test:?} {left:?} {right:?}");
                        assert_ne!(left.compared(opposite, right), Some(truth), "{opposite:?} {left:?} {right:?}");
                    }
                }
            }
        }
    }
}
