//! A whole body as lane ops: its loads, its nodes, its folds and its stores.

use super::builder::Builder;
use super::folds::{Fields, across_rows, along_row};
use super::nodes::{load, nodes};
use super::specialise::specialise;
use super::{Lanes, Mode, Phase, Variant, halves};
use crate::expr::DType;
use crate::graph::{Action, Body};

/// The slots are the body's arguments, then its results.
pub(crate) fn lower(body: &Body, variant: Variant, avx2: bool) -> Lanes {
    let (builder, dtypes) = (Builder::new(variant.tier, avx2), body.results());
    let body = specialise(body, variant);
    let values = nodes(&builder, &body, &|slot, mask_size| {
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
            Mode::AlongRows => {
                along_row(fold, [dtype, dtypes[results.len()]], &fields, body.arguments.len() + dtypes.len())
            }
            _ => across_rows(fold, dtype, &fields, body.arguments.len() + results.len()),
        });
    }
    let stored = results.into_iter().zip(dtypes).map(|(value, dtype)| match dtype {
        DType::Bool => (value.mask_of(1) & 1).id,
        _ => halves::encode(value, dtype).id,
    });
    let stores = (body.arguments.len()..).zip(stored).collect();
    Lanes { stores, ..builder.lanes.into_inner() }
}
