//! Runs a stage that folds each value into the group of its key.
//!
//! A map computes a tile of keys and values, and a loop in Rust adds those to a *table* of totals. Each table takes its
//! elements in order, and what goes into which table depends on the lengths alone, so the bits depend on no thread count.
//!
//! - If all axes are folded, the elements are cut into spans. Each has a table, and those are merged in order.
//! - If one axis is, each line along it has its own totals, and threads share the lines.

mod rules;
mod stage;
mod table;

pub(super) use stage::Groups;
