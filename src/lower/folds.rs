//! Reductions as accumulators, along a row or across rows.

use smallvec::{SmallVec, smallvec};

use super::builder::V;
use super::nodes::{apply, constant, load, nodes};
use super::{Accumulator, Lane, Phase, Prim, SlotId, Tier, casts, pairs};
use crate::expr::{DType, Op};
use crate::graph::{Contest, Fold};

/// A fold's value, then for the user's combiner a mask of the lanes that have one. A complex value is its two parts.
/// A position comes with its key.
pub(super) type Fields<'a> = SmallVec<[V<'a>; 2]>;

/// The fields that carry these operands or results of a fold.
pub(super) fn unpack<'a>(dtype: DType, values: Fields<'a>) -> Fields<'a> {
    if dtype.is_complex() { pairs::split(values[0]).into() } else { values }
}

/// The results that these fields carry.
pub(super) fn pack<'a>(dtype: DType, fields: Fields<'a>) -> Fields<'a> {
    if dtype.is_complex() { smallvec![pairs::join([fields[0], fields[1]])] } else { fields }
}

fn combine<'a>(fold: &Fold, dtype: DType, total: &[V<'a>], next: &[V<'a>]) -> Fields<'a> {
    let size = total[0].lane.size();
    let value = if dtype == DType::Bool { next[0].mask_of(size) } else { next[0] };
    match fold {
        // Minding NaNs would double the time from one total to the next.
        Fold::Op(op @ (Op::Maximum | Op::Minimum), _) if dtype.is_float() && value.tier() == Tier::Ordinary => {
            if !matches!(value.phase(), Phase::Finish(_)) {
                value.is_nan().leave_if_any();
            }
            [if *op == Op::Maximum { value.max(total[0]) } else { value.min(total[0]) }].into_iter().collect()
        }
        Fold::Op(..) if dtype.is_complex() => pairs::product([total[0], total[1]], [next[0], next[1]]).into(),
        Fold::Op(op, _) => [apply(*op, [dtype; 2], &[total[0], value], size)].into_iter().collect(),
        Fold::Custom(combiner) => {
            let both =
                nodes(value.builder, combiner, &|index, _| [total[0], value][index], &|_| None)[combiner.outputs[0]];
            let both = if dtype == DType::Bool { both.mask_of(size) } else { both };
            let counts = next[1].mask_of(size);
            [counts.select(total[1].select(both, value), total[0]), total[1] | counts].into()
        }
        Fold::Position(contest) => better_of(*contest, [total[0], total[1]], [next[0], next[1]]).into(),
    }
}

/// Each side is a position and its key.
fn better_of<'a>(contest: Contest, [held_at, held]: [V<'a>; 2], [at, key]: [V<'a>; 2]) -> [V<'a>; 2] {
    let is_finishing = matches!(key.phase(), Phase::Finish(_));
    let (low, high) = if contest.wants_least() { (key, held) } else { (held, key) };
    let minds_nans = key.lane.is_float() && (contest.skips_nans() || key.tier() != Tier::Ordinary);
    if key.lane.is_float() && !minds_nans && !is_finishing {
        key.is_nan().leave_if_any();
    }
    let (mut wins, mut ties) = (low.lt(high), key.eq(held));
    if contest.skips_nans() {
        wins = !high.le(low) & key.eq(key);
    } else if minds_nans {
        (wins, ties) = (!high.le(low) & held.eq(held), ties | key.is_nan() & held.is_nan());
    }
    // This keeps the comparison off the path from one key to the next.
    let best = match (minds_nans, contest.wants_least()) {
        (true, _) => wins.select(key, held),
        (false, true) => key.min(held),
        (false, false) => key.max(held),
    };
    if is_finishing || !contest.is_in_order {
        wins = wins | ties & at.lt(held_at);
    }
    [wins.select(at, held_at), best]
}

/// Gives each field an accumulator, and returns their starts and their totals. `resumed` may be empty.
fn accumulate<'a>(fold: &Fold, dtype: DType, fields: &[V<'a>], resumed: &[V<'a>]) -> [Fields<'a>; 2] {
    let (builder, size) = (fields[0].builder, fields[0].lane.size());
    let starts: Fields<'a> = fold.identity(dtype).into_iter().map(|value| constant(builder, value, size)).collect();
    let first = builder.lanes.borrow().accumulators.len();
    let each = |prim: fn(usize) -> Prim, phase| -> Fields<'a> {
        (first..).zip(&starts).map(|(index, start)| builder.step(prim(index), start.lane, &[], phase)).collect()
    };
    let nexts = combine(fold, dtype, &each(Prim::Running, Phase::Block), fields);
    let accumulator = |field: usize| Accumulator {
        start: starts[field].id,
        resumed: resumed.get(field).map(|value| value.id),
        next: nexts[field].id,
    };
    builder.lanes.borrow_mut().accumulators.extend((0..starts.len()).map(accumulator));
    let totals = each(Prim::Total, Phase::Finish(builder.fold_lanes()));
    [starts, totals]
}

/// Each lane folds its column. Its results lie in `slots`.
pub(super) fn across_rows<'a>(fold: &Fold, dtype: DType, fields: &[V<'a>], slots: &[SlotId]) -> Fields<'a> {
    let (builder, size) = (fields[0].builder, fields[0].lane.size());
    let second = if let Fold::Position(contest) = fold { contest.worst.dtype() } else { DType::Bool };
    let slots = slots.iter().copied().zip([dtype, second]);
    let stored: Fields<'a> = slots.map(|(slot, dtype)| load(builder, slot, dtype, Phase::Resume, size)).collect();
    let [_, totals] = accumulate(fold, dtype, fields, &unpack(dtype, stored));
    totals
}

/// Lane `j` folds every 32nd element from `j` on. Then the upper half of the lanes joins the lower, until one is left.
///
/// The lanes are `carried` in one dtype, and joined in another.
pub(super) fn along_row<'a>(
    fold: &Fold,
    [carried, dtype]: [DType; 2],
    fields: &[V<'a>],
    mask_slot: Option<SlotId>,
) -> Fields<'a> {
    let (builder, size) = (fields[0].builder, fields[0].lane.size());
    let [starts, mut totals] = accumulate(fold, carried, fields, &[]);
    if let Some(slot) = mask_slot {
        let counts =
            builder.step(Prim::Load(slot), Lane::I8, &[], Phase::Finish(builder.fold_lanes())).extend(size, true);
        totals = totals.iter().zip(&starts).map(|(&total, &start)| counts.select(total, start)).collect();
    }
    totals[0] = casts::cast(totals[0], carried, dtype);
    for level in 1..=builder.fold_lanes().ilog2() {
        let upper = |total: &V<'a>| {
            builder.step(Prim::UpperHalf, total.lane, &[total.id], Phase::Finish(builder.fold_lanes() >> level))
        };
        totals = combine(fold, dtype, &totals, &totals.iter().map(upper).collect::<Fields<'a>>());
    }
    totals
}
