//! The scans of the language, each as a recurrence.

use super::recurrences::Recurrence;
use crate::error::{Result, counted, error};
use crate::expr::{Builtin, Call, DType, Form, Kind, Pairwise, Scalar, Typing, Weak};
use crate::graph::{Fault, NodeId};
use crate::typing::functions::{plain_step, with_axis_before};
use crate::typing::reals::{Formula, Typer};
use crate::typing::steps::{Step, settled_state};
use crate::typing::values::{apply, convert, strong};

/// From the faded sum `x`, the faded count `y` and the last mean `u`, for an element `v` and a decay `w`. A gap keeps the
/// last mean, since after a long one the sum and the count have both faded to nothing.
static FADING: Formula = Formula::new(&["
    is_there = v == v
    total = w*x + where(is_there, v, 0)
    weight = w*y + where(is_there, 1, 0)
    total, weight, where(is_there, total / weight, u)
"]);

/// The elements that a call goes along.
#[derive(Clone, Copy)]
pub(super) struct Line {
    pub values: NodeId,
    /// The axis, counted back from the last.
    pub back: usize,
    pub present: Option<NodeId>,
}

impl Line {
    /// The scan that starts with the first element, and whose state keeps the elements' dtype.
    fn accumulated(
        self,
        typer: &mut Typer,
        step: impl FnOnce(&mut Typer, &[NodeId]) -> Result<NodeId>,
    ) -> Result<NodeId> {
        let recurrence = Recurrence {
            domain: typer.graph.shape(self.values),
            back: self.back,
            dtypes: &[typer.ty(self.values).dtype()],
            starts: None,
            elements: &[self.values],
            present: self.present,
        };
        Ok(recurrence.states(typer, |typer, pair| Ok(vec![step(typer, pair)?]))?[0])
    }

    /// The values as floats, with NaN for each that is missing.
    pub fn floats(self, typer: &mut Typer, name: &str) -> Result<NodeId> {
        let dtype = typer.ty(self.values).dtype();
        if dtype.kind() > Kind::Float {
            return Err(error!(Type, "`{name}` doesn't take {dtype}"));
        }
        let floats = convert(typer, self.values, if dtype.is_float() { dtype } else { DType::F64 })?;
        let nan = typer.literal(Weak::Float(f64::NAN));
        self.present.map_or(Ok(floats), |present| apply(typer, Builtin::Where, &[present, floats, nan]))
    }
}

/// A builtin's `accumulate` along an axis, which is counted back from the last.
pub(in crate::typing) fn running(typer: &mut Typer, builtin: Builtin, values: NodeId, back: usize) -> Result<NodeId> {
    accumulate(typer, Pairwise::Builtin(builtin), Line { values, back, present: None }, None)
}

/// NumPy's `accumulate`: the elements are cast to the dtype that the function gives on them, and it must keep that.
pub(super) fn accumulate(typer: &mut Typer, function: Pairwise, line: Line, dtype: Option<DType>) -> Result<NodeId> {
    let form = match function {
        Pairwise::Builtin(builtin) => Form::Builtin(builtin),
        Pairwise::Routine(routine) => Call::of_routine(routine).into(),
    };
    let own = dtype.unwrap_or(typer.ty(line.values).dtype());
    let carried = match function {
        Pairwise::Builtin(Builtin::Add | Builtin::Mul) if dtype.is_none() && own.kind() < Kind::Float => {
            if own.is_unsigned() { DType::U64 } else { DType::I64 }
        }
        Pairwise::Builtin(builtin) if builtin.row().typing == Typing::Comparison => own,
        _ if dtype.is_some() || own.kind() >= Kind::Float && !is_logic(&form) => own,
        _ => {
            let one = typer.graph.constant(Scalar::from_int(if own.is_real() { own } else { DType::I64 }, 1));
            plain_step(typer, &form, &[one; 2], None).map(|value| typer.ty(value).dtype())?
        }
    };
    let mut line = Line { values: convert(typer, line.values, carried)?, ..line };
    // An element that changes nothing is a shorter step than a choice of states. Only -0 leaves every sum as it is.
    if let (Pairwise::Builtin(builtin @ (Builtin::Add | Builtin::Mul)), Some(present), true) =
        (function, line.present, carried.is_real())
    {
        let identity =
            typer.graph.constant(Scalar::from_f64(carried, if builtin == Builtin::Add { -0.0 } else { 1.0 }));
        line = Line { values: apply(typer, Builtin::Where, &[present, line.values, identity])?, present: None, ..line };
    }
    line.accumulated(typer, |typer, pair| match plain_step(typer, &form, pair, None)? {
        next if typer.ty(next).dtype() == carried => Ok(next),
        next => Err(error!(
            Type,
            "`{}` can't accumulate {carried}, since it gives {}",
            function.name(),
            typer.ty(next).dtype()
        )
        .with_help("cast the array first")),
    })
}

fn is_logic(form: &Form) -> bool {
    matches!(form, Form::Builtin(builtin) if builtin.row().typing == Typing::Logic)
}

pub(super) fn forward_fill(typer: &mut Typer, line: Line) -> Result<NodeId> {
    if typer.kind(line.values) < Kind::Float && line.present.is_none() {
        return Ok(line.values);
    }
    line.accumulated(typer, |typer, pair| {
        let is_there = apply(typer, Builtin::Equal, &[pair[1]; 2])?;
        apply(typer, Builtin::Where, &[is_there, pair[1], pair[0]])
    })
}

pub(super) fn exponential_mean(typer: &mut Typer, line: Line, alpha: NodeId) -> Result<NodeId> {
    if typer.rank(alpha) > 0 || typer.kind(alpha) > Kind::Float {
        return Err(error!(Type, "`alpha` must be a single real number"));
    }
    let floats = line.floats(typer, "ewm_mean")?;
    let own = typer.ty(floats).dtype();
    let dtype = if own.is_half() { DType::F32 } else { own };
    let [zero, one, nan] = [0.0, 1.0, f64::NAN].map(|number| typer.literal(Weak::Float(number)));
    let sides = [typer.apply_real(Builtin::Gt, &[alpha, zero])?, typer.apply_real(Builtin::Lte, &[alpha, one])?];
    let is_within = typer.apply_real(Builtin::And, &sides)?;
    let is_outside = typer.apply_real(Builtin::Not, &[is_within]).and_then(|own| strong(typer, own))?;
    let decay = typer.apply_real(Builtin::Sub, &[one, alpha]).and_then(|decay| convert(typer, decay, dtype))?;

    let recurrence = Recurrence {
        domain: typer.graph.shape(floats),
        back: line.back,
        dtypes: &[dtype; 3],
        starts: Some(&[zero, zero, nan]),
        elements: &[convert(typer, floats, dtype)?],
        present: None,
    };
    let states =
        recurrence.states(typer, |typer, own| typer.inline::<3>(&FADING, &[own, &[decay]].concat()).map(Vec::from))?;
    let mean = typer.watch(Fault::Other("`alpha` must be above 0, and at most 1"), states[2], is_outside);
    convert(typer, mean, own)
}

/// A call of `scan`. `back` is its axis, counted back from the last.
pub(super) fn users_scan(
    typer: &mut Typer,
    call: &Call,
    operands: &[NodeId],
    back: usize,
    present: Option<NodeId>,
) -> Result<NodeId> {
    let lambda = call.step("step").unwrap_or_else(|| unreachable!("`scan` has a step"));
    let elements = call.values("x", operands).iter().map(|&x| strong(typer, x)).collect::<Result<Vec<_>>>()?;
    let rank = elements.iter().map(|&element| typer.rank(element)).max().unwrap_or(0);
    let initial = call.values("initial", operands).iter().map(|&start| across(typer, start, rank, back));
    let initial = initial.collect::<Result<Vec<_>>>()?;
    let starts = if initial.is_empty() { &elements } else { &initial };
    let parts = starts.len();
    let arity = lambda.arity;
    let given = lambda.body.outputs.len();
    if arity != parts + elements.len() {
        let wanted = parts + elements.len();
        return Err(error!(Type, "this step needs {}, but has {arity}", counted(wanted, "parameter"))
            .with_help("it takes each part of the state, and then an element of each array"));
    }
    if given != parts {
        return Err(error!(Type, "the state has {}, but the step gives {given}", counted(parts, "part"))
            .with_help("`initial` has a value for each part"));
    }

    let mut captures = call.values("step", operands).to_vec();
    let mut paired = [&elements[..], &initial].concat();
    for (capture, _) in captures.iter_mut().zip(&lambda.reads_as_table).filter(|&(_, &is_table)| !is_table) {
        *capture = across(typer, *capture, rank, back)?;
        paired.push(*capture);
    }
    let step = Step { lambda, captures: &captures };
    let [dtypes, given] = settled_state(typer, step, starts, &elements)?;
    let starts = (!initial.is_empty()).then_some(&initial[..]);
    let recurrence = Recurrence {
        domain: typer.graph.broadcast(&paired),
        back,
        dtypes: &dtypes,
        starts,
        elements: &elements,
        present,
    };
    let state = recurrence.states(typer, |typer, parameters| step.apply(typer, parameters))?[call.part];
    // `initial` isn't among the results, so they needn't hold its dtype.
    convert(typer, state, if starts.is_some() { given[call.part] } else { dtypes[call.part] })
}

/// A value that holds for a whole line of an array of this `rank`. One with fewer axes lacks that of the lines.
fn across(typer: &mut Typer, mut value: NodeId, rank: usize, back: usize) -> Result<NodeId> {
    if (back + 1..rank).contains(&typer.rank(value)) {
        value = with_axis_before(typer, value, back)?;
    }
    if typer.graph.varies(value).has(back) {
        return Err(error!(Shape, "`{}` varies along the axis of the scan", typer.graph.quoted(value))
            .with_help("pass it beside the array, as in `scan((x, y), lambda s, a, b: …, initial=0)`"));
    }
    Ok(value)
}
