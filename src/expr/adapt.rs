//! Rewrites of a program's text, for the conventions of other systems.

use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;

use super::{Adaptation, Builtin, DType, Expr, Form, Program, Reduction, ReductionCall, Term, TermId, Typing, Weak};
use crate::error::{Result, error};

/// The program with each output cast, which then happens in the store.
pub fn cast_outputs(expr: &Expr, dtypes: &[DType]) -> Expr {
    let mut program = Program::clone(&expr.hashed().program);
    for (position, &dtype) in dtypes.iter().enumerate().take(program.outputs.len()) {
        let output = program.outputs[position];
        // A weak output takes its own dtype first, as it would in an array.
        let strong = program.push(Form::Adapt(Adaptation::Strong), &[output], program.terms[output].span);
        program.outputs[position] = program.push(Form::Cast(dtype), &[strong], program.terms[output].span);
    }
    Expr::from_program(program)
}

/// The program as numexpr types it: narrow inputs are read wider, an integer beside an f32 becomes one, and float
/// functions of integers work in f64.
pub fn widen_like_numexpr(expr: &Expr) -> Expr {
    let source = expr.hashed().program;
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
    Expr::from_program(program)
}

/// One output of a program, as maps and the reduction that ends them.
#[derive(Clone, Debug)]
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
pub fn split_reductions(expr: &Expr) -> Result<Vec<Part>> {
    let program = expr.hashed().program;
    let map = |&root: &TermId| {
        let map = program.pruned(&[root]);
        let inner = map.terms.values().find_map(|term| {
            if let Form::Reduction(call) = &term.form { Some((call.reduction.name(), term.span)) } else { None }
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
