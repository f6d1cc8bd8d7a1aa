//! A whole body as lane ops: its slots, its loads, its nodes, its folds and its stores.

use super::bitwise::join_bitwise_pairs;
use super::builder::Builder;
use super::folds::{across_rows, along_row, pack, unpack};
use super::nodes::{load, nodes};
use super::specialise::specialise;
use super::{Features, Lane, Lanes, Mode, Phase, Prim, Role, SlotType, Variant, halves};
use crate::expr::DType;
use crate::graph::{Action, Body};

pub(crate) fn lower(body: &Body, variant: Variant, features: Features) -> Lanes {
    let builder = Builder::new(variant, features);
    let dtypes = body.results();
    let is_along_rows = variant.mode == Mode::AlongRows;

    let tables: Vec<_> = body.lookups().map(|(_, table)| table).collect();
    let argument_slot = |(index, dtype): (usize, &DType)| match tables.contains(&index) {
        true => builder.slot(SlotType::TABLE.role, SlotType::TABLE.size.into()),
        false => builder.slot(if variant.is_uniform(index) { Role::Uniform } else { Role::Argument }, dtype.size()),
    };
    let result_slot =
        |dtype: &DType| builder.slot(if is_along_rows { Role::Total } else { Role::Result }, dtype.size());
    let argument_slots: Vec<_> = body.arguments.iter().enumerate().map(argument_slot).collect();
    let result_slots: Vec<_> = dtypes.iter().map(result_slot).collect();
    let mask_slot = variant.masked.then(|| builder.slot(Role::LaneMask, 1));

    let body = specialise(body, variant);
    let argument = |index: usize, mask_size| {
        if tables.contains(&index) {
            return builder.step(Prim::Field(argument_slots[index], 0), Lane::I64, &[], Phase::Row);
        }
        let phase = if variant.is_uniform(index) { Phase::Row } else { Phase::Block };
        load(&builder, argument_slots[index], body.arguments[index], phase, mask_size)
    };
    let bytes_of_argument = |index: usize| {
        let is_loaded = !variant.is_uniform(index) && !tables.contains(&index);
        is_loaded.then(|| load(&builder, argument_slots[index], DType::U8, Phase::Block, 1))
    };
    let values = nodes(&builder, &body, &argument, &bytes_of_argument);

    let mut results = Vec::new();
    for &id in &body.outputs {
        let node = &body.nodes[id];
        let Action::Reduce(reduce) = &node.action else {
            results.push(values[id]);
            continue;
        };
        let fields = unpack(node.dtype(), node.operands.iter().map(|&operand| values[operand]).collect());
        let first = results.len();
        let totals = match is_along_rows {
            true => along_row(&reduce.fold, [node.dtype(), dtypes[first]], &fields, mask_slot),
            false => across_rows(&reduce.fold, node.dtype(), &fields, &result_slots[first..][..node.operands.len()]),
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
