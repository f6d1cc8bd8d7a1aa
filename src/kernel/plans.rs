//! A program's plans for one signature: the usual one, and a cautious one for the rare call that needs it.

use super::compiled::CompiledPlan;
use crate::error::Result;
use crate::expr::Expr;
use crate::graph::InputType;
use crate::options::Options;
use crate::process::Once;
use crate::typing::Caution;

pub(super) struct Plans {
    pub expr: Expr,
    pub options: Options,
    pub usual: CompiledPlan,
    cautious: Once<Result<CompiledPlan>>,
}

impl Plans {
    pub fn new(expr: &Expr, inputs: &[InputType], options: &Options) -> Result<Self> {
        let usual = CompiledPlan::new(expr, inputs, options, Caution::Usual)?;
        Ok(Self { expr: expr.clone(), options: *options, usual, cautious: Once::new() })
    }

    pub fn cautious(&self) -> Result<&CompiledPlan> {
        let make = || CompiledPlan::new(&self.expr, &self.usual.plan.graph.inputs, &self.options, Caution::Full);
        self.cautious.get_or_init(make).as_ref().map_err(Clone::clone)
    }
}
