//! What a loop is told of a table.

use crate::expr::DType;
use crate::graph::Lookup;

/// A table of up to so many bytes is padded to that, so that a loop may load whole registers of it.
pub(super) const SMALL_TABLE: usize = 1024;
/// A set's hashes multiply by this, after a factor of the set's own.
pub(crate) const MIXER: u32 = 0x85EB_CA6B;

#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct TableHead {
    /// Without gaps, and in this machine's byte order. Those up to `last` may be read, and [`SMALL_TABLE`] bytes.
    pub elements: *const u8,
    /// How many elements there are, or how many values a set has. It is below 2³¹.
    pub length: u64,
    /// The index of the last element, or 0 if there is none. A set has a power of two of them.
    pub last: u64,
    /// The factors of a set's two hashes. Each is odd, and below 2³².
    pub factors: [[u64; 2]; 2],
    /// The bits of the least and the greatest value that a bitmap or a guide covers.
    pub least: u64,
    pub greatest: u64,
    /// What turns a distance from the least value into a cell of a guide: a float's factor, or an integer's shift.
    pub scale: u64,
    /// A guide has a power of two of cells, which follow the `last` element.
    pub last_cell: u64,
    /// How many steps a binary search needs, after any guide.
    pub search_steps: u8,
    /// Whether a set is a bitmap of 32-bit words, or any other table has a guide.
    pub is_indexed: bool,
}

impl TableHead {
    pub(super) fn plain(elements: *const u8, length: usize) -> Self {
        Self {
            elements,
            length: length as u64,
            last: length.saturating_sub(1) as u64,
            factors: Default::default(),
            least: 0,
            greatest: 0,
            scale: 0,
            last_cell: 0,
            search_steps: bits_in(length),
            is_indexed: false,
        }
    }

    /// The two slots, of which a set has the key in one. `lower/tables.rs` does the same in lanes.
    pub fn slots(&self, key: u64, key_size: usize) -> [usize; 2] {
        let hash = |[low, high]: [u64; 2]| {
            if key_size == 4 {
                let product = (key as u32).wrapping_mul(low as u32);
                let mixed = (product ^ product >> 15).wrapping_mul(MIXER);
                return u64::from(mixed ^ mixed >> 16);
            }
            let sum = (u64::from(key as u32) * low).wrapping_add((key >> 32) * high);
            let mixed = u64::from((sum ^ sum >> 32) as u32) * u64::from(MIXER);
            mixed ^ mixed >> 32
        };
        self.factors.map(|factors| (hash(factors) & self.last) as usize)
    }
}

pub(super) fn bits_in(count: usize) -> u8 {
    (usize::BITS - count.leading_zeros()) as u8
}

/// What a variant of a loop takes for granted about its tables. No loop reads outside one, whatever their sizes are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct TableSizes {
    /// A bit for each of the body's tables that [is indexed](TableHead::is_indexed).
    pub indexed: u128,
    /// The most steps that a search needs.
    pub search_steps: u8,
    /// The bytes of the largest table, rounded up to a power of two, or 0 if it isn't small.
    pub small_bytes: u16,
}

impl TableSizes {
    /// The `heads` are those of the body's tables, which have these `dtypes`. Each lookup comes with its table's number.
    pub fn of(heads: &[TableHead], dtypes: &[DType], lookups: &[(Lookup, usize)]) -> Self {
        let (mut sizes, mut most_bytes) = (Self::default(), 0);
        for &(lookup, table) in lookups {
            let head = &heads[table];
            let is_bitmap = lookup == Lookup::Member && head.is_indexed;
            most_bytes = most_bytes.max((head.last as usize + 1) * if is_bitmap { 4 } else { dtypes[table].size() });
            sizes.indexed |= u128::from(head.is_indexed) << table;
            if let Lookup::Search { .. } = lookup {
                sizes.search_steps = sizes.search_steps.max(head.search_steps);
            }
        }
        sizes.small_bytes = if most_bytes <= SMALL_TABLE { most_bytes.next_power_of_two().max(32) as u16 } else { 0 };
        sizes
    }
}
