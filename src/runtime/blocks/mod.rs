//! Takes a block of rows through several stages before it goes on to the next block.
//!
//! Stages whose reductions leave the same outer axes alone are independent along those axes. Softmax, stage by stage,
//! fetches its input from memory three times. Block by block it does so once, and threads are handed work once:
//!
//! ```text
//!              max      exp, sum    divide
//!   block 0     1    ──►   2    ──►   3        What only these stages use, such as the maxima, needs room for
//!   block 1     4    ──►   5    ──►   6        one block in each thread.
//! ```
//!
//! A reduction's tree doesn't depend on the axes outside those that it folds, so no bit changes.

mod groups;
mod run;

pub(crate) use groups::{Group, find_groups};
pub(crate) use run::{Blocks, Storage};
