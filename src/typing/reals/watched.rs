//! The steps on real numbers that may have no answer.

use super::Typer;
use crate::error::Result;
use crate::expr::{Builtin, DType, Kind, Op, Weak};
use crate::graph::{Action, Fault, NodeId, Outcome, Type};
use crate::warning::Warning;

const BY_ZERO: Fault =
    Fault::Other("an integer is divided by zero; guard it with `where`, or divide by `nullif(divisor, 0)`");
const NO_INTEGER: Fault =
    Fault::Other("a NaN, a NaT or an infinity can't become an integer; guard it with `where`, or fill it first");

impl Typer {
    /// `value`, which has no answer where the bool `is_bad`.
    pub fn watch(&mut self, fault: Fault, value: NodeId, is_bad: NodeId) -> NodeId {
        let (outcome, error) = match fault {
            _ if !(self.minds)(fault) => return value,
            Fault::Warning(Warning::DivisionByZero) => (self.conventions.integer_over_zero, BY_ZERO),
            Fault::Warning(Warning::InvalidValue) => (self.conventions.nan_as_integer, NO_INTEGER),
            _ => (Outcome::Error, fault),
        };
        match outcome {
            Outcome::Zero => self.graph.watch(fault, value, is_bad),
            Outcome::Error => self.graph.watch(error, value, is_bad),
            Outcome::Missing => {
                self.unanswered.push(is_bad);
                value
            }
        }
    }

    /// As [`convert_real`](Self::convert_real), with a watch for NaN if it becomes an integer.
    pub fn convert_watched(&mut self, id: NodeId, dtype: DType) -> Result<NodeId> {
        let converted = self.convert_real(id, dtype)?;
        if !dtype.is_int() || !matches!(self.ty(id), Type::Strong(own) if own.is_float()) {
            return Ok(converted);
        }
        let mut is_bad = self.graph.op(Op::IsNaN, &[id]);
        // The libraries that refuse NaN refuse an infinity too.
        if self.conventions.nan_as_integer == Outcome::Error {
            let is_finite = self.graph.op(Op::IsFinite, &[id]);
            is_bad = self.graph.op(Op::Not, &[is_finite]);
        }
        Ok(self.watch(Fault::Warning(Warning::InvalidValue), converted, is_bad))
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
