//! What the Python package and the C library need beyond the public API. They are built with this crate, so none of this is stable.

use rustc_hash::FxHashSet;

pub use crate::array::{Chunk, ChunkedArray, Start};
pub use crate::call::KeptArguments;
use crate::call::{Input, general_specialisation};
use crate::error::Result;
use crate::expr::{Definitions, Dialect, Expr, Form, NullRule, Program, Term, TermId};
use crate::graph::Specialisation;
pub use crate::graph::{Annotation, AxisLabel, Clock, Conventions, Description, ResultAxis};
pub use crate::kernel::Repeated;
pub use crate::partition::{
    ArrowResult, ChunkedCall, Column, Host, OnColumns, Operand, OuterMap, Step, StepKind, Steps, arrow_storage,
};
pub use crate::recording::{ArgumentKind, Recorded, Recording, Sketch, TypedStep, argument_kinds, function_names};

/// Parses `text` as a program that is typed by numexpr's rules. It displays as text that doesn't say so.
///
/// # Errors
///
/// Fails if the text isn't a program.
pub fn parse_numexpr(text: &str) -> Result<Expr> {
    Program::parse_as(text, Dialect::Numexpr, Definitions::default()).map(Expr::from_program)
}

/// The program that gives the same results on these inputs without their labels.
///
/// # Errors
///
/// Fails if the program doesn't take them.
pub fn on_plain_axes(expr: &Expr, inputs: &[Input<'_>], conventions: Conventions) -> Result<Expr> {
    let specialisation = Specialisation { conventions, ..general_specialisation(inputs) };
    crate::typing::on_plain_axes(&expr.hashed().program, &specialisation).map(Expr::from_program)
}

/// A program for each output alone.
pub fn each_output(expr: &Expr) -> Vec<Expr> {
    let program = expr.hashed().program;
    program.outputs.iter().map(|&output| Expr::from_program(program.pruned(&[output]))).collect()
}

/// Whether a result may be missing even if no input is.
pub fn makes_missing_values(expr: &Expr) -> bool {
    expr.hashed().program.terms.values().any(|term| term.form.null_rule() == NullRule::Sentinel)
}

/// The variables that are the keys of some reduction, and otherwise only indexes. Codes can stand for those.
pub fn key_variables(expr: &Expr) -> Vec<String> {
    let program = expr.hashed().program;
    let mut keys = Vec::new();
    let mut others = program.outputs.clone();
    for Term { form, operands, .. } in program.terms.values() {
        match form {
            Form::Call(call) if let Some(key) = call.value("by", operands) => {
                keys.push(key);
                others.extend(call.given().filter(|(own, ..)| own.name != "by").flat_map(|(.., own)| &operands[own]));
            }
            Form::Subscript(_) => others.push(operands[0]),
            _ => others.extend(operands),
        }
    }
    let name = |&id: &TermId| program.terms[id].form.variable();
    let others: FxHashSet<_> = others.iter().filter_map(name).collect();
    keys.iter().filter_map(name).filter(|key| !others.contains(key)).collect()
}
