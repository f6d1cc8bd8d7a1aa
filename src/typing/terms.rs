//! Types a program term by term.

use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;

use super::binding::Binding;
use super::constants::HugeConstants;
use super::dialects::{Numexpr, with_numpys_type};
use super::functions::plain_step;
use super::missing::{Maybe, flags, for_arrow, maybe_input, values_of, with_missing};
use super::reals::Typer;
use super::time::check_quoted_dates;
use super::values::{convert, strong};
use super::watches::place_watches;
use crate::error::Result;
use crate::expr::{DType, Dialect, Form, Kind, Program, TermId};
use crate::graph::{Body, Graph, NodeId, Output, Specialisation};
use crate::limits;

pub(crate) fn type_program(program: &Program, specialisation: &Specialisation) -> Result<Graph> {
    let mut typer = typed(program, specialisation)?;
    place_watches(&mut typer)?;
    Ok(typer.graph)
}

fn typed(program: &Program, specialisation: &Specialisation) -> Result<Typer> {
    limits::OPERATIONS.check(program.operation_count().max(program.outputs.len()))?;
    let binding = Binding::new(program, &specialisation.inputs)?;
    let mut typer = Typer::new(Graph::new(&specialisation.inputs, &binding.labels), specialisation.assumptions);
    let mut values = PrimaryMap::<TermId, Maybe>::with_capacity(program.terms.len());
    let mut constants = HugeConstants::default();
    let mut numexpr = match program.dialect {
        Dialect::Own => None,
        Dialect::Numexpr => Some(Numexpr::new(&mut typer)),
    };
    for (id, term) in program.terms.iter() {
        typer.graph.cursor = term.span;
        let operands: SmallVec<[_; 4]> = term.operands.iter().map(|&operand| values[operand]).collect();
        check_quoted_dates(program, Some(&term.form), &term.operands, |id| typer.kind(values[id].value))?;
        let plain_operands = values_of(&operands);
        let mut type_as = |typer: &mut Typer, form: &Form, operands: &[Maybe]| {
            let folded = constants.fold(typer, id, term, &values_of(operands))?;
            match folded {
                Some(value) => Ok(typer.literal(value).into()),
                None => step(typer, form, operands, &binding),
            }
        };
        let value = match &mut numexpr {
            Some(dialect) => dialect.term(&mut typer, term, operands, type_as),
            None => type_as(&mut typer, &term.form, &operands),
        };
        let value = value.and_then(|value| match term.is_numpys && typer.ty(value.value).is_weak() {
            true => with_numpys_type(&mut typer, &term.form, &plain_operands, value.value).map(Maybe::from),
            false => Ok(value),
        });
        values.push(value.map_err(|error| error.at(term.span))?);
        typer.check_expansion().map_err(|error| error.at(term.span))?;
    }
    check_quoted_dates(program, None, &program.outputs, |id| typer.kind(values[id].value))?;
    let mut flags = Vec::new();
    for (index, &output) in program.outputs.iter().enumerate() {
        typer.graph.cursor = program.terms[output].span;
        let present =
            add_output(&mut typer, values[output], specialisation).map_err(|error| error.at(typer.graph.cursor))?;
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

/// Adds the next output, and returns whether it is there if it may be missing.
fn add_output(typer: &mut Typer, mut result: Maybe, specialisation: &Specialisation) -> Result<Option<NodeId>> {
    if specialisation.is_for_arrow {
        result = for_arrow(typer, result)?;
    }
    let own = strong(typer, result.value)?;
    let own_dtype = typer.ty(own).dtype();
    let dtype = specialisation.casts.get(typer.graph.outputs.len()).copied().unwrap_or(own_dtype);
    let node = convert(typer, own, dtype)?;
    typer.graph.outputs.push(Output { node, shape: typer.graph.shape(own), own_dtype });
    Ok(flags(typer, result))
}

fn step(typer: &mut Typer, form: &Form, operands: &[Maybe], binding: &Binding<'_>) -> Result<Maybe> {
    let combiner = match form {
        Form::Placeholder(index) => return maybe_input(typer, binding.placeholder(*index)?),
        Form::Name(name) if let Some(index) = binding.name(name) => return maybe_input(typer, index),
        // `reduce` refuses values that aren't real.
        Form::Call(call)
            if let Some(combiner) = call.combiner()
                && typer.kind(operands[0].value) <= Kind::Float =>
        {
            Some(type_combiner(typer, combiner, typer.ty(operands[0].value).dtype())?)
        }
        _ => None,
    };
    if operands.iter().all(|operand| operand.present.is_none()) {
        return plain_step(typer, form, &values_of(operands), combiner).map(Maybe::from);
    }
    with_missing(typer, form, operands, combiner)
}
