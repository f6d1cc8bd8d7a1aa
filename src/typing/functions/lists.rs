//! A list of constants, as the array that NumPy would make of it.

use crate::error::{Result, error};
use crate::expr::DType;
use crate::graph::{NodeId, Type};
use crate::typing::reals::{Typer, promote};

pub(super) fn list(typer: &mut Typer, items: &[NodeId]) -> Result<NodeId> {
    let types: Vec<_> = items.iter().map(|&item| Type::Strong(typer.ty(item).dtype())).collect();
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
