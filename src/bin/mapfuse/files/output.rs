//! The files that take a run's results: a .npy file for one array, or a .npz file for any number.

use std::path::{Path, PathBuf};

use mapfuse::{DType, ViewMut};
use memmap2::MmapMut;

use super::destination::Destination;
use super::{header, mapping, npz};
use crate::failure::{Failure, Outcome, bad};

/// An archive that inputs come from.
pub struct InputArchive {
    /// With links resolved.
    pub path: PathBuf,
    /// The name of every file in it.
    pub entries: Vec<String>,
}

pub struct Outputs(Vec<Output>);

struct Output {
    /// The path as the user gave it.
    given: PathBuf,
    destination: Destination,
    arrays: Vec<MappedArray>,
}

/// The bytes of a .npy file, whose elements are still to be written.
struct MappedArray {
    map: MmapMut,
    header_size: usize,
    dtype: DType,
    shape: Vec<usize>,
}

impl Outputs {
    /// Checks every path. Nothing appears at any of them until [`finish`](Self::finish).
    pub fn claim(paths: &[PathBuf]) -> Outcome<Self> {
        let mut outputs = Vec::<Output>::new();
        for path in paths {
            let output = Output::claim(path).map_err(cant_write(path))?;
            if outputs.iter().any(|earlier| earlier.destination.path == output.destination.path) {
                return Err(bad!("`{}` is given for two outputs", path.display()));
            }
            outputs.push(output);
        }
        Ok(Self(outputs))
    }

    /// Refuses to replace an input archive of several members, unless these `results` have all their names.
    pub fn spare(&self, archive: &InputArchive, results: usize) -> Outcome {
        let Some(output) = self.0.iter().find(|output| output.destination.path == archive.path) else { return Ok(()) };
        let written = if self.0.len() == 1 && output.is_archive() { results } else { 0 };
        let is_lost = |entry: &&String| !(0..written).any(|index| **entry == npz::entry_name(index));
        match archive.entries.iter().find(is_lost) {
            Some(entry) if archive.entries.len() > 1 => {
                let refusal =
                    bad!("it is an input, and its members would be lost, such as `{}`", entry.trim_end_matches(".npy"));
                Err(cant_write(&output.given)(refusal.with_help("write the results to another file")))
            }
            _ => Ok(()),
        }
    }

    /// Reserves the disk space for results of these types, and gives a view of each.
    pub fn views(&mut self, types: Vec<(DType, Vec<usize>)>) -> Outcome<Vec<ViewMut<'_>>> {
        let (results, files) = (types.len(), self.0.len());
        let one_holds_all = matches!(&self.0[..], [only] if only.is_archive());
        if results != files && !one_holds_all {
            return Err(bad!("the number of outputs is {results}, but the number of `-o` files is {files}")
                .with_help("give it once for each output, or give one .npz file for all"));
        }
        for (index, (dtype, shape)) in types.into_iter().enumerate() {
            let output = &mut self.0[if one_holds_all { 0 } else { index }];
            output.add(dtype, shape).map_err(cant_write(&output.given))?;
        }
        self.0.iter_mut().flat_map(|output| &mut output.arrays).map(MappedArray::view).collect()
    }

    /// Puts the files in place, once all of them are on the disk.
    pub fn finish(self) -> Outcome {
        self.0.iter().try_for_each(|output| output.flush().map_err(cant_write(&output.given)))?;
        // Windows can't rename a file that is mapped.
        let unmapped = |Output { destination, arrays, .. }| {
            drop(arrays);
            destination
        };
        Destination::replace_all(self.0.into_iter().map(unmapped).collect())
    }
}

impl Output {
    fn claim(path: &Path) -> Outcome<Self> {
        if path == Path::new("-") {
            return Err(bad!("it names no file").with_help("without `-o`, the results are printed"));
        }
        // Whoever asks for another format doesn't expect NumPy's bytes.
        if let Some(format) = path.extension().filter(|_| !has_suffix(path, "npy") && !has_suffix(path, "npz")) {
            return Err(
                bad!("mapfuse doesn't write .{} files", format.display()).with_help("it writes NumPy's .npy and .npz")
            );
        }
        Ok(Self { given: path.into(), destination: Destination::claim(path)?, arrays: Vec::new() })
    }

    fn is_archive(&self) -> bool {
        has_suffix(&self.given, "npz")
    }

    fn add(&mut self, dtype: DType, shape: Vec<usize>) -> Outcome {
        let header = header::header_for(dtype, &shape)?;
        let size = header::data_size(dtype, &shape).and_then(|size| size.checked_add(header.len()));
        let size = size.ok_or_else(|| bad!("{dtype} of shape {shape:?} is too large for any disk"))?;
        // A member's checksum comes before its bytes in an archive, so it is computed elsewhere first.
        let file = if self.is_archive() { &self.destination.scratch()? } else { self.destination.draft() };
        let map = mapping::reserve_and_map(file, size as u64);
        let mut map = map.map_err(|error| bad!("no room for {size} bytes: {error}"))?;
        map[..header.len()].copy_from_slice(&header);
        self.arrays.push(MappedArray { map, header_size: header.len(), dtype, shape });
        Ok(())
    }

    fn flush(&self) -> Outcome {
        if !self.is_archive() {
            return Ok(self.arrays.iter().try_for_each(|array| array.map.flush())?);
        }
        let draft = self.destination.draft();
        npz::write(draft, self.arrays.iter().map(|array| &array.map[..]))?;
        Ok(draft.sync_all()?)
    }
}

impl MappedArray {
    fn view(&mut self) -> Outcome<ViewMut<'_>> {
        Ok(ViewMut::from_bytes(&mut self.map[self.header_size..], self.dtype)?.reshape(&self.shape)?)
    }
}

fn has_suffix(path: &Path, suffix: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(suffix))
}

fn cant_write(path: &Path) -> impl Fn(Failure) -> Failure {
    move |failure| failure.within(format_args!("can't write `{}`", path.display()))
}
