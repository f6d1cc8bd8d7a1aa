//! What hosts hold: a [`Dispatcher`] for any types, a [`Kernel`] for one signature, and a [`Prepared`] call.

mod cache;
mod dispatcher;
mod facade;
mod map;
mod measurement;
mod measuring;
mod prepared;
mod repeated;
mod selection;

pub use dispatcher::Dispatcher;
pub use facade::Kernel;
pub use map::{map, map_in_place, map_into, map_to_vec};
pub(crate) use measurement::{Measurement, add_measurement, with_measurements};
pub use prepared::Prepared;
pub use repeated::Repeated;
pub(crate) use selection::Selector;
