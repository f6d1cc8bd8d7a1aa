//! An untyped program as a flat list, so that no pass over it needs to recurse.

use std::sync::Arc;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use num_bigint::BigInt;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Builtin, Callee, DType, NullRule, Pick, Reach, Role, Routine, Scalar, Weak};
use crate::error::Span;
use crate::needed::needed;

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
    /// A function that isn't a builtin or a cast.
    Call(Box<Call>),
    /// The operands are the array, and then the picks' bounds.
    Subscript(Box<[Pick]>),
    /// `.T`
    Transpose,
    /// A 1-d array of the operands, which must be constants.
    List,
}

impl Form {
    /// The form that puts the axes of its operand in this order.
    pub fn transposing(order: &[usize]) -> Self {
        if order.iter().copied().eq((0..order.len()).rev()) {
            return Self::Transpose;
        }
        let axes = Argument::Axes(order.iter().map(|&axis| axis as i64).collect());
        Call::of_routine(Routine::Transpose).with("axes", axes).into()
    }

    /// Which elements of its operands each element of its value needs.
    pub fn reach(&self) -> Reach {
        self.row().0
    }

    pub fn null_rule(&self) -> NullRule {
        self.row().1
    }

    /// What the table of functions says of it, or would if it were a function.
    fn row(&self) -> (Reach, NullRule) {
        match self {
            Self::Placeholder(_)
            | Self::Name(_)
            | Self::Literal(_)
            | Self::HugeLiteral(_)
            | Self::Time(_)
            | Self::Cast(_) => (Reach::Element, NullRule::Strict),
            Self::Builtin(builtin) | Self::BareBitwise(builtin) => (Reach::Element, builtin.row().nulls),
            Self::Call(call) if call.has_keys() => (Reach::Groups, call.callee.row().nulls),
            Self::Call(call) => (call.callee.row().reach, call.callee.row().nulls),
            Self::Subscript(_) | Self::Transpose => (Reach::Picked, NullRule::Moved),
            Self::List => (Reach::Picked, NullRule::Strict),
        }
    }

    /// The position of each operand that is a table.
    pub fn tables(&self) -> impl Iterator<Item = usize> {
        let call = if let Self::Call(call) = self { Some(call) } else { None };
        call.into_iter().flat_map(|call| call.given()).flat_map(|(parameter, argument, operands)| {
            let first = operands.start;
            operands.filter(move |position| match argument {
                Argument::Step(step) => step.reads_as_table[position - first],
                _ => matches!(parameter.role, Role::Table | Role::Tables),
            })
        })
    }

    /// Whether the operand at this position is a table.
    pub fn is_table(&self, position: usize) -> bool {
        self.tables().any(|table| table == position)
    }

    /// The form for another program. Unless that `is_in_same_text`, the spans within its steps go.
    #[must_use]
    pub(super) fn with_spans(mut self, is_in_same_text: bool) -> Self {
        if let (Self::Call(call), false) = (&mut self, is_in_same_text) {
            for argument in call.arguments.iter_mut().flatten() {
                if let Argument::Step(step) = argument {
                    Arc::make_mut(step).body.terms.values_mut().for_each(|term| term.span = None);
                }
            }
        }
        self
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

/// A call of a function, with its literal arguments. Its values are its term's operands, in the order of the parameters.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Call {
    pub callee: Callee,
    /// One for each parameter, if it was given.
    pub(super) arguments: Vec<Option<Argument>>,
    /// Which item it stands for, if the function gives a tuple. Each item is a term of its own.
    pub part: usize,
}

/// A function that a call applies again and again. All that doesn't depend on its parameters is computed outside it, and
/// *captured*: those values are operands of the call.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Lambda {
    /// Its placeholders are the parameters, and then the captures. It is element-wise, but for lookups in captures.
    pub body: Program,
    pub arity: usize,
    /// For each capture, whether it is a table.
    pub reads_as_table: Vec<bool>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Argument {
    /// So many of the term's operands.
    Values(usize),
    Axes(Vec<i64>),
    /// Axes by their names.
    Dimensions(Vec<Box<str>>),
    Integer(i64),
    Flag(bool),
    DType(DType),
    Word(&'static str),
    /// A program over `_1` and `_2`.
    Combiner(Arc<Program>),
    /// Its captures are so many of the term's operands.
    Step(Arc<Lambda>),
}

impl From<Call> for Form {
    fn from(call: Call) -> Self {
        Self::Call(Box::new(call))
    }
}

/// Whose reading of a text is meant. The typer has a file for each but mapfuse's own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Dialect {
    #[default]
    Own,
    Numexpr,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Term {
    pub form: Form,
    /// Always earlier terms.
    pub operands: SmallVec<[TermId; 3]>,
    pub span: Option<Span>,
    /// Whether it is a call that is written with `np.`, and so has NumPy's type even on plain numbers.
    pub is_numpys: bool,
}

impl Term {
    /// Whether any element of the operand at this position may be read, for each of its own.
    pub fn reads_as_table(&self, position: usize) -> bool {
        self.form.is_table(position) || position == 0 && matches!(self.form, Form::Subscript(_))
    }
}

/// Terms in the order of the text, with operands before their users.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Program {
    pub terms: PrimaryMap<TermId, Term>,
    pub outputs: Vec<TermId>,
    /// The name that the text has assigned each output to. It is empty unless the program was parsed.
    pub output_names: Vec<Option<Box<str>>>,
    pub dialect: Dialect,
}

impl Program {
    pub fn push(&mut self, form: Form, operands: &[TermId], span: Option<Span>) -> TermId {
        self.terms.push(Term { form, operands: operands.into(), span, is_numpys: false })
    }

    /// Adds a term of another program, on operands of this one.
    pub fn push_copy(&mut self, term: &Term, operands: &[TermId], span: Option<Span>) -> TermId {
        let form = term.form.clone().with_spans(span.is_some());
        self.terms.push(Term { form, operands: operands.into(), span, is_numpys: term.is_numpys })
    }

    pub fn operation_count(&self) -> usize {
        self.terms.values().filter(|term| !term.operands.is_empty()).count()
    }

    /// The free names, each with its first term, in order of first appearance.
    pub fn names(&self) -> Vec<(&str, &Term)> {
        let mut seen = FxHashSet::default();
        let named = self.terms.values().filter_map(|term| match &term.form {
            Form::Name(name) => Some((&**name, term)),
            _ => None,
        });
        named.filter(|&(name, _)| seen.insert(name)).collect()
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
        let is_needed = needed(self.terms.keys(), outputs.iter().copied(), |id| &self.terms[id].operands);
        let mut pruned = Self { dialect: self.dialect, ..Self::default() };
        let mut moved = SecondaryMap::<_, TermId>::new();
        for (id, term) in self.terms.iter().filter(|&(id, _)| is_needed[id]) {
            let operands: SmallVec<[_; 3]> = term.operands.iter().map(|&operand| moved[operand]).collect();
            moved[id] = pruned.push_copy(term, &operands, term.span);
        }
        pruned.outputs = outputs.iter().map(|&output| moved[output]).collect();
        pruned
    }
}
