//! An untyped program as a flat list, so that no pass over it needs to recurse.

use std::sync::Arc;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use num_bigint::BigInt;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Builtin, DType, Pick, Reduction, Routine, RoutineCall, Scalar, Weak};
use crate::error::Span;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct TermId(u32);
entity_impl!(TermId);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Form {
    /// The input at this index, from 0.
    Placeholder(usize),
    /// An input's name, or failing that `nan`, `inf` or `pi`.
    Name(Box<str>),
    Literal(Weak),
    /// An integer past 128 bits. It is never negative.
    HugeLiteral(Box<BigInt>),
    Time(Box<TimeLiteral>),
    Cast(DType),
    Builtin(Builtin),
    /// A `&` or `|` that is an operand of a comparison without brackets, which is a slip for some types.
    BareBitwise(Builtin),
    /// `round`, with its count of decimals.
    Round(i32),
    /// `clip`. The operands are the array, then the bounds that are there.
    Clip {
        lower: bool,
        upper: bool,
    },
    Reduction(Box<ReductionCall>),
    Routine(Box<RoutineCall>),
    /// The operands are the array, and then the picks' bounds.
    Subscript(Box<[Pick]>),
    /// `.T`
    Transpose,
    /// A 1-d array of the operands, which must be constants.
    List,
    /// A cast whose dtype depends on the operand's. `compat` and `cast_outputs` make these.
    Adapt(Adaptation),
}

impl Form {
    /// Whether each element of its value comes from one element of each operand.
    pub fn is_element_wise(&self) -> bool {
        match self {
            Self::Reduction(_) | Self::Subscript(_) | Self::Transpose | Self::List => false,
            Self::Routine(call) => call.routine.is_element_wise(),
            _ => true,
        }
    }

    /// Whether it picks elements of its first operand by their places.
    pub fn is_subscript(&self) -> bool {
        match self {
            Self::Routine(call) => call.routine == Routine::Diff,
            _ => matches!(self, Self::Subscript(_) | Self::Transpose),
        }
    }

    /// Whether it is a routine that may read all of this operand for each element of its value.
    pub fn reads_as_table(&self, position: usize) -> bool {
        let Self::Routine(call) = self else { return false };
        call.given.get(position).is_some_and(|parameter| ["table", "values", "bins", "xp", "fp"].contains(parameter))
    }

    /// The name of the input that it stands for.
    pub fn variable(&self) -> Option<String> {
        match self {
            Self::Name(name) => Some(name.to_string()),
            Self::Placeholder(index) => Some(format!("_{}", *index as u128 + 1)),
            _ => None,
        }
    }
}

/// A date, or NaT, that was written in quotes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TimeLiteral {
    pub text: Box<str>,
    pub value: Scalar,
    /// Whether the text says how far it is from UTC.
    pub has_offset: bool,
    /// Whether it stands outside `datetime64(…)`. Then it may only be compared with a date.
    pub is_bare: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Adaptation {
    /// A weak value takes the dtype that it has without a partner.
    Strong,
    /// An array takes the nearest dtype that numexpr has, and a constant that needs 64 bits becomes i64.
    Wide,
    /// A weak float becomes f64.
    Double,
    /// An array of integers or bools becomes f64.
    Float,
    /// An array of integers becomes f32 if the second operand is.
    LikeSingle,
    /// A value becomes c128 if the second operand is complex.
    LikeComplex,
    /// A real value becomes f64, as a part of a c128.
    Part,
}

impl Adaptation {
    pub const ALL: [Self; 7] =
        [Self::Strong, Self::Wide, Self::Double, Self::Float, Self::LikeSingle, Self::LikeComplex, Self::Part];

    /// It has one only so that a program which holds it prints as text that parses back.
    pub fn name(self) -> &'static str {
        match self {
            Self::Strong => "_as_array",
            Self::Wide => "_numexpr_input",
            Self::Double => "_numexpr_double",
            Self::Float => "_numexpr_float",
            Self::LikeSingle => "_numexpr_beside",
            Self::LikeComplex => "_numexpr_complex",
            Self::Part => "_numexpr_part",
        }
    }
}

/// A call of a reduction. The term's operands are the array, then the values of `keywords`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ReductionCall {
    pub reduction: Reduction,
    /// `None` is every axis.
    pub axes: Option<Vec<i64>>,
    pub keepdims: bool,
    pub dtype: Option<DType>,
    /// Those of `where`, `initial` and `ddof` that were given.
    pub keywords: Vec<&'static str>,
    /// A program over `_1` and `_2`.
    pub combiner: Option<Arc<Program>>,
}

impl ReductionCall {
    pub fn new(reduction: Reduction) -> Self {
        Self { reduction, axes: None, keepdims: false, dtype: None, keywords: Vec::new(), combiner: None }
    }

    /// Picks the value of a keyword out of the term's operands.
    pub fn keyword<T: Copy>(&self, name: &str, operands: &[T]) -> Option<T> {
        self.keywords.iter().position(|&keyword| keyword == name).map(|index| operands[index + 1])
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Term {
    pub form: Form,
    /// Always earlier terms.
    pub operands: SmallVec<[TermId; 3]>,
    pub span: Option<Span>,
}

/// Terms in the order of the text, with operands before their users.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Program {
    pub terms: PrimaryMap<TermId, Term>,
    pub outputs: Vec<TermId>,
}

impl Program {
    pub fn push(&mut self, form: Form, operands: &[TermId], span: Option<Span>) -> TermId {
        self.terms.push(Term { form, operands: operands.into(), span })
    }

    pub fn operation_count(&self) -> usize {
        self.terms.values().filter(|term| !term.operands.is_empty()).count()
    }

    /// The free names, each with its first term, in order of first appearance.
    pub fn names(&self) -> Vec<(&str, &Term)> {
        let mut seen = FxHashMap::default();
        let named = self.terms.values().filter_map(|term| match &term.form {
            Form::Name(name) => Some((&**name, term)),
            _ => None,
        });
        named.filter(|&(name, _)| seen.insert(name, ()).is_none()).collect()
    }

    /// The value of a name that no input has taken.
    pub fn constant_named(name: &str) -> Option<f64> {
        match name {
            "nan" => Some(f64::NAN),
            "inf" => Some(f64::INFINITY),
            "pi" => Some(std::f64::consts::PI),
            _ => None,
        }
    }

    /// The part of the program that `outputs` need.
    pub fn pruned(&self, outputs: &[TermId]) -> Self {
        let mut needed = SecondaryMap::<_, bool>::new();
        outputs.iter().for_each(|&output| needed[output] = true);
        for (id, term) in self.terms.iter().rev() {
            if needed[id] {
                term.operands.iter().for_each(|&operand| needed[operand] = true);
            }
        }
        let mut pruned = Self::default();
        let mut moved = SecondaryMap::<_, TermId>::new();
        for (id, term) in self.terms.iter().filter(|&(id, _)| needed[id]) {
            let operands: SmallVec<[_; 3]> = term.operands.iter().map(|&operand| moved[operand]).collect();
            moved[id] = pruned.push(term.form.clone(), &operands, term.span);
        }
        pruned.outputs = outputs.iter().map(|&output| moved[output]).collect();
        pruned
    }
}
