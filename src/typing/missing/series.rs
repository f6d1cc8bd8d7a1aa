//! Gaps in series and in joins.

use super::presence::{Maybe, all_present, always, flags, values_of, whole_flags};
use crate::error::{Result, error};
use crate::expr::{Builtin, Call, Callee, Joining, Scalar, Series};
use crate::graph::NodeId;
use crate::typing::functions::{falses_like, joining};
use crate::typing::reals::Typer;
use crate::typing::series::{running, series};

/// A scan or a window, which skips what is missing.
pub(super) fn over_gaps(typer: &mut Typer, call: &Call, operands: &[Maybe]) -> Result<Maybe> {
    let (arrays, others) = operands.split_at(call.values("x", operands).len());
    if others.iter().any(|&other| flags(typer, other).is_some() && typer.rank(other.value) > 0) {
        return Err(error!(Type, "only the arrays that `{}` goes along may have missing values", call.name())
            .with_help("fill the others with `coalesce`"));
    }
    let mut present = None;
    for &array in arrays {
        let own = whole_flags(typer, array)?;
        present = typer.both(present, own);
    }
    let (value, present, back) = series(typer, call, &values_of(operands), present)?;
    let present = match call.callee {
        Callee::Series(Series::CumSum | Series::CumProd) if typer.conventions.running_totals_fill_gaps => None,
        Callee::Series(Series::Ffill | Series::EwmMean) => {
            present.map(|present| running(typer, Builtin::Or, present, back)).transpose()?
        }
        _ if call.value("window", operands).is_some() => Some(typer.apply_real(Builtin::Equal, &[value; 2])?),
        _ => present,
    };
    let own = Maybe::new(value, Some(present.unwrap_or_else(|| always(typer))));
    Ok(Maybe::new(value, all_present(typer, &[&[own], others].concat())))
}

/// A join. The flags are joined as the values are.
pub(super) fn joined_with_gaps(typer: &mut Typer, call: &Call, operands: &[Maybe]) -> Result<Maybe> {
    let Callee::Joining(function) = call.callee else { unreachable!("`{}` is no join", call.name()) };
    let mut values = values_of(operands);
    let shifts_in_gaps = function == Joining::Shift && call.value("fill", operands).is_none();
    // Any value may lie under a gap, and this one changes no dtype.
    let garbage =
        shifts_in_gaps.then(|| typer.graph.constant(Scalar::from_word(typer.ty(values[0]).dtype().part(), 0)));
    let value = joining(typer, function, call, &values, garbage)?;
    if !shifts_in_gaps && operands.iter().all(|&operand| flags(typer, operand).is_none()) {
        return Ok(Maybe::new(value, Some(always(typer))));
    }
    let is_element = |name| matches!(name, "x" | "arrays" | "fill" | "constant_values");
    for position in call.given().filter(|(parameter, ..)| is_element(parameter.name)).flat_map(|(.., own)| own) {
        values[position] = all_flags(typer, operands[position])?;
    }
    let fill = typer.graph.constant((!shifts_in_gaps).into());
    Ok(Maybe::new(value, Some(joining(typer, function, call, &values, Some(fill))?)))
}

/// Whether each element is there, even if all are.
fn all_flags(typer: &mut Typer, array: Maybe) -> Result<NodeId> {
    if let Some(flags) = whole_flags(typer, array)? {
        return Ok(flags);
    }
    let never = falses_like(typer, array.value)?;
    typer.apply_real(Builtin::Not, &[never])
}
