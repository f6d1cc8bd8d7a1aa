//! The tables that lookups read: what a loop is told of one, and how a call makes it from an array.

mod bitmap;
mod cuckoo;
mod guide;
mod head;
mod memory;
mod table;

pub(crate) use head::{MIXER, TableHead, TableSizes};
pub(crate) use table::{Table, TableUse};
