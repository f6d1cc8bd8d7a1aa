//! Steps that the typer spells out, written in mapfuse's own language.

use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;

use super::Typer;
use crate::error::Result;
use crate::expr::{Builtin, DType, Form, Program, TermId, Weak};
use crate::graph::{NodeId, Type};
use crate::process::Once;

/// The names of a formula's arguments, in order.
const PARAMETERS: [&str; 5] = ["x", "y", "u", "v", "w"];

/// A program over [`PARAMETERS`], which is parsed at its first use. The name `single` is whether the first is an `f32`.
pub(in crate::typing) struct Formula {
    /// Runs of statements, so that formulas can share some. The last ends with the results.
    pieces: &'static [&'static str],
    /// The polynomials that the text calls by name.
    polynomials: &'static [Polynomial],
    /// For `f32`, and for any other dtype.
    programs: [Once<Result<Program>>; 2],
}

/// A name, and the coefficients for `f32` and for `f64`, constant term first.
pub(super) struct Polynomial(pub &'static str, pub [&'static [f64]; 2]);

impl Formula {
    pub const fn new(pieces: &'static [&'static str]) -> Self {
        Self::with_polynomials(pieces, &[])
    }

    pub(super) const fn with_polynomials(pieces: &'static [&'static str], polynomials: &'static [Polynomial]) -> Self {
        Self { pieces, polynomials, programs: [Once::new(), Once::new()] }
    }

    fn program(&self, ty: Type) -> Result<&Program> {
        let row = usize::from(ty != Type::Strong(DType::F32));
        let parse = || {
            let definitions: String = self.polynomials.iter().map(|polynomial| polynomial.definition(row)).collect();
            Program::parse(&(definitions + &self.pieces.join("\n"))).map(|whole| whole.pruned(&whole.outputs))
        };
        self.programs[row].get_or_init(parse).as_ref().map_err(Clone::clone)
    }
}

impl Polynomial {
    /// Horner's rule for the first terms, which decide the error. In a long polynomial the rest form two chains, in
    /// `t*t`, which halves the latency.
    fn definition(&self, row: usize) -> String {
        let Self(name, rows) = self;
        let horner = |top: String, variable: &str, rest: &mut dyn DoubleEndedIterator<Item = &f64>| {
            rest.rfold(top, |sum, coefficient| format!("fma({sum}, {variable}, {coefficient:e})"))
        };
        let (low, high) = rows[row].split_at(if rows[row].len() > 9 { 3 } else { rows[row].len() - 1 });
        let chain = |first: usize| {
            let mut own = high.iter().skip(first).step_by(2);
            own.next_back().map(|top| horner(format!("{top:e}"), "t*t", &mut own))
        };
        let even = chain(0).unwrap_or_default();
        let top = chain(1).map_or(even.clone(), |odd| format!("fma({odd}, t, {even})"));
        format!("{name} = lambda t: {}\n", horner(top, "t", &mut low.iter()))
    }
}

impl Typer {
    /// Adds a formula's steps on real arguments, and gives its `N` results. On weak arguments it is weak arithmetic.
    pub fn inline<const N: usize>(&mut self, formula: &Formula, arguments: &[NodeId]) -> Result<[NodeId; N]> {
        self.inline_with(Self::apply_real, formula, arguments)
    }

    /// As [`inline`](Self::inline), with each step typed by `apply`, which may take other kinds of value.
    pub fn inline_with<const N: usize>(
        &mut self,
        apply: fn(&mut Self, Builtin, &[NodeId]) -> Result<NodeId>,
        formula: &Formula,
        arguments: &[NodeId],
    ) -> Result<[NodeId; N]> {
        let ty = self.ty(arguments[0]);
        let program = formula.program(ty)?;
        let first_new = self.graph.len();
        let mut nodes = PrimaryMap::<TermId, NodeId>::with_capacity(program.terms.len());
        for term in program.terms.values() {
            let mut operands: SmallVec<[_; 3]> = term.operands.iter().map(|&operand| nodes[operand]).collect();
            nodes.push(match &term.form {
                Form::Name(name) => self.formula_name(name, arguments),
                Form::Literal(value) => self.literal(*value),
                Form::Cast(dtype) => self.convert_real(operands[0], *dtype)?,
                Form::Builtin(builtin) => {
                    // A choice between two plain numbers would be an `f64`.
                    if *builtin == Builtin::Where
                        && operands.iter().map(|&id| self.ty(id).is_weak()).eq([false, true, true])
                    {
                        operands[1] = self.convert_real(operands[1], ty.dtype())?;
                    }
                    apply(self, *builtin, &operands)?
                }
                form => unreachable!("a formula holds {form:?}"),
            });
        }
        self.inlined += self.graph.len() - first_new;
        self.check_expansion()?;
        Ok(std::array::from_fn(|index| nodes[program.outputs[index]]))
    }

    fn formula_name(&mut self, name: &str, arguments: &[NodeId]) -> NodeId {
        match PARAMETERS.iter().position(|&parameter| parameter == name) {
            Some(index) => arguments[index],
            None if name == "single" => self.literal(Weak::Bool(self.ty(arguments[0]) == Type::Strong(DType::F32))),
            None if let Some(value) = Program::constant_named(name) => self.literal(Weak::Float(value)),
            None => unreachable!("a formula doesn't define `{name}`"),
        }
    }
}
