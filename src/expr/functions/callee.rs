//! Finds a function's row by its name.

use super::row::Row;
use super::table::{RUNNING, X, operand, required};
use super::{Builtin, Counting, Joining, NullRule, Parameter, Reach, Reduction, Role, Routine, Series, Shorthand};
use crate::error::{Error, Result, error};
use crate::expr::suggestions::instead_of;
use crate::expr::{DType, LOOSE_TYPE_NAMES, did_you_mean};

/// Any function of the language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Callee {
    Builtin(Builtin),
    Routine(Routine),
    Reduction(Reduction),
    Shorthand(Shorthand),
    Counting(Counting),
    Series(Series),
    Joining(Joining),
    /// `maximum.accumulate(x)`.
    Accumulate(Pairwise),
    /// `astype(x, float32)`, or PopLibs' `Cast(x, FLOAT)`.
    Astype,
    /// `float32(x)`.
    Convert(DType),
}

/// An element-wise function of exactly two operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Pairwise {
    Builtin(Builtin),
    Routine(Routine),
}

const SORTS: [&str; 8] = ["sort", "argsort", "partition", "median", "percentile", "quantile", "unique", "nonzero"];

impl Pairwise {
    fn named(name: &str) -> Result<Self> {
        let callee = Callee::named(name)?;
        let Row { parameters, reach, nulls, .. } = callee.row();
        let is_operand = |parameter: &Parameter| parameter.role == Role::Paired && parameter.is_required();
        let takes_pairs = reach == Reach::Element
            && nulls != NullRule::Sentinel
            && parameters.len() == 2
            && parameters.iter().all(is_operand);
        match callee {
            Callee::Builtin(builtin) if takes_pairs => Ok(Self::Builtin(builtin)),
            Callee::Routine(routine) if takes_pairs => Ok(Self::Routine(routine)),
            _ => Err(error!(Name, "only a function of two values has `accumulate`, and `{name}` is none")
                .with_help("`scan(x, lambda state, v: …)` takes any step")),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Builtin(builtin) => builtin.name(),
            Self::Routine(routine) => routine.name(),
        }
    }
}

impl Callee {
    /// Every function but the casts and the forms of `accumulate`.
    pub fn all() -> impl Iterator<Item = Self> {
        let builtins = Builtin::ALL.iter().filter(|builtin| !builtin.row().names.is_empty());
        let routines = Routine::ALL.iter().copied().map(Self::Routine);
        let reductions = Reduction::ALL.iter().copied().map(Self::Reduction);
        let series = Series::ALL.iter().copied().map(Self::Series);
        let joinings = Joining::ALL.iter().copied().map(Self::Joining);
        let countings = Counting::ALL.iter().copied().map(Self::Counting);
        let folds = reductions.chain(Shorthand::ALL.iter().copied().map(Self::Shorthand)).chain(countings);
        builtins.copied().map(Self::Builtin).chain(routines).chain(folds).chain(series).chain(joinings)
    }

    pub fn named(name: &str) -> Result<Self> {
        if let Some(pairwise) = name.strip_suffix(".accumulate") {
            return Pairwise::named(pairwise).map(Self::Accumulate);
        }
        let in_table = Self::all().chain([Self::Astype]).find(|callee| callee.row().names.contains(&name));
        in_table.or_else(|| DType::from_name(name).map(Self::Convert)).ok_or_else(|| unknown(name))
    }

    /// The axis that it takes unless it is given one. Most functions then take every axis.
    pub fn default_axis(self) -> Option<i64> {
        use Series::*;
        match self {
            Self::Series(CumSum | CumProd | NanCumSum | NanCumProd) | Self::Joining(Joining::Roll | Joining::Pad) => {
                None
            }
            Self::Series(_) | Self::Joining(Joining::Shift) => Some(-1),
            Self::Accumulate(_) | Self::Joining(Joining::Concatenate | Joining::Stack) => Some(0),
            Self::Builtin(_) | Self::Routine(_) | Self::Astype | Self::Convert(_) => None,
            Self::Reduction(_) | Self::Shorthand(_) | Self::Counting(_) => None,
        }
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
            Self::Shorthand(shorthand) => shorthand.row(),
            Self::Counting(counting) => counting.row(),
            Self::Series(series) => series.row(),
            Self::Joining(joining) => joining.row(),
            Self::Accumulate(_) => Row {
                names: &["accumulate"],
                parameters: RUNNING,
                reach: Reach::Scan,
                nulls: NullRule::StepsOver,
                doc: "",
            },
            Self::Astype => element_wise(&["astype", "Cast"], ASTYPE, NullRule::Strict, ""),
            Self::Convert(_) => element_wise(&[], OPERANDS[0], NullRule::Strict, ""),
        }
    }
}

fn unknown(name: &str) -> Error {
    if SORTS.contains(&name) {
        return error!(Name, "`{name}` isn't supported")
            .with_help("a sort fuses with nothing; do it first, and pass its result as an input");
    }
    if let Err(ambiguous) = name.parse::<DType>()
        && LOOSE_TYPE_NAMES.iter().any(|(loose, _)| *loose == name)
    {
        return ambiguous;
    }
    let functions = Callee::all().chain([Callee::Astype]).flat_map(|callee| callee.row().names).copied();
    let help = match DType::from_numpy_code(name).filter(|_| name.len() > 1) {
        Some(dtype) => format!("NumPy's `{name}` is `{dtype}` here"),
        None if let Some(help) = instead_of(name) => help.into(),
        None => did_you_mean(name, functions.chain(DType::ALL.iter().map(|dtype| dtype.numpy_name())))
            .unwrap_or_else(|| "there is no such function; `mapfuse ops` lists those that there are".into()),
    };
    error!(Name, "unknown function `{name}`").with_help(help)
}
