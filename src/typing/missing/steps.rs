//! Each step on values that may be missing, by its function's rule for nulls.

use super::folds::skipping_missing;
use super::masking::{masked_with, minds};
use super::presence::{
    Conjunction, KnownTruth, Maybe, affirmed, all_present, always, both, chosen_present, denied, flags, joined,
    values_of, whole_flags,
};
use crate::error::{Result, error};
use crate::expr::{Builtin, Call, DType, Form, NullRule, Op, Pick, TimeUnit, Weak};
use crate::graph::{Body, Fault, NodeId};
use crate::typing::functions::{diff, in_one_dtype, plain_step};
use crate::typing::reals::Typer;
use crate::typing::values::{apply, convert};

/// A step of which some operand may be missing. The call of `reduce` comes with its `combiner`.
pub(in crate::typing) fn with_missing(
    typer: &mut Typer,
    form: &Form,
    operands: &[Maybe],
    combiner: Option<Body>,
) -> Result<Maybe> {
    let values = values_of(operands);
    let call = || if let Form::Call(call) = form { &**call } else { unreachable!("{form:?} is no call") };
    let plain = |typer: &mut Typer| plain_step(typer, form, &values, None);
    let has_flags = operands.iter().any(|&operand| flags(typer, operand).is_some());
    match form.null_rule() {
        NullRule::Masked(harmless, garbage) if minds(typer, garbage, operands) => {
            let masked = operands.iter().map(|&operand| masked_with(typer, operand, Weak::Int(harmless.into())));
            let masked = masked.collect::<Result<Vec<_>>>()?;
            strict(typer, form, &masked, operands)
        }
        NullRule::Strict | NullRule::Masked(..) => strict(typer, form, &values, operands),
        rule @ (NullRule::And | NullRule::Or) => {
            let strict = strict(typer, form, &values, operands)?;
            let op = if rule == NullRule::And { Op::And } else { Op::Or };
            if has_flags && typer.is_bool(strict.value) { kleene(typer, op, operands) } else { Ok(strict) }
        }
        NullRule::Choice { condition, yes, no } => {
            Ok(Maybe::new(plain(typer)?, chosen_present(typer, operands[condition], operands[yes], operands[no])?))
        }
        NullRule::FirstChoice => {
            let value = plain(typer)?;
            first_chosen(typer, call(), value, operands)
        }
        NullRule::Test => {
            let never = plain(typer)?;
            Ok(whole_flags(typer, operands[0])?.map_or(never, |flags| typer.graph.op(Op::Not, &[flags])).into())
        }
        NullRule::FirstPresent => first_present(typer, operands),
        NullRule::Neighbours => {
            let value = plain(typer)?;
            let Some(flags) = whole_flags(typer, operands[0])? else {
                return Ok(Maybe::new(value, all_present(typer, operands)));
            };
            let present = diff(typer, Builtin::And, flags, call().value("n", &values), call().value("axis", &values))?;
            Ok(Maybe::new(value, Some(present)))
        }
        NullRule::Moved if has_flags => moved(typer, form, operands),
        NullRule::Moved => strict(typer, form, &values, operands),
        NullRule::Skips => skipping_missing(typer, call(), operands, combiner),
        NullRule::Counts => Ok(skipping_missing(typer, call(), operands, combiner)?.value.into()),
        NullRule::Ignores => plain(typer).map(Maybe::from),
    }
}

/// The step on these `values`, which is missing wherever an operand is.
fn strict(typer: &mut Typer, form: &Form, values: &[NodeId], operands: &[Maybe]) -> Result<Maybe> {
    let value = plain_step(typer, form, values, None)?;
    if let Form::Call(call) = form
        && let Some((_, parameter)) = form.tables().find(|&(position, _)| flags(typer, operands[position]).is_some())
    {
        return Err(error!(Type, "`{}` of `{}` can't have missing values", parameter.name, call.name())
            .with_help("drop them first, or fill them with `coalesce`"));
    }
    Ok(Maybe::new(value, all_present(typer, operands)))
}

/// A subscript or a `take`. The flags move as the values do.
fn moved(typer: &mut Typer, form: &Form, operands: &[Maybe]) -> Result<Maybe> {
    let mut values = values_of(operands);
    let has_array_of_indexes = match form {
        Form::Subscript(picks) => **picks == [Pick::Index(())] && !typer.ty(values[1]).is_weak(),
        _ => values.len() > 1,
    };
    if has_array_of_indexes {
        values[1] = masked_with(typer, operands[1], Weak::Int(0))?;
    }
    let value = plain_step(typer, form, &values, None)?;
    let mut present = None;
    if let Some(flags) = whole_flags(typer, operands[0])? {
        values[0] = flags;
        present = Some(plain_step(typer, form, &values, None)?);
    }
    let of_index = operands.get(1).and_then(|&index| flags(typer, index));
    Ok(Maybe::new(value, both(typer, present, of_index)))
}

/// `op` is *and* or *or*.
fn kleene(typer: &mut Typer, op: Op, operands: &[Maybe]) -> Result<Maybe> {
    let [a, b] = [operands[0], operands[1]].map(|operand| -> Result<_> {
        let truth = Maybe { value: convert(typer, operand.value, DType::Bool)?, ..operand };
        Ok(KnownTruth { affirmed: affirmed(typer, truth), denied: denied(typer, truth) })
    });
    let (a, b) = (a?, b?);
    let known = if op == Op::And {
        let value = typer.graph.op(Op::And, &[a.affirmed.value, b.affirmed.value]);
        let flags = both(typer, a.affirmed.flags, b.affirmed.flags);
        KnownTruth { affirmed: Conjunction { value, flags }, denied: typer.graph.op(Op::Or, &[a.denied, b.denied]) }
    } else {
        let sides = [a, b].map(|side| joined(typer, side.affirmed));
        let affirmed = Conjunction { value: typer.graph.op(Op::Or, &sides), flags: None };
        KnownTruth { affirmed, denied: typer.graph.op(Op::And, &[a.denied, b.denied]) }
    };
    let value = joined(typer, known.affirmed);
    Ok(Maybe { value, present: Some(typer.graph.op(Op::Or, &[value, known.denied])), known: Some(known) })
}

/// `select`, which gives this `value` on the plain ones.
fn first_chosen(typer: &mut Typer, call: &Call, value: NodeId, operands: &[Maybe]) -> Result<Maybe> {
    let mut rest = call.value("default", operands).unwrap_or(value.into());
    let cases = call.values("condlist", operands).iter().zip(call.values("choicelist", operands));
    for (&condition, &choice) in cases.rev() {
        rest = Maybe::new(value, chosen_present(typer, condition, choice, rest)?);
    }
    Ok(rest)
}

fn first_present(typer: &mut Typer, operands: &[Maybe]) -> Result<Maybe> {
    let values = in_one_dtype(typer, &values_of(operands))?;
    let mut rest = Maybe::new(values[values.len() - 1], operands[values.len() - 1].present);
    for (&operand, &value) in operands.iter().zip(&values).rev().skip(1) {
        let is_there = operand.present.unwrap_or_else(|| always(typer));
        let present = match (flags(typer, operand), flags(typer, rest)) {
            _ if operand.present.is_none() || rest.present.is_none() => None,
            (Some(own), Some(other)) => Some(typer.graph.op(Op::Or, &[own, other])),
            _ => Some(always(typer)),
        };
        rest = Maybe::new(apply(typer, Builtin::Where, &[is_there, value, rest.value])?, present);
    }
    Ok(rest)
}

/// A result as Arrow holds it: in one of its units, with NaT as missing, and in days only if 32 bits hold them.
pub(in crate::typing) fn for_arrow(typer: &mut Typer, mut result: Maybe) -> Result<Maybe> {
    let dtype = typer.ty(result.value).dtype().in_arrow_unit();
    if !dtype.is_time() {
        return Ok(result);
    }
    result.value = convert(typer, result.value, dtype)?;
    let is_time = apply(typer, Builtin::Equal, &[result.value; 2])?;
    let present = both(typer, flags(typer, result), Some(is_time));
    if dtype == DType::Date(TimeUnit::Days) {
        let days = convert(typer, result.value, DType::I64)?;
        let narrow = convert(typer, days, DType::I32)?;
        let is_too_far = apply(typer, Builtin::NotEqual, &[narrow, days])?;
        let fault = Fault::Other("a date is beyond what Arrow's 32 bits of days hold");
        result.value = typer.watch(fault, result.value, is_too_far);
    }
    Ok(Maybe::new(result.value, present))
}
