//! How many elements go through the loop together, and which constants stay in registers.
//!
//! Each lane op is issued for all of a group's registers before the next, so that they hide each other's latency. That
//! is worth more than the spills it causes, which are off the critical path. A short body is the exception: it takes
//! its block in smaller groups, one after another.

use cranelift_entity::SecondaryMap;

use super::Width;
use super::clif::{PackChain, PartOrder};
use crate::lower::{BlockSize, Lane, Lanes, Phase, Prim, Resize, Step, Value};

/// The registers that a value of the widest lane type takes.
pub(super) const INTERLEAVED: usize = 4;
/// The most elements in a block, which is also the most bytes that a map's block takes of one operand.
pub(crate) const LONGEST_BLOCK: usize = INTERLEAVED * Width::ALL[0].bytes();
/// A longer body is interleaved half as much, to stay in the processor's cache of decoded instructions.
const LONG_BODY: usize = 400;
/// The processor overlaps the groups of a body this short by itself, so they are made small enough to spill nothing.
const SHORT_BODY: usize = 32;
/// A body counts as short only while no more of the slow steps on floats wait for each other.
const SHORT_CHAIN: usize = 10;
/// The registers that are left for what is loaded on the way.
const SPARE_REGISTERS: usize = 2;

/// What reads a value last in each block. Later is greater.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum LastUse {
    #[default]
    Nothing,
    Step(Value),
    /// A store, or the next iteration.
    Loop,
}

pub(super) struct Schedule {
    pub width: Width,
    /// The elements that are interleaved.
    pub group: usize,
    /// The elements in an iteration: in a fold as many as it has lanes, and in a map mostly one group.
    pub block: usize,
    /// The bytes in the widest lane type.
    widest: usize,
    pub needed: SecondaryMap<Value, bool>,
    pub last_use: SecondaryMap<Value, LastUse>,
    pub inner_loop_of: SecondaryMap<Value, Option<usize>>,
    /// The constants that are loaded once, before the loop.
    pub hoisted: Vec<Value>,
    pub part_order: PartOrder,
    /// The integer packs that only another pack reads.
    only_packed: SecondaryMap<Value, bool>,
}

impl Schedule {
    pub fn new(lanes: &Lanes, width: Width, registers: usize, block_size: BlockSize, longest_block: usize) -> Self {
        let needed = lanes.needed();
        let in_block: Vec<_> =
            lanes.steps.keys().filter(|&value| needed[value] && lanes.steps[value].phase == Phase::Block).collect();
        let mut last_use = SecondaryMap::with_capacity(lanes.steps.len());
        let mut uses = SecondaryMap::<_, usize>::with_capacity(lanes.steps.len());
        for &value in &in_block {
            for &arg in &lanes.steps[value].args {
                last_use[arg] = LastUse::Step(value);
                uses[arg] += 1;
            }
        }
        let kept = lanes
            .stores
            .iter()
            .map(|&(_, value)| value)
            .chain(lanes.accumulators.iter().map(|accumulator| accumulator.next));
        // The next round reads again what an inner loop takes from outside.
        let inner_loop_of = lanes.inner_loop_of();
        let inside = in_block.iter().filter(|&&value| inner_loop_of[value].is_some());
        let invariant = inside.flat_map(|&value| &lanes.steps[value].args).filter(|&&arg| inner_loop_of[arg].is_none());
        let carried = lanes.inner_loops.iter().flat_map(|inner| &inner.fields).map(|field| field.next);
        kept.chain(invariant.copied()).chain(carried).for_each(|value| last_use[value] = LastUse::Loop);

        let size = |value: Value| lanes.steps[value].lane.size();
        // An operand that turns out not to be needed counts too, since the runtime buffers a block of each.
        let in_memory = lanes.block_loads().chain(lanes.stored()).map(|(_, lane)| lane.size());
        let widest = in_block.iter().copied().map(size).chain(in_memory).max().unwrap_or(1);
        // Only lanes of 8 and 16 bits may fill part of a register, and accumulators are never split within one.
        let narrowest_accumulator = lanes.accumulators.iter().map(|accumulator| size(accumulator.next)).min();
        let longest = if narrowest_accumulator.is_some() { lanes.fold_lanes } else { longest_block };
        let shortest = (width.bytes() / widest.min(narrowest_accumulator.unwrap_or(4)).min(4)).min(longest);

        let interleaved = match block_size {
            BlockSize::Short => 1,
            _ if in_block.len() > LONG_BODY => INTERLEAVED / 2,
            _ => INTERLEAVED,
        };
        // Whole complex numbers are only loaded and stored, and their parts do the work.
        let part_order = part_order(lanes, &in_block);
        let works_on_parts = part_order == PartOrder::Any && block_size == BlockSize::Usual && width == Width::Bits256;
        let in_inner_loops = in_block.iter().copied().filter(|&value| inner_loop_of[value].is_some()).map(size).max();
        let working = match in_inner_loops {
            // Each round waits for the one before, so it needs all the registers that there can be.
            Some(inner) => inner.max(widest / 2),
            None if works_on_parts && in_block.len() <= LONG_BODY / 4 => widest / 2,
            None => widest,
        };
        let full_group = interleaved * width.bytes() / working;
        let group = full_group.clamp(shortest, longest);
        let block = if narrowest_accumulator.is_some() { lanes.fold_lanes } else { group };
        let mut schedule = Self {
            width,
            group,
            block,
            widest,
            needed,
            last_use,
            inner_loop_of,
            hoisted: Vec::new(),
            part_order,
            only_packed: only_packed(lanes, &in_block),
        };

        let used_uniforms =
            lanes.steps.keys().filter(|&value| uses[value] > 0 && lanes.steps[value].phase == Phase::Row);
        let (mut constants, others): (Vec<_>, Vec<_>) =
            used_uniforms.partition(|&value| matches!(lanes.steps[value].prim, Prim::Const(_)));
        constants.sort_by_key(|&value| std::cmp::Reverse(uses[value]));
        // A map stores each group at once, so it must never leave, and must fill a register of each result. One that
        // divides takes half the block instead: with stores between its quotients it ran a third slower from memory.
        let divides = in_block.iter().any(|&value| matches!(lanes.steps[value].prim, Prim::Div | Prim::Sqrt));
        let narrowest_result = lanes.stored().map(|(_, lane)| lane.size()).min().unwrap_or(1);
        let least_group = match narrowest_accumulator {
            _ if !is_short(lanes, &in_block) || width == Width::Bits512 => group,
            Some(_) => shortest,
            None if divides => shortest.max(full_group / 2),
            None if lanes.hard.is_empty() => shortest.max(width.bytes() / narrowest_result),
            None => group,
        };
        let uniforms = constants.len() + others.len();
        while schedule.group > least_group
            && schedule.pressure(lanes, &in_block) + uniforms + SPARE_REGISTERS > registers
        {
            schedule.group /= 2;
        }
        if divides && narrowest_accumulator.is_none() {
            schedule.block = schedule.group;
        }
        constants
            .truncate(registers.saturating_sub(schedule.pressure(lanes, &in_block) + others.len() + SPARE_REGISTERS));
        schedule.hoisted = constants;
        schedule
    }

    /// How many registers of the widest lane type a block is.
    pub fn unroll(&self) -> usize {
        (self.block * self.widest).div_ceil(self.width.bytes())
    }

    /// How many registers hold `count` lanes.
    pub fn registers(&self, lane: Lane, count: usize) -> usize {
        (count * lane.size()).div_ceil(self.width.bytes())
    }

    pub fn pack_chain(&self, lanes: &Lanes, pack: Value) -> PackChain {
        let source = |&pack: &Value| Some(lanes.steps[pack].args[0]).filter(|&source| self.only_packed[source]);
        let earlier = std::iter::successors(source(&pack), source).count() as u32;
        PackChain { earlier, is_last: !self.only_packed[pack] }
    }

    /// The most registers that a group's values take at once.
    fn pressure(&self, lanes: &Lanes, in_block: &[Value]) -> usize {
        let weight = |value: Value| self.registers(lanes.steps[value].lane, self.group);
        let idle = |next: Value| self.registers(lanes.steps[next].lane, lanes.fold_lanes).saturating_sub(weight(next));
        let mut live: usize = lanes.accumulators.iter().map(|accumulator| idle(accumulator.next)).sum();
        let mut is_live = SecondaryMap::<_, bool>::with_capacity(lanes.steps.len());
        let mut most = live;
        for &value in in_block.iter().filter(|&&value| !lanes.is_fetched(value)) {
            // What is fetched counts from its first use.
            for &arg in lanes.steps[value].args.iter().filter(|&&arg| lanes.steps[arg].phase == Phase::Block) {
                let stays = self.last_use[arg] > LastUse::Step(value);
                match (std::mem::replace(&mut is_live[arg], stays), stays) {
                    (false, true) => live += weight(arg),
                    (true, false) => live -= weight(arg),
                    _ => {}
                }
            }
            is_live[value] = self.last_use[value] > LastUse::Step(value);
            live += if is_live[value] { weight(value) } else { 0 };
            most = most.max(live);
        }
        most + usize::from(!lanes.hard.is_empty()) + usize::from(!lanes.alarms.is_empty())
    }
}

fn is_short(lanes: &Lanes, in_block: &[Value]) -> bool {
    let mut chains = SecondaryMap::<Value, usize>::new();
    for &value in in_block {
        let step = &lanes.steps[value];
        let before = step.args.iter().map(|&arg| chains[arg]).max();
        chains[value] = before.map_or(0, |before| before + usize::from(step.lane.is_float()));
    }
    lanes.inner_loops.is_empty() && in_block.len() <= SHORT_BODY && chains.values().all(|&chain| chain <= SHORT_CHAIN)
}

/// The order makes no difference to a map that loads and stores only complex numbers, and resizes nothing.
fn part_order(lanes: &Lanes, in_block: &[Value]) -> PartOrder {
    let Some((_, pair)) = lanes.stored().next() else { return PartOrder::AsInMemory };
    let keeps_any_order = |&value: &Value| {
        let Step { prim, lane, .. } = lanes.steps[value];
        match prim {
            Prim::Load(_) | Prim::Join => lane.size() == pair.size(),
            Prim::Widen(_) | Prim::Narrow(_) | Prim::Running(_) => false,
            _ => 2 * lane.size() == pair.size(),
        }
    };
    let is_joined = |&(_, value): &(_, Value)| lanes.steps[value].prim == Prim::Join && lanes.steps[value].lane == pair;
    let is_free = lanes.stores.iter().all(is_joined) && in_block.iter().all(keeps_any_order);
    if is_free && lanes.accumulators.is_empty() { PartOrder::Any } else { PartOrder::AsInMemory }
}

fn only_packed(lanes: &Lanes, in_block: &[Value]) -> SecondaryMap<Value, bool> {
    let is_pack = |value: Value| matches!(lanes.steps[value].prim, Prim::Narrow(Resize::Signed | Resize::Unsigned));
    let mut only_packed = SecondaryMap::new();
    for &value in in_block {
        only_packed[value] = is_pack(value);
        lanes.steps[value].args.iter().for_each(|&arg| only_packed[arg] &= is_pack(value));
    }
    lanes.roots().for_each(|value| only_packed[value] = false);
    only_packed
}

/// Whether a loop does so little for each byte that it moves that it waits for the cache at any width. On arrays beyond
/// L2, such loops measured 5 to 25% slower at 512 bits than at 256, on Ice Lake and on Zen 5 alike.
pub(super) fn is_light(lanes: &Lanes) -> bool {
    /// The operations for each vector that is loaded or stored, from which 512 bits are quicker.
    const BUSY_MAP: f64 = 3.5;
    /// A fold's tree fixes where its blocks start, so its 512-bit loads mostly straddle two cache lines.
    const BUSY_FOLD: f64 = 4.0;
    const DIVISION: usize = 8;
    let needed = lanes.needed();
    let work = |(value, step): (Value, &Step)| match step.prim {
        _ if !needed[value] || step.phase != Phase::Block || step.args.is_empty() => 0,
        Prim::Div | Prim::Sqrt | Prim::Gather { .. } => DIVISION * step.lane.size(),
        // Two conversions and a join, or else a pack and a permutation.
        Prim::Narrow(Resize::Float | Resize::Integer | Resize::Half) => 3 * step.lane.size(),
        Prim::Narrow(_) | Prim::Part(_) | Prim::Join => 2 * step.lane.size(),
        _ => step.lane.size(),
    };
    let worked: usize = lanes.steps.iter().map(work).sum();
    // A fold that carries positions selects for each element, which mask registers make far cheaper.
    let carries_positions = lanes.accumulators.iter().any(|total| lanes.steps[total.next].prim == Prim::Select);
    if carries_positions || !lanes.inner_loops.is_empty() {
        return false;
    }
    let moved: usize = lanes.slots.values().map(|slot| slot.column_stride()).sum();
    (worked as f64) < moved as f64 * if lanes.accumulators.is_empty() { BUSY_MAP } else { BUSY_FOLD }
}
