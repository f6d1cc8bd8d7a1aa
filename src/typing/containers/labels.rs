//! Labelled axes. Those with names meet by name, as xarray's do, and others by position, as pandas' do.
//!
//! Labels are never aligned, so axes that meet must have equal ones. Each value has its names in the order that xarray
//! would give them. Where two orders differ, an operand is transposed and gets new axes, and from there on positions do.

use std::rc::Rc;
use std::sync::Arc;

use crate::error::{Error, Result, error};
use crate::expr::{Builtin, Call, Callee, Form, Joining, Pick, Reach, Reduction, Role, Routine, Weak, did_you_mean};
use crate::graph::{NodeId, Precondition, ResultAxis};
use crate::typing::functions::{differences, resolve_axes, transposed_order};
use crate::typing::reals::Typer;

#[derive(Clone, Default)]
pub(in crate::typing) struct Labels {
    /// The contained inputs that reach the value, other than as tables.
    pub sources: Vec<usize>,
    /// Those whose attributes it keeps.
    pub attributed: Vec<usize>,
    /// One for each axis, or none if no axis has a label. If any has a name, all have.
    pub axes: Vec<Option<ResultAxis>>,
}

/// A term on labelled operands, as one on plain axes.
pub(in crate::typing) struct Meeting {
    pub form: Form,
    /// Steps to take on the operands at these positions first, in order.
    pub alignments: Vec<(usize, Form)>,
    pub labels: Labels,
}

impl Labels {
    pub fn of_input(typer: &Typer, index: usize) -> Rc<Self> {
        let annotation = typer.graph.inputs[index].annotation();
        let labels = annotation.labels.iter().cloned().enumerate();
        let axes =
            labels.map(|(axis, label)| Some(ResultAxis { label: label?, members: vec![(index, axis)], skipped: 0 }));
        let sources = Vec::from_iter(annotation.is_contained.then_some(index));
        Rc::new(Self { attributed: sources.clone(), sources, axes: axes.collect() })
    }

    /// How much there is to copy.
    pub fn size(&self) -> usize {
        self.sources.len() + self.axes.iter().flatten().map(|axis| axis.members.len()).sum::<usize>()
    }

    fn names(&self) -> impl Iterator<Item = &Arc<str>> {
        self.axes.iter().flatten().filter_map(|axis| axis.label.name.as_ref())
    }

    fn is_named(&self) -> bool {
        self.names().next().is_some()
    }
}

fn add_new(list: &mut Vec<usize>, more: &[usize]) {
    list.extend(more.iter().filter(|&input| !list.contains(input)).collect::<Vec<_>>());
}

/// `None` if no operand comes from a container.
pub(in crate::typing) fn meet_labels(
    typer: &mut Typer,
    form: &Form,
    operands: &[NodeId],
    labels: &[&Labels],
) -> Result<Option<Meeting>> {
    let call = if let Form::Call(call) = form { Some(&**call) } else { None };
    if labels.iter().all(|own| own.sources.is_empty()) && call.and_then(Call::dimensions).is_none() {
        return Ok(None);
    }
    let paired: Vec<_> = match (form, call) {
        (Form::List, _) => Vec::new(),
        (Form::Subscript(_), _) => vec![0],
        (_, None) => (0..operands.len()).collect(),
        (_, Some(call)) => {
            let paired = call.given().filter(|(parameter, ..)| is_paired(parameter.role)).flat_map(|(.., own)| own);
            paired.filter(|&position| !form.is_table(position)).collect()
        }
    };
    if let Some(call) = call.filter(|call| changes_lengths(call, operands, typer)) {
        return unlabelled_join(typer, call, operands, labels).map(Some);
    }
    let mut meeting = Meeting { form: form.clone(), alignments: Vec::new(), labels: Labels::default() };
    meeting.pair(typer, &paired, operands, labels)?;
    let is_operator =
        matches!(form, Form::Builtin(builtin) | Form::BareBitwise(builtin) if builtin.operator().is_some());
    let values =
        paired.iter().skip(usize::from(*form == Form::Builtin(Builtin::Where))).map(|&position| labels[position]);
    for own in values.filter(|own| !own.sources.is_empty()).take(if is_operator { 2 } else { 1 }) {
        add_new(&mut meeting.labels.attributed, &own.attributed);
    }
    let call = call.map(|call| with_numbered_axes(typer, call, operands[0], labels[0], &meeting.labels)).transpose()?;
    match (form.reach(), &call) {
        (Reach::Element | Reach::Table, _) => {}
        (Reach::Fold, Some(call)) => meeting.fold(typer, call, operands[0])?,
        (Reach::Neighbours, Some(call)) if call.callee == Callee::Routine(Routine::Diff) => {
            meeting.skip_first(typer, call, operands)?;
        }
        (Reach::Scan, Some(call))
            if call.axes().is_none() && call.callee.default_axis().is_none() && meeting.labels.axes.len() > 1 =>
        {
            return Err(error!(Shape, "without an axis, `{}` would flatten labelled axes", call.name())
                .with_help("give it `axis=` or `dim=`"));
        }
        (Reach::Neighbours | Reach::Scan | Reach::Joined, Some(_)) => {}
        (Reach::Picked, Some(call)) if call.callee == Callee::Routine(Routine::Transpose) => {
            meeting.transpose(&transposed_order(typer, operands[0], call.axes())?);
        }
        (Reach::Picked, None) if *form == Form::Transpose => {
            meeting.transpose(&transposed_order(typer, operands[0], None)?)
        }
        (Reach::Picked, _) if !meeting.labels.axes.is_empty() => return Err(would_lose_labels(typer, operands[0])),
        // An array of indexes gives the result its shape.
        (Reach::Picked, _) if let [_, index] = labels => {
            add_new(&mut meeting.labels.sources, &index.sources);
            meeting.labels.axes.clone_from(&index.axes);
        }
        (Reach::Picked, _) => {}
        (Reach::Fold | Reach::Neighbours | Reach::Scan | Reach::Joined, None) => unreachable!("{form:?} is no call"),
    }
    meeting.form = call.map_or(meeting.form, Form::from);
    if meeting.labels.axes.iter().all(Option::is_none) {
        meeting.labels.axes.clear();
    }
    Ok(Some(meeting))
}

fn is_paired(role: Role) -> bool {
    match role {
        Role::Paired | Role::List | Role::Rest | Role::Tuple | Role::Step => true,
        Role::Table | Role::Single | Role::Ends => false,
        Role::Axes | Role::Integer | Role::Flag | Role::DType | Role::Word(_) | Role::Combiner => false,
    }
}

/// Whether the call is a join whose result is longer than an array that it takes, or has another axis.
fn changes_lengths(call: &Call, operands: &[NodeId], typer: &Typer) -> bool {
    match call.callee {
        Callee::Joining(Joining::Concatenate | Joining::Stack) => true,
        _ => call.values("pad_width", operands).iter().any(|&width| typer.as_literal(width) != Some(Weak::Int(0))),
    }
}

/// Such a join, which has no labels for what it adds.
fn unlabelled_join(typer: &Typer, call: &Call, operands: &[NodeId], labels: &[&Labels]) -> Result<Meeting> {
    let mut joined = Labels::default();
    for (&operand, own) in operands.iter().zip(labels) {
        if !own.axes.is_empty() {
            return Err(error!(
                Type,
                "`{}` has labels, and `{}` would change them",
                typer.graph.quoted(operand),
                call.name()
            )
            .with_help("use the library's own function, or pass `.to_numpy()`"));
        }
        add_new(&mut joined.sources, &own.sources);
    }
    joined.attributed = joined.sources.first().copied().into_iter().collect();
    let call = with_numbered_axes(typer, call, operands[0], &joined, &joined)?;
    Ok(Meeting { form: call.into(), alignments: Vec::new(), labels: joined })
}

impl Meeting {
    /// Broadcasts the operands at these positions.
    fn pair(&mut self, typer: &mut Typer, paired: &[usize], operands: &[NodeId], labels: &[&Labels]) -> Result<()> {
        let mut names = Vec::new();
        for &position in paired {
            add_new(&mut self.labels.sources, &labels[position].sources);
            names.extend(labels[position].names().filter(|name| !names.contains(name)).collect::<Vec<_>>());
        }
        let rank = paired.iter().map(|&position| typer.rank(operands[position])).fold(names.len(), usize::max);
        self.labels.axes = vec![None; rank];
        // Each axis of an operand that may be longer than 1, and whether a labelled one of length 1 meets it.
        let mut long_axes = Vec::new();
        let mut has_one_label = vec![false; rank];
        for &position in paired {
            let (node, own) = (operands[position], labels[position]);
            let own_rank = typer.rank(node);
            let places: Vec<_> = if own.is_named() {
                own.names().filter_map(|name| names.iter().position(|&other| other == name)).collect()
            } else if own_rank > names.len() && !names.is_empty() {
                let (plain, named) = (typer.graph.quoted(node), names.len());
                return Err(error!(
                    Shape,
                    "`{plain}` has {own_rank} axes without names, and meets only {named} dimensions"
                ));
            } else {
                (rank - own_rank..rank).collect()
            };
            for (axis, &place) in places.iter().enumerate() {
                let (label, back) = (own.axes.get(axis).and_then(Option::as_ref), own_rank - 1 - axis);
                if typer.graph.varies(node).has(back) {
                    long_axes.push((place, Precondition::MeetsOneLabel(typer.graph.shape(node), back)));
                } else {
                    has_one_label[place] |= label.is_some_and(|label| !label.members.is_empty());
                }
                label.map(|label| join(typer, &mut self.labels.axes[place], label)).transpose()?;
            }
            // A scan would take an operand with fewer axes to lack its own.
            let needs_all_axes = self.form.reach() == Reach::Scan && !own.axes.is_empty();
            self.alignments.extend(alignment(&places, rank, needs_all_axes).into_iter().map(|form| (position, form)));
        }
        let stretching = long_axes.into_iter().filter(|&(place, _)| has_one_label[place]);
        let span = typer.graph.cursor;
        typer.graph.preconditions.extend(stretching.map(|(_, precondition)| (precondition, span)));
        if self.labels.axes.iter().all(Option::is_none) && self.form.reach() != Reach::Fold {
            self.labels.axes.clear();
        }
        Ok(())
    }

    fn fold(&mut self, typer: &Typer, call: &Call, array: NodeId) -> Result<()> {
        let rank = self.labels.axes.len();
        let folded = resolve_axes(call.name(), call.axes(), rank, || typer.graph.quoted(array))?;
        if call.callee == Callee::Reduction(Reduction::Size) {
            self.labels = Labels::default();
        }
        for axis in (0..self.labels.axes.len()).rev().filter(|axis| folded.has(rank - 1 - axis)) {
            match &mut self.labels.axes[axis] {
                _ if !call.keepdims() => drop(self.labels.axes.remove(axis)),
                Some(own) => (own.members, own.label.index, own.skipped) = (Vec::new(), None, 0),
                None => {}
            }
        }
        Ok(())
    }

    /// A difference has the label of its later element, as in xarray. pandas' keeps its length, and NumPy's loses the labels.
    fn skip_first(&mut self, typer: &Typer, call: &Call, operands: &[NodeId]) -> Result<()> {
        let (times, back) = differences(typer, call, operands)?;
        if !self.labels.axes.is_empty() && !self.labels.is_named() {
            return Err(would_lose_labels(typer, operands[0]));
        }
        if let Some(Some(axis)) = self.labels.axes.iter_mut().nth_back(back) {
            axis.skipped += times;
        }
        Ok(())
    }

    fn transpose(&mut self, order: &[usize]) {
        self.labels.axes = order.iter().filter_map(|&axis| self.labels.axes.get(axis).cloned()).collect();
    }
}

/// Has another axis meet in the one at some place.
fn join(typer: &Typer, known: &mut Option<ResultAxis>, next: &ResultAxis) -> Result<()> {
    let Some(known) = known.as_mut().filter(|known| !known.members.is_empty()) else {
        *known = Some(next.clone());
        return Ok(());
    };
    match known.label.index.zip(next.label.index) {
        Some((first, second)) if first != second || known.skipped != next.skipped => {
            return Err(unequal_labels(typer, known, next));
        }
        None if next.label.index.is_some() => (known.label.index, known.skipped) = (next.label.index, next.skipped),
        _ => {}
    }
    let new: Vec<_> = next.members.iter().filter(|member| !known.members.contains(member)).collect();
    known.members.extend(new);
    Ok(())
}

/// The steps that move the axes of a value to these places among so many. Unless it `needs_all_axes`, it gets no new
/// ones before its first.
fn alignment(places: &[usize], rank: usize, needs_all_axes: bool) -> Vec<Form> {
    let mut steps = Vec::new();
    if !places.is_sorted() {
        let mut order: Vec<_> = (0..places.len()).collect();
        order.sort_by_key(|&axis| places[axis]);
        steps.push(Form::transposing(&order));
    }
    let first = if needs_all_axes { 0 } else { places.iter().copied().min().unwrap_or(rank) };
    if rank - first > places.len() {
        let pick = |place| if places.contains(&place) { Pick::WHOLE } else { Pick::NewAxis };
        steps.push(Form::Subscript((first..rank).map(pick).collect()));
    }
    steps
}

/// The call with its axes counted among those that its operands have together. The first has its `own` labels.
fn with_numbered_axes(typer: &Typer, call: &Call, first: NodeId, own: &Labels, all: &Labels) -> Result<Call> {
    let names = || all.names().map(|name| &**name);
    let number = |wanted: &str| {
        let unknown = || {
            let error = error!(Shape, "`{}` has no dimension '{}'", typer.graph.quoted(first), wanted.escape_debug());
            error.with_help(match names().collect::<Vec<_>>() {
                known if known.is_empty() => "only xarray's axes have names; write `axis=0` or the like".into(),
                known => did_you_mean(wanted, names()).unwrap_or_else(|| format!("it has {}", known.join(", "))),
            })
        };
        names().position(|name| name == wanted).map(|axis| axis as i64).ok_or_else(unknown)
    };
    let axes = match (call.dimensions(), call.axes()) {
        (Some(wanted), _) => wanted.iter().map(|name| number(name)).collect::<Result<_>>()?,
        // Its own dimensions come first.
        (None, Some(axes)) if own.is_named() => {
            resolve_axes(call.name(), Some(axes), own.axes.len(), || typer.graph.quoted(first))?;
            axes.iter().map(|axis| axis.rem_euclid(own.axes.len() as i64)).collect()
        }
        (None, _) => return Ok(call.clone()),
    };
    Ok(call.clone().along(axes))
}

fn unequal_labels(typer: &Typer, first: &ResultAxis, second: &ResultAxis) -> Error {
    let has_labels = |&&(input, axis): &&(usize, usize)| {
        typer.graph.inputs[input].annotation().labels[axis].as_ref().is_some_and(|label| label.index.is_some())
    };
    let [a, b] = [first, second].map(|side| side.members.iter().find(has_labels).map_or(0, |&(input, _)| input));
    let [name_a, name_b] = [a, b].map(|input| &typer.graph.labels[input]);
    let who = if a == b { format!("two axes that come from `{name_a}`") } else { format!("`{name_a}` and `{name_b}`") };
    let what = first.label.name.as_ref().map_or("indexes".into(), |name| format!("coordinates along '{name}'"));
    error!(Shape, "{who} have unequal {what}").with_help("mapfuse doesn't align labels; align them first")
}

fn would_lose_labels(typer: &Typer, array: NodeId) -> Error {
    error!(Type, "`{}` has labels, and a subscript would lose them", typer.graph.quoted(array))
        .with_help("pass `.to_numpy()`")
}
