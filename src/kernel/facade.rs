//! A compiled program.

#![expect(unsafe_code, reason = "allocates results without filling them first")]

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

use super::cache::ProgramCache;
use super::selection::{has_axes_of, has_names_of};
use super::{Prepared, Selector};
use crate::array::{Array, ViewMut};
use crate::call::{CompiledPlan, Footprint, Input, OutputLayout};
use crate::error::{Error, Result};
use crate::expr::{DType, Expr};
use crate::graph::{Signature, Specialisation};
use crate::halo::Halo;
use crate::options::Options;
use crate::runtime::{Progress, Run};

/// A program compiled for one [`Signature`]. Clones share the code, and any number of threads may run it at once.
///
/// ```
/// use mapfuse::{DType, Kernel, Options, Signature};
///
/// let signature = Signature::new([DType::F32, DType::F32]);
/// let kernel = Kernel::compile(&"a*b, a > b".parse()?, &signature, &Options::default())?;
///
/// let (a, b) = ([1.0_f32, 4.0], [3.0_f32, 2.0]);
/// let (mut product, mut greater) = ([0.0_f32; 2], [false; 2]);
/// kernel.run(&[(&a).into(), (&b).into()], &mut [(&mut product).into(), (&mut greater).into()])?;
/// assert_eq!((product, greater), ([3.0, 8.0], [false, true]));
/// # Ok::<(), mapfuse::Error>(())
/// ```
#[derive(Clone)]
pub struct Kernel {
    /// A kernel's selector always has a declared plan.
    pub(crate) selector: Selector,
    /// The plan that gives its results, if the declared one only measures a length.
    last: Option<Arc<CompiledPlan>>,
}

impl Kernel {
    /// Compiles `expr`. Loops for unusual layouts and for hard arguments are added when a run first needs them.
    ///
    /// # Errors
    ///
    /// Fails if a name has no input, an op doesn't take its types, a limit is passed, or this CPU isn't supported.
    pub fn compile(expr: &Expr, signature: &Signature, options: &Options) -> Result<Self> {
        let kernel = Self::planned(expr, signature, options)?;
        for compiled in kernel.selector.plans_from(kernel.declared())? {
            compiled.compile_likely_loops()?;
        }
        Ok(kernel)
    }

    /// The kernel, with none of its loops compiled yet.
    pub(crate) fn planned(expr: &Expr, signature: &Signature, options: &Options) -> Result<Self> {
        let selector = Selector::new(ProgramCache::private(expr), options);
        Self::declaring(selector.plan(&Specialisation::usual(signature.inputs()))?, selector)
    }

    #[inline]
    fn declaring(first: Arc<CompiledPlan>, mut selector: Selector) -> Result<Self> {
        let last = if first.plan.graph.measure.is_some() { selector.plans_from(&first)?.pop() } else { None };
        selector.declared = Some(first);
        Ok(Self { selector, last })
    }

    /// The kernel for inputs of these types, from the cache that [`map`](crate::map) uses. Finding one there allocates
    /// nothing. A new one compiles its loops when it first runs.
    ///
    /// # Errors
    ///
    /// As for [`compile`](Self::compile).
    #[inline]
    pub fn cached(expr: &Expr, inputs: &[Input<'_>], options: &Options) -> Result<Self> {
        let selector = Selector::new(ProgramCache::shared(expr), options);
        Self::declaring(selector.usual_plan(inputs)?, selector)
    }

    /// Whether these inputs have the signature that it was compiled for.
    #[inline]
    pub fn is_for(&self, inputs: &[Input<'_>]) -> bool {
        let declared = self.declared();
        declared.takes(inputs) && has_axes_of(declared, inputs) && has_names_of(declared, inputs)
    }

    /// Checks a call and makes every choice for it, but reads no element and runs nothing. Give no `outputs` to have it
    /// prepared for new arrays, which [`Prepared::outputs`] describes.
    ///
    /// # Errors
    ///
    /// Fails if the inputs don't have the signature's dtypes and ranks, their shapes don't broadcast, an output can't
    /// take its result or its validity, or outputs overlap.
    #[inline]
    pub fn prepare(&self, inputs: &[Input<'_>], outputs: &[ViewMut<'_>]) -> Result<Prepared> {
        self.selector.prepare(inputs, outputs)
    }

    /// Writes the results into `outputs`, which must have their dtypes, and shapes that they broadcast to.
    ///
    /// Outputs may overlap inputs in any way: every result is computed from the inputs' old values. A single stage over
    /// contiguous arrays of one shape, on one thread, takes no lock, and allocates nothing unless it has over four axes
    /// or a few dozen ops on plain numbers.
    ///
    /// # Errors
    ///
    /// Fails, before anything is written, as [`prepare`](Self::prepare) does, if a weak value doesn't fit, if a
    /// reduction has nothing to fold, or if a step has no answer, such as a lookup with an index out of range. It also
    /// fails if the system refuses memory.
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
        self.selector.run(inputs, outputs, run)
    }

    /// [`run_with`](Self::run_with) and [`Run::progress`] in one.
    ///
    /// # Errors
    ///
    /// As for [`run_with`](Self::run_with).
    pub fn run_with_progress(
        &self,
        inputs: &[Input<'_>],
        outputs: &mut [ViewMut<'_>],
        progress: &Progress,
    ) -> Result<()> {
        self.run_with(inputs, outputs, &Run::default().progress(progress))
    }

    /// [`run_with`](Self::run_with) and [`Run::until`] in one.
    ///
    /// # Errors
    ///
    /// As for [`run_with`](Self::run_with).
    pub fn run_until(
        &self,
        inputs: &[Input<'_>],
        outputs: &mut [ViewMut<'_>],
        should_stop: &dyn Fn() -> bool,
    ) -> Result<()> {
        self.run_with(inputs, outputs, &Run::default().until(should_stop))
    }

    /// [`run_with`](Self::run_with) and [`Run::on`] in one.
    ///
    /// ```
    /// # use mapfuse::{Kernel, Options};
    /// # let (x, mut out) = (vec![1.0_f32; 1 << 20], vec![0.0_f32; 1 << 20]);
    /// # let inputs = [(&x).into()];
    /// let kernel = Kernel::cached(&"exp(x)".parse()?, &inputs, &Options::default().threads(4))?;
    /// kernel.run_on(&inputs, &mut [(&mut out).into()], &|count, work| {
    ///     rayon::scope(|scope| (0..count).for_each(|_| scope.spawn(|_| work())));
    /// })?;
    /// # Ok::<(), mapfuse::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run).
    pub fn run_on(
        &self,
        inputs: &[Input<'_>],
        outputs: &mut [ViewMut<'_>],
        lend: &(dyn Fn(usize, &(dyn Fn() + Sync)) + Sync),
    ) -> Result<()> {
        self.run_with(inputs, outputs, &Run::default().on(lend))
    }

    /// Returns the results in new arrays.
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run).
    pub fn map(&self, inputs: &[Input<'_>]) -> Result<Vec<Array>> {
        self.map_with(inputs, &Run::default())
    }

    /// As [`map`](Self::map), with a choice of threads, progress, cancelling and warnings.
    ///
    /// # Errors
    ///
    /// As for [`run_with`](Self::run_with).
    pub fn map_with(&self, inputs: &[Input<'_>], run: &Run<'_>) -> Result<Vec<Array>> {
        let prepared = self.prepare(inputs, &[])?.measured(inputs, &[], run)?;
        let mut arrays = Vec::new();
        for (number, OutputLayout { dtype, shape, may_be_missing, .. }) in (1..).zip(prepared.outputs()) {
            // SAFETY: a run that succeeds writes every element, and after one that fails the arrays are dropped.
            let room = |dtype| unsafe { Array::unwritten(dtype, shape, &format_args!("output {number}")) };
            let mut array = room(dtype)?;
            if may_be_missing {
                array.set_validity(room(DType::Bool)?);
            }
            arrays.push(array);
        }
        prepared.run_with(inputs, &mut arrays.iter_mut().map(ViewMut::from).collect::<SmallVec<[_; 2]>>(), run)?;
        Ok(arrays)
    }

    /// The neighbours that a tile needs along each [tiled axis](Options::in_tiles), first axis first.
    pub fn halo(&self) -> &[Halo] {
        &self.last.as_ref().unwrap_or(self.declared()).plan.halo
    }

    /// The dtype of each result, which is the same for every call.
    #[inline]
    pub fn output_dtypes(&self) -> impl ExactSizeIterator<Item = DType> {
        self.last.as_ref().unwrap_or(self.declared()).plan.graph.results().iter().map(|output| output.own_dtype)
    }

    /// The dtype and shape of each of the [`outputs`](Prepared::outputs) for these inputs.
    ///
    /// # Errors
    ///
    /// As for [`prepare`](Self::prepare).
    pub fn output_types(&self, inputs: &[Input<'_>]) -> Result<Vec<(DType, Vec<usize>)>> {
        Ok(self.for_new_arrays(inputs)?.outputs().map(|layout| (layout.dtype, layout.shape.into())).collect())
    }

    /// Visits each of the [`outputs`](Prepared::outputs) for these inputs.
    ///
    /// # Errors
    ///
    /// As for [`prepare`](Self::prepare), and the first error that `visit` returns.
    pub fn for_each_output<E: From<Error>>(
        &self,
        inputs: &[Input<'_>],
        visit: impl FnMut(OutputLayout<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.for_new_arrays(inputs)?.outputs().try_for_each(visit)
    }

    /// The [`footprint`](Prepared::footprint) of a run on these inputs, into new arrays. It reads no element.
    ///
    /// ```
    /// use mapfuse::{Kernel, Options};
    ///
    /// let inputs = [(&[0.5_f64; 1000]).into()];
    /// let kernel = Kernel::cached(&"sum(x * x[:, None] * x[:, None, None])".parse()?, &inputs, &Options::default())?;
    /// assert!(kernel.footprint(&inputs)?.elements >= 1_000_000_000);
    /// # Ok::<(), mapfuse::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`prepare`](Self::prepare).
    pub fn footprint(&self, inputs: &[Input<'_>]) -> Result<Footprint> {
        Ok(self.prepare(inputs, &[])?.footprint())
    }

    pub(crate) fn for_new_arrays(&self, inputs: &[Input<'_>]) -> Result<Prepared> {
        self.prepare(inputs, &[])?.measured(inputs, &[], &Run::default())
    }

    pub(crate) fn expr(&self) -> &Expr {
        &self.selector.cache.expr
    }

    /// The usual plan for its signature.
    #[inline]
    pub(crate) fn declared(&self) -> &Arc<CompiledPlan> {
        self.selector.declared.as_ref().unwrap_or_else(|| unreachable!("a kernel has no plan"))
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({})", self.expr())
    }
}
