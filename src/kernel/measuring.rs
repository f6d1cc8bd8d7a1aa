//! Calls whose lengths come from the data. Each such length takes a call of its own first, and then follows the inputs.

#![expect(unsafe_code, reason = "allocates a result without filling it first")]

use std::sync::Arc;

use super::measurement::{MEASURED, Measurement, add_measurement, with_measurements};
use super::{Prepared, Selector};
use crate::array::{Array, ViewMut};
use crate::call::{CompiledPlan, Input};
use crate::error::Result;
use crate::graph::Measure;
use crate::runtime::Run;

impl Prepared {
    /// Whether some length comes from the data, as that of `x[x > 0]` does, and isn't known yet. It then has no
    /// [`outputs`](Self::outputs), and its [`footprint`](Self::footprint) is that of [`measure_next`](Self::measure_next).
    #[inline]
    pub fn needs_measuring(&self) -> bool {
        self.call.compiled().plan.graph.measure.is_some()
    }

    /// The call with all its lengths, which it reads the inputs to learn. It then serves only for those values. Give it
    /// the `outputs` that you would give `prepare`.
    ///
    /// ```
    /// use mapfuse::{Dispatcher, Options, Run};
    ///
    /// let inputs = [(&[3, -1, 4]).into()];
    /// let prepared = Dispatcher::new(&"x[x > 0]".parse()?, &Options::default()).prepare(&inputs, &[])?;
    /// assert!(prepared.needs_measuring());
    /// let prepared = prepared.measured(&inputs, &[], &Run::default())?;
    /// let mut kept = vec![0; prepared.outputs().next().unwrap().shape[0]];
    /// prepared.run(&inputs, &mut [(&mut kept).into()])?;
    /// assert_eq!(kept, [3, 4]);
    /// # Ok::<(), mapfuse::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`run_with`](Self::run_with).
    #[inline]
    pub fn measured(mut self, inputs: &[Input<'_>], outputs: &[ViewMut<'_>], run: &Run<'_>) -> Result<Self> {
        while self.needs_measuring() {
            self = self.measure_next(inputs, outputs, run)?;
        }
        Ok(self)
    }

    /// One step of [`measured`](Self::measured), for a host that checks the footprint of each.
    ///
    /// # Errors
    ///
    /// As for [`run_with`](Self::run_with).
    pub fn measure_next(&self, inputs: &[Input<'_>], outputs: &[ViewMut<'_>], run: &Run<'_>) -> Result<Self> {
        let Some((measure, layout)) = self.call.compiled().plan.graph.measure.zip(self.call.outputs().next()) else {
            return Ok(self.clone());
        };
        // SAFETY: a run that succeeds writes every element, and after one that fails the array is dropped.
        let mut result = unsafe { Array::unwritten(layout.dtype, layout.shape, &"a mask") }?;
        let known = with_measurements(inputs, &self.measurements);
        let selector = Selector { outputs_are_new: true, ..self.selector.clone() };
        selector.run_one_plan(&known, &[(&mut result).into()], run)?;

        let mut measurements = self.measurements.clone();
        add_measurement(&mut measurements, measure, result)?;
        let next = self.selector.prepare(&with_measurements(inputs, &measurements), outputs)?;
        Ok(Self { measurements, ..next })
    }

    /// Fails if it needs measuring, for a host whose arrays are lazy. It isn't stable.
    #[doc(hidden)]
    pub fn check_is_measured(&self) -> Result<()> {
        self.call.compiled().plan.graph.check_is_measured()
    }

    /// The mask with this number in a [`ResultAxis`](crate::binding::ResultAxis). It isn't stable.
    #[doc(hidden)]
    pub fn mask(&self, number: usize) -> Option<&Array> {
        if let Measurement::Mask(mask) = self.measurements.get(number)? { Some(mask) } else { None }
    }
}

impl Selector {
    /// Whether the plan for these inputs only measures a length.
    #[inline]
    pub(super) fn must_measure(&self, inputs: &[Input<'_>]) -> Result<bool> {
        if !self.cache.may_measure {
            return Ok(false);
        }
        self.check_types(inputs)?;
        Ok(self.usual_plan(inputs)?.plan.graph.measure.is_some())
    }

    /// This plan, and those that follow it until one has the results.
    pub(crate) fn plans_from(&self, first: &Arc<CompiledPlan>) -> Result<Vec<Arc<CompiledPlan>>> {
        let (mut plans, mut last) = (Vec::new(), first.clone());
        while let Some(measure) = last.plan.graph.measure {
            let graph = &last.plan.graph;
            let mut next = last.specialisation.clone();
            if measure == Measure::Mask {
                let shape = &graph.shapes[graph.outputs[0].shape];
                let mut mask = Input::from(&[false; 0]).annotated(&MEASURED).input_type();
                (mask.rank, mask.varying) = (shape.rank, shape.varying);
                next.inputs.push(mask);
            }
            next.inputs.push(Measurement::Length(0).input().input_type());
            plans.push(std::mem::replace(&mut last, self.plan(&next)?));
        }
        plans.push(last);
        Ok(plans)
    }
}
