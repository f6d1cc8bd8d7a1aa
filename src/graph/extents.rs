//! The lengths of a graph's shapes, once a call gives those of the inputs.

use cranelift_entity::{EntityRef, PrimaryMap};
use smallvec::SmallVec;

use super::{
    Action, Bound, Check, Fault, Graph, JoinId, JoinOf, NodeId, Precondition, Requirement, ShapeId, ShapeRule, Stretch,
    SubscriptId, Window,
};
use crate::error::{Error, Result, counted, error};
use crate::expr::Scalar;
use crate::shape::{Axes, Dims, Tuple, element_count};

/// The lengths of every shape in a graph, for one call.
#[derive(Clone)]
pub(crate) struct Extents {
    lengths: SmallVec<[Dims; 8]>,
    pub windows: PrimaryMap<SubscriptId, Window>,
    pub stretches: PrimaryMap<JoinId, Vec<Stretch>>,
    /// The most steps that any iteration may take.
    pub most_steps: usize,
}

/// Gives the value of a weak integer. That may depend on the sizes of the shapes before it, which are known by then.
type Bounds<'a> = &'a mut dyn FnMut(NodeId, &Extents) -> Result<i128>;

impl std::ops::Index<ShapeId> for Extents {
    type Output = [usize];

    fn index(&self, id: ShapeId) -> &[usize] {
        &self.lengths[id.index()]
    }
}

/// The error for a shape whose elements can't be counted, which names the inputs that its axes come from.
fn too_large(graph: &Graph, shape: ShapeId, dims: &[usize]) -> Error {
    let mut labels = Vec::new();
    for back in (0..dims.len()).rev().filter(|&back| graph.shapes[shape].varying.has(back)) {
        let label = graph.cause(shape, back);
        if !labels.contains(&label) {
            labels.push(label);
        }
    }
    error!(Memory, "a value of shape {}, from {}, is too large", Tuple(dims), labels.join(" and "))
        .at(graph.shapes[shape].span)
}

impl Extents {
    /// Works out all shapes from the inputs', which must have the signature's ranks and axes of length 1.
    pub fn new<'a>(graph: &Graph, input: impl Fn(usize) -> &'a [usize], bounds: Bounds<'_>) -> Result<Self> {
        let mut extents = Self {
            lengths: SmallVec::with_capacity(graph.shapes.all.len()),
            windows: PrimaryMap::new(),
            stretches: PrimaryMap::new(),
            most_steps: 0,
        };
        for (id, shape) in &graph.shapes.all {
            let dims = match shape.rule {
                ShapeRule::Scalar => Dims::new(),
                ShapeRule::Input(index) => Dims::from_slice(input(index)),
                ShapeRule::Reduce { of, axes, keepdims } => axes.fold(&extents[of], keepdims),
                ShapeRule::Broadcast(a, b) => extents.broadcast(graph, a, b).map_err(|error| error.at(shape.span))?,
                ShapeRule::List(length) => Dims::from_elem(length, 1),
                ShapeRule::Subscript(id) => {
                    extents.find_windows(graph, id.index() + 1, bounds)?;
                    extents.windows[id].lengths.clone()
                }
                ShapeRule::Join(id) => {
                    extents.find_stretches(graph, id.index() + 1, bounds)?;
                    let (JoinOf { arrays, back, .. }, _) = &graph.shapes.joins[id];
                    let mut dims = Dims::from_slice(&extents[arrays[0]]);
                    let lengths = extents.stretches[id].iter().map(|stretch| stretch.length);
                    dims[shape.rank - 1 - back] = lengths.fold(0, usize::saturating_add);
                    dims
                }
                ShapeRule::Flat(of) => Dims::from_elem(element_count(&extents[of]).unwrap_or(usize::MAX), 1),
                ShapeRule::InCOrder(of) => Dims::from_slice(&extents[of]),
                ShapeRule::Replaced { of, axes, length } => {
                    let length = extents.value(graph, length, bounds)?.clamp(0, usize::MAX as i128);
                    axes.replace(&extents[of], length as usize)
                }
            };
            if element_count(&dims).is_none() {
                return Err(too_large(graph, id, &dims));
            }
            extents.lengths.push(dims);
        }
        // A subscript that leaves no axis has no shape of its own.
        extents.find_windows(graph, graph.shapes.subscripts.len(), bounds)?;
        extents.find_stretches(graph, graph.shapes.joins.len(), bounds)?;
        for &(precondition, span) in &graph.preconditions {
            extents.meet(graph, precondition, bounds).map_err(|error| error.at(span))?;
        }
        Ok(extents)
    }

    fn meet(&mut self, graph: &Graph, precondition: Precondition, bounds: Bounds<'_>) -> Result<()> {
        let count = |shape: ShapeId| element_count(&self[shape]).unwrap_or(usize::MAX);
        match precondition {
            Precondition::AtMost(shape, limit) => limit.check(count(shape)),
            Precondition::Filled { table, index } if count(table) == 0 && count(index) > 0 => {
                Err(error!(Index, "nothing can be taken from an empty table"))
            }
            Precondition::SameLength(a, b) if count(a) != count(b) => {
                Err(error!(Shape, "`xp` has {}, but `fp` has {}", counted(count(a), "element"), count(b)))
            }
            Precondition::MeetsOneLabel(shape, back) => match self[shape][self[shape].len() - 1 - back] {
                1 => Ok(()),
                length => Err(error!(Shape, "a labelled axis of length 1 meets one of length {length}")
                    .with_help("labels aren't broadcast; select the one element, or pass a plain array")),
            },
            Precondition::AtLeast { bound, least, name } => match self.value(graph, bound, bounds)? {
                value if value < least => Err(error!(Value, "`{name}` must be at least {least}, not {value}")),
                _ => Ok(()),
            },
            Precondition::Steps(bound) => {
                let steps = self.value(graph, bound, bounds)?;
                self.most_steps = self.most_steps.max(steps.clamp(0, usize::MAX as i128) as usize);
                self.meet(graph, Precondition::AtLeast { bound, least: 0, name: "steps" }, bounds)
            }
            Precondition::Filters { mask, array } if !self[array].starts_with(&self[mask]) => {
                let mask = Tuple(&self[mask]);
                let array = Tuple(&self[array]);
                Err(error!(Index, "a mask of shape {mask} can't filter an array of shape {array}"))
            }
            Precondition::Filled { .. } | Precondition::SameLength(..) | Precondition::Filters { .. } => Ok(()),
        }
    }

    /// Fails unless the check's node may have this value.
    pub fn judge(&self, graph: &Graph, check: &Check, value: Scalar) -> Result<()> {
        let value = value.to_int();
        let error = match check.requirement {
            Requirement::Within { array, index } => {
                let length = self.indexed_length(graph, array) as i128;
                if (-length..length).contains(&value) || self[index].contains(&0) {
                    return Ok(());
                }
                self.out_of_range(graph, &format!("index {value}"), array)
            }
            Requirement::Keys(_) if value == i64::MIN.into() => return Ok(()),
            Requirement::Keys(groups) => {
                let groups = counted(self[groups][0], "group");
                error!(Index, "key {value} is out of range for {groups}; keys count from 0")
                    .with_help("leave its rows out with `where=`")
            }
            Requirement::Never(_) | Requirement::HasElements(_) if value == 0 => return Ok(()),
            Requirement::Never(Fault::Index(array) | Fault::EarlierIndex(array)) => {
                self.out_of_range(graph, "an index", array)
            }
            Requirement::Never(fault) => fault.error(),
            Requirement::HasElements(fold) => graph.nothing_to_fold(fold),
        };
        Err(error.at(check.span))
    }

    /// The length of what a [`Fault::Index`] names.
    fn indexed_length(&self, graph: &Graph, array: NodeId) -> usize {
        match graph[array].action {
            Action::Size(shape, axes) => self.count(shape, axes),
            _ => self[graph.shape(array)][0],
        }
    }

    #[cold]
    fn out_of_range(&self, graph: &Graph, index: &str, array: NodeId) -> Error {
        let what = match graph[array].action {
            Action::Size(shape, axes) => {
                let axis = self[shape].len() - 1 - axes.last();
                format!("axis {axis} of `{}`", graph.quoted(graph[array].operands[0]))
            }
            _ => format!("`{}`", graph.quoted(array)),
        };
        let length = self.indexed_length(graph, array);
        error!(Index, "{index} is out of range for {what}, whose length is {length}")
            .with_help("`take(table, index, mode='clip')` takes any index")
    }

    /// Works out those of the first `count` windows that aren't known yet.
    fn find_windows(&mut self, graph: &Graph, count: usize, bounds: Bounds<'_>) -> Result<()> {
        while self.windows.len() < count {
            let (subscript, of, span) = &graph.shapes.subscripts[self.windows.next_key()];
            let value = |bound| self.value(graph, bound, bounds);
            let window = subscript.window(&self[*of], value).map_err(|error| error.at(*span))?;
            self.windows.push(window);
        }
        Ok(())
    }

    /// Works out the stretches of those of the first `count` joins that aren't known yet.
    fn find_stretches(&mut self, graph: &Graph, count: usize, bounds: Bounds<'_>) -> Result<()> {
        while self.stretches.len() < count {
            let (JoinOf { join, arrays, back }, span) = &graph.shapes.joins[self.stretches.next_key()];
            let others = |array: ShapeId| Axes(1 << back).fold(&self[array], true);
            if let Some(&misfit) = arrays.iter().find(|&&array| others(array) != others(arrays[0])) {
                let first = Tuple(&self[arrays[0]]);
                let misfit = Tuple(&self[misfit]);
                return Err(
                    error!(Shape, "shapes {first} and {misfit} can't be joined along axis -{}", back + 1).at(*span)
                );
            }
            let lengths: Vec<_> = arrays.iter().map(|&array| self.count(array, Axes(1 << back))).collect();
            let values =
                join.bounds().iter().map(|&bound| self.value(graph, bound, bounds)).collect::<Result<Vec<_>>>()?;
            self.stretches.push(join.stretches(&lengths, &values).map_err(|error| error.at(*span))?);
        }
        Ok(())
    }

    fn value(&self, graph: &Graph, bound: Bound, bounds: Bounds<'_>) -> Result<i128> {
        match bound {
            Bound::Literal(value) => Ok(value),
            Bound::Weak(place) => bounds(graph.bounds[place], self),
        }
    }

    fn broadcast(&self, graph: &Graph, a: ShapeId, b: ShapeId) -> Result<Dims> {
        let (long, short) = if self[a].len() >= self[b].len() { (a, b) } else { (b, a) };
        let mut dims = Dims::from_slice(&self[long]);
        for (back, (length, &other)) in dims.iter_mut().rev().zip(self[short].iter().rev()).enumerate() {
            if *length == 1 {
                *length = other;
            } else if other != 1 && other != *length {
                let blame =
                    |shape| format!("{} from {}", self[shape][self[shape].len() - 1 - back], graph.cause(shape, back));
                let (left, right) = (Tuple(&self[a]), Tuple(&self[b]));
                let axis = back + 1;
                let blame_a = blame(a);
                let blame_b = blame(b);
                return Err(error!(
                    Shape,
                    "shapes {left} and {right} don't broadcast: axis -{axis} has length {blame_a} and {blame_b}"
                ));
            }
        }
        Ok(dims)
    }

    /// How many elements of `shape` lie along `axes`.
    pub fn count(&self, shape: ShapeId, axes: Axes) -> usize {
        let along = self[shape].iter().rev().enumerate().filter(|&(back, _)| axes.has(back));
        along.fold(1, |count, (_, &length)| count.saturating_mul(length))
    }
}
