//! The one place where a date may stand in bare quotes: compared with a date.

use crate::error::{Result, error};
use crate::expr::{Form, Kind, Program, TermId, Typing};

/// Checks the `operands` of a term with this `form`, or else the program's outputs.
pub(in crate::typing) fn check_quoted_dates(
    program: &Program,
    form: Option<&Form>,
    operands: &[TermId],
    kind: impl Fn(TermId) -> Kind,
) -> Result<()> {
    let is_bare = |id: TermId| matches!(&program.terms[id].form, Form::Time(literal) if literal.is_bare);
    let Some(&bare) = operands.iter().find(|&&id| is_bare(id)) else { return Ok(()) };
    let is_comparison = matches!(form, Some(Form::Builtin(op)) if op.row().typing == Typing::Comparison);
    if is_comparison && operands.iter().any(|&id| !is_bare(id) && kind(id) == Kind::Date) {
        return Ok(());
    }
    Err(error!(Type, "text in quotes is a date only where it is compared with one")
        .at(program.terms[bare].span)
        .with_help("elsewhere, write `datetime64('1994-01-01')`"))
}
