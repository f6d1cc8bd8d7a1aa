//! A program for a host that holds its arrays in pieces: Dask in blocks, Arrow in chunks, and a frame in columns.
//!
//! Each function's reach says where a program may be cut.

mod chunks;
mod columns;
mod names;
mod outer_map;
mod results;
mod serial_steps;
mod spelled_out;
mod steps;

pub use chunks::{ChunkedCall, Column, Operand};
pub use columns::OnColumns;
pub use outer_map::OuterMap;
pub use results::{ArrowResult, Host, arrow_storage};
pub use steps::{Step, StepKind, Steps};
