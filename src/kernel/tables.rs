//! Makes an array ready for a loop to look things up in.

#![expect(unsafe_code, reason = "copies a checked array")]

use super::sets;
use crate::array::{Buffer, Raw, copy_array};
use crate::error::Result;
use crate::expr::DType;
use crate::lower::{SMALL_TABLE, TableHead};
use crate::shape::element_count;

pub(super) struct Table {
    pub head: TableHead,
    /// The elements, unless they are used where they lie.
    _copy: Option<Buffer>,
}

impl Table {
    /// # Safety
    ///
    /// The array must be valid to read, for as long as the table is used.
    pub unsafe fn new(array: &Raw, is_set: bool) -> Result<Self> {
        let (dtype, length) = (array.dtype, element_count(&array.shape).unwrap_or(0));
        let (last, factors) = (length.saturating_sub(1) as u64, Default::default());
        let mut head = TableHead { elements: std::ptr::null(), length: length as u64, last, factors };
        let mut copy = None;
        if !array.is_dense() || length * dtype.size() < SMALL_TABLE {
            let room = copy.insert(padded_room(dtype, length)?);
            // SAFETY: the caller vouches for the array, and the room is new and large enough.
            unsafe { copy_array(array, &Raw::dense(room.pointer(), dtype, &array.shape)) };
            head.elements = room.pointer();
        } else {
            head.elements = array.address.pointer();
        }
        if is_set {
            // SAFETY: the elements lie there without gaps.
            let bytes = unsafe { std::slice::from_raw_parts(head.elements, length * dtype.size()) };
            let slots = sets::arrange(bytes, dtype, &mut head)?;
            let room = copy.insert(padded_room(dtype, slots.len())?);
            for (slot, key) in slots.iter().enumerate() {
                // SAFETY: the room has an element for each slot, and a key is as long as one.
                unsafe { room.pointer().add(slot * dtype.size()).copy_from(key.to_le_bytes().as_ptr(), dtype.size()) };
            }
            head.elements = room.pointer();
        }
        Ok(Self { head, _copy: copy })
    }
}

/// Room for so many elements, and for a small table's padding.
fn padded_room(dtype: DType, length: usize) -> Result<Buffer> {
    let room = Buffer::new(dtype, &[length.max(SMALL_TABLE / dtype.size())], &"a table")?;
    // SAFETY: the room has at least so many bytes.
    unsafe { room.pointer().write_bytes(0, SMALL_TABLE) };
    Ok(room)
}
