//! From an untyped program and a signature to a graph.

use smallvec::SmallVec;

use super::binding::Binding;
use super::{Action, Graph, InputType, NodeId, Output, ShapeId, Shapes, Type, host, promote};
use crate::error::{Result, error};
use crate::expr::{Adaptation, Builtin, DType, Form, Kind, Meaning, Op, Program, Scalar, Term, Typing, Weak};
use crate::limits;

/// What a compilation takes for granted about a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Caution {
    /// That a weak integer fits the type it is compared with, and that results which vary along the same axes have
    /// the same lengths. A call that breaks either is run by the other plan.
    Usual,
    /// Nothing.
    Full,
}

pub(super) struct Typer {
    pub graph: Graph,
    caution: Caution,
}

impl Graph {
    pub fn build(program: &Program, inputs: &[InputType], caution: Caution) -> Result<Self> {
        limits::OPERATIONS.check(program.operation_count().max(program.outputs.len()))?;
        let binding = Binding::new(program, inputs)?;
        let graph = Self {
            nodes: Vec::new(),
            facts: Vec::new(),
            index: Default::default(),
            cursor: None,
            shapes: Shapes::default(),
            inputs: inputs.to_vec(),
            labels: binding.labels.clone(),
            outputs: Vec::new(),
        };
        let mut typer = Typer { graph, caution };
        let mut nodes = Vec::with_capacity(program.terms.len());
        for term in &program.terms {
            typer.graph.cursor = term.span;
            let operands: SmallVec<[_; 4]> = term.operands.iter().map(|&operand| nodes[operand]).collect();
            nodes.push(typer.term(term, &operands, &binding).map_err(|error| error.at(term.span))?);
        }
        for &output in &program.outputs {
            typer.graph.cursor = program.terms[output].span;
            let node = typer.strong(nodes[output]).map_err(|error| error.at(typer.graph.cursor))?;
            typer.graph.outputs.push(Output { node, shape: typer.graph.shape(node) });
        }
        Ok(typer.graph)
    }
}

/// `base` to a constant power that is defined as another op.
pub(crate) fn defined_power(graph: &mut Graph, base: NodeId, exponent: Scalar) -> Option<NodeId> {
    let op = match exponent.to_f64() {
        1.0 => return Some(base),
        2.0 => Op::Square,
        -1.0 => Op::Inv,
        0.5 => Op::Sqrt,
        _ => return None,
    };
    Some(graph.op(op, &[base]))
}

impl Typer {
    fn term(&mut self, term: &Term, operands: &[NodeId], binding: &Binding<'_>) -> Result<NodeId> {
        match &term.form {
            Form::Placeholder(index) => Ok(self.input(binding.placeholder(*index)?)),
            Form::Name(name) => Ok(match binding.name(name) {
                Some(index) => self.input(index),
                None => self.literal(Weak::Float(Program::constant_named(name).unwrap_or(f64::NAN))),
            }),
            Form::Literal(value) => Ok(self.literal(*value)),
            Form::Cast(dtype) if self.ty(operands[0]).is_weak() => self.convert(operands[0], *dtype),
            Form::Cast(dtype) => Ok(self.graph.cast(operands[0], *dtype)),
            Form::BareBitwise(op) if self.is_bool(operands[0]) != self.is_bool(operands[1]) => {
                let symbol = op.symbol();
                Err(error!(Type, "`{symbol}` binds tighter than a comparison, so this mixes a bool with a number")
                    .with_help(format!("put each comparison in brackets, as in `(a > 1) {symbol} (b > 20)`")))
            }
            Form::Builtin(op) | Form::BareBitwise(op) => self.apply(*op, operands),
            Form::Round(decimals) => self.round(operands[0], *decimals),
            &Form::Clip { lower, upper } => {
                self.clip(operands[0], lower.then(|| operands[1]), upper.then(|| operands[operands.len() - 1]))
            }
            Form::Reduction(call) => self.reduction(call, operands),
            Form::Adapt(adaptation) => self.adapt(*adaptation, operands[0], operands[operands.len() - 1]),
        }
    }

    fn adapt(&mut self, adaptation: Adaptation, id: NodeId, partner: NodeId) -> Result<NodeId> {
        use DType::*;
        match (adaptation, self.ty(id)) {
            (Adaptation::Strong, _) => self.strong(id),
            (Adaptation::Wide, Type::Strong(I8 | U8 | I16 | U16)) => self.convert(id, I32),
            (Adaptation::Wide, Type::Strong(U32)) => self.convert(id, I64),
            (Adaptation::Wide, Type::Strong(F16 | BF16)) => self.convert(id, F32),
            (Adaptation::Float, Type::Strong(dtype)) if !dtype.is_float() => self.convert(id, F64),
            (Adaptation::LikeSingle, Type::Strong(dtype))
                if dtype.is_int() && self.ty(partner) == Type::Strong(F32) =>
            {
                self.convert(id, F32)
            }
            _ => Ok(id),
        }
    }

    pub fn ty(&self, id: NodeId) -> Type {
        self.graph[id].ty
    }

    fn is_bool(&self, id: NodeId) -> bool {
        self.ty(id).dtype() == DType::Bool
    }

    fn as_literal(&self, id: NodeId) -> Option<Weak> {
        if let Action::Literal(value) = self.graph[id].action { Some(value) } else { None }
    }

    fn input(&mut self, index: usize) -> NodeId {
        self.graph.add(Action::Input(index), &[], self.graph.inputs[index].ty)
    }

    pub fn literal(&mut self, value: Weak) -> NodeId {
        self.graph.add(Action::Literal(value), &[], Type::Weak(value.kind()))
    }

    /// The value in `dtype`, through a cast only if it needs one.
    pub fn convert(&mut self, id: NodeId, dtype: DType) -> Result<NodeId> {
        Ok(match self.as_literal(id) {
            Some(value) => self.graph.constant(value.adopt(dtype).map_err(|error| error.at(self.graph.span(id)))?),
            None if self.ty(id) == Type::Strong(dtype) => id,
            None => self.graph.cast(id, dtype),
        })
    }

    pub fn strong(&mut self, id: NodeId) -> Result<NodeId> {
        self.convert(id, self.ty(id).dtype())
    }

    /// Promotes the operands and applies what the builtin means.
    pub fn apply(&mut self, builtin: Builtin, operands: &[NodeId]) -> Result<NodeId> {
        if let Meaning::ConditionFirst(op) = builtin.meaning() {
            return self.apply(op.builtin(), &[operands[1], operands[2], operands[0]]);
        }
        if operands.iter().all(|&operand| self.ty(operand).is_weak()) {
            return self.apply_weak(builtin, operands);
        }
        let types: SmallVec<[_; 3]> = operands[..builtin.promoted()].iter().map(|&value| self.ty(value)).collect();
        let dtype = promote::operands(builtin, &types)?;
        if let (Meaning::Op(op), Typing::Comparison) = (builtin.meaning(), builtin.row().typing)
            && types.iter().all(|ty| !ty.dtype().is_float())
        {
            return self.compare_integers(op, [operands[0], operands[1]], dtype);
        }
        let mut promoted = SmallVec::<[_; 3]>::new();
        for (index, &operand) in operands.iter().enumerate() {
            promoted.push(self.convert(operand, if index < types.len() { dtype } else { DType::Bool })?);
        }
        Ok(match builtin.meaning() {
            Meaning::Op(Op::Power) => self.power(builtin, promoted[0], promoted[1], self.as_literal(operands[1]))?,
            Meaning::Op(op) | Meaning::ConditionFirst(op) => self.graph.op(op, &promoted),
            Meaning::BySign { signed, .. } if dtype.is_signed() => self.graph.op(signed, &promoted),
            Meaning::BySign { unsigned, .. } => self.graph.op(unsigned, &promoted),
            Meaning::Operand => promoted[0],
            Meaning::Filled(number) => {
                // Choosing the constant over the operand keeps the operand's shape.
                let value = self.graph.constant(Scalar::from_int(dtype, number));
                let always = self.graph.constant(true.into());
                self.graph.op(Op::Select, &[value, promoted[0], always])
            }
        })
    }

    fn apply_weak(&mut self, builtin: Builtin, operands: &[NodeId]) -> Result<NodeId> {
        let negative_exponent = builtin.meaning() == Meaning::Op(Op::Power)
            && self.as_literal(operands[1]).is_some_and(|exponent| exponent.to_f64() < 0.0);
        let types: SmallVec<[_; 3]> = operands.iter().map(|&operand| self.ty(operand)).collect();
        let kind = if negative_exponent { Kind::Float } else { promote::weak_result(builtin, &types)? };
        Ok(match operands.iter().map(|&operand| self.as_literal(operand)).collect::<Option<SmallVec<[_; 3]>>>() {
            Some(values) => self.literal(host::evaluate_weak(builtin, &values, kind)?),
            None => self.graph.add(Action::Weak(builtin), operands, Type::Weak(kind)),
        })
    }

    /// Compares exactly, where promotion would round (`u64` with `i64`) or refuse (`u8` with 300).
    fn compare_integers(&mut self, op: Op, sides: [NodeId; 2], dtype: DType) -> Result<NodeId> {
        let promote = |typer: &mut Self, side: NodeId| {
            let widest = if typer.ty(side).dtype().is_signed() { DType::I64 } else { DType::U64 };
            typer.convert(side, if dtype.is_float() { widest } else { dtype })
        };
        // The common type is a float only for two strong values, and neither of those can misfit.
        let (least, greatest) = if dtype.is_float() { (i128::MIN, i128::MAX) } else { dtype.int_range() };
        let may_misfit = |side: NodeId| match self.as_literal(side) {
            Some(value) => !(least..=greatest).contains(&value.to_int()),
            None => self.ty(side) == Type::Weak(Kind::Int) && self.caution == Caution::Full,
        };
        let Some(weak) = sides.into_iter().position(may_misfit) else {
            let promoted = [promote(self, sides[0])?, promote(self, sides[1])?];
            return Ok(self.graph.op(op, &promoted));
        };
        // A value outside the type compares with every element as it does with 0.
        let mut with_zero = sides;
        with_zero[1 - weak] = self.literal(Weak::Int(0));
        let outside = self.apply(op.builtin(), &with_zero)?;
        let bounds = [least, greatest].map(|bound| self.literal(Weak::Int(bound)));
        let mut held = sides;
        held[weak] = self.apply(Builtin::Clamp, &[sides[weak], bounds[0], bounds[1]])?;
        let fits = self.apply(Builtin::Equal, &[held[weak], sides[weak]])?;
        let held = [promote(self, held[0])?, promote(self, held[1])?];
        let inside = self.graph.op(op, &held);
        self.apply(Builtin::Select, &[inside, outside, fits])
    }

    fn power(&mut self, builtin: Builtin, base: NodeId, exponent: NodeId, literal: Option<Weak>) -> Result<NodeId> {
        let is_float = self.ty(base).dtype().is_float();
        let op = match self.graph.as_constant(exponent) {
            _ if !is_float && literal.is_some_and(|value| value.to_int() < 0) => {
                return Err(error!(Value, "an integer can't be raised to a negative power")
                    .with_help("write the exponent as a float, as in `x ** -1.0`"));
            }
            Some(value) if is_float && builtin == Builtin::Pow && value.to_f64() == -0.5 => {
                return Ok(self.graph.op(Op::Rsqrt, &[base]));
            }
            Some(value) if is_float => match defined_power(&mut self.graph, base, value) {
                Some(defined) => return Ok(defined),
                None => Op::Power,
            },
            None if is_float && self.graph.shape(exponent) == ShapeId::SCALAR => Op::ScalarPower,
            _ => Op::Power,
        };
        Ok(self.graph.op(op, &[base, exponent]))
    }

    /// NumPy's steps: scale by a power of ten, round to even, and scale back.
    fn round(&mut self, value: NodeId, decimals: i32) -> Result<NodeId> {
        let dtype = self.ty(value).dtype();
        match dtype.kind() {
            Kind::Int if decimals >= 0 => return Ok(value),
            _ if decimals == 0 => return self.apply(Builtin::NearbyInt, &[value]),
            Kind::Bool => return Err(error!(Type, "a bool can't be rounded to decimals")),
            _ => {}
        }
        let scale = self.literal(Weak::Float((0..decimals.abs()).fold(1.0, |scale, _| scale * 10.0)));
        let [there, back] =
            if decimals > 0 { [Builtin::Mul, Builtin::TrueDivide] } else { [Builtin::TrueDivide, Builtin::Mul] };
        let scaled = self.apply(there, &[value, scale])?;
        let whole = self.apply(Builtin::NearbyInt, &[scaled])?;
        let rounded = self.apply(back, &[whole, scale])?;
        if dtype.is_float() { Ok(rounded) } else { self.convert(rounded, dtype) }
    }

    fn clip(&mut self, mut value: NodeId, lower: Option<NodeId>, upper: Option<NodeId>) -> Result<NodeId> {
        let mut steps = SmallVec::<[_; 2]>::new();
        for (op, bound) in [(Builtin::Maximum, lower), (Builtin::Minimum, upper)] {
            let Some(mut bound) = bound else { continue };
            if let (Type::Strong(dtype), Type::Weak(Kind::Int)) = (self.ty(value), self.ty(bound))
                && dtype.is_int()
            {
                // A bound outside the type can't bind, so it needn't fit.
                let (least, greatest) = dtype.int_range();
                let edge = self.literal(Weak::Int(if op == Builtin::Maximum { least } else { greatest }));
                bound = self.apply(op, &[bound, edge])?;
                if bound == edge {
                    continue;
                }
            }
            steps.push((op, bound));
        }
        let types: SmallVec<[_; 3]> = steps.iter().map(|&(_, bound)| self.ty(bound)).chain([self.ty(value)]).collect();
        if !types.iter().all(|ty| ty.is_weak()) {
            let dtype = promote::common(&types);
            value = self.convert(value, dtype)?;
        }
        steps.into_iter().try_fold(value, |value, (op, bound)| self.apply(op, &[value, bound]))
    }
}
