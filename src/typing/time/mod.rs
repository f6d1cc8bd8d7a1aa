//! Dates and durations as integers.
//!
//! A value is a count of ticks in an `i64`, whose least value is NaT. Each function brings its operands to one unit,
//! works on the ticks, and casts the result to its dtype. Those casts change no bit. A step that may overflow is watched.

mod folds;
mod functions;
mod order;
mod quoted;
mod ticks;
mod units;

pub(super) use folds::{fold_time, mean_of_durations};
pub(super) use functions::apply_time;
pub(super) use quoted::check_quoted_dates;
pub(super) use ticks::ticks;
pub(super) use units::{convert_time, counted_in};
