//! A program in parts, for a system that runs it block by block, as Dask does.

use crate::error::{Result, error};
use crate::expr::{Expr, Form, Reduction, ReductionCall, Term, TermId};

/// One output of a program, as maps and the reduction that ends them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Part {
    /// Programs without reductions: the values, and then one for each of `keywords`.
    pub maps: Vec<Expr>,
    /// The reduction's name, if there is one.
    pub reduction: Option<&'static str>,
    /// `None` is every axis.
    pub axes: Option<Vec<i64>>,
    /// Whether the folded axes stay, with length 1.
    pub keepdims: bool,
    /// Those of `where`, `initial` and `ddof` that were given.
    pub keywords: Vec<&'static str>,
}

/// Splits each output into maps and a final reduction, for a system that brings its own tree of reductions.
///
/// # Errors
///
/// Fails if a reduction feeds further work or has a combiner of its own, and at a subscript, a lookup or a list.
/// [`Steps`](super::Steps) takes those.
pub fn split_reductions(expr: &Expr) -> Result<Vec<Part>> {
    let program = expr.hashed().program;
    let map = |&root: &TermId| {
        let map = program.pruned(&[root]);
        let inner = map.terms.values().find(|term| !term.form.is_element_wise()).map(|term| match &term.form {
            Form::Reduction(call) => (call.reduction.name(), term.span),
            Form::Routine(call) => (call.routine.name(), term.span),
            _ => ("[…]", term.span),
        });
        match inner {
            None => Ok(Expr::from_program(map)),
            Some((name, span)) => Err(error!(Unsupported, "`{name}` can't run block by block here")
                .at(span)
                .with_help("only a built-in reduction that ends an output can; evaluate it on its own first")),
        }
    };
    let part = |output: &TermId| match &program.terms[*output] {
        Term { form: Form::Reduction(call), operands, .. }
            if !matches!(call.reduction, Reduction::Custom | Reduction::Size) =>
        {
            let ReductionCall { reduction, axes, keepdims, keywords, .. } = ReductionCall::clone(call);
            Ok(Part {
                maps: operands.iter().map(map).collect::<Result<_>>()?,
                reduction: Some(reduction.name()),
                axes,
                keepdims,
                keywords,
            })
        }
        _ => Ok(Part { maps: vec![map(output)?], reduction: None, axes: None, keepdims: false, keywords: Vec::new() }),
    };
    program.outputs.iter().map(part).collect()
}
