//! A call that is ready to run, and the one way that any call runs.

use std::fmt;

use super::{Measurement, Selector, with_measurements};
use crate::array::ViewMut;
use crate::call::{Arguments, BoundCall, Call, Footprint, Input, OutputLayout};
use crate::error::Result;
use crate::graph::{Annotation, Description};
use crate::halo::Halo;
use crate::process::DefaultFloatMode;
use crate::runtime::{Control, Run, catch_panics};

/// Every check and choice for inputs and outputs of some types and layouts. It holds no pointer to them.
///
/// It tells the results' layouts and what a run takes, and runs on any arrays that lie in the same way without looking
/// in a cache. Any number of threads may run it at once.
///
/// ```
/// use mapfuse::{Dispatcher, Options, View};
///
/// let centre = Dispatcher::new(&"x - mean(x, axis=1, keepdims=True)".parse()?, &Options::default());
/// let (first, second) = ([1.0, 3.0, 10.0, 30.0], [0.0, 4.0, 5.0, 5.0]);
/// let prepared = centre.prepare(&[View::from(&first).reshape(&[2, 2])?.into()], &[])?;
/// assert_eq!(prepared.outputs().next().unwrap().shape, [2, 2]);
/// assert!(prepared.footprint().bytes < 1024);
///
/// let mut out = [0.0; 4];
/// let (inputs, output) = ([View::from(&second).reshape(&[2, 2])?.into()], mapfuse::ViewMut::from(&mut out));
/// prepared.run(&inputs, &mut [output.reshape(&[2, 2])?])?;
/// assert_eq!(out, [-2.0, 2.0, 0.0, 0.0]);
/// # Ok::<(), mapfuse::Error>(())
/// ```
#[derive(Clone)]
pub struct Prepared {
    pub(crate) selector: Selector,
    pub(crate) call: Call,
    /// What it has learned from the values of its inputs.
    pub(super) measurements: Vec<Measurement>,
}

impl Prepared {
    /// How to allocate each result. There are none while it [needs measuring](Self::needs_measuring).
    #[inline]
    pub fn outputs(&self) -> impl ExactSizeIterator<Item = OutputLayout<'_>> {
        self.call.outputs().skip(self.needs_measuring().into())
    }

    /// What each result keeps of its inputs' annotations. It isn't stable.
    #[doc(hidden)]
    pub fn descriptions(&self) -> &[Description] {
        &self.call.compiled().plan.graph.descriptions
    }

    pub(crate) fn annotation(&self, input: usize) -> &Annotation {
        self.call.compiled().plan.graph.inputs[input].annotation()
    }

    /// The neighbours that a tile needs along each [tiled axis](crate::Options::in_tiles), first axis first.
    pub fn halo(&self) -> &[Halo] {
        &self.call.compiled().plan.halo
    }

    /// Compiles its loops now, as [`Kernel::compile`](crate::Kernel::compile) does, so that its first run needn't.
    ///
    /// # Errors
    ///
    /// Fails if the system refuses memory for the code.
    pub fn compile(&self) -> Result<()> {
        self.call.compiled().compile_likely_loops()
    }

    /// What a run takes.
    ///
    /// Broadcasting lets a short formula on small inputs ask for terabytes, or for hours. So check this first if
    /// strangers write the formulas.
    #[inline]
    pub fn footprint(&self) -> Footprint {
        self.call.footprint()
    }

    /// Whether these arguments would be prepared in just this way, so that all which it tells holds for them too.
    /// That is never so if a length comes from the data.
    pub fn fits(&self, inputs: &[Input<'_>], outputs: &[ViewMut<'_>]) -> bool {
        let own = self.call.bind(Arguments { inputs, outputs }).and_then(|bound| bound.unbound());
        !self.needs_measuring()
            && own.is_some_and(|own| own.is_same(&self.call))
            && self.selector.names_agree(self.call.compiled(), inputs)
    }

    /// Writes the results into `outputs`, as [`Kernel::run`](crate::Kernel::run) does. Arguments that don't
    /// [fit](Self::fits) are prepared for themselves first.
    ///
    /// # Errors
    ///
    /// As for [`Kernel::run`](crate::Kernel::run). But a call that was prepared for new arrays looks for bad values
    /// as it writes, which saves a pass, so after such an error its outputs hold anything.
    #[inline]
    pub fn run(&self, inputs: &[Input<'_>], outputs: &mut [ViewMut<'_>]) -> Result<()> {
        self.run_with(inputs, outputs, &Run::default())
    }

    /// As [`run`](Self::run), with a choice of threads, progress and cancelling.
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run), and if the run is cancelled.
    pub fn run_with(&self, inputs: &[Input<'_>], outputs: &mut [ViewMut<'_>], run: &Run<'_>) -> Result<()> {
        let all = if self.measurements.is_empty() { Vec::new() } else { with_measurements(inputs, &self.measurements) };
        let arguments = Arguments { inputs: if all.is_empty() { inputs } else { &all }, outputs };
        let bound = self.call.bind(arguments).filter(|_| self.selector.names_agree(self.call.compiled(), inputs));
        if self.needs_measuring() || bound.is_none() && all.is_empty() {
            return self.selector.run(inputs, outputs, run);
        }
        self.run_bound(arguments, bound, run)
    }

    /// Runs the call that is `bound` to the arguments, or else whichever they need.
    #[inline]
    pub(super) fn run_bound(
        &self,
        arguments: Arguments<'_>,
        bound: Option<BoundCall<'_>>,
        run: &Run<'_>,
    ) -> Result<()> {
        self.selector.guarded(run, |control| {
            if let Some(bound) = bound
                && bound.run(control)?.is_some()
            {
                return Ok(());
            }
            self.selector.with_any_call(arguments, &mut |bound| bound.run(control))
        })
    }
}

impl Selector {
    #[inline]
    pub fn prepare(&self, inputs: &[Input<'_>], outputs: &[ViewMut<'_>]) -> Result<Prepared> {
        let _mode = DefaultFloatMode::enter();
        let outputs = if self.must_measure(inputs)? { &[] } else { outputs };
        let call = self.with_call(Arguments { inputs, outputs }, |bound| Ok(bound.unbound()))?;
        Ok(Prepared { selector: self.clone(), call, measurements: Vec::new() })
    }

    /// Runs the call at once if `is_brief` says so of its footprint and it casts no result, and else gives it back.
    #[inline]
    pub(super) fn run_if(
        &self,
        arguments: Arguments<'_>,
        run: &Run<'_>,
        is_brief: impl Fn(Footprint) -> bool,
    ) -> Result<Option<Prepared>> {
        if self.must_measure(arguments.inputs)? {
            return self.prepare(arguments.inputs, &[]).map(Some);
        }
        let mut left = None;
        self.guarded(run, |control| {
            self.with_call(arguments, |bound| {
                if bound.compiled().specialisation.casts.is_empty() && is_brief(bound.footprint()) {
                    return bound.run(control);
                }
                Ok(bound
                    .unbound()
                    .map(|call| left = Some(Prepared { selector: self.clone(), call, measurements: Vec::new() })))
            })
        })?;
        Ok(left)
    }

    #[inline]
    pub(super) fn run(&self, inputs: &[Input<'_>], outputs: &[ViewMut<'_>], run: &Run<'_>) -> Result<()> {
        if !self.must_measure(inputs)? {
            return self.run_one_plan(inputs, outputs, run);
        }
        let measurements = self.prepare(inputs, &[])?.measured(inputs, outputs, run)?.measurements;
        self.run_one_plan(&with_measurements(inputs, &measurements), outputs, run)
    }

    pub(super) fn run_one_plan(&self, inputs: &[Input<'_>], outputs: &[ViewMut<'_>], run: &Run<'_>) -> Result<()> {
        self.guarded(run, |control| self.with_call(Arguments { inputs, outputs }, |bound| bound.run(control)))
    }

    /// Does the work of a run in the default floating-point mode, and turns a panic into an error.
    #[inline]
    pub fn guarded(&self, run: &Run<'_>, work: impl FnOnce(&Control<'_>) -> Result<()>) -> Result<()> {
        let mut host = *run;
        host.threads = host.threads.or(self.options.threads);
        let _mode = DefaultFloatMode::enter();
        catch_panics(|| work(&Control::new(host, self.knobs)))
    }
}

impl fmt::Debug for Prepared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Prepared({})", self.selector.cache.expr)
    }
}
