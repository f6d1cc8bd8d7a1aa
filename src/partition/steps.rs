//! A program as steps, for a system that holds its arrays in blocks, as Dask does.
//!
//! A map runs on each block alone. Whatever moves elements between blocks is a *step*, which the host carries out in its
//! own way, and whose result later maps read by name.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use smallvec::SmallVec;

use super::names::Names;
use crate::error::Error;
use crate::expr::{
    Argument, Builtin, Callee, Expr, Form, Pick, Program, Reach, Reduction, Routine, Term, TermId, Weak,
};

/// The steps of a program, in order, and the map that gives its outputs from the variables and their results.
#[derive(Clone, Debug)]
pub struct Steps {
    /// Each may read the results of those before it.
    pub steps: Vec<Step>,
    /// A program without steps.
    pub rest: Expr,
    /// Its last outputs are bools, one for each of these, which is the error if that is true.
    pub errors: Vec<Error>,
}

/// One call that isn't element-wise.
#[derive(Clone, Debug)]
pub struct Step {
    /// What later maps call its result. No variable has that name.
    pub name: String,
    /// A map for each operand that is an array, with the name that the call reads it by.
    pub operands: Vec<(String, Expr)>,
    /// The call alone. It may also read variables that are plain numbers.
    pub call: Expr,
    /// What it does with blocks.
    pub kind: StepKind,
}

/// How a [`Step`] reads its operands.
#[derive(Clone, Debug)]
pub enum StepKind {
    /// A list of constants, which has no operands.
    List,
    /// The operand itself. A map that reads it needs all of it for each block.
    Table {
        /// Whether that map subscripts it, and so is a map only if it has one axis.
        is_indexed: bool,
    },
    /// An index, or with three bounds a slice, for each axis of the operand. No bound is a new axis, and two are `...`.
    Subscript(Vec<Vec<Option<Expr>>>),
    /// The operand's axes in this order. `None` is the reverse.
    Transpose(Option<Vec<i64>>),
    /// `diff`, with how often it is taken, and along which axis.
    Differences([Expr; 2]),
    /// The number of elements along these axes of the operand. `None` is every axis.
    Size(Option<Vec<i64>>),
    /// Where each element lies among those that it is folded with. It has no call of its own.
    Positions,
    /// A series, a join, a reduction by keys or a lookup that stands apart, which [`Steps::of_call`] spells out.
    AlongAnAxis,
    /// A scan along an axis. The operands are the starts, if it has any, the elements, the captured values and the tables.
    /// The call gives each field of the state after each element.
    Scan {
        /// The axis, counted from the end, so that the last is -1.
        axis: i64,
        /// The shape of each field.
        shape: Vec<usize>,
        /// What later maps call each field.
        fields: Vec<String>,
        /// How many of the operands are starts, elements and tables.
        counts: [usize; 3],
        /// The scan on a later block. It reads the last state by the fields' names, and no starts.
        resumed: Expr,
    },
    /// A statistic of moving windows.
    Window {
        /// The axis, counted from the end.
        axis: i64,
        /// The shape of its operand.
        shape: Vec<usize>,
        /// The length of each window.
        length: usize,
    },
    /// Stretches of the operands, laid end to end. It has no call of its own.
    Join {
        /// The axis, counted from the end.
        axis: i64,
        /// The shape of the result.
        shape: Vec<usize>,
        /// The operand, the first place, the step and the length of each.
        stretches: Vec<(usize, usize, isize, usize)>,
    },
    /// The operand, broadcast to the first shape and seen in the second. It has no call of its own.
    Reshape([Vec<usize>; 2]),
    /// A reduction by keys, of the values, the keys, and whether each counts. Its call runs on each block.
    Groups {
        /// The folded axes, counted from the end.
        axes: Vec<i64>,
        /// The shape that the operands broadcast to.
        shape: Vec<usize>,
        /// How many groups there are.
        count: usize,
        /// The reduction that merges the blocks' results.
        merger: &'static str,
    },
    /// A reduction over `axes`. The step's call keeps those, and the host drops them unless the program keeps them too.
    Fold {
        /// `None` is every axis.
        axes: Option<Vec<i64>>,
        /// Whether the folded axes stay, with length 1.
        keepdims: bool,
    },
}

impl Steps {
    /// Splits a program at its reductions, subscripts, tables and lists. The variables not among `arrays` are numbers.
    /// A subscript with one array stays in its map, unless all `lookups_stand_apart`.
    pub fn of(expr: &Expr, arrays: &[String], lookups_stand_apart: bool) -> Self {
        let source = expr.hashed().program;
        let source = source.pruned(&source.outputs);
        let mut cutter = Cutter::new(source.names().into_iter().map(|(name, _)| name));
        cutter.lookups_stand_apart = lookups_stand_apart;
        let mut moved = PrimaryMap::<TermId, TermId>::new();
        for term in source.terms.values() {
            let operands = term.operands.iter().map(|&operand| moved[operand]).collect();
            let id = cutter.add(Term { operands, span: None, ..term.clone() });
            cutter.is_array[id] |= term.form.variable().is_some_and(|name| arrays.contains(&name));
            moved.push(id);
        }
        let outputs: Vec<_> = source.outputs.iter().map(|&output| moved[output]).collect();
        Self { rest: Expr::from_program(cutter.maps.pruned(&outputs)), steps: cutter.steps, errors: Vec::new() }
    }
}

struct Cutter {
    maps: Program,
    /// Whether each term of the maps may have axes.
    is_array: SecondaryMap<TermId, bool>,
    steps: Vec<Step>,
    names: Names,
    lookups_stand_apart: bool,
}

impl Cutter {
    fn new<'a>(taken: impl Iterator<Item = &'a str>) -> Self {
        Self {
            maps: Program::default(),
            is_array: SecondaryMap::new(),
            steps: Vec::new(),
            names: Names::new(taken),
            lookups_stand_apart: false,
        }
    }

    /// Adds a term whose operands are terms of the maps. Gives the term for its value.
    fn add(&mut self, mut term: Term) -> TermId {
        let is_lookup = matches!((&term.form, &term.operands[..]),
            (Form::Subscript(picks), &[_, index]) if **picks == [Pick::Index(())] && self.is_array[index]);
        let kind = match (term.form.reach(), &term.form) {
            (Reach::Element | Reach::Table, _) => None,
            (Reach::Picked, _) if is_lookup && !self.lookups_stand_apart => None,
            (Reach::Picked, Form::Subscript(_)) if term.operands[1..].iter().any(|&index| self.is_array[index]) => {
                Some(StepKind::AlongAnAxis)
            }
            (Reach::Picked, Form::Call(call)) if call.callee == Callee::Routine(Routine::Arange) => {
                Some(StepKind::AlongAnAxis)
            }
            (Reach::Picked, Form::List) => Some(StepKind::List),
            (Reach::Picked, Form::Subscript(picks)) => Some(self.subscript(picks, &term.operands[1..])),
            (Reach::Picked, Form::Call(call)) if call.callee == Callee::Routine(Routine::Transpose) => {
                Some(StepKind::Transpose(call.axes().map(Into::into)))
            }
            (Reach::Picked, Form::Transpose) => Some(StepKind::Transpose(None)),
            (Reach::Neighbours, Form::Call(call)) if call.callee == Callee::Routine(Routine::Diff) => {
                let axis = call.axes().and_then(<[_]>::first).map_or(-1, |&axis| axis);
                let options = [("n", 1), ("axis", axis)].map(|(name, default)| {
                    let literal = Form::Literal(Weak::Int(default.into()));
                    call.value(name, &term.operands).unwrap_or_else(|| self.maps.push(literal, &[], None))
                });
                Some(StepKind::Differences(options.map(|id| self.map(id))))
            }
            (Reach::Neighbours | Reach::Groups | Reach::Scan | Reach::Joined, _) => Some(StepKind::AlongAnAxis),
            (Reach::Fold, Form::Call(call)) if call.callee == Callee::Reduction(Reduction::Size) => {
                Some(StepKind::Size(call.axes().map(Into::into)))
            }
            (Reach::Fold, Form::Call(call)) => {
                let kind = StepKind::Fold { axes: call.axes().map(Into::into), keepdims: call.keepdims() };
                term.form = call.clone().with("keepdims", Argument::Flag(true)).into();
                Some(kind)
            }
            (Reach::Picked | Reach::Fold, form) => unreachable!("no step is known for {form:?}"),
        };
        if let Some(kind) = kind {
            return self.step(kind, term);
        }
        for position in 0..term.operands.len() {
            let operand = term.operands[position];
            if self.is_array[operand] && (term.form.is_table(position) || is_lookup && position == 0) {
                let operands = [operand].into_iter().collect();
                let copy = Term { form: Form::Builtin(Builtin::Copy), operands, span: None, is_numpys: false };
                term.operands[position] = self.step(StepKind::Table { is_indexed: is_lookup }, copy);
            }
        }
        let is_array = term.operands.iter().any(|&operand| self.is_array[operand]);
        let id = self.maps.terms.push(term);
        self.is_array[id] = is_array;
        id
    }

    fn subscript(&self, picks: &[Pick], bounds: &[TermId]) -> StepKind {
        let mut bounds = bounds.iter().map(|&bound| self.map(bound));
        let item = |pick: &Pick| match pick.map(|()| bounds.next()) {
            Pick::Index(index) => vec![index],
            Pick::Slice(bounds) => bounds.map(Option::flatten).into(),
            Pick::NewAxis => Vec::new(),
            Pick::Ellipsis => vec![None, None],
        };
        StepKind::Subscript(picks.iter().map(item).collect())
    }

    /// Makes a step of a term, and gives the name of its result as a term of the maps.
    fn step(&mut self, kind: StepKind, term: Term) -> TermId {
        let mut operands = Vec::new();
        let mut read = SmallVec::<[_; 3]>::new();
        for &operand in &term.operands {
            if self.is_array[operand] {
                operands.push((self.names.fresh(), self.map(operand)));
                read.push(self.maps.push(Form::Name(operands[operands.len() - 1].0.as_str().into()), &[], None));
            } else {
                read.push(operand);
            }
        }
        let call = self.maps.push_copy(&term, &read, None);
        let name = self.names.fresh();
        let result = self.maps.push(Form::Name(name.as_str().into()), &[], None);
        self.is_array[result] = !matches!(kind, StepKind::Size(_));
        self.steps.push(Step { name, operands, call: self.map(call), kind });
        result
    }

    fn map(&self, id: TermId) -> Expr {
        Expr::from_program(self.maps.pruned(&[id]))
    }
}
