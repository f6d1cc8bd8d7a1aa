//! Each op on each dtype as lane ops. Nothing here knows Cranelift.
//!
//! In lanes, a bool is a mask of whichever width suits its users, and f16 and bf16 are held as `F32`.

mod bitwise;
mod body;
mod builder;
mod casts;
mod division;
mod floats;
mod folds;
mod halves;
mod integers;
mod lanes;
mod math;
mod nodes;
mod pairs;
mod prims;
mod ranges;
mod signs;
mod slots;
mod specialise;
mod tables;
mod variant;
mod verify;

pub(crate) use body::lower;
pub(crate) use lanes::{Carried, FOLD_LANES, InnerLoop, LONG_FOLD_LANES, Lanes, Phase, StateField, Step, Value};
pub(crate) use prims::{Features, Helper, Lane, Prim, Resize, Rounding, Shift, Test};
pub(crate) use slots::{Role, SlotId, SlotType};
pub(crate) use specialise::{DEEPEST_LANE, exponents};
pub(crate) use variant::{BlockSize, Exponents, Mode, Stores, Tier, Variant};
pub(crate) use verify::verify_lanes;
