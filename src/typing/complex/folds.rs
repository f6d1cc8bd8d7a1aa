//! Folds of complex numbers.

use crate::error::Result;
use crate::expr::{Builtin, Op, Scalar};
use crate::graph::{Fold, NodeId};
use crate::typing::reductions::{Selection, identity};
use crate::typing::typer::Typer;

impl Typer {
    pub(in crate::typing) fn fold_complex(
        &mut self,
        op: Op,
        values: NodeId,
        over: Selection,
        initial: Option<NodeId>,
    ) -> Result<NodeId> {
        let folded = match op {
            Op::Add => {
                let (parts, initial) = (self.parts(values)?, initial.map(|initial| self.parts(initial)).transpose()?);
                let [re, im] =
                    [0, 1].map(|part| self.fold(op, parts[part], over, initial.map(|initial| initial[part])));
                return self.join([re?, im?], self.ty(values));
            }
            Op::Mul => self.product(values, over)?,
            _ => self.extreme_of(op, values, over, initial.is_some())?,
        };
        initial.map_or(Ok(folded), |initial| self.apply(op.builtin(), &[initial, folded]))
    }

    /// The only fold that mixes the parts, and so the only one that reaches a loop as complex.
    fn product(&mut self, mut values: NodeId, over: Selection) -> Result<NodeId> {
        if let Some(mask) = over.mask {
            let one = self.apply(Builtin::OnesLike, &[values])?;
            values = self.apply(Builtin::Select, &[values, one, mask])?;
        }
        let one = Scalar::from_int(self.ty(values).dtype(), 1);
        Ok(self.reduce(Fold::Op(Op::Mul, one), &[values], over, false))
    }

    /// In two passes: the extreme real part, and then the extreme imaginary part among those that have it.
    fn extreme_of(&mut self, op: Op, values: NodeId, over: Selection, may_be_empty: bool) -> Result<NodeId> {
        let [x, y] = self.parts(values)?;
        let neutral = self.graph.constant(identity(op, self.ty(x).dtype()));
        let initial = may_be_empty.then_some(neutral);
        let has_nan = self.apply(Builtin::IsNaN, &[y])?;
        let key = self.apply(Builtin::Select, &[y, x, has_nan])?;
        let best = self.fold(op, key, Selection { keepdims: true, ..over }, initial)?;
        let is_best = self.apply(Builtin::Equal, &[key, best])?;
        let candidates = self.apply(Builtin::Select, &[y, neutral, is_best])?;
        let [re, im] = [self.fold(op, key, over, initial)?, self.fold(op, candidates, over, initial)?];
        let is_nan = self.apply(Builtin::IsNaN, &[re])?;
        let im = self.apply(Builtin::Select, &[re, im, is_nan])?;
        self.join([re, im], self.ty(values))
    }
}
