//! Whether a program is fused, and the stages that it runs in.

mod batches;
mod bounds;
mod decision;
mod joins;
mod keeping;
mod load;
mod series;
mod split;
mod stage;
mod uniformity;
mod verify;

pub(crate) use bounds::{MOST_ARGUMENTS, MOST_OPERANDS};
pub(crate) use decision::Decision;
pub(crate) use joins::copy_joins;
pub(crate) use split::split;
pub(crate) use stage::{
    DerivedId, Folding, Place, Split, Stage, StageKind, TableId, TableSource, Temporary, TemporaryId,
};
pub(crate) use uniformity::hoisted;
pub(crate) use verify::verify_stages;
