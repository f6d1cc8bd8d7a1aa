//! Reading and writing files.

mod destination;
mod header;
mod input;
mod mapping;
mod npy;
mod npz;
mod output;
mod unfinished;

use std::io::Read;
use std::path::Path;

pub use input::ArrayFile;
pub use npy::Npy;
pub use npz::Archive;
pub use output::{InputArchive, Outputs};

use crate::failure::{Outcome, bad};

/// More than any program or case file that its reader would take.
const LONGEST_TEXT: u64 = 16 << 20;

/// A UTF-8 file's text, without a byte-order mark.
pub fn read_text(path: &Path) -> Outcome<String> {
    let (mut text, name) = (String::new(), path.display());
    let read = std::fs::File::open(path).and_then(|file| file.take(LONGEST_TEXT + 1).read_to_string(&mut text));
    if read.map_err(|error| bad!("can't read `{name}`: {error}"))? as u64 > LONGEST_TEXT {
        return Err(bad!("`{name}` is past the limit of 16 MiB for a text file"));
    }
    Ok(text.trim_start_matches('\u{feff}').into())
}
