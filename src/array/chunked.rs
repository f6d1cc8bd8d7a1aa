//! A column in chunks that are laid out as Arrow's are.

#![expect(unsafe_code, reason = "joins chunks in memory that wasn't filled first")]

use std::ops::Range;

use super::{Array, Raw, View, copy_array};
use crate::error::Result;
use crate::expr::DType;

/// Some rows of a column. Bools and validity are packed in bits.
#[derive(Clone, Copy, Debug)]
pub struct Chunk<'a> {
    /// The values' buffer.
    pub values: &'a [u8],
    /// The element of that buffer which is the first row.
    pub offset: usize,
    /// The count of rows.
    pub length: usize,
    /// The buffer that says which rows are there, and the first row's bit in it.
    pub validity: Option<(&'a [u8], usize)>,
}

/// A column that may have missing values.
#[derive(Debug)]
pub struct ChunkedArray<'a> {
    dtype: DType,
    /// Each has rows, and comes with the number of its first.
    chunks: Vec<(usize, Chunk<'a>)>,
    length: usize,
    joined: Option<Array>,
}

impl<'a> Chunk<'a> {
    fn view(&self, dtype: DType, rows: Range<usize>) -> Result<View<'a>> {
        let first = self.offset + rows.start;
        let values = match dtype {
            DType::Bool => View::from_bits(self.values, first, rows.len())?,
            _ => View::from_bytes(&self.values[first * dtype.size()..][..rows.len() * dtype.size()], dtype)?,
        };
        match self.validity {
            Some((bits, offset)) => values.with_validity(View::from_bits(bits, offset + rows.start, rows.len())?),
            None => Ok(values),
        }
    }
}

impl<'a> ChunkedArray<'a> {
    /// The column of these chunks, whose buffers hold `dtype`.
    pub fn new(dtype: DType, chunks: impl IntoIterator<Item = Chunk<'a>>) -> Self {
        let mut length = 0;
        let numbered = chunks.into_iter().filter(|chunk| chunk.length > 0).map(|chunk| {
            length += chunk.length;
            (length - chunk.length, chunk)
        });
        Self { dtype, chunks: numbered.collect(), length, joined: None }
    }

    pub(crate) fn len(&self) -> usize {
        self.length
    }

    /// The rows at which a chunk follows another.
    pub(crate) fn cuts(&self) -> impl Iterator<Item = usize> {
        self.chunks.iter().skip(1).filter(|_| self.joined.is_none()).map(|&(start, _)| start)
    }

    /// Copies the chunks into one, if there are several.
    pub(crate) fn join(&mut self) -> Result<()> {
        if self.cuts().next().is_none() {
            return Ok(());
        }
        // SAFETY: the chunks cover all rows, and the loop copies each. If it fails, the arrays are dropped.
        let room = |dtype| unsafe { Array::unwritten(dtype, &[self.length], &"a column's joined chunks") };
        let mut values = room(self.dtype)?;
        let has_flags = self.chunks.iter().any(|(_, chunk)| chunk.validity.is_some());
        let flags = has_flags.then(|| room(DType::Bool)).transpose()?;
        let all_values = values.raw();
        let all_flags = flags.as_ref().map(Array::raw);
        for &(start, chunk) in &self.chunks {
            let own = chunk.view(self.dtype, 0..chunk.length)?;
            let rows = start..start + chunk.length;
            // SAFETY: a view is valid to read, and the new arrays have these rows, in plain bytes.
            unsafe {
                copy_array(own.raw(), &all_values.rows(rows.clone()));
                if let Some(all_flags) = &all_flags {
                    let present = Raw::scalar(&[1, 0], DType::Bool);
                    let own_flags = own.validity().and_then(|validity| validity.flags());
                    copy_array(own_flags.unwrap_or(&present), &all_flags.rows(rows));
                }
            }
        }
        flags.into_iter().for_each(|flags| values.set_validity(flags));
        self.joined = Some(values);
        Ok(())
    }

    /// Some rows, between which there is no cut.
    pub(crate) fn view(&self, rows: Range<usize>) -> Result<View<'_>> {
        let index = self.chunks.partition_point(|&(start, _)| start <= rows.start);
        let view = match (&self.joined, self.chunks[..index].last()) {
            (Some(joined), _) => View::from(joined).rows(rows),
            (None, Some((start, chunk))) => chunk.view(self.dtype, rows.start - start..rows.end - start)?,
            (None, None) => View::from_bytes(&[], self.dtype)?,
        };
        Ok(view.nullable())
    }
}
