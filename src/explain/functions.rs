//! The op table and the table of reductions, as reference data.

use crate::expr::{Builtin, Meaning, Reduction, Routine};

/// One function of the language.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Function {
    /// Every name that it goes by.
    pub names: Vec<&'static str>,
    /// Its operator, if it has one.
    pub operator: Option<&'static str>,
    /// Its parameters. Those after `*` are given by keyword.
    pub parameters: Vec<&'static str>,
    /// How many of the first parameters must be given.
    pub required: usize,
    /// Whether each argument is a value, and each element of the result comes from one element of each.
    pub is_element_wise: bool,
    /// Whether it folds axes away.
    pub is_reduction: bool,
    /// The bound on an element-wise function's error for f32 and f64, in ULPs. It is 0 for one that is defined exactly.
    pub ulps: u32,
    /// What it computes.
    pub doc: &'static str,
}

/// Every function of the language but the casts.
pub fn functions() -> Vec<Function> {
    let map = |names: &[&'static str], parameters: &[&'static str], doc| Function {
        names: names.into(),
        operator: None,
        parameters: parameters.into(),
        required: parameters.len(),
        is_element_wise: true,
        is_reduction: false,
        ulps: 0,
        doc,
    };
    let ops = Builtin::ALL.iter().filter(|op| !op.row().names.is_empty()).map(|&op| {
        let row = op.row();
        let parameters = if row.arity == 1 { &["x"] } else { &["a", "b", "c"][..row.arity] };
        Function {
            operator: Some(op.symbol()).filter(|&symbol| symbol != op.name()),
            ulps: if let Meaning::Op(op) = op.meaning() { op.ulps().into() } else { 0 },
            ..map(row.names, parameters, row.doc)
        }
    });
    let composed = [
        Function {
            required: 1,
            ..map(&["round"], &["x", "decimals"], "Rounds to a literal number of decimals, ties to even.")
        },
        map(&["clip"], &["x", "min", "max"], "`minimum(maximum(x, min), max)`. Either bound may be `None`."),
    ];
    let routines = Routine::ALL.iter().filter(|routine| Builtin::from_name(routine.name()).is_none());
    let routines = routines.map(|&routine| Function {
        required: routine.required(),
        is_element_wise: routine.is_element_wise() && routine != Routine::Select,
        ..map(&[routine.name()], routine.parameters(), routine.doc())
    });
    let reductions = Reduction::ALL.iter().map(|reduction| Function {
        required: 1 + usize::from(*reduction == Reduction::Custom),
        is_element_wise: false,
        is_reduction: true,
        ..map(reduction.names(), &[&["x"], reduction.parameters()].concat(), reduction.doc())
    });
    ops.chain(composed).chain(routines).chain(reductions).collect()
}
