//! Takes tiles through the phases of a body that is more than one loop: maps, scans and windows.

mod aligned;
mod flat;
mod lines;
mod plane;
mod statistics;
mod tile;
mod van_herk;
mod window;

pub(super) use flat::Flat;
pub(super) use lines::Lines;
pub(super) use plane::Plane;
pub(super) use tile::{Scattered, Sink, TileShape, Workspace};
pub(super) use van_herk::{LANES, WindowLengths};
pub(super) use window::cut_tile;
