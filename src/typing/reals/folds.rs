//! Plain folds of real values, counts of elements, and the checks that are folds.

use super::Typer;
use crate::error::Result;
use crate::expr::{Builtin, DType, Kind, Op, Scalar, Weak};
use crate::graph::{Action, Check, Fold, NodeId, Reduce, Requirement, ShapeId, Type, identity};
use crate::shape::Axes;

/// Which elements a call folds together.
#[derive(Clone, Copy)]
pub(in crate::typing) struct Selection {
    pub array: NodeId,
    pub domain: ShapeId,
    pub axes: Axes,
    pub keepdims: bool,
    pub mask: Option<NodeId>,
    /// Whether having nothing to fold gives any value, since the result is then missing.
    pub may_be_empty: bool,
}

impl Typer {
    pub fn fold_real(
        &mut self,
        op: Op,
        mut values: NodeId,
        over: Selection,
        initial: Option<NodeId>,
    ) -> Result<NodeId> {
        let dtype = self.ty(values).dtype();
        // NumPy's sums start at +0. Only -0 leaves every `initial` as it is.
        let identity =
            if op == Op::Add && initial.is_some() { Scalar::from_f64(dtype, -0.0) } else { identity(op, dtype) };
        if let Some(mask) = over.mask {
            let identity = self.graph.constant(identity);
            values = self.graph.op(Op::Select, &[values, identity, mask]);
        }
        let needs_elements = initial.is_none() && matches!(op, Op::Minimum | Op::Maximum | Op::FMin | Op::FMax);
        let folded = self.reduce(Fold::Op(op, identity), &[values], over, needs_elements);
        Ok(initial.map_or(folded, |initial| self.graph.op(op, &[initial, folded])))
    }

    pub fn reduce(&mut self, fold: Fold, operands: &[NodeId], over: Selection, needs_elements: bool) -> NodeId {
        let needs_elements = needs_elements && !over.may_be_empty;
        let reduce = Reduce { fold, domain: over.domain, axes: over.axes, keepdims: over.keepdims, needs_elements };
        self.graph.add(Action::Reduce(reduce), operands, self.ty(operands[0]))
    }

    pub fn count(&mut self, over: Selection) -> Result<NodeId> {
        let Some(mask) = over.mask else {
            return Ok(self.graph.add(Action::Size(over.domain, over.axes), &[over.array], Type::Weak(Kind::Int)));
        };
        let ones = self.convert_real(mask, DType::I64)?;
        self.fold_real(Op::Add, ones, Selection { mask: None, ..over }, None)
    }

    /// Whether there is any element to fold.
    pub fn meets_any(&mut self, over: Selection) -> Result<NodeId> {
        match over.mask {
            Some(mask) => self.fold_real(Op::Or, mask, Selection { mask: None, ..over }, None),
            None => {
                let (count, zero) = (self.count(over)?, self.literal(Weak::Int(0)));
                self.apply_real(Builtin::Gt, &[count, zero]).and_then(|any| self.convert_real(any, DType::Bool))
            }
        }
    }

    /// Has each call fold all of `values` with `op`, and hold the result to the requirement before it writes anything.
    pub fn check(&mut self, op: Op, values: NodeId, requirement: Requirement) {
        let node = self.graph.fold_everything(op, values);
        self.graph.checks.push(Check { node, requirement, span: self.graph.cursor });
    }

    pub fn everything(&self, array: NodeId) -> Selection {
        let (domain, axes) = (self.graph.shape(array), Axes::all(self.rank(array)));
        Selection { array, domain, axes, keepdims: false, mask: None, may_be_empty: false }
    }

    pub fn rank(&self, id: NodeId) -> usize {
        self.graph.shapes[self.graph.shape(id)].rank
    }
}
