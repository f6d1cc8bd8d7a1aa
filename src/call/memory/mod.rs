//! Where all that a call reads and writes lies: the caller's arrays, slices of them, temporaries and tables.

mod derived;
mod packing;
mod places;
mod tables;
mod temporaries;

pub(super) use derived::Piece;
pub(super) use places::Places;
pub(super) use tables::{LiveTables, TableLayouts};
pub(super) use temporaries::OwnArrays;
