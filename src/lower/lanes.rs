//! A loop as steps on lanes: what it loads, computes, carries and stores.

use std::fmt;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use smallvec::SmallVec;

use super::{Lane, Prim, SlotId, SlotType};
use crate::warning::Alarm;

/// How many totals a fold carries at once. It fixes a float reduction's bits, so it never depends on the CPU.
pub(crate) const FOLD_LANES: usize = 32;
/// The totals that a loop carries in a fold whose order makes no difference.
pub(crate) const LONG_FOLD_LANES: usize = 4 * FOLD_LANES;

/// When a step runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Phase {
    /// Before each row. All lanes are equal.
    Row,
    Block,
    /// Before a fold across rows goes on from stored totals.
    Resume,
    /// After a fold, on this many lanes.
    Finish(usize),
}

/// A step, and the lanes that it gives.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Step {
    pub prim: Prim,
    pub lane: Lane,
    pub args: SmallVec<[Value; 3]>,
    pub phase: Phase,
}

/// A value that a fold carries.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Carried {
    pub start: Value,
    /// What a fold across rows starts with instead, unless it starts at row 0.
    pub resumed: Option<Value>,
    pub next: Value,
}

/// The loop of an `iterate`. The steps that depend on its state are inside it, and all come before its last state.
#[derive(Debug)]
pub(crate) struct InnerLoop {
    /// The most rounds, which is a constant or a load.
    pub steps: Value,
    pub fields: Vec<StateField>,
    /// The mask of the lanes that aren't done.
    pub is_live: Value,
    /// The steps up to this one come before the test whether any lane is live.
    pub end_of_test: Value,
}

/// One field of an inner loop's state: at the start, as a round begins, as it ends, and after the last.
#[derive(Debug)]
pub(crate) struct StateField {
    pub start: Value,
    pub state: Value,
    pub next: Value,
    pub last: Value,
}

impl InnerLoop {
    /// The values that the loop itself reads or sets.
    pub fn roots(&self) -> impl Iterator<Item = Value> {
        self.fields.iter().flat_map(|field| [field.start, field.state, field.next, field.last]).chain([self.is_live])
    }
}

/// One loop as lane ops, with arguments before their users.
#[derive(Debug, Default)]
pub(crate) struct Lanes {
    pub slots: PrimaryMap<SlotId, SlotType>,
    pub steps: PrimaryMap<Value, Step>,
    /// Each result's slot and value. A fold along rows stores one element a row.
    pub stores: Vec<(SlotId, Value)>,
    /// Masks of the lanes that this tier can't compute.
    pub hard: Vec<Value>,
    /// Masks of the lanes in which a step has no answer.
    pub alarms: Vec<(Alarm, Value)>,
    pub accumulators: Vec<Carried>,
    pub inner_loops: Vec<InnerLoop>,
    /// How many lanes each accumulator has.
    pub fold_lanes: usize,
}

impl Lanes {
    /// Whether a value comes straight from memory, perhaps widened on the way, and so can wait for its first use.
    pub fn is_fetched(&self, value: Value) -> bool {
        match &self.steps[value] {
            Step { prim: Prim::Const(_), .. } => true,
            Step { phase: Phase::Row, .. } => false,
            Step { prim: Prim::Widen(_), args, .. } => matches!(self.steps[args[0]].prim, Prim::Load(_)),
            Step { prim, .. } => matches!(prim, Prim::Load(_)),
        }
    }

    /// The slot, lane type and phase of each load, needed or not.
    pub fn loads(&self) -> impl Iterator<Item = (SlotId, Lane, Phase)> {
        self.steps.values().filter_map(|step| match step.prim {
            Prim::Load(slot) => Some((slot, step.lane, step.phase)),
            _ => None,
        })
    }

    /// The slot and lane type of each load that moves along the row.
    pub fn block_loads(&self) -> impl Iterator<Item = (SlotId, Lane)> {
        self.loads().filter(|&(.., phase)| phase == Phase::Block).map(|(slot, lane, _)| (slot, lane))
    }

    /// The slot and lane type of each store.
    pub fn stored(&self) -> impl Iterator<Item = (SlotId, Lane)> {
        self.stores.iter().map(|&(slot, value)| (slot, self.steps[value].lane))
    }

    /// The values that the loop itself reads.
    pub fn roots(&self) -> impl Iterator<Item = Value> {
        let carried =
            self.accumulators.iter().flat_map(|total| [total.start, total.next].into_iter().chain(total.resumed));
        let tested = self.hard.iter().copied().chain(self.alarms.iter().map(|&(_, mask)| mask));
        let iterated = self.inner_loops.iter().flat_map(InnerLoop::roots);
        carried.chain(self.stores.iter().map(|&(_, value)| value)).chain(tested).chain(iterated)
    }

    /// The inner loop that each step is inside.
    pub fn inner_loop_of(&self) -> SecondaryMap<Value, Option<usize>> {
        let mut inner_loop_of = SecondaryMap::new();
        for (value, step) in self.steps.iter().filter(|_| !self.inner_loops.is_empty()) {
            inner_loop_of[value] = match step.prim {
                Prim::State(index, _) => Some(index),
                _ => step.args.iter().find_map(|&arg| inner_loop_of[arg]),
            };
        }
        inner_loop_of
    }

    /// Whether anything needs each step.
    pub fn needed(&self) -> SecondaryMap<Value, bool> {
        let mut needed = SecondaryMap::with_capacity(self.steps.len());
        self.roots().for_each(|value| needed[value] = true);
        for (value, step) in self.steps.iter().rev() {
            if needed[value] {
                step.args.iter().for_each(|&arg| needed[arg] = true);
            }
        }
        needed
    }
}

impl fmt::Display for Lanes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let needed = self.needed();
        for (value, step) in self.steps.iter().filter(|&(value, _)| needed[value]) {
            let what = match (step.prim, step.lane) {
                (Prim::Const(bits), Lane::F32) => format!("{:?}", f32::from_bits(bits as u32)),
                (Prim::Const(bits), Lane::F64) => format!("{:?}", f64::from_bits(bits)),
                (Prim::Const(bits), _) => format!("{bits:#x}"),
                (Prim::Fma { minus_product, minus_addend }, _) => {
                    format!("Fma({}{})", ['+', '-'][usize::from(minus_product)], ['+', '-'][usize::from(minus_addend)])
                }
                (Prim::Load(slot), _) => format!("Load({})", slot.as_u32()),
                (prim, _) => format!("{prim:?}"),
            };
            write!(f, "{:<10} {value}: {:?} = {what}", format!("{:?}", step.phase), step.lane)?;
            step.args.iter().try_for_each(|arg| write!(f, " {arg}"))?;
            writeln!(f)?;
        }
        for (index, Carried { start, resumed, next }) in self.accumulators.iter().enumerate() {
            let resumed = resumed.map_or_else(String::new, |value| format!(", or resumes as {value},"));
            writeln!(f, "accumulator {index} starts as {start}{resumed} and becomes {next}")?;
        }
        for (index, InnerLoop { steps, fields, is_live, .. }) in self.inner_loops.iter().enumerate() {
            writeln!(f, "inner loop {index} takes up to {steps} rounds, while any {is_live}")?;
            for StateField { start, state, next, .. } in fields {
                writeln!(f, "  {state} starts as {start} and becomes {next}")?;
            }
        }
        self.hard.iter().try_for_each(|mask| writeln!(f, "leave if any {mask}"))?;
        self.alarms.iter().try_for_each(|(alarm, mask)| writeln!(f, "raise {alarm:?} if any {mask}"))?;
        self.stores.iter().try_for_each(|(slot, value)| writeln!(f, "store {value} in {slot}"))
    }
}
