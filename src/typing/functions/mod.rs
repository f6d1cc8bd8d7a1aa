//! The functions that are spelled out in builtins, folds and lookups, on plain values of any kind.

mod axes;
mod calendar;
mod composed;
mod counts;
mod gathers;
mod groups;
mod joins;
mod lists;
mod positions;
mod reductions;
mod routines;
mod steps;
mod subscripts;
mod tables;

pub(super) use axes::{one_axis, resolve_axes};
pub(super) use composed::in_one_dtype;
pub(super) use counts::counting;
pub(super) use gathers::axes_after_indexes;
pub(super) use groups::runs_along_the_axis;
pub(super) use joins::{flattened, joining};
pub(super) use positions::ONLY_NANS;
pub(super) use reductions::{reduction, selection};
pub(super) use routines::falses_like;
pub(super) use steps::plain_step;
pub(super) use subscripts::{
    at_least, diff, differences, plain_integer, transposed_order, with_axis_before, with_bounds, with_new_axes,
};
pub(super) use tables::{element, search_sorted};
