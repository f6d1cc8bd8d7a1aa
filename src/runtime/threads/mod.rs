//! How many threads a run gets, and how its chunks are shared among them.

mod chunks;
mod count;
mod pool;

pub(crate) use chunks::catch_panics;
pub(super) use chunks::{for_each_chunk, made_once};
pub(super) use count::threads_for;
pub use count::{num_threads, set_num_threads};
