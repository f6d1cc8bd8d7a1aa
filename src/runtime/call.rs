//! One call of a plan: it checks everything and finds all memory, and only then runs the stages.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::buffer::Buffer;
use super::copy::copy_array;
use super::flat::{self, Slots};
use super::nest::Nest;
use super::order::{Orders, c_order, laid_out};
use super::raw::Raw;
use super::routine::Routine;
use super::threads::Crew;
use super::tiles::{self, Task};
use super::{Array, Input, reduce, targets};
use crate::codegen::{Slot, Target};
use crate::codelet::mangle;
use crate::error::{Result, error};
use crate::expr::DType;
use crate::fusion::{Folding, Place, Plan, Stage};
use crate::graph::{Action, Axes, Body, Dims, Extents, Fold, HostValues, Reduce, ShapeId, ShapeRule, element_count};
use crate::lower::{Mode, Variant};

/// A plan with a routine for each stage.
pub(super) struct Runnable {
    pub plan: Plan,
    pub routines: Vec<Arc<Routine>>,
    /// If the plan is one map, over inputs that each have one element or vary along all its axes: those that don't.
    flat_uniform: Option<u64>,
}

/// The loop that a stage most likely needs, which is the one for long axes in C order.
pub(crate) fn expected_variant(plan: &Plan, stage: &Stage) -> Variant {
    let innermost = plan.graph.shapes[stage.domains[0]].wide.0.trailing_zeros() as usize;
    let is_uniform = |&(id, _): &(usize, Place)| !plan.graph.varies(id).has(innermost);
    let uniform = stage.arguments.iter().rev().fold(0, |bits, argument| bits << 1 | u64::from(is_uniform(argument)));
    let along_rows = stage.folding.is_some_and(|folding| folding.axes.has(innermost));
    Variant::new(if along_rows { Mode::AlongRows } else { Mode::Elementwise }, uniform)
}

impl Runnable {
    pub fn new(plan: Plan, target: &Target) -> Self {
        let routines = plan
            .stages
            .iter()
            .map(|stage| Routine::shared(&stage.body, target, || mangle(&plan, stage, false)))
            .collect();
        let shapes = &plan.graph.shapes;
        let flat = plan.stages.first().filter(|stage| {
            let (rank, wide) = (shapes[stage.domains[0]].rank, shapes[stage.domains[0]].wide);
            plan.stages.len() == 1
                && stage.folding.is_none()
                && !plan.host.needs_sizes()
                && plan
                    .graph
                    .outputs
                    .iter()
                    .all(|output| (shapes[output.shape].rank, shapes[output.shape].wide) == (rank, wide))
                && shapes.all.iter().all(|shape| {
                    !matches!(shape.rule, ShapeRule::Reduce { .. }) && [wide, Axes::NONE].contains(&shape.wide)
                })
        });
        Self { flat_uniform: flat.map(|stage| expected_variant(&plan, stage).uniform), routines, plan }
    }

    /// The shape of every output, if the plan is one flat map and all inputs that vary have that shape.
    #[inline]
    pub fn flat_shape<'a>(&self, inputs: &'a [Input<'_>]) -> Option<&'a [usize]> {
        let (mut shape, graph) = (None, &self.plan.graph);
        self.flat_uniform?;
        for (input, expected) in inputs.iter().zip(&graph.inputs) {
            let fits = match expected.wide {
                Axes::NONE => input.shape().iter().all(|&length| length == 1),
                _ => input.shape().iter().eq(*shape.get_or_insert(input.shape())) && input.raw().is_dense(),
            };
            fits.then_some(())?;
        }
        let (shape, domain) = (shape.unwrap_or(&[]), &graph.shapes[self.plan.stages[0].domains[0]]);
        (shape.len() == domain.rank && (domain.wide != Axes::NONE || shape.is_empty())).then_some(shape)
    }

    /// Runs the commonest call without allocating. `None` leaves any other, and every error, to [`Call`].
    ///
    /// # Safety
    ///
    /// The inputs must have the plan's dtypes, and the targets must be valid.
    #[inline]
    pub unsafe fn run_flat<'t>(
        &self,
        inputs: &[Input<'_>],
        targets: impl Fn(usize) -> &'t Raw,
        crew: Crew<'_>,
    ) -> Option<Result<()>> {
        let (shape, uniform) = (self.flat_shape(inputs)?, self.flat_uniform?);
        let (stage, routine, count) = (&self.plan.stages[0], &*self.routines[0], element_count(shape)?);
        let host = self.plan.host.run(|index| inputs[index].weak(), |_, _| 0).ok()?;
        let mut slots = Slots::new();
        for (_, place) in &stage.arguments {
            let pointer = match place {
                Place::Input(index) => Some(inputs[*index].raw()).filter(|raw| !raw.swapped)?.pointer,
                Place::Host(step) => std::ptr::from_ref(&host[*step]).cast_mut().cast(),
                Place::Constant(bits) => std::ptr::from_ref(bits).cast_mut().cast(),
                Place::Output(_) | Place::Temporary(_) => return None,
            };
            slots.push(Slot { pointer, row_stride: 0 });
        }
        for (&(_, place), &dtype) in stage.results.iter().zip(&routine.results) {
            let Place::Output(index) = place else { return None };
            let target = Some(targets(index))
                .filter(|target| target.dtype == dtype && target.shape.iter().eq(shape) && target.is_dense())?;
            let (start, end) = (target.pointer.addr(), target.pointer.addr() + count * dtype.size());
            for (position, (slot, &size)) in slots.iter().zip(&routine.sizes).enumerate() {
                let is_argument = position < stage.arguments.len();
                let (other, length) =
                    (slot.pointer.addr(), if is_argument && uniform >> position & 1 == 1 { 1 } else { count });
                let is_in_place = is_argument && (other, other + length * size) == (start, end);
                (is_in_place || other >= end || other + length * size <= start).then_some(())?;
            }
            slots.push(Slot { pointer: target.pointer, row_stride: 0 });
        }
        crew.progress.inspect(|progress| progress.start(count as u64));
        // SAFETY: each slot is uniform or dense with `count` elements, and the overlaps were just checked.
        Some(unsafe { flat::map(routine, &slots, uniform, count, crew) })
    }
}

pub(super) struct Call<'a> {
    runnable: &'a Runnable,
    inputs: &'a [Input<'a>],
    extents: Extents,
    orders: Orders,
    host: HostValues,
}

impl<'a> Call<'a> {
    /// The inputs must have the plan's types. The inner error is one that a more cautious plan may not have.
    pub fn new(runnable: &'a Runnable, inputs: &'a [Input<'a>]) -> Result<Result<Self>> {
        let Plan { graph, host, stages, .. } = &runnable.plan;
        let (extents, orders) = (Extents::new(graph, |index| inputs[index].shape())?, Orders::new(graph, inputs));
        let loops = |&domain: &ShapeId| {
            (extents[domain].iter().copied().filter(|&length| length != 1).collect::<Dims>(), orders.of(graph, domain))
        };
        if stages.iter().any(|stage| stage.domains[1..].iter().any(|domain| loops(domain) != loops(&stage.domains[0])))
        {
            return Ok(Err(error!(Shape, "results that share a loop have different shapes")));
        }
        let host = host.run(|index| inputs[index].weak(), |shape, axes| extents.count(shape, axes));
        Ok(host.map(|host| Self { runnable, inputs, extents, orders, host }))
    }

    /// # Safety
    ///
    /// The targets must be valid to write.
    pub unsafe fn run(&self, targets: &[Raw], crew: Crew<'_>) -> Result<()> {
        let (plan, graph) = (&self.runnable.plan, &self.runnable.plan.graph);
        targets::check(graph, &self.extents, targets)?;
        let mut deferred = targets::deferred(plan, &self.extents, self.inputs, targets);
        for &(id, _) in plan.stages.iter().flat_map(|stage| &stage.results) {
            match &graph[id].action {
                Action::Reduce(reduce)
                    if reduce.needs_elements && self.extents.count(reduce.domain, reduce.axes) == 0 =>
                {
                    return Err(graph.nothing_to_fold(id));
                }
                // Whether `where` leaves anything to fold shows only on the way.
                Action::Reduce(Reduce { fold: Fold::Custom(_), needs_elements: true, .. }) => deferred.fill(true),
                _ => {}
            }
        }
        let mut buffers = Vec::new();
        let mut outputs = targets.to_vec();
        for index in (0..targets.len()).filter(|&index| deferred[index]) {
            outputs[index] = self.allocate(targets[index].dtype, graph.outputs[index].shape, &mut buffers)?;
        }
        let temporaries = self.temporaries(&mut buffers)?;
        let elements = |stage: &Stage| element_count(&self.extents[stage.domains[0]]).unwrap_or(0) as u64;
        crew.progress.inspect(|progress| progress.start(plan.stages.iter().map(elements).fold(0, u64::saturating_add)));
        let locate = |(id, place): &(usize, Place)| match place {
            Place::Input(index) => self.inputs[*index].raw().into_owned(),
            Place::Output(index) => outputs[*index].clone(),
            Place::Temporary(index) => temporaries[*index].clone(),
            Place::Host(step) => Raw::scalar(&self.host[*step], graph[*id].dtype()),
            Place::Constant(bits) => Raw::scalar(bits, graph[*id].dtype()),
        };
        for (stage, routine) in plan.stages.iter().zip(&self.runnable.routines) {
            // SAFETY: the extents are those of these arrays. Results are targets that were checked and found no
            // hazard, or buffers that nothing else uses now.
            unsafe { self.run_stage(stage, routine, &locate, crew)? };
        }
        for index in (0..targets.len()).filter(|&index| deferred[index]) {
            // SAFETY: the result is in a buffer, and its shape broadcasts to the target's.
            unsafe { copy_array(&outputs[index], &targets[index]) };
        }
        Ok(())
    }

    /// # Safety
    ///
    /// `locate` must give arrays of the extents' shapes, with results as [`run_nest`] needs them.
    unsafe fn run_stage(
        &self,
        stage: &Stage,
        routine: &Routine,
        locate: &dyn Fn(&(usize, Place)) -> Raw,
        crew: Crew<'_>,
    ) -> Result<()> {
        let graph = &self.runnable.plan.graph;
        let mut operands: Vec<_> = stage.arguments.iter().map(locate).collect();
        // The user's combiner also gives whether each result has met an element.
        let mut found = Vec::new();
        for result @ &(id, _) in &stage.results {
            operands.push(locate(result));
            if let Action::Reduce(Reduce { fold: Fold::Custom(_), needs_elements, .. }) = graph[id].action {
                let flags = Array::unwritten(DType::Bool, &self.extents[graph.shape(id)], &"a reduction")?;
                operands.push(flags.raw());
                found.push((id, needs_elements, flags));
            }
        }
        let domain = stage.domains[0];
        // SAFETY: the caller vouches for the operands, and the flags are new.
        unsafe {
            run_nest(routine, operands, &self.extents[domain], &self.orders.of(graph, domain), stage.folding, crew)?
        };
        let failed = found.iter().find(|(_, needs_elements, flags)| *needs_elements && flags.as_bytes().contains(&0));
        failed.map_or(Ok(()), |&(id, ..)| Err(graph.nothing_to_fold(id)))
    }

    fn allocate(&self, dtype: DType, shape: ShapeId, buffers: &mut Vec<Buffer>) -> Result<Raw> {
        let buffer = Buffer::new(dtype, &self.extents[shape], &"an intermediate result")?;
        let raw =
            laid_out(buffer.pointer(), dtype, &self.extents[shape], &self.orders.of(&self.runnable.plan.graph, shape));
        buffers.push(buffer);
        Ok(raw)
    }

    /// Each temporary's memory. One that no stage reads any more is used again.
    fn temporaries(&self, buffers: &mut Vec<Buffer>) -> Result<Vec<Raw>> {
        let plan = &self.runnable.plan;
        let indexes = |places: &'a [(usize, Place)]| {
            places.iter().filter_map(|&(_, place)| if let Place::Temporary(index) = place { Some(index) } else { None })
        };
        let mut readers = vec![0_usize; plan.temporaries.len()];
        plan.stages.iter().flat_map(|stage| indexes(&stage.arguments)).for_each(|index| readers[index] += 1);
        let mut raws = vec![Raw::scalar(&0, DType::Bool); readers.len()];
        let mut spare = FxHashMap::<_, Vec<*mut u8>>::default();
        let size =
            |index: usize| (plan.temporaries[index].0.size(), element_count(&self.extents[plan.temporaries[index].1]));
        for stage in &plan.stages {
            for index in indexes(&stage.results) {
                let (dtype, shape) = plan.temporaries[index];
                raws[index] = match spare.get_mut(&size(index)).and_then(Vec::pop) {
                    Some(pointer) => {
                        laid_out(pointer, dtype, &self.extents[shape], &self.orders.of(&plan.graph, shape))
                    }
                    None => self.allocate(dtype, shape, buffers)?,
                };
            }
            for index in indexes(&stage.arguments) {
                readers[index] -= 1;
                if readers[index] == 0 {
                    spare.entry(size(index)).or_default().push(raws[index].pointer);
                }
            }
        }
        Ok(raws)
    }
}

/// Runs a routine over `domain`, whose axes of other lengths than 1 are in `order`.
///
/// # Safety
///
/// The operands must be valid. Arguments must broadcast to the domain, and results have its shape, less what is
/// folded. A result must lie apart from all other operands, or in a map exactly on an argument.
unsafe fn run_nest(
    routine: &Routine,
    mut operands: Vec<Raw>,
    domain: &[usize],
    order: &[usize],
    folding: Option<Folding>,
    crew: Crew<'_>,
) -> Result<()> {
    let Some(Folding { axes, keepdims }) = folding else {
        // SAFETY: the nest reaches each element of the domain once.
        return unsafe { tiles::run(routine, Nest::new(domain, order, operands.iter()), &Task::Map, crew) };
    };
    for result in operands[routine.body.arguments.len()..].iter_mut().filter(|_| !keepdims) {
        for back in (0..domain.len()).filter(|&back| axes.has(back)) {
            let axis = result.shape.len().saturating_sub(back);
            result.shape.insert(axis, 1);
            result.strides.insert(axis, 0);
        }
    }
    // SAFETY: the results now line up with the domain.
    unsafe {
        reduce::run(
            routine,
            Nest::new(domain, order, operands.iter()),
            order.iter().map(|&back| axes.has(back)).collect(),
            crew,
        )
    }
}

/// Runs a body on its library kernel. The arguments must have its dtypes and one shape. Returns its first result.
pub(crate) fn run_body(body: Body, arguments: &[Array], folding: Option<Folding>) -> Result<Array> {
    let domain = arguments[0].shape();
    assert!(
        arguments
            .iter()
            .map(|array| (array.dtype(), array.shape()))
            .eq(body.arguments.iter().map(|&dtype| (dtype, domain)))
    );
    assert_eq!(folding.is_some(), body.folds().next().is_some());
    let routine = Routine::shared(&Arc::new(body), &Target::host(None)?, || "reference".into());
    let shape = folding.map_or_else(|| domain.into(), |folding| folding.axes.reduce(domain, folding.keepdims, 1));
    let mut results = routine
        .results
        .iter()
        .map(|&dtype| Array::unwritten(dtype, &shape, &"a result"))
        .collect::<Result<Vec<_>>>()?;
    let (operands, crew) =
        (arguments.iter().chain(&results).map(Array::raw).collect(), Crew { threads: Some(1), progress: None });
    // SAFETY: the arguments were just checked, and the results are new.
    unsafe { run_nest(&routine, operands, domain, &c_order(Axes::wide(domain)), folding, crew)? };
    Ok(results.swap_remove(0))
}
