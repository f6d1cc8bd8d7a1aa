//! What a loop expects in each of its slots. The lowering declares them, and every call is held to that.

use cranelift_entity::entity_impl;

use crate::tables::TableHead;

/// A slot's place in the list that a loop is called with.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct SlotId(u32);
entity_impl!(SlotId, "slot ");

/// What a loop does with each row of a slot. Arguments come first, then results, then any lane mask, and then tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// The loop reads one element for each column.
    Argument,
    /// The loop reads a single element.
    Uniform,
    /// The loop writes one element for each column. A fold across rows also reads them.
    Result,
    /// The loop writes a single element: the row's fold, or a recurrence's state.
    Total,
    /// The loop reads a byte for each lane of a fold along rows, which is zero if the lane is to be left out.
    LaneMask,
    /// The loop reads a table through its head, which is the same for every row.
    Table,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SlotType {
    pub role: Role,
    /// The bytes in an element.
    pub size: u8,
}

impl SlotType {
    pub const LANE_MASK: Self = Self { role: Role::LaneMask, size: 1 };
    pub const TABLE: Self = Self { role: Role::Table, size: size_of::<TableHead>() as u8 };

    /// How many bytes lie between one column and the next.
    pub fn column_stride(self) -> usize {
        match self.role {
            Role::Argument | Role::Result => self.size.into(),
            Role::Uniform | Role::Total | Role::LaneMask | Role::Table => 0,
        }
    }
}
