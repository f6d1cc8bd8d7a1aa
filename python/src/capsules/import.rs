//! Takes arrays out of capsules, and describes them to `mapfuse._containers.capsules`.

#![expect(unsafe_code, reason = "reads a producer's structs")]

use std::ffi::{CStr, c_char};

use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::structs::{Array, Schema, Stream};
use crate::errors::raise;

/// A name and a format. The format of a dictionary or an extension is a word that says so.
type Field = (String, String);
/// A length, an offset, a count of nulls or -1, and the buffers' addresses.
type Chunk = (i64, i64, i64, Vec<usize>);
/// The array's own field or chunk comes first, and then its children's.
type Imported = (Vec<Field>, Vec<(Vec<Chunk>, Owner)>);

/// Keeps an array's buffers alive.
#[pyclass(frozen)]
pub struct Owner(#[expect(dead_code, reason = "it is only dropped")] Array);

/// Moves the struct out, and leaves a released one.
///
/// # Safety
///
/// A capsule of this `name` must hold a `T`.
unsafe fn take<T: Default>(capsule: &Bound<'_, PyCapsule>, name: &CStr) -> PyResult<T> {
    let pointer = capsule.pointer_checked(Some(name))?.cast::<T>();
    // SAFETY: the capsule is alive, and the caller vouches for its type.
    Ok(unsafe { pointer.replace(T::default()) })
}

/// Reads what `__arrow_c_array__` gave.
#[pyfunction]
pub fn read_arrow_array(schema: &Bound<'_, PyCapsule>, array: &Bound<'_, PyCapsule>) -> PyResult<Imported> {
    // SAFETY: the interface ties each name to its struct.
    let (schema, array) = unsafe { (take::<Schema>(schema, c"arrow_schema")?, take::<Array>(array, c"arrow_array")?) };
    if schema.release.is_none() || array.release.is_none() {
        return Err(raise("Error", "an Arrow capsule has been used already".into()));
    }
    Ok((fields(&schema), vec![(chunks(&array), Owner(array))]))
}

/// Reads all of what `__arrow_c_stream__` gave.
#[pyfunction]
pub fn read_arrow_stream(py: Python<'_>, stream: &Bound<'_, PyCapsule>) -> PyResult<Imported> {
    // SAFETY: the interface ties the name to its struct.
    let mut stream = unsafe { take::<Stream>(stream, c"arrow_array_stream")? };
    // The producer may need other threads, and they the interpreter.
    let drained = py.detach(|| drain(&mut stream));
    let (schema, arrays) = drained.map_err(|cause| raise("Error", format!("an Arrow stream failed: {cause}")))?;
    Ok((fields(&schema), arrays.into_iter().map(|array| (chunks(&array), Owner(array))).collect()))
}

fn drain(stream: &mut Stream) -> Result<(Schema, Vec<Array>), String> {
    let Stream { get_schema: Some(get_schema), get_next: Some(get_next), release: Some(_), get_last_error, .. } =
        *stream
    else {
        return Err("it has been used already".into());
    };
    let (mut schema, mut arrays) = (Schema::default(), Vec::new());
    // SAFETY: the stream is live, and each call gets an empty struct to fill. After a failure only its cause is asked for.
    unsafe {
        let mut code = get_schema(stream, &raw mut schema);
        while code == 0 {
            let mut array = Array::default();
            code = get_next(stream, &raw mut array);
            if code == 0 && array.release.is_none() {
                return Ok((schema, arrays));
            }
            arrays.push(array);
        }
        Err(get_last_error.map_or_else(String::new, |last_error| text(last_error(stream))))
    }
}

fn fields(schema: &Schema) -> Vec<Field> {
    // SAFETY: a live schema has its strings, and so many children, which are live too.
    unsafe {
        let children = listed(schema.children, schema.n_children).iter().map(|&child| &*child);
        let field = |schema: &Schema| match () {
            () if !schema.dictionary.is_null() => (text(schema.name), "dictionary".into()),
            () if is_extension(schema.metadata) => (text(schema.name), "extension".into()),
            () => (text(schema.name), text(schema.format)),
        };
        [schema].into_iter().chain(children).map(field).collect()
    }
}

fn chunks(array: &Array) -> Vec<Chunk> {
    // SAFETY: a live array has so many buffers and children, which are live too.
    unsafe {
        let children = listed(array.children, array.n_children).iter().map(|&child| &*child);
        let chunk = |array: &Array| {
            let addresses = listed(array.buffers, array.n_buffers).iter().map(|buffer| buffer.expose_provenance());
            (array.length, array.offset, array.null_count, addresses.collect())
        };
        [array].into_iter().chain(children).map(chunk).collect()
    }
}

/// # Safety
///
/// Unless `count` is 0, there must be so many items, for all of `'a`.
unsafe fn listed<'a, T>(items: *const T, count: i64) -> &'a [T] {
    // SAFETY: the caller vouches for the items.
    if count > 0 { unsafe { std::slice::from_raw_parts(items, count as usize) } } else { &[] }
}

/// # Safety
///
/// It must be null or a C string.
unsafe fn text(string: *const c_char) -> String {
    // SAFETY: the caller vouches for the string.
    if string.is_null() { String::new() } else { unsafe { CStr::from_ptr(string) }.to_string_lossy().into() }
}

/// # Safety
///
/// It must be null or a schema's metadata: a count of pairs, and then each key and value after its length.
unsafe fn is_extension(metadata: *const c_char) -> bool {
    if metadata.is_null() {
        return false;
    }
    // SAFETY: each read is of a number or a string that the layout has there.
    unsafe {
        let (pairs, mut next) = (metadata.cast::<i32>().read_unaligned(), metadata.add(4).cast::<u8>());
        let mut string = || {
            let bytes = listed(next.add(4), next.cast::<i32>().read_unaligned().into());
            next = next.add(4 + bytes.len());
            bytes
        };
        (0..pairs).any(|_| (string(), string()).0 == b"ARROW:extension:name")
    }
}
