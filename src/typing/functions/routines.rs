//! The element-wise routines, each in NumPy's steps.

use super::calendar::field;
use super::composed::{clip, in_one_dtype, require, round};
use super::gathers::arange;
use super::subscripts::{diff, transpose};
use super::tables::{digitize, interp, is_in, search_sorted, take};
use crate::error::{Result, error};
use crate::expr::{Builtin, Call, DType, Kind, Routine, Weak};
use crate::graph::{NodeId, Type};
use crate::typing::complex::{on_each_part, parts};
use crate::typing::reals::{Formula, Typer, promote};
use crate::typing::values::{apply, convert};

static IS_CLOSE: Formula = Formula::new(&["(abs(x - y) <= v + u*abs(y)) & isfinite(y) | (x == y)"]);
static BOTH_NAN: Formula = Formula::new(&["isnan(x) & isnan(y) & (u != 0)"]);
static HEAVISIDE: Formula = Formula::new(&["where(x > 0, 1.0, where(x < 0, 0.0, where(x == 0, y, x)))"]);
static SINC: Formula = Formula::new(&["t = pi*x; where(t == 0, 1.0, sin(t) / t)"]);

pub(super) fn routine(typer: &mut Typer, routine: Routine, call: &Call, operands: &[NodeId]) -> Result<NodeId> {
    let x = operands[0];
    let option = |name| call.value(name, operands);
    match routine {
        // Every power of ten past this one is infinite alike.
        Routine::Round => round(typer, x, call.integer("decimals").unwrap_or(0).clamp(-400, 400) as i32),
        Routine::Clip => clip(typer, x, option("min"), option("max")),
        Routine::IsClose => is_close(typer, x, operands[1], ["rtol", "atol", "equal_nan"].map(option)),
        Routine::Select => {
            let default = option("default").unwrap_or_else(|| typer.literal(Weak::Int(0)));
            first_choice(typer, call.values("condlist", operands), call.values("choicelist", operands), default)
        }
        Routine::Heaviside => {
            require(typer, routine, operands, Kind::Float)?;
            let floats = as_floats(typer, operands)?;
            typer.inline(&HEAVISIDE, &floats).map(|[step]| step)
        }
        Routine::Sinc => {
            require(typer, routine, operands, Kind::Complex)?;
            typer.inline_with(apply, &SINC, &[x]).map(|[value]| value)
        }
        Routine::Ldexp => ldexp(typer, x, operands[1]),
        Routine::IsPosInf | Routine::IsNegInf => {
            require(typer, routine, operands, Kind::Float)?;
            let sign = if routine == Routine::IsPosInf { 1.0 } else { -1.0 };
            let infinity = typer.literal(Weak::Float(sign * f64::INFINITY));
            apply(typer, Builtin::Equal, &[x, infinity])
        }
        Routine::NanToNum if operands.len() == 1 => apply(typer, Builtin::NanToNum, operands),
        Routine::NanToNum => {
            require(typer, routine, &operands[1..], Kind::Float)?;
            nan_to_num(typer, x, ["nan", "posinf", "neginf"].map(option))
        }
        Routine::IsNull => falses_like(typer, x),
        Routine::Coalesce => {
            let values = in_one_dtype(typer, operands)?;
            let always = typer.graph.constant(true.into());
            values[1..].iter().try_fold(values[0], |first, &rest| apply(typer, Builtin::Where, &[always, first, rest]))
        }
        Routine::Diff => {
            let difference = if typer.is_bool(x) { Builtin::NotEqual } else { Builtin::Sub };
            diff(typer, difference, call, operands)
        }
        Routine::Arange => arange(typer, x),
        Routine::Transpose => transpose(typer, x, call.axes()),
        Routine::NullIf => unreachable!("only the layer for missing values takes `nullif`"),
        Routine::Iterate => unreachable!("a later layer takes `iterate`"),
        Routine::Year | Routine::Month | Routine::Day | Routine::DayOfYear | Routine::DayOfWeek => {
            field(typer, routine, x)
        }
        Routine::Hour | Routine::Minute | Routine::Second => field(typer, routine, x),
        Routine::Take => take(typer, x, operands[1], call.word("mode")),
        Routine::IsIn => is_in(typer, x, operands[1], option("invert")),
        Routine::SearchSorted => search_sorted(typer, x, operands[1], call.word("side") == Some("right")),
        Routine::Digitize => digitize(typer, x, operands[1], option("right")),
        Routine::Interp => interp(typer, [x, operands[1], operands[2]], ["left", "right"].map(option)),
    }
}

/// False, in the value's shape.
pub(in crate::typing) fn falses_like(typer: &mut Typer, value: NodeId) -> Result<NodeId> {
    let truth = convert(typer, value, DType::Bool)?;
    match typer.graph.as_constant(truth) {
        Some(_) => Ok(typer.graph.constant(false.into())),
        None => apply(typer, Builtin::ZerosLike, &[truth]),
    }
}

/// The values in the dtype that a float function of them computes in. Plain numbers alone stay weak.
fn as_floats(typer: &mut Typer, values: &[NodeId]) -> Result<Vec<NodeId>> {
    let types: Vec<_> = values.iter().map(|&value| typer.ty(value)).collect();
    if types.iter().all(|ty| ty.is_weak()) {
        return Ok(values.into());
    }
    let dtype = promote::operands(Builtin::Hypot, &types)?;
    values.iter().map(|&value| convert(typer, value, dtype)).collect()
}

fn is_close(typer: &mut Typer, a: NodeId, b: NodeId, [rtol, atol, equal_nan]: [Option<NodeId>; 3]) -> Result<NodeId> {
    require(typer, Routine::IsClose, &[a, b], Kind::Complex)?;
    let b = match typer.ty(b) {
        Type::Strong(dtype) if dtype.kind() < Kind::Float => convert(typer, b, DType::F64)?,
        Type::Weak(Kind::Bool | Kind::Int) => parts(typer, b)?[0],
        _ => b,
    };
    let rtol = rtol.unwrap_or_else(|| typer.literal(Weak::Float(1e-5)));
    let atol = atol.unwrap_or_else(|| typer.literal(Weak::Float(1e-8)));
    let [is_close] = typer.inline_with(apply, &IS_CLOSE, &[a, b, rtol, atol])?;
    let Some(equal_nan) = equal_nan else { return Ok(is_close) };
    let [both_nan] = typer.inline_with(apply, &BOTH_NAN, &[a, b, equal_nan])?;
    apply(typer, Builtin::Or, &[is_close, both_nan])
}

fn first_choice(typer: &mut Typer, conditions: &[NodeId], choices: &[NodeId], default: NodeId) -> Result<NodeId> {
    if let Some(&wrong) = conditions.iter().find(|&&condition| !typer.is_bool(condition)) {
        return Err(error!(Type, "a condition of `select` must be bool, not {}", typer.ty(wrong).dtype())
            .with_help("compare it with 0"));
    }
    let mut choices = in_one_dtype(typer, &[choices, &[default]].concat())?;
    let default = choices.remove(conditions.len());
    let mut cases = conditions.iter().zip(choices).rev();
    cases.try_fold(default, |rest, (&condition, choice)| apply(typer, Builtin::Where, &[condition, choice, rest]))
}

fn ldexp(typer: &mut Typer, value: NodeId, exponent: NodeId) -> Result<NodeId> {
    require(typer, Routine::Ldexp, &[value], Kind::Float)?;
    if typer.kind(exponent) > Kind::Int {
        return Err(error!(Type, "the exponent of `ldexp` must be an integer, not {}", typer.ty(exponent).dtype()));
    }
    if typer.ty(value).is_weak() && typer.ty(exponent).is_weak() {
        return apply(typer, Builtin::Scale, &[value, exponent]);
    }
    let dtype = promote::to_float(typer.ty(value).dtype());
    // A half can't hold every exponent that matters.
    let working = if dtype.is_half() { DType::F32 } else { dtype };
    let operands = [convert(typer, value, working)?, convert(typer, exponent, working)?];
    let scaled = apply(typer, Builtin::Scale, &operands)?;
    convert(typer, scaled, dtype)
}

/// `stand_ins` are for NaN and the two infinities.
fn nan_to_num(typer: &mut Typer, value: NodeId, stand_ins: [Option<NodeId>; 3]) -> Result<NodeId> {
    match typer.kind(value) {
        Kind::Complex => return on_each_part(typer, value, |typer, part| nan_to_num(typer, part, stand_ins)),
        Kind::Float => {}
        Kind::Bool | Kind::Int | Kind::Date | Kind::Duration => return Ok(value),
    }
    let mut result = if stand_ins.contains(&None) { apply(typer, Builtin::NanToNum, &[value])? } else { value };
    for (special, stand_in) in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY].into_iter().zip(stand_ins) {
        let Some(mut stand_in) = stand_in else { continue };
        if let Type::Strong(dtype) = typer.ty(value) {
            stand_in = convert(typer, stand_in, dtype)?;
        }
        let literal = typer.literal(Weak::Float(special));
        let is_special = match special.is_nan() {
            true => apply(typer, Builtin::IsNaN, &[value])?,
            false => apply(typer, Builtin::Equal, &[value, literal])?,
        };
        result = apply(typer, Builtin::Where, &[is_special, stand_in, result])?;
    }
    Ok(result)
}
