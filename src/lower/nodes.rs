//! Each node of a body as lane ops.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::builder::{Builder, V};
use super::{InnerLoop, Lane, Phase, Prim, SlotId, StateField, Tier, casts, floats, halves, integers, pairs, tables};
use crate::expr::{DType, Kind, Op, Scalar};
use crate::graph::{Action, Body, BodyId, Iteration, Node};
use crate::needed::needed;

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

/// Whether a node is a choice of which this tier computes only the second side, and leaves if a lane takes the first.
fn is_unlikely_choice(body: &Body, node: &Node<BodyId>, tier: Tier) -> bool {
    tier == Tier::Ordinary
        && node.action == Action::Op(Op::Select)
        && body.nodes[node.operands[2]].action == Action::Op(Op::Unlikely)
}

/// Whether this tier computes each node for these `outputs`. One that it doesn't mustn't make it leave either.
fn computed(body: &Body, outputs: &[BodyId], tier: Tier) -> SecondaryMap<BodyId, bool> {
    needed(body.nodes.keys(), outputs.iter().copied(), |id| {
        let node = &body.nodes[id];
        &node.operands[usize::from(is_unlikely_choice(body, node, tier))..]
    })
}

/// Where a body's arguments and tables come from.
pub(super) struct Leaves<'a, 'b> {
    /// Gives an argument by its number. A bool is best a mask whose lanes have the size that is passed second.
    pub argument: &'b dyn Fn(usize, usize) -> V<'a>,
    /// Loads an argument of bools as the bytes that they are stored in, if that can be done.
    pub stored_bools: &'b dyn Fn(usize) -> Option<V<'a>>,
    pub tables: &'b [SlotId],
}

/// The value of every node that this tier needs. That of a fold is its first operand's.
pub(super) fn nodes<'a>(builder: &'a Builder, body: &Body, leaves: &Leaves<'a, '_>) -> PrimaryMap<BodyId, V<'a>> {
    nodes_for(builder, body, &body.outputs, leaves)
}

/// Lowers the nodes for some of the body's `outputs`.
fn nodes_for<'a>(
    builder: &'a Builder,
    body: &Body,
    outputs: &[BodyId],
    leaves: &Leaves<'a, '_>,
) -> PrimaryMap<BodyId, V<'a>> {
    // The fields of each iteration so far. Each is a node of its own.
    let mut iterated = FxHashMap::default();
    let mut values = PrimaryMap::<BodyId, V<'a>>::with_capacity(body.nodes.len());
    let mask_sizes = mask_sizes(body);
    let is_computed = computed(body, outputs, builder.tier);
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
            _ if !is_computed[id] => operands[0],
            _ if is_unlikely_choice(body, node, builder.tier) => {
                operands[2].leave_if_any();
                operands[1]
            }
            Action::Cast => casts::cast(operands[0], dtype(0), node.dtype()),
            Action::Op(_) if let Some(bytes) = bytes[id] => truth_of(bytes, mask_size),
            Action::Op(op) => apply(*op, [dtype(0), dtype(1)], &operands, mask_size),
            Action::Lookup(lookup) => tables::look_up(*lookup, operands[0], dtype(0), operands[1], dtype(1)),
            Action::Iterate(iteration, field) => {
                let (.., tables) = iteration.split(&node.operands);
                let tables = tables.iter().filter_map(|&id| body.as_table(id)).map(|table| leaves.tables[table]);
                let lower = || iterate(builder, iteration, &operands, &tables.collect::<Vec<_>>());
                iterated.entry((iteration, &node.operands)).or_insert_with(lower)[*field]
            }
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

/// Adds an inner loop, and gives each field of its last state.
fn iterate<'a>(builder: &'a Builder, iteration: &Iteration, operands: &[V<'a>], tables: &[SlotId]) -> Vec<V<'a>> {
    let round = &iteration.round;
    let index = builder.lanes.borrow().inner_loops.len();
    let (steps, arguments, _) = iteration.split(operands);
    let is_uniform = arguments.iter().all(|argument| argument.phase() == Phase::Row);
    let phase = if is_uniform { Phase::Row } else { Phase::Block };
    let leaf = |prim, start: V<'a>| builder.step(prim, start.lane, &[], phase);
    let (starts, captures) = arguments.split_at(iteration.fields());
    let state = starts.iter().enumerate().map(|(field, &start)| leaf(Prim::State(index, field), start));
    let inputs: Vec<_> = state.chain(captures.iter().copied()).collect();
    let leaves = Leaves { argument: &|index, _| inputs[index], stored_bools: &|_| None, tables };

    let is_live = !nodes_for(builder, round, &[iteration.test()], &leaves)[iteration.test()];
    let end_of_test = builder.lanes.borrow().steps.last().map_or(is_live.id, |(value, _)| value);
    let values = builder.only_for(is_live, || nodes(builder, round, &leaves));
    let kept_or_next = |(&state, &output): (&V<'a>, &BodyId)| {
        let size = state.lane.size();
        let is_mask = round.nodes[output].dtype() == DType::Bool;
        state.unless(is_live.mask_of(size), if is_mask { values[output].mask_of(size) } else { values[output] })
    };
    let next: Vec<_> = inputs[..starts.len()].iter().zip(&round.outputs).map(kept_or_next).collect();

    let last: Vec<_> = (0..starts.len()).map(|field| leaf(Prim::LastState(index, field), starts[field])).collect();
    let field =
        |at: usize| StateField { start: starts[at].id, state: inputs[at].id, next: next[at].id, last: last[at].id };
    let fields = (0..starts.len()).map(field).collect();
    builder.lanes.borrow_mut().inner_loops.push(InnerLoop {
        steps: steps.id,
        fields,
        is_live: is_live.id,
        end_of_test,
    });
    last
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
