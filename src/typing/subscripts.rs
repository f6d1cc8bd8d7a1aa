//! Subscripts. A slice of a map is the map of its operands' slices, so only arrays in memory are ever sliced.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::reductions::resolve_axes;
use super::typer::Typer;
use crate::error::{Result, error};
use crate::expr::{Builtin, Kind, Pick, Weak};
use crate::graph::{Action, Bound, NodeId, ShapeId, Subscript, SubscriptId, Type};
use crate::limits;

/// Each slice of a map computes its values afresh. A map with more steps than this is stored instead, and sliced there.
const MOST_STEPS: usize = 64;
/// So is one that reads more slices than this, since stencils of stencils would multiply them.
const MOST_SLICES: usize = 4;

impl Typer {
    /// The `picks` hold the values of their bounds.
    pub fn subscript(&mut self, array: NodeId, picks: &[Pick<NodeId>]) -> Result<NodeId> {
        let array = self.strong(array)?;
        if let &[Pick::Index(index)] = picks
            && matches!(self.ty(index), Type::Strong(dtype) if dtype.is_int())
        {
            return self.take(array, index, None);
        }
        let rank = self.rank(array);
        let taken = picks.iter().filter(|pick| pick.takes_axis()).count();
        if taken > rank {
            let array = self.graph.quoted(array);
            return Err(error!(Index, "the subscript takes {taken} axes, but `{array}` is {rank}-d"));
        }
        let ellipses = picks.iter().filter(|pick| **pick == Pick::Ellipsis).count();
        if ellipses > 1 {
            return Err(error!(Index, "a subscript can have only one `...`"));
        }
        let mut whole = Vec::new();
        for &pick in picks.iter().chain((ellipses == 0).then_some(&Pick::Ellipsis)) {
            match pick.map(|bound| self.bound(bound)) {
                Pick::Ellipsis => whole.extend(vec![Pick::WHOLE; rank - taken]),
                Pick::NewAxis => whole.push(Pick::NewAxis),
                Pick::Index(index) => whole.push(Pick::Index(index?)),
                Pick::Slice([start, stop, step]) => {
                    whole.push(Pick::Slice([start.transpose()?, stop.transpose()?, step.transpose()?]));
                }
            }
        }
        self.picked(array, Subscript { picks: whole, is_transposed: false })
    }

    pub fn transpose(&mut self, array: NodeId) -> Result<NodeId> {
        let rank = self.rank(array);
        self.picked(array, Subscript { picks: vec![Pick::WHOLE; rank], is_transposed: rank > 1 })
    }

    /// `times` and `axis` must be literals.
    pub fn diff(
        &mut self,
        difference: Builtin,
        array: NodeId,
        times: Option<NodeId>,
        axis: Option<NodeId>,
    ) -> Result<NodeId> {
        let literal = |value: Option<NodeId>, default| match value.map(|value| self.as_literal(value)) {
            None => Ok(default),
            Some(Some(Weak::Int(value))) => Ok(value.clamp(i32::MIN.into(), i32::MAX.into()) as i64),
            Some(_) => Err(error!(Type, "`n` and `axis` of `diff` must be literal integers")),
        };
        let (times, axis) = (literal(times, 1)?, literal(axis, -1)?);
        if times < 0 {
            return Err(error!(Value, "`diff` can't be taken {times} times"));
        }
        let back = resolve_axes("diff", Some(&[axis]), self.rank(array), || self.graph.quoted(array))?.0.ilog2();
        (0..times).try_fold(array, |array, _| {
            let neighbours = self.neighbours(array, back as usize)?;
            self.apply(difference, &neighbours)
        })
    }

    /// All but the first element along an axis, which is counted back from the last, and all but the last.
    pub fn neighbours(&mut self, array: NodeId, back: usize) -> Result<[NodeId; 2]> {
        let [one, last] = [1, -1].map(|bound| Some(self.literal(Weak::Int(bound))));
        let along = |bounds| [vec![Pick::Ellipsis, Pick::Slice(bounds)], vec![Pick::WHOLE; back]].concat();
        Ok([self.subscript(array, &along([one, None, None]))?, self.subscript(array, &along([None, last, None]))?])
    }

    pub fn rank(&self, id: NodeId) -> usize {
        self.graph.shapes[self.graph.shape(id)].rank
    }

    fn bound(&mut self, id: NodeId) -> Result<Bound> {
        let dtype = self.ty(id).dtype();
        let (what, help) = match (self.ty(id), dtype.kind()) {
            (Type::Weak(_), Kind::Int) => {
                return Ok(self
                    .as_literal(id)
                    .map_or_else(|| self.weak_bound(id), |value| Bound::Literal(value.to_int())));
            }
            (_, Kind::Bool) => {
                ("a bool can't be an index".into(), "use `where(mask, x, …)`, or a reduction's `where=mask`")
            }
            (_, Kind::Int) if self.rank(id) == 0 => {
                (format!("this bound is a 0-d array of {dtype}"), "pass a plain integer; in Python, `int(i)`")
            }
            (_, Kind::Int) => (
                "an array of indexes must be alone in its subscript".into(),
                "slice first, as in `table[:, 0][i]`, or flatten the table and write `table[i*columns + j]`",
            ),
            _ => (format!("an index must be an integer, not {dtype}"), "use `//`, or cast it"),
        };
        Err(error!(Type, "{what}").with_help(help))
    }

    fn weak_bound(&mut self, id: NodeId) -> Bound {
        let bounds = &mut self.graph.bounds;
        Bound::Weak(*self.bound_places.entry(id).or_insert_with(|| {
            bounds.push(id);
            bounds.len() - 1
        }))
    }

    fn picked(&mut self, array: NodeId, subscript: Subscript) -> Result<NodeId> {
        if !subscript.is_transposed && subscript.picks.iter().all(|&pick| pick == Pick::WHOLE) {
            return Ok(array);
        }
        limits::AXES.check(subscript.sources().len())?;
        let (of, first_new) = (self.graph.shape(array), self.graph.len());
        let subscript = self.graph.shapes.subscript(subscript, of, self.graph.cursor);
        let mut copies = FxHashMap::default();
        for step in self.steps_of_map(array).unwrap_or_default() {
            let node = self.graph[step].clone();
            let part = |operand: &NodeId| match copies.get(operand) {
                Some(&copy) => copy,
                None if self.graph.shape(*operand) == ShapeId::SCALAR => *operand,
                None => self.view(*operand, subscript),
            };
            let operands: SmallVec<[_; 3]> = node.operands.iter().map(part).collect();
            copies.insert(step, self.graph.add(node.action, &operands, node.ty));
        }
        let result = copies.get(&array).copied().unwrap_or_else(|| self.view(array, subscript));
        self.inlined += self.graph.len() - first_new;
        self.check_expansion()?;
        Ok(result)
    }

    fn view(&mut self, array: NodeId, subscript: SubscriptId) -> NodeId {
        let mut operands = vec![array];
        for pick in &self.graph.shapes.subscripts[subscript].0.picks {
            pick.map(|bound| {
                operands.extend(if let Bound::Weak(place) = bound { Some(self.graph.bounds[place]) } else { None })
            });
        }
        self.graph.add(Action::View(subscript), &operands, self.ty(array))
    }

    /// The element-wise steps that make a value from arrays in memory, in order. `None` if it is better stored.
    fn steps_of_map(&self, value: NodeId) -> Option<Vec<NodeId>> {
        let (mut steps, mut slices, mut seen, mut stack) = (Vec::new(), 0, FxHashSet::default(), vec![value]);
        while let Some(id) = stack.pop() {
            if self.graph.shape(id) == ShapeId::SCALAR || !seen.insert(id) {
                continue;
            }
            match self.graph[id].action {
                Action::Op(_) | Action::Cast => {
                    steps.push(id);
                    stack.extend(&self.graph[id].operands);
                }
                Action::View(_) => slices += 1,
                _ => {}
            }
            if steps.len() > MOST_STEPS || slices > MOST_SLICES {
                return None;
            }
        }
        steps.sort_unstable();
        Some(steps)
    }
}
