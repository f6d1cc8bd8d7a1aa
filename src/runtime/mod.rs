//! Runs plans on real arrays: views, broadcasting, overlap, tiles, threads, allocation and the caches.
//!
//! Every element goes through the same vector body. What doesn't lie as that body needs it (a tail, a strided or
//! byte-swapped operand) passes through a small buffer, so an element's bits never depend on where it lies.

#![expect(unsafe_code, reason = "hands checked pointers to generated code")]

mod array;
mod bounded;
mod buffer;
mod cache;
mod call;
mod copy;
mod flat;
mod input;
#[cfg(feature = "ndarray")]
mod interop;
mod kernel;
mod nest;
mod order;
mod overlap;
mod pass;
mod raw;
mod reduce;
mod routine;
mod runnable;
mod stage;
mod targets;
mod threads;
mod tiles;
mod view;

pub use array::Array;
pub(crate) use cache::{kernel_for, parse_cached};
pub use input::Input;
pub(crate) use input::Value as InputValue;
pub use kernel::Kernel;
pub(crate) use runnable::expected_variant;
pub(crate) use stage::run_body;
pub use threads::{Progress, num_threads, set_num_threads};
pub use view::{View, ViewMut};
