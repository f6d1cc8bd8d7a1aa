//! Runs loops on memory: nests of axes, tiles, the passes of a reduction, and threads.
//!
//! Every element goes through the same vector body. What doesn't lie as that body needs it (a short row, a strided or
//! byte-swapped operand) passes through a small buffer, so an element's bits never depend on where it lies.

mod blocks;
mod control;
mod filter;
mod groups;
mod knobs;
mod loop_set;
mod meter;
mod nest;
mod phases;
mod progress;
mod reduce;
mod run;
mod series;
mod stage;
mod threads;
mod tiers;
mod tiles;
mod tree;
mod tuning;

pub(crate) use blocks::{Blocks, Storage, find_groups};
pub(crate) use control::{Control, Placement};
pub(crate) use filter::count_kept;
pub use knobs::{Event, Knobs, Tally};
pub(crate) use loop_set::LoopSet;
pub(crate) use meter::Meter;
pub(crate) use nest::Bases;
pub use progress::Progress;
pub use run::Run;
pub(crate) use stage::{PreparedStage, StageNest};
pub(crate) use threads::catch_panics;
pub use threads::{num_threads, set_num_threads};
pub(crate) use tiles::{Access, TileOperand, Tiling, run_tiles};
