//! Living in someone else's process: its forks, its signals, its floating-point modes, its CPUs, and what is cached for all of it.

mod affinity;
mod cache;
mod float_mode;
mod fork;
mod once;
mod signals;
mod vectors;

pub(crate) use affinity::Cpus;
pub(crate) use cache::{Cache, Weigh};
pub(crate) use float_mode::DefaultFloatMode;
pub(crate) use fork::hold_off_forks;
pub(crate) use once::Once;
pub(crate) use signals::without_signals;
pub(crate) use vectors::with_wide_vectors;

/// The bytes in a cache line, on every CPU that loops are made for.
pub(crate) const CACHE_LINE: usize = 64;
