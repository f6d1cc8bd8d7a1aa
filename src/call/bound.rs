//! A call together with arguments that fit it.

#![expect(unsafe_code, reason = "runs a call on the arguments that it has checked")]

use std::ops::Range;
use std::sync::Arc;

use super::flat::{flat_shape, has_hazard, run_flat};
use super::outputs::{check_count, mark_as_present};
use super::{Arguments, CompiledPlan, Footprint, OutputLayout, StagedCall};
use crate::error::Result;
use crate::eval::WeakValues;
use crate::graph::{Extents, ShapeId};
use crate::runtime::Control;
use crate::shape::{Axes, Dims};
use crate::warning::{Alarm, Alarms};

/// All that was settled for some arguments. It holds no pointer to them.
#[derive(Clone)]
pub(crate) enum Call {
    /// With the shape of every output.
    Flat(Arc<CompiledPlan>, Dims),
    Staged(Arc<StagedCall>),
}

/// Only this file makes one, and its constructors check all that a run takes for granted.
#[derive(Clone, Copy)]
pub(crate) struct BoundCall<'a> {
    call: Borrowed<'a>,
    arguments: Arguments<'a>,
}

/// A [`Call`] that changes no count of references, which threads would contend for.
#[derive(Clone, Copy)]
enum Borrowed<'a> {
    Flat(&'a Arc<CompiledPlan>, &'a [usize]),
    Staged(&'a Arc<StagedCall>),
}

impl<'a> BoundCall<'a> {
    /// The plan on these arguments, if that is a flat call.
    #[inline(always)]
    pub fn flat(compiled: &'a Arc<CompiledPlan>, arguments: Arguments<'a>) -> Option<Self> {
        if compiled.flat_operands.is_empty() || !compiled.takes(arguments.inputs) {
            return None;
        }
        Some(Self { call: Borrowed::Flat(compiled, flat_shape(compiled, arguments)?), arguments })
    }

    /// The call on these arguments, if they lie and overlap as those did that it was prepared for.
    #[inline]
    pub fn staged(call: &'a Arc<StagedCall>, arguments: Arguments<'a>) -> Option<Self> {
        call.fits(arguments).then_some(Self { call: Borrowed::Staged(call), arguments })
    }

    #[inline]
    pub fn compiled(self) -> &'a Arc<CompiledPlan> {
        match self.call {
            Borrowed::Flat(compiled, _) => compiled,
            Borrowed::Staged(call) => &call.compiled,
        }
    }

    #[inline]
    pub fn footprint(self) -> Footprint {
        match self.call {
            Borrowed::Flat(compiled, shape) => Footprint::of_flat(compiled, shape),
            Borrowed::Staged(call) => call.footprint,
        }
    }

    /// The call to keep, or `None` if a plain integer doesn't fit where the plan assumes so.
    #[inline]
    pub fn unbound(self) -> Option<Call> {
        let input = |index: usize| self.arguments.inputs[index].weak();
        if self.compiled().plan.weak.misfits(input, |shape, axes| self.size(shape, axes)) {
            return None;
        }
        Some(match self.call {
            Borrowed::Flat(compiled, shape) => Call::Flat(compiled.clone(), Dims::from_slice(shape)),
            Borrowed::Staged(call) => Call::Staged(call.clone()),
        })
    }

    /// Runs it. `None` if the values need a plan that assumes less. Either a plain integer doesn't fit, and nothing was
    /// written, or a loop met an error as it wrote new outputs, and a plan that checks first can tell which.
    #[inline]
    pub fn run(self, control: &Control<'_>) -> Result<Option<()>> {
        let plan = &self.compiled().plan;
        check_count(&plan.graph, self.arguments.outputs)?;
        let input = |index: usize| self.arguments.inputs[index].weak();
        let mut computed = WeakValues::default();
        let weak = match self.call {
            Borrowed::Staged(call) if let Some(known) = &call.weak => known,
            _ if plan.weak.run(input, |shape, axes| self.size(shape, axes), &mut computed)? => &computed,
            _ => return Ok(None),
        };
        let alarms = &Alarms::new();
        let control = &Control { alarms, ..*control };
        // SAFETY: there are outputs, and the constructor found that all arguments fit.
        unsafe {
            match self.call {
                Borrowed::Flat(compiled, shape) => run_flat(compiled, shape, self.arguments, weak, control)?,
                Borrowed::Staged(call) => {
                    call.run(self.arguments, weak, &Control { most_steps: call.most_steps(), ..*control })?
                }
            }
        }
        if alarms.has(Alarm::Error) {
            return Ok(None);
        }
        control.host.warnings.inspect(|warnings| warnings.add(alarms));
        mark_as_present(&plan.graph, self.arguments.outputs);
        Ok(Some(()))
    }

    /// How many elements of a shape lie along some axes. A flat plan never asks.
    #[inline]
    fn size(self, shape: ShapeId, axes: Axes) -> usize {
        match self.call {
            Borrowed::Flat(..) => 0,
            Borrowed::Staged(call) => call.extents().count(shape, axes),
        }
    }
}

impl Call {
    #[inline]
    pub fn compiled(&self) -> &Arc<CompiledPlan> {
        match self {
            Self::Flat(compiled, _) => compiled,
            Self::Staged(call) => &call.compiled,
        }
    }

    /// The call on these arguments, if they fit. A flat one takes any length.
    #[inline]
    pub fn bind<'a>(&'a self, arguments: Arguments<'a>) -> Option<BoundCall<'a>> {
        match self {
            Self::Flat(compiled, _) => BoundCall::flat(compiled, arguments),
            Self::Staged(call) => BoundCall::staged(call, arguments),
        }
    }

    /// As [`bind`](Self::bind), with less to check.
    ///
    /// # Safety
    ///
    /// The arguments must have fitted, and have outputs. Only scalars that no subscript depends on may have changed
    /// since, and the addresses if the arrays `have_moved`.
    #[inline]
    pub(super) unsafe fn bind_again<'a>(&'a self, arguments: Arguments<'a>, have_moved: bool) -> Option<BoundCall<'a>> {
        let call = match self {
            Self::Flat(compiled, shape) if !have_moved || !has_hazard(compiled, arguments, shape.iter().product()) => {
                Borrowed::Flat(compiled, shape)
            }
            Self::Staged(call) if !have_moved || call.has_hazards_of(arguments) => Borrowed::Staged(call),
            Self::Flat(..) | Self::Staged(_) => return None,
        };
        Some(BoundCall { call, arguments })
    }

    /// Whether both are the same work.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Flat(own, shape), Self::Flat(other, other_shape)) => Arc::ptr_eq(own, other) && shape == other_shape,
            (Self::Staged(own), Self::Staged(other)) => Arc::ptr_eq(own, other),
            (Self::Flat(..), Self::Staged(_)) | (Self::Staged(_), Self::Flat(..)) => false,
        }
    }

    #[inline]
    pub fn outputs(&self) -> impl ExactSizeIterator<Item = OutputLayout<'_>> {
        let graph = &self.compiled().plan.graph;
        graph.results().iter().enumerate().map(move |(index, output)| {
            let (shape, strides) = match self {
                Self::Flat(_, shape) => (&shape[..], None),
                Self::Staged(call) => call.new_output(index),
            };
            let may_be_missing = graph.flagged.binary_search(&index).is_ok();
            OutputLayout { dtype: output.own_dtype, shape, strides, may_be_missing }
        })
    }

    #[inline]
    pub fn footprint(&self) -> Footprint {
        match self {
            Self::Flat(compiled, shape) => Footprint::of_flat(compiled, shape),
            Self::Staged(call) => call.footprint,
        }
    }

    /// The stages of each group that runs block by block.
    pub fn groups(&self) -> Vec<Range<usize>> {
        match self {
            Self::Flat(..) => Vec::new(),
            Self::Staged(call) => call.groups().collect(),
        }
    }

    /// The operands of a stage that pass through buffers.
    pub fn buffered(&self, stage: usize) -> Vec<usize> {
        match self {
            Self::Flat(..) => Vec::new(),
            Self::Staged(call) => call.buffered(stage),
        }
    }

    /// The shape of each of the graph's inputs.
    pub fn input_shapes(&self) -> Vec<Dims> {
        match self {
            Self::Flat(compiled, shape) => {
                let own = |varying, rank| if varying == Axes::NONE { Dims::from_elem(1, rank) } else { shape.clone() };
                compiled.plan.graph.inputs.iter().map(|input| own(input.varying, input.rank)).collect()
            }
            Self::Staged(call) => call.input_shapes().collect(),
        }
    }

    pub fn extents(&self) -> Result<Extents> {
        match self {
            Self::Flat(compiled, _) => {
                let shapes = self.input_shapes();
                Extents::new(&compiled.plan.graph, |index| &shapes[index], &mut |_, _| {
                    unreachable!("it has a subscript")
                })
            }
            Self::Staged(call) => Ok(call.extents().clone()),
        }
    }
}
