//! Which formula each builtin is on complex numbers.

use smallvec::SmallVec;

use super::parts::{Parts, choose, is_imaginary, join, parts_as};
use super::power::complex_power;
use super::{arithmetic, elementary};
use crate::error::{Error, Result, error};
use crate::expr::{Builtin, DType, Typing, Weak};
use crate::graph::{NodeId, Type};
use crate::typing::reals::{Formula, Typer, promote};

/// Applies a builtin to numbers of which one is complex. A condition must be real.
pub(in crate::typing) fn apply_complex(typer: &mut Typer, builtin: Builtin, operands: &[NodeId]) -> Result<NodeId> {
    use Builtin::*;
    let values = &operands[..builtin.promoted()];
    let ty = complex_type(typer, builtin, operands);
    if matches!(builtin, Copy | Positive) {
        return Ok(operands[0]);
    }
    let parts = values.iter().map(|&value| parts_as(typer, value, ty)).collect::<Result<SmallVec<[_; 3]>>>()?;
    let (z, w) = (parts[0], parts[parts.len() - 1]);
    let ([x, y], [u, v]) = (z, w);
    let result = match builtin {
        Real => return Ok(x),
        Imag => return Ok(y),
        Abs => return typer.apply_real(Hypot, &[x, y]),
        Angle => return typer.apply_real(Atan2, &[y, x]),
        Equal | NotEqual | IsNaN | IsInf | IsFinite | Lt | Lte | Gt | Gte => return test(typer, builtin, z, w),
        Add | Sub => [typer.apply_real(builtin, &[x, u])?, typer.apply_real(builtin, &[y, v])?],
        Neg | NearbyInt | NanToNum | ZerosLike => [typer.apply_real(builtin, &[x])?, typer.apply_real(builtin, &[y])?],
        OnesLike => [typer.apply_real(OnesLike, &[x])?, typer.apply_real(ZerosLike, &[y])?],
        Conj => [x, typer.apply_real(Neg, &[y])?],
        Select => choose(typer, operands[2], z, w)?,
        Maximum | Minimum | FMax | FMin => extreme(typer, builtin, z, w)?,
        // Plain numbers take Python's steps, and arrays NumPy's.
        Mul | Square if ty.is_weak() => typer.inline(&arithmetic::PLAIN_PRODUCT, &[x, y, u, v])?,
        Mul | Square => typer.inline(&arithmetic::PRODUCT, &[x, y, u, v])?,
        TrueDivide | Divide if ty.is_weak() => typer.inline(&arithmetic::PLAIN_QUOTIENT, &[x, y, u, v])?,
        TrueDivide | Divide if is_real(typer, operands[1]) => {
            typer.inline(&arithmetic::QUOTIENT_BY_REAL, &[x, y, u])?
        }
        TrueDivide | Divide => typer.inline(&arithmetic::QUOTIENT, &[x, y, u, v])?,
        Power | Pow => complex_power(typer, z, w, typer.as_literal(operands[1]))?,
        Exp if is_imaginary(typer, operands[0]) => [typer.apply_real(Cos, &[y])?, typer.apply_real(Sin, &[y])?],
        // Two words of `f32` don't hold the angle well enough.
        Exp2 if ty == Type::Strong(DType::C64) => {
            let wide = parts_as(typer, operands[0], Type::Strong(DType::C128))?;
            typer.inline(&elementary::EXP2, &wide)?
        }
        _ => of_one_number(typer, builtin, z)?,
    };
    let joined = join(typer, result, ty)?;
    if stays_imaginary(typer, builtin, operands) {
        typer.imaginary.insert(joined);
    }
    Ok(joined)
}

/// `complex(re, im)`.
pub(in crate::typing) fn make_complex(typer: &mut Typer, operands: &[NodeId]) -> Result<NodeId> {
    let types = [typer.ty(operands[0]), typer.ty(operands[1])];
    let dtype = promote::operands(Builtin::Complex, &types)?.to_complex();
    let is_weak = types.iter().all(|ty| ty.is_weak());
    join(typer, [operands[0], operands[1]], if is_weak { Type::WEAK_COMPLEX } else { Type::Strong(dtype) })
}

fn complex_type(typer: &Typer, builtin: Builtin, operands: &[NodeId]) -> Type {
    let types: SmallVec<[_; 3]> = operands.iter().map(|&operand| typer.ty(operand)).collect();
    match types.iter().all(|ty| ty.is_weak()) {
        true => Type::WEAK_COMPLEX,
        false => Type::Strong(promote::common(&types[..builtin.promoted()])),
    }
}

fn is_real(typer: &Typer, id: NodeId) -> bool {
    !typer.ty(id).dtype().is_complex()
}

fn stays_imaginary(typer: &Typer, builtin: Builtin, operands: &[NodeId]) -> bool {
    let is_imaginary = |index: usize| is_imaginary(typer, operands[index]);
    let is_real = |index: usize| is_real(typer, operands[index]);
    match builtin {
        Builtin::Neg | Builtin::Conj => is_imaginary(0),
        Builtin::Add | Builtin::Sub => is_imaginary(0) && is_imaginary(1),
        Builtin::Mul => is_imaginary(0) && is_real(1) || is_real(0) && is_imaginary(1),
        Builtin::TrueDivide => is_imaginary(0) && is_real(1),
        _ => false,
    }
}

fn of_one_number(typer: &mut Typer, builtin: Builtin, [x, y]: Parts) -> Result<Parts> {
    use Builtin::*;
    let formula: &Formula = match builtin {
        Inv => &arithmetic::RECIPROCAL,
        Sign => &elementary::SIGN,
        Sqrt => &elementary::SQRT,
        Exp => &elementary::EXP,
        Exp2 => &elementary::EXP2,
        Expm1 => &elementary::EXPM1,
        Log => &elementary::LOG,
        Log2 => &elementary::LOG2,
        Log10 => &elementary::LOG10,
        Sinh | Sin => &elementary::SINH,
        Cosh | Cos => &elementary::COSH,
        Tanh | Tan => &elementary::TANH,
        Asin | Asinh => &elementary::ASIN,
        Acos => &elementary::ACOS,
        Acosh => &elementary::ACOSH,
        Atanh | Atan => &elementary::ATANH,
        Log1p => {
            let one = typer.literal(Weak::Float(1.0));
            let sum = typer.apply_real(Add, &[x, one])?;
            return typer.inline(&elementary::LOG1P, &[sum, y, x]);
        }
        _ => return Err(refusal(builtin)),
    };
    match builtin {
        // Each is its twin with the two axes exchanged.
        Sin | Tan | Asinh | Atan => typer.inline(formula, &[y, x]).map(|[re, im]| [im, re]),
        Cos => {
            let turned = [typer.apply_real(Neg, &[y])?, x];
            typer.inline(formula, &turned)
        }
        _ => typer.inline(formula, &[x, y]),
    }
}

/// A comparison, or a predicate of `z` alone.
fn test(typer: &mut Typer, builtin: Builtin, z: Parts, w: Parts) -> Result<NodeId> {
    use Builtin::*;
    let (formula, sides) = match builtin {
        Lt => (&arithmetic::LESS, [z, w]),
        Gt => (&arithmetic::LESS, [w, z]),
        Lte => (&arithmetic::LESS_OR_EQUAL, [z, w]),
        Gte => (&arithmetic::LESS_OR_EQUAL, [w, z]),
        _ => {
            let [re, im] = [0, 1].map(|part| typer.apply_real(builtin, &[z[part], w[part]][..builtin.row().arity]));
            return typer.apply_real(if matches!(builtin, Equal | IsFinite) { And } else { Or }, &[re?, im?]);
        }
    };
    typer.inline(formula, sides.as_flattened()).map(|[holds]| holds)
}

fn extreme(typer: &mut Typer, builtin: Builtin, z: Parts, w: Parts) -> Result<Parts> {
    use Builtin::*;
    let is_ahead = test(typer, if matches!(builtin, Maximum | FMax) { Gte } else { Lte }, z, w)?;
    let tested = if matches!(builtin, Maximum | Minimum) { z } else { w };
    let is_nan = test(typer, IsNaN, tested, tested)?;
    let wins = typer.apply_real(Or, &[is_nan, is_ahead])?;
    choose(typer, wins, z, w)
}

fn refusal(builtin: Builtin) -> Error {
    let help = match builtin {
        Builtin::Complex => "write `a + 1j*b`",
        Builtin::Fabs => "for the modulus, write `abs`",
        Builtin::BitwiseXor => "for a power, write `**`",
        Builtin::IsNaT => "`isnan` does",
        _ if builtin.row().typing == Typing::Number => "they have no whole part; take `real`, `imag` or `abs` first",
        _ => "take `real`, `imag` or `abs` first",
    };
    error!(Type, "`{}` doesn't take complex numbers", builtin.symbol()).with_help(help)
}
