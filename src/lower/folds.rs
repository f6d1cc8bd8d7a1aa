//! Reductions as accumulators, along a row or across rows.

use smallvec::{SmallVec, smallvec};

use super::builder::V;
use super::nodes::{Leaves, constant, load, nodes};
use super::{Carried, Lane, Phase, Prim, SlotId, Tier, casts, pairs};
use crate::expr::DType;
use crate::graph::{Accumulator, Body, Rules};

/// The fields of an accumulator's state, or of an element.
pub(super) type Fields<'a> = SmallVec<[V<'a>; 2]>;

/// The fields that carry these operands or results of a fold.
pub(super) fn unpack<'a>(dtype: DType, values: Fields<'a>) -> Fields<'a> {
    if dtype.is_complex() { pairs::split(values[0]).into() } else { values }
}

/// The results that these fields carry.
pub(super) fn pack<'a>(dtype: DType, fields: Fields<'a>) -> Fields<'a> {
    if dtype.is_complex() { smallvec![pairs::join([fields[0], fields[1]])] } else { fields }
}

/// The rules for a loop of this tier, and the field in which they can't take a NaN.
fn rules_for(accumulator: &Accumulator, tier: Tier) -> (&Rules, Option<usize>) {
    match &accumulator.without_nans {
        Some((rules, field)) if tier == Tier::Ordinary => (rules, Some(*field)),
        _ => (&accumulator.rules, None),
    }
}

/// The state that a rule makes of a `state` and an `element`. Bools are masks as wide as the first field.
fn apply<'a>(rule: &Body, state: &[V<'a>], element: &[V<'a>]) -> Fields<'a> {
    let size = state[0].lane.size();
    let fitted = |value: V<'a>, dtype: DType| if dtype == DType::Bool { value.mask_of(size) } else { value };
    let fields = [state, element].concat();
    let argument = |index: usize, _| fitted(fields[index], rule.arguments[index]);
    let values = nodes(state[0].builder, rule, &Leaves { argument: &argument, stored_bools: &|_| None, tables: &[] });
    rule.outputs.iter().map(|&id| fitted(values[id], rule.nodes[id].dtype())).collect()
}

/// Has the loop carry each field, and returns their starts and their totals. `resumed` may be empty.
fn accumulate<'a>(accumulator: &Accumulator, element: &[V<'a>], resumed: &[V<'a>]) -> [Fields<'a>; 2] {
    let builder = element[0].builder;
    let size = element[0].lane.size();
    let starts: Fields<'a> = accumulator.start.iter().map(|&value| constant(builder, value, size)).collect();
    let first = builder.lanes.borrow().accumulators.len();
    let each = |prim: fn(usize) -> Prim, phase| -> Fields<'a> {
        (first..).zip(&starts).map(|(index, start)| builder.step(prim(index), start.lane, &[], phase)).collect()
    };
    let running = each(Prim::Running, Phase::Block);
    let (rules, without_nans) = rules_for(accumulator, element[0].tier());
    if let Some(field) = without_nans {
        element[field].is_nan().leave_if_any();
    }
    let nexts = apply(&rules.step, &running, element);
    let carried = |field: usize| Carried {
        start: starts[field].id,
        resumed: resumed.get(field).map(|value| value.id),
        next: nexts[field].id,
    };
    builder.lanes.borrow_mut().accumulators.extend((0..starts.len()).map(carried));
    let totals = each(Prim::Total, Phase::Finish(builder.fold_lanes()));
    [starts, totals]
}

/// Each lane folds its column. Its results lie in `slots`, and have these `dtypes`.
pub(super) fn across_rows<'a>(
    accumulator: &Accumulator,
    element: &[V<'a>],
    slots: &[SlotId],
    dtypes: &[DType],
) -> Fields<'a> {
    let resume = |(&slot, &dtype)| load(element[0].builder, slot, dtype, Phase::Resume, element[0].lane.size());
    let stored = unpack(dtypes[0], slots.iter().zip(dtypes).map(resume).collect());
    let [_, totals] = accumulate(accumulator, element, &stored);
    totals
}

/// Lane `j` folds every 32nd element from `j` on. Then the upper half of the lanes joins the lower, until one is left.
///
/// The lanes are carried by one accumulator, and joined by another, whose first field may be wider.
pub(super) fn along_row<'a>(
    [carrying, joining]: [&Accumulator; 2],
    element: &[V<'a>],
    mask_slot: Option<SlotId>,
) -> Fields<'a> {
    let builder = element[0].builder;
    let [starts, mut totals] = accumulate(carrying, element, &[]);
    if let Some(slot) = mask_slot {
        let bytes = builder.step(Prim::Load(slot), Lane::I8, &[], Phase::Finish(builder.fold_lanes()));
        let counts = bytes.extend(element[0].lane.size(), true);
        totals = totals.iter().zip(&starts).map(|(&total, &start)| counts.select(total, start)).collect();
    }
    totals[0] = casts::cast(totals[0], carrying.start[0].dtype(), joining.start[0].dtype());
    let (rules, _) = rules_for(joining, element[0].tier());
    for level in 1..=builder.fold_lanes().ilog2() {
        let upper = |total: &V<'a>| {
            builder.step(Prim::UpperHalf, total.lane, &[total.id], Phase::Finish(builder.fold_lanes() >> level))
        };
        totals = apply(&rules.merge, &totals, &totals.iter().map(upper).collect::<Fields<'a>>());
    }
    totals
}
