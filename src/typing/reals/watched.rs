//! The steps on real numbers that may have no answer.

use super::Typer;
use crate::error::Result;
use crate::expr::{Builtin, DType, Kind, Op, Weak};
use crate::graph::{Action, Fault, NodeId, Type};
use crate::warning::Warning;

impl Typer {
    /// `value`, which has no answer where the bool `is_bad`.
    pub fn watch(&mut self, fault: Fault, value: NodeId, is_bad: NodeId) -> NodeId {
        if (self.minds)(fault) { self.graph.watch(fault, value, is_bad) } else { value }
    }

    /// As [`convert_real`](Self::convert_real), with a watch for NaN if it becomes an integer.
    pub fn convert_watched(&mut self, id: NodeId, dtype: DType) -> Result<NodeId> {
        let converted = self.convert_real(id, dtype)?;
        if !dtype.is_int() || !matches!(self.ty(id), Type::Strong(own) if own.is_float()) {
            return Ok(converted);
        }
        let is_nan = self.graph.op(Op::IsNaN, &[id]);
        Ok(self.watch(Fault::Warning(Warning::InvalidValue), converted, is_nan))
    }

    /// As [`apply_real`](Self::apply_real), for a step that the user wrote. The typer's own can't go wrong.
    pub fn apply_watched(&mut self, builtin: Builtin, operands: &[NodeId]) -> Result<NodeId> {
        use Builtin::*;
        let result = self.apply_real(builtin, operands)?;
        let node = self.graph[result].clone();
        let (Action::Op(_), Some(&last), true) = (&node.action, node.operands.last(), node.dtype().is_int()) else {
            return Ok(result);
        };
        let known = self.graph.as_constant(last).map(|value| value.to_int());
        let (fault, test) = match builtin {
            Divide | FloorDivide | Mod | Rem | Inv if known.is_none_or(|divisor| divisor == 0) => {
                (Fault::Warning(Warning::DivisionByZero), Equal)
            }
            Power if self.ty(operands[1]) == Type::Weak(Kind::Int) => {
                // Weak arithmetic refuses a negative exponent before any loop runs.
                let one = self.literal(Weak::Int(1));
                return self.weak_step(Power, &[one, operands[1]], Kind::Int).map(|_| result);
            }
            Power if self.ty(operands[1]).dtype().is_signed() && known.is_none_or(|exponent| exponent < 0) => {
                (Fault::NegativePower, Lt)
            }
            _ => return Ok(result),
        };
        let zero = self.literal(Weak::Int(0));
        let is_bad = self.apply_real(test, &[last, zero])?;
        Ok(self.watch(fault, result, is_bad))
    }
}
