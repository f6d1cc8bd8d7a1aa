//! Runs a group of stages, one block at a time.

#![expect(unsafe_code, reason = "passes on its caller's promise about memory")]

use std::ops::ControlFlow::Continue;

use super::Group;
use crate::array::{Arena, Buffer};
use crate::error::{Result, error};
use crate::runtime::nest::{Axis, SharedBases};
use crate::runtime::threads::{for_each_chunk, made_once, threads_for};
use crate::runtime::{Bases, Control, Event, Knobs, Meter, Placement, PreparedStage, StageNest};

/// With fewer blocks than this for each, threads would wait for the last one. They then share each block's stages.
const BLOCKS_PER_THREAD: usize = 3;

/// Where an operand of one of the stages lies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Storage {
    /// In an array of the caller's, which these stages don't read again.
    Whole,
    /// In one that a later stage of the group reads.
    ReadAgain,
    /// In room for one block, which it shares with the operands of the same number. It is written before it is read.
    Local(usize),
}

struct Member {
    /// For a full block, and for the last one along the axis, if that is shorter.
    prepared: (PreparedStage, Option<PreparedStage>),
    /// For each operand, its offset in a thread's own arena, if it lies there.
    locals: Vec<Option<usize>>,
    /// How many tables it reads.
    tables: usize,
    /// The axes outside a block, and the one that it lies along.
    outer: Vec<Axis>,
    /// Whether its results will have left the cache before anything reads them.
    outlasts_cache: bool,
}

pub(crate) struct Blocks {
    members: Vec<Member>,
    /// The member that asks for the next block, and of which argument.
    reader: Option<(usize, u8)>,
    steps: usize,
    /// How many blocks there are along their axis, and in all.
    along: usize,
    count: usize,
    arena: Arena,
    /// The elements that all stages pass over in one step, and what the whole group touches and takes.
    elements_per_step: usize,
    bytes: usize,
    picoseconds: usize,
    /// What each step of its iterations adds to that.
    picoseconds_per_step: usize,
}

impl Blocks {
    /// `nests` are the group's own, and `storage` has a list for each.
    pub fn new(
        &Group { axis, steps, .. }: &Group,
        nests: &[StageNest],
        storage: &[Vec<Storage>],
        knobs: &Knobs,
    ) -> Self {
        let mut arena = Arena::default();
        let mut offsets = Vec::new();
        let mut members = Vec::new();
        let lengths: Vec<_> = nests[0].nest.axes[..=axis].iter().map(|axis| axis.length).collect();
        let rest = lengths[axis] % steps;
        for (whole, storage) in nests.iter().zip(storage) {
            let block = whole.part(axis, steps);
            let mut local = |(operand, storage): (usize, &Storage)| {
                let &Storage::Local(number) = storage else { return None };
                if offsets.len() == number {
                    offsets.push(arena.reserve(block.nest.reach(operand)));
                }
                Some(offsets[number])
            };
            members.push(Member {
                locals: storage.iter().enumerate().map(&mut local).collect(),
                prepared: (block.prepare(knobs), (rest > 0).then(|| whole.part(axis, rest).prepare(knobs))),
                tables: whole.loops.body.tables.len(),
                outer: whole.nest.axes[..=axis].to_vec(),
                outlasts_cache: whole.bytes() >= knobs.tuning.beyond_the_cache
                    && storage[whole.nest.arguments..].iter().all(|&storage| storage == Storage::Whole),
            });
        }
        let along = lengths[axis].div_ceil(steps);
        let picoseconds = |most_steps| {
            nests.iter().map(|nest| nest.loops.picoseconds(nest.elements(), most_steps)).fold(0, usize::saturating_add)
        };
        let bytes = nests.iter().map(StageNest::bytes).max().unwrap_or(0);
        // An array that has a good share of the bytes, and isn't in a thread's own room.
        let large_argument = |(member, (StageNest { nest, .. }, storage)): (usize, (&StageNest, &Vec<Storage>))| {
            let is_large =
                |&index: &usize| nest.reach(index) >= bytes / 4 && !matches!(storage[index], Storage::Local(_));
            Some((member, (0..nest.arguments).find(is_large)? as u8))
        };
        let reader = nests.iter().zip(storage).enumerate().rev().find_map(large_argument);
        Self {
            members,
            reader: reader.filter(|_| bytes >= knobs.tuning.beyond_the_cache / 2),
            steps,
            along,
            count: along * lengths[..axis].iter().product::<usize>(),
            arena,
            elements_per_step: nests.iter().map(|nest| nest.part(axis, 1).elements()).sum(),
            bytes,
            picoseconds: picoseconds(0),
            picoseconds_per_step: picoseconds(1) - picoseconds(0),
        }
    }

    /// # Safety
    ///
    /// There must be a base for each operand of each stage, in order, and so for the tables. All but the local ones must be as
    /// [`PreparedStage::run`] needs them for the whole stage. No result may overlap an array of another stage, unless
    /// it is the same array or lies exactly on it.
    pub unsafe fn run(&self, bases: &Bases<'_>, control: &Control<'_>) -> Result<()> {
        control.knobs.note(Event::Blocks);
        let iterating = self.picoseconds_per_step.saturating_mul(control.most_steps);
        let threads = threads_for(self.picoseconds.saturating_add(iterating), control);
        let shares_blocks = self.count >= BLOCKS_PER_THREAD * threads;
        let most_within = if shares_blocks { Some(1) } else { control.host.threads };
        let shared = SharedBases(bases);
        let meters = control.meters;
        let run_block = |room: &mut Option<Buffer>, number: usize, control: &Control<'_>| {
            let refusal = || error!(Memory, "there is no memory for a block of rows");
            let room = made_once(room, || self.arena.allocate().ok_or_else(refusal))?;
            let should_stop = || control.must_stop();
            let within = control.for_a_part(most_within, &should_stop);
            // SAFETY: each number is handed out once, and the room is this thread's own.
            unsafe { self.run_block(number, &shared, room.pointer(), within) }.map(Continue)
        };
        let run_all =
            || for_each_chunk(self.count, self.bytes, if shares_blocks { threads } else { 1 }, control, run_block);
        let whole = Meter::default();
        _ = Meter::timing(meters.first().map(|_| &whole), run_all)?;
        Meter::share_out(&whole, meters);
        Ok(())
    }

    /// Returns how many elements the stages passed over.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run). The block must be no other thread's, and `room` must be memory for the arena.
    unsafe fn run_block(
        &self,
        number: usize,
        bases: &SharedBases<'_>,
        room: *mut u8,
        control: Control<'_>,
    ) -> Result<usize> {
        let outside = number / self.along;
        let first_step = number % self.along * self.steps;
        let mut later_tables = bases.0.tables;
        let mut bases = bases.0.arrays.iter();
        let mut own = Bases::default();
        let mut steps = self.steps;
        for (position, Member { prepared, locals, tables, outer, outlasts_cache }) in self.members.iter().enumerate() {
            let Some((along, outer)) = outer.split_last() else { continue };
            (own.tables, later_tables) = later_tables.split_at(*tables);
            own.arrays.clear();
            for (operand, (local, base)) in locals.iter().zip(&mut bases).enumerate() {
                let mut offset = first_step as isize * along.strides[operand];
                let mut outside = outside;
                for axis in outer.iter().rev() {
                    offset += (outside % axis.length) as isize * axis.strides[operand];
                    outside /= axis.length;
                }
                own.arrays.push(local.map_or(base.offset(offset), |offset| room.wrapping_add(offset).into()));
            }
            steps = self.steps.min(along.length - first_step);
            let stage = prepared.1.as_ref().filter(|_| steps < self.steps).unwrap_or(&prepared.0);
            let repeats = if *outlasts_cache { self.count } else { 1 };
            let placement = Placement {
                repeats,
                reads_ahead: self.reader.filter(|&(member, _)| member == position).map(|(_, argument)| argument),
                ..Placement::ALONE
            };
            let meters = control.meters.get(position..=position).unwrap_or_default();
            let control = Control { meters, placement, ..control };
            // SAFETY: the bases lead to this block's part of each array, or to room for all that the stage reaches.
            // Every stage steps through an array in the same way, so other blocks touch other results.
            Meter::timing(meters.first(), || unsafe { stage.run(&mut own, &control) })?;
        }
        Ok(steps * self.elements_per_step)
    }
}
