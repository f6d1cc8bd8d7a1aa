//! What a loop is told of a table.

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
}

impl TableHead {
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

/// What a variant of a loop takes for granted about its tables. No loop reads outside one, whatever their sizes are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct TableSizes {
    /// The bits in the length of the longest table that is searched.
    pub search_steps: u8,
    /// The bytes of the largest table, rounded up to a power of two, or 0 if it isn't small.
    pub small_bytes: u16,
}

impl TableSizes {
    /// Each table is its head, the size of its elements, and whether it is searched.
    pub fn of(tables: impl Iterator<Item = (TableHead, usize, bool)>) -> Self {
        let (mut longest_search, mut most_bytes) = (0, 0);
        for (head, size, is_searched) in tables {
            longest_search = longest_search.max(if is_searched { head.length } else { 0 });
            most_bytes = most_bytes.max((head.last as usize + 1) * size);
        }
        let small_bytes = if most_bytes <= SMALL_TABLE { most_bytes.next_power_of_two().max(32) } else { 0 };
        Self { search_steps: (u64::BITS - longest_search.leading_zeros()) as u8, small_bytes: small_bytes as u16 }
    }
}
