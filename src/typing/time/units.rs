//! Changes of unit.

use super::ticks::{of_ticks, ticks, unless_nat};
use crate::error::{Result, error};
use crate::expr::{Builtin, DType, Kind, NAT, Scalar, TimeUnit, Weak};
use crate::graph::{Fault, NodeId};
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
    in_century = x + 719468 - (146097*century >> 2)
    year = (4*in_century + 3) // 1461
    in_year = in_century - (1461*year >> 2)
    1200*century + (12*year + (5*in_year + 2) // 153 - 23638)"]);

/// How many whole periods of `y` ticks `x` holds, and what is left.
static PERIODS: Formula = Formula::new(&["whole = x // y; whole, x - whole*y"]);

/// Whether `x` lies outside `y..=u`, and isn't NaT.
static IS_OUTSIDE: Formula = Formula::new(&["(x > u) | (x < y) & (x != -2**63)"]);

/// A value's ticks in another unit.
#[derive(Clone, Copy)]
pub(super) struct Converted {
    /// The ticks are garbage where they overflow.
    pub ticks: NodeId,
    /// `None` if they never do.
    pub overflows: Option<NodeId>,
    dtype: DType,
}

impl Converted {
    /// The ticks, as an operand of this `function`.
    pub fn watched(self, typer: &mut Typer, function: &'static str) -> NodeId {
        let fault = Fault::Overflow(function, self.dtype);
        self.overflows.map_or(self.ticks, |overflows| typer.watch(fault, self.ticks, overflows))
    }
}

/// A number that is meant as so many ticks of `dtype`.
pub(in crate::typing) fn counted_in(typer: &mut Typer, number: NodeId, dtype: DType) -> Result<NodeId> {
    let ticks = ticks(typer, number)?;
    Ok(of_ticks(typer, ticks, dtype))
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
    let ticks = in_unit(typer, id, unit)?.watched(typer, "astype");
    Ok(of_ticks(typer, ticks, dtype))
}

/// Fails if a number may not stand for so many ticks, since the library picks the unit, and its users don't see it.
pub(super) fn check_bare_number(typer: &Typer) -> Result<()> {
    if typer.conventions.units.is_none() {
        return Ok(());
    }
    Err(error!(Type, "a time meets a bare number, which has no unit").with_help("write it as `timedelta64(30, 'D')`"))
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
pub(super) fn in_unit(typer: &mut Typer, id: NodeId, unit: TimeUnit) -> Result<Converted> {
    let own_dtype = typer.ty(id).dtype();
    let ticks = ticks(typer, id)?;
    // Zero is the same in every unit.
    if !own_dtype.is_time() && typer.graph.as_constant(ticks) != Some(0_i64.into()) {
        check_bare_number(typer)?;
    }
    let Some(own) = own_dtype.time_unit().filter(|&own| own != unit && own != TimeUnit::Generic) else {
        return Ok(Converted { ticks, overflows: None, dtype: own_dtype });
    };
    let dtype = own_dtype.in_unit(unit);
    if let Some(value) = typer.graph.as_constant(id) {
        let known = value.ticks_in(unit);
        let overflows = known.is_none().then(|| typer.graph.constant(true.into()));
        return Ok(Converted { ticks: typer.graph.constant(known.unwrap_or(0).into()), overflows, dtype });
    }
    let converted = match own_dtype.kind() == Kind::Date && own.is_of_calendar() != unit.is_of_calendar() {
        true => through_the_calendar(typer, ticks, own, unit)?,
        false => rescale(typer, ticks, own, unit)?,
    };
    let mut overflows = None;
    if unit > own {
        let [least, greatest] = [-1, 1].map(|sign| typer.literal(Weak::Int(furthest(own_dtype, unit, sign))));
        overflows = Some(typer.inline(&IS_OUTSIDE, &[ticks, least, greatest]).map(|[is_outside]| is_outside)?);
    }
    Ok(Converted { ticks: unless_nat(typer, converted, &[ticks])?, overflows, dtype })
}

/// The count of ticks of this `sign` that is furthest from 0 among those that `unit` holds.
fn furthest(dtype: DType, unit: TimeUnit, sign: i128) -> i128 {
    let fits = |count: i128| Scalar::from_int(dtype, sign * count).ticks_in(unit).is_some_and(|ticks| ticks != NAT);
    sign * (0..63).rev().fold(0, |count, bit| if fits(count | 1 << bit) { count | 1 << bit } else { count })
}

/// The calendar repeats every 400 years, which are whole weeks too. Within one such era, 32 bits hold every step.
fn through_the_calendar(typer: &mut Typer, ticks: NodeId, from: TimeUnit, to: TimeUnit) -> Result<NodeId> {
    let [first, last] = [from, to].map(|unit| unit.min(TimeUnit::Days));
    let in_an_era = |unit: TimeUnit| Weak::Int(400 * TimeUnit::Years.attoseconds() / unit.attoseconds());
    let start = rescale(typer, ticks, from, first)?;
    let period = typer.literal(in_an_era(first));
    let [eras, rest] = typer.inline(&PERIODS, &[start, period])?;

    let (before, formula, after) = match from.is_of_calendar() {
        true => (TimeUnit::Months, &MONTHS_TO_DAYS, TimeUnit::Days),
        false => (TimeUnit::Days, &DAYS_TO_MONTHS, TimeUnit::Months),
    };
    let rest = typer.convert_real(rest, DType::I32)?;
    let rest = rescale(typer, rest, first, before)?;
    let [rest] = typer.inline(formula, &[rest])?;
    let rest = rescale(typer, rest, after, last)?;

    let period = typer.literal(in_an_era(last));
    let whole = typer.apply_real(Builtin::Mul, &[eras, period])?;
    let end = typer.apply_real(Builtin::Add, &[whole, rest])?;
    rescale(typer, end, last, to)
}

/// Changes the unit of some ticks, and rounds down. Only a result that overflows is wrong.
fn rescale(typer: &mut Typer, ticks: NodeId, from: TimeUnit, to: TimeUnit) -> Result<NodeId> {
    let ratio = from.ratio_to(to);
    if ratio.iter().any(|&factor| i64::try_from(factor).is_err()) {
        return Err(error!(Type, "the units `{}` and `{}` are too far apart for 64 bits", from.code(), to.code()));
    }
    let mut by = |op, ticks, factor: i128| {
        let factor = typer.literal(Weak::Int(factor));
        typer.apply_real(op, &[ticks, factor])
    };
    match ratio {
        [1, 1] => Ok(ticks),
        [times, 1] => by(Builtin::Mul, ticks, times),
        [1, over] => by(Builtin::FloorDivide, ticks, over),
        [times, over] => {
            let whole = by(Builtin::FloorDivide, ticks, over)?;
            let rest = by(Builtin::Mod, ticks, over)?;
            let whole = by(Builtin::Mul, whole, times)?;
            let rest = by(Builtin::Mul, rest, times)?;
            let rest = by(Builtin::FloorDivide, rest, over)?;
            typer.apply_real(Builtin::Add, &[whole, rest])
        }
    }
}
