//! A call that is written with `np.`, which on plain numbers gives one of NumPy's typed scalars.

use crate::error::Result;
use crate::expr::{Builtin, Callee, Form, Reduction, Scalar};
use crate::graph::NodeId;
use crate::typing::functions::plain_step;
use crate::typing::reals::Typer;
use crate::typing::values::strong;

/// The value of such a call, whose result without the prefix is this `weak` one.
pub(in crate::typing) fn with_numpys_type(
    typer: &mut Typer,
    form: &Form,
    operands: &[NodeId],
    weak: NodeId,
) -> Result<NodeId> {
    let gives_plain_number = match form {
        Form::Builtin(builtin) => matches!(builtin, Builtin::Real | Builtin::Imag),
        Form::Call(call) => call.callee == Callee::Reduction(Reduction::Size),
        _ => false,
    };
    if gives_plain_number {
        return Ok(weak);
    }
    // Weak arithmetic is done before the loop, so it is kept wherever it has NumPy's dtype. On bools it may not.
    let one = |&operand: &NodeId| {
        let one = typer.literal(Scalar::from_int(typer.ty(operand).dtype(), 1).to_weak());
        strong(typer, one)
    };
    let ones = operands.iter().map(one).collect::<Result<Vec<_>>>()?;
    let sample = plain_step(typer, form, &ones, None)?;
    if typer.ty(sample).dtype() == typer.ty(weak).dtype() {
        return strong(typer, weak);
    }
    let typed = operands.iter().map(|&operand| strong(typer, operand)).collect::<Result<Vec<_>>>()?;
    plain_step(typer, form, &typed, None)
}
