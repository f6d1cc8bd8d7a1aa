//! `x[mask]`. It stays the whole of `x` and its mask, through maps and into reductions. Only a result is compressed.

use super::functions::{plain_integer, resolve_axes, runs_along_the_axis, with_new_axes};
use super::missing::{Maybe, holds};
use super::reals::Typer;
use crate::error::{Error, Result, counted, error};
use crate::expr::{Call, Callee, Form, Op, Pick, Reach, Reduction, Term};
use crate::graph::{Action, Fold, Measure, NodeId, Precondition, Reduce, Type};
use crate::shape::Axes;

/// The bools that say which elements of a value are left. They have the value's first axes, which count as one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Mask(NodeId);

/// An operand, with its mask if it is filtered.
pub(super) type Filtered = (NodeId, Option<Mask>);

/// Whether the term is `x[mask]`.
pub(super) fn is_filter(typer: &Typer, form: &Form, operands: &[NodeId]) -> bool {
    let (Form::Subscript(picks), &[_, mask]) = (form, operands) else { return false };
    **picks == [Pick::Index(())] && typer.is_bool(mask) && typer.rank(mask) > 0
}

impl Mask {
    /// The mask of `array[mask]`, where both may be filtered already. A missing bool keeps nothing.
    pub fn new(typer: &mut Typer, (array, outer): Filtered, truth: Maybe, own_outer: Option<Self>) -> Result<Self> {
        let mask = holds(typer, truth);
        let mask = typer.broadcast_with(mask, truth.value);
        if outer != own_outer || outer.is_some_and(|outer| typer.rank(outer.0) != typer.rank(mask)) {
            return Err(needs_positions("a filter under another mask"));
        }
        let (rank, own) = (typer.rank(mask), typer.rank(array));
        if rank > own {
            return Err(error!(
                Index,
                "the mask takes {}, but `{}` is {own}-d",
                counted(rank, "axis"),
                typer.graph.quoted(array)
            ));
        }
        let fits = Precondition::Filters { mask: typer.graph.shape(mask), array: typer.graph.shape(array) };
        typer.graph.presuppose(fits);
        Ok(Self(outer.map_or(mask, |outer| typer.graph.op(Op::And, &[outer.0, mask]))))
    }

    pub fn rank(self, typer: &Typer) -> usize {
        typer.rank(self.0)
    }

    /// The mask of a term's result, if an operand has one. A reduction that takes it in gets it as the typer's `filter`, and
    /// its axes are counted anew.
    pub fn through(typer: &mut Typer, term: &mut Term, operands: &[Filtered]) -> Result<Option<Self>> {
        let Some((first, mask)) = operands.iter().find_map(|&(value, mask)| Some((value, mask?))) else {
            return Ok(None);
        };
        let what = if let Form::Call(call) = &term.form { format!("`{}`", call.name()) } else { "a subscript".into() };
        let reach = term.form.reach();
        if !matches!(reach, Reach::Element | Reach::Table | Reach::Fold | Reach::Groups) {
            return Err(needs_positions(&what));
        }
        let later_axes = typer.rank(first) - mask.rank(typer);
        for (position, &(value, own)) in operands.iter().enumerate() {
            match own {
                Some(_) if term.form.is_table(position) => return Err(needs_positions("a table")),
                Some(own) if own != mask => return Err(needs_positions("an operand under another mask")),
                Some(_) if typer.rank(value) != typer.rank(first) && !is_key(&term.form, position) => {
                    return Err(needs_positions("an operand with fewer axes"));
                }
                None if typer.rank(value) > later_axes && !term.form.is_table(position) => {
                    return Err(needs_positions("an operand without the mask"));
                }
                _ => {}
            }
        }
        match &mut term.form {
            Form::Call(call) if matches!(reach, Reach::Fold | Reach::Groups) => {
                mask.into_reduction(typer, call, first, later_axes)
            }
            _ => Ok(Some(mask)),
        }
    }

    fn into_reduction(
        self,
        typer: &mut Typer,
        call: &mut Call,
        array: NodeId,
        later_axes: usize,
    ) -> Result<Option<Self>> {
        use Reduction::{ArgMax, ArgMin, NanArgMax, NanArgMin};
        let axes = resolve_axes(call.name(), call.axes(), 1 + later_axes, || typer.graph.quoted(array))?;
        let rank = self.rank(typer);
        let folds_the_rows = axes.has(later_axes);
        if folds_the_rows
            && (matches!(call.callee, Callee::Reduction(ArgMin | ArgMax | NanArgMin | NanArgMax))
                || call.keepdims() && rank > 1)
        {
            return Err(needs_positions(&format!("`{}`", call.name())));
        }
        if call.axes().is_some() && rank > 1 {
            let rows = if folds_the_rows { Axes::all(rank).0 << later_axes } else { 0 };
            *call = call.clone().along(Axes(axes.0 | rows).negative());
        }
        if !folds_the_rows {
            return Ok((call.callee != Callee::Reduction(Reduction::Size)).then_some(self));
        }
        typer.filter = Some(with_new_axes(typer, self.0, later_axes)?);
        Ok(None)
    }

    /// The elements of some `values` that it keeps, where those broadcast to `whole`. Also gives the input that it has become.
    pub fn compress(self, typer: &mut Typer, values: NodeId, whole: NodeId) -> Result<(NodeId, NodeId)> {
        let [mask, count] = typer.measure(self.0, Measure::Mask)?;
        let later_axes = typer.rank(whole) - self.rank(typer);
        let (bools, (_, length)) = (with_new_axes(typer, mask, later_axes)?, plain_integer(typer, count, "count")?);
        let domain = typer.graph.broadcast(&[whole, bools]);
        let axes = Axes(Axes::all(self.rank(typer)).0 << later_axes);
        let kept =
            Reduce { fold: Fold::Kept, domain, axes, keepdims: false, needs_elements: false, length: Some(length) };
        let ty = Type::Strong(typer.ty(values).dtype());
        Ok((typer.graph.add(Action::Reduce(kept), &[values, bools], ty), mask))
    }
}

fn is_key(form: &Form, position: usize) -> bool {
    matches!(form, Form::Call(call) if call.axes().is_some() && runs_along_the_axis(call, position))
}

fn needs_positions(what: &str) -> Error {
    error!(Type, "{what} needs the positions of filtered values, which aren't stored").with_help(
        "give all operands one mask; or write `where(mask, x, …)`; or make the filter a result, and pass that in",
    )
}
