//! The one executor. It runs a rectangle of rows and columns, or a stack of them, a tile at a time.
//!
//! ```text
//!          head          whole blocks             tail
//!         ┌────┬─────────────────┬───────────────┬────┐
//!   rows  │    :     tile 0      │    tile 1     :    │      A tile is a thread's chunk of work.
//!         ├────┼─────────────────┼───────────────┼────┤      Its head, its middle and its tail are
//!         │    :     tile 2      │    tile 3     :    │      *pieces*, and a piece is one call.
//!         └────┴─────────────────┴───────────────┴────┘
//! ```
//!
//! A loop takes only whole blocks of contiguous elements. The head, which brings the rest onto a cache line, and the
//! tail are less than a block. Each is run as a whole block that overlaps the middle, since computing an element twice
//! does no harm. If it would (in place), or the row is too short, they are padded in buffers. An operand that isn't
//! contiguous goes through a buffer in every piece. A flat call is the simplest case: one row.

mod buffers;
mod choice;
mod cuts;
mod pieces;
mod sweep;
mod tiling;

pub(super) use pieces::run_in_order;
pub(crate) use pieces::run_tiles;
pub(super) use sweep::{Sweep, Task};
pub(crate) use tiling::{Access, TileOperand, Tiling};
