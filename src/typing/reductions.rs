//! Each reduction of the language as plain folds and the arithmetic around them.

use std::sync::Arc;

use super::typer::Typer;
use crate::error::{Result, error};
use crate::expr::{Builtin, DType, Kind, Op, Program, Reduction, ReductionCall, Scalar, Weak};
use crate::graph::{Action, Body, Fold, NodeId, Reduce, Requirement, ShapeId, Type};
use crate::shape::Axes;

/// Which elements a call folds together.
#[derive(Clone, Copy)]
pub(super) struct Selection {
    pub array: NodeId,
    pub domain: ShapeId,
    pub axes: Axes,
    pub keepdims: bool,
    pub mask: Option<NodeId>,
    /// Whether having nothing to fold gives any value, since the result is then missing.
    pub may_be_empty: bool,
}

pub(super) type TypeCombiner = fn(&mut Typer, &Program, DType) -> Result<Body>;

impl Typer {
    /// The elements that a call is given, which are those that its `where` picks.
    pub fn selection(&mut self, call: &ReductionCall, operands: &[NodeId]) -> Result<Selection> {
        let array = self.strong(operands[0])?;
        let mask = call.keyword("where", operands).map(|mask| self.strong(mask)).transpose()?;
        if let Some(dtype) = mask.map(|mask| self.ty(mask).dtype()).filter(|&dtype| dtype != DType::Bool) {
            return Err(error!(Type, "`where` must be bool, not {dtype}").with_help("compare it with 0"));
        }
        for keyword in ["initial", "ddof"] {
            if call.keyword(keyword, operands).is_some_and(|value| self.graph.shape(value) != ShapeId::SCALAR) {
                return Err(error!(Shape, "`{keyword}` must be a single value, not an array"));
            }
        }
        let domain = self.graph.broadcast(&[array, mask.unwrap_or(array)]);
        let axes = resolve_axes(call.reduction.name(), call.axes.as_deref(), self.graph.shapes[domain].rank, || {
            self.graph.quoted(array)
        })?;
        Ok(Selection { array, domain, axes, keepdims: call.keepdims, mask, may_be_empty: false })
    }

    /// It folds the call's own selection, unless it is given a `narrower` one.
    pub fn reduction(
        &mut self,
        call: &ReductionCall,
        operands: &[NodeId],
        narrower: Option<Selection>,
        type_combiner: TypeCombiner,
    ) -> Result<NodeId> {
        use Reduction as R;
        let name = call.reduction.name();
        let mut over = narrower.map_or_else(|| self.selection(call, operands), Ok)?;
        let Selection { array, mask, .. } = over;
        let initial = call.keyword("initial", operands);
        let own = self.ty(array).dtype();
        check_kinds(call, own)?;
        let has_nans = own.part().is_float();
        let skips_nans =
            has_nans && matches!(call.reduction, R::NanSum | R::NanMean | R::NanProd | R::NanVar | R::NanStd);
        if skips_nans {
            let is_number = self.apply(Builtin::Equal, &[array, array])?;
            over.mask = Some(mask.map_or(is_number, |mask| self.graph.op(Op::And, &[mask, is_number])));
        }
        let widest = if own.is_unsigned() { DType::U64 } else { DType::I64 };
        let total = call.dtype.unwrap_or(if own.kind() >= Kind::Float { own } else { widest });
        let average = call.dtype.unwrap_or(if own.kind() >= Kind::Float { own } else { DType::F64 });
        let (op, dtype) = match call.reduction {
            R::Size => return self.count(over),
            R::Custom => {
                let combiner = call.combiner.as_ref().ok_or_else(|| error!(Syntax, "`reduce` needs a combiner"))?;
                let combiner = type_combiner(self, combiner, own)?;
                return self.custom(combiner, over, initial);
            }
            R::Mean | R::NanMean => {
                let values = self.accumulable(array, average)?;
                let mean = self.mean(values, over)?;
                return self.convert(mean, average);
            }
            R::Var | R::Std | R::NanVar | R::NanStd => {
                if !average.part().is_float() || own.is_complex() && !average.is_complex() {
                    let wanted = if own.is_complex() { "complex" } else { "float" };
                    return Err(error!(Type, "`{name}` needs a {wanted} `dtype`"));
                }
                let values = self.accumulable(array, average)?;
                let variance = self.variance(values, over, call.keyword("ddof", operands), skips_nans)?;
                let is_root = matches!(call.reduction, R::Std | R::NanStd);
                let root = if is_root { self.graph.op(Op::Sqrt, &[variance]) } else { variance };
                return self.convert(root, call.dtype.unwrap_or(average.part()));
            }
            R::ArgMin | R::ArgMax | R::NanArgMin | R::NanArgMax => {
                if call.axes.as_ref().is_some_and(|axes| axes.len() != 1) {
                    return Err(error!(Type, "`{name}` takes one axis, or `None` for all"));
                }
                return self.position(call.reduction, over);
            }
            R::Ptp => {
                let extremes = [self.fold(Op::Maximum, array, over, None)?, self.fold(Op::Minimum, array, over, None)?];
                return self.apply(Builtin::Sub, &extremes);
            }
            R::CountNonzero => {
                let is_nonzero = self.convert(array, DType::Bool)?;
                let mask = Some(mask.map_or(is_nonzero, |mask| self.graph.op(Op::And, &[mask, is_nonzero])));
                return self.count(Selection { mask, ..over });
            }
            R::Sum | R::NanSum | R::Prod | R::NanProd => {
                let values = self.accumulable(array, total)?;
                let initial = initial.map(|initial| self.accumulable(initial, total)).transpose()?;
                let op = if matches!(call.reduction, R::Prod | R::NanProd) { Op::Mul } else { Op::Add };
                let folded = self.fold(op, values, over, initial)?;
                return self.convert(folded, total);
            }
            R::Min | R::Max | R::NanMin | R::NanMax if call.keywords.contains(&"where") && initial.is_none() => {
                return Err(error!(Value, "`{name}` with `where` needs `initial`, since it has no identity"));
            }
            R::NanMin if own.kind() >= Kind::Float => (Op::FMin, own),
            R::NanMax if own.kind() >= Kind::Float => (Op::FMax, own),
            R::Min | R::NanMin => (Op::Minimum, own),
            R::Max | R::NanMax => (Op::Maximum, own),
            R::Any => (Op::Or, DType::Bool),
            R::All => (Op::And, DType::Bool),
            R::And | R::Or | R::Xor if call.dtype.unwrap_or(own).kind() >= Kind::Float => {
                return Err(error!(Type, "`{name}` takes integers, not {}", call.dtype.unwrap_or(own)));
            }
            R::And => (Op::BitwiseAnd, call.dtype.unwrap_or(own)),
            R::Or => (Op::BitwiseOr, call.dtype.unwrap_or(own)),
            R::Xor => (Op::BitwiseXor, call.dtype.unwrap_or(own)),
        };
        let values = self.convert(array, dtype)?;
        let initial = initial.map(|initial| self.convert(initial, dtype)).transpose()?;
        self.fold(op, values, over, initial)
    }

    /// The value as `dtype`, and then as the type that sums of `dtype` are kept in.
    fn accumulable(&mut self, value: NodeId, dtype: DType) -> Result<NodeId> {
        let value = self.convert(value, dtype)?;
        self.convert(value, if dtype.is_half() { DType::F32 } else { dtype })
    }

    pub(super) fn fold(
        &mut self,
        op: Op,
        mut values: NodeId,
        over: Selection,
        initial: Option<NodeId>,
    ) -> Result<NodeId> {
        let dtype = self.ty(values).dtype();
        let identity = match dtype.kind() {
            Kind::Complex => return self.fold_complex(op, values, over, initial),
            Kind::Date | Kind::Duration => return self.fold_time(op, values, over, initial),
            // NumPy's sums start at +0. Only -0 leaves every `initial` as it is.
            _ if op == Op::Add && initial.is_some() => Scalar::from_f64(dtype, -0.0),
            _ => identity(op, dtype),
        };
        if let Some(mask) = over.mask {
            let identity = self.graph.constant(identity);
            values = self.graph.op(Op::Select, &[values, identity, mask]);
        }
        let needs_elements = initial.is_none() && matches!(op, Op::Minimum | Op::Maximum | Op::FMin | Op::FMax);
        let folded = self.reduce(Fold::Op(op, identity), &[values], over, needs_elements);
        Ok(initial.map_or(folded, |initial| self.graph.op(op, &[initial, folded])))
    }

    pub(super) fn reduce(&mut self, fold: Fold, operands: &[NodeId], over: Selection, needs_elements: bool) -> NodeId {
        let needs_elements = needs_elements && !over.may_be_empty;
        let reduce = Reduce { fold, domain: over.domain, axes: over.axes, keepdims: over.keepdims, needs_elements };
        self.graph.add(Action::Reduce(reduce), operands, self.ty(operands[0]))
    }

    pub(super) fn count(&mut self, over: Selection) -> Result<NodeId> {
        let Some(mask) = over.mask else {
            return Ok(self.graph.add(Action::Size(over.domain, over.axes), &[over.array], Type::Weak(Kind::Int)));
        };
        let ones = self.convert(mask, DType::I64)?;
        self.fold(Op::Add, ones, Selection { mask: None, ..over }, None)
    }

    /// Whether there is any element to fold.
    pub(super) fn meets_any(&mut self, over: Selection) -> Result<NodeId> {
        match over.mask {
            Some(mask) => self.fold(Op::Or, mask, Selection { mask: None, ..over }, None),
            None => {
                let (count, zero) = (self.count(over)?, self.literal(Weak::Int(0)));
                self.apply(Builtin::Gt, &[count, zero]).and_then(|any| self.strong(any))
            }
        }
    }

    /// A real sum over a count, as a float.
    fn quotient(&mut self, sum: NodeId, count: NodeId) -> Result<NodeId> {
        let dtype = Some(self.ty(sum).dtype()).filter(|dtype| dtype.is_float()).unwrap_or(DType::F64);
        let operands = [self.convert(sum, dtype)?, self.convert(count, dtype)?];
        Ok(self.graph.op(Op::Divide, &operands))
    }

    fn mean(&mut self, values: NodeId, over: Selection) -> Result<NodeId> {
        let count = self.count(over)?;
        let sum = self.fold(Op::Add, values, over, None)?;
        match self.kind(sum) {
            Kind::Complex => self.on_each_part(sum, |typer, part| typer.quotient(part, count)),
            Kind::Duration => self.scale(Builtin::Divide, sum, count),
            _ => self.quotient(sum, count),
        }
    }

    /// With no degree of freedom it is infinite, or NaN in the form that `skips_nans`.
    fn variance(&mut self, values: NodeId, over: Selection, ddof: Option<NodeId>, skips_nans: bool) -> Result<NodeId> {
        let mean = self.mean(values, Selection { keepdims: true, ..over })?;
        let deviation = self.apply(Builtin::Sub, &[values, mean])?;
        let squares = match self.kind(values) {
            Kind::Complex => {
                let squares = self.parts(deviation)?.map(|part| self.graph.op(Op::Square, &[part]));
                self.graph.op(Op::Add, &squares)
            }
            _ => self.graph.op(Op::Square, &[deviation]),
        };
        let mut freedom = self.count(over)?;
        if let Some(ddof) = ddof {
            if self.kind(ddof) > Kind::Float {
                return Err(error!(Type, "`ddof` must be a real number"));
            }
            let zero = self.literal(Weak::Int(0));
            // A narrow typed `ddof` mustn't make the count narrow too.
            let ddof = if self.ty(ddof).is_weak() { ddof } else { self.convert(ddof, DType::F64)? };
            freedom = self.apply(Builtin::Sub, &[freedom, ddof])?;
            freedom = self.apply(Builtin::Maximum, &[freedom, zero])?;
            if skips_nans {
                let nan = self.literal(Weak::Float(f64::NAN));
                freedom = self.apply(Builtin::Select, &[freedom, nan, freedom])?;
            }
        }
        let sum = self.fold(Op::Add, squares, over, None)?;
        self.quotient(sum, freedom)
    }

    fn custom(&mut self, combiner: Body, over: Selection, initial: Option<NodeId>) -> Result<NodeId> {
        let dtype = self.ty(over.array).dtype();
        let gives = combiner.nodes[combiner.outputs[0]].dtype();
        if gives != dtype {
            return Err(error!(Type, "the combiner takes {dtype} but gives {gives}")
                .with_help(format!("cast the array to {gives}")));
        }
        let counts = over.mask.unwrap_or_else(|| self.graph.constant(true.into()));
        let combiner = Arc::new(combiner);
        let folded = self.reduce(Fold::Custom(combiner.clone()), &[over.array, counts], over, initial.is_none());
        let Some(initial) = initial else {
            if !over.may_be_empty && self.graph.as_constant(counts) != Some(true.into()) {
                let meets_any = self.meets_any(over)?;
                let meets_none = self.graph.op(Op::Not, &[meets_any]);
                self.check(Op::Or, meets_none, Requirement::HasElements(folded));
            }
            return Ok(folded);
        };
        let initial = self.convert(initial, dtype)?;
        let joined = combiner.inline(&mut self.graph, &[initial, folded]);
        let any = self.fold(Op::Or, counts, Selection { mask: None, ..over }, None)?;
        Ok(self.graph.op(Op::Select, &[joined, initial, any]))
    }
}

/// The real value that `op` leaves every other as it is with.
pub(super) fn identity(op: Op, dtype: DType) -> Scalar {
    match op {
        Op::Mul | Op::And => Scalar::from_int(dtype, 1),
        Op::BitwiseAnd => Scalar::from_int(dtype, -1),
        Op::Minimum => Scalar::from_f64(dtype, f64::INFINITY),
        Op::Maximum if dtype != DType::Bool => Scalar::from_f64(dtype, f64::NEG_INFINITY),
        Op::FMin | Op::FMax => Scalar::from_f64(dtype, f64::NAN),
        _ => Scalar::from_int(dtype, 0),
    }
}

/// Refuses a reduction that has no meaning for the array's `own` dtype, or for the one that it is asked to work in.
fn check_kinds(call: &ReductionCall, own: DType) -> Result<()> {
    use Reduction as R;
    let is_meant = |kind: Kind| match call.reduction {
        R::Size | R::Any | R::All | R::CountNonzero | R::Min | R::Max | R::NanMin | R::NanMax | R::Ptp => true,
        R::ArgMin | R::ArgMax | R::NanArgMin | R::NanArgMax => true,
        R::Sum | R::NanSum | R::Mean | R::NanMean => kind != Kind::Date,
        R::Prod | R::NanProd | R::Var | R::Std | R::NanVar | R::NanStd => kind <= Kind::Complex,
        R::And | R::Or | R::Xor | R::Custom => kind <= Kind::Float,
    };
    let Some(dtype) = [own].into_iter().chain(call.dtype).find(|dtype| !is_meant(dtype.kind())) else { return Ok(()) };
    let help = match dtype.kind() {
        Kind::Date => "subtract a date first, which gives durations",
        Kind::Duration => "a duration over `timedelta64(1, 's')` is a number of seconds",
        _ => "take `real`, `imag` or `abs` first",
    };
    Err(error!(Type, "`{}` doesn't take {dtype}", call.reduction.name()).with_help(help))
}

pub(super) fn resolve_axes(
    name: &str,
    axes: Option<&[i64]>,
    rank: usize,
    operand: impl Fn() -> String,
) -> Result<Axes> {
    let Some(axes) = axes else { return Ok(Axes::all(rank)) };
    axes.iter().try_fold(Axes::NONE, |set, &axis| {
        let back = if axis < 0 { -1 - axis } else { rank as i64 - 1 - axis };
        if !(0..rank as i64).contains(&back) {
            return Err(error!(Shape, "axis {axis} is out of range: `{name}` takes `{}` as {rank}-d", operand()));
        }
        if set.has(back as usize) {
            return Err(error!(Shape, "`{name}` is given axis {axis} of `{}` twice", operand()));
        }
        Ok(Axes(set.0 | 1 << back))
    })
}
