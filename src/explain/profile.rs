//! Where a run spends its time.

use super::stages::stage_reports;
use crate::array::ViewMut;
use crate::call::{Arguments, Input};
use crate::error::Result;
use crate::kernel::Kernel;
use crate::runtime::{Control, Meter, Run};
use crate::shape::element_count;

/// What one stage took in one run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StageProfile {
    /// What it computes, as in [`StageReport`](super::StageReport).
    pub program: String,
    /// The name of its codelet, or of its library kernel.
    pub codelet: String,
    /// Its time, with that of compiling any loop which it was the first to need.
    pub seconds: f64,
    /// The share of its blocks, from 0 to 1, that ran on a slower tier for the sake of unusual values.
    pub slow_share: f64,
}

impl Kernel {
    /// As [`run`](Self::run), and measures each stage. Stages that run block by block share out the time of their
    /// group, by what each took in its turns.
    ///
    /// ```
    /// use mapfuse::{DType, Kernel, Options, Signature};
    ///
    /// let kernel = Kernel::compile(&"sin(x) * 2".parse()?, &Signature::new([DType::F64]), &Options::default())?;
    /// let mut out = [0.0; 256];
    /// for (value, slow_share) in [(0.5, 0.0), (1e200, 1.0)] {
    ///     let stages = kernel.profile(&[(&[value; 256]).into()], &mut [(&mut out).into()])?;
    ///     assert_eq!(stages[0].slow_share, slow_share);
    /// }
    /// # Ok::<(), mapfuse::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run).
    pub fn profile(&self, inputs: &[Input<'_>], outputs: &mut [ViewMut<'_>]) -> Result<Vec<StageProfile>> {
        let mut profiles = Vec::new();
        self.selector.guarded(&Run::default(), |control| {
            self.selector.with_call(Arguments { inputs, outputs }, |bound| {
                let Some(call) = bound.unbound() else { return Ok(None) };
                let plan = &call.compiled().plan;
                let meters: Vec<_> = plan.split.stages.iter().map(|_| Meter::default()).collect();
                let outcome = bound.run(&Control { meters: &meters, ..*control })?;
                let extents = call.extents()?;
                for ((stage, report), meter) in plan.split.stages.iter().zip(stage_reports(plan, None)).zip(&meters) {
                    let elements = element_count(&extents[stage.domains[0]]).unwrap_or(0).max(1);
                    profiles.push(StageProfile {
                        program: report.program,
                        codelet: report.codelet,
                        seconds: meter.time().as_secs_f64(),
                        // Padding and overlapping blocks count too, and so could make it more than all.
                        slow_share: (meter.slow_elements() as f64 / elements as f64).min(1.0),
                    });
                }
                Ok(outcome)
            })
        })?;
        Ok(profiles)
    }
}
