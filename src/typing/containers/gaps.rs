//! Where a library takes NaN, NaT or the result of an invalid step for a missing value.

use super::held::{Held, Origin};
use crate::error::Result;
use crate::expr::{Builtin, Call, Callee, DType, Form, Kind, NAT, NullRule, Reach, Scalar, Series, Weak};
use crate::graph::{NodeId, Storage};
use crate::typing::functions::ONLY_NANS;
use crate::typing::missing::{Maybe, always, flags};
use crate::typing::reals::Typer;
use crate::typing::values::apply;

/// Gives each missing scalar the kind of its partner, where a plain number wouldn't do.
pub(super) fn adopt_gaps(typer: &mut Typer, form: &Form, operands: &mut [Held], origin: Origin) {
    if form.reach() != Reach::Element || !operands.iter().any(|operand| operand.is_gap(typer)) {
        return;
    }
    let condition = if let NullRule::Choice { condition, .. } = form.null_rule() { Some(condition) } else { None };
    let partners = (0..operands.len()).filter(|&position| Some(position) != condition);
    let dtypes = partners.map(|position| typer.ty(operands[position].maybe.value).dtype());
    let Some(partner) = dtypes.max_by_key(|dtype| dtype.kind()).filter(|dtype| dtype.kind() >= Kind::Float) else {
        return;
    };
    let value = match (form, partner) {
        (Form::Builtin(Builtin::Add), DType::Date(unit)) => no_value(typer, DType::Duration(unit)),
        (Form::Builtin(Builtin::Mul | Builtin::TrueDivide), _) => no_value(typer, DType::F64),
        _ => no_value(typer, partner),
    };
    let present = (!is_marked_by_value(typer, partner, origin)).then(|| typer.graph.constant(false.into()));
    for (position, operand) in operands.iter_mut().enumerate() {
        if operand.is_gap(typer) && Some(position) != condition {
            operand.maybe = Maybe::new(value, present);
        }
    }
}

/// An operand as its step reads it, which is with flags for the NaNs and NaTs that the library takes for missing.
pub(super) fn as_read(typer: &mut Typer, form: &Form, position: usize, operand: Held, origin: Origin) -> Result<Maybe> {
    let kind = typer.kind(operand.maybe.value);
    let asks_what_is_missing = match form.null_rule() {
        NullRule::Test | NullRule::FirstPresent => true,
        NullRule::Skips | NullRule::Counts => position == 0,
        NullRule::StepsOver => matches!(form, Form::Call(call) if steps_over_nan(call, position)),
        NullRule::Fills | NullRule::Joined | NullRule::Idles => false,
        NullRule::Strict | NullRule::Masked(..) | NullRule::And | NullRule::Or | NullRule::Sentinel => false,
        NullRule::Choice { .. } | NullRule::FirstChoice | NullRule::Neighbours | NullRule::Moved => false,
        NullRule::Ignores => return Ok(operand.maybe),
    };
    // A nullable column's NaNs are looked for as late as can be, since arithmetic passes them on anyway.
    let would_lose_nan = origin == Origin::Nullable && kind == Kind::Float && !passes_nan_on(form);
    let minds_nan = typer.conventions.nan_is_missing && (asks_what_is_missing || would_lose_nan);
    let minds_nat = typer.conventions.nat_is_null && kind >= Kind::Date && operand.origin != Origin::Nullable;
    if (minds_nan || minds_nat) && !form.is_table(position) {
        null_if_nan(typer, operand.maybe)
    } else {
        Ok(operand.maybe)
    }
}

/// Whether the operand at this position is an array of a scan that doesn't have a rule of its own for NaN.
fn steps_over_nan(call: &Call, position: usize) -> bool {
    let is_array = call.given().any(|(parameter, _, own)| parameter.name == "x" && own.contains(&position));
    is_array && !matches!(call.callee, Callee::Series(Series::NanCumSum | Series::NanCumProd))
}

fn passes_nan_on(form: &Form) -> bool {
    use Builtin::*;
    matches!(form, Form::Builtin(Add | Sub | Mul | TrueDivide | Neg | Abs | Square | Sqrt | Exp | Log | Sin | Cos))
}

/// The value, which is also missing where it is NaN or NaT.
pub(super) fn null_if_nan(typer: &mut Typer, maybe: Maybe) -> Result<Maybe> {
    let is_known = typer.graph.as_constant(maybe.value).is_some_and(|own| !own.is_nan() && own.word() != NAT as u64);
    if is_known || typer.kind(maybe.value) < Kind::Float {
        return Ok(maybe);
    }
    let is_value = apply(typer, Builtin::Equal, &[maybe.value; 2])?;
    maybe.only_where(typer, is_value)
}

/// The result of a step, which is also missing where the library says that the step has no answer.
pub(super) fn where_answered(typer: &mut Typer, form: &Form, mut result: Maybe) -> Result<Maybe> {
    for is_bad in std::mem::take(&mut typer.unanswered) {
        let has_answer = typer.apply_real(Builtin::Not, &[is_bad])?;
        result = result.only_where(typer, has_answer)?;
    }
    let kind = typer.kind(result.value);
    if typer.conventions.masks_invalid
        && kind >= Kind::Float
        && let Form::Builtin(builtin) = *form
        && let Some(is_valid) = is_valid(typer, builtin, result.value)?
    {
        result = result.only_where(typer, is_valid)?;
    }
    let may_make_nat = match form {
        Form::Builtin(builtin) => {
            matches!(builtin, Builtin::Mul | Builtin::TrueDivide | Builtin::FloorDivide | Builtin::Mod)
        }
        _ => matches!(form, Form::Cast(_)) || form.reach() == Reach::Table,
    };
    if typer.conventions.nat_is_null && kind >= Kind::Date && may_make_nat {
        null_if_nan(typer, result)
    } else {
        Ok(result)
    }
}

/// Where `numpy.ma` leaves the result of a builtin unmasked. `None` for one that it never masks.
fn is_valid(typer: &mut Typer, builtin: Builtin, result: NodeId) -> Result<Option<NodeId>> {
    use Builtin::*;
    let bound = match builtin {
        // It masks a quotient whose dividend times the least normal `f64` reaches the divisor.
        TrueDivide | Divide | FloorDivide => f64::MIN_POSITIVE.recip(),
        // It masks an argument within 1e-15 of a pole.
        Atanh => (1.0 - 0.95e-15_f64).atanh() + 0.05,
        Mod | Rem | Power | Pow | Sqrt | Log | Log2 | Log10 | Tan | Asin | Acos | Acosh => f64::INFINITY,
        _ => return Ok(None),
    };
    if typer.ty(result).dtype() != DType::F64 {
        return apply(typer, IsFinite, &[result]).map(Some);
    }
    let operands = [typer.apply_real(Abs, &[result])?, typer.literal(Weak::Float(bound))];
    typer.apply_real(Lt, &operands).map(Some)
}

/// A step's result as its library would hold it, and its origin. `has_new_flags` says that only NaNs gave it any.
pub(super) fn as_held(
    typer: &mut Typer,
    result: Maybe,
    origin: Origin,
    has_new_flags: bool,
) -> Result<(Maybe, Origin)> {
    if origin == Origin::Plain || typer.ty(result.value).is_weak() {
        return Ok((result, Origin::Plain));
    }
    let dtype = typer.ty(result.value).dtype();
    let own = flags(typer, result);
    if is_marked_by_value(typer, dtype, origin) {
        let Some(is_there) = own else { return Ok((result.value.into(), Origin::Container)) };
        let instead = no_value(typer, dtype);
        return Ok((apply(typer, Builtin::Where, &[is_there, result.value, instead])?.into(), Origin::Container));
    }
    Ok(match own {
        _ if origin == Origin::Nullable && result.present.is_none() => {
            (Maybe::new(result.value, Some(always(typer))), origin)
        }
        _ if origin == Origin::Nullable => (result, origin),
        None => (result.value.into(), origin),
        Some(is_there) if has_new_flags && typer.conventions.nan_is_missing => {
            let is_lost = typer.apply_real(Builtin::Not, &[is_there])?;
            (typer.watch(ONLY_NANS, result.value, is_lost).into(), origin)
        }
        Some(_) if typer.conventions.storage == Storage::Bare => (result, origin),
        Some(_) => (result, Origin::Nullable),
    })
}

/// Whether the library marks a missing value of this dtype by NaN or NaT, and not by a flag.
fn is_marked_by_value(typer: &Typer, dtype: DType, origin: Origin) -> bool {
    let first_kind = match typer.conventions.storage {
        _ if !typer.conventions.nan_is_missing => return false,
        _ if origin != Origin::Nullable => Kind::Float,
        Storage::Bare => Kind::Float,
        Storage::Mixed => Kind::Complex,
        Storage::Flagged | Storage::Arrow => return false,
    };
    dtype.kind() >= first_kind
}

/// NaT of this dtype, or a plain NaN.
fn no_value(typer: &mut Typer, dtype: DType) -> NodeId {
    match dtype.is_time() {
        true => typer.graph.constant(Scalar::from_int(dtype, NAT.into())),
        false => typer.literal(Weak::Float(f64::NAN)),
    }
}
