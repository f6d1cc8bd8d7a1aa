//! A call's tables. Each is made just before the first section that reads it, and freed after the last.

#![expect(unsafe_code, reason = "passes on its caller's promise about memory")]

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Places;
use crate::array::Layout;
use crate::call::CompiledPlan;
use crate::call::sections::Section;
use crate::error::Result;
use crate::fusion::{TableId, TableSource};
use crate::runtime::{Control, Event};
use crate::tables::{Table, TableHead, TableUse};

#[derive(Default)]
pub(in crate::call) struct TableLayouts {
    /// How the elements of each table lie in their array, and what is done with them.
    layouts: PrimaryMap<TableId, (Layout, TableUse)>,
    /// The last section that reads each.
    last_readers: SecondaryMap<TableId, usize>,
}

impl TableLayouts {
    pub fn new(layouts: PrimaryMap<TableId, (Layout, TableUse)>, sections: &[Section]) -> Self {
        let mut last_readers = SecondaryMap::new();
        for (position, section) in sections.iter().enumerate() {
            section.tables.iter().for_each(|&id| last_readers[id] = position);
        }
        Self { layouts, last_readers }
    }

    /// The elements that making the tables passes over, and the most memory that they take at once.
    pub fn elements_and_bytes(&self, compiled: &CompiledPlan, sections: &[Section]) -> (u64, u64) {
        let mut live = FxHashMap::default();
        let (mut elements, mut peak) = (0, 0);
        for (position, section) in sections.iter().enumerate() {
            for &id in section.tables.iter().filter(|&&id| compiled.constant_tables[id].is_none()) {
                let (layout, purpose) = &self.layouts[id];
                let bytes = Table::most_bytes(layout, *purpose) as u64;
                if live.insert(id, bytes).is_none() && bytes > 0 {
                    elements += layout.shape.iter().fold(1, |count: u64, &length| count.saturating_mul(length as u64));
                }
            }
            peak = live.values().sum::<u64>().max(peak);
            live.retain(|&id, _| self.last_readers[id] > position);
        }
        (elements, peak)
    }
}

/// The tables that one run has made and still needs. One that is used where it lies is quicker to make again than to keep.
#[derive(Default)]
pub(in crate::call) struct LiveTables {
    made: FxHashMap<TableId, Table>,
    heads: SmallVec<[TableHead; 4]>,
}

impl LiveTables {
    /// The head of each table of the section at `position`. They are valid until the next call of this.
    ///
    /// # Safety
    ///
    /// The places must be those of the run that the layouts were made for, which has run all earlier sections.
    #[inline(never)]
    pub unsafe fn for_section<'a>(
        &mut self,
        (position, section): (usize, &Section),
        compiled: &'a CompiledPlan,
        tables: &TableLayouts,
        places: &Places<'a>,
        control: &Control<'_>,
    ) -> Result<&[TableHead]> {
        self.made.retain(|&id, _| tables.last_readers[id] >= position);
        self.heads.clear();
        for &id in &section.tables {
            let TableSource { array: (_, place), is_set, .. } = &compiled.plan.split.tables[id];
            if *is_set {
                control.knobs.note(Event::Set);
            }
            if let Some(table) = compiled.constant_tables[id].as_ref().or(self.made.get(&id)) {
                self.heads.push(table.head());
                continue;
            }
            let (layout, purpose) = &tables.layouts[id];
            let array = layout.at(places.address(place));
            // SAFETY: the array is an input, or an earlier section wrote it. It is a root of each stage that reads the
            // table, and so keeps its room and its values for as long.
            let table = unsafe { Table::new(&array, *purpose, &|| control.go_on())? };
            self.heads.push(table.head());
            if table.has_own_memory() {
                self.made.insert(id, table);
            }
        }
        Ok(&self.heads)
    }
}
