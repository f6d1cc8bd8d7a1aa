//! Moving windows. Their running values are `f64`s, so that a window of thousands keeps the precision of an `f32`.

use super::scans::Line;
use crate::error::Result;
use crate::expr::{Call, DType, Weak};
use crate::graph::{Action, NodeId, Serial, Series, Statistic, Type};
use crate::typing::functions::at_least;
use crate::typing::reals::Typer;
use crate::typing::values::convert;

/// The statistic of each window as an `f64`, and the dtype that the call gives.
pub(super) fn moving(
    typer: &mut Typer,
    statistic: Statistic,
    line: Line,
    call: &Call,
    operands: &[NodeId],
) -> Result<(NodeId, DType)> {
    let floats = line.floats(typer, call.name())?;
    let window = operands[1];
    let min_count = call.value("min_count", operands).unwrap_or(window);
    let ddof = call.value("ddof", operands).unwrap_or_else(|| typer.literal(Weak::Int(0)));
    let mut own = vec![convert(typer, floats, DType::F64)?];
    for (name, value, least) in [("window", window, 1), ("min_count", min_count, 0), ("ddof", ddof, 0)] {
        let value = at_least(typer, value, least, name)?;
        own.push(convert(typer, value, DType::I64)?);
    }
    let series = Series { serial: Serial::Window(statistic), domain: typer.graph.shape(floats), back: line.back };
    Ok((typer.graph.add(Action::Series(series), &own, Type::Strong(DType::F64)), typer.ty(floats).dtype()))
}
