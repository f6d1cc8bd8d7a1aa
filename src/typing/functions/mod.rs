//! The functions that are spelled out in builtins, folds and lookups, on plain values of any kind.

mod calendar;
mod composed;
mod joins;
mod lists;
mod positions;
mod reductions;
mod routines;
mod steps;
mod subscripts;
mod tables;

pub(super) use composed::in_one_dtype;
pub(super) use joins::{flattened, joining, one_axis};
pub(super) use reductions::{reduction, resolve_axes, selection};
pub(super) use routines::falses_like;
pub(super) use steps::plain_step;
pub(super) use subscripts::{diff, differences, plain_integer, subscript, transposed_order};
pub(super) use tables::{element, search_sorted};
