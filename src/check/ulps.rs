//! The distance between two values.

use crate::expr::Scalar;

impl Scalar {
    /// How many values of the dtype lie from `self` to `other`. It is 0 only for equal bits, or for two NaNs.
    ///
    /// The two zeros are 1 apart. A NaN and a number, or values of two dtypes, are `u64::MAX` apart. Complex
    /// numbers are as far apart as their further parts.
    pub fn ulps_from(self, other: Self) -> u64 {
        if self.dtype().is_complex() && self.dtype() == other.dtype() {
            let ([x, y], [u, v]) = (self.parts(), other.parts());
            return x.ulps_from(u).max(y.ulps_from(v));
        }
        let rank = |value: Self| {
            let sign = 1 << (value.dtype().bits() - 1);
            match i128::from(value.word()) {
                _ if !value.dtype().is_float() => value.to_int(),
                bits if bits < sign => bits,
                bits => sign - 1 - bits,
            }
        };
        match (self.is_nan(), other.is_nan()) {
            _ if self.dtype() != other.dtype() => u64::MAX,
            (false, false) => rank(self).abs_diff(rank(other)) as u64,
            (true, true) => 0,
            _ => u64::MAX,
        }
    }
}
