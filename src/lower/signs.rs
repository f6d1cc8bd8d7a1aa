//! A float's sign and magnitude, without the steps that its range or its user makes needless.

use super::builder::V;
use super::{Prim, Shift};

impl V<'_> {
    pub fn abs(self) -> Self {
        if !self.lane.is_float() {
            return self.max(-self);
        }
        (self.up_to_sign() & !self.top_bit()).known_to_be(self.range().magnitude())
    }

    /// The same as `abs`, except that a NaN may keep its sign.
    pub fn magnitude(self) -> Self {
        if self.range().is_unsigned() { self } else { self.abs() }
    }

    /// Only the sign bit.
    pub fn sign(self) -> Self {
        self & self.top_bit()
    }

    /// As [`sign`](Self::sign), except that a NaN may lose its sign.
    pub fn sign_of_number(self) -> Self {
        if self.range().is_unsigned() { self.splat(0) } else { self.sign() }
    }

    /// The value without its last steps, where those change nothing but its sign.
    pub fn up_to_sign(mut self) -> Self {
        while matches!(self.prim(), Prim::Xor | Prim::Or) && self.arg(1).is_only_a_sign() {
            self = self.arg(0).view(self.lane);
        }
        self
    }

    fn is_only_a_sign(self) -> bool {
        let is_top_bit = |value: Self| value.as_constant() == Some(self.top_bit() as u64 & self.lane.ones());
        match self.prim() {
            Prim::And => is_top_bit(self.arg(1)),
            Prim::ShiftBy(Shift::Left, count) => count == self.lane.bits() - 1,
            _ => is_top_bit(self),
        }
    }
}
