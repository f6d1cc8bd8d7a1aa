//! Types a program term by term.

use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;

use super::binding::Binding;
use super::constants::HugeConstants;
use super::missing::{Maybe, values_of};
use super::time::check_quoted_dates;
use super::typer::Typer;
use crate::error::{Result, error};
use crate::expr::{Adaptation, DType, Form, Kind, Program, TermId, Weak};
use crate::graph::{Body, Graph, NodeId, Output, Specialisation, Type};
use crate::limits;

pub(crate) fn type_program(program: &Program, specialisation: &Specialisation) -> Result<Graph> {
    typed(program, specialisation).map(|typer| typer.graph)
}

fn typed(program: &Program, specialisation: &Specialisation) -> Result<Typer> {
    limits::OPERATIONS.check(program.operation_count().max(program.outputs.len()))?;
    let binding = Binding::new(program, &specialisation.inputs)?;
    let mut typer = Typer::new(Graph::new(&specialisation.inputs, &binding.labels), specialisation.assumptions);
    let mut values = PrimaryMap::<TermId, Maybe>::with_capacity(program.terms.len());
    let mut constants = HugeConstants::default();
    for (id, term) in program.terms.iter() {
        typer.graph.cursor = term.span;
        let operands: SmallVec<[_; 4]> = term.operands.iter().map(|&operand| values[operand]).collect();
        check_quoted_dates(program, Some(&term.form), &term.operands, |id| typer.kind(values[id].value))?;
        let value = constants.fold(&typer, id, term, &values_of(&operands)).and_then(|folded| match folded {
            Some(value) => Ok(typer.literal(value).into()),
            None => typer.term(&term.form, &operands, &binding),
        });
        values.push(value.map_err(|error| error.at(term.span))?);
        typer.check_expansion().map_err(|error| error.at(term.span))?;
    }
    check_quoted_dates(program, None, &program.outputs, |id| typer.kind(values[id].value))?;
    let mut flags = Vec::new();
    for (index, &output) in program.outputs.iter().enumerate() {
        typer.graph.cursor = program.terms[output].span;
        let present = typer.output(values[output], specialisation).map_err(|error| error.at(typer.graph.cursor))?;
        flags.extend(present.map(|node| (index, node)));
    }
    for (index, node) in flags {
        typer.graph.outputs.push(Output { node, own_dtype: DType::Bool, ..typer.graph.outputs[index] });
        typer.graph.flagged.push(index);
    }
    Ok(typer)
}

/// The `lambda` of a `reduce` over values of `dtype`. What it expands to counts toward the limits of the `outer` text.
fn type_combiner(outer: &mut Typer, combiner: &Program, dtype: DType) -> Result<Body> {
    let inner = typed(combiner, &Specialisation::usual(&[dtype.into(), dtype.into()]))?;
    outer.inlined += inner.inlined;
    outer.graph.additions += inner.graph.additions;
    Ok(Body::of_combiner(&inner.graph))
}

impl Typer {
    /// Adds the next output, and returns whether it is there if it may be missing.
    fn output(&mut self, mut result: Maybe, specialisation: &Specialisation) -> Result<Option<NodeId>> {
        if specialisation.is_for_arrow {
            result = self.for_arrow(result)?;
        }
        let own = self.strong(result.value)?;
        let own_dtype = self.ty(own).dtype();
        let dtype = specialisation.casts.get(self.graph.outputs.len()).copied().unwrap_or(own_dtype);
        let node = self.convert(own, dtype)?;
        self.graph.outputs.push(Output { node, shape: self.graph.shape(own), own_dtype });
        Ok(self.flags(result))
    }

    fn term(&mut self, form: &Form, operands: &[Maybe], binding: &Binding<'_>) -> Result<Maybe> {
        match form {
            Form::Placeholder(index) => self.maybe_input(binding.placeholder(*index)?),
            Form::Name(name) if let Some(index) = binding.name(name) => self.maybe_input(index),
            _ if operands.iter().all(|operand| operand.present.is_none()) => {
                self.plain_term(form, &values_of(operands)).map(Maybe::from)
            }
            Form::Reduction(call) => self.reduction_of_missing(call, operands, type_combiner),
            _ => self.with_missing(form, operands, &mut |typer, values| typer.plain_term(form, values)),
        }
    }

    fn plain_term(&mut self, form: &Form, operands: &[NodeId]) -> Result<NodeId> {
        match form {
            Form::Placeholder(_) => unreachable!("a placeholder is always an input"),
            Form::Name(name) => Ok(self.literal(Weak::Float(Program::constant_named(name).unwrap_or(f64::NAN)))),
            Form::Literal(value) => Ok(self.literal(*value)),
            Form::HugeLiteral(_) => unreachable!("a huge literal is always folded"),
            Form::Time(literal) => Ok(self.graph.constant(literal.value)),
            // PopLibs' names spell a cast that changes nothing, so it stays until a rule removes it.
            Form::Cast(dtype) if self.ty(operands[0]) == Type::Strong(*dtype) && dtype.kind() <= Kind::Float => {
                Ok(self.graph.cast(operands[0], *dtype))
            }
            Form::Cast(dtype) => self.convert(operands[0], *dtype),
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
            Form::Reduction(call) => self.reduction(call, operands, None, type_combiner),
            Form::Routine(call) => self.routine(call, operands),
            Form::Subscript(picks) => {
                let mut bounds = operands[1..].iter().copied();
                let picks: Vec<_> = picks.iter().map(|pick| pick.map(|()| bounds.next().unwrap_or_default())).collect();
                self.subscript(operands[0], &picks)
            }
            Form::Transpose => self.transpose(operands[0]),
            Form::List => self.list(operands),
            Form::Adapt(adaptation) => self.adapt(*adaptation, operands[0], operands[operands.len() - 1]),
        }
    }

    fn adapt(&mut self, adaptation: Adaptation, id: NodeId, partner: NodeId) -> Result<NodeId> {
        use DType::*;
        match (adaptation, self.ty(id)) {
            (Adaptation::Strong, _) => self.strong(id),
            (Adaptation::Wide, Type::Strong(I8 | U8 | I16 | U16)) => self.convert(id, I32),
            (Adaptation::Wide, Type::Strong(U32 | U64)) => self.convert(id, I64),
            (Adaptation::Wide, _)
                if let Some(Weak::Int(value)) = self.as_literal(id)
                    && i32::try_from(value).is_err()
                    && i64::try_from(value).is_ok() =>
            {
                self.convert(id, I64)
            }
            (Adaptation::Double, Type::Weak(Kind::Float)) => self.convert(id, F64),
            (Adaptation::Wide, Type::Strong(F16 | BF16)) => self.convert(id, F32),
            (Adaptation::Float, Type::Strong(dtype)) if dtype.kind() < Kind::Float => self.convert(id, F64),
            (Adaptation::Wide, ty) if ty.dtype().is_complex() => self.convert(id, C128),
            (Adaptation::Part, _) if self.kind(id) <= Kind::Float => self.convert(id, F64),
            (Adaptation::LikeComplex, _) if self.kind(partner) == Kind::Complex => self.convert(id, C128),
            (Adaptation::LikeSingle, Type::Strong(dtype))
                if dtype.is_int() && self.ty(partner) == Type::Strong(F32) =>
            {
                self.convert(id, F32)
            }
            _ => Ok(id),
        }
    }
}
