//! Where a run spends its time.

use super::stages::stage_reports;
use crate::array::ViewMut;
use crate::error::Result;
use crate::kernel::{Input, Kernel, Outlook};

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
    /// As [`run`](Self::run), and measures each stage. For that each runs on its own, and not block by block.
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
        let ((plan, measurements), outlook) = (self.measure(inputs, outputs)?, Outlook::default());
        let profiles = stage_reports(&plan, &outlook).zip(measurements).map(|(stage, (time, slow_share))| {
            StageProfile { program: stage.program, codelet: stage.codelet, seconds: time.as_secs_f64(), slow_share }
        });
        Ok(profiles.collect())
    }
}
