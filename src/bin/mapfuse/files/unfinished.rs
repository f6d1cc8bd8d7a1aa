//! The files that are still being written, which a signal that ends the process removes first.

#![cfg_attr(unix, expect(unsafe_code, reason = "asks whether a signal is ignored"))]

use std::io;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// `None` until signals are being watched.
static PATHS: Mutex<Option<Vec<PathBuf>>> = Mutex::new(None);

/// While this is held, a signal waits. So it never comes between making a file and listing it, or between two renames.
pub struct Unfinished(MutexGuard<'static, Option<Vec<PathBuf>>>);

impl Unfinished {
    pub fn lock() -> io::Result<Self> {
        let mut paths = PATHS.lock().unwrap_or_else(PoisonError::into_inner);
        if paths.is_none() {
            #[cfg(unix)]
            watch_signals()?;
            *paths = Some(Vec::new());
        }
        Ok(Self(paths))
    }

    /// The path stays listed. Its name is random, so nothing else is there once the file is renamed or removed.
    pub fn add(&mut self, path: PathBuf) {
        self.0.get_or_insert_default().push(path);
    }
}

#[cfg(unix)]
fn watch_signals() -> io::Result<()> {
    let endings = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP].into_iter().filter(|&signal| !is_ignored(signal));
    let mut signals = signal_hook::iterator::Signals::new(endings)?;
    let watch = move || {
        for signal in &mut signals {
            let paths = PATHS.lock().unwrap_or_else(PoisonError::into_inner);
            paths.iter().flatten().for_each(|path| drop(std::fs::remove_file(path)));
            // Dying of the signal tells the shell what happened.
            _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    };
    std::thread::Builder::new().spawn(watch).map(drop)
}

/// `nohup` and a shell's background jobs ignore some, and must go on doing so.
#[cfg(unix)]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and without a new action the call only writes the old one there.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
