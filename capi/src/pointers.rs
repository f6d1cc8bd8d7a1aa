//! Reads and writes what C points at, and refuses what can be told to be wrong.

use std::ffi::{CStr, c_char};

use crate::errors::{MapfuseError, Outcome};

/// No later version's struct is larger, so such a size is garbage.
const LARGEST_STRUCT: usize = 4096;

pub(crate) fn is_null(what: &str) -> MapfuseError {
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

/// Where each of an array of structs lies, and their size. A later version's may be longer than `T`.
///
/// A struct that grows must go on taking its earlier sizes here, with zeros for the fields that those lack.
///
/// # Safety
///
/// Unless it is null, there must be so many structs, which each begin with their size.
pub(crate) unsafe fn places<T>(first: *const T, count: usize, what: &str) -> Outcome<(Vec<*const T>, usize)> {
    // SAFETY: the caller vouches for the first struct.
    let Some(&size) = unsafe { items(first.cast::<usize>(), count.min(1), what)? }.first() else {
        return Ok((Vec::new(), 0));
    };
    let is_sound = (size_of::<T>()..=LARGEST_STRUCT).contains(&size) && size.is_multiple_of(align_of::<T>());
    let place = |index: usize| {
        let place = first.wrapping_byte_add(index * size);
        // SAFETY: all structs before this one had that size, so this one starts there.
        let is_right = is_sound && unsafe { place.cast::<usize>().read() } == size;
        is_right.then_some(place).ok_or_else(|| MapfuseError::argument(format!("`{what}` has a wrong `size`")))
    };
    Ok(((0..count).map(place).collect::<Outcome<_>>()?, size))
}

/// Those structs. One that sets a field which this version doesn't know is refused.
///
/// # Safety
///
/// As for [`places`], and they must be initialised and stay so for all of `'a`.
pub(crate) unsafe fn structs<'a, T>(first: *const T, count: usize, what: &str) -> Outcome<Vec<&'a T>> {
    // SAFETY: the caller vouches for the structs, and each has `size` bytes.
    unsafe {
        let (places, size) = places(first, count, what)?;
        let read = |place: *const T| match items(place.add(1).cast::<u8>(), size - size_of::<T>(), what)? {
            unknown if unknown.iter().all(|&byte| byte == 0) => Ok(&*place),
            _ => Err(MapfuseError::argument(format!("`{what}` sets a field that needs a newer mapfuse"))),
        };
        places.into_iter().map(read).collect()
    }
}
