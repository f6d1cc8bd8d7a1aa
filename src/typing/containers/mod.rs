//! What a container's library makes of a step: what is missing, which units and zones its times have, and how labels meet.
//!
//! All of it ends here. Below this layer a value is a plain one and its flags, and axes meet by position.

mod gaps;
mod held;
mod labels;
mod offsets;
mod results;
mod step;
mod zones;

pub(super) use held::Held;
pub(super) use labels::{Labels, filtered_labels, meet_labels};
pub(super) use results::stored_result;
pub(super) use step::{held_step, without_missing_bounds};
