//! Ticks, their units, and casts.

use crate::error::{Result, error};
use crate::expr::{Builtin, DType, Kind, NAT, Scalar, TimeUnit, Weak};
use crate::graph::{Action, NodeId, Type};
use crate::typing::reals::{Formula, Typer};

/// Years start in March here, so that a leap day comes last. The two offsets are from 0000-03-01 to 1970-01-01.
static MONTHS_TO_DAYS: Formula = Formula::new(&["
    year = (x + 23638) // 12
    month = x + 23638 - 12*year
    century = year // 100
    365*year + (year >> 2) - century + (century >> 2) + (153*month + 2) // 5 - 719468"]);

/// Four centuries have 146,097 days, four years 1,461 and five months 153. The longest of each comes last.
static DAYS_TO_MONTHS: Formula = Formula::new(&["
    century = (4*(x + 719468) + 3) // 146097
    in_century = i32(x + 719468 - (146097*century >> 2))
    year = (4*in_century + 3) // 1461
    in_year = in_century - (1461*year >> 2)
    1200*century + (12*year + (5*in_year + 2) // 153 - 23638)"]);

/// A float as ticks. One that 64 bits don't hold is NaT.
static TRUNCATE: Formula = Formula::new(&["where(abs(x) < 2.0**63, i64(x), -2**63)"]);

/// The ticks of a date or a duration, or any other number as ticks.
pub(in crate::typing) fn ticks(typer: &mut Typer, id: NodeId) -> Result<NodeId> {
    let node = typer.graph[id].clone();
    match (node.dtype().kind(), node.action) {
        (Kind::Date | Kind::Duration, Action::Cast) => Ok(node.operands[0]),
        (Kind::Date | Kind::Duration, Action::Const(value)) => Ok(typer.graph.constant(value.cast(DType::I64))),
        (Kind::Date | Kind::Duration, _) => Ok(typer.graph.cast(id, DType::I64)),
        (Kind::Float, _) => {
            let wide = typer.convert_real(id, DType::F64)?;
            typer.inline(&TRUNCATE, &[wide]).map(|[ticks]| ticks)
        }
        (Kind::Complex, _) => Err(error!(Type, "a complex number can't be a date or a duration")),
        (Kind::Bool | Kind::Int, _) => typer.convert_real(id, DType::I64),
    }
}

pub(super) fn of_ticks(typer: &mut Typer, ticks: NodeId, dtype: DType) -> NodeId {
    match typer.graph.as_constant(ticks) {
        Some(value) => typer.graph.constant(value.cast(dtype)),
        None => typer.graph.cast(ticks, dtype),
    }
}

/// A cast to a date or a duration. A dtype without a unit takes the value's own.
pub(in crate::typing) fn convert_time(typer: &mut Typer, id: NodeId, dtype: DType) -> Result<NodeId> {
    let own = typer.ty(id).dtype();
    let unit = dtype.time_unit().unwrap_or(TimeUnit::Generic);
    if own.is_time() && own.kind() != dtype.kind() {
        return Err(error!(Type, "{own} can't be cast to {dtype}")
            .with_help("subtract a date from a date, or add a duration to one"));
    }
    if own.is_time() && unit == TimeUnit::Generic {
        return Ok(id);
    }
    let ticks = ticks_in(typer, id, unit)?;
    Ok(of_ticks(typer, ticks, dtype))
}

/// The unit in which `a` and `b` meet, which is the finer.
pub(super) fn common_unit(typer: &Typer, a: NodeId, b: NodeId) -> Result<TimeUnit> {
    let mut dtypes = [a, b].map(|id| typer.ty(id).dtype());
    dtypes.sort_by_key(|dtype| dtype.time_unit());
    let [coarser, finer] = dtypes.map(|dtype| dtype.time_unit().unwrap_or(TimeUnit::Generic));
    if dtypes[0].kind() == Kind::Duration && coarser.is_of_calendar() && !finer.is_of_calendar() {
        return Err(error!(Type, "{} can't meet {}: years and months have no fixed length", dtypes[0], dtypes[1])
            .with_help("cast both to one unit"));
    }
    Ok(finer)
}

/// The tick of `unit` that a value falls in. A number, or a value without a unit, counts those already.
pub(super) fn ticks_in(typer: &mut Typer, id: NodeId, unit: TimeUnit) -> Result<NodeId> {
    let (dtype, ticks) = (typer.ty(id).dtype(), ticks(typer, id)?);
    let Some(own) = dtype.time_unit().filter(|&own| own != unit && own != TimeUnit::Generic) else {
        return Ok(ticks);
    };
    if let Some(value) = typer.graph.as_constant(id) {
        let ticks = value
            .ticks_in(unit)
            .ok_or_else(|| error!(Value, "{value} is beyond what {} holds", dtype.in_unit(unit)))?;
        return Ok(typer.graph.constant(ticks.into()));
    }
    let by_calendar = match (own.is_of_calendar(), unit.is_of_calendar()) {
        _ if dtype.kind() == Kind::Duration => None,
        (true, false) => Some((TimeUnit::Months, &MONTHS_TO_DAYS, TimeUnit::Days)),
        (false, true) => Some((TimeUnit::Days, &DAYS_TO_MONTHS, TimeUnit::Months)),
        _ => None,
    };
    let converted = match by_calendar {
        None => rescale(typer, ticks, own, unit)?,
        Some((from, formula, to)) => {
            let before = rescale(typer, ticks, own, from)?;
            let [after] = typer.inline(formula, &[before])?;
            rescale(typer, after, to, unit)?
        }
    };
    unless_nat(typer, converted, &[ticks])
}

/// It rounds down, and wraps.
fn rescale(typer: &mut Typer, mut ticks: NodeId, from: TimeUnit, to: TimeUnit) -> Result<NodeId> {
    for (op, factor) in [Builtin::Mul, Builtin::FloorDivide].into_iter().zip(from.ratio_to(to)) {
        if i64::try_from(factor).is_err() {
            return Err(error!(Type, "the units `{}` and `{}` are too far apart for 64 bits", from.code(), to.code()));
        }
        if factor != 1 {
            let factor = typer.literal(Weak::Int(factor));
            ticks = typer.apply_real(op, &[ticks, factor])?;
        }
    }
    Ok(ticks)
}

pub(super) fn is_nat(typer: &mut Typer, ticks: NodeId) -> Result<NodeId> {
    let nat = typer.graph.constant(NAT.into());
    typer.apply_real(Builtin::Equal, &[ticks, nat])
}

/// `value`, or where any of `ticks` is NaT, what stands for that in its dtype: NaT, or NaN.
pub(super) fn unless_nat(typer: &mut Typer, value: NodeId, ticks: &[NodeId]) -> Result<NodeId> {
    let instead = if typer.ty(value) == Type::Strong(DType::F64) { Scalar::from(f64::NAN) } else { NAT.into() };
    let instead = typer.graph.constant(instead);
    ticks.iter().try_fold(value, |value, &ticks| {
        let is_nat = is_nat(typer, ticks)?;
        typer.apply_real(Builtin::Select, &[instead, value, is_nat])
    })
}
