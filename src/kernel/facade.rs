//! A compiled program.

#![expect(unsafe_code, reason = "allocates results without filling them first")]

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

use super::Input;
use super::cache::cached_plans;
use super::flat::{flat_shape, run_flat};
use super::missing::{has_validity, plain_inputs, with_plain_outputs};
use super::plans::Plans;
use super::recent::Remembered;
use crate::array::{Array, ViewMut};
use crate::error::{Error, Result, error};
use crate::expr::{DType, Expr};
use crate::graph::{InputType, Signature};
use crate::lower::Variant;
use crate::options::Options;
use crate::plan::Plan;
use crate::process::DefaultFloatMode;
use crate::runtime::{Control, Knobs, Progress, catch_panics};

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
    pub(super) plans: Arc<Plans>,
    pub(crate) knobs: &'static Knobs,
}

/// How to allocate one of a call's results.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct OutputLayout<'a> {
    /// The type of its elements.
    pub dtype: DType,
    /// The length of each axis.
    pub shape: &'a [usize],
    /// Strides in bytes, without gaps, that follow the inputs' order in memory. `None` if that is C order.
    pub strides: Option<&'a [isize]>,
    /// Whether it needs room for its [validity](ViewMut::with_validity).
    pub may_be_missing: bool,
}

impl Kernel {
    /// Compiles `expr`. Loops for unusual layouts and for hard arguments are added when a run first needs them.
    ///
    /// # Errors
    ///
    /// Fails if a name has no input, an op doesn't take its types, a limit is passed, or this CPU isn't supported.
    pub fn compile(expr: &Expr, signature: &Signature, options: &Options) -> Result<Self> {
        let plans = Plans::new(expr, signature.inputs(), options)?;
        let likely = plans.keeping.as_ref().unwrap_or(&plans.usual);
        for (stage, loops) in likely.plan.stages.iter().zip(&likely.loops) {
            loops.prepare(Variant::expected(&likely.plan, stage))?;
        }
        Ok(Self { plans: Arc::new(plans), knobs: &Knobs::USUAL })
    }

    /// The kernel for inputs of these types, from the cache that [`map`](crate::map) uses. Finding one there allocates
    /// nothing. A new one compiles its loops when it first runs.
    ///
    /// # Errors
    ///
    /// As for [`compile`](Self::compile).
    #[inline]
    pub fn cached(expr: &Expr, inputs: &[Input<'_>], options: &Options) -> Result<Self> {
        Ok(Self { plans: cached_plans(expr, inputs, options)?, knobs: &Knobs::USUAL })
    }

    /// Whether these inputs have the signature that it was compiled for. A host that calls one program again and again
    /// can ask this of its last kernel, which is quicker than the cache.
    #[inline]
    pub fn is_for(&self, inputs: &[Input<'_>]) -> bool {
        let graph = &self.plan().graph;
        let fits = |((input, expected), label): ((&Input<'_>, &InputType), &String)| {
            let own = input.unnamed_type();
            (own.ty, own.rank, own.varying) == (expected.ty, expected.rank, expected.varying)
                && input.name.is_none_or(|name| name == label)
        };
        inputs.len() == graph.inputs.len() && inputs.iter().zip(&graph.inputs).zip(&graph.labels).all(fits)
    }

    /// Writes the results into `outputs`, which must have their dtypes, and shapes that they broadcast to.
    ///
    /// Outputs may overlap inputs in any way: every result is computed from the inputs' old values. A single stage over
    /// contiguous arrays of one shape, on one thread, takes no lock, and allocates nothing unless it has over four axes
    /// or a few dozen ops on plain numbers.
    ///
    /// # Errors
    ///
    /// Fails, before anything is written, if the inputs don't have the signature's dtypes and ranks, their shapes don't
    /// broadcast, a weak value doesn't fit, an output can't take its result or its validity, or outputs overlap. It also fails if
    /// the system refuses memory.
    #[inline]
    pub fn run(&self, inputs: &[Input<'_>], outputs: &mut [ViewMut<'_>]) -> Result<()> {
        self.run_under(inputs, outputs, &self.control())
    }

    /// As [`run`](Self::run), and keeps `progress` up to date for another thread to read, or to cancel the run with.
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run).
    pub fn run_with_progress(
        &self,
        inputs: &[Input<'_>],
        outputs: &mut [ViewMut<'_>],
        progress: &Progress,
    ) -> Result<()> {
        self.run_under(inputs, outputs, &Control { progress: Some(progress), ..self.control() })
    }

    /// As [`run`](Self::run), and between chunks of some thousand elements asks `should_stop`, on this thread. It is
    /// for hosts that must poll for interrupts or deadlines themselves.
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run). Once `should_stop` says so, it fails with
    /// [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled), and the outputs may be partly written.
    pub fn run_until(
        &self,
        inputs: &[Input<'_>],
        outputs: &mut [ViewMut<'_>],
        should_stop: &dyn Fn() -> bool,
    ) -> Result<()> {
        self.run_under(inputs, outputs, &Control { should_stop: Some(should_stop), ..self.control() })
    }

    /// As [`run`](Self::run), on the host's own threads. mapfuse starts none.
    ///
    /// For each pass that repays threads, `lend(count, work)` should call `work` on up to `count` threads at once, and
    /// must wait for those calls. Whatever they leave is done on this thread.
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
        self.run_under(inputs, outputs, &Control { lender: Some(lend), ..self.control() })
    }

    /// Returns the results in new arrays.
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run).
    pub fn map(&self, inputs: &[Input<'_>]) -> Result<Vec<Array>> {
        let mut arrays = Vec::new();
        self.for_each_output(inputs, |OutputLayout { dtype, shape, may_be_missing, .. }| -> Result<()> {
            let number = arrays.len() + 1;
            // SAFETY: a run that succeeds writes every element, and after one that fails the arrays are dropped.
            let room = |dtype| unsafe { Array::unwritten(dtype, shape, &format_args!("output {number}")) };
            let mut array = room(dtype)?;
            if may_be_missing {
                array.set_validity(room(DType::Bool)?);
            }
            arrays.push(array);
            Ok(())
        })?;
        self.run(inputs, &mut arrays.iter_mut().map(ViewMut::from).collect::<SmallVec<[_; 2]>>())?;
        Ok(arrays)
    }

    /// The dtype of each result, which is the same for every call.
    #[inline]
    pub fn output_dtypes(&self) -> impl ExactSizeIterator<Item = DType> {
        let graph = &self.plan().graph;
        graph.outputs.iter().map(|output| graph[output.node].dtype())
    }

    /// The dtype and shape of each result for these inputs.
    ///
    /// # Errors
    ///
    /// Fails if the inputs don't have the signature's dtypes and ranks, or their shapes don't broadcast.
    pub fn output_types(&self, inputs: &[Input<'_>]) -> Result<Vec<(DType, Vec<usize>)>> {
        let mut types = Vec::new();
        self.for_each_output(inputs, |OutputLayout { dtype, shape, .. }| -> Result<()> {
            types.push((dtype, shape.to_vec()));
            Ok(())
        })?;
        Ok(types)
    }

    /// Visits the layout of each result for these inputs, for a host that allocates its own arrays.
    ///
    /// # Errors
    ///
    /// As for [`output_types`](Self::output_types), and the first error that `visit` returns.
    #[inline]
    pub fn for_each_output<E: From<Error>>(
        &self,
        inputs: &[Input<'_>],
        mut visit: impl FnMut(OutputLayout<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.check_types(inputs)?;
        if has_validity(inputs, &[]) {
            let (kernel, inputs) = self.for_missing_values(inputs)?;
            return kernel.visit_outputs(&inputs, &mut visit);
        }
        if let Some(shape) = flat_shape(&self.plans.usual, inputs) {
            return self
                .output_dtypes()
                .try_for_each(|dtype| visit(OutputLayout { dtype, shape, strides: None, may_be_missing: false }));
        }
        self.visit_outputs(inputs, &mut visit)
    }

    fn visit_outputs<E: From<Error>>(
        &self,
        inputs: &[Input<'_>],
        visit: &mut impl FnMut(OutputLayout<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let graph = &self.plan().graph;
        let visit_all = |Remembered { shapes, .. }: &mut Remembered| {
            let own = &graph.outputs[..graph.outputs.len() - graph.flagged.len()];
            own.iter().zip(&shapes.output_strides).enumerate().try_for_each(|(index, (output, strides))| {
                let (dtype, shape) = (graph[output.node].dtype(), &shapes.extents[output.shape]);
                let may_be_missing = graph.flagged.binary_search(&index).is_ok();
                visit(OutputLayout { dtype, shape, strides: strides.as_deref(), may_be_missing })
            })
        };
        match self.plans.recent.with(self.plan(), inputs, visit_all)? {
            Some(outcome) => outcome,
            None => self.for_other_shapes(inputs)?.visit_outputs(inputs, visit),
        }
    }

    pub(crate) fn expr(&self) -> &Expr {
        &self.plans.expr
    }

    pub(crate) fn options(&self) -> &Options {
        &self.plans.options
    }

    #[inline]
    pub(crate) fn plan(&self) -> &Plan {
        &self.plans.usual.plan
    }

    #[inline]
    pub(super) fn control(&self) -> Control<'static> {
        Control::new(self.plans.options.threads, self.knobs)
    }

    /// Finds the plan that fits the inputs, and runs it.
    fn run_under(&self, inputs: &[Input<'_>], outputs: &[ViewMut<'_>], control: &Control<'_>) -> Result<()> {
        self.check_types(inputs)?;
        if has_validity(inputs, outputs) {
            return self.run_with_missing_values(inputs, outputs, control);
        }
        let _mode = DefaultFloatMode::enter();
        catch_panics(|| match run_flat(&self.plans.usual, inputs, outputs, control) {
            Some(outcome) => outcome,
            None => self.run_general(inputs, outputs, control),
        })
    }

    #[inline(never)]
    fn run_general(&self, inputs: &[Input<'_>], outputs: &[ViewMut<'_>], control: &Control<'_>) -> Result<()> {
        let run = |known: &mut Remembered| self.plans.run(known, inputs, outputs, control);
        match self.plans.recent.with(self.plan(), inputs, run)? {
            Some(outcome) => outcome,
            None => self.for_other_shapes(inputs)?.run_under(inputs, outputs, control),
        }
    }

    #[inline(never)]
    fn run_with_missing_values(
        &self,
        inputs: &[Input<'_>],
        outputs: &[ViewMut<'_>],
        control: &Control<'_>,
    ) -> Result<()> {
        let (kernel, inputs) = self.for_missing_values(inputs)?;
        with_plain_outputs(&kernel.plan().graph, outputs, |outputs| kernel.run_under(&inputs, outputs, control))
    }

    /// The inputs taken apart from their flags, and the kernel for those.
    pub(crate) fn for_missing_values<'a>(&self, inputs: &[Input<'a>]) -> Result<(Self, Vec<Input<'a>>)> {
        let inputs = plain_inputs(inputs);
        Ok((self.for_other_shapes(&inputs)?, inputs))
    }

    #[inline]
    pub(super) fn check_types(&self, inputs: &[Input<'_>]) -> Result<()> {
        let graph = &self.plan().graph;
        if inputs.len() != graph.inputs.len() {
            return Err(error!(
                Type,
                "the kernel takes {} inputs, but {} were given",
                graph.inputs.len(),
                inputs.len()
            ));
        }
        for ((input, expected), label) in inputs.iter().zip(&graph.inputs).zip(&graph.labels) {
            if input.ty() != expected.ty || input.shape().len() != expected.rank {
                return Err(error!(
                    Type,
                    "`{label}` is {}, but the kernel was compiled for {expected}",
                    input.unnamed_type()
                ));
            }
            if let Some(name) = input.name.filter(|name| name != label) {
                return Err(error!(Name, "`{name}` is given where the kernel takes `{label}`")
                    .with_help("keep the signature's order"));
            }
        }
        Ok(())
    }

    /// The kernel for inputs in which other axes have length 1 than the signature said, or that have flags.
    pub(super) fn for_other_shapes(&self, inputs: &[Input<'_>]) -> Result<Self> {
        let name = |index: usize| self.plan().graph.inputs.get(index).and_then(InputType::name);
        let named = inputs.iter().enumerate().map(|(index, input)| Input { name: name(index), ..input.clone() });
        let named: Vec<_> = named.collect();
        Ok(Self { plans: cached_plans(self.expr(), &named, self.options())?, knobs: self.knobs })
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({})", self.expr())
    }
}
