//! Reductions skip what is missing. One with nothing left is missing, unless it has `initial`.

use super::presence::{Conjunction, Maybe, affirmed, all_present, always, both, flags, joined, values_of};
use crate::error::Result;
use crate::expr::Call;
use crate::graph::{Body, Nulls};
use crate::typing::functions::{reduction, selection};
use crate::typing::reals::Typer;

pub(super) fn skipping_missing(
    typer: &mut Typer,
    call: &Call,
    operands: &[Maybe],
    combiner: Option<Body>,
) -> Result<Maybe> {
    let values = values_of(operands);
    let mut over = selection(typer, call, &values)?;
    let picked = call.value("where", operands).zip(over.mask);
    over.mask = flags(typer, operands[0]);
    if let Some((mask, value)) = picked {
        let Conjunction { value, flags } = affirmed(typer, Maybe { value, ..mask });
        let flags = both(typer, over.mask, flags);
        over.mask = Some(joined(typer, Conjunction { value, flags }));
    }
    over.may_be_empty = true;
    let value = reduction(typer, call, &values, over, combiner)?;

    let mut needed: Vec<_> = ["initial", "ddof"].iter().filter_map(|name| call.value(name, operands)).collect();
    if call.value("initial", operands).is_none() && (over.mask.is_some() || may_meet_nothing(typer)) {
        needed.push(Maybe::new(value, Some(typer.meets_any(over)?)));
    }
    let present = all_present(typer, &needed).unwrap_or_else(|| always(typer));
    Ok(Maybe::new(value, Some(present)))
}

/// Whether some value may have no elements. Only an empty input or a slice can make one.
fn may_meet_nothing(typer: &mut Typer) -> bool {
    let has_full_column = typer.graph.inputs.iter().any(|input| input.nulls == Nulls::Absent);
    let is_known_full =
        has_full_column && typer.assumptions.inputs_have_elements && typer.graph.shapes.subscripts.is_empty();
    typer.graph.reliance.inputs_have_elements |= is_known_full;
    !is_known_full
}
