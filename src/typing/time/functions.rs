//! Each builtin on dates and durations, with NumPy's units and its rules for NaT.

use super::units::{common_unit, is_nat, of_ticks, ticks, ticks_in, unless_nat};
use crate::error::{Error, Result, error};
use crate::expr::{Builtin, DType, Kind, NAT, Weak};
use crate::graph::NodeId;
use crate::typing::reals::Typer;

/// Applies a builtin to operands of which one is a date or a duration. A condition must be real.
pub(in crate::typing) fn apply_time(typer: &mut Typer, builtin: Builtin, operands: &[NodeId]) -> Result<NodeId> {
    use Builtin::*;
    use Kind::{Bool, Date, Duration, Float, Int};
    let (a, b) = match operands[..builtin.promoted()] {
        [value] => return of_one_time(typer, builtin, value),
        [a, b] => (a, b),
        _ => return Err(meaningless(typer, builtin, operands)),
    };
    let kinds = [a, b].map(|id| typer.ty(id).dtype().kind());
    // An integer counts ticks, of a duration.
    let [first, second] = kinds.map(|kind| if matches!(kind, Bool | Int) { Duration } else { kind });
    let kind = match (builtin, first, second) {
        (Mul, ..) if let [Duration, Bool | Int | Float] = kinds => return scale(typer, Mul, a, b),
        (Mul, ..) if let [Bool | Int | Float, Duration] = kinds => return scale(typer, Mul, b, a),
        (TrueDivide | FloorDivide, ..) if let [Duration, Int | Float] = kinds => return scale(typer, Divide, a, b),
        (TrueDivide | FloorDivide | Mod, ..) if kinds == [Duration; 2] => Duration,
        (Add | Sub, Date, Duration) | (Add, Duration, Date) => Date,
        (Add | Sub, Duration, Duration) | (Sub, Date, Date) => Duration,
        (Equal | NotEqual | Lt | Lte | Gt | Gte | Maximum | Minimum | FMax | FMin | Select, ..) if first == second => {
            first
        }
        _ => return Err(meaningless(typer, builtin, &[a, b])),
    };
    let unit = common_unit(typer, a, b)?;
    let (x, y) = (ticks_in(typer, a, unit)?, ticks_in(typer, b, unit)?);
    let ticks = match builtin {
        Equal | NotEqual | Lt | Lte | Gt | Gte => return compare_ticks(typer, builtin, x, y),
        TrueDivide => {
            let quotient = typer.apply_real(TrueDivide, &[x, y])?;
            return unless_nat(typer, quotient, &[x, y]);
        }
        FloorDivide => return whole_quotient(typer, x, y),
        Select => typer.apply_real(Select, &[x, y, operands[2]])?,
        Maximum | Minimum | FMax | FMin => {
            let keys = [order_key(typer, builtin, x, Sub)?, order_key(typer, builtin, y, Sub)?];
            let extreme = typer.apply_real(builtin, &keys)?;
            order_key(typer, builtin, extreme, Add)?
        }
        _ => {
            let plain = typer.apply_real(builtin, &[x, y])?;
            let ticks = unless_nat(typer, plain, &[x, y])?;
            if builtin == Mod { unless_by_zero(typer, ticks, y)? } else { ticks }
        }
    };
    Ok(of_ticks(typer, ticks, if kind == Date { DType::Date(unit) } else { DType::Duration(unit) }))
}

fn of_one_time(typer: &mut Typer, builtin: Builtin, value: NodeId) -> Result<NodeId> {
    use Builtin::*;
    let (dtype, ticks) = (typer.ty(value).dtype(), ticks(typer, value)?);
    let result = match (builtin, dtype.kind()) {
        (Copy | Real | NanToNum, _) | (Positive, Kind::Duration) => return Ok(value),
        (IsNaT | IsNaN, _) => return is_nat(typer, ticks),
        (IsFinite, _) => return is_nat(typer, ticks).and_then(|is_nat| typer.apply_real(Not, &[is_nat])),
        (IsInf, _) => return typer.apply_real(IsInf, &[ticks]),
        // Wrapping leaves NaT as it is.
        (ZerosLike | OnesLike, _) | (Neg | Abs, Kind::Duration) => typer.apply_real(builtin, &[ticks])?,
        _ => return Err(meaningless(typer, builtin, &[value])),
    };
    Ok(of_ticks(typer, result, dtype))
}

/// A duration times a number, or over one. The result is truncated.
pub(in crate::typing) fn scale(typer: &mut Typer, op: Builtin, duration: NodeId, number: NodeId) -> Result<NodeId> {
    let is_float = typer.ty(number).dtype().is_float();
    let count = ticks(typer, duration)?;
    let number = typer.convert_real(number, if is_float { DType::F64 } else { DType::I64 })?;
    let plain = typer.apply_real(op, &[count, number])?;
    let mut scaled = ticks(typer, plain)?;
    if op == Builtin::Divide && !is_float {
        scaled = unless_by_zero(typer, scaled, number)?;
    }
    let scaled = unless_nat(typer, scaled, &[count])?;
    Ok(of_ticks(typer, scaled, typer.ty(duration).dtype()))
}

fn unless_by_zero(typer: &mut Typer, ticks: NodeId, divisor: NodeId) -> Result<NodeId> {
    let nat = typer.graph.constant(NAT.into());
    typer.apply_real(Builtin::Select, &[ticks, nat, divisor])
}

/// An integer has no NaT, so that gives 0.
fn whole_quotient(typer: &mut Typer, x: NodeId, y: NodeId) -> Result<NodeId> {
    let (quotient, zero) = (typer.apply_real(Builtin::FloorDivide, &[x, y])?, typer.literal(Weak::Int(0)));
    let are_nat = [is_nat(typer, x)?, is_nat(typer, y)?];
    let either = typer.apply_real(Builtin::Or, &are_nat)?;
    typer.apply_real(Builtin::Select, &[zero, quotient, either])
}

/// NaT is the least integer. So if the side that must be the lesser isn't NaT, the integers' answer stands.
fn compare_ticks(typer: &mut Typer, builtin: Builtin, x: NodeId, y: NodeId) -> Result<NodeId> {
    use Builtin::*;
    let tested = match builtin {
        Gt | Gte => y,
        Equal | NotEqual if typer.graph.varies(x) != typer.graph.varies(y) && typer.graph.varies(y).0 == 0 => y,
        _ => x,
    };
    let (holds, is_nat) = (typer.apply_real(builtin, &[x, y])?, is_nat(typer, tested)?);
    if builtin == NotEqual {
        return typer.apply_real(Or, &[holds, is_nat]);
    }
    let is_time = typer.apply_real(Not, &[is_nat])?;
    typer.apply_real(And, &[holds, is_time])
}

/// NaT wins a minimum and loses a maximum. For the opposite, subtracting 1 wraps it round to the greatest integer.
/// `step` is `Sub` on the way there, and `Add` on the way back.
pub(super) fn order_key(typer: &mut Typer, extreme: Builtin, ticks: NodeId, step: Builtin) -> Result<NodeId> {
    if matches!(extreme, Builtin::Minimum | Builtin::FMax) {
        return Ok(ticks);
    }
    let one = typer.literal(Weak::Int(1));
    typer.apply_real(step, &[ticks, one])
}

fn meaningless(typer: &Typer, builtin: Builtin, operands: &[NodeId]) -> Error {
    let kinds: Vec<_> = operands.iter().map(|&id| typer.ty(id).dtype().kind()).collect();
    let help = match (builtin, &kinds[..]) {
        (Builtin::Add, [Kind::Date, Kind::Date]) => "add a duration to a date, or subtract two dates",
        _ if builtin.gives_bool() && kinds.contains(&Kind::Date) => {
            "compare a date with one, as in `day >= '1994-01-01'`"
        }
        _ if kinds.contains(&Kind::Date) => "subtract another date first, which gives a duration",
        _ => "a duration over `timedelta64(1, 's')` is a number of seconds",
    };
    let described: Vec<_> = kinds.into_iter().map(Kind::described).collect();
    error!(Type, "`{}` has no meaning for {}", builtin.symbol(), described.join(" and ")).with_help(help)
}
