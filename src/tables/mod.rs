//! The tables that lookups read: what a loop is told of one, and how a call makes it from an array.

mod cuckoo;
mod head;
mod table;

pub(crate) use head::{MIXER, TableHead, TableSizes};
pub(crate) use table::Table;
