//! A path that gets its new contents whole or not at all: they are written under another name, and then renamed.
//!
//! A rename asks only the folder's permission, and makes a new file. So all that writing in place would have refused
//! is refused here, and all that it would have kept is copied.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use tempfile::{Builder, NamedTempFile, TempPath};

use super::unfinished::Unfinished;
use crate::failure::{Outcome, bad};

pub(super) struct Destination {
    /// With links resolved, so that a link is written through, and two names of one file are equal.
    pub path: PathBuf,
    draft: NamedTempFile,
    existed: bool,
}

impl Destination {
    /// Checks that `path` may be written, and makes an empty draft beside it.
    pub fn claim(path: &Path) -> Outcome<Self> {
        let old = old_file(path)?;
        let path = match (&old, path.file_name()) {
            (Some(_), _) => path.canonicalize()?,
            // `Path` overlooks a closing `/` or `/.`, which makes the name a folder's.
            (None, Some(name)) if path.as_os_str().as_encoded_bytes().ends_with(name.as_encoded_bytes()) => {
                folder_of(path).canonicalize()?.join(name)
            }
            (None, _) => return Err(bad!("it names a folder, which doesn't exist")),
        };
        #[cfg_attr(not(unix), expect(unused_mut, reason = "only Unix has modes"))]
        let mut builder = hidden_file();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut unfinished = Unfinished::lock()?;
        let draft = builder.tempfile_in(folder_of(&path))?;
        unfinished.add(draft.path().into());
        drop(unfinished);
        #[cfg(unix)]
        if let Some(old) = &old {
            inherit(draft.as_file(), old)?;
        }
        Ok(Self { path, draft, existed: old.is_some() })
    }

    pub fn draft(&self) -> &File {
        self.draft.as_file()
    }

    /// A file without a name, on the same disk.
    pub fn scratch(&self) -> io::Result<File> {
        tempfile::tempfile_in(folder_of(&self.path))
    }

    /// Renames each draft to its path. If one fails, those before it are undone.
    pub fn replace_all(destinations: Vec<Self>) -> Outcome {
        let _signals_wait = Unfinished::lock()?;
        let mut done = Vec::<(PathBuf, Before)>::new();
        for Self { path, draft, existed } in destinations {
            let before = if existed { Before::link_to(&path) } else { Before::Nothing };
            if let Err(failure) = draft.persist(&path) {
                let kept: String = done.into_iter().filter_map(|(path, before)| before.restore(&path).err()).collect();
                return Err(bad!("can't write `{}`: {}{kept}", path.display(), failure.error));
            }
            done.push((path, before));
        }
        Ok(())
    }
}

/// What a path held before it was replaced.
enum Before {
    Nothing,
    /// A second name of the old file.
    Linked(TempPath),
    /// The file system has no hard links.
    Lost,
}

impl Before {
    fn link_to(path: &Path) -> Self {
        let link = hidden_file().make_in(folder_of(path), |name| fs::hard_link(path, name));
        link.map_or(Self::Lost, |link| Self::Linked(link.into_temp_path()))
    }

    /// A failure gives words to add to the message.
    fn restore(self, path: &Path) -> Result<(), String> {
        let is_restored = match self {
            Self::Nothing => fs::remove_file(path).is_ok(),
            Self::Linked(link) => link.persist(path).is_ok(),
            Self::Lost => false,
        };
        is_restored.then_some(()).ok_or_else(|| format!("; `{}` already holds its new result", path.display()))
    }
}

fn hidden_file() -> Builder<'static, 'static> {
    let mut builder = Builder::new();
    builder.prefix(".mapfuse-").suffix(".part");
    builder
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The file at `path`, if there is one that may be replaced. Anything else that is there is refused.
fn old_file(path: &Path) -> Outcome<Option<Metadata>> {
    let old = match fs::metadata(path) {
        Ok(old) => old,
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(error.into()),
        Err(_) if path.is_symlink() => return Err(bad!("it is a link to a file that doesn't exist")),
        Err(_) => return Ok(None),
    };
    if !old.is_file() || is_descriptor(path) {
        return Err(bad!("it isn't a regular file"));
    }
    if old.permissions().readonly() {
        return Err(bad!("it is read-only"));
    }
    File::options().write(true).open(path)?;
    Ok(Some(old))
}

/// Whether the path leads through an open descriptor, as `/dev/stdout` does. Its holder would never see a new file.
fn is_descriptor(path: &Path) -> bool {
    let follow = |link: &PathBuf| fs::read_link(link).ok().map(|target| folder_of(link).join(target));
    // The chain ends, since the system has followed it.
    let mut folders =
        std::iter::successors(Some(path.into()), follow).filter_map(|hop| folder_of(&hop).canonicalize().ok());
    folders.any(|folder| folder.starts_with("/proc") || folder.starts_with("/dev/fd"))
}

/// Gives the draft the old file's owner, group and permissions. New contents don't get its setuid and setgid bits.
#[cfg(unix)]
fn inherit(draft: &File, old: &Metadata) -> Outcome {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
    let own = draft.metadata()?;
    if (own.uid(), own.gid()) != (old.uid(), old.gid()) {
        fchown(draft, Some(old.uid()), Some(old.gid())).map_err(|error| {
            bad!("a new file can't be given its owner and group: {error}")
                .with_help("remove it first, or write elsewhere")
        })?;
    }
    Ok(draft.set_permissions(fs::Permissions::from_mode(old.mode() & 0o777))?)
}
