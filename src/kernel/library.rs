//! Runs a single body on its library kernel, which is where the reference evaluator takes inexact values from.

#![expect(unsafe_code, reason = "starts a stage on checked arrays")]

use std::sync::Arc;

use super::Kernel;
use super::axis_order::c_order;
use crate::array::Array;
use crate::codegen::Target;
use crate::error::{Result, ensure};
use crate::fusion::Folding;
use crate::graph::Body;
use crate::runtime::{Control, LoopSet, StageNest};
use crate::shape::Axes;

impl Kernel {
    /// The first result of `body`, folded in this kernel's tree. The arguments must have its dtypes and one shape.
    pub(crate) fn run_library_kernel(
        &self,
        body: Body,
        arguments: &[Array],
        folding: Option<Folding>,
    ) -> Result<Array> {
        let domain = arguments[0].shape();
        let types = arguments.iter().map(|array| (array.dtype(), array.shape()));
        ensure!(types.eq(body.arguments.iter().map(|&dtype| (dtype, domain))), "a library kernel has other arguments");
        ensure!(folding.is_some() == body.folds().next().is_some(), "a library kernel folds otherwise");

        let loops = LoopSet::shared(&Arc::new(body), &Target::host(None)?, || "reference".into());
        let shape = folding.map_or_else(|| domain.into(), |folding| folding.axes.fold(domain, folding.keepdims));
        // SAFETY: the stage writes every element, and if it fails the results are dropped.
        let result = |&dtype| unsafe { Array::unwritten(dtype, &shape, &"a result") };
        let mut results = loops.results.iter().map(result).collect::<Result<Vec<_>>>()?;
        let operands: Vec<_> = arguments.iter().chain(&results).map(Array::raw).collect();
        let (order, control) = (c_order(Axes::varying(domain)), Control::new(Some(1), self.knobs));
        let stage = StageNest::new(&loops, &operands, domain, &order, folding).prepare(self.knobs);
        // SAFETY: the arguments were just checked, and the results are new.
        unsafe { stage.run(&mut operands.iter().map(|raw| raw.address).collect(), &control)? };
        Ok(results.swap_remove(0))
    }
}
