//! A call's stages as sections that run one after another: a stage on its own, one of its cells, or several
//! stages block by block.

#![expect(unsafe_code, reason = "passes on its caller's promise about memory")]

use std::ops::Range;

use cranelift_entity::SecondaryMap;

use super::hazards::Hazards;
use crate::error::Result;
use crate::fusion::{Place, Stage, TableId, TemporaryId};
use crate::runtime::{
    Bases, Blocks, Control, Event, Knobs, Meter, Placement, PreparedStage, StageNest, Storage, find_groups,
};

pub(super) struct Section {
    pub stages: Range<usize>,
    /// The place of each operand of each stage. `None` if the section has room of its own for it.
    pub places: Vec<Option<Place>>,
    /// The tables of each stage.
    pub tables: Vec<TableId>,
    /// The arrays that its tables and its derived operands lie in.
    pub roots: Vec<Place>,
    /// Large sections go forward and backward by turns, so that each starts on what the last one left in the cache.
    goes_backward: bool,
    work: Work,
}

#[expect(clippy::large_enum_variant, reason = "a single stage is the common case")]
enum Work {
    Stage(PreparedStage),
    Blocks(Blocks),
}

/// Cuts the stages into sections. A stage that has any `cells` gets a section for each, in place of its own nest.
pub(super) fn sections(
    stages: &[Stage],
    nests: &[StageNest],
    mut cells: Vec<Vec<(StageNest, Vec<Place>)>>,
    hazards: &Hazards,
    knobs: &Knobs,
) -> Vec<Section> {
    let mut last_users = SecondaryMap::<TemporaryId, usize>::new();
    for (position, stage) in stages.iter().enumerate() {
        let places = stage.operands().map(|(_, place)| place).chain(&stage.roots);
        places.filter_map(|place| place.temporary()).for_each(|id| last_users[id] = position);
    }
    // A stage that gives no list runs on its own. A check is asked of its whole result, and a slice of a temporary
    // reaches into other blocks.
    let arrays = |(stage, cells): (&Stage, &Vec<_>)| {
        let places = stage.operands().map(|&(_, place)| hazards.array_at(place));
        let reads_across = !cells.is_empty() || stage.roots.iter().any(|root| root.temporary().is_some());
        (stage.checks.is_empty() && !reads_across && !hazards.is_reused_with_offset).then(|| places.collect())
    };
    let groups = find_groups(&stages.iter().zip(&cells).map(arrays).collect::<Vec<_>>(), nests, knobs);
    let mut groups = groups.iter().peekable();
    let mut sections = Vec::new();
    let mut start = 0;
    let mut goes_backward = false;
    while start < stages.len() {
        if !cells[start].is_empty() {
            knobs.note(Event::Pieces);
            sections.extend(std::mem::take(&mut cells[start]).into_iter().map(|(nest, places)| Section {
                stages: start..start + 1,
                places: places.into_iter().map(Some).collect(),
                tables: stages[start].tables.clone(),
                roots: stages[start].roots.clone(),
                goes_backward,
                work: Work::Stage(nest.prepare(knobs)),
            }));
            start += 1;
            continue;
        }
        let group = groups.next_if(|group| group.stages.start == start);
        let range = group.map_or(start..start + 1, |group| group.stages.clone());
        let mut places: Vec<_> =
            stages[range.clone()].iter().flat_map(Stage::operands).map(|&(_, place)| Some(place)).collect();
        let work = match group {
            None => Work::Stage(nests[start].clone().prepare(knobs)),
            Some(group) => {
                let storage = storage(&stages[range.clone()], |id| last_users[id] < range.end);
                for (place, storage) in places.iter_mut().zip(storage.iter().flatten()) {
                    place.take_if(|_| matches!(storage, Storage::Local(_)));
                }
                Work::Blocks(Blocks::new(group, &nests[range.clone()], &storage, knobs))
            }
        };
        let is_large = nests[range.clone()].iter().any(|nest| knobs.is_worth_turning(nest.bytes()));
        let roots = stages[range.clone()].iter().flat_map(|stage| &stage.roots).copied().collect();
        let tables = stages[range.clone()].iter().flat_map(|stage| &stage.tables).copied().collect();
        start = range.end;
        sections.push(Section { stages: range, places, tables, roots, goes_backward, work });
        goes_backward ^= is_large;
    }
    sections
}

/// Where each operand of a group's stages lies. A temporary is local if it is written in the group and `ends_there`.
fn storage(stages: &[Stage], ends_there: impl Fn(TemporaryId) -> bool) -> Vec<Vec<Storage>> {
    let written = stages.iter().flat_map(|stage| &stage.results).map(|&(_, place)| place);
    let locals: Vec<_> = written.filter(|place| place.temporary().is_some_and(&ends_there)).collect();
    let is_read = |place: Place| stages.iter().flat_map(|stage| &stage.arguments).any(|&(_, read)| read == place);
    let own = |&(_, place): &(_, Place)| match locals.iter().position(|&local| local == place) {
        Some(number) => Storage::Local(number),
        None if is_read(place) => Storage::ReadAgain,
        None => Storage::Whole,
    };
    stages.iter().map(|stage| stage.operands().map(own).collect()).collect()
}

impl Section {
    /// # Safety
    ///
    /// There must be a base for each of its places and a head for each table, as [`PreparedStage::run`] and [`Blocks::run`] need them.
    #[inline]
    pub unsafe fn run(&self, bases: &mut Bases<'_>, control: &Control<'_>) -> Result<()> {
        let meters = control.meters.get(self.stages.clone()).unwrap_or_default();
        let placement = Placement { goes_backward: self.goes_backward, ..Placement::ALONE };
        let control = Control { meters, placement, ..*control };
        // SAFETY: the bases are the caller's.
        unsafe {
            match &self.work {
                Work::Stage(stage) => Meter::timing(meters.first(), || stage.run(bases, &control)),
                Work::Blocks(blocks) => blocks.run(bases, &control),
            }
        }
    }
}
