//! A whole body as lane ops: its loads, its nodes, its folds and its stores.

use smallvec::SmallVec;

use super::builder::{Builder, V};
use super::lanes::Accumulator;
use super::{FOLD_LANES, Lane, Lanes, Mode, Phase, Prim, Variant, casts, floats, halves, integers};
use crate::expr::{DType, Kind, Op, Scalar};
use crate::graph::{Action, Body, Fold, Node};

/// A fold's value, then for the user's combiner a mask of the lanes that have one.
type Fields<'a> = SmallVec<[V<'a>; 2]>;

/// The slots are the body's arguments, then its results.
pub(crate) fn lower(body: &Body, variant: Variant, avx2: bool) -> Lanes {
    let builder = Builder::new(variant.tier, avx2);
    let values = nodes(&builder, body, &|slot, mask_size| {
        let phase = if variant.uniform >> slot & 1 == 1 { Phase::Row } else { Phase::Block };
        load(&builder, slot, body.arguments[slot], phase, mask_size)
    });
    let mut results = Vec::new();
    for &id in &body.outputs {
        let node = &body.nodes[id];
        let Action::Reduce(reduce) = &node.action else {
            results.push(values[id]);
            continue;
        };
        let (fold, dtype) = (&reduce.fold, node.dtype());
        let fields: Fields<'_> = node.operands.iter().map(|&field| values[field]).collect();
        results.extend(match variant.mode {
            Mode::AlongRows => along_row(fold, dtype, &fields, body.arguments.len() + body.results().len()),
            Mode::Elementwise => {
                let slots = (body.arguments.len() + results.len()..).zip([dtype, DType::Bool]).take(fields.len());
                let size = fields[0].lane.size();
                let stored: Fields<'_> =
                    slots.map(|(slot, dtype)| load(&builder, slot, dtype, Phase::Block, size)).collect();
                combine(fold, dtype, &stored, &fields)
            }
        });
    }
    let stored = results.into_iter().zip(body.results()).map(|(value, dtype)| match dtype {
        DType::Bool => (value.mask_of(1) & 1).id,
        _ => halves::encode(value, dtype).id,
    });
    let stores = (body.arguments.len()..).zip(stored).collect();
    Lanes { stores, ..builder.lanes.into_inner() }
}

fn load(builder: &Builder, slot: usize, dtype: DType, phase: Phase, mask_size: usize) -> V<'_> {
    let lane = if dtype.is_half() { Lane::I16 } else { casts::lane_of(dtype) };
    let stored = builder.step(Prim::Load(slot), lane, &[], phase);
    if dtype == DType::Bool { !stored.extend(mask_size, false).eq(0) } else { halves::decode(stored, dtype) }
}

fn constant(builder: &Builder, value: Scalar, mask_size: usize) -> V<'_> {
    match value.dtype() {
        DType::Bool => builder.constant(Lane::int(mask_size), value.to_bits().wrapping_neg()),
        dtype if dtype.is_half() => builder.constant(Lane::F32, value.cast(DType::F32).to_bits()),
        dtype => builder.constant(casts::lane_of(dtype), value.to_bits()),
    }
}

/// The lane size that each bool is last asked for in, so that masks are resized as seldom as possible.
fn mask_sizes(body: &Body) -> Vec<usize> {
    let mut sizes = vec![1; body.nodes.len()];
    for (id, node) in body.nodes.iter().enumerate().rev() {
        let size = if node.dtype() == DType::Bool { sizes[id] } else { casts::lane_of(node.dtype()).size() };
        node.operands.iter().for_each(|&operand| sizes[operand] = size);
    }
    sizes
}

/// The value of every node. A reduction's is its first operand's.
fn nodes<'a>(builder: &'a Builder, body: &Body, argument: &dyn Fn(usize, usize) -> V<'a>) -> Vec<V<'a>> {
    let mut values: Vec<V<'a>> = Vec::with_capacity(body.nodes.len());
    for (node, mask_size) in body.nodes.iter().zip(mask_sizes(body)) {
        let Node { action, operands, .. } = node;
        let dtype = |position: usize| body.nodes[operands[position.min(operands.len() - 1)]].dtype();
        let operands: SmallVec<[_; 3]> = operands.iter().map(|&operand| values[operand]).collect();
        values.push(match action {
            Action::Input(index) => argument(*index, mask_size),
            Action::Const(value) => constant(builder, *value, mask_size),
            Action::Cast => casts::cast(operands[0], dtype(0), node.dtype()),
            Action::Op(op) => apply(*op, [dtype(0), dtype(1)], &operands, mask_size),
            Action::Reduce(_) | Action::Literal(_) | Action::Size(..) => operands[0],
        });
    }
    values
}

fn apply<'a>(op: Op, dtypes: [DType; 2], operands: &[V<'a>], mask_size: usize) -> V<'a> {
    let mut operands = [0, 1, 2].map(|position: usize| operands[position.min(operands.len() - 1)]);
    if dtypes[0] == DType::Bool {
        let sizes = operands.iter().filter(|mask| mask.phase() != Phase::Row).map(|mask| mask.lane.size());
        let size = sizes.min_by_key(|size| size.ilog2().abs_diff(mask_size.ilog2())).unwrap_or(mask_size);
        operands = operands.map(|mask| mask.mask_of(size));
    }
    let [a, b, c] = operands;
    match dtypes[0].kind() {
        _ if op == Op::Select => c.mask_of(a.lane.size()).select(a, b),
        Kind::Bool => integers::on_bools(op, operands),
        Kind::Int => integers::apply(op, dtypes, operands),
        Kind::Float => floats::apply(op, dtypes[0], operands),
    }
}

fn combine<'a>(fold: &Fold, dtype: DType, total: &[V<'a>], next: &[V<'a>]) -> Fields<'a> {
    let size = total[0].lane.size();
    let value = if dtype == DType::Bool { next[0].mask_of(size) } else { next[0] };
    match fold {
        Fold::Op(op, _) => [apply(*op, [dtype; 2], &[total[0], value], size)].into_iter().collect(),
        Fold::Custom(combiner) => {
            let both = nodes(value.builder, combiner, &|index, _| [total[0], value][index])[combiner.outputs[0]];
            let both = if dtype == DType::Bool { both.mask_of(size) } else { both };
            let counts = next[1].mask_of(size);
            [counts.select(total[1].select(both, value), total[0]), total[1] | counts].into()
        }
    }
}

/// Lane `j` folds every 32nd element from `j` on. Then the upper half of the lanes joins the lower, until one is left.
fn along_row<'a>(fold: &Fold, dtype: DType, fields: &[V<'a>], mask_slot: usize) -> Fields<'a> {
    let (builder, size) = (fields[0].builder, fields[0].lane.size());
    let starts: Fields<'a> = fold.identity(dtype).into_iter().map(|value| constant(builder, value, size)).collect();
    let first = builder.lanes.borrow().accumulators.len();
    let each = |prim: fn(usize) -> Prim, phase| -> Fields<'a> {
        (first..).zip(&starts).map(|(index, start)| builder.step(prim(index), start.lane, &[], phase)).collect()
    };
    let nexts = combine(fold, dtype, &each(Prim::Running, Phase::Block), fields);
    let accumulators = starts.iter().zip(&nexts).map(|(start, next)| Accumulator { start: start.id, next: next.id });
    builder.lanes.borrow_mut().accumulators.extend(accumulators);

    let finish = Phase::Finish(FOLD_LANES);
    let counts = builder.step(Prim::Load(mask_slot), Lane::I8, &[], finish).extend(size, true);
    let mut totals: Fields<'a> =
        each(Prim::Total, finish).iter().zip(&starts).map(|(&total, &start)| counts.select(total, start)).collect();
    for level in 1..=FOLD_LANES.ilog2() {
        let upper =
            |total: &V<'a>| builder.step(Prim::UpperHalf, total.lane, &[total.id], Phase::Finish(FOLD_LANES >> level));
        totals = combine(fold, dtype, &totals, &totals.iter().map(upper).collect::<Fields<'a>>());
    }
    totals
}
