//! The rule for missing values in every step but a reduction.

use super::presence::{Conjunction, KnownTruth, Maybe, values_of};
use crate::error::{Result, error};
use crate::expr::{Builtin, DType, Form, Op, Pick, Routine, RoutineCall, Weak};
use crate::graph::{NodeId, Requirement};
use crate::typing::typer::Typer;

/// Types a step on plain values.
type Plain<'a> = &'a mut dyn FnMut(&mut Typer, &[NodeId]) -> Result<NodeId>;

impl Typer {
    /// A step of which some operand may be missing.
    pub(in crate::typing) fn with_missing(
        &mut self,
        form: &Form,
        operands: &[Maybe],
        plain: Plain<'_>,
    ) -> Result<Maybe> {
        let mut values = values_of(operands);
        let routine = if let Form::Routine(call) = form { Some(call.routine) } else { None };
        let is_lookup = match form {
            Form::Subscript(picks) => **picks == [Pick::Index(())] && !self.ty(values[1]).is_weak(),
            _ => routine == Some(Routine::Take),
        };
        if is_lookup {
            values[1] = self.masked_with(operands[1], Weak::Int(0))?;
        } else if let Some(harmless) = self.harmless(form, operands) {
            values = operands.iter().map(|&operand| self.masked_with(operand, harmless)).collect::<Result<_>>()?;
        }
        let value = plain(self, &values)?;
        if operands.iter().all(|&operand| self.flags(operand).is_none()) {
            let is_never_missing = routine == Some(Routine::IsNull)
                || routine == Some(Routine::Coalesce) && operands.iter().any(|operand| operand.present.is_none());
            return Ok(Maybe::new(value, self.all_present(operands).filter(|_| !is_never_missing)));
        }

        let present = match form {
            Form::Builtin(builtin) | Form::BareBitwise(builtin) => match builtin {
                Builtin::And | Builtin::BitwiseAnd if self.is_bool(value) => {
                    return self.kleene(Op::And, operands);
                }
                Builtin::Or | Builtin::BitwiseOr if self.is_bool(value) => {
                    return self.kleene(Op::Or, operands);
                }
                Builtin::Where => self.chosen_present(operands[0], operands[1], operands[2])?,
                Builtin::Select => self.chosen_present(operands[2], operands[0], operands[1])?,
                _ => self.all_present(operands),
            },
            // The flags move as the values do.
            _ if is_lookup || matches!(form, Form::Subscript(_) | Form::Transpose) => {
                let mut moved = None;
                if let Some(flags) = self.whole_flags(operands[0])? {
                    values[0] = flags;
                    moved = Some(plain(self, &values)?);
                }
                let of_index = operands.get(1).and_then(|&index| self.flags(index));
                self.both(moved, of_index)
            }
            Form::Routine(call) => return self.routine_of_missing(call, form, value, operands),
            _ => self.all_present(operands),
        };
        Ok(Maybe::new(value, present))
    }

    /// `op` is *and* or *or*.
    fn kleene(&mut self, op: Op, operands: &[Maybe]) -> Result<Maybe> {
        let [a, b] = [operands[0], operands[1]].map(|operand| -> Result<_> {
            let truth = Maybe { value: self.convert(operand.value, DType::Bool)?, ..operand };
            Ok(KnownTruth { affirmed: self.affirmed(truth), denied: self.denied(truth) })
        });
        let (a, b) = (a?, b?);
        let known = if op == Op::And {
            let value = self.graph.op(Op::And, &[a.affirmed.value, b.affirmed.value]);
            let flags = self.both(a.affirmed.flags, b.affirmed.flags);
            KnownTruth { affirmed: Conjunction { value, flags }, denied: self.graph.op(Op::Or, &[a.denied, b.denied]) }
        } else {
            let sides = [a, b].map(|side| self.joined(side.affirmed));
            let affirmed = Conjunction { value: self.graph.op(Op::Or, &sides), flags: None };
            KnownTruth { affirmed, denied: self.graph.op(Op::And, &[a.denied, b.denied]) }
        };
        let value = self.joined(known.affirmed);
        Ok(Maybe { value, present: Some(self.graph.op(Op::Or, &[value, known.denied])), known: Some(known) })
    }

    /// `value` is what the routine gives on the plain values.
    fn routine_of_missing(
        &mut self,
        call: &RoutineCall,
        form: &Form,
        value: NodeId,
        operands: &[Maybe],
    ) -> Result<Maybe> {
        let present = match call.routine {
            Routine::IsNull => {
                let flags = self.whole_flags(operands[0])?;
                return Ok(flags.map_or(value, |flags| self.graph.op(Op::Not, &[flags])).into());
            }
            Routine::Coalesce => return self.first_present(operands),
            Routine::Select => {
                let (conditions, choices) = operands.split_at(operands.len() / 2);
                let mut rest = choices[conditions.len()];
                for (&condition, &choice) in conditions.iter().zip(choices).rev() {
                    rest = Maybe::new(value, self.chosen_present(condition, choice, rest)?);
                }
                rest.present
            }
            Routine::Diff => {
                let (values, flags) = (values_of(operands), self.whole_flags(operands[0])?);
                let (times, axis) = (call.value("n", &values), call.value("axis", &values));
                flags.map(|flags| self.diff(Builtin::And, flags, times, axis)).transpose()?
            }
            _ => {
                let is_holed = |&index: &usize| form.reads_as_table(index) && self.flags(operands[index]).is_some();
                if let Some(index) = (0..operands.len()).find(is_holed) {
                    let (parameter, name) = (call.given[index], call.routine.name());
                    return Err(error!(Type, "`{parameter}` of `{name}` can't have missing values")
                        .with_help("drop them first, or fill them with `coalesce`"));
                }
                self.all_present(operands)
            }
        };
        Ok(Maybe::new(value, present))
    }

    fn first_present(&mut self, operands: &[Maybe]) -> Result<Maybe> {
        let values = self.in_one_dtype(&values_of(operands))?;
        let mut rest = Maybe::new(values[values.len() - 1], operands[values.len() - 1].present);
        for (&operand, &value) in operands.iter().zip(&values).rev().skip(1) {
            let is_there = operand.present.unwrap_or_else(|| self.always());
            let present = match (self.flags(operand), self.flags(rest)) {
                _ if operand.present.is_none() || rest.present.is_none() => None,
                (Some(own), Some(other)) => Some(self.graph.op(Op::Or, &[own, other])),
                _ => Some(self.always()),
            };
            rest = Maybe::new(self.apply(Builtin::Where, &[is_there, value, rest.value])?, present);
        }
        Ok(rest)
    }

    /// A result as Arrow holds it: in one of its units, with NaT as missing, and in days only if 32 bits hold them.
    pub(in crate::typing) fn for_arrow(&mut self, mut result: Maybe) -> Result<Maybe> {
        let dtype = self.ty(result.value).dtype().in_arrow_unit();
        if !dtype.is_time() {
            return Ok(result);
        }
        result.value = self.convert(result.value, dtype)?;
        // Without a column among its inputs, a result has no flags.
        if result.present.is_none() {
            return Ok(result);
        }
        let is_time = self.apply(Builtin::Equal, &[result.value; 2])?;
        let result = Maybe::new(result.value, self.both(self.flags(result), Some(is_time)));
        if dtype == DType::DateD {
            let days = self.masked_with(result, Weak::Int(0)).and_then(|days| self.convert(days, DType::I64))?;
            let narrow = self.convert(days, DType::I32)?;
            let is_too_far = self.apply(Builtin::NotEqual, &[narrow, days])?;
            self.check(Op::Or, is_too_far, Requirement::Never("a date is beyond what Arrow's 32 bits of days hold"));
        }
        Ok(result)
    }
}
