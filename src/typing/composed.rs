//! The element-wise functions that are several ops.

use smallvec::SmallVec;

use super::promote;
use super::typer::Typer;
use crate::error::{Result, error};
use crate::expr::{Builtin, Kind, Scalar, Weak};
use crate::graph::{NodeId, Type};

impl Typer {
    /// NumPy's steps: scale by a power of ten, round to even, and scale back.
    pub fn round(&mut self, value: NodeId, decimals: i32) -> Result<NodeId> {
        let dtype = self.ty(value).dtype();
        match dtype.kind() {
            Kind::Complex => return self.on_each_part(value, |typer, part| typer.round(part, decimals)),
            Kind::Date | Kind::Duration => {
                return Err(error!(Type, "`round` has no meaning for {dtype}").with_help("cast it to a coarser unit"));
            }
            Kind::Int if decimals >= 0 => return Ok(value),
            _ if decimals == 0 => return self.apply(Builtin::NearbyInt, &[value]),
            Kind::Bool => return Err(error!(Type, "a bool can't be rounded to decimals")),
            _ => {}
        }
        let scale = self.literal(Weak::Float((0..decimals.abs()).fold(1.0, |scale, _| scale * 10.0)));
        let [there, back] =
            if decimals > 0 { [Builtin::Mul, Builtin::TrueDivide] } else { [Builtin::TrueDivide, Builtin::Mul] };
        let scaled = self.apply(there, &[value, scale])?;
        let whole = self.apply(Builtin::NearbyInt, &[scaled])?;
        let rounded = self.apply(back, &[whole, scale])?;
        if dtype.is_float() { Ok(rounded) } else { self.convert(rounded, dtype) }
    }

    /// The values in the dtype that they all promote to.
    pub fn in_one_dtype(&mut self, values: &[NodeId]) -> Result<Vec<NodeId>> {
        let types: Vec<_> = values.iter().map(|&value| self.ty(value)).collect();
        let dtype = match types.iter().find(|ty| ty.dtype().is_time()) {
            // A choice between two has the rules for units, and refuses what can't meet.
            Some(first) => {
                let always = self.graph.constant(true.into());
                let mut known = self.graph.constant(Scalar::from_bits(first.dtype(), 0));
                for ty in &types {
                    let next = self.graph.constant(Scalar::from_bits(ty.dtype().part(), 0));
                    known = self.apply(Builtin::Select, &[known, next, always])?;
                }
                self.ty(known).dtype()
            }
            None => promote::common(&types),
        };
        values.iter().map(|&value| self.convert(value, dtype)).collect()
    }

    pub fn clip(&mut self, mut value: NodeId, lower: Option<NodeId>, upper: Option<NodeId>) -> Result<NodeId> {
        let mut steps = SmallVec::<[_; 2]>::new();
        for (op, bound) in [(Builtin::Maximum, lower), (Builtin::Minimum, upper)] {
            let Some(mut bound) = bound else { continue };
            if let (Type::Strong(dtype), Type::Weak(Kind::Int)) = (self.ty(value), self.ty(bound))
                && dtype.is_int()
            {
                // A bound outside the type can't bind, so it needn't fit.
                let (least, greatest) = dtype.int_range();
                let edge = self.literal(Weak::Int(if op == Builtin::Maximum { least } else { greatest }));
                bound = self.apply(op, &[bound, edge])?;
                if bound == edge {
                    continue;
                }
            }
            steps.push((op, bound));
        }
        let types: SmallVec<[_; 3]> = steps.iter().map(|&(_, bound)| self.ty(bound)).chain([self.ty(value)]).collect();
        if !types.iter().all(|ty| ty.is_weak()) && !types.iter().any(|ty| ty.dtype().is_time()) {
            let dtype = promote::common(&types);
            value = self.convert(value, dtype)?;
        }
        steps.into_iter().try_fold(value, |value, (op, bound)| self.apply(op, &[value, bound]))
    }
}
