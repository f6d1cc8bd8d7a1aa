//! NumPy's .npy format: a header, then the elements.

use std::fs::File;

use mapfuse::View;
use memmap2::Mmap;

use super::header::Header;
use super::mapping;
use crate::failure::Outcome;

/// An array in a mapped file.
pub struct Npy {
    header: Header,
    map: Mmap,
    start: usize,
}

impl std::ops::Deref for Npy {
    type Target = Header;

    fn deref(&self) -> &Header {
        &self.header
    }
}

impl Npy {
    /// The array in at most `length` bytes from `start` on.
    pub(super) fn within(file: &File, start: u64, length: u64) -> Outcome<Self> {
        let (map, start) = (mapping::map(file)?, start as usize);
        let bytes = map.get(start..).unwrap_or_default();
        Ok(Self { header: Header::parse(bytes, length.min(bytes.len() as u64))?, map, start })
    }

    pub fn view(&self) -> mapfuse::Result<View<'_>> {
        let flat = View::from_bytes(&self.map[self.start..][self.elements.clone()], self.dtype)?;
        let reversed: Vec<_> = self.shape.iter().rev().copied().collect();
        let view = if self.is_fortran { flat.reshape(&reversed)?.transposed() } else { flat.reshape(&self.shape)? };
        Ok(if self.is_swapped { view.byte_swapped() } else { view })
    }
}
