//! NumPy's .npz format: a zip archive of .npy files.

use std::fs::File;
use std::io::{self, Read, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::Npy;
use super::header::{Header, PREAMBLE};
use crate::failure::{Outcome, bad};

pub struct Archive {
    file: File,
    zip: ZipArchive<File>,
}

impl Archive {
    pub(super) fn new(file: File) -> Outcome<Self> {
        let zip = ZipArchive::new(file.try_clone()?);
        Ok(Self { file, zip: zip.map_err(|error| bad!("it is truncated, or isn't a .npz file: {error}"))? })
    }

    pub fn entries(&self) -> Vec<String> {
        self.zip.file_names().map(Into::into).collect()
    }

    pub fn names(&self) -> Vec<String> {
        self.zip.file_names().filter_map(|name| name.strip_suffix(".npy").map(Into::into)).collect()
    }

    pub fn member(&mut self, name: &str) -> Outcome<Npy> {
        self.extract(name).map_err(|failure| failure.within(format_args!("its member `{name}`")))
    }

    /// Maps a stored member where it lies, and a compressed one from a temporary file. Either is read through once,
    /// which checks its CRC.
    fn extract(&mut self, name: &str) -> Outcome<Npy> {
        let mut member = self.zip.by_name(&format!("{name}.npy")).map_err(|error| bad!("{error}"))?;
        let (size, mut preamble) = (member.size(), Vec::new());
        (&mut member).take(PREAMBLE as u64).read_to_end(&mut preamble)?;
        Header::parse(&preamble, size)?;
        if let (CompressionMethod::Stored, Some(start)) = (member.compression(), member.data_start()) {
            io::copy(&mut member, &mut io::sink())?;
            return Npy::within(&self.file, start, member.compressed_size());
        }
        let mut file = tempfile::tempfile().map_err(|error| bad!("can't make a temporary file: {error}"))?;
        file.write_all(&preamble)?;
        io::copy(&mut member.take(size), &mut file)?;
        Npy::within(&file, 0, size)
    }
}

pub(super) fn entry_name(index: usize) -> String {
    format!("arr_{index}.npy")
}

/// Writes the bytes of .npy files as the members `arr_0`, `arr_1`, …, as `numpy.savez` names them.
pub(super) fn write<'a>(file: &File, members: impl Iterator<Item = &'a [u8]>) -> io::Result<()> {
    // A header is a multiple of 64 bytes too, so the elements are aligned when they are mapped.
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).with_alignment(64);
    let mut zip = ZipWriter::new(file);
    for (index, bytes) in members.enumerate() {
        zip.start_file(entry_name(index), options.large_file(bytes.len() >= u32::MAX as usize))?;
        zip.write_all(bytes)?;
    }
    zip.finish()?;
    Ok(())
}
