//! The element-wise routines, each in NumPy's steps.

use super::formula::Formula;
use super::promote;
use super::typer::Typer;
use crate::error::{Result, error};
use crate::expr::{Builtin, DType, Kind, Routine, RoutineCall, Weak};
use crate::graph::{NodeId, Type};

static IS_CLOSE: Formula = Formula::new(&["(abs(x - y) <= v + u*abs(y)) & isfinite(y) | (x == y)"]);
static BOTH_NAN: Formula = Formula::new(&["isnan(x) & isnan(y) & (u != 0)"]);
static HEAVISIDE: Formula = Formula::new(&["where(x > 0, 1.0, where(x < 0, 0.0, where(x == 0, y, x)))"]);
static SINC: Formula = Formula::new(&["t = pi*x; where(t == 0, 1.0, sin(t) / t)"]);

impl Typer {
    pub fn routine(&mut self, call: &RoutineCall, operands: &[NodeId]) -> Result<NodeId> {
        let (x, option) = (operands[0], |name| call.value(name, operands));
        match call.routine {
            Routine::IsClose => self.is_close(x, operands[1], ["rtol", "atol", "equal_nan"].map(option)),
            Routine::Select => self.first_choice(operands),
            Routine::Heaviside => {
                self.require(call.routine, operands, Kind::Float)?;
                let floats = self.as_floats(operands)?;
                self.inline(&HEAVISIDE, &floats).map(|[step]| step)
            }
            Routine::Sinc => {
                self.require(call.routine, operands, Kind::Complex)?;
                self.inline(&SINC, &[x]).map(|[value]| value)
            }
            Routine::Ldexp => self.ldexp(x, operands[1]),
            Routine::IsPosInf | Routine::IsNegInf => {
                self.require(call.routine, operands, Kind::Float)?;
                let sign = if call.routine == Routine::IsPosInf { 1.0 } else { -1.0 };
                let infinity = self.literal(Weak::Float(sign * f64::INFINITY));
                self.apply(Builtin::Equal, &[x, infinity])
            }
            Routine::NanToNum => {
                self.require(call.routine, &operands[1..], Kind::Float)?;
                self.nan_to_num(x, ["nan", "posinf", "neginf"].map(option))
            }
            Routine::IsNull => self.falses_like(x),
            Routine::Coalesce => {
                let (values, always) = (self.in_one_dtype(operands)?, self.graph.constant(true.into()));
                values[1..]
                    .iter()
                    .try_fold(values[0], |first, &rest| self.apply(Builtin::Where, &[always, first, rest]))
            }
            Routine::Diff => {
                let difference = if self.is_bool(x) { Builtin::NotEqual } else { Builtin::Sub };
                self.diff(difference, x, option("n"), option("axis"))
            }
            Routine::Take => self.take(x, operands[1], call.word),
            Routine::IsIn => self.is_in(x, operands[1], option("invert")),
            Routine::SearchSorted => self.search_sorted(x, operands[1], call.word == Some("right")),
            Routine::Digitize => self.digitize(x, operands[1], option("right")),
            Routine::Interp => self.interp([x, operands[1], operands[2]], ["left", "right"].map(option)),
        }
    }

    /// False, in the value's shape.
    pub(super) fn falses_like(&mut self, value: NodeId) -> Result<NodeId> {
        let truth = self.convert(value, DType::Bool)?;
        match self.graph.as_constant(truth) {
            Some(_) => Ok(self.graph.constant(false.into())),
            None => self.apply(Builtin::ZerosLike, &[truth]),
        }
    }

    /// Refuses values that are of a later kind than the `last`.
    pub(super) fn require(&self, routine: Routine, values: &[NodeId], last: Kind) -> Result<()> {
        match values.iter().find(|&&value| self.kind(value) > last) {
            Some(&value) => Err(error!(Type, "`{}` doesn't take {}", routine.name(), self.ty(value).dtype())),
            None => Ok(()),
        }
    }

    /// The values in the dtype that a float function of them computes in. Plain numbers alone stay weak.
    fn as_floats(&mut self, values: &[NodeId]) -> Result<Vec<NodeId>> {
        let types: Vec<_> = values.iter().map(|&value| self.ty(value)).collect();
        if types.iter().all(|ty| ty.is_weak()) {
            return Ok(values.into());
        }
        let dtype = promote::operands(Builtin::Hypot, &types)?;
        values.iter().map(|&value| self.convert(value, dtype)).collect()
    }

    fn is_close(&mut self, a: NodeId, b: NodeId, [rtol, atol, equal_nan]: [Option<NodeId>; 3]) -> Result<NodeId> {
        self.require(Routine::IsClose, &[a, b], Kind::Complex)?;
        let b = match self.ty(b) {
            Type::Strong(dtype) if dtype.kind() < Kind::Float => self.convert(b, DType::F64)?,
            Type::Weak(Kind::Bool | Kind::Int) => self.parts(b)?[0],
            _ => b,
        };
        let rtol = rtol.unwrap_or_else(|| self.literal(Weak::Float(1e-5)));
        let atol = atol.unwrap_or_else(|| self.literal(Weak::Float(1e-8)));
        let [is_close] = self.inline(&IS_CLOSE, &[a, b, rtol, atol])?;
        let Some(equal_nan) = equal_nan else { return Ok(is_close) };
        let [both_nan] = self.inline(&BOTH_NAN, &[a, b, equal_nan])?;
        self.apply(Builtin::Or, &[is_close, both_nan])
    }

    /// The operands are the conditions, the choices and the default.
    fn first_choice(&mut self, operands: &[NodeId]) -> Result<NodeId> {
        let (conditions, choices) = operands.split_at(operands.len() / 2);
        if let Some(&wrong) = conditions.iter().find(|&&condition| !self.is_bool(condition)) {
            return Err(error!(Type, "a condition of `select` must be bool, not {}", self.ty(wrong).dtype())
                .with_help("compare it with 0"));
        }
        let mut choices = self.in_one_dtype(choices)?;
        let default = choices.remove(conditions.len());
        let mut cases = conditions.iter().zip(choices).rev();
        cases.try_fold(default, |rest, (&condition, choice)| self.apply(Builtin::Where, &[condition, choice, rest]))
    }

    fn ldexp(&mut self, value: NodeId, exponent: NodeId) -> Result<NodeId> {
        self.require(Routine::Ldexp, &[value], Kind::Float)?;
        if self.kind(exponent) > Kind::Int {
            return Err(error!(Type, "the exponent of `ldexp` must be an integer, not {}", self.ty(exponent).dtype()));
        }
        if self.ty(value).is_weak() && self.ty(exponent).is_weak() {
            return self.apply(Builtin::Scale, &[value, exponent]);
        }
        let dtype = promote::to_float(self.ty(value).dtype());
        // A half can't hold every exponent that matters.
        let working = if dtype.is_half() { DType::F32 } else { dtype };
        let operands = [self.convert(value, working)?, self.convert(exponent, working)?];
        let scaled = self.apply(Builtin::Scale, &operands)?;
        self.convert(scaled, dtype)
    }

    /// `stand_ins` are for NaN and the two infinities.
    fn nan_to_num(&mut self, value: NodeId, stand_ins: [Option<NodeId>; 3]) -> Result<NodeId> {
        match self.kind(value) {
            Kind::Complex => return self.on_each_part(value, |typer, part| typer.nan_to_num(part, stand_ins)),
            Kind::Float => {}
            Kind::Bool | Kind::Int | Kind::Date | Kind::Duration => return Ok(value),
        }
        let mut result = if stand_ins.contains(&None) { self.apply(Builtin::NanToNum, &[value])? } else { value };
        for (special, stand_in) in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY].into_iter().zip(stand_ins) {
            let Some(mut stand_in) = stand_in else { continue };
            if let Type::Strong(dtype) = self.ty(value) {
                stand_in = self.convert(stand_in, dtype)?;
            }
            let literal = self.literal(Weak::Float(special));
            let is_special = match special.is_nan() {
                true => self.apply(Builtin::IsNaN, &[value])?,
                false => self.apply(Builtin::Equal, &[value, literal])?,
            };
            result = self.apply(Builtin::Where, &[is_special, stand_in, result])?;
        }
        Ok(result)
    }
}
