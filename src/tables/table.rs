//! Makes an array ready for a loop to look things up in.

#![expect(unsafe_code, reason = "copies a checked array")]

use super::head::{SMALL_TABLE, TableHead};
use super::{bitmap, cuckoo, guide};
use crate::array::{Buffer, Raw, copy_array};
use crate::error::Result;
use crate::expr::DType;
use crate::shape::element_count;

/// What loops do with a table, which decides how it is arranged.
#[derive(Clone, Copy)]
pub(crate) enum TableUse {
    /// Loops ask whether the table has a value.
    Set,
    /// Loops take the table's elements, and search it so many times.
    Array { searches: usize },
}

pub(crate) struct Table {
    head: TableHead,
    /// The elements, unless they are used where they lie or are arranged.
    copy: Option<Buffer>,
    /// The slots or the bits of a set, or the elements with their guide.
    arranged: Vec<u64>,
}

// SAFETY: nothing writes through the head. It points into the table's own memory, or into an array that outlives it.
unsafe impl Send for Table {}
// SAFETY: as above.
unsafe impl Sync for Table {}

impl Table {
    /// While it arranges a large set it asks `go_on`, and stops at an error.
    ///
    /// # Safety
    ///
    /// The array must be valid to read, for as long as the table is used.
    pub unsafe fn new(array: &Raw, purpose: TableUse, go_on: &dyn Fn() -> Result<()>) -> Result<Self> {
        let dtype = array.dtype;
        let length = element_count(&array.shape).unwrap_or(0);
        let copy = needs_copy(array).then(|| padded_room(dtype, length)).transpose()?;
        if let Some(room) = &copy {
            // SAFETY: the caller vouches for the array, and the room is new and large enough.
            unsafe { copy_array(array, &Raw::dense(room.pointer(), dtype, &array.shape)) };
        }
        let elements = copy.as_ref().map_or_else(|| array.address.pointer(), Buffer::pointer).cast_const();
        let mut head = TableHead::plain(elements, length);
        // SAFETY: the elements lie there without gaps.
        let bytes = unsafe { std::slice::from_raw_parts(elements, length * dtype.size()) };
        let arranged = match purpose {
            TableUse::Set if let Some(bits) = bitmap::arrange(bytes, dtype, &mut head)? => Some(bits),
            TableUse::Set => Some(cuckoo::arrange(bytes, dtype, &mut head, go_on)?),
            TableUse::Array { searches } if guide::is_worth_making(length, dtype, searches) => {
                guide::arrange(bytes, dtype, &mut head)?
            }
            TableUse::Array { .. } => None,
        };
        Ok(match arranged {
            Some(arranged) => {
                Self { head: TableHead { elements: arranged.as_ptr().cast(), ..head }, copy: None, arranged }
            }
            None => Self { head, copy, arranged: Vec::new() },
        })
    }

    /// The head, which is valid for as long as the table lives.
    #[inline]
    pub fn head(&self) -> TableHead {
        self.head
    }

    /// If not, the head points into the array, and outlives the table.
    #[inline]
    pub fn has_own_memory(&self) -> bool {
        self.copy.is_some() || !self.arranged.is_empty()
    }

    /// The most memory that [`new`](Self::new) takes for an array that lies so.
    pub fn most_bytes(array: &Raw, purpose: TableUse) -> usize {
        let length = element_count(&array.shape).unwrap_or(0);
        let copy = if needs_copy(array) { (length * array.dtype.size()).max(SMALL_TABLE) } else { 0 };
        copy + match purpose {
            TableUse::Set => cuckoo::most_bytes(length, array.dtype),
            TableUse::Array { searches } if guide::is_worth_making(length, array.dtype, searches) => {
                guide::bytes(length, array.dtype)
            }
            TableUse::Array { .. } => 0,
        }
    }
}

fn needs_copy(array: &Raw) -> bool {
    !array.is_dense() || element_count(&array.shape).unwrap_or(0) * array.dtype.size() < SMALL_TABLE
}

/// Room for so many elements, and for a small table's padding.
fn padded_room(dtype: DType, length: usize) -> Result<Buffer> {
    let room = Buffer::new(dtype, &[length.max(SMALL_TABLE / dtype.size())], &"a table")?;
    // SAFETY: the room has at least so many bytes.
    unsafe { room.pointer().write_bytes(0, SMALL_TABLE) };
    Ok(room)
}
