//! Arrays in memory: views, owned arrays, copies and overlap. Nothing here knows of programs.

mod address;
mod arena;
mod bits;
#[cfg(target_arch = "x86_64")]
mod bits_x86;
mod buffer;
mod chunked;
mod copy;
mod counting;
#[cfg(feature = "ndarray")]
mod interop;
mod layout;
mod overlap;
mod owned;
mod planes;
mod raw;
mod suspects;
#[cfg(target_arch = "x86_64")]
mod transpose;
mod validity;
mod view;

pub(crate) use address::Address;
pub(crate) use arena::Arena;
pub(crate) use buffer::{Buffer, too_large};
pub use chunked::{Chunk, ChunkedArray};
pub(crate) use copy::{copy, copy_array};
pub(crate) use layout::Layout;
pub(crate) use overlap::{coincide, overlap, overlaps_itself};
pub use owned::Array;
pub(crate) use planes::CopyAxis;
pub(crate) use raw::{Encoding, Raw};
pub(crate) use suspects::for_each_suspect;
pub(crate) use view::Validity;
pub use view::{Start, View, ViewMut};
