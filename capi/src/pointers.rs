//! Reads and writes what C points at, and refuses what can be told to be wrong.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;

use crate::errors::{MapfuseError, Outcome};

/// No later version's struct is larger, so such a size is garbage.
const LARGEST_STRUCT: usize = 4096;

#[cold]
pub(crate) fn is_null(what: &str) -> Box<MapfuseError> {
    MapfuseError::argument(format!("`{what}` is NULL"))
}

/// `None` for null.
///
/// # Safety
///
/// It must be null, or a C string for all of `'a`.
pub(crate) unsafe fn text<'a>(string: *const c_char, what: &str) -> Outcome<Option<&'a str>> {
    // SAFETY: the caller vouches for the string.
    let read = (!string.is_null()).then(|| unsafe { CStr::from_ptr(string) }.to_str());
    read.transpose().map_err(|cause| MapfuseError::argument(format!("`{what}` isn't UTF-8: {cause}")))
}

/// # Safety
///
/// Unless it is null, there must be so many items, for all of `'a`.
pub(crate) unsafe fn items<'a, T>(first: *const T, count: usize, what: &str) -> Outcome<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if first.is_null() => Err(is_null(what)),
        // SAFETY: the caller vouches for the items.
        _ => Ok(unsafe { std::slice::from_raw_parts(first, count) }),
    }
}

/// # Safety
///
/// It must be null or valid to write.
pub(crate) unsafe fn store<T>(place: *mut T, value: T, what: &str) -> Outcome {
    if place.is_null() {
        return Err(is_null(what));
    }
    // SAFETY: the caller vouches for the place.
    unsafe { place.write(value) };
    Ok(())
}

/// Stores null, so that a call that fails leaves nothing to free.
///
/// # Safety
///
/// It must be null or valid to write.
pub(crate) unsafe fn clear<T>(place: *mut *mut T) {
    if !place.is_null() {
        // SAFETY: the caller vouches for the place.
        unsafe { place.write(std::ptr::null_mut()) };
    }
}

/// Stores a pointer that the caller is then to free. Without a place for it, nothing is given up.
///
/// # Safety
///
/// It must be null or valid to write.
pub(crate) unsafe fn hand_over<T>(place: *mut *mut T, what: &str, give_up: impl FnOnce() -> *mut T) -> Outcome {
    if place.is_null() {
        return Err(is_null(what));
    }
    // SAFETY: the caller vouches for the place.
    unsafe { store(place, give_up(), what) }
}

/// A struct that begins with its size, so that it can grow from one release to the next.
///
/// # Safety
///
/// Any bytes must be a valid value of it.
pub(crate) unsafe trait Growing: Sized {
    /// Its size in the first release.
    const FIRST_SIZE: usize;
}

/// An array of structs whose sizes have been checked. They may be those of an earlier or of a later version.
pub(crate) struct Structs<T> {
    first: *const T,
    pub count: usize,
    pub size: usize,
}

impl<T: Growing> Structs<T> {
    /// # Safety
    ///
    /// Unless it is null, there must be so many structs, which each begin with their size. They must stay valid for as
    /// long as this is used.
    #[inline]
    pub unsafe fn new(first: *const T, count: usize, what: &str) -> Outcome<Self> {
        // SAFETY: the caller vouches for the first struct.
        let size = unsafe { items(first.cast::<usize>(), count.min(1), what)? }.first().copied().unwrap_or(0);
        let is_sound = (T::FIRST_SIZE..=LARGEST_STRUCT).contains(&size) && size.is_multiple_of(align_of::<T>());
        let structs = Self { first, count, size };
        // SAFETY: all structs before this one had that size, so this one starts there.
        let has_size = |index: usize| is_sound && unsafe { structs.place(index).cast::<usize>().read() } == size;
        match (0..count).find(|&index| !has_size(index)) {
            Some(index) => Err(MapfuseError::argument(format!("`{what}[{index}]` has a wrong `size`"))),
            None => Ok(structs),
        }
    }

    #[inline]
    pub fn place(&self, index: usize) -> *const T {
        self.first.wrapping_byte_add(index * self.size)
    }

    /// A struct, with zeros for the fields that its version lacks. One that sets a field which this version lacks is
    /// refused.
    #[inline]
    pub fn read(&self, index: usize) -> Outcome<T> {
        assert!(index < self.count);
        let place = self.place(index);
        // SAFETY: `new`'s caller vouched for `size` bytes here, and any bytes are a valid `T`.
        unsafe {
            if self.size == size_of::<T>() {
                return Ok(place.read());
            }
            let known = self.size.min(size_of::<T>());
            if std::slice::from_raw_parts(place.cast::<u8>().add(known), self.size - known)
                .iter()
                .any(|&byte| byte != 0)
            {
                return Err(MapfuseError::argument("a field is set that needs a newer mapfuse"));
            }
            let mut copy = MaybeUninit::<T>::zeroed();
            copy.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(place.cast(), known);
            Ok(copy.assume_init())
        }
    }
}
