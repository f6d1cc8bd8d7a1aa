//! What a caller may choose about compiling and running.

use crate::error::{Error, Result, error};

/// Whether a program gets a loop of its own, or runs op by op on shared library kernels.
///
/// The results have the same bits either way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fusion {
    /// Fuse unless the program is a single op that gains nothing from it.
    #[default]
    Auto,
    /// Fuse every program.
    Always,
    /// Run op by op, with whole arrays in between.
    Never,
}

impl std::str::FromStr for Fusion {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "auto" => Ok(Self::Auto),
            "always" => Ok(Self::Always),
            "never" => Ok(Self::Never),
            _ => Err(error!(Value, "`fusion` must be auto, always or never, not `{text}`")),
        }
    }
}

/// Choices for [`Kernel::compile`](crate::Kernel::compile). Only `fast_math` can change a result.
///
/// ```
/// let options = mapfuse::Options::default().fast_math(true).threads(1);
/// assert!(options.fast_math);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Options {
    /// Whether to fuse.
    pub fusion: Fusion,
    /// Whether to apply the rewrites that keep every bit. On by default.
    pub simplify: bool,
    /// Whether to apply the rewrites that change roundings. Off by default.
    pub fast_math: bool,
    /// The widest vectors to use, 128, 256 or 512. A CPU that lacks them gets its widest. `None` takes the CPU's
    /// widest too, but mostly 256 for a loop that does little except load and store.
    pub vector_bits: Option<u32>,
    /// The most threads to use. `None` takes [`num_threads`](crate::num_threads) at each run.
    pub threads: Option<usize>,
}

impl Default for Options {
    fn default() -> Self {
        Self { fusion: Fusion::Auto, simplify: true, fast_math: false, vector_bits: None, threads: None }
    }
}

impl Options {
    /// Sets [`fusion`](#structfield.fusion).
    #[must_use]
    pub fn fusion(self, fusion: Fusion) -> Self {
        Self { fusion, ..self }
    }

    /// Sets [`simplify`](#structfield.simplify).
    #[must_use]
    pub fn simplify(self, simplify: bool) -> Self {
        Self { simplify, ..self }
    }

    /// Sets [`fast_math`](#structfield.fast_math).
    #[must_use]
    pub fn fast_math(self, fast_math: bool) -> Self {
        Self { fast_math, ..self }
    }

    /// Sets [`vector_bits`](#structfield.vector_bits).
    #[must_use]
    pub fn vector_bits(self, bits: u32) -> Self {
        Self { vector_bits: Some(bits), ..self }
    }

    /// Sets [`threads`](#structfield.threads).
    #[must_use]
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Checks the options before any program meets them.
    ///
    /// # Errors
    ///
    /// Fails if a value is out of range, as compiling with them would.
    pub fn validate(&self) -> Result<()> {
        match (self.vector_bits, self.threads) {
            (Some(bits), _) if ![128, 256, 512].contains(&bits) => {
                Err(error!(Value, "`vector_bits` must be 128, 256 or 512, not {bits}"))
            }
            (_, Some(0)) => Err(error!(Value, "`threads` must be at least 1")),
            _ => Ok(()),
        }
    }
}
