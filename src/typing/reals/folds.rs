//! Plain folds of real values, counts of elements, and the checks that are folds.

use super::Typer;
use crate::error::Result;
use crate::expr::{Builtin, DType, Kind, Op, Scalar, Weak};
use crate::graph::{Action, Bound, Check, Fold, NodeId, Reduce, Requirement, ShapeId, Type, identity};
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
    /// Whether the mask stands for a filter, so that it is an error to have nothing left where there is no identity.
    pub is_filtered: bool,
    pub keys: Option<Keys>,
}

/// Which group each element goes into.
#[derive(Clone, Copy)]
pub(in crate::typing) struct Keys {
    pub keys: NodeId,
    /// A bool that says whether the element goes into any.
    pub counts: NodeId,
    /// The number of groups, as a plain integer and as a bound.
    pub groups: (NodeId, Bound),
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
        // A group of no floats gives NaN.
        let gives_nan = needs_elements && over.keys.is_some() && dtype.is_float();
        let folded = match over.keys {
            Some(keys) if gives_nan => self.fold_by_keys(op, Scalar::from_f64(dtype, f64::NAN), values, over, keys)?,
            Some(keys) => self.fold_by_keys(op, identity, values, over, keys)?,
            None => self.reduce(Fold::Op(op, identity), &[values], over, needs_elements),
        };
        if needs_elements && !gives_nan && !over.may_be_empty && (over.keys.is_some() || over.is_filtered) {
            self.check_has_elements(folded, over)?;
        }
        Ok(initial.map_or(folded, |initial| self.graph.op(op, &[initial, folded])))
    }

    /// The totals have 64 bits, so long sums of `f32` stay accurate, and a few loops serve all dtypes.
    fn fold_by_keys(&mut self, op: Op, start: Scalar, values: NodeId, over: Selection, keys: Keys) -> Result<NodeId> {
        let dtype = start.dtype();
        let wide = match dtype.kind() {
            Kind::Float => DType::F64,
            _ if dtype.is_unsigned() => DType::U64,
            _ => DType::I64,
        };
        let op = match op {
            Op::And => Op::BitwiseAnd,
            Op::Or => Op::BitwiseOr,
            op => op,
        };
        let values = self.convert_real(values, wide)?;
        let groups = self.convert_real(keys.groups.0, DType::I64)?;
        let totals =
            self.reduce(Fold::Grouped(op, start.cast(wide)), &[values, keys.keys, keys.counts, groups], over, false);
        self.convert_real(totals, dtype)
    }

    pub fn reduce(&mut self, fold: Fold, operands: &[NodeId], over: Selection, needs_elements: bool) -> NodeId {
        let Selection { domain, axes, keepdims, .. } = over;
        let needs_elements = needs_elements && !over.may_be_empty;
        let length = over.keys.map(|keys| keys.groups.1);
        let reduce = Reduce { fold, domain, axes, keepdims, needs_elements, length };
        self.graph.add(Action::Reduce(reduce), operands, self.ty(operands[0]))
    }

    pub fn count(&mut self, over: Selection) -> Result<NodeId> {
        if let Some(keys) = over.keys {
            // As floats, the counts share a loop with sums.
            let ones = over.mask.unwrap_or_else(|| self.literal(Weak::Int(1)));
            let ones = self.convert_real(ones, DType::F64)?;
            // Over the keys' own shape, reductions of several columns by the same keys share one count.
            let own = self.graph.broadcast(&[keys.keys, keys.counts, ones]);
            let domain = if self.graph.shapes.fills(own, over.domain) { own } else { over.domain };
            let counts = self.fold_real(Op::Add, ones, Selection { mask: None, domain, ..over }, None)?;
            return self.convert_real(counts, DType::I64);
        }
        let Some(mask) = over.mask else {
            return Ok(self.graph.add(Action::Size(over.domain, over.axes), &[over.array], Type::Weak(Kind::Int)));
        };
        let ones = self.convert_real(mask, DType::I64)?;
        self.fold_real(Op::Add, ones, Selection { mask: None, ..over }, None)
    }

    /// Whether there is any element to fold.
    pub fn meets_any(&mut self, over: Selection) -> Result<NodeId> {
        match over.mask {
            Some(mask) if over.keys.is_none() => self.fold_real(Op::Or, mask, Selection { mask: None, ..over }, None),
            _ => {
                let count = self.count(over)?;
                let zero = self.literal(Weak::Int(0));
                self.apply_real(Builtin::Gt, &[count, zero]).and_then(|any| self.convert_real(any, DType::Bool))
            }
        }
    }

    /// Has each call fail if some result of the reduction `folded` has nothing to fold.
    pub fn check_has_elements(&mut self, folded: NodeId, over: Selection) -> Result<()> {
        let meets_any = self.meets_any(over)?;
        let meets_none = self.graph.op(Op::Not, &[meets_any]);
        self.check(Op::Or, meets_none, Requirement::HasElements(folded));
        Ok(())
    }

    /// Has each call fold all of `values` with `op`, and hold the result to the requirement before it writes anything.
    pub fn check(&mut self, op: Op, values: NodeId, requirement: Requirement) {
        let node = self.graph.fold_everything(op, values);
        self.graph.checks.push(Check { node, requirement, span: self.graph.cursor });
    }

    /// The *and* of two bools, of which one that isn't given is true.
    pub fn both(&mut self, a: Option<NodeId>, b: Option<NodeId>) -> Option<NodeId> {
        match (a, b) {
            (Some(a), Some(b)) if a != b => Some(self.graph.op(Op::And, &[a, b])),
            _ => a.or(b),
        }
    }

    pub fn everything(&self, array: NodeId) -> Selection {
        let domain = self.graph.shape(array);
        let axes = Axes::all(self.rank(array));
        Selection {
            array,
            domain,
            axes,
            keepdims: false,
            mask: None,
            may_be_empty: false,
            is_filtered: false,
            keys: None,
        }
    }

    pub fn rank(&self, id: NodeId) -> usize {
        self.graph.shapes[self.graph.shape(id)].rank
    }
}
