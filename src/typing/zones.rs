//! Dates that have a time zone, as pandas' may. A kernel takes them as instants in UTC, and knows nothing of zones.

use cranelift_entity::PrimaryMap;

use crate::error::{Result, error};
use crate::expr::{Builtin, Callee, Expr, Form, Kind, NAT, Reduction, Routine, Term, TermId};

/// What is known of a date.
#[derive(Clone, Copy)]
enum Date {
    /// NaT, which may meet either of the others.
    Missing,
    Naive,
    /// With the position of the variable whose zone it has, unless it is a literal with an offset.
    Zoned(Option<usize>),
}

/// For each output, the position in `zoned` of the variable whose time zone it keeps. That is `None` for an output that
/// is no zoned date. `naive` and `zoned` name the variables that are dates.
///
/// ```
/// let expr = "start + delay, end - start".parse()?;
/// assert_eq!(mapfuse::binding::output_zones(&expr, &[], &["start", "end"])?, [Some(0), None]);
/// # Ok::<(), mapfuse::Error>(())
/// ```
///
/// # Errors
///
/// Fails if a zoned date meets a naive one. A date in quotes is zoned if it has an offset.
pub fn output_zones(expr: &Expr, naive: &[&str], zoned: &[&str]) -> Result<Vec<Option<usize>>> {
    let program = expr.hashed().program;
    let variable = |name: &str| match zoned.iter().position(|&other| other == name) {
        Some(position) => Some(Date::Zoned(Some(position))),
        None => naive.contains(&name).then_some(Date::Naive),
    };
    let mut dates = PrimaryMap::<TermId, Option<Date>>::new();
    for term in program.terms.values() {
        let operands: Vec<_> = term.operands.iter().map(|&operand| dates[operand]).collect();
        dates.push(match term.form.variable() {
            Some(name) => variable(&name),
            None => date_of(term, &operands).map_err(|error| error.at(term.span))?,
        });
    }
    let zone = |&output: &TermId| if let Some(Date::Zoned(position)) = dates[output] { position } else { None };
    Ok(program.outputs.iter().map(zone).collect())
}

/// `None` if the term is no date.
fn date_of(term: &Term, operands: &[Option<Date>]) -> Result<Option<Date>> {
    let joined = |operands: &[Option<Date>]| {
        operands.iter().flatten().try_fold(None, |known, &date| meet(known, date).map(Some))
    };
    Ok(match &term.form {
        Form::Time(literal) if literal.value.dtype().kind() != Kind::Date => None,
        Form::Time(literal) if literal.value.to_int() == NAT.into() => Some(Date::Missing),
        Form::Time(literal) => Some(if literal.has_offset { Date::Zoned(None) } else { Date::Naive }),
        Form::Cast(dtype) => (dtype.kind() == Kind::Date).then(|| operands[0].unwrap_or(Date::Naive)),
        Form::Builtin(Builtin::Where) => joined(&operands[1..])?,
        Form::Builtin(Builtin::Select) => joined(&operands[..2])?,
        Form::Builtin(Builtin::Sub) => joined(operands)?.filter(|_| operands[1].is_none()),
        Form::Builtin(builtin) | Form::BareBitwise(builtin) => joined(operands)?.filter(|_| !builtin.gives_bool()),
        Form::Call(call) => {
            use Reduction::{Max, Min, NanMax, NanMin};
            use Routine::{Clip, Coalesce, NanToNum, Select, Take};
            let picks_a_date = matches!(
                call.callee,
                Callee::Routine(Clip | Select | NanToNum | Take | Coalesce)
                    | Callee::Reduction(Min | Max | NanMin | NanMax)
            );
            joined(operands)?.filter(|_| picks_a_date)
        }
        Form::Subscript(_) | Form::Transpose | Form::List => joined(operands)?,
        Form::Placeholder(_) | Form::Name(_) | Form::Literal(_) | Form::HugeLiteral(_) => None,
    })
}

/// The first zone wins.
fn meet(known: Option<Date>, next: Date) -> Result<Date> {
    match (known.unwrap_or(Date::Missing), next) {
        (Date::Missing, date) | (date, Date::Missing) | (date @ Date::Naive, Date::Naive) => Ok(date),
        (Date::Zoned(first), Date::Zoned(second)) => Ok(Date::Zoned(first.or(second))),
        _ => Err(error!(Type, "a date with a time zone meets one without")
            .with_help("give both a zone; in quotes that is an offset, as in '1994-01-01T00:00+01:00'")),
    }
}
