//! Arrow's C data interface and DLPack, through the capsules that Python's libraries hand each other.

mod buffers;
mod export;
mod formats;
mod import;
mod input;
mod structs;
mod tensors;

pub use buffers::PythonHost;
pub use export::ArrowColumn;
pub use import::{ArrowField, read_table};
pub use input::ArrowInput;
pub use tensors::Tensor;
