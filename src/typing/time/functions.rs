//! Each builtin on dates and durations, with NumPy's units and its rules for NaT.

use super::order::{compare, extreme};
use super::ticks::{TRUNCATE, any_nat, is_nat, of_ticks, ticks, unless_nat};
use super::units::{check_bare_number, common_unit, in_unit};
use crate::error::{Error, Result, error};
use crate::expr::{Builtin, DType, Kind, NAT, Weak};
use crate::graph::{Fault, NodeId};
use crate::typing::reals::{Formula, Typer};
use crate::warning::Warning;

/// Each gives its result, and whether that has wrapped round or fallen on NaT.
static SUM: Formula = Formula::new(&["s = x + y; s, ((s < x) ^ (y < 0)) | (s == -2**63)"]);
static DIFFERENCE: Formula = Formula::new(&["s = x - y; s, ((s > x) ^ (y < 0)) | (s == -2**63)"]);
/// A product that wraps is 2⁶⁴ or more from the true one, which floats come far nearer to.
static PRODUCT: Formula = Formula::new(&["p = x*y; p, (abs(f64(x)*f64(y) - f64(p)) > 2.0**62) | (p == -2**63)"]);
/// `u` is `y` as a plain integer, so the bound is worked out before the loop.
static BOUNDED_PRODUCT: Formula = Formula::new(&["x*y, abs(x) > (2**63 - 1) // maximum(abs(u), 1)"]);

/// Whether a duration is lost, which is `y`, though the number `x` that scales it gives one. The others give NaT.
static WAS_FINITE: Formula = Formula::new(&["y & isfinite(x) & (x != 0)"]);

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
    if builtin != Select && kinds != [first, second] {
        check_bare_number(typer)?;
    }
    if builtin.gives_bool() {
        return compare(typer, builtin, [a, b]);
    }
    let unit = common_unit(typer, a, b)?;
    let dtype = if kind == Date { DType::Date(unit) } else { DType::Duration(unit) };
    let x = in_unit(typer, a, unit)?.watched(typer, builtin.symbol());
    let y = in_unit(typer, b, unit)?.watched(typer, builtin.symbol());
    let ticks = match builtin {
        TrueDivide => {
            let quotient = typer.apply_real(TrueDivide, &[x, y])?;
            return unless_nat(typer, quotient, &[x, y]);
        }
        FloorDivide => return whole_quotient(typer, x, y),
        Select => typer.apply_real(Select, &[x, y, operands[2]])?,
        Maximum | Minimum | FMax | FMin => extreme(typer, builtin, [a, b], [x, y])?,
        Mod => {
            let remainder = typer.apply_real(Mod, &[x, y])?;
            let remainder = unless_by_zero(typer, remainder, y)?;
            unless_nat(typer, remainder, &[x, y])?
        }
        _ => {
            let [ticks, overflows] = typer.inline(if builtin == Add { &SUM } else { &DIFFERENCE }, &[x, y])?;
            let ticks = typer.watch(Fault::Overflow(builtin.symbol(), dtype), ticks, overflows);
            unless_nat(typer, ticks, &[x, y])?
        }
    };
    Ok(of_ticks(typer, ticks, dtype))
}

fn of_one_time(typer: &mut Typer, builtin: Builtin, value: NodeId) -> Result<NodeId> {
    use Builtin::*;
    let dtype = typer.ty(value).dtype();
    let ticks = ticks(typer, value)?;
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
fn scale(typer: &mut Typer, op: Builtin, duration: NodeId, number: NodeId) -> Result<NodeId> {
    let dtype = typer.ty(duration).dtype();
    let count = ticks(typer, duration)?;
    let fault = Fault::Overflow(if op == Builtin::Mul { "*" } else { "/" }, dtype);
    let scaled = if typer.kind(number) == Kind::Float {
        let number = typer.convert_real(number, DType::F64)?;
        let plain = typer.apply_real(op, &[count, number])?;
        let [scaled, is_lost] = typer.inline(&TRUNCATE, &[plain])?;
        let [overflows] = typer.inline(&WAS_FINITE, &[number, is_lost])?;
        typer.watch(fault, scaled, overflows)
    } else if op == Builtin::Mul {
        let factor = ticks(typer, number)?;
        let [product, overflows] = match typer.ty(number).is_weak() {
            true => typer.inline(&BOUNDED_PRODUCT, &[count, factor, number])?,
            false => typer.inline(&PRODUCT, &[count, factor])?,
        };
        typer.watch(fault, product, overflows)
    } else {
        let number = ticks(typer, number)?;
        let quotient = typer.apply_real(op, &[count, number])?;
        unless_by_zero(typer, quotient, number)?
    };
    let scaled = unless_nat(typer, scaled, &[count])?;
    Ok(of_ticks(typer, scaled, dtype))
}

fn unless_by_zero(typer: &mut Typer, ticks: NodeId, divisor: NodeId) -> Result<NodeId> {
    let nat = typer.graph.constant(NAT.into());
    typer.apply_real(Builtin::Select, &[ticks, nat, divisor])
}

/// An integer has no NaT, so that gives 0.
fn whole_quotient(typer: &mut Typer, x: NodeId, y: NodeId) -> Result<NodeId> {
    let quotient = typer.apply_watched(Builtin::FloorDivide, &[x, y])?;
    let zero = typer.literal(Weak::Int(0));
    let has_nat = any_nat(typer, &[x, y])?;
    let quotient = typer.apply_real(Builtin::Select, &[zero, quotient, has_nat])?;
    Ok(typer.watch(Fault::Warning(Warning::InvalidValue), quotient, has_nat))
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
