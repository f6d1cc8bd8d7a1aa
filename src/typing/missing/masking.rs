//! Harmless values under the nulls, for steps in which garbage would be a hard argument or a bad index.

use super::presence::Maybe;
use crate::error::Result;
use crate::expr::{Builtin, Form, Kind, Meaning, Op, Routine, Weak};
use crate::graph::NodeId;
use crate::typing::typer::Typer;

impl Typer {
    /// The value that an operand of this `form` should have under a null, if it matters.
    pub(super) fn harmless(&self, form: &Form, operands: &[Maybe]) -> Option<Weak> {
        let op = match form {
            Form::Builtin(Builtin::Angle) => Op::Atan2,
            Form::Builtin(builtin) if let Meaning::Op(op) = builtin.meaning() => op,
            Form::Routine(call) if matches!(call.routine, Routine::Sinc | Routine::Ldexp) => return Some(Weak::Int(1)),
            _ => return None,
        };
        let has = |kind: Kind| operands.iter().any(|operand| self.kind(operand.value) == kind);
        match op {
            Op::Asin | Op::Acos | Op::Atanh => Some(Weak::Int(0)),
            Op::Acosh => Some(Weak::Int(2)),
            Op::Power if self.as_literal(operands[1].value).is_some_and(|exponent| exponent.to_f64() == 2.0) => None,
            Op::FloorDivide | Op::Mod | Op::Rem => Some(Weak::Int(1)),
            Op::Divide if !has(Kind::Float) => Some(Weak::Int(1)),
            Op::Abs | Op::Sqrt | Op::Sign if has(Kind::Complex) => Some(Weak::Int(1)),
            _ => (op.ulps() > 0).then_some(Weak::Int(1)),
        }
    }

    /// The value, with `harmless` wherever it is missing.
    pub(super) fn masked_with(&mut self, value: Maybe, harmless: Weak) -> Result<NodeId> {
        let Some(flags) = self.flags(value) else { return Ok(value.value) };
        let harmless = self.literal(harmless);
        let harmless = self.convert(harmless, self.ty(value.value).dtype())?;
        self.apply(Builtin::Where, &[flags, value.value, harmless])
    }
}
