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
mod ranges;
mod signs;
mod slots;
mod specialise;
mod table_head;
mod tables;
mod variant;
mod verify;

pub(crate) use body::lower;
pub(crate) use lanes::{
    Accumulator, FOLD_LANES, Features, Helper, LONG_FOLD_LANES, Lane, Lanes, Phase, Prim, Resize, Rounding, Shift,
    Step, Test, Value,
};
pub(crate) use slots::{Role, SlotId, SlotType};
pub(crate) use specialise::{DEEPEST_LANE, exponents};
pub(crate) use table_head::{SMALL_TABLE, TableHead, TableSizes};
pub(crate) use variant::{BlockSize, Exponents, Mode, Tier, Variant};
pub(crate) use verify::verify_lanes;
