//! Arrow's C data interface, through the capsules that Python's libraries hand each other.

mod export;
mod import;
mod structs;

pub use export::ArrowColumn;
pub use import::{read_arrow_array, read_arrow_stream};
