//! A compiled program.

use std::fmt;
use std::sync::{Arc, OnceLock};

use super::call::Call;
use super::order::{Orders, laid_out};
use super::raw::Raw;
use super::runnable::{Runnable, expected_variant};
use super::threads::{Crew, Progress};
use super::{Array, Input, ViewMut, kernel_for};
use crate::codegen::Target;
use crate::error::{Result, error};
use crate::expr::{DType, Expr};
use crate::graph::{Extents, InputType, Signature};
use crate::options::Options;
use crate::plan::{Plan, plan};
use crate::shape::{Axes, Dims};
use crate::typing::Caution;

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
pub struct Kernel(Arc<Shared>);

struct Shared {
    expr: Expr,
    options: Options,
    usual: Runnable,
    cautious: OnceLock<Result<Runnable>>,
}

impl Kernel {
    /// Compiles `expr`. Loops for unusual layouts and for hard arguments are added when a run first needs them.
    ///
    /// # Errors
    ///
    /// Fails if a name has no input, an op doesn't take its types, a limit is passed, or this CPU isn't supported.
    pub fn compile(expr: &Expr, signature: &Signature, options: &Options) -> Result<Self> {
        let kernel = Self::plan(expr, signature.inputs(), options)?;
        let Runnable { plan, routines, .. } = &kernel.0.usual;
        for (stage, routine) in plan.stages.iter().zip(routines) {
            routine.get(expected_variant(plan, stage))?;
        }
        Ok(kernel)
    }

    /// A kernel whose loops are all still to be compiled.
    pub(super) fn plan(expr: &Expr, inputs: &[InputType], options: &Options) -> Result<Self> {
        let usual = runnable(expr, inputs, options, Caution::Usual)?;
        Ok(Self(Arc::new(Shared { expr: expr.clone(), options: *options, usual, cautious: OnceLock::new() })))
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
    /// broadcast, a weak value doesn't fit, an output can't take its result, or outputs overlap. It also fails if
    /// the system refuses memory.
    #[inline]
    pub fn run(&self, inputs: &[Input<'_>], outputs: &mut [ViewMut<'_>]) -> Result<()> {
        self.run_views(inputs, outputs, None)
    }

    /// As [`run`](Self::run), and keeps `progress` up to date for another thread to read.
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
        self.run_views(inputs, outputs, Some(progress))
    }

    /// Returns the results in new arrays.
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run).
    pub fn map(&self, inputs: &[Input<'_>]) -> Result<Vec<Array>> {
        let mut arrays = Vec::new();
        self.for_each_layout(inputs, |dtype, shape, _| {
            Array::unwritten(dtype, shape, &format_args!("output {}", arrays.len() + 1)).map(|array| arrays.push(array))
        })?;
        self.run(inputs, &mut arrays.iter_mut().map(ViewMut::from).collect::<smallvec::SmallVec<[_; 2]>>())?;
        Ok(arrays)
    }

    /// The dtype and shape of each result for these inputs.
    ///
    /// # Errors
    ///
    /// Fails if the inputs don't have the signature's dtypes and ranks, or their shapes don't broadcast.
    pub fn output_types(&self, inputs: &[Input<'_>]) -> Result<Vec<(DType, Vec<usize>)>> {
        let mut types = Vec::new();
        self.for_each_layout(inputs, |dtype, shape, _| -> Result<()> {
            types.push((dtype, shape.to_vec()));
            Ok(())
        })?;
        Ok(types)
    }

    /// Visits each result's dtype and shape, and if the inputs aren't in C order the strides that would follow them.
    #[inline]
    pub(crate) fn for_each_layout<E: From<crate::Error>>(
        &self,
        inputs: &[Input<'_>],
        mut visit: impl FnMut(DType, &[usize], Option<&[isize]>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.check_types(inputs)?;
        let graph = &self.0.usual.plan.graph;
        if let Some(shape) = self.0.usual.flat_shape(inputs) {
            return graph.outputs.iter().try_for_each(|output| visit(graph[output.node].dtype(), shape, None));
        }
        let other = self.for_other_shapes(inputs)?;
        let graph = &other.as_ref().unwrap_or(self).0.usual.plan.graph;
        let (extents, orders) = (Extents::new(graph, |index| inputs[index].shape())?, Orders::new(graph, inputs));
        graph.outputs.iter().try_for_each(|output| {
            let raw = laid_out(
                std::ptr::null_mut(),
                graph[output.node].dtype(),
                &extents[output.shape],
                &orders.of(graph, output.shape),
            );
            visit(raw.dtype, &raw.shape, (!raw.is_dense()).then_some(&raw.strides))
        })
    }

    pub(crate) fn parts(&self) -> (&Expr, &Options, &Plan) {
        (&self.0.expr, &self.0.options, &self.0.usual.plan)
    }

    fn run_views(&self, inputs: &[Input<'_>], outputs: &[ViewMut<'_>], progress: Option<&Progress>) -> Result<()> {
        self.check_types(inputs)?;
        let (Shared { expr, options, usual, cautious }, crew) =
            (&*self.0, Crew { threads: self.0.options.threads, progress });
        if outputs.len() == usual.plan.graph.outputs.len()
            // SAFETY: the types were just checked, and a `ViewMut` is valid to write.
            && let Some(outcome) = unsafe { usual.run_flat(inputs, |index| &outputs[index].raw, crew) }
        {
            return outcome;
        }
        if let Some(other) = self.for_other_shapes(inputs)? {
            return other.run_views(inputs, outputs, progress);
        }
        let call = Call::new(usual, inputs)?.or_else(|_| {
            let cautious = cautious.get_or_init(|| runnable(expr, &usual.plan.graph.inputs, options, Caution::Full));
            Call::new(cautious.as_ref().map_err(Clone::clone)?, inputs)?
        })?;
        // SAFETY: a `ViewMut` is valid to write.
        unsafe { call.run(&outputs.iter().map(|output| output.raw.clone()).collect::<Dims<Raw>>(), crew) }
    }

    #[inline]
    fn check_types(&self, inputs: &[Input<'_>]) -> Result<()> {
        let graph = &self.0.usual.plan.graph;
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

    /// The kernel for these inputs, if other axes of theirs have length 1 than the signature said.
    fn for_other_shapes(&self, inputs: &[Input<'_>]) -> Result<Option<Self>> {
        let pairs = || inputs.iter().zip(&self.0.usual.plan.graph.inputs);
        if pairs().all(|(input, expected)| Axes::varying(input.shape()) == expected.varying) {
            return Ok(None);
        }
        let named: Vec<_> = pairs().map(|(input, expected)| Input { name: expected.name(), ..input.clone() }).collect();
        kernel_for(&self.0.expr, &named, &self.0.options).map(Some)
    }
}

fn runnable(expr: &Expr, inputs: &[InputType], options: &Options, caution: Caution) -> Result<Runnable> {
    Ok(Runnable::new(plan(&expr.hashed().program, inputs, options, caution)?, &Target::host(options.vector_bits)?))
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({})", self.0.expr)
    }
}
