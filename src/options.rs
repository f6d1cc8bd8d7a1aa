//! What a caller may choose about compiling and running.

use crate::error::{Error, Result, error};
use crate::limits;
use crate::shape::Axes;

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
    /// The axes along which the host cuts its arrays into tiles. An error holds a number that is no such axis.
    pub(crate) tiled_axes: Result<Axes, i32>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            fusion: Fusion::Auto,
            simplify: true,
            fast_math: false,
            vector_bits: None,
            threads: None,
            tiled_axes: Ok(Axes::NONE),
        }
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

    /// Compiles for a host that cuts its arrays into tiles or batches along these axes. They count from the end, as in
    /// broadcasting, so -1 is the last. Every input that has such an axis is taken to be cut along it, unless it is
    /// [whole](crate::Input::whole).
    ///
    /// A program is then refused if its answer would depend on where the cuts are. One that reads neighbours tells
    /// how many, as its [`Halo`](crate::Halo).
    ///
    /// ```
    /// use mapfuse::{DType, Kernel, Options, Signature};
    ///
    /// let (column, in_batches) = (Signature::new([DType::F64]), Options::default().in_tiles(&[-1]));
    /// assert!(Kernel::compile(&"x - mean(x)".parse()?, &column, &in_batches).is_err());
    /// let smooth = Kernel::compile(&"move_mean(x, 20)".parse()?, &column, &in_batches)?;
    /// assert_eq!((smooth.halo()[0].before, smooth.halo()[0].after), (19, 0));
    /// # Ok::<(), mapfuse::Error>(())
    /// ```
    #[must_use]
    pub fn in_tiles(self, axes: &[i32]) -> Self {
        let add = |set: Axes, &axis: &i32| match usize::try_from(-1 - axis) {
            Ok(back) if back < limits::AXES.most => Ok(Axes(set.0 | 1 << back)),
            _ => Err(axis),
        };
        Self { tiled_axes: axes.iter().try_fold(Axes::NONE, add), ..self }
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
            _ if let Err(axis) = self.tiled_axes => {
                Err(error!(Value, "a tiled axis must be from -{} to -1, not {axis}", limits::AXES.most)
                    .with_help("count from the end, so that inputs of any rank agree; the last axis is -1"))
            }
            _ => Ok(()),
        }
    }
}
