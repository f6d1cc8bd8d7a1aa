//! The functions that go along an axis in order: scans and moving windows.

mod calls;
mod recurrences;
mod scans;
mod windows;

pub(super) use calls::series;
pub(super) use scans::running;
