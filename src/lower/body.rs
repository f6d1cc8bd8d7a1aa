//! A whole body as lane ops: its slots, its loads, its nodes, its folds and its stores.

use super::bitwise::join_bitwise_pairs;
use super::builder::Builder;
use super::folds::{across_rows, along_row, pack, unpack};
use super::nodes::{Leaves, load, nodes};
use super::specialise::specialise;
use super::{Features, Lanes, Mode, Phase, Role, SlotType, Variant, halves};
use crate::expr::DType;
use crate::graph::{Action, Body};

pub(crate) fn lower(body: &Body, variant: Variant, features: Features) -> Lanes {
    let builder = Builder::new(variant, features);
    let dtypes = body.results();
    let is_along_rows = variant.mode == Mode::AlongRows;
    let has_single_results = is_along_rows || variant.mode == Mode::Recurrence;

    let argument_slot = |(index, dtype): (usize, &DType)| {
        builder.slot(if variant.is_uniform(index) { Role::Uniform } else { Role::Argument }, dtype.size())
    };
    let result_slot =
        |dtype: &DType| builder.slot(if has_single_results { Role::Total } else { Role::Result }, dtype.size());
    let argument_slots: Vec<_> = body.arguments.iter().enumerate().map(argument_slot).collect();
    let result_slots: Vec<_> = dtypes.iter().map(result_slot).collect();
    let mask_slot = variant.masked.then(|| builder.slot(Role::LaneMask, 1));
    let table_slot = |_| builder.slot(SlotType::TABLE.role, SlotType::TABLE.size.into());
    let table_slots: Vec<_> = body.tables.iter().map(table_slot).collect();

    let body = specialise(body, variant);
    let leaves = Leaves {
        argument: &|index, mask_size| {
            let phase = if variant.is_uniform(index) { Phase::Row } else { Phase::Block };
            load(&builder, argument_slots[index], body.arguments[index], phase, mask_size)
        },
        stored_bools: &|index| {
            (!variant.is_uniform(index)).then(|| load(&builder, argument_slots[index], DType::U8, Phase::Block, 1))
        },
        tables: &table_slots,
    };
    let values = nodes(&builder, &body, &leaves);

    let mut results = Vec::new();
    for &id in &body.outputs {
        let node = &body.nodes[id];
        let Action::Fold(fold) = &node.action else {
            results.push(values[id]);
            continue;
        };
        let element = unpack(node.dtype(), node.operands.iter().map(|&operand| values[operand]).collect());
        let accumulator = fold.accumulator(node.dtype());
        let own = results.len()..results.len() + node.operands.len();
        let totals = match is_along_rows {
            true => along_row([&accumulator, &fold.accumulator(dtypes[own.start])], &element, mask_slot),
            false => across_rows(&accumulator, &element, &result_slots[own.clone()], &dtypes[own]),
        };
        results.extend(pack(node.dtype(), totals));
    }

    let stored = results.into_iter().zip(dtypes).map(|(value, dtype)| match dtype == DType::Bool {
        true => (value.mask_of(1) & 1).id,
        false => halves::encode(value, dtype).id,
    });
    let stores = result_slots.into_iter().zip(stored).collect();
    let mut lanes = Lanes { stores, ..builder.lanes.into_inner() };
    if features.avx512 {
        join_bitwise_pairs(&mut lanes);
    }
    lanes
}
