//! A .npy file that appears whole or not at all: it is written under another name, and then renamed.

use std::path::{Path, PathBuf};

use mapfuse::{DType, ViewMut};
use memmap2::MmapMut;
use tempfile::NamedTempFile;

use super::unfinished::Unfinished;
use super::{header, mapping};
use crate::failure::{Outcome, bad};

pub struct Output {
    /// With links resolved, so that a link is written through, and two names of one file are equal.
    pub path: PathBuf,
    file: NamedTempFile,
    map: MmapMut,
    header_size: usize,
    dtype: DType,
    shape: Vec<usize>,
}

impl Output {
    pub fn create(path: &Path, dtype: DType, shape: Vec<usize>) -> Outcome<Self> {
        let header = header::header_for(dtype, &shape)?;
        let size = header::data_size(dtype, &shape).and_then(|size| size.checked_add(header.len()));
        let size = size.ok_or_else(|| bad!("{dtype} of shape {shape:?} is too large for any disk"))?;
        let old = std::fs::metadata(path).ok();
        let name = path
            .file_name()
            .filter(|_| old.as_ref().is_none_or(std::fs::Metadata::is_file))
            .ok_or_else(|| bad!("it isn't a regular file"))?;
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let path = if old.is_some() { path.canonicalize()? } else { folder.canonicalize()?.join(name) };

        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut unfinished = Unfinished::lock()?;
        let file = builder.prefix(".mapfuse-").suffix(".part").tempfile_in(path.parent().unwrap_or(folder))?;
        unfinished.add(file.path().into());
        drop(unfinished);
        let mut map = mapping::reserve_and_map(file.as_file(), size as u64)
            .map_err(|error| bad!("no room for {size} bytes: {error}"))?;
        old.map(|old| file.as_file().set_permissions(old.permissions())).transpose()?;
        map[..header.len()].copy_from_slice(&header);
        Ok(Self { path, file, map, header_size: header.len(), dtype, shape })
    }

    pub fn view(&mut self) -> mapfuse::Result<ViewMut<'_>> {
        ViewMut::from_bytes(&mut self.map[self.header_size..], self.dtype)?.reshape(&self.shape)
    }

    /// Puts the files in place, once all of them are on the disk.
    pub fn finish(outputs: Vec<Self>) -> Outcome {
        for output in &outputs {
            output.map.flush().map_err(|error| bad!("can't write `{}`: {error}", output.path.display()))?;
        }
        let _all_or_none = Unfinished::lock()?;
        for Self { path, file, .. } in outputs {
            file.persist(&path).map_err(|error| bad!("can't write `{}`: {}", path.display(), error.error))?;
        }
        Ok(())
    }
}
