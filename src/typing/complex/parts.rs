//! Takes complex values apart, joins them, and casts them.

use crate::error::{Result, error};
use crate::expr::{Builtin, DType, Kind, Op, Weak};
use crate::graph::{Action, NodeId, Type};
use crate::typing::reals::Typer;

/// The real and the imaginary part. Both are weak floats, or both have one dtype.
pub(super) type Parts = [NodeId; 2];

/// The parts of any number. Each has the whole value's shape.
pub(in crate::typing) fn parts(typer: &mut Typer, id: NodeId) -> Result<Parts> {
    let node = typer.graph[id].clone();
    let both = [Op::Real, Op::Imag];
    Ok(match (node.ty, &node.action) {
        (Type::Weak(Kind::Complex), Action::Weak(_)) => [node.operands[0], node.operands[1]],
        (Type::Weak(Kind::Complex), _) => {
            let [re, im] = both.map(|op| typer.weak_step(op.builtin(), &[id], Kind::Float));
            [re?, im?]
        }
        (Type::Weak(Kind::Float), _) => [id, typer.literal(Weak::Float(0.0))],
        (Type::Weak(_), _) => {
            let [one, zero] = [1.0, 0.0].map(|value| typer.literal(Weak::Float(value)));
            [typer.apply_real(Builtin::Mul, &[id, one])?, zero]
        }
        (_, Action::Op(Op::Complex)) => {
            [0, 1].map(|part| typer.broadcast_with(node.operands[part], node.operands[1 - part]))
        }
        (ty, _) if ty.dtype().is_complex() => both.map(|op| typer.graph.op(op, &[id])),
        _ => [id, typer.apply_real(Builtin::ZerosLike, &[id])?],
    })
}

/// The parts of a number that is promoted to `ty`.
pub(super) fn parts_as(typer: &mut Typer, id: NodeId, ty: Type) -> Result<Parts> {
    let [re, im] = parts(typer, id)?;
    let Type::Strong(dtype) = ty else { return Ok([re, im]) };
    Ok([typer.convert_real(re, dtype.part())?, typer.convert_real(im, dtype.part())?])
}

/// The complex value of type `ty` that has these real numbers as its parts.
pub(super) fn join(typer: &mut Typer, [re, im]: Parts, ty: Type) -> Result<NodeId> {
    let Type::Strong(dtype) = ty else {
        let parts = [parts(typer, re)?[0], parts(typer, im)?[0]];
        return typer.weak_step(Builtin::Complex, &parts, Kind::Complex);
    };
    let parts = [typer.convert_real(re, dtype.part())?, typer.convert_real(im, dtype.part())?];
    Ok(typer.graph.op(Op::Complex, &parts))
}

/// Applies `step` to each part of a complex value.
pub(in crate::typing) fn on_each_part(
    typer: &mut Typer,
    id: NodeId,
    mut step: impl FnMut(&mut Typer, NodeId) -> Result<NodeId>,
) -> Result<NodeId> {
    let [re, im] = parts(typer, id)?;
    let parts = [step(typer, re)?, step(typer, im)?];
    join(typer, parts, typer.ty(id))
}

pub(in crate::typing) fn is_nonzero(typer: &mut Typer, id: NodeId) -> Result<NodeId> {
    let parts = parts(typer, id)?;
    typer.apply_real(Builtin::Or, &parts)
}

/// A cast from or to a complex dtype. One to a real dtype drops the imaginary part.
pub(in crate::typing) fn convert_complex(typer: &mut Typer, id: NodeId, dtype: DType) -> Result<NodeId> {
    let converted = match dtype.kind() {
        Kind::Bool => is_nonzero(typer, id)?,
        Kind::Complex => {
            let parts = parts(typer, id)?;
            let joined = join(typer, parts, Type::Strong(dtype))?;
            if is_imaginary(typer, id) {
                typer.imaginary.insert(joined);
            }
            return Ok(joined);
        }
        _ if typer.ty(id).is_weak() => {
            return Err(error!(Type, "a plain complex number doesn't fit {dtype}").with_help("take its `real` part"));
        }
        _ => parts(typer, id)?[0],
    };
    typer.convert_watched(converted, dtype)
}

/// Whether the real part is known to be zero wherever the imaginary one is finite, as that of `1j*x` is.
pub(super) fn is_imaginary(typer: &Typer, id: NodeId) -> bool {
    match typer.as_literal(id) {
        Some(Weak::Complex(re, _)) => re == 0.0,
        _ => typer.imaginary.contains(&id),
    }
}

pub(super) fn choose(typer: &mut Typer, condition: NodeId, yes: Parts, no: Parts) -> Result<Parts> {
    let [re, im] = [0, 1].map(|part| typer.apply_real(Builtin::Select, &[yes[part], no[part], condition]));
    Ok([re?, im?])
}
