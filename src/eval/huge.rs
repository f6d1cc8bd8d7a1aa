//! Exact arithmetic on constant integers that don't fit 128 bits, such as `10**40` or a factorial.

use num_bigint::BigInt;
use num_integer::Integer;
use num_rational::Ratio;
use num_traits::{Signed, ToPrimitive, Zero};

use crate::error::{Result, error};
use crate::expr::{Builtin, Weak};
use crate::limits;

/// The value of a constant.
pub(crate) enum Exact {
    Integer(BigInt),
    /// A float or a bool.
    Other(Weak),
}

/// Applies one of Python's operators as Python does. `None` for any other builtin.
pub(crate) fn evaluate_huge(builtin: Builtin, values: &[BigInt]) -> Result<Option<Exact>> {
    use Builtin::*;
    let flag = |value| Ok(Some(Exact::Other(Weak::Bool(value))));
    let integer = match (builtin, values) {
        (TrueDivide | FloorDivide | Mod, [_, b]) if b.is_zero() => {
            return Err(error!(Value, "integer division by zero"));
        }
        (TrueDivide, [a, b]) => return quotient(a, b).map(Some),
        (Power, [a, b]) if !b.is_negative() => power(a, b)?,
        (Shl, [a, b]) if !b.is_negative() => a << count(b),
        (RightShift, [a, b]) if !b.is_negative() => a >> count(b),
        (Add, [a, b]) => a + b,
        (Sub, [a, b]) => a - b,
        (Mul, [a, b]) => a * b,
        (FloorDivide, [a, b]) => a.div_floor(b),
        (Mod, [a, b]) => a.mod_floor(b),
        (BitwiseAnd, [a, b]) => a & b,
        (BitwiseOr, [a, b]) => a | b,
        (BitwiseXor, [a, b]) => a ^ b,
        (BitwiseNot, [a]) => !a,
        (Positive, [a]) => a.clone(),
        (Neg, [a]) => -a,
        (Abs, [a]) => a.abs(),
        (Square, [a]) => a * a,
        (Equal, [a, b]) => return flag(a == b),
        (NotEqual, [a, b]) => return flag(a != b),
        (Lt, [a, b]) => return flag(a < b),
        (Lte, [a, b]) => return flag(a <= b),
        (Gt, [a, b]) => return flag(a > b),
        (Gte, [a, b]) => return flag(a >= b),
        _ => return Ok(None),
    };
    check_bits(integer.bits() as usize)?;
    Ok(Some(Exact::Integer(integer)))
}

/// A count of bits or of factors. One that is past the limit has the same effect as any larger one.
fn count(value: &BigInt) -> usize {
    value.to_usize().unwrap_or(usize::MAX).min(limits::INTEGER_BITS.most + 1)
}

fn check_bits(bits: usize) -> Result<()> {
    let refusal = |_| error!(Value, "this integer overflows the limit of {} bits", limits::INTEGER_BITS.most);
    limits::INTEGER_BITS.check(bits).map_err(|error| refusal(error).with_help("write a float, such as `9.0`"))
}

fn power(base: &BigInt, exponent: &BigInt) -> Result<BigInt> {
    let factors = count(exponent);
    check_bits((base.bits() as usize).saturating_sub(1) * factors)?;
    // Only 0, 1 and -1 get here with a count that was cut short, and only its parity matters to them.
    let lost_parity = usize::from(factors.is_odd() != exponent.is_odd());
    Ok(base.pow((factors + lost_parity) as u32))
}

/// The quotient, rounded once.
fn quotient(a: &BigInt, b: &BigInt) -> Result<Exact> {
    let value = Ratio::new_raw(a.clone(), b.clone()).to_f64().filter(|value| value.is_finite());
    let value = value.ok_or_else(|| error!(Value, "this quotient is too large for a float"))?;
    Ok(Exact::Other(Weak::Float(value)))
}
