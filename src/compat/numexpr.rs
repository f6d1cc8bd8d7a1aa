//! numexpr's reading of a program.

use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;

use crate::error::Result;
use crate::expr::{Adaptation, Builtin, DType, Dialect, Expr, Form, Program, TermId, Typing, Weak};

/// Parses `text` as a program that has numexpr's types: narrow inputs are read wider, an integer beside an `f32`
/// becomes one, and float functions of integers work in `f64`.
///
/// # Errors
///
/// Fails if the text isn't a program.
pub fn parse_numexpr(text: &str) -> Result<Expr> {
    let source = Program::parse_as(text, Dialect::Numexpr)?;
    let (mut program, mut moved) = (Program::default(), PrimaryMap::<TermId, TermId>::new());
    let is_float_function = |op: Builtin| {
        op.row().typing == Typing::Float
            || matches!(
                op,
                Builtin::Abs
                    | Builtin::Floor
                    | Builtin::Ceil
                    | Builtin::Trunc
                    | Builtin::Rem
                    | Builtin::Maximum
                    | Builtin::Minimum
            )
    };
    for term in source.terms.values() {
        let mut operands: SmallVec<[_; 3]> = term.operands.iter().map(|&operand| moved[operand]).collect();
        if let (Form::Builtin(Builtin::Where), [_, a, b]) | (Form::Builtin(_), [a, b]) = (&term.form, &mut operands[..])
        {
            [*a, *b] =
                [[*a, *b], [*b, *a]].map(|pair| program.push(Form::Adapt(Adaptation::LikeSingle), &pair, term.span));
        }
        if matches!(term.form, Form::Builtin(op) if is_float_function(op)) {
            operands
                .iter_mut()
                .for_each(|operand| *operand = program.push(Form::Adapt(Adaptation::Float), &[*operand], term.span));
        }
        let id = program.push(term.form.clone(), &operands, term.span);
        moved.push(match term.form {
            Form::Name(_) | Form::Placeholder(_) => program.push(Form::Adapt(Adaptation::Wide), &[id], term.span),
            Form::Literal(Weak::Int(value)) if i32::try_from(value).is_err() => {
                program.push(Form::Cast(DType::I64), &[id], term.span)
            }
            _ => id,
        });
    }
    program.outputs = source.outputs.iter().map(|&output| moved[output]).collect();
    Ok(Expr::from_program(program))
}
