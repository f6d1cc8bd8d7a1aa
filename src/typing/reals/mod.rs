//! The lowest layer: the typer's state, and all that it does with bools, integers and floats.
//!
//! These are the only methods of [`Typer`]. Every later layer is functions over one, so its imports show what it uses.

mod folds;
mod formula;
mod measures;
pub(super) mod promote;
mod special;
mod typer;
mod watched;

pub(super) use folds::{Keys, Selection};
pub(super) use formula::Formula;
pub(super) use typer::Typer;
pub(crate) use typer::defined_power;
