//! Each node of a body as lane ops.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use smallvec::SmallVec;

use super::builder::{Builder, V};
use super::{Lane, Phase, Prim, SlotId, casts, floats, halves, integers, pairs, tables};
use crate::expr::{DType, Kind, Op, Scalar};
use crate::graph::{Action, Body, BodyId, Node};

pub(super) fn load(builder: &Builder, slot: SlotId, dtype: DType, phase: Phase, mask_size: usize) -> V<'_> {
    let lane = if dtype.is_half() { Lane::I16 } else { casts::lane_of(dtype) };
    let stored = builder.step(Prim::Load(slot), lane, &[], phase);
    if dtype == DType::Bool { truth_of(stored, mask_size) } else { halves::decode(stored, dtype) }
}

fn truth_of(bytes: V<'_>, mask_size: usize) -> V<'_> {
    !bytes.extend(mask_size, false).eq(0)
}

pub(super) fn constant(builder: &Builder, value: Scalar, mask_size: usize) -> V<'_> {
    let dtype = value.dtype();
    match dtype.kind() {
        Kind::Bool => builder.constant(Lane::int(mask_size), value.word().wrapping_neg()),
        Kind::Float if dtype.is_half() => builder.constant(Lane::F32, value.cast(DType::F32).word()),
        Kind::Complex => unreachable!("typing left the complex constant {value}"),
        _ => builder.constant(casts::lane_of(dtype), value.word()),
    }
}

/// The lane size that each bool is last asked for in, so that masks are resized as seldom as possible.
fn mask_sizes(body: &Body) -> SecondaryMap<BodyId, usize> {
    let mut sizes = SecondaryMap::with_default(1);
    for (id, node) in body.nodes.iter().rev() {
        // A complex number fills 16 bytes, and no mask does.
        let size = if node.dtype() == DType::Bool { sizes[id] } else { casts::lane_of(node.dtype()).size().min(8) };
        node.operands.iter().for_each(|&operand| sizes[operand] = size);
    }
    sizes
}

/// Where a body's arguments and tables come from.
pub(super) struct Leaves<'a, 'b> {
    /// Gives an argument by its number. A bool is best a mask whose lanes have the size that is passed second.
    pub argument: &'b dyn Fn(usize, usize) -> V<'a>,
    /// Loads an argument of bools as the bytes that they are stored in, if that can be done.
    pub stored_bools: &'b dyn Fn(usize) -> Option<V<'a>>,
    pub tables: &'b [SlotId],
}

/// The value of every node. That of a fold is its first operand's.
pub(super) fn nodes<'a>(builder: &'a Builder, body: &Body, leaves: &Leaves<'a, '_>) -> PrimaryMap<BodyId, V<'a>> {
    let mut values = PrimaryMap::<BodyId, V<'a>>::with_capacity(body.nodes.len());
    let mask_sizes = mask_sizes(body);
    // Bools that come from memory are joined as they lie there, and only then widened and tested.
    let mut bytes = SecondaryMap::<BodyId, Option<V<'a>>>::new();
    for (id, node) in &body.nodes {
        let mask_size = mask_sizes[id];
        bytes[id] = match (&node.action, &node.operands[..]) {
            (&Action::Input(index), _) if node.dtype() == DType::Bool => (leaves.stored_bools)(index),
            (Action::Op(Op::And | Op::BitwiseAnd), &[a, b]) => {
                bytes[a].zip(bytes[b]).map(|(a, b)| a.binary(Prim::MinUnsigned, b))
            }
            _ => None,
        };
        let Node { action, operands, .. } = node;
        let dtype = |position: usize| body.nodes[operands[position.min(operands.len() - 1)]].dtype();
        let operands: SmallVec<[_; 3]> = operands.iter().map(|&operand| values[operand]).collect();
        values.push(match action {
            Action::Input(index) => (leaves.argument)(*index, mask_size),
            Action::TableArgument(table) => {
                builder.step(Prim::Field(leaves.tables[*table], 0), Lane::I64, &[], Phase::Row)
            }
            Action::Const(value) => constant(builder, *value, mask_size),
            Action::Cast => casts::cast(operands[0], dtype(0), node.dtype()),
            Action::Op(_) if let Some(bytes) = bytes[id] => truth_of(bytes, mask_size),
            Action::Op(op) => apply(*op, [dtype(0), dtype(1)], &operands, mask_size),
            Action::Lookup(lookup) => tables::look_up(*lookup, operands[0], dtype(0), operands[1], dtype(1)),
            Action::Alarm(alarm) => {
                operands[1].raise_if_any(*alarm);
                operands[0]
            }
            Action::Fold(_) => operands[0],
            _ => unreachable!("a body holds {node:?}"),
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
    match dtypes[0].kind() {
        Kind::Bool => integers::on_bools(op, operands),
        Kind::Int => integers::apply(op, dtypes, operands),
        Kind::Float => floats::apply(op, dtypes[0], operands),
        Kind::Complex => pairs::split(operands[0])[usize::from(op == Op::Imag)],
        Kind::Date | Kind::Duration => unreachable!("typing gave {} operands to {op:?}", dtypes[0]),
    }
}
