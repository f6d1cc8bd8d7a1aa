//! From a graph back to a program, which types to the same graph again.

use std::hash::Hash;
use std::sync::Arc;

use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Action, Body, Fold, Graph, Lookup, Node, NodeId, Reduce, Serial, ShapeId, Statistic};
use crate::error::{Error, error};
use crate::expr::{
    Argument, Builtin, Call, Callee, DType, Form, Lambda, Op, Pick, Program, Reduction, Routine, Series, TermId, Weak,
    placeholder_named,
};
use crate::shape::Axes;

impl<Id: EntityRef> Node<Id> {
    /// Whether this power is of integers, and its exponent may be negative.
    fn may_truncate(&self, nodes: &PrimaryMap<Id, Self>) -> bool {
        self.dtype().is_signed()
            && !matches!(nodes[self.operands[1]].action, Action::Const(value) if value.to_int() >= 0)
    }

    /// Whether another operand tells the dtype of the operand at `position`, so that a literal there would take it.
    pub fn sibling_shows_type(&self, position: usize, nodes: &PrimaryMap<Id, Self>) -> bool {
        let Action::Op(op) = self.action else { return false };
        let dtype = nodes[self.operands[position]].dtype();
        let values = &self.operands[..op.builtin().promoted()];
        position < values.len()
            && values.iter().any(|&id| nodes[id].dtype() == dtype && !matches!(nodes[id].action, Action::Const(_)))
    }
}

impl Graph {
    /// A value's text for a message. Of a long one only the end is kept.
    pub fn quoted(&self, id: NodeId) -> String {
        let text = self.to_program(&[id]).to_string();
        if text.len() > 80 { format!("…{}", &text[text.ceil_char_boundary(text.len() - 60)..]) } else { text }
    }

    /// The error for a reduction without an identity that met no element.
    pub fn nothing_to_fold(&self, id: NodeId) -> Error {
        let call = self.quoted(id);
        let error = error!(Shape, "`{call}` has nothing to fold, and no identity").at(self.span(id));
        match self[id].action {
            Action::Reduce(Reduce { fold: Fold::Position(_), .. }) => error,
            _ => error.with_help("give it `initial=`"),
        }
    }

    /// The program whose outputs are `roots`.
    pub fn to_program(&self, roots: &[NodeId]) -> Program {
        self.to_program_from(roots, &|_| None)
    }

    /// As [`to_program`](Self::to_program), but a value that has a `name` is written as that.
    pub fn to_program_from(&self, roots: &[NodeId], name: &dyn Fn(NodeId) -> Option<String>) -> Program {
        let leaf = |id: NodeId| match self[id].action {
            Action::Input(index) => Some(match placeholder_named(&self.labels[index]) {
                Some(index) => Form::Placeholder(index),
                None => Form::Name(self.labels[index].as_str().into()),
            }),
            _ => name(id).map(|name| Form::Name(name.into())),
        };
        let derived = |program: &mut Program, id, operands: &[TermId]| self.write_derived(program, id, operands);
        write(&self.nodes, roots, &leaf, &|shape| self.shapes[shape].rank, &derived)
    }

    /// The program whose outputs are the graph's.
    pub fn source(&self) -> Program {
        self.to_program(&self.outputs.iter().map(|output| output.node).collect::<Vec<_>>())
    }
}

impl Body {
    /// The body of a map as a program over `_1`, `_2`, ….
    pub fn source(&self) -> Program {
        let table = |id| match self.nodes[id].action {
            Action::TableArgument(table) => Some(Form::Placeholder(self.arguments.len() + table)),
            _ => None,
        };
        write(&self.nodes, &self.outputs, &table, &|_| 0, &|_, id, _| unreachable!("{id} is derived, in a body"))
    }
}

impl Serial {
    /// The call that types to it along an axis, which is counted back from the last. It reorders the operands to match.
    pub fn call<T>(&self, back: usize, operands: &mut SmallVec<[T; 3]>) -> Call {
        let call = match self {
            Self::Scan(scan, field) => {
                let fields = scan.fields();
                let captures = scan.step.arguments.len() - fields - scan.elements;
                let reads_as_table = [vec![false; captures], vec![true; scan.step.tables.len()]].concat();
                let step = Lambda { body: scan.step.source(), arity: fields + scan.elements, reads_as_table };
                scan_call(step, scan.elements, !scan.starts_with_first, operands).for_part(*field)
            }
            Self::Window(statistic) => statistic.call(operands),
        };
        call.along(vec![-1 - back as i64])
    }
}

/// The call of `scan` on operands that lie as a [`Scan`](super::Scan)'s do. It reorders them to match.
pub(crate) fn scan_call<T>(step: Lambda, elements: usize, has_starts: bool, operands: &mut [T]) -> Call {
    let starts = if has_starts { step.arity - elements } else { 0 };
    operands.rotate_left(starts);
    Call::new(Callee::Series(Series::Scan))
        .with("x", Argument::Values(elements))
        .with("step", Argument::Step(Arc::new(step)))
        .with("initial", has_starts.then_some(Argument::Values(starts)))
}

/// The call of `iterate` on operands that lie as an [`Iteration`](super::Iteration)'s do. It rearranges them to match.
///
/// The `round` is over a placeholder for each of them but the first, and its last output is the test.
pub(crate) fn iterate_call<T: Copy>(round: &Program, tables: usize, operands: &mut SmallVec<[T; 3]>) -> Call {
    let (next, test) = round.outputs.split_at(round.outputs.len() - 1);
    let steps = operands[0];
    let starts = &operands[1..=next.len()];
    let captures = &operands[next.len() + 1..];
    let reads_as_table: Vec<_> = (0..captures.len()).map(|index| index >= captures.len() - tables).collect();
    let lambda = |outputs| {
        let lambda = Lambda { body: round.pruned(outputs), arity: next.len(), reads_as_table: reads_as_table.clone() };
        Argument::Step(Arc::new(lambda))
    };
    let has_test = round.terms[test[0]].form != Form::Literal(Weak::Bool(false));
    *operands = [starts, captures, &[steps], if has_test { captures } else { &[] }].concat().into();
    Call::of_routine(Routine::Iterate)
        .with("start", Argument::Values(next.len()))
        .with("step", lambda(next))
        .with("until", has_test.then(|| lambda(test)))
}

impl Statistic {
    /// Its call on the operands of a window. It drops one that the function doesn't take.
    pub fn call<T>(self, operands: &mut SmallVec<[T; 3]>) -> Call {
        let function = match self {
            Self::Sum => Series::MoveSum,
            Self::Mean => Series::MoveMean,
            Self::Min => Series::MoveMin,
            Self::Max => Series::MoveMax,
            Self::Variance => Series::MoveVar,
        };
        let ddof = (self == Self::Variance).then_some(Argument::Values(1));
        operands.truncate(3 + usize::from(ddof.is_some()));
        Call::new(Callee::Series(function)).with("min_count", Argument::Values(1)).with("ddof", ddof)
    }
}

impl Reduce {
    /// The call that types to this reduction of values of `dtype`, whose domain has this `rank`.
    pub fn call(&self, dtype: DType, rank: usize) -> Call {
        let call = along(self.fold.reduction(), self.axes, rank)
            .with("keepdims", self.keepdims.then_some(Argument::Flag(true)));
        match &self.fold {
            Fold::Op(Op::Add | Op::Mul, _) if !dtype.is_float() && dtype.size() < 8 => {
                call.with("dtype", Argument::DType(dtype))
            }
            Fold::Op(..) | Fold::Position(_) | Fold::Kept => call,
            Fold::Grouped(..) => call.by_keys(),
            Fold::Custom(combiner) => call
                .with("combiner", Argument::Combiner(Arc::new(combiner.source())))
                .with("where", Argument::Values(1)),
        }
    }
}

impl Lookup {
    /// The call that types to it. That of a set takes the value first, and the others take the table first.
    pub fn call(self) -> Call {
        match self {
            Self::Take => Call::of_routine(Routine::Take),
            Self::Search { is_right } => {
                Call::of_routine(Routine::SearchSorted).with("side", is_right.then_some(Argument::Word("right")))
            }
            Self::Member => Call::of_routine(Routine::IsIn),
        }
    }
}

impl Fold {
    pub fn reduction(&self) -> Reduction {
        match self {
            Self::Custom(_) => Reduction::Custom,
            Self::Grouped(op, start) => Self::Op(*op, *start).reduction(),
            Self::Kept => unreachable!("a filter is a subscript"),
            Self::Position(search) => match (search.skips_nans(), search.wants_least()) {
                (false, true) => Reduction::ArgMin,
                (false, false) => Reduction::ArgMax,
                (true, true) => Reduction::NanArgMin,
                (true, false) => Reduction::NanArgMax,
            },
            Self::Op(Op::Add, _) => Reduction::Sum,
            Self::Op(Op::Mul, _) => Reduction::Prod,
            Self::Op(Op::Minimum, _) => Reduction::Min,
            Self::Op(Op::Maximum, _) => Reduction::Max,
            Self::Op(Op::FMin, _) => Reduction::NanMin,
            Self::Op(Op::FMax, _) => Reduction::NanMax,
            Self::Op(Op::Or, _) => Reduction::Any,
            Self::Op(Op::And, _) => Reduction::All,
            Self::Op(Op::BitwiseAnd, _) => Reduction::And,
            Self::Op(Op::BitwiseOr, _) => Reduction::Or,
            Self::Op(Op::BitwiseXor, _) => Reduction::Xor,
            Self::Op(op, _) => unreachable!("no reduction folds with {op:?}"),
        }
    }
}

fn along(reduction: Reduction, axes: Axes, rank: usize) -> Call {
    Call::of_reduction(reduction).with("axis", (axes != Axes::all(rank)).then(|| Argument::Axes(axes.negative())))
}

fn write<Id: EntityRef + Hash>(
    nodes: &PrimaryMap<Id, Node<Id>>,
    roots: &[Id],
    leaf: &dyn Fn(Id) -> Option<Form>,
    rank: &dyn Fn(ShapeId) -> usize,
    derived: &dyn Fn(&mut Program, Id, &[TermId]) -> TermId,
) -> Program {
    let mut program = Program::default();
    let mut terms: FxHashMap<Id, TermId> = FxHashMap::default();
    // Constants are written out at each use, with a cast unless the place implies their type.
    let mention = |program: &mut Program, terms: &FxHashMap<_, _>, id: Id, implied: bool| {
        let Action::Const(value) = nodes[id].action else { return terms[&id] };
        let literal = program.push(Form::Literal(value.to_weak()), &[], None);
        if implied { literal } else { program.push(Form::Cast(value.dtype()), &[literal], None) }
    };
    let mut stack: Vec<_> = roots.iter().rev().map(|&root| (root, false)).collect();
    while let Some((id, operands_done)) = stack.pop() {
        let node = &nodes[id];
        if terms.contains_key(&id) || matches!(node.action, Action::Const(_)) {
            continue;
        }
        if let Some(form) = leaf(id) {
            terms.insert(id, program.push(form, &[], None));
            continue;
        }
        if !operands_done {
            stack.push((id, true));
            stack.extend(node.sources().iter().rev().map(|&operand| (operand, false)));
            continue;
        }
        // Typing the text watches its steps again.
        if node.is_watch() {
            let watched = mention(&mut program, &terms, node.operands[0], false);
            terms.insert(id, watched);
            continue;
        }
        let mut operands: SmallVec<[_; 3]> = (node.operands.iter().enumerate())
            .map(|(position, &operand)| {
                // A negative literal exponent is refused for integers, where a typed one isn't.
                let refused = node.action == Action::Op(Op::Power) && node.dtype().is_signed();
                // A cast of a bare `True` would be a constant, and no longer a cast.
                let is_plain_bool = nodes[operand].dtype() == DType::Bool && node.action != Action::Cast;
                let is_length = match &node.action {
                    Action::Series(own) => position > 0 && matches!(own.serial, Serial::Window(_)),
                    action => position == 0 && matches!(action, Action::Iterate(..)),
                };
                mention(
                    &mut program,
                    &terms,
                    operand,
                    is_length || is_plain_bool || !refused && node.sibling_shows_type(position, nodes),
                )
            })
            .collect();
        let form = match &node.action {
            Action::Copy(_) => {
                terms.insert(id, operands[0]);
                continue;
            }
            Action::List(_)
            | Action::View(_)
            | Action::Reshape(_)
            | Action::Join(_)
            | Action::Table { .. }
            | Action::Positions(_) => {
                terms.insert(id, derived(&mut program, id, &operands));
                continue;
            }
            Action::Input(index) => Form::Placeholder(*index),
            Action::Const(value) => Form::Literal(value.to_weak()),
            Action::Literal(value) => Form::Literal(*value),
            Action::Cast => Form::Cast(node.dtype()),
            Action::Lookup(Lookup::Take) => Form::Subscript([Pick::Index(())].into()),
            Action::Lookup(lookup @ Lookup::Search { .. }) => lookup.call().into(),
            Action::Lookup(lookup @ Lookup::Member) => {
                operands.reverse();
                lookup.call().into()
            }
            // It shows only in a message about a step.
            Action::Parameter(_) => Form::Name("state".into()),
            Action::Series(series) => series.serial.call(series.back, &mut operands).into(),
            Action::Iterate(iteration, field) => {
                let round = &iteration.round;
                iterate_call(&round.source(), round.tables.len(), &mut operands).for_part(*field).into()
            }
            Action::Size(shape, axes) => along(Reduction::Size, *axes, rank(*shape)).into(),
            Action::Reduce(Reduce { fold: Fold::Kept, .. }) => Form::Subscript([Pick::Index(())].into()),
            Action::Reduce(reduce) => {
                match reduce.fold {
                    Fold::Position(_) => drop(operands.remove(0)),
                    Fold::Grouped(..) => operands.swap(1, 2),
                    Fold::Op(..) | Fold::Custom(_) | Fold::Kept => {}
                }
                reduce.call(node.dtype(), rank(reduce.domain)).into()
            }
            // `**` would refuse a negative exponent, and the op doesn't show whether the text did.
            Action::Op(Op::Power) if node.may_truncate(nodes) => Form::Builtin(Builtin::Pow),
            Action::Op(op) | Action::Weak(op) => Form::Builtin(spelled(op.builtin(), node.dtype(), &mut operands)),
            Action::Watch(_) | Action::Alarm(_) => unreachable!("a watch has no text"),
            Action::Fold(_) | Action::Serial(_) | Action::TableArgument(_) => {
                unreachable!("only a map's body is written as text")
            }
        };
        terms.insert(id, program.push(form, &operands, None));
    }
    program.outputs =
        roots.iter().map(|&root| mention(&mut program, &terms, root, nodes[root].dtype() == DType::Bool)).collect();
    program
}

/// NumPy's spelling of a builtin that gives `dtype`, if it has one. It reorders the operands to match.
fn spelled(builtin: Builtin, dtype: DType, operands: &mut [TermId]) -> Builtin {
    match builtin {
        Builtin::Select => {
            operands.rotate_right(1);
            Builtin::Where
        }
        Builtin::Divide if dtype.is_float() => Builtin::TrueDivide,
        Builtin::ScalarPower => Builtin::Power,
        Builtin::Shr if dtype.is_unsigned() => Builtin::RightShift,
        Builtin::ShrSE if dtype.is_signed() => Builtin::RightShift,
        _ => builtin,
    }
}
