//! The table of functions, as reference data.

use crate::expr::{Callee, Meaning, Passing, Reach, Role, Routine, Special};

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
    Callee::all().map(described).collect()
}

fn described(callee: Callee) -> Function {
    let row = callee.row();
    let mut parameters: Vec<_> = row.parameters.iter().map(|parameter| parameter.name).collect();
    if let Some(first) = row.parameters.iter().position(|parameter| parameter.passing == Passing::Keyword) {
        parameters.insert(first, "*");
    }
    let builtin = if let Callee::Builtin(builtin) = callee { Some(builtin) } else { None };
    Function {
        names: row.names.into(),
        operator: builtin.map(|builtin| builtin.symbol()).filter(|&symbol| symbol != row.names[0]),
        parameters,
        required: match callee {
            // Either bound may be `None`, but not both.
            Callee::Routine(Routine::Clip) => 3,
            _ => row.parameters.iter().filter(|parameter| parameter.is_required()).count(),
        },
        is_element_wise: row.reach == Reach::Element
            && row.parameters.iter().all(|parameter| parameter.role != Role::List),
        is_reduction: row.reach == Reach::Fold,
        ulps: match builtin.map(|builtin| builtin.meaning()) {
            Some(Meaning::Op(op)) => op.ulps().into(),
            Some(Meaning::Special(_)) => Special::ULPS.into(),
            _ => 0,
        },
        doc: row.doc,
    }
}
