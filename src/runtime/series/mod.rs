//! Runs a stage that goes along one axis in order. A *line* is all elements along that axis, and lines are independent.
//!
//! ```text
//!   one line alone               lines abreast
//!   ┌──────┬──────┬──────┐       ┌────────────┐     Each tile goes through all of the stage's phases, by way of
//!   │tile 0│tile 1│tile 2│       │   tile 0   │     buffers. A scan hands its state on to the next tile, and a
//!   └──────┴──────┴──────┘       ├────────────┤     window its last elements. Threads share the groups of lines.
//!                                │   tile 1   │
//!                                └────────────┘
//! ```
//!
//! Lines abreast are a vector's lanes, and a scan's step is then a map over one row after another. Alone, a scan has one
//! lane, and keeps its state in registers. Both take the same steps in the same order, and so give the same bits.

mod aligned;
mod groups;
mod plane;
mod statistics;
mod tile;
mod van_herk;
mod window;

pub(super) use groups::Series;
