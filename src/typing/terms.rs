//! Types a program term by term.

use std::rc::Rc;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use smallvec::SmallVec;

use super::binding::Binding;
use super::constants::HugeConstants;
use super::containers::{Held, Labels, filtered_labels, held_step, meet_labels, stored_result, without_missing_bounds};
use super::dialects::{Numexpr, with_numpys_type};
use super::filters::{Mask, is_filter};
use super::functions::plain_step;
use super::missing::{Maybe, flags, maybe_input, values_of, with_missing};
use super::reals::Typer;
use super::series::series;
use super::steps::iterate;
use super::time::check_quoted_dates;
use super::values::cast;
use super::watches::place_watches;
use crate::error::{Result, error};
use crate::expr::{Callee, DType, Dialect, Form, Kind, NullRule, Program, Routine, Term, TermId};
use crate::graph::{Action, Body, Description, Graph, NodeId, Output, Specialisation};
use crate::limits;

pub(crate) fn type_program(program: &Program, specialisation: &Specialisation) -> Result<Graph> {
    let mut typer = Terms::of(program, specialisation)?.typer;
    place_watches(&mut typer)?;
    Ok(typer.graph)
}

/// The program that gives the same results on the same inputs without their labels.
pub(crate) fn on_plain_axes(program: &Program, specialisation: &Specialisation) -> Result<Program> {
    let terms = Terms::of(program, specialisation)?;
    terms.typer.graph.check_is_measured().map(|()| terms.typed)
}

/// A program on plain axes, with the value of each term.
pub(crate) struct TypedTerms {
    pub program: Program,
    pub graph: Graph,
    pub values: PrimaryMap<TermId, NodeId>,
    /// The input that each term names, if it names one.
    pub inputs: PrimaryMap<TermId, Option<usize>>,
}

/// If a length is still to be measured, it has only the terms before that, and no outputs.
pub(crate) fn type_terms(program: &Program, specialisation: &Specialisation) -> Result<TypedTerms> {
    let Terms { typer, binding, typed, values, .. } = Terms::of(program, specialisation)?;
    let inputs = typed.terms.values().map(|term| binding.input_of(&term.form)).collect::<Result<_>>()?;
    let values = values.values().map(|held| held.maybe.value).collect();
    Ok(TypedTerms { program: typed, graph: typer.graph, values, inputs })
}

struct Terms<'a> {
    typer: Typer,
    specialisation: &'a Specialisation,
    binding: Binding<'a>,
    constants: HugeConstants,
    numexpr: Option<Numexpr>,
    /// The terms so far, in which axes meet by position.
    typed: Program,
    values: PrimaryMap<TermId, Held>,
    labels: SecondaryMap<TermId, Rc<Labels>>,
    masks: SecondaryMap<TermId, Option<Mask>>,
}

impl<'a> Terms<'a> {
    fn of(program: &'a Program, specialisation: &'a Specialisation) -> Result<Self> {
        limits::OPERATIONS.check(program.operation_count().max(program.outputs.len()))?;
        let binding = Binding::new(program, &specialisation.inputs)?;
        let mut typer = Typer::new(Graph::new(&specialisation.inputs, &binding.labels), specialisation.assumptions);
        let numexpr = match program.dialect {
            Dialect::Own => None,
            Dialect::Numexpr => Some(Numexpr::new(&mut typer)),
        };
        let (constants, typed, values, labels, masks) = Default::default();
        let mut terms = Self { typer, specialisation, binding, constants, numexpr, typed, values, labels, masks };
        let outcome = terms.add_all(program);
        let Typer { graph, measured, .. } = &mut terms.typer;
        let (Some(_), Some(&(node, _))) = (graph.measure, measured.last()) else { return outcome.map(|()| terms) };
        graph.outputs = vec![Output { node, shape: graph.shape(node), own_dtype: graph[node].dtype() }];
        graph.descriptions = vec![Description::default()];
        Ok(terms)
    }

    fn add_all(&mut self, program: &Program) -> Result<()> {
        let mut moved = PrimaryMap::<TermId, TermId>::with_capacity(program.terms.len());
        for term in program.terms.values() {
            let operands = term.operands.iter().map(|&operand| moved[operand]).collect();
            let added = self.add_filtered(Term { operands, ..term.clone() });
            moved.push(added.map_err(|error| error.at(term.span))?);
        }
        self.typed.outputs = program.outputs.iter().map(|&output| moved[output]).collect();
        self.add_outputs()
    }

    /// Adds a term that may be a filter, or have operands that are filtered.
    fn add_filtered(&mut self, mut term: Term) -> Result<TermId> {
        let Self { typer, values, masks, .. } = self;
        typer.graph.cursor = term.span;
        let operands: SmallVec<[_; 4]> = term.operands.iter().map(|&id| (values[id].maybe.value, masks[id])).collect();
        let nodes: SmallVec<[_; 4]> = operands.iter().map(|&(node, _)| node).collect();
        let (id, mask) = if is_filter(typer, &term.form, &nodes) {
            let [array, truth] = [term.operands[0], term.operands[1]];
            let mask = Mask::new(typer, operands[0], values[truth].maybe, masks[truth])?;
            let labels = filtered_labels(typer, nodes[0], &self.labels[array], &self.labels[truth], mask.rank(typer))?;
            values.push(values[array]);
            let id = self.typed.terms.push(term);
            self.labels[id] = Rc::new(labels);
            (id, Some(mask))
        } else {
            let mask = Mask::through(typer, &mut term, &operands)?;
            (self.add_labelled(term)?, mask)
        };
        (self.typer.filter, self.masks[id]) = (None, mask);
        Ok(id)
    }

    /// Adds a term, after the steps that line the axes of its operands up.
    fn add_labelled(&mut self, mut term: Term) -> Result<TermId> {
        without_missing_bounds(&self.typer, &mut term, |id| self.values[id]);
        let nodes: SmallVec<[_; 4]> = term.operands.iter().map(|&id| self.values[id].maybe.value).collect();
        let labels: SmallVec<[_; 4]> = term.operands.iter().map(|&id| &*self.labels[id]).collect();
        let meeting = meet_labels(&mut self.typer, &term.form, &nodes, &labels)?;
        drop(labels);
        let Some(meeting) = meeting else { return self.add(term) };
        for (position, form) in meeting.alignments {
            let operands = [term.operands[position]].into_iter().collect();
            term.operands[position] = self.add(Term { form, operands, span: term.span, is_numpys: false })?;
        }
        // Copying a label takes far less than adding a node.
        self.typer.graph.additions += meeting.labels.size() / 8;
        let id = self.add(Term { form: meeting.form, ..term })?;
        self.labels[id] = Rc::new(meeting.labels);
        Ok(id)
    }

    fn add(&mut self, term: Term) -> Result<TermId> {
        let Self { typer, constants, numexpr, values, .. } = self;
        let id = values.next_key();
        check_quoted_dates(&self.typed, Some(&term.form), &term.operands, |id| typer.kind(values[id].maybe.value))?;
        let input = self.binding.input_of(&term.form)?;
        let mut in_own_dialect = |typer: &mut Typer, form: &Form, operands: &[Maybe]| match input {
            Some(index) => maybe_input(typer, index),
            None if let Some(value) = constants.fold(typer, id, &term, &values_of(operands))? => {
                Ok(typer.literal(value).into())
            }
            None => step(typer, form, operands),
        };
        let type_as = |typer: &mut Typer, operands: SmallVec<[Maybe; 4]>| {
            let plain_operands = values_of(&operands);
            let mut result = match numexpr {
                Some(dialect) => dialect.term(typer, &term, operands, in_own_dialect)?,
                None => in_own_dialect(typer, &term.form, &operands)?,
            };
            if term.is_numpys && typer.ty(result.value).is_weak() {
                result.value = with_numpys_type(typer, &term.form, &plain_operands, result.value)?;
            }
            Ok(result)
        };
        let mut operands: SmallVec<[_; 4]> = term.operands.iter().map(|&operand| values[operand]).collect();
        let mut value = held_step(typer, self.specialisation.conventions, &term.form, &mut operands, type_as)?;
        if let Some(index) = input {
            value = Held::of_input(typer, index, value.maybe);
            self.labels[id] = Labels::of_input(typer, index);
        }
        typer.check_expansion()?;
        values.push(value);
        Ok(self.typed.terms.push(term))
    }

    fn add_outputs(&mut self) -> Result<()> {
        let outputs = self.typed.outputs.clone();
        check_quoted_dates(&self.typed, None, &outputs, |id| self.typer.kind(self.values[id].maybe.value))?;
        let mut flags = Vec::new();
        for (index, &output) in outputs.iter().enumerate() {
            let span = self.typed.terms[output].span;
            self.typer.graph.cursor = span;
            flags.extend(self.add_output(output).map_err(|error| error.at(span))?.map(|node| (index, node)));
        }
        let graph = &mut self.typer.graph;
        for (index, node) in flags {
            graph.outputs.push(Output { node, own_dtype: DType::Bool, ..graph.outputs[index] });
            graph.flagged.push(index);
        }
        Ok(())
    }

    /// Adds the next output, and returns whether it is there if it may be missing.
    fn add_output(&mut self, output: TermId) -> Result<Option<NodeId>> {
        let typer = &mut self.typer;
        let (result, description) = stored_result(typer, self.specialisation.conventions, self.values[output])?;
        let own_dtype = typer.ty(result.value).dtype();
        let dtype = self.specialisation.casts.get(typer.graph.outputs.len()).copied().unwrap_or(own_dtype);
        let mut node = cast(typer, result.value, dtype)?;
        let mut is_there = flags(typer, result);
        let mut shape = typer.graph.shape(result.value);
        let Labels { sources, attributed, mut axes } = Labels::clone(&self.labels[output]);
        if let Some(mask) = self.masks[output] {
            let measured;
            (node, measured) = mask.compress(typer, node, result.value)?;
            is_there =
                is_there.map(|flags| mask.compress(typer, flags, result.value).map(|(flags, _)| flags)).transpose()?;
            shape = typer.graph.shape(node);
            if let (Some(Some(rows)), Action::Input(index)) = (axes.first_mut(), &typer.graph[measured].action) {
                rows.mask = Some(index - self.binding.count);
            }
        }
        typer.graph.outputs.push(Output { node, shape, own_dtype });
        typer.graph.descriptions.push(Description { sources, attributed, axes, ..description });
        Ok(is_there)
    }
}

/// The `lambda` of a `reduce` over values of `dtype`. What it expands to counts toward the limits of the `outer` text.
fn type_combiner(outer: &mut Typer, combiner: &Program, dtype: DType) -> Result<Body> {
    let inner = Terms::of(combiner, &Specialisation::usual(&[dtype.into(), dtype.into()]))?.typer;
    if !inner.graph.flagged.is_empty() {
        return Err(error!(Type, "a combiner can't give a missing value"));
    }
    outer.inlined += inner.inlined;
    outer.graph.additions += inner.graph.additions;
    Ok(Body::of_combiner(&inner.graph))
}

fn step(typer: &mut Typer, form: &Form, operands: &[Maybe]) -> Result<Maybe> {
    let combiner = match form {
        // `reduce` refuses values that aren't real.
        Form::Call(call)
            if let Some(combiner) = call.combiner()
                && typer.kind(operands[0].value) <= Kind::Float =>
        {
            Some(type_combiner(typer, combiner, typer.ty(operands[0].value).dtype())?)
        }
        _ => None,
    };
    if form.null_rule() != NullRule::Sentinel && operands.iter().all(|operand| operand.present.is_none()) {
        return match form {
            Form::Call(call) if matches!(call.callee, Callee::Series(_) | Callee::Accumulate(_)) => {
                series(typer, call, &values_of(operands), None).map(|(value, ..)| value.into())
            }
            Form::Call(call) if call.callee == Callee::Routine(Routine::Iterate) => {
                iterate(typer, call, &values_of(operands), None).map(Maybe::from)
            }
            _ => plain_step(typer, form, &values_of(operands), combiner).map(Maybe::from),
        };
    }
    with_missing(typer, form, operands, combiner)
}
