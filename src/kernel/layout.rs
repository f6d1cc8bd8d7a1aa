//! From the shapes and strides of a call's arrays to its sections.

use super::compiled::CompiledPlan;
use super::derived::lay_out;
use super::hazards::Reuse;
use super::places::{Arguments, Places};
use super::sections::{Section, sections};
use super::shapes::CallShapes;
use super::temporaries::OwnArrays;
use crate::fusion::Stage;
use crate::runtime::{Knobs, StageNest};

/// How a call's stages will run, and where its own arrays will lie.
pub(super) struct Layout {
    pub nests: Vec<StageNest>,
    pub sections: Vec<Section>,
    pub own: OwnArrays,
}

impl Layout {
    /// No element is read, and a `deferred` output isn't looked at. Stages may run block by block if `reuse` is given.
    pub fn new(
        compiled: &CompiledPlan,
        CallShapes { extents, orders, .. }: &CallShapes,
        arguments: Arguments<'_>,
        deferred: &[bool],
        reuse: Option<&Reuse>,
        knobs: &Knobs,
    ) -> Self {
        let (plan, graph) = (&compiled.plan, &compiled.plan.graph);
        let mut own = OwnArrays::new(plan, extents, orders, deferred);
        let places = Places { arguments, own: Some((&own, std::ptr::null_mut())) };
        own.derived = lay_out(plan, extents, |id, place| places.layout(graph, &(id, place)).into_owned());
        let places = Places { arguments, own: Some((&own, std::ptr::null_mut())) };
        let nest = |(stage, loops): (&Stage, _)| {
            let operands: Vec<_> = stage.operands().map(|operand| places.layout(graph, operand)).collect();
            let (domain, order) = (&extents[stage.domains[0]], orders.of(graph, stage.domains[0]));
            StageNest::new(loops, &operands, domain, &order, stage.folding)
        };
        let nests: Vec<_> = plan.stages.iter().zip(&compiled.loops).map(nest).collect();
        let sections = sections(&plan.stages, &nests, reuse, knobs);
        own.find_room(&sections);
        Self { nests, sections, own }
    }
}
