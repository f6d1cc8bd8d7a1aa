//! numexpr's reading of a program.

use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;

use crate::error::Result;
use crate::expr::{
    Adaptation, Builtin, Definitions, Dialect, Expr, Form, Program, Reduction, ReductionCall, Term, TermId, Typing,
    Weak,
};

/// Parses `text` as a program that has numexpr's types: narrow inputs are read wider, `u64` as `i64`, an integer
/// beside an `f32` becomes one, and float functions of integers work in `f64`. Every complex value is a `c128`, and so
/// is its `abs`. Constants are folded before they are typed. `min` and `max` skip NaN, and take an axis by position.
///
/// # Errors
///
/// Fails if the text isn't a program.
pub fn parse_numexpr(text: &str) -> Result<Expr> {
    let source = Program::parse_as(text, Dialect::Numexpr, Definitions::default())?;
    let (mut program, mut moved) = (Program::default(), PrimaryMap::<TermId, Moved>::new());
    for term in source.terms.values() {
        let operands: SmallVec<[_; 3]> = term.operands.iter().map(|&operand| moved[operand]).collect();
        moved.push(translate(&mut program, term, &operands));
    }
    program.outputs = source.outputs.iter().map(|&output| moved[output].id).collect();
    Ok(Expr::from_program(program))
}

/// A term in the new program.
#[derive(Clone, Copy)]
struct Moved {
    id: TermId,
    origin: Origin,
}

/// What a value is made of. An operation has the last origin among its operands'.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    Literals,
    /// Literals, one of which needs 64 bits. A float that is made of them is an `f64`.
    LongLiterals,
    Inputs,
}

fn origin(form: &Form, operands: &[Moved]) -> Origin {
    match form {
        Form::Literal(Weak::Int(value)) if i32::try_from(*value).is_err() => Origin::LongLiterals,
        Form::Literal(_) | Form::HugeLiteral(_) | Form::Builtin(_) | Form::BareBitwise(_) | Form::Round(_) => {
            operands.iter().map(|operand| operand.origin).max().unwrap_or(Origin::Literals)
        }
        _ => Origin::Inputs,
    }
}

fn translate(program: &mut Program, term: &Term, operands: &[Moved]) -> Moved {
    let origin = origin(&term.form, operands);
    let mut ids: SmallVec<[_; 3]> = operands.iter().map(|operand| operand.id).collect();
    if origin != Origin::Inputs {
        return Moved { id: program.push(term.form.clone(), &ids, term.span), origin };
    }
    let mut adapt = |adaptation, operands: &[TermId]| program.push(Form::Adapt(adaptation), operands, term.span);
    for (id, operand) in ids.iter_mut().zip(operands).filter(|(_, operand)| operand.origin != Origin::Inputs) {
        *id = adapt(Adaptation::Wide, &[*id]);
        if operand.origin == Origin::LongLiterals {
            *id = adapt(Adaptation::Double, &[*id]);
        }
    }
    if term.form == Form::Builtin(Builtin::Complex) {
        ids.iter_mut().for_each(|id| *id = adapt(Adaptation::Part, &[*id]));
    } else if let (Form::Builtin(Builtin::Where), [_, a, b]) | (Form::Builtin(_), [a, b]) = (&term.form, &mut ids[..]) {
        [*a, *b] = [[*a, *b], [*b, *a]].map(|pair| adapt(Adaptation::LikeSingle, &pair));
    }
    if matches!(term.form, Form::Builtin(op) if is_float_function(op)) {
        ids.iter_mut().for_each(|id| *id = adapt(Adaptation::Float, &[*id]));
    }
    let mut id = program.push(meaning(&term.form), &ids, term.span);
    if term.form == Form::Builtin(Builtin::Abs) {
        id = program.push(Form::Adapt(Adaptation::LikeComplex), &[id, ids[0]], term.span);
    }
    if matches!(term.form, Form::Name(_) | Form::Placeholder(_)) {
        id = program.push(Form::Adapt(Adaptation::Wide), &[id], term.span);
    }
    Moved { id, origin }
}

fn is_float_function(op: Builtin) -> bool {
    use Builtin::*;
    op.row().typing == Typing::Float || matches!(op, Abs | Floor | Ceil | Trunc | Rem | Maximum | Minimum)
}

/// The form that does what numexpr does for this one.
fn meaning(form: &Form) -> Form {
    let skipping_nan =
        |call: &ReductionCall, reduction| Form::Reduction(Box::new(ReductionCall { reduction, ..call.clone() }));
    match form {
        Form::Builtin(Builtin::Positive) => Form::Builtin(Builtin::Copy),
        Form::Reduction(call) if call.reduction == Reduction::Min => skipping_nan(call, Reduction::NanMin),
        Form::Reduction(call) if call.reduction == Reduction::Max => skipping_nan(call, Reduction::NanMax),
        _ => form.clone(),
    }
}
