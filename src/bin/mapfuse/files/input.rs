//! A file of arrays, told by its first bytes and never by its name.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::{Archive, Npy, header};
use crate::failure::{Outcome, bad};

pub enum ArrayFile {
    Single(Npy),
    Archive(Archive),
}

impl ArrayFile {
    pub fn open(path: &Path) -> Outcome<Self> {
        // Opening a pipe could wait for ever, and it couldn't be mapped.
        if !std::fs::metadata(path)?.is_file() {
            return Err(bad!("it isn't a regular file"));
        }
        let (file, mut start) = (File::open(path)?, Vec::new());
        (&file).take(header::MAGIC.len() as u64).read_to_end(&mut start)?;
        let kind = match &start[..] {
            header::MAGIC => return Npy::within(&file, 0, u64::MAX).map(Self::Single),
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => return Archive::new(file).map(Self::Archive),
            [] => "it is empty, so it",
            [b'P', b'A', b'R', b'1', ..] => "it is Parquet, and",
            _ => "it",
        };
        Err(bad!("{kind} isn't a .npy or .npz file, which are all that mapfuse reads")
            .with_help("load a CSV or Parquet table in Python, and save its columns with `numpy.savez`"))
    }
}
