//! The facade: [`Kernel`], its cache, and how one call's arrays are checked and bound to a plan's stages.

mod axis_order;
mod cache;
mod call;
mod compiled;
mod derived;
mod facade;
mod flat;
mod footprint;
mod hazards;
mod input;
mod inspect;
mod layout;
mod library;
mod map;
mod missing;
mod outputs;
mod places;
mod plans;
mod recent;
mod sections;
mod sets;
mod shapes;
mod tables;
mod temporaries;

pub use facade::{Kernel, OutputLayout};
pub use footprint::Footprint;
pub use input::Input;
pub(crate) use input::Value as InputValue;
pub(crate) use inspect::{Outlook, outlook};
pub use map::{map, map_in_place, map_into, map_to_vec};
pub(crate) use missing::{has_validity, plain_inputs};
