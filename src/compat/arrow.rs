//! A program as one on Arrow's columns.

use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;

use crate::expr::{Adaptation, DType, Expr, Form, Program, TermId};

/// The program for Arrow's types. The variables that are `days` take `i32`s, as Arrow's `date32` holds them.
///
/// Each date or duration among the outputs gets a unit that Arrow has, if one can hold it, and its NaT is missing. One
/// in days is refused unless it fits 32 bits, so it can be [cast](Expr::cast_outputs) to those.
pub fn for_arrow(expr: &Expr, days: &[&str]) -> Expr {
    let (source, mut program) = (expr.hashed().program, Program::default());
    let mut moved = PrimaryMap::<TermId, TermId>::new();
    for term in source.terms.values() {
        let operands: SmallVec<[_; 3]> = term.operands.iter().map(|&operand| moved[operand]).collect();
        let id = program.push(term.form.clone(), &operands, term.span);
        let is_days = term.form.variable().is_some_and(|name| days.contains(&name.as_str()));
        moved.push(if is_days { program.push(Form::Cast(DType::DateD), &[id], term.span) } else { id });
    }
    for &output in &source.outputs {
        let adapted = program.push(Form::Adapt(Adaptation::Arrow), &[moved[output]], source.terms[output].span);
        program.outputs.push(adapted);
    }
    Expr::from_program(program)
}
