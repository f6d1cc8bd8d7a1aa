//! The fields of a date, as pandas gives them.

use crate::error::{Result, error};
use crate::expr::{Builtin, DType, Kind, Routine, TimeUnit};
use crate::graph::{Conventions, Fault, NodeId, Storage};
use crate::typing::reals::{Formula, Typer};
use crate::typing::time::ticks;
use crate::typing::values::{apply, convert};

static YEAR: Formula = Formula::new(&["x + 1970"]);
static MONTH: Formula = Formula::new(&["x % 12 + 1"]);
/// The day `x`, counted from 1 on the day `y`.
static DAY_SINCE: Formula = Formula::new(&["x - y + 1"]);
/// 1970 began on a Thursday.
static DAY_OF_WEEK: Formula = Formula::new(&["(x + 3) % 7"]);
static HOUR: Formula = Formula::new(&["int32(x % 86400) // 3600"]);
static MINUTE: Formula = Formula::new(&["int32(x % 3600) // 60"]);
static SECOND: Formula = Formula::new(&["x % 60"]);

const NO_FIELDS: Fault = Fault::Other("NaT has no fields; guard it with `where(isnat(t), …)`");

pub(super) fn field(typer: &mut Typer, routine: Routine, date: NodeId) -> Result<NodeId> {
    use TimeUnit::{Days, Months, Seconds, Years};
    let dtype = typer.ty(date).dtype();
    let Some(unit) = dtype.time_unit().filter(|_| dtype.kind() == Kind::Date) else {
        return Err(error!(Type, "`{}` takes dates, not {dtype}", routine.name()));
    };
    // No 64 bits hold the attoseconds of a day.
    let coarser = convert(typer, date, DType::Date(unit.min(Seconds)))?;
    // Each argument of the formula is the date in some units, one after another.
    let (formula, arguments): (_, &[&[TimeUnit]]) = match routine {
        Routine::Year => (&YEAR, &[&[Years]]),
        Routine::Month => (&MONTH, &[&[Months]]),
        Routine::Day if unit <= Months => (&DAY_SINCE, &[&[], &[]]),
        Routine::DayOfYear if unit == Years => (&DAY_SINCE, &[&[], &[]]),
        Routine::Day => (&DAY_SINCE, &[&[Days], &[Months, Days]]),
        Routine::DayOfYear => (&DAY_SINCE, &[&[Days], &[Years, Days]]),
        Routine::DayOfWeek => (&DAY_OF_WEEK, &[&[Days]]),
        Routine::Hour => (&HOUR, &[&[Seconds]]),
        Routine::Minute => (&MINUTE, &[&[Seconds]]),
        Routine::Second => (&SECOND, &[&[Seconds]]),
        _ => unreachable!("`{}` is no field", routine.name()),
    };
    let count = |units: &&[TimeUnit]| {
        let floor = units.iter().try_fold(coarser, |date, &unit| convert(typer, date, DType::Date(unit)))?;
        ticks(typer, floor)
    };
    let counts = arguments.iter().map(count).collect::<Result<Vec<_>>>()?;
    let [wide] = typer.inline(formula, &counts)?;
    let mut value = convert(typer, wide, DType::I32)?;

    let is_nat = apply(typer, Builtin::IsNaT, &[date])?;
    if routine == Routine::Year && unit <= Seconds {
        let is_cut = typer.apply_real(Builtin::NotEqual, &[value, wide])?;
        let is_too_far = typer.apply_real(Builtin::Gt, &[is_cut, is_nat])?;
        value = typer.watch(Fault::Other("a year is beyond what 32 bits hold"), value, is_too_far);
    }
    let can_be_missing = typer.conventions != Conventions::PLAIN && typer.conventions.storage != Storage::Bare;
    if can_be_missing && !typer.is_in_step {
        typer.unanswered.push(is_nat);
        return Ok(value);
    }
    Ok(typer.watch(NO_FIELDS, value, is_nat))
}
