//! Applies builtins to real values: promotion, weak arithmetic, and the ops that need care.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::promote;
use crate::error::{Result, error};
use crate::eval::evaluate_weak;
use crate::expr::{Builtin, DType, Kind, Meaning, Op, Scalar, Typing, Weak};
use crate::graph::{Action, Assumptions, Conventions, Fault, Graph, Measure, NodeId, ShapeId, Type};
use crate::limits;

pub(in crate::typing) struct Typer {
    pub graph: Graph,
    pub assumptions: Assumptions,
    /// The complex values whose real part is zero wherever the imaginary one is finite.
    pub imaginary: FxHashSet<NodeId>,
    /// How many nodes formulas and slices of maps have added.
    pub inlined: usize,
    /// Where each weak integer is among the graph's `bounds`.
    pub bound_places: FxHashMap<NodeId, usize>,
    /// Whether a step with this fault is watched, or just gives the value that its op does.
    pub minds: fn(Fault) -> bool,
    /// The conventions that hold for the term which is being typed.
    pub conventions: Conventions,
    /// The bools that say where that term has no answer, and so is missing by those conventions.
    pub unanswered: Vec<NodeId>,
    /// Whether the term belongs to the step of a recurrence, where nothing can be missing.
    pub is_in_step: bool,
    /// If the term is a reduction of filtered values, the bool that says which count.
    pub filter: Option<NodeId>,
    /// Each value whose measure has been asked for.
    pub measured: Vec<(NodeId, Measure)>,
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
    pub fn new(graph: Graph, assumptions: Assumptions) -> Self {
        Self {
            graph,
            assumptions,
            imaginary: FxHashSet::default(),
            inlined: 0,
            bound_places: FxHashMap::default(),
            minds: |_| true,
            conventions: Conventions::PLAIN,
            unanswered: Vec::new(),
            is_in_step: false,
            filter: None,
            measured: Vec::new(),
        }
    }

    /// Fails once the text has expanded to too much. Whatever can spell one term out in many steps asks this.
    pub fn check_expansion(&self) -> Result<()> {
        limits::OPERATIONS.check(self.inlined)?;
        limits::EXPANDED.check(self.graph.additions)
    }

    pub fn ty(&self, id: NodeId) -> Type {
        self.graph[id].ty
    }

    pub fn kind(&self, id: NodeId) -> Kind {
        self.ty(id).dtype().kind()
    }

    pub fn is_bool(&self, id: NodeId) -> bool {
        self.ty(id).dtype() == DType::Bool
    }

    pub fn as_literal(&self, id: NodeId) -> Option<Weak> {
        if let Action::Literal(value) = self.graph[id].action { Some(value) } else { None }
    }

    pub fn input(&mut self, index: usize) -> NodeId {
        self.graph.add(Action::Input(index), &[], self.graph.inputs[index].ty)
    }

    pub fn literal(&mut self, value: Weak) -> NodeId {
        self.graph.add(Action::Literal(value), &[], Type::Weak(value.kind()))
    }

    /// A real value in a real `dtype`, through a cast only if it needs one.
    pub fn convert_real(&mut self, id: NodeId, dtype: DType) -> Result<NodeId> {
        if self.ty(id) == Type::Strong(dtype) {
            return Ok(id);
        }
        Ok(match self.as_literal(id) {
            Some(value) => self.graph.constant(value.adopt(dtype).map_err(|error| error.at(self.graph.span(id)))?),
            None => self.graph.cast(id, dtype),
        })
    }

    /// `value`, in the shape that it has together with `other`, which is of its dtype.
    pub fn broadcast_with(&mut self, value: NodeId, other: NodeId) -> NodeId {
        if self.graph.broadcast(&[value, other]) == self.graph.shape(value) {
            return value;
        }
        let always = self.graph.constant(true.into());
        self.graph.op(Op::Select, &[value, other, always])
    }

    /// Promotes real operands, and applies what the builtin means. Its result must be real too.
    pub fn apply_real(&mut self, builtin: Builtin, operands: &[NodeId]) -> Result<NodeId> {
        debug_assert!(operands.iter().all(|&operand| self.kind(operand) <= Kind::Float), "{builtin:?} isn't real");
        match builtin {
            _ if let Meaning::ConditionFirst(op) = builtin.meaning() => {
                return self.apply_real(op.builtin(), &[operands[1], operands[2], operands[0]]);
            }
            _ if let Meaning::Special(function) = builtin.meaning() => {
                let types: SmallVec<[_; 3]> = operands.iter().map(|&operand| self.ty(operand)).collect();
                return self.special(function, operands, promote::operands(builtin, &types)?);
            }
            Builtin::Real => return self.apply_real(Builtin::Copy, operands),
            Builtin::Imag => return self.apply_real(Builtin::ZerosLike, operands),
            Builtin::Angle => {
                let zero = self.literal(Weak::Int(0));
                return self.apply_real(Builtin::Atan2, &[zero, operands[0]]);
            }
            Builtin::IsNaT => {
                return Err(error!(Type, "`isnat` takes dates and durations").with_help("for numbers, write `isnan`"));
            }
            _ => {}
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
            promoted.push(self.convert_real(operand, if index < types.len() { dtype } else { DType::Bool })?);
        }
        Ok(match builtin.meaning() {
            Meaning::Op(Op::Power) => self.power(builtin, promoted[0], promoted[1], self.as_literal(operands[1]))?,
            Meaning::Op(op) | Meaning::ConditionFirst(op) => self.graph.op(op, &promoted),
            Meaning::BySign { signed, .. } if dtype.is_signed() => self.graph.op(signed, &promoted),
            Meaning::BySign { unsigned, .. } => self.graph.op(unsigned, &promoted),
            Meaning::Operand => promoted[0],
            Meaning::Composed | Meaning::Special(_) => unreachable!("`apply_real` spells {builtin:?} out"),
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
        self.weak_step(builtin, operands, kind)
    }

    /// Arithmetic on weak values that gives this `kind`. On literals it is done at once.
    pub fn weak_step(&mut self, builtin: Builtin, operands: &[NodeId], kind: Kind) -> Result<NodeId> {
        let literals = operands.iter().map(|&operand| self.as_literal(operand));
        if let Some(values) = literals.collect::<Option<SmallVec<[_; 3]>>>() {
            return Ok(self.literal(evaluate_weak(builtin, &values, kind)?));
        }
        let op = match builtin.meaning() {
            Meaning::Op(Op::Abs) => {
                let number = self.weak_as(operands[0], kind)?;
                return Ok(self.graph.add(Action::Weak(Op::Abs), &[number], Type::Weak(kind)));
            }
            Meaning::Op(op) | Meaning::BySign { signed: op, .. } => op,
            Meaning::Operand => return self.weak_as(operands[0], kind),
            Meaning::Filled(number) => {
                let number = self.literal(Weak::Int(number));
                return self.weak_as(number, kind);
            }
            Meaning::ConditionFirst(_) | Meaning::Composed | Meaning::Special(_) => {
                unreachable!("`apply_real` spells {builtin:?} out")
            }
        };
        Ok(self.graph.add(Action::Weak(op), operands, Type::Weak(kind)))
    }

    /// A real weak value as an integer or a float, whichever `kind` is.
    pub(super) fn weak_as(&mut self, id: NodeId, kind: Kind) -> Result<NodeId> {
        if self.kind(id) == kind {
            return Ok(id);
        }
        let one = self.literal(if kind == Kind::Float { Weak::Float(1.0) } else { Weak::Int(1) });
        self.weak_step(Builtin::Mul, &[id, one], kind)
    }

    /// Compares exactly, where promotion would round (`u64` with `i64`) or refuse (`u8` with 300).
    fn compare_integers(&mut self, op: Op, sides: [NodeId; 2], dtype: DType) -> Result<NodeId> {
        let promote = |typer: &mut Self, side: NodeId| {
            let widest = if typer.ty(side).dtype().is_signed() { DType::I64 } else { DType::U64 };
            typer.convert_real(side, if dtype.is_float() { widest } else { dtype })
        };
        // The common type is a float only for two strong values, and neither of those can misfit.
        let (least, greatest) = if dtype.is_float() { (i128::MIN, i128::MAX) } else { dtype.int_range() };
        let may_misfit = |side: NodeId| match self.as_literal(side) {
            Some(value) => !(least..=greatest).contains(&value.to_int()),
            None => self.ty(side) == Type::Weak(Kind::Int) && !self.assumptions.weak_integers_fit,
        };
        let Some(weak) = sides.into_iter().position(may_misfit) else {
            let promoted = [promote(self, sides[0])?, promote(self, sides[1])?];
            for (side, cast) in sides.into_iter().zip(promoted) {
                if self.ty(side) == Type::Weak(Kind::Int) && self.as_literal(side).is_none() {
                    self.graph.reliance.fitting_casts.push(cast);
                }
            }
            return Ok(self.graph.op(op, &promoted));
        };
        // A value outside the type compares with every element as it does with 0.
        let mut with_zero = sides;
        with_zero[1 - weak] = self.literal(Weak::Int(0));
        let outside = self.apply_real(op.builtin(), &with_zero)?;
        let bounds = [least, greatest].map(|bound| self.literal(Weak::Int(bound)));
        let mut held = sides;
        held[weak] = self.apply_real(Builtin::Clamp, &[sides[weak], bounds[0], bounds[1]])?;
        let fits = self.apply_real(Builtin::Equal, &[held[weak], sides[weak]])?;
        let held = [promote(self, held[0])?, promote(self, held[1])?];
        let inside = self.graph.op(op, &held);
        self.apply_real(Builtin::Select, &[inside, outside, fits])
    }

    fn power(&mut self, builtin: Builtin, base: NodeId, exponent: NodeId, literal: Option<Weak>) -> Result<NodeId> {
        let is_float = self.ty(base).dtype().is_float();
        let op = match self.graph.as_constant(exponent) {
            _ if !is_float && literal.is_some_and(|value| value.to_int() < 0) => {
                return Err(Fault::NegativePower.error());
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
}
