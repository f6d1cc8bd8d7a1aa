//! A result as its library stores it.

use super::gaps::null_if_nan;
use super::held::{Held, Origin, Zone};
use crate::error::{Result, error};
use crate::expr::{Builtin, DType, Kind, TimeUnit};
use crate::graph::{Clock, Conventions, Description, Fault, NodeId, Storage};
use crate::typing::missing::{Maybe, flags};
use crate::typing::reals::Typer;
use crate::typing::values::{apply, convert, strong};

/// The result with a dtype, and what is known of it but its labels.
pub(in crate::typing) fn stored_result(
    typer: &mut Typer,
    library: Conventions,
    held: Held,
) -> Result<(Maybe, Description)> {
    typer.conventions = if held.origin == Origin::Plain { Conventions::PLAIN } else { library };
    let mut result = Maybe::new(strong(typer, held.maybe.value)?, held.maybe.present);
    if let Some(units) = library.units {
        result.value = in_own_unit(typer, library.storage, units, result.value)?;
    }
    let is_time = typer.ty(result.value).dtype().is_time();
    let has_flags = held.origin == Origin::Nullable || library.is_for_arrow();
    if is_time && library.is_for_arrow() || library.nan_is_missing && has_flags {
        result = null_if_nan(typer, result)?;
    }
    if library.is_for_arrow() {
        result.value = within_32_bits_of_days(typer, result.value)?;
    }
    if let Some(is_there) = flags(typer, result) {
        if library.storage == Storage::Bare {
            let dtype = typer.ty(result.value).dtype();
            return Err(error!(Type, "this result may be missing, and its container can't mark that in {dtype}")
                .with_help("cast it to a float, or fill it with `coalesce`"));
        }
        if let Some(underlay) = held.underlay.filter(|_| library.masks_invalid) {
            result.value = over_underlay(typer, result.value, is_there, underlay)?;
        }
    }
    let zone = if let Zone::Instant(input) = held.zone { Some(input) } else { None };
    if library.is_for_arrow()
        && zone.is_some_and(|input| typer.graph.inputs[input].annotation().clock == Clock::Zoned("".into()))
    {
        return Err(error!(Type, "this result's time zone has no name, which Arrow needs"));
    }
    Ok((result, Description { zone, is_nullable: held.origin == Origin::Nullable, ..Description::default() }))
}

/// A time in a unit that the library has. Any other value stays as it is.
fn in_own_unit(typer: &mut Typer, storage: Storage, [coarsest, usual]: [TimeUnit; 2], value: NodeId) -> Result<NodeId> {
    let dtype = typer.ty(value).dtype();
    let Some(unit) = dtype.time_unit() else { return Ok(value) };
    let unit = match dtype.kind() {
        Kind::Date if storage == Storage::Arrow && unit <= TimeUnit::Days => TimeUnit::Days,
        Kind::Duration if unit.is_of_calendar() => {
            return Err(error!(Type, "a container can't hold {dtype}: years and months have no fixed length")
                .with_help("cast it to an integer"));
        }
        _ if unit > TimeUnit::Nanoseconds => {
            return Err(error!(Type, "a container can't hold {dtype}").with_help("cast it to nanoseconds"));
        }
        _ if unit < coarsest => usual,
        _ => unit,
    };
    convert(typer, value, dtype.in_unit(unit))
}

fn within_32_bits_of_days(typer: &mut Typer, value: NodeId) -> Result<NodeId> {
    if typer.ty(value).dtype() != DType::Date(TimeUnit::Days) {
        return Ok(value);
    }
    let days = convert(typer, value, DType::I64)?;
    let narrow = convert(typer, days, DType::I32)?;
    let is_too_far = apply(typer, Builtin::NotEqual, &[narrow, days])?;
    Ok(typer.watch(Fault::Other("a date is beyond what Arrow's 32 bits of days hold"), value, is_too_far))
}

/// A masked result with an input's data under its mask, where a raster keeps the value that marks its gaps.
fn over_underlay(typer: &mut Typer, value: NodeId, is_there: NodeId, underlay: NodeId) -> Result<NodeId> {
    let [dtype, own] = [value, underlay].map(|id| typer.ty(id).dtype());
    let underlay = match dtype.kind() {
        Kind::Bool => return Ok(value),
        Kind::Int | Kind::Float if own.is_real() => typer.convert_real(underlay, dtype)?,
        Kind::Complex if !own.is_time() => convert(typer, underlay, dtype)?,
        _ if own == dtype => underlay,
        _ => return Ok(value),
    };
    apply(typer, Builtin::Where, &[is_there, value, underlay])
}
