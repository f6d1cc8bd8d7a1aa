//! Folds of dates and durations.

use crate::error::Result;
use crate::expr::{Builtin, NAT, Op};
use crate::graph::NodeId;
use crate::typing::reductions::Selection;
use crate::typing::typer::Typer;

impl Typer {
    /// A sum, or an extreme.
    pub(in crate::typing) fn fold_time(
        &mut self,
        op: Op,
        values: NodeId,
        over: Selection,
        initial: Option<NodeId>,
    ) -> Result<NodeId> {
        let (ticks, initial) = (self.ticks(values)?, initial.map(|initial| self.ticks(initial)).transpose()?);
        let folded = match op {
            Op::Add => self.sum_of_ticks(ticks, over, initial)?,
            _ => self.extreme_of_ticks(op, ticks, over, initial)?,
        };
        Ok(self.of_ticks(folded, self.ty(values).dtype()))
    }

    fn sum_of_ticks(&mut self, ticks: NodeId, over: Selection, initial: Option<NodeId>) -> Result<NodeId> {
        let (is_nat, starts_as_nat) = (self.is_nat(ticks)?, initial.map(|initial| self.is_nat(initial)).transpose()?);
        let has_nat = self.fold(Op::Or, is_nat, over, starts_as_nat)?;
        let (sum, nat) = (self.fold(Op::Add, ticks, over, initial)?, self.graph.constant(NAT.into()));
        self.apply(Builtin::Select, &[nat, sum, has_nat])
    }

    fn extreme_of_ticks(&mut self, op: Op, ticks: NodeId, over: Selection, initial: Option<NodeId>) -> Result<NodeId> {
        let keys = self.order_key(op.builtin(), ticks, Builtin::Sub)?;
        let initial = initial.map(|initial| self.order_key(op.builtin(), initial, Builtin::Sub)).transpose()?;
        let on_integers = if matches!(op, Op::Minimum | Op::FMin) { Op::Minimum } else { Op::Maximum };
        let extreme = self.fold(on_integers, keys, over, initial)?;
        self.order_key(op.builtin(), extreme, Builtin::Add)
    }
}
