//! Takes complex values apart, joins them, and casts them.

use crate::error::{Result, error};
use crate::expr::{Builtin, DType, Kind, Op, Weak};
use crate::graph::{Action, NodeId, Type};
use crate::typing::typer::Typer;

/// The real and the imaginary part. Both are weak floats, or both have one dtype.
pub(super) type Parts = [NodeId; 2];

impl Typer {
    /// The parts of any number. Each has the whole value's shape.
    pub fn parts(&mut self, id: NodeId) -> Result<Parts> {
        let (node, both) = (self.graph[id].clone(), [Op::Real, Op::Imag]);
        Ok(match (node.ty, &node.action) {
            (Type::Weak(Kind::Complex), Action::Weak(_)) => [node.operands[0], node.operands[1]],
            (Type::Weak(Kind::Complex), _) => {
                let [re, im] = both.map(|op| self.weak_step(op.builtin(), &[id], Kind::Float));
                [re?, im?]
            }
            (Type::Weak(Kind::Float), _) => [id, self.literal(Weak::Float(0.0))],
            (Type::Weak(_), _) => {
                let [one, zero] = [1.0, 0.0].map(|value| self.literal(Weak::Float(value)));
                [self.apply(Builtin::Mul, &[id, one])?, zero]
            }
            (_, Action::Op(Op::Complex)) => {
                [0, 1].map(|part| self.broadcast_with(node.operands[part], node.operands[1 - part]))
            }
            (ty, _) if ty.dtype().is_complex() => both.map(|op| self.graph.op(op, &[id])),
            _ => [id, self.apply(Builtin::ZerosLike, &[id])?],
        })
    }

    /// The parts of a number that is promoted to `ty`.
    pub(super) fn parts_as(&mut self, id: NodeId, ty: Type) -> Result<Parts> {
        let [re, im] = self.parts(id)?;
        let Type::Strong(dtype) = ty else { return Ok([re, im]) };
        Ok([self.convert(re, dtype.part())?, self.convert(im, dtype.part())?])
    }

    /// The complex value of type `ty` that has these real numbers as its parts.
    pub fn join(&mut self, [re, im]: Parts, ty: Type) -> Result<NodeId> {
        let Type::Strong(dtype) = ty else {
            let parts = [self.parts(re)?[0], self.parts(im)?[0]];
            return self.weak_step(Builtin::Complex, &parts, Kind::Complex);
        };
        let parts = [self.convert(re, dtype.part())?, self.convert(im, dtype.part())?];
        Ok(self.graph.op(Op::Complex, &parts))
    }

    /// Applies `step` to each part of a complex value.
    pub fn on_each_part(
        &mut self,
        id: NodeId,
        mut step: impl FnMut(&mut Self, NodeId) -> Result<NodeId>,
    ) -> Result<NodeId> {
        let [re, im] = self.parts(id)?;
        let parts = [step(self, re)?, step(self, im)?];
        self.join(parts, self.ty(id))
    }

    /// A cast from or to a complex dtype. One to a real dtype drops the imaginary part.
    pub fn convert_complex(&mut self, id: NodeId, dtype: DType) -> Result<NodeId> {
        let converted = match dtype.kind() {
            Kind::Bool => self.truth(id)?,
            Kind::Complex => {
                let parts = self.parts(id)?;
                let joined = self.join(parts, Type::Strong(dtype))?;
                if self.is_imaginary(id) {
                    self.imaginary.insert(joined);
                }
                joined
            }
            _ if self.ty(id).is_weak() => {
                return Err(
                    error!(Type, "a plain complex number doesn't fit {dtype}").with_help("take its `real` part")
                );
            }
            _ => self.parts(id)?[0],
        };
        self.convert(converted, dtype)
    }

    /// Whether the real part is known to be zero wherever the imaginary one is finite, as that of `1j*x` is.
    pub(super) fn is_imaginary(&self, id: NodeId) -> bool {
        match self.as_literal(id) {
            Some(Weak::Complex(re, _)) => re == 0.0,
            _ => self.imaginary.contains(&id),
        }
    }
}
