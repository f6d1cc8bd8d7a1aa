//! Each step on values that may be missing, by its function's rule for nulls.

use super::folds::skipping_missing;
use super::masking::{masked_with, minds};
use super::presence::{
    Conjunction, KnownTruth, Maybe, affirmed, all_present, always, chosen_present, denied, flags, joined, values_of,
    whole_flags,
};
use super::series::{joined_with_gaps, over_gaps};
use crate::error::Result;
use crate::expr::{Builtin, Call, DType, Form, Kind, NullRule, Op, Weak};
use crate::graph::{Body, Fault, NodeId, Requirement};
use crate::typing::functions::{axes_after_indexes, diff, in_one_dtype, plain_step, with_bounds, with_new_axes};
use crate::typing::reals::Typer;
use crate::typing::steps::iterate;
use crate::typing::values::{apply, convert, strong};

const GAP_IN_TABLE: Fault =
    Fault::Other("a table that is searched can't have missing values; drop them, or fill them with `coalesce`");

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
        NullRule::Idles => {
            let start = Maybe::new(values[0], present_in_all(typer, form, operands));
            Ok(Maybe::new(iterate(typer, call(), &values, flags(typer, start))?, start.present))
        }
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
        NullRule::Sentinel => unless_sentinel(typer, operands[0], operands[1]),
        NullRule::Neighbours => {
            let value = plain(typer)?;
            let Some(flags) = whole_flags(typer, operands[0])? else {
                return Ok(Maybe::new(value, all_present(typer, operands)));
            };
            let present = diff(typer, Builtin::And, call(), &[&[flags], &values[1..]].concat())?;
            Ok(Maybe::new(value, Some(present)))
        }
        NullRule::Moved if has_flags => moved(typer, form, operands),
        NullRule::Moved => strict(typer, form, &values, operands),
        NullRule::Skips => skipping_missing(typer, call(), operands, combiner),
        NullRule::Counts => Ok(skipping_missing(typer, call(), operands, combiner)?.value.into()),
        NullRule::StepsOver | NullRule::Fills => over_gaps(typer, call(), operands),
        NullRule::Joined => joined_with_gaps(typer, call(), operands),
        NullRule::Ignores => plain(typer).map(Maybe::from),
    }
}

/// The step on these `values`, which is missing wherever an operand is.
fn strict(typer: &mut Typer, form: &Form, values: &[NodeId], operands: &[Maybe]) -> Result<Maybe> {
    let value = plain_step(typer, form, values, None)?;
    Ok(Maybe::new(value, present_in_all(typer, form, operands)))
}

/// Where every paired operand is there. It is an error if a table has a gap.
fn present_in_all(typer: &mut Typer, form: &Form, operands: &[Maybe]) -> Option<NodeId> {
    let mut operands = operands.to_vec();
    for position in form.tables() {
        let Some(flags) = flags(typer, operands[position]) else { continue };
        let is_missing = typer.graph.op(Op::Not, &[flags]);
        typer.check(Op::Or, is_missing, Requirement::Never(GAP_IN_TABLE));
        operands[position].present = Some(always(typer));
    }
    all_present(typer, &operands)
}

/// A subscript or a `take`. The flags move as the values do.
fn moved(typer: &mut Typer, form: &Form, operands: &[Maybe]) -> Result<Maybe> {
    let mut values = values_of(operands);
    let axes_after = match form {
        Form::Subscript(picks) => {
            let picks = with_bounds(typer, picks, &values[1..]);
            axes_after_indexes(typer, values[0], &picks)
        }
        _ => (values.len() > 1).then_some(0),
    };
    let mut present = None;
    for (value, &index) in values.iter_mut().zip(operands).skip(1) {
        let Some(own) = flags(typer, index) else { continue };
        *value = if axes_after.is_some() { masked_with(typer, index, Weak::Int(0))? } else { *value };
        let own = with_new_axes(typer, own, axes_after.unwrap_or(0))?;
        present = typer.both(present, Some(own));
    }
    let value = plain_step(typer, form, &values, None)?;
    if let Some(flags) = whole_flags(typer, operands[0])? {
        values[0] = flags;
        let own = plain_step(typer, form, &values, None)?;
        present = typer.both(Some(own), present);
    }
    Ok(Maybe::new(value, present))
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
        let flags = typer.both(a.affirmed.flags, b.affirmed.flags);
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

/// `nullif`.
fn unless_sentinel(typer: &mut Typer, own: Maybe, sentinel: Maybe) -> Result<Maybe> {
    let value = strong(typer, own.value)?;
    let mut is_sentinel = apply(typer, Builtin::Equal, &[value, sentinel.value])?;
    let is_literal_number = typer.as_literal(sentinel.value).is_some_and(|literal| !literal.to_f64().is_nan());
    if !is_literal_number && typer.kind(value).min(typer.kind(sentinel.value)) >= Kind::Float {
        let are_nan = [apply(typer, Builtin::IsNaN, &[value])?, apply(typer, Builtin::IsNaN, &[sentinel.value])?];
        let both_nan = apply(typer, Builtin::And, &are_nan)?;
        is_sentinel = apply(typer, Builtin::Or, &[is_sentinel, both_nan])?;
    }
    let is_sentinel = joined(typer, Conjunction { value: is_sentinel, flags: flags(typer, sentinel) });
    let is_kept = typer.graph.op(Op::Not, &[is_sentinel]);
    let value = match typer.graph.broadcast(&[value, is_kept]) == typer.graph.shape(value) {
        true => value,
        false => apply(typer, Builtin::Where, &[is_kept, value, value])?,
    };
    Maybe::new(value, own.present).only_where(typer, is_kept)
}
