//! One call of a plan: it checks everything and finds all memory, and only then runs the stages.

use std::fmt;

use rustc_hash::FxHashMap;

use super::buffer::Buffer;
use super::copy::copy_array;
use super::order::{Orders, laid_out};
use super::raw::Raw;
use super::routine::Routine;
use super::runnable::Runnable;
use super::stage::run_nest;
use super::threads::Crew;
use super::{Input, targets};
use crate::error::{Error, Result, error};
use crate::expr::DType;
use crate::fusion::{Place, Stage};
use crate::graph::{Action, Extents, Fold, NodeId, Reduce, ShapeId};
use crate::limits;
use crate::plan::Plan;
use crate::shape::{Dims, element_count};

pub(super) struct Call<'a> {
    runnable: &'a Runnable,
    inputs: &'a [Input<'a>],
    extents: Extents,
    orders: Orders,
    host: crate::eval::WeakValues,
}

impl<'a> Call<'a> {
    /// The inputs must have the plan's types. The inner error is one that a more cautious plan may not have.
    pub fn new(runnable: &'a Runnable, inputs: &'a [Input<'a>]) -> Result<Result<Self>> {
        let Plan { graph, weak, stages, .. } = &runnable.plan;
        let (extents, orders) = (Extents::new(graph, |index| inputs[index].shape())?, Orders::new(graph, inputs));
        let loops = |&domain: &ShapeId| {
            (extents[domain].iter().copied().filter(|&length| length != 1).collect::<Dims>(), orders.of(graph, domain))
        };
        if stages.iter().any(|stage| stage.domains[1..].iter().any(|domain| loops(domain) != loops(&stage.domains[0])))
        {
            return Ok(Err(error!(Shape, "results that share a loop have different shapes")));
        }
        let mut host = Default::default();
        let outcome = weak.run(|index| inputs[index].weak(), |shape, axes| extents.count(shape, axes), &mut host);
        Ok(outcome.map(|()| Self { runnable, inputs, extents, orders, host }))
    }

    /// # Safety
    ///
    /// The targets must be valid to write.
    pub unsafe fn run(&self, targets: &[Raw], crew: Crew<'_>) -> Result<()> {
        let (plan, graph) = (&self.runnable.plan, &self.runnable.plan.graph);
        targets::check(graph, &self.extents, targets).map_err(Error::blaming_output)?;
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
            let what = format_args!("a copy of output {}", index + 1);
            outputs[index] = self.allocate(targets[index].dtype, graph.outputs[index].shape, &what, &mut buffers)?;
        }
        let temporaries = self.temporaries(&mut buffers)?;
        let elements = |stage: &Stage| element_count(&self.extents[stage.domains[0]]).unwrap_or(0) as u64;
        let mut reductions = plan.stages.iter().filter(|stage| stage.folding.is_some());
        reductions.try_for_each(|stage| limits::FOLDED.check(elements(stage) as usize))?;
        crew.progress.inspect(|progress| progress.start(plan.stages.iter().map(elements).fold(0, u64::saturating_add)));
        let locate = |(id, place): &(crate::graph::NodeId, Place)| match place {
            Place::Input(index) => self.inputs[*index].raw().into_owned(),
            Place::Output(index) => outputs[*index].clone(),
            Place::Temporary(index) => temporaries[index.as_u32() as usize].clone(),
            Place::Weak(step) => Raw::scalar(&self.host[*step], graph[*id].dtype()),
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
        locate: &dyn Fn(&(crate::graph::NodeId, Place)) -> Raw,
        crew: Crew<'_>,
    ) -> Result<()> {
        let graph = &self.runnable.plan.graph;
        let operands: Vec<_> = stage.arguments.iter().chain(&stage.results).map(locate).collect();
        let domain = stage.domains[0];
        // SAFETY: the caller vouches for the operands, and the flags are new.
        unsafe {
            run_nest(routine, operands, &self.extents[domain], &self.orders.of(graph, domain), stage.folding, crew)?
        };
        for &(id, flags) in &stage.must_meet_elements {
            let flags = locate(&(id, Place::Temporary(flags)));
            // SAFETY: a temporary has no gaps, and the stage has filled it.
            if unsafe { std::slice::from_raw_parts(flags.pointer, element_count(&flags.shape).unwrap_or(0)) }
                .contains(&0)
            {
                return Err(graph.nothing_to_fold(id));
            }
        }
        Ok(())
    }

    /// What an error calls a value. It is spelled only if it is shown.
    fn describe(&self, id: NodeId) -> impl fmt::Display {
        fmt::from_fn(move |f| write!(f, "the value of `{}`", self.runnable.plan.graph.quoted(id)))
    }

    fn allocate(
        &self,
        dtype: DType,
        shape: ShapeId,
        what: &dyn fmt::Display,
        buffers: &mut Vec<Buffer>,
    ) -> Result<Raw> {
        let buffer = Buffer::new(dtype, &self.extents[shape], what)?;
        let raw =
            laid_out(buffer.pointer(), dtype, &self.extents[shape], &self.orders.of(&self.runnable.plan.graph, shape));
        buffers.push(buffer);
        Ok(raw)
    }

    /// Each temporary's memory. One that no stage reads any more is used again.
    fn temporaries(&self, buffers: &mut Vec<Buffer>) -> Result<Vec<Raw>> {
        let plan = &self.runnable.plan;
        let indexes = |places: &'a [(crate::graph::NodeId, Place)]| {
            places.iter().filter_map(|&(id, place)| {
                if let Place::Temporary(index) = place { Some((id, index.as_u32() as usize)) } else { None }
            })
        };
        let temporary = |index: usize| plan.temporaries[crate::fusion::TemporaryId::from_u32(index as u32)];
        let mut readers = vec![0_usize; plan.temporaries.len()];
        plan.stages.iter().flat_map(|stage| indexes(&stage.arguments)).for_each(|(_, index)| readers[index] += 1);
        let mut raws = vec![Raw::scalar(&0, DType::Bool); readers.len()];
        let mut spare = FxHashMap::<_, Vec<*mut u8>>::default();
        let size = |index: usize| (temporary(index).dtype.size(), element_count(&self.extents[temporary(index).shape]));
        for stage in &plan.stages {
            for (id, index) in indexes(&stage.results) {
                let (dtype, shape) = (temporary(index).dtype, temporary(index).shape);
                raws[index] = match spare.get_mut(&size(index)).and_then(Vec::pop) {
                    Some(pointer) => {
                        laid_out(pointer, dtype, &self.extents[shape], &self.orders.of(&plan.graph, shape))
                    }
                    None => self.allocate(dtype, shape, &self.describe(id), buffers)?,
                };
            }
            for (_, index) in indexes(&stage.arguments) {
                readers[index] -= 1;
                if readers[index] == 0 {
                    spare.entry(size(index)).or_default().push(raws[index].pointer);
                }
            }
        }
        Ok(raws)
    }
}
