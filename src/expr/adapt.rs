//! Rewrites of a program's text, for the conventions of other systems.

use smallvec::SmallVec;

use super::{Adaptation, DType, Expr, Form, Op, Program, Reduction, ReductionCall, TermId, Typing};
use crate::error::{Result, error};

/// The program with each output cast, which then happens in the store.
pub fn cast_outputs(expr: &Expr, dtypes: &[DType]) -> Expr {
    let mut program = Program::clone(&expr.flat().program);
    for (position, &dtype) in dtypes.iter().enumerate().take(program.outputs.len()) {
        let output = program.outputs[position];
        // A weak output takes its own dtype first, as it would in an array.
        let strong = program.push(Form::Adapt(Adaptation::Strong), &[output], program.terms[output].span);
        program.outputs[position] = program.push(Form::Cast(dtype), &[strong], program.terms[output].span);
    }
    Expr::from_program(program)
}

/// The program as numexpr types it: narrow inputs are read wider, and float functions of integers work in f64.
pub fn widen_like_numexpr(expr: &Expr) -> Expr {
    let source = expr.flat().program;
    let (mut program, mut moved) = (Program::default(), Vec::<TermId>::new());
    for term in &source.terms {
        let is_float_function =
            matches!(term.form, Form::Op(op) if op.row().typing == Typing::Float || matches!(op, Op::Floor | Op::Ceil));
        let mut operands: SmallVec<[_; 3]> = term.operands.iter().map(|&operand| moved[operand]).collect();
        for operand in operands.iter_mut().filter(|_| is_float_function) {
            *operand = program.push(Form::Adapt(Adaptation::Float), &[*operand], term.span);
        }
        let id = program.push(term.form.clone(), &operands, term.span);
        moved.push(if matches!(term.form, Form::Name(_) | Form::Placeholder(_)) {
            program.push(Form::Adapt(Adaptation::Wide), &[id], term.span)
        } else {
            id
        });
    }
    program.outputs = source.outputs.iter().map(|&output| moved[output]).collect();
    Expr::from_program(program)
}

/// One output of a program, as a map and the reduction that ends it.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the fields are the reduction's parameters")]
pub struct Part {
    /// A program without reductions, whose outputs are the values and then those of `keywords`.
    pub map: Expr,
    /// The reduction's name, if there is one.
    pub reduction: Option<&'static str>,
    pub axes: Option<Vec<i64>>,
    pub keepdims: bool,
    pub dtype: Option<DType>,
    /// Those of `where`, `initial` and `ddof` that were given.
    pub keywords: Vec<&'static str>,
}

/// Splits each output into a map and a final reduction, for a system that brings its own tree of reductions.
pub fn split_reductions(expr: &Expr) -> Result<Vec<Part>> {
    let program = expr.flat().program;
    let part = |&output: &TermId| {
        let term = &program.terms[output];
        let (call, roots) = match &term.form {
            Form::Reduction(call) if !matches!(call.reduction, Reduction::Custom | Reduction::Size) => {
                (Some(&**call), &term.operands[..])
            }
            _ => (None, std::slice::from_ref(&output)),
        };
        let map = program.pruned(roots);
        if let Some((inner, span)) = map
            .terms
            .iter()
            .find_map(|term| if let Form::Reduction(call) = &term.form { Some((call, term.span)) } else { None })
        {
            let name = inner.reduction.name();
            return Err(error!(Unsupported, "`{name}` can't run block by block here")
                .at(span)
                .with_help("only a built-in reduction that ends an output can; evaluate it on its own first"));
        }
        let ReductionCall { axes, keepdims, dtype, keywords, .. } =
            call.cloned().unwrap_or_else(|| ReductionCall::new(Reduction::Sum));
        Ok(Part {
            map: Expr::from_program(map),
            reduction: call.map(|call| call.reduction.name()),
            axes,
            keepdims,
            dtype,
            keywords,
        })
    };
    program.outputs.iter().map(part).collect()
}
