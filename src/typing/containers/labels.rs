//! Labelled axes. Those with names meet by name, as xarray's do, and others by position, as pandas' do.
//!
//! Labels are never aligned, so axes that meet must have equal ones. Each value has its names in the order that xarray
//! would give them. Where two orders differ, an operand is transposed and gets new axes, and from there on positions do.

use std::rc::Rc;
use std::sync::Arc;

use crate::error::{Error, Result, counted, error};
use crate::expr::{Builtin, Call, Callee, Form, Joining, Pick, Reach, Reduction, Role, Routine, Weak, did_you_mean};
use crate::graph::{Action, AxisLabel, NodeId, Precondition, ResultAxis};
use crate::typing::functions::{differences, resolve_axes, runs_along_the_axis, transposed_order};
use crate::typing::reals::Typer;

#[derive(Clone, Default)]
pub(in crate::typing) struct Labels {
    /// The contained inputs that reach the value, other than as tables.
    pub sources: Vec<usize>,
    /// The inputs whose attributes the value keeps.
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
        let axes = labels.map(|(axis, label)| Some(ResultAxis::new(label?, vec![(index, axis)])));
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
        (Reach::Groups, Some(call)) => meeting.group(typer, call, operands)?,
        (Reach::Picked, Some(call)) if call.callee == Callee::Routine(Routine::Arange) => {}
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
        (Reach::Picked, _) => meeting.pick(typer, form, operands, labels)?,
        (Reach::Fold | Reach::Groups | Reach::Neighbours | Reach::Scan | Reach::Joined, None) => {
            unreachable!("{form:?} is no call")
        }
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
        Role::Table | Role::Tables | Role::Single | Role::Ends => false,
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
                let plain = typer.graph.quoted(node);
                let named = names.len();
                return Err(error!(
                    Shape,
                    "`{plain}` has {} without names, and meets only {}",
                    counted(own_rank, "axis"),
                    counted(named, "dimension")
                ));
            } else if let Some(axis) = self.axis_of_keys(position, own_rank, rank) {
                vec![axis]
            } else {
                (rank - own_rank..rank).collect()
            };
            for (axis, &place) in places.iter().enumerate() {
                let label = own.axes.get(axis).and_then(Option::as_ref);
                let back = own_rank - 1 - axis;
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
        stretching.for_each(|(_, precondition)| typer.graph.presuppose(precondition));
        if self.labels.axes.iter().all(Option::is_none) && !matches!(self.form.reach(), Reach::Fold | Reach::Groups) {
            self.labels.axes.clear();
        }
        Ok(())
    }

    /// The axis that an operand runs along, if it is the keys of a reduction, and has just one.
    fn axis_of_keys(&self, position: usize, own_rank: usize, rank: usize) -> Option<usize> {
        let Form::Call(call) = &self.form else { return None };
        let &[axis] = call.axes().filter(|_| own_rank == 1 && runs_along_the_axis(call, position))? else {
            return None;
        };
        Some(axis.rem_euclid(rank as i64) as usize)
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

    /// The folded axes give way to one of groups. It has the name of the keys, and their categories if they have some.
    fn group(&mut self, typer: &Typer, call: &Call, operands: &[NodeId]) -> Result<()> {
        let Some(keys) = call.value("by", operands) else {
            // Counts are plain arrays, as NumPy's are.
            self.labels = Labels::default();
            return Ok(());
        };
        let rank = self.labels.axes.len();
        let folded = resolve_axes(call.name(), call.axes(), rank, || typer.graph.quoted(operands[0]))?;
        let input = if let Action::Input(index) = typer.graph[keys].action { Some(index) } else { None };
        let categories = input.filter(|&input| typer.graph.inputs[input].annotation().categories.is_some());
        let wanted = input.map_or("group", |input| &typer.graph.labels[input]);
        let has_labels = self.labels.axes.iter().any(Option::is_some);
        let is_named = self.labels.is_named();
        let place = (rank - folded.last()).saturating_sub(folded.0.count_ones() as usize);
        self.labels.axes.drain(place..rank - folded.last());
        if self.labels.names().any(|name| **name == *wanted) {
            return Err(error!(Shape, "the groups would be a second dimension '{wanted}'").with_help("rename the keys"));
        }
        let label = AxisLabel { name: is_named.then(|| wanted.into()), index: None };
        self.labels.axes.insert(
            place,
            has_labels.then(|| ResultAxis { is_of_groups: true, categories, ..ResultAxis::new(label, Vec::new()) }),
        );
        Ok(())
    }

    /// A subscript. An array of indexes gives the result its first axes, and takes an axis that has no labels to lose.
    fn pick(&mut self, typer: &mut Typer, form: &Form, operands: &[NodeId], labels: &[&Labels]) -> Result<()> {
        let own = std::mem::take(&mut self.labels.axes);
        let is_lookup = matches!(form, Form::Subscript(picks) if picks.iter().all(|&pick| pick == Pick::Index(())));
        let is_lookup = is_lookup && operands[1..].iter().any(|&index| !typer.ty(index).is_weak());
        let loses = |axis: &Option<ResultAxis>| axis.as_ref().is_some_and(|axis| !axis.members.is_empty());
        if !own.is_empty() && (!is_lookup || own.iter().take(operands.len() - 1).any(loses)) {
            return Err(would_lose_labels(typer, operands[0]));
        }
        if !is_lookup || operands.len() - 1 > typer.rank(operands[0]) {
            return Ok(());
        }
        let mut indexes = Self { form: form.clone(), alignments: Vec::new(), labels: Labels::default() };
        indexes.pair(typer, &Vec::from_iter(1..operands.len()), operands, labels)?;
        let picked = operands[1..].iter().map(|&index| typer.rank(index)).fold(indexes.labels.axes.len(), usize::max);
        indexes.labels.axes.resize(picked, None);
        let later = (operands.len() - 1..typer.rank(operands[0])).map(|axis| own.get(axis).cloned().flatten());
        self.labels.axes = indexes.labels.axes.into_iter().chain(later).collect();
        let mut names: Vec<_> = self.labels.names().collect();
        names.sort_unstable();
        names.dedup();
        if !names.is_empty() && names.len() < self.labels.axes.len() {
            return Err(error!(Shape, "each axis of this lookup needs a name of its own")
                .with_help("give the table and the indexes different dimensions"));
        }
        add_new(&mut self.labels.sources, &indexes.labels.sources);
        self.alignments.extend(indexes.alignments);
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

/// The labels of an `array` that a mask of so many axes filters. Its rows keep theirs, which must be the mask's.
pub(in crate::typing) fn filtered_labels(
    typer: &Typer,
    array: NodeId,
    own: &Labels,
    mask: &Labels,
    rank: usize,
) -> Result<Labels> {
    let mut labels = own.clone();
    if own.sources.is_empty() {
        return Ok(labels);
    }
    if rank > 1 && !own.axes.is_empty() {
        return Err(would_lose_labels(typer, array));
    }
    if let (Some(rows @ Some(_)), Some(Some(other))) = (labels.axes.first_mut(), mask.axes.first()) {
        if other.label.name.is_some() && rows.as_ref().is_some_and(|rows| rows.label.name != other.label.name) {
            return Err(error!(Shape, "a mask must lie along the first dimension of `{}`", typer.graph.quoted(array)));
        }
        // The result has the labels of both, but only the array's name.
        join(typer, &mut rows.clone(), other)?;
    }
    Ok(labels)
}

/// Has another axis meet in the one at some place.
fn join(typer: &Typer, known: &mut Option<ResultAxis>, next: &ResultAxis) -> Result<()> {
    if let Some((first, second)) =
        known.as_ref().and_then(|known| known.categories.zip(next.categories)).filter(|(first, second)| first != second)
    {
        let [first, second] = [first, second].map(|input| &typer.graph.labels[input]);
        return Err(
            error!(Shape, "groups by `{first}` meet groups by `{second}`").with_help("mapfuse doesn't align labels")
        );
    }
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
