//! Dates that have a time zone. Their ticks are UTC's, and local times come from lookups in the zone's offsets.

use super::held::{Held, Zone};
use super::offsets::{CYCLE, FIRST_CYCLE, Offsets};
use crate::error::{Result, error};
use crate::expr::{Builtin, DType, Kind, Scalar, TimeUnit, Weak};
use crate::graph::{Clock, Conventions, NodeId};
use crate::typing::functions::{element, search_sorted};
use crate::typing::reals::{Formula, Typer};
use crate::typing::time::ticks;
use crate::typing::values::{apply, cast, convert};

const SECONDS: DType = DType::Date(TimeUnit::Seconds);

/// The time `x`, moved back by whole cycles of length `u` into the one that starts at `y`, if it lies after that.
static IN_FIRST_CYCLE: Formula = Formula::new(&["x - (maximum(x, y) - y) // u * u"]);

/// The zone of a date that is made of these operands. A local day that meets an instant becomes its first instant.
pub(super) fn meet_zones(typer: &mut Typer, operands: &mut [Held]) -> Result<Zone> {
    let needs_instants = operands.iter().any(|operand| match typer.ty(operand.maybe.value).dtype() {
        DType::Duration(unit) => unit > TimeUnit::Days,
        _ => matches!(operand.zone, Zone::Instant(_) | Zone::Utc),
    });
    let mut met = Zone::Any;
    for operand in operands {
        if let (Zone::LocalDay(input), true) = (operand.zone, needs_instants) {
            let local = convert(typer, operand.maybe.value, SECONDS)?;
            let shift = LocalTime::of(typer, input)?.shift_to_first_instant(typer, local)?;
            operand.maybe.value = moved(typer, local, Builtin::Sub, shift)?;
            operand.zone = Zone::Instant(input);
        }
        met = meet(met, operand.zone)?;
    }
    Ok(met)
}

/// Of two zones, the first wins.
fn meet(first: Zone, second: Zone) -> Result<Zone> {
    use Zone::*;
    Ok(match (first, second) {
        (Any, zone) | (zone, Any) => zone,
        (zone @ Instant(_), Instant(_) | Utc) | (Utc, zone @ (Instant(_) | Utc)) => zone,
        (zone @ LocalDay(_), LocalDay(_)) => zone,
        (Unstated, Unstated | Utc) | (Utc, Unstated) => Unstated,
        (Naive | Unstated | LocalDay(_), Naive | Unstated | LocalDay(_)) => Naive,
        _ => {
            return Err(error!(Type, "a date with a time zone meets one without")
                .with_help("give both a zone; in quotes that is an offset, as in '1994-01-01T00:00+01:00'"));
        }
    })
}

/// The start of the local hour, day, month or the like that each instant falls in, in the zone of an input.
pub(super) fn local_floor(
    typer: &mut Typer,
    library: Conventions,
    instant: NodeId,
    input: usize,
    unit: TimeUnit,
) -> Result<(NodeId, Zone)> {
    let zone = LocalTime::of(typer, input)?;
    let instant = convert(typer, instant, SECONDS)?;
    let offset = zone.offset_at(typer, instant)?;
    let local = moved(typer, instant, Builtin::Add, offset)?;
    let floor = convert(typer, local, DType::Date(unit))?;
    if unit <= TimeUnit::Days && library.is_for_arrow() {
        return Ok((floor, Zone::LocalDay(input)));
    }
    let floor = convert(typer, floor, SECONDS)?;
    let mut shift = zone.shift_to_first_instant(typer, floor)?;
    if unit > TimeUnit::Days {
        // An hour that the clock repeats is two hours, and each instant stays in its own.
        let on_same_clock = moved(typer, floor, Builtin::Sub, offset)?;
        let offset_then = zone.offset_at(typer, on_same_clock)?;
        let is_same_clock = typer.apply_real(Builtin::Equal, &[offset_then, offset])?;
        shift = typer.apply_real(Builtin::Select, &[offset, shift, is_same_clock])?;
    }
    Ok((moved(typer, floor, Builtin::Sub, shift)?, Zone::Instant(input)))
}

/// What the clock shows at each instant, to the second, in the zone of an input.
pub(super) fn local_time(typer: &mut Typer, instant: NodeId, input: usize) -> Result<NodeId> {
    let instant = convert(typer, instant, SECONDS)?;
    let offset = LocalTime::of(typer, input)?.offset_at(typer, instant)?;
    moved(typer, instant, Builtin::Add, offset)
}

/// A date in seconds, with so many added or subtracted.
fn moved(typer: &mut Typer, date: NodeId, step: Builtin, seconds: NodeId) -> Result<NodeId> {
    debug_assert_eq!(typer.kind(date), Kind::Date);
    let duration = cast(typer, seconds, DType::Duration(TimeUnit::Seconds))?;
    apply(typer, step, &[date, duration])
}

/// Looks dates in seconds up in a zone's offsets.
struct LocalTime(Offsets);

impl LocalTime {
    fn of(typer: &Typer, input: usize) -> Result<Self> {
        let Clock::Zoned(name) = &typer.graph.inputs[input].annotation().clock else {
            unreachable!("input {input} has no zone")
        };
        Offsets::of(name).map(Self)
    }

    fn offset_at(&self, typer: &mut Typer, instant: NodeId) -> Result<NodeId> {
        if let [fixed] = self.0.offsets[..] {
            return Ok(typer.graph.constant(fixed.into()));
        }
        let seconds = in_first_cycle(typer, instant)?;
        let changes = list(typer, self.0.changes.iter().copied())?;
        let offsets = list(typer, self.0.offsets.iter().copied())?;
        let period = search_sorted(typer, changes, seconds, true)?;
        Ok(element(typer, offsets, period))
    }

    /// What to subtract from a local time to get the first instant at which the clock shows that time or a later one.
    ///
    /// Each period between two changes ends at some local time, and the first that ends after this one has the instant.
    /// If the clock skipped the time, that instant is the period's start.
    fn shift_to_first_instant(&self, typer: &mut Typer, local: NodeId) -> Result<NodeId> {
        const LONG_AGO: i64 = i64::MIN / 2;
        let Offsets { changes, offsets } = &self.0;
        if let [fixed] = offsets[..] {
            return Ok(typer.graph.constant(fixed.into()));
        }
        let seconds = in_first_cycle(typer, local)?;
        let ends = list(typer, changes.iter().zip(offsets).map(|(change, offset)| change + offset))?;
        let starts = list(typer, [LONG_AGO].into_iter().chain(changes.iter().copied()))?;
        let offsets = list(typer, offsets.iter().copied())?;
        let period = search_sorted(typer, ends, seconds, true)?;
        let [start, offset] = [starts, offsets].map(|table| element(typer, table, period));
        let since_start = typer.apply_real(Builtin::Sub, &[seconds, start])?;
        typer.apply_real(Builtin::Minimum, &[offset, since_start])
    }
}

fn in_first_cycle(typer: &mut Typer, date: NodeId) -> Result<NodeId> {
    let seconds = ticks(typer, date)?;
    let [start, length] = [FIRST_CYCLE, CYCLE].map(|value| typer.literal(Weak::Int(value.into())));
    typer.inline(&IN_FIRST_CYCLE, &[seconds, start, length]).map(|[seconds]| seconds)
}

fn list(typer: &mut Typer, values: impl Iterator<Item = i64>) -> Result<NodeId> {
    let values: Vec<Scalar> = values.map(Scalar::from).collect();
    typer.graph.additions += values.len();
    typer.check_expansion()?;
    Ok(typer.graph.list(DType::I64, &values))
}
