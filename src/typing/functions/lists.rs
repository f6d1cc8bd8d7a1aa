//! A list of constants, as the array that NumPy would make of it.

use crate::error::{Result, error};
use crate::expr::{DType, Kind, Weak};
use crate::graph::{NodeId, Type};
use crate::typing::reals::{Typer, promote};

pub(super) fn list(typer: &mut Typer, items: &[NodeId]) -> Result<NodeId> {
    let is_past_i64 =
        |&item: &NodeId| matches!(typer.as_literal(item), Some(Weak::Int(value)) if value > i64::MAX.into());
    let of_integers = if items.iter().any(is_past_i64) { DType::U64 } else { DType::I64 };
    let own = |ty: Type| Type::Strong(if ty == Type::Weak(Kind::Int) { of_integers } else { ty.dtype() });
    let types: Vec<_> = items.iter().map(|&item| own(typer.ty(item))).collect();
    let dtype = match types.first() {
        None => DType::F64,
        Some(first) if types.iter().all(|ty| ty == first) => first.dtype(),
        Some(_) if types.iter().any(|ty| ty.dtype().is_time()) => {
            return Err(error!(Type, "the dates or durations in a list must have one dtype"));
        }
        Some(_) => promote::common(&types),
    };
    let value = |&item: &NodeId| match (typer.as_literal(item), typer.graph.as_constant(item)) {
        (Some(literal), _) => literal.adopt(dtype).map_err(|error| error.at(typer.graph.span(item))),
        (_, Some(constant)) => Ok(constant.cast(dtype)),
        _ => Err(error!(Type, "a list can hold only constants, not `{}`", typer.graph.quoted(item))
            .with_help("pass the array as an input")),
    };
    let values = items.iter().map(value).collect::<Result<Vec<_>>>()?;
    Ok(typer.graph.list(dtype, &values))
}
