//! Runs a single body on its library kernel, which is where the reference evaluator takes inexact values from.

#![expect(unsafe_code, reason = "starts a stage on checked arrays")]

use std::sync::Arc;

use crate::array::{Array, Layout};
use crate::call::c_order;
use crate::codegen::Target;
use crate::error::{Result, ensure};
use crate::fusion::StageKind;
use crate::graph::{Body, Bound};
use crate::runtime::{Bases, Control, Knobs, LoopSet, Run, StageNest};
use crate::shape::Axes;

/// The first result of `body`, folded in the tree of the `knobs`. The arguments must have its dtypes and one shape.
pub(super) fn run_library_kernel(
    body: Body,
    kind: StageKind,
    arguments: &[Array],
    knobs: &'static Knobs,
) -> Result<Array> {
    let domain = arguments[0].shape();
    let types = arguments.iter().map(|array| (array.dtype(), array.shape()));
    ensure!(types.eq(body.arguments.iter().map(|&dtype| (dtype, domain))), "a library kernel has other arguments");
    ensure!(kind.suits(&body) && body.tables.is_empty(), "a library kernel has a body of another kind");

    let loops = LoopSet::shared(&Arc::new(body), &Target::host(None)?, || "reference".into());
    let shape = match kind {
        StageKind::Map | StageKind::Series(_) => domain.into(),
        StageKind::Fold(folding) => folding.axes.fold(domain, folding.keepdims),
        StageKind::Groups(axes, Bound::Literal(groups)) => axes.replace(domain, groups as usize),
        StageKind::Groups(..) | StageKind::Filter(..) => unreachable!("no library kernel is a {kind:?}"),
    };
    // SAFETY: the stage writes every element, and if it fails the results are dropped.
    let result = |&dtype| unsafe { Array::unwritten(dtype, &shape, &"a result") };
    let mut results = loops.results.iter().map(result).collect::<Result<Vec<_>>>()?;
    let operands = || arguments.iter().chain(&results).map(Array::raw);
    let layouts: Vec<_> = operands().map(Layout::of).collect();
    let stage = StageNest::new(&loops, kind, &layouts, domain, &c_order(Axes::varying(domain))).prepare(knobs);
    let mut bases = Bases { arrays: operands().map(|array| array.address).collect(), tables: &[] };
    // SAFETY: the arguments were just checked, and the results are new.
    unsafe { stage.run(&mut bases, &Control::new(Run::default().threads(1), knobs))? };
    Ok(results.swap_remove(0))
}
