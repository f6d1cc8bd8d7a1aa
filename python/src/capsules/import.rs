//! Takes a column or a table out of a library's capsules, without a copy.

#![expect(unsafe_code, reason = "reads a producer's structs")]

use std::ffi::{CStr, c_char};
use std::sync::Arc;

use mapfuse::DType;
use mapfuse::binding::Chunk;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::formats::STRUCT;
use super::structs::{Array, Schema, Stream};
use crate::errors::raise;

/// A column, which may be one of a table's. Its type is looked at only if a program names it.
#[pyclass(frozen, module = "mapfuse._core")]
#[derive(Clone)]
pub struct ArrowField {
    /// All are live.
    imported: Arc<(Schema, Vec<Array>)>,
    /// Which of their children it is, if they are a table's.
    child: Option<usize>,
}

/// The values of a column, or the dictionary that they are keys to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Values,
    Dictionary,
}

impl ArrowField {
    /// Takes a field, or else calls what must be either of the interface's two methods.
    pub fn of(value: &Bound<'_, PyAny>) -> PyResult<Self> {
        if let Ok(field) = value.cast::<Self>() {
            return Ok(field.get().clone());
        }
        let exported = value.call0()?;
        let imported = match exported.cast_exact::<PyCapsule>() {
            Ok(stream) => read_stream(stream)?,
            Err(_) => read_array(exported.extract()?)?,
        };
        Ok(Self { imported: Arc::new(imported), child: None })
    }

    /// The format of an extension type is a word that says so. `None` if it has no such part.
    pub fn format(&self, part: Part) -> Option<String> {
        // SAFETY: a live schema has its strings, its children and any dictionary, which are live too.
        unsafe {
            let whole = &self.imported.0;
            let own = self.child.map_or(whole, |child| &*listed(whole.children, whole.n_children)[child]);
            let schema = if part == Part::Values { own } else { own.dictionary.as_ref()? };
            let is_nested = part == Part::Dictionary && !schema.dictionary.is_null();
            Some(if is_extension(schema.metadata) || is_nested { "extension".into() } else { text(schema.format) })
        }
    }

    /// # Safety
    ///
    /// The part must be there, and its buffers must hold `dtype`.
    pub unsafe fn chunks(&self, part: Part, dtype: DType) -> impl Iterator<Item = Chunk<'_>> {
        // SAFETY: a live array has the children and the dictionary that its schema says. One of a fixed width has two
        // buffers, with an element for each row after its offset, or none if it has no rows. A child has its parent's rows.
        self.imported.1.iter().map(move |whole| unsafe {
            let own = self.child.map_or(whole, |child| &*listed(whole.children, whole.n_children)[child]);
            let (array, first, length) = match part {
                Part::Values => (own, if self.child.is_some() { whole.offset } else { 0 }, whole.length),
                Part::Dictionary => (&*own.dictionary, 0, (*own.dictionary).length),
            };
            if length == 0 {
                return Chunk { values: &[], offset: 0, length: 0, validity: None };
            }
            let offset = (array.offset + first) as usize;
            let buffers = listed(array.buffers, array.n_buffers);
            let end = offset + length as usize;
            let bytes = |buffer: usize, count: usize| listed(buffers[buffer].cast::<u8>(), count as i64);
            let has_nulls = array.null_count != 0 && !buffers[0].is_null();
            Chunk {
                values: bytes(1, if dtype == DType::Bool { end.div_ceil(8) } else { end * dtype.size() }),
                offset,
                length: length as usize,
                validity: has_nulls.then(|| (bytes(0, end.div_ceil(8)), offset)),
            }
        })
    }
}

/// Each column of the table that a method exports, with its name.
#[pyfunction]
pub fn read_table(table: &Bound<'_, PyAny>) -> PyResult<Vec<(String, ArrowField)>> {
    let whole = ArrowField::of(table)?;
    if whole.format(Part::Values).as_deref() != Some(STRUCT) || whole.child.is_some() {
        return Err(raise("DTypeError", "the source is a column, and not a table".into()));
    }
    let (schema, batches) = &*whole.imported;
    // SAFETY: a live struct array has a buffer of validity, which may be null, and a live schema has its children.
    unsafe {
        let has_nulls = |batch: &Array| match listed(batch.buffers, batch.n_buffers)[0].cast::<u8>() {
            bits if bits.is_null() || batch.null_count == 0 => false,
            bits => {
                (batch.offset..batch.offset + batch.length).any(|row| *bits.add(row as usize / 8) >> (row % 8) & 1 == 0)
            }
        };
        if batches.iter().any(has_nulls) {
            return Err(raise("Error", "the source has rows that are missing as a whole; pass its columns".into()));
        }
        let children = listed(schema.children, schema.n_children).iter().enumerate();
        Ok(children
            .map(|(index, &child)| (text((*child).name), ArrowField { child: Some(index), ..whole.clone() }))
            .collect())
    }
}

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

fn read_array((schema, array): (Bound<'_, PyCapsule>, Bound<'_, PyCapsule>)) -> PyResult<(Schema, Vec<Array>)> {
    // SAFETY: the interface ties each name to its struct.
    let (schema, array) =
        unsafe { (take::<Schema>(&schema, c"arrow_schema")?, take::<Array>(&array, c"arrow_array")?) };
    if schema.release.is_none() || array.release.is_none() {
        return Err(raise("Error", "an Arrow capsule has been used already".into()));
    }
    Ok((schema, vec![array]))
}

fn read_stream(capsule: &Bound<'_, PyCapsule>) -> PyResult<(Schema, Vec<Array>)> {
    // SAFETY: the interface ties the name to its struct.
    let mut stream = unsafe { take::<Stream>(capsule, c"arrow_array_stream")? };
    // The producer may need other threads, and they the interpreter.
    let drained = capsule.py().detach(|| drain(&mut stream));
    drained.map_err(|cause| raise("Error", format!("an Arrow stream failed: {cause}")))
}

fn drain(stream: &mut Stream) -> Result<(Schema, Vec<Array>), String> {
    let Stream { get_schema: Some(get_schema), get_next: Some(get_next), release: Some(_), get_last_error, .. } =
        *stream
    else {
        return Err("it has been used already".into());
    };
    let mut schema = Schema::default();
    let mut arrays = Vec::new();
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
        let pairs = metadata.cast::<i32>().read_unaligned();
        let mut next = metadata.add(4).cast::<u8>();
        let mut string = || {
            let bytes = listed(next.add(4), next.cast::<i32>().read_unaligned().into());
            next = next.add(4 + bytes.len());
            bytes
        };
        (0..pairs).any(|_| (string(), string()).0 == b"ARROW:extension:name")
    }
}
