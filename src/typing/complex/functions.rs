//! Which formula each builtin is on complex numbers.

use smallvec::SmallVec;

use super::parts::Parts;
use super::{arithmetic, elementary};
use crate::error::{Error, Result, error};
use crate::expr::{Builtin, DType, Typing, Weak};
use crate::graph::{NodeId, Type};
use crate::typing::formula::Formula;
use crate::typing::promote;
use crate::typing::typer::Typer;

impl Typer {
    /// Applies a builtin to numbers of which one is complex. A condition must be real.
    pub fn apply_complex(&mut self, builtin: Builtin, operands: &[NodeId]) -> Result<NodeId> {
        use Builtin::*;
        let (values, ty) = (&operands[..builtin.promoted()], self.complex_type(builtin, operands));
        if matches!(builtin, Copy | Positive) {
            return Ok(operands[0]);
        }
        let parts = values.iter().map(|&value| self.parts_as(value, ty)).collect::<Result<SmallVec<[_; 3]>>>()?;
        let (z, w) = (parts[0], parts[parts.len() - 1]);
        let ([x, y], [u, v]) = (z, w);
        let result = match builtin {
            Real => return Ok(x),
            Imag => return Ok(y),
            Abs => return self.apply(Hypot, &[x, y]),
            Angle => return self.apply(Atan2, &[y, x]),
            Equal | NotEqual | IsNaN | IsInf | IsFinite | Lt | Lte | Gt | Gte => return self.test(builtin, z, w),
            Add | Sub => [self.apply(builtin, &[x, u])?, self.apply(builtin, &[y, v])?],
            Neg | NearbyInt | NanToNum | ZerosLike => [self.apply(builtin, &[x])?, self.apply(builtin, &[y])?],
            OnesLike => [self.apply(OnesLike, &[x])?, self.apply(ZerosLike, &[y])?],
            Conj => [x, self.apply(Neg, &[y])?],
            Select => self.choose(operands[2], z, w)?,
            Maximum | Minimum | FMax | FMin => self.extreme(builtin, z, w)?,
            // Plain numbers take Python's steps, and arrays NumPy's.
            Mul | Square if ty.is_weak() => self.inline(&arithmetic::PLAIN_PRODUCT, &[x, y, u, v])?,
            Mul | Square => self.inline(&arithmetic::PRODUCT, &[x, y, u, v])?,
            TrueDivide | Divide if ty.is_weak() => self.inline(&arithmetic::PLAIN_QUOTIENT, &[x, y, u, v])?,
            TrueDivide | Divide if self.is_real(operands[1]) => {
                self.inline(&arithmetic::QUOTIENT_BY_REAL, &[x, y, u])?
            }
            TrueDivide | Divide => self.inline(&arithmetic::QUOTIENT, &[x, y, u, v])?,
            Power | Pow => self.complex_power(z, w, self.as_literal(operands[1]))?,
            Exp if self.is_imaginary(operands[0]) => [self.apply(Cos, &[y])?, self.apply(Sin, &[y])?],
            // Two words of `f32` don't hold the angle well enough.
            Exp2 if ty == Type::Strong(DType::C64) => {
                let wide = self.parts_as(operands[0], Type::Strong(DType::C128))?;
                self.inline(&elementary::EXP2, &wide)?
            }
            _ => self.of_one_number(builtin, z)?,
        };
        let joined = self.join(result, ty)?;
        if self.stays_imaginary(builtin, operands) {
            self.imaginary.insert(joined);
        }
        Ok(joined)
    }

    /// `complex(re, im)`.
    pub fn make_complex(&mut self, operands: &[NodeId]) -> Result<NodeId> {
        let types = [self.ty(operands[0]), self.ty(operands[1])];
        let dtype = promote::operands(Builtin::Complex, &types)?.to_complex();
        let is_weak = types.iter().all(|ty| ty.is_weak());
        self.join([operands[0], operands[1]], if is_weak { Type::WEAK_COMPLEX } else { Type::Strong(dtype) })
    }

    fn complex_type(&self, builtin: Builtin, operands: &[NodeId]) -> Type {
        let types: SmallVec<[_; 3]> = operands.iter().map(|&operand| self.ty(operand)).collect();
        match types.iter().all(|ty| ty.is_weak()) {
            true => Type::WEAK_COMPLEX,
            false => Type::Strong(promote::common(&types[..builtin.promoted()])),
        }
    }

    fn is_real(&self, id: NodeId) -> bool {
        !self.ty(id).dtype().is_complex()
    }

    fn stays_imaginary(&self, builtin: Builtin, operands: &[NodeId]) -> bool {
        let is_imaginary = |index: usize| self.is_imaginary(operands[index]);
        let is_real = |index: usize| self.is_real(operands[index]);
        match builtin {
            Builtin::Neg | Builtin::Conj => is_imaginary(0),
            Builtin::Add | Builtin::Sub => is_imaginary(0) && is_imaginary(1),
            Builtin::Mul => is_imaginary(0) && is_real(1) || is_real(0) && is_imaginary(1),
            Builtin::TrueDivide => is_imaginary(0) && is_real(1),
            _ => false,
        }
    }

    fn of_one_number(&mut self, builtin: Builtin, [x, y]: Parts) -> Result<Parts> {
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
                let one = self.literal(Weak::Float(1.0));
                let sum = self.apply(Add, &[x, one])?;
                return self.inline(&elementary::LOG1P, &[sum, y, x]);
            }
            _ => return Err(refusal(builtin)),
        };
        match builtin {
            // Each is its twin with the two axes exchanged.
            Sin | Tan | Asinh | Atan => self.inline(formula, &[y, x]).map(|[re, im]| [im, re]),
            Cos => {
                let turned = [self.apply(Neg, &[y])?, x];
                self.inline(formula, &turned)
            }
            _ => self.inline(formula, &[x, y]),
        }
    }

    /// A comparison, or a predicate of `z` alone.
    pub(super) fn test(&mut self, builtin: Builtin, z: Parts, w: Parts) -> Result<NodeId> {
        use Builtin::*;
        let (formula, sides) = match builtin {
            Lt => (&arithmetic::LESS, [z, w]),
            Gt => (&arithmetic::LESS, [w, z]),
            Lte => (&arithmetic::LESS_OR_EQUAL, [z, w]),
            Gte => (&arithmetic::LESS_OR_EQUAL, [w, z]),
            _ => {
                let [re, im] = [0, 1].map(|part| self.apply(builtin, &[z[part], w[part]][..builtin.row().arity]));
                return self.apply(if matches!(builtin, Equal | IsFinite) { And } else { Or }, &[re?, im?]);
            }
        };
        self.inline(formula, sides.as_flattened()).map(|[holds]| holds)
    }

    pub(super) fn choose(&mut self, condition: NodeId, yes: Parts, no: Parts) -> Result<Parts> {
        let [re, im] = [0, 1].map(|part| self.apply(Builtin::Select, &[yes[part], no[part], condition]));
        Ok([re?, im?])
    }

    fn extreme(&mut self, builtin: Builtin, z: Parts, w: Parts) -> Result<Parts> {
        use Builtin::*;
        let is_ahead = self.test(if matches!(builtin, Maximum | FMax) { Gte } else { Lte }, z, w)?;
        let tested = if matches!(builtin, Maximum | Minimum) { z } else { w };
        let is_nan = self.test(IsNaN, tested, tested)?;
        let wins = self.apply(Or, &[is_nan, is_ahead])?;
        self.choose(wins, z, w)
    }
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
