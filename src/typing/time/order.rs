//! Comparisons and extremes of times, which are exact whatever their units.

use super::ticks::{is_nat, ticks};
use super::units::{common_unit, in_unit};
use crate::error::Result;
use crate::expr::{Builtin, Kind, TimeUnit, Weak};
use crate::graph::NodeId;
use crate::typing::reals::Typer;

pub(super) fn compare(typer: &mut Typer, builtin: Builtin, sides: [NodeId; 2]) -> Result<NodeId> {
    use Builtin::*;
    let unit = common_unit(typer, sides[0], sides[1])?;
    let converted = [in_unit(typer, sides[0], unit)?, in_unit(typer, sides[1], unit)?];
    let [x, y] = converted.map(|side| side.ticks);
    let mut holds = compare_ticks(typer, builtin, x, y)?;
    let Some(coarser) = converted.iter().position(|side| side.overflows.is_some()).or(is_rounded(typer, sides, unit))
    else {
        return Ok(holds);
    };

    // Some values of the coarser side are before or after the other, whatever their ticks say.
    let with_sign = |typer: &mut Typer, sign: NodeId| {
        let mut signs = [typer.graph.constant(0_i64.into()); 2];
        signs[coarser] = sign;
        let holds = typer.apply_real(builtin, &signs)?;
        let has_nat = is_nat(typer, [x, y][1 - coarser])?;
        unless_nat_is_compared(typer, builtin, holds, has_nat)
    };
    if is_rounded(typer, sides, unit).is_some() {
        // A month that starts within a week is after that week.
        let [own_day, other_day] = [coarser, 1 - coarser].map(|side| in_unit(typer, sides[side], TimeUnit::Days));
        let days_differ = typer.apply_real(NotEqual, &[own_day?.ticks, other_day?.ticks])?;
        let is_in_that_week = typer.apply_real(Equal, &[x, y])?;
        let is_after = typer.apply_real(And, &[is_in_that_week, days_differ])?;
        let one = typer.literal(Weak::Int(1));
        let as_later = with_sign(typer, one)?;
        holds = typer.apply_real(Select, &[as_later, holds, is_after])?;
    }
    let Some(overflows) = converted[coarser].overflows else { return Ok(holds) };
    let own = ticks(typer, sides[coarser])?;
    let from_afar = with_sign(typer, own)?;
    typer.apply_real(Select, &[from_afar, holds, overflows])
}

/// The side that loses something in the common unit, which only a date in months or years does, in weeks.
fn is_rounded(typer: &Typer, sides: [NodeId; 2], unit: TimeUnit) -> Option<usize> {
    let is_of_calendar = |side: NodeId| typer.ty(side).dtype().time_unit().is_some_and(TimeUnit::is_of_calendar);
    sides.into_iter().position(|side| unit == TimeUnit::Weeks && typer.kind(side) == Kind::Date && is_of_calendar(side))
}

/// NaT is the least integer. So if the side that must be the lesser isn't NaT, the integers' answer stands.
fn compare_ticks(typer: &mut Typer, builtin: Builtin, x: NodeId, y: NodeId) -> Result<NodeId> {
    use Builtin::*;
    let tested = match builtin {
        Gt | Gte => y,
        Equal | NotEqual if typer.graph.varies(x) != typer.graph.varies(y) && typer.graph.varies(y).0 == 0 => y,
        _ => x,
    };
    let holds = typer.apply_real(builtin, &[x, y])?;
    let is_nat = is_nat(typer, tested)?;
    unless_nat_is_compared(typer, builtin, holds, is_nat)
}

fn unless_nat_is_compared(typer: &mut Typer, builtin: Builtin, holds: NodeId, is_nat: NodeId) -> Result<NodeId> {
    if builtin == Builtin::NotEqual {
        return typer.apply_real(Builtin::Or, &[holds, is_nat]);
    }
    let is_time = typer.apply_real(Builtin::Not, &[is_nat])?;
    typer.apply_real(Builtin::And, &[holds, is_time])
}

/// The ticks of the greater or the lesser of two `sides`, whose own are `x` and `y` in their common unit.
pub(super) fn extreme(typer: &mut Typer, builtin: Builtin, sides: [NodeId; 2], [x, y]: [NodeId; 2]) -> Result<NodeId> {
    use Builtin::*;
    if ![x, y].iter().any(|&ticks| typer.graph[ticks].is_watch()) {
        let keys = [order_key(typer, builtin, x, Sub)?, order_key(typer, builtin, y, Sub)?];
        let extreme = typer.apply_real(builtin, &keys)?;
        return order_key(typer, builtin, extreme, Add);
    }
    // A side that overflows does no harm unless it is picked.
    let is_ahead = compare(typer, if matches!(builtin, Maximum | FMax) { Gt } else { Lt }, sides)?;
    let decides = ticks(typer, sides[usize::from(matches!(builtin, FMax | FMin))])?;
    let is_nat = is_nat(typer, decides)?;
    let wins = typer.apply_real(Or, &[is_ahead, is_nat])?;
    typer.apply_real(Select, &[x, y, wins])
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
