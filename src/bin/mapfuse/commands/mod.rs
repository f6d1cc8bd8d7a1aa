//! One module for each subcommand.

pub mod bench;
pub mod check;
pub mod completions;
pub mod demangle;
pub mod explain;
pub mod name;
pub mod ops;
pub mod run;
pub mod verify;
