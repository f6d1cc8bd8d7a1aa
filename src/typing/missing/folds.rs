//! Reductions skip what is missing. One with nothing left is missing, unless it has `initial` or counts.

use super::presence::{Conjunction, Maybe, values_of};
use crate::error::Result;
use crate::expr::{Reduction, ReductionCall};
use crate::graph::Nulls;
use crate::typing::reductions::TypeCombiner;
use crate::typing::typer::Typer;

impl Typer {
    pub(in crate::typing) fn reduction_of_missing(
        &mut self,
        call: &ReductionCall,
        operands: &[Maybe],
        type_combiner: TypeCombiner,
    ) -> Result<Maybe> {
        let values = values_of(operands);
        let mut over = self.selection(call, &values)?;
        if call.reduction == Reduction::Size {
            return self.count(over).map(Maybe::from);
        }
        let picked = call.keyword("where", operands).zip(over.mask);
        over.mask = self.flags(operands[0]);
        if let Some((mask, value)) = picked {
            let Conjunction { value, flags } = self.affirmed(Maybe { value, ..mask });
            let flags = self.both(over.mask, flags);
            over.mask = Some(self.joined(Conjunction { value, flags }));
        }
        over.may_be_empty = true;
        let value = self.reduction(call, &values, Some(over), type_combiner)?;
        if call.reduction == Reduction::CountNonzero {
            return Ok(value.into());
        }

        let mut needed: Vec<_> = ["initial", "ddof"].iter().filter_map(|name| call.keyword(name, operands)).collect();
        if !call.keywords.contains(&"initial") && (over.mask.is_some() || self.may_meet_nothing()) {
            needed.push(Maybe::new(value, Some(self.meets_any(over)?)));
        }
        let present = self.all_present(&needed).unwrap_or_else(|| self.always());
        Ok(Maybe::new(value, Some(present)))
    }

    /// Whether some value may have no elements. Only an empty input or a slice can make one.
    fn may_meet_nothing(&mut self) -> bool {
        let has_full_column = self.graph.inputs.iter().any(|input| input.nulls == Nulls::Absent);
        let is_known_full =
            has_full_column && self.assumptions.inputs_have_elements && self.graph.shapes.subscripts.is_empty();
        self.graph.reliance.inputs_have_elements |= is_known_full;
        !is_known_full
    }
}
