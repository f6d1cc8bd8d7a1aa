//! Finds a function's row by its name.

use super::row::Row;
use super::table::{X, operand, required};
use super::{Builtin, NullRule, Parameter, Reach, Reduction, Role, Routine};
use crate::error::{Error, Result, error};
use crate::expr::{DType, LOOSE_TYPE_NAMES, did_you_mean};

/// Any function of the language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Callee {
    Builtin(Builtin),
    Routine(Routine),
    Reduction(Reduction),
    /// `astype(x, float32)`, or PopLibs' `Cast(x, FLOAT)`.
    Astype,
    /// `float32(x)`.
    Convert(DType),
}

const SCANS_AND_SORTS: [&str; 12] = [
    "cumsum",
    "cumprod",
    "nancumsum",
    "nancumprod",
    "sort",
    "argsort",
    "partition",
    "median",
    "percentile",
    "quantile",
    "unique",
    "nonzero",
];

impl Callee {
    /// Every function but the casts.
    pub fn all() -> impl Iterator<Item = Self> {
        let builtins = Builtin::ALL.iter().filter(|builtin| !builtin.row().names.is_empty());
        let routines = Routine::ALL.iter().copied().map(Self::Routine);
        builtins.copied().map(Self::Builtin).chain(routines).chain(Reduction::ALL.iter().copied().map(Self::Reduction))
    }

    pub fn named(name: &str) -> Result<Self> {
        let in_table = Self::all().chain([Self::Astype]).find(|callee| callee.row().names.contains(&name));
        in_table.or_else(|| DType::from_name(name).map(Self::Convert)).ok_or_else(|| unknown(name))
    }

    pub fn row(self) -> Row {
        const OPERANDS: [&[Parameter]; 3] =
            [&[X], &[operand("a"), operand("b")], &[operand("a"), operand("b"), operand("c")]];
        const ASTYPE: &[Parameter] = &[X, required("dtype", Role::DType)];
        let element_wise = |names, parameters, nulls, doc| Row { names, parameters, reach: Reach::Element, nulls, doc };
        match self {
            Self::Builtin(builtin) => {
                let row = builtin.row();
                element_wise(row.names, OPERANDS[row.arity - 1], row.nulls, row.doc)
            }
            Self::Routine(routine) => routine.row(),
            Self::Reduction(reduction) => reduction.row(),
            Self::Astype => element_wise(&["astype", "Cast"], ASTYPE, NullRule::Strict, ""),
            Self::Convert(_) => element_wise(&[], OPERANDS[0], NullRule::Strict, ""),
        }
    }
}

fn unknown(name: &str) -> Error {
    if SCANS_AND_SORTS.contains(&name) {
        return error!(Name, "`{name}` isn't supported")
            .with_help("a scan or a sort is neither a map nor a fold; do it first, and pass its result as an input");
    }
    if let Err(ambiguous) = name.parse::<DType>()
        && LOOSE_TYPE_NAMES.iter().any(|(loose, _)| *loose == name)
    {
        return ambiguous;
    }
    let functions = Callee::all().chain([Callee::Astype]).flat_map(|callee| callee.row().names).copied();
    let help = match DType::from_numpy_code(name).filter(|_| name.len() > 1) {
        Some(dtype) => format!("NumPy's `{name}` is `{dtype}` here"),
        None => did_you_mean(name, functions.chain(DType::ALL.iter().map(|dtype| dtype.numpy_name())))
            .unwrap_or_else(|| "there is no such function; `mapfuse ops` lists those that there are".into()),
    };
    error!(Name, "unknown function `{name}`").with_help(help)
}
