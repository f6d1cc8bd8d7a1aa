//! A program that takes inputs of any types.

use std::fmt;

use super::cache::ProgramCache;
use super::{Prepared, Selector};
use crate::array::ViewMut;
use crate::call::{Arguments, Footprint, Input};
use crate::error::Result;
use crate::expr::Expr;
use crate::graph::Conventions;
use crate::options::Options;
use crate::runtime::Run;

/// A program with its options, which is compiled for whatever inputs it is called with. It keeps the plans for the last
/// few dozen signatures. Clones share those, and any number of threads may run it at once, without a lock.
///
/// ```
/// use mapfuse::{Dispatcher, Options};
///
/// let double = Dispatcher::new(&"x + x".parse()?, &Options::default());
/// let (mut bytes, mut floats) = ([0_u8; 2], [0.0_f32; 1]);
/// double.run(&[(&[1_u8, 2]).into()], &mut [(&mut bytes).into()])?;
/// double.run(&[(&[0.25_f32]).into()], &mut [(&mut floats).into()])?;
/// assert_eq!((bytes, floats), ([2, 4], [0.5]));
/// # Ok::<(), mapfuse::Error>(())
/// ```
#[derive(Clone)]
pub struct Dispatcher(Selector);

impl Dispatcher {
    /// Nothing is checked or compiled until the first call.
    pub fn new(expr: &Expr, options: &Options) -> Self {
        Self(Selector::new(ProgramCache::private(expr), options))
    }

    /// The same program with other options. The two keep their plans in one place.
    #[must_use]
    #[inline]
    pub fn with_options(mut self, options: &Options) -> Self {
        self.0.options = *options;
        self
    }

    /// The program that casts each result to the dtype of its output, where it would refuse that output.
    #[must_use]
    #[inline]
    pub fn casting_outputs(mut self) -> Self {
        self.0.casts_outputs = true;
        self
    }

    /// The program that follows a library's conventions, for the inputs that are its containers. It isn't stable.
    #[doc(hidden)]
    #[must_use]
    #[inline]
    pub fn following(mut self, conventions: &'static Conventions) -> Self {
        self.0.conventions = conventions;
        self
    }

    /// The program for outputs that are dropped if a call fails, which spares it a pass to look for errors first.
    #[doc(hidden)]
    #[must_use]
    #[inline]
    pub fn into_new_outputs(mut self) -> Self {
        self.0.outputs_are_new = true;
        self
    }

    pub(crate) fn conventions(&self) -> Conventions {
        *self.0.conventions
    }

    /// The dispatcher that all equal programs share, in the cache that [`map`](crate::map) uses.
    pub(crate) fn shared(expr: &Expr, options: &Options) -> Self {
        Self(Selector::new(ProgramCache::shared(expr), options))
    }

    /// The program.
    pub fn expr(&self) -> &Expr {
        &self.0.cache.expr
    }

    /// The options.
    pub fn options(&self) -> &Options {
        &self.0.options
    }

    /// Roughly how many operations its plans hold, for a host that keeps many programs in a cache of its own. It changes
    /// when a call needs a new plan. An operation takes a few hundred bytes.
    #[inline]
    pub fn weight(&self) -> usize {
        self.0.cache.weight()
    }

    /// Checks a call and makes every choice for it, but reads no element and runs nothing. Give no `outputs` to have it
    /// prepared for new arrays, which [`Prepared::outputs`] describes.
    ///
    /// # Errors
    ///
    /// As for [`Kernel::compile`](crate::Kernel::compile) and [`Kernel::prepare`](crate::Kernel::prepare).
    #[inline]
    pub fn prepare(&self, inputs: &[Input<'_>], outputs: &[ViewMut<'_>]) -> Result<Prepared> {
        self.0.prepare(inputs, outputs)
    }

    /// Prepares a call and runs it.
    ///
    /// # Errors
    ///
    /// As for [`Kernel::compile`](crate::Kernel::compile) and [`Kernel::run`](crate::Kernel::run).
    #[inline]
    pub fn run(&self, inputs: &[Input<'_>], outputs: &mut [ViewMut<'_>]) -> Result<()> {
        self.run_with(inputs, outputs, &Run::default())
    }

    /// As [`run`](Self::run), with a choice of threads, progress and cancelling.
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run), and if the run is cancelled.
    #[inline]
    pub fn run_with(&self, inputs: &[Input<'_>], outputs: &mut [ViewMut<'_>], run: &Run<'_>) -> Result<()> {
        self.0.run(inputs, outputs, run)
    }

    /// Runs a call that casts no result and `is_brief`, and prepares any other. A brief call would notice what it takes to
    /// keep a [`Prepared`] and to check the arguments against it. It isn't stable.
    #[doc(hidden)]
    #[inline]
    pub fn run_or_prepare(
        &self,
        inputs: &[Input<'_>],
        outputs: &mut [ViewMut<'_>],
        run: &Run<'_>,
        is_brief: impl Fn(Footprint) -> bool,
    ) -> Result<Option<Prepared>> {
        self.0.run_if(Arguments { inputs, outputs }, run, is_brief)
    }
}

impl fmt::Debug for Dispatcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Dispatcher({})", self.expr())
    }
}
