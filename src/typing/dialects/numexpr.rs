//! numexpr's reading of a program.
//!
//! Narrow inputs are read wider, and `u64` as `i64`. An integer beside an `f32` becomes one, and float functions of
//! integers work in `f64`. Every complex value is a `c128`, and so is its `abs`. Constants are folded before they are
//! typed. `min` and `max` skip NaN. Nothing warns, and an integer to a negative power is truncated.

use std::borrow::Cow;

use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;

use crate::error::Result;
use crate::expr::{Builtin, Callee, DType, Form, Kind, Reduction, Routine, Term, TermId, Typing, Weak};
use crate::graph::{Fault, NodeId, Type};
use crate::typing::missing::Maybe;
use crate::typing::reals::Typer;
use crate::typing::values::convert;

pub(in crate::typing) struct Numexpr {
    origins: PrimaryMap<TermId, Origin>,
}

/// What a value is made of. An operation has the last origin among its operands'.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    Literals,
    /// Literals, one of which needs 64 bits. A float that is made of them is an `f64`.
    LongLiterals,
    Inputs,
}

impl Numexpr {
    pub fn new(typer: &mut Typer) -> Self {
        typer.minds = |fault| !matches!(fault, Fault::Warning(_) | Fault::NegativePower);
        Self { origins: PrimaryMap::new() }
    }

    /// The value of the program's next term. `type_as` types a form on some operands by mapfuse's own rules.
    pub fn term(
        &mut self,
        typer: &mut Typer,
        term: &Term,
        mut operands: SmallVec<[Maybe; 4]>,
        mut type_as: impl FnMut(&mut Typer, &Form, &[Maybe]) -> Result<Maybe>,
    ) -> Result<Maybe> {
        let origin = self.origin(term);
        self.origins.push(origin);
        if origin != Origin::Inputs {
            return type_as(typer, &term.form, &operands);
        }
        for (operand, &id) in operands.iter_mut().zip(&term.operands) {
            operand.value = match self.origins[id] {
                Origin::LongLiterals if typer.ty(operand.value) == Type::Weak(Kind::Float) => {
                    convert(typer, operand.value, DType::F64)?
                }
                Origin::Literals | Origin::LongLiterals => widened(typer, operand.value)?,
                Origin::Inputs => operand.value,
            };
        }
        if let Form::Builtin(builtin) = term.form {
            promote(typer, builtin, &mut operands)?;
        }
        let mut result = type_as(typer, &meaning(&term.form), &operands)?;
        if term.form == Form::Builtin(Builtin::Abs) && typer.kind(operands[0].value) == Kind::Complex {
            result.value = convert(typer, result.value, DType::C128)?;
        }
        if matches!(term.form, Form::Name(_) | Form::Placeholder(_)) {
            result.value = widened(typer, result.value)?;
        }
        Ok(result)
    }

    fn origin(&self, term: &Term) -> Origin {
        let of_operands = || term.operands.iter().map(|&id| self.origins[id]).fold(Origin::Literals, Origin::max);
        match &term.form {
            Form::Literal(Weak::Int(value)) if i32::try_from(*value).is_err() => Origin::LongLiterals,
            Form::Literal(_) | Form::HugeLiteral(_) | Form::Builtin(_) | Form::BareBitwise(_) => of_operands(),
            Form::Call(call) if call.callee == Callee::Routine(Routine::Round) => of_operands(),
            _ => Origin::Inputs,
        }
    }
}

/// An array in the nearest dtype that numexpr has. A constant that needs 64 bits becomes an `i64`.
fn widened(typer: &mut Typer, id: NodeId) -> Result<NodeId> {
    use DType::*;
    let is_long = |value: i128| i32::try_from(value).is_err() && i64::try_from(value).is_ok();
    let dtype = match typer.ty(id) {
        Type::Strong(I8 | U8 | I16 | U16) => I32,
        Type::Strong(U32) => I64,
        Type::Strong(U64) => {
            let signed = convert(typer, id, I64)?;
            let zero = typer.literal(Weak::Int(0));
            let has_wrapped = typer.apply_real(Builtin::Lt, &[signed, zero])?;
            let fault =
                Fault::Other("a uint64 is past 2**63, which numexpr's int64 doesn't hold; call `mapfuse.evaluate`");
            return Ok(typer.watch(fault, signed, has_wrapped));
        }
        Type::Strong(F16 | BF16) => F32,
        ty if ty.dtype().is_complex() => C128,
        _ if matches!(typer.as_literal(id), Some(Weak::Int(value)) if is_long(value)) => I64,
        _ => return Ok(id),
    };
    convert(typer, id, dtype)
}

/// Converts the operands of a builtin where numexpr would, and NumPy wouldn't.
fn promote(typer: &mut Typer, builtin: Builtin, operands: &mut [Maybe]) -> Result<()> {
    use Builtin::*;
    let paired = match (builtin, &mut *operands) {
        (Complex, _) => &mut [],
        (Where, [_, sides @ ..]) | (_, sides @ [_, _]) => sides,
        _ => &mut [][..],
    };
    let has_single = paired.iter().any(|side| typer.ty(side.value) == Type::Strong(DType::F32));
    for side in paired {
        if has_single && matches!(typer.ty(side.value), Type::Strong(dtype) if dtype.is_int()) {
            side.value = convert(typer, side.value, DType::F32)?;
        }
    }
    let is_float_function = builtin.row().typing == Typing::Float
        || matches!(builtin, Abs | Floor | Ceil | Trunc | Rem | Maximum | Minimum);
    for operand in operands {
        let ty = typer.ty(operand.value);
        let is_part = builtin == Complex && ty.dtype().is_real();
        if is_part || is_float_function && !ty.is_weak() && ty.dtype().kind() < Kind::Float {
            operand.value = convert(typer, operand.value, DType::F64)?;
        }
    }
    Ok(())
}

/// The form that does what numexpr does for this one.
fn meaning(form: &Form) -> Cow<'_, Form> {
    let skipping_nan = match form {
        Form::Builtin(Builtin::Positive) => return Cow::Owned(Form::Builtin(Builtin::Copy)),
        Form::Call(call) if call.callee == Callee::Reduction(Reduction::Min) => Reduction::NanMin,
        Form::Call(call) if call.callee == Callee::Reduction(Reduction::Max) => Reduction::NanMax,
        _ => return Cow::Borrowed(form),
    };
    let mut form = form.clone();
    if let Form::Call(call) = &mut form {
        // The two have their parameters in the same order.
        call.callee = Callee::Reduction(skipping_nan);
    }
    Cow::Owned(form)
}
