//! `argmin` and its kin, as one fold over the elements' positions and keys.

use super::reductions::{Selection, identity};
use super::typer::Typer;
use crate::error::{Result, error};
use crate::expr::{Builtin, DType, Kind, Op, Reduction, Scalar, Weak};
use crate::graph::{Action, ArgReduction, Fold, NodeId, Requirement, Type};
use crate::shape::Axes;

impl Typer {
    pub(super) fn position(&mut self, reduction: Reduction, over: Selection) -> Result<NodeId> {
        let wants_least = matches!(reduction, Reduction::ArgMin | Reduction::NanArgMin);
        let mut key = self.key(over.array, wants_least)?;
        let dtype = self.ty(key).dtype();
        let op =
            match (dtype.is_float() && matches!(reduction, Reduction::NanArgMin | Reduction::NanArgMax), wants_least) {
                (false, true) => Op::Minimum,
                (false, false) => Op::Maximum,
                (true, true) => Op::FMin,
                (true, false) => Op::FMax,
            };
        let mut positions = self.positions(over, if dtype.size() == 4 { DType::I32 } else { DType::I64 })?;
        let search = ArgReduction { op, worst: identity(op, dtype), is_in_order: over.mask.is_none() };
        let nowhere = Weak::Int(self.ty(positions).dtype().int_range().1);
        if let Some(mask) = over.mask {
            // What is left out has the worst key, and loses every tie.
            let (worst, nowhere) = (self.graph.constant(search.worst), self.literal(nowhere));
            key = self.apply(Builtin::Select, &[key, worst, mask])?;
            positions = self.apply(Builtin::Select, &[positions, nowhere, mask])?;
        }
        let found = self.reduce(Fold::Position(search), &[positions, key], over, true);
        if search.skips_nans() {
            let nowhere = self.literal(nowhere);
            let mut is_lost = self.apply(Builtin::Equal, &[found, nowhere])?;
            if let Some(meets_any) = over.may_be_empty.then(|| self.meets_any(over)).transpose()? {
                is_lost = self.apply(Builtin::And, &[is_lost, meets_any])?;
            }
            self.check(Op::Or, is_lost, Requirement::Never("there are only NaNs to choose a position from"));
        }
        self.convert(found, DType::I64)
    }

    /// Where each element lies among those that it is folded with.
    pub(super) fn positions(&mut self, over: Selection, dtype: DType) -> Result<NodeId> {
        let kept = Axes(Axes::all(self.graph.shapes[over.domain].rank).0 & !over.axes.0);
        let shape = self.graph.shapes.reduce(over.domain, kept, true);
        self.graph.reliance.short_counts.extend((dtype == DType::I32).then_some(shape));
        Ok(self.graph.add(Action::Positions(shape), &[], Type::Strong(dtype)))
    }

    /// Floats or signed integers of 32 or 64 bits, in the order of the values. NaT is the best of all.
    fn key(&mut self, values: NodeId, wants_least: bool) -> Result<NodeId> {
        let dtype = self.ty(values).dtype();
        let is_long = dtype.size() == 8 || !self.assumptions.positions_fit_32_bits;
        let signed = if is_long { DType::I64 } else { DType::I32 };
        match dtype.kind() {
            Kind::Complex => Err(error!(Type, "the position of an extreme of {dtype} isn't supported")
                .with_help("take `real`, `imag` or `abs` first")),
            Kind::Float => self.convert(values, if is_long { DType::F64 } else { DType::F32 }),
            Kind::Date | Kind::Duration => {
                let (ticks, one) = (self.ticks(values)?, self.literal(Weak::Int(1)));
                if wants_least { Ok(ticks) } else { self.apply(Builtin::Sub, &[ticks, one]) }
            }
            Kind::Int if dtype.is_unsigned() && dtype.size() == signed.size() => {
                let top_bit = self.graph.constant(Scalar::from_int(signed, signed.int_range().0));
                let wrapped = self.convert(values, signed)?;
                Ok(self.graph.op(Op::BitwiseXor, &[wrapped, top_bit]))
            }
            Kind::Bool | Kind::Int => self.convert(values, signed),
        }
    }
}
