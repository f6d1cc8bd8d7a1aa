//! Files as memory.

#![expect(unsafe_code, reason = "maps files")]

use std::fs::File;
use std::io;

use memmap2::{Mmap, MmapMut};

pub fn map(file: &File) -> io::Result<Mmap> {
    // SAFETY: this process never writes to an input: an output is a new file, even where it takes an input's path.
    // Another process that changes the file meanwhile is beyond what any reader of a mapping can prevent.
    unsafe { Mmap::map(file) }
}

/// Gives a new file its length, with the disk space reserved, since a full disk under a mapping would be a signal.
pub fn reserve_and_map(file: &File, length: u64) -> io::Result<MmapMut> {
    #[cfg(target_os = "linux")]
    {
        use std::os::fd::AsRawFd;
        let length = length.try_into().map_err(io::Error::other)?;
        // SAFETY: the descriptor is open, and the call touches no memory.
        match unsafe { libc::posix_fallocate(file.as_raw_fd(), 0, length) } {
            0 => {}
            code => return Err(io::Error::from_raw_os_error(code)),
        }
    }
    #[cfg(not(target_os = "linux"))]
    io::copy(&mut io::Read::take(io::repeat(0), length), &mut &*file)?;
    // SAFETY: the file was just made under a random name, and no one else has it open.
    unsafe { MmapMut::map_mut(file) }
}
