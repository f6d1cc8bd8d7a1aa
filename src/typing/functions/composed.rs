//! The element-wise functions that are several ops.

use smallvec::SmallVec;

use crate::error::{Result, error};
use crate::expr::{Builtin, Kind, Routine, Scalar, Weak};
use crate::graph::{NodeId, Type};
use crate::typing::complex::on_each_part;
use crate::typing::reals::{Typer, promote};
use crate::typing::values::{apply, convert};

/// NumPy's steps: scale by a power of ten, round to even, and scale back.
pub(super) fn round(typer: &mut Typer, value: NodeId, decimals: i32) -> Result<NodeId> {
    let dtype = typer.ty(value).dtype();
    match dtype.kind() {
        Kind::Complex => return on_each_part(typer, value, |typer, part| round(typer, part, decimals)),
        Kind::Date | Kind::Duration => {
            return Err(error!(Type, "`round` has no meaning for {dtype}").with_help("cast it to a coarser unit"));
        }
        Kind::Int if decimals >= 0 => return Ok(value),
        _ if decimals == 0 => return apply(typer, Builtin::NearbyInt, &[value]),
        Kind::Bool => return Err(error!(Type, "a bool can't be rounded to decimals")),
        _ => {}
    }
    let scale = typer.literal(Weak::Float((0..decimals.abs()).fold(1.0, |scale, _| scale * 10.0)));
    let [there, back] =
        if decimals > 0 { [Builtin::Mul, Builtin::TrueDivide] } else { [Builtin::TrueDivide, Builtin::Mul] };
    let scaled = apply(typer, there, &[value, scale])?;
    let whole = apply(typer, Builtin::NearbyInt, &[scaled])?;
    let rounded = apply(typer, back, &[whole, scale])?;
    if dtype.is_float() { Ok(rounded) } else { convert(typer, rounded, dtype) }
}

/// The values in the dtype that they all promote to.
pub(in crate::typing) fn in_one_dtype(typer: &mut Typer, values: &[NodeId]) -> Result<Vec<NodeId>> {
    let types: Vec<_> = values.iter().map(|&value| typer.ty(value)).collect();
    let dtype = match types.iter().find(|ty| ty.dtype().is_time()) {
        // A choice between two has the rules for units, and refuses what can't meet.
        Some(first) => {
            let always = typer.graph.constant(true.into());
            let mut known = typer.graph.constant(Scalar::from_word(first.dtype(), 0));
            for ty in &types {
                let next = typer.graph.constant(Scalar::from_word(ty.dtype().part(), 0));
                known = apply(typer, Builtin::Select, &[known, next, always])?;
            }
            typer.ty(known).dtype()
        }
        None => promote::common(&types),
    };
    values.iter().map(|&value| convert(typer, value, dtype)).collect()
}

pub(super) fn clip(
    typer: &mut Typer,
    mut value: NodeId,
    lower: Option<NodeId>,
    upper: Option<NodeId>,
) -> Result<NodeId> {
    let mut steps = SmallVec::<[_; 2]>::new();
    for (op, bound) in [(Builtin::Maximum, lower), (Builtin::Minimum, upper)] {
        let Some(mut bound) = bound else { continue };
        if let (Type::Strong(dtype), Type::Weak(Kind::Int)) = (typer.ty(value), typer.ty(bound))
            && dtype.is_int()
        {
            // A bound outside the type can't bind, so it needn't fit.
            let (least, greatest) = dtype.int_range();
            let edge = typer.literal(Weak::Int(if op == Builtin::Maximum { least } else { greatest }));
            bound = apply(typer, op, &[bound, edge])?;
            if bound == edge {
                continue;
            }
        }
        steps.push((op, bound));
    }
    let types: SmallVec<[_; 3]> = steps.iter().map(|&(_, bound)| typer.ty(bound)).chain([typer.ty(value)]).collect();
    if !types.iter().all(|ty| ty.is_weak()) && !types.iter().any(|ty| ty.dtype().is_time()) {
        let dtype = promote::common(&types);
        value = convert(typer, value, dtype)?;
    }
    steps.into_iter().try_fold(value, |value, (op, bound)| apply(typer, op, &[value, bound]))
}

/// Refuses values that are of a later kind than the `last`.
pub(super) fn require(typer: &Typer, routine: Routine, values: &[NodeId], last: Kind) -> Result<()> {
    match values.iter().find(|&&value| typer.kind(value) > last) {
        Some(&value) => Err(error!(Type, "`{}` doesn't take {}", routine.name(), typer.ty(value).dtype())),
        None => Ok(()),
    }
}
