//! Splits a graph into stages, each of which is one loop.
//!
//! Some values are *stored*: reductions, uniform work worth computing once, and in an unfused plan every op. Stored
//! values and outputs are the roots. Roots that loop over the same axes and don't wait for each other form a group,
//! which computes everything between them and the stored values below. A group too big for one loop is cut up.

use std::collections::BTreeMap;
use std::sync::Arc;

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::batches::{batches, store_dear_shared_work};
use super::bounds::{MOST_ARGUMENTS, MOST_COST, MOST_FOLDS, MOST_OPERANDS, MOST_RECOMPUTATIONS};
use super::stage::{Derived, DerivedArrays, Folding, Place, Stage, Temporaries, Temporary, TemporaryId};
use crate::eval::WeakProgram;
use crate::expr::DType;
use crate::graph::{Action, Body, Fold, Graph, NodeId, ShapeId};
use crate::shape::Axes;
use crate::typing::Caution;

#[derive(Clone, Copy)]
struct Root {
    node: NodeId,
    domain: ShapeId,
    /// The output that this is, if it isn't a stored value.
    output: Option<usize>,
}

/// What the roots of a group have in common, in the order that groups run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct GroupKey {
    level: usize,
    varying: Axes,
    folding: Option<Folding>,
    /// Keeps apart the roots that may not share a loop for any other reason.
    apart: usize,
}

struct Splitter<'a> {
    graph: &'a Graph,
    weak: &'a WeakProgram,
    fused: bool,
    caution: Caution,
    stored: SecondaryMap<NodeId, bool>,
    /// Whether another array is derived from the value, which must then lie in a temporary.
    is_base: SecondaryMap<NodeId, bool>,
    /// The graph's checks on each value.
    checks: SecondaryMap<NodeId, Vec<usize>>,
    /// Where each stored or derived value lives.
    homes: FxHashMap<NodeId, Place>,
    stages: Vec<Stage>,
    temporaries: Temporaries,
    derived: DerivedArrays,
}

pub(crate) fn split(
    graph: &Graph,
    weak: &WeakProgram,
    live: &[NodeId],
    hoisted: &[(NodeId, bool)],
    fused: bool,
    caution: Caution,
) -> (Vec<Stage>, Temporaries, DerivedArrays) {
    let computed: Vec<_> = live.iter().copied().filter(|&id| graph.is_computed(id)).collect();
    let mut stored = SecondaryMap::with_capacity(graph.len());
    computed.iter().for_each(|&id| stored[id] = !fused || matches!(graph[id].action, Action::Reduce(_)));
    hoisted.iter().for_each(|&(id, staged)| stored[id] = staged);
    let mut is_base = SecondaryMap::new();
    for base in live.iter().filter_map(|&id| graph.base(id)).filter(|&base| graph.is_computed(base)) {
        (stored[base], is_base[base]) = (true, true);
    }
    let mut checks = SecondaryMap::<_, Vec<_>>::new();
    graph.checks.iter().enumerate().for_each(|(index, check)| checks[check.node].push(index));
    let (homes, stages, temporaries, derived) = Default::default();
    let mut splitter =
        Splitter { graph, weak, fused, caution, stored, is_base, checks, homes, stages, temporaries, derived };
    let mut groups = splitter.groups(live);
    if groups.len() > MOST_RECOMPUTATIONS && fused {
        splitter.store_widely_shared(&groups, &computed);
        groups = splitter.groups(live);
    }
    let is_crowded = |key: &GroupKey, roots: &[Root]| key.folding.is_some() && roots.len() > MOST_FOLDS;
    let crowded: Vec<_> =
        groups.iter().filter(|(key, roots)| is_crowded(key, roots)).flat_map(|(_, roots)| roots).collect();
    let has_crowds = !crowded.is_empty();
    if has_crowds {
        store_dear_shared_work(graph, &computed, crowded.iter().map(|root| root.node), &mut splitter.stored);
        groups = splitter.groups(live);
    }
    for (key, roots) in &groups {
        let fits = |batch: &[Root]| batch.len() <= MOST_FOLDS && splitter.pieces(&splitter.members(batch)).len() == 1;
        let batches = if has_crowds && key.folding.is_some() { batches(roots, fits) } else { vec![&roots[..]] };
        batches.into_iter().for_each(|batch| splitter.cut(batch, key.folding));
    }
    (splitter.stages, splitter.temporaries, splitter.derived)
}

impl Splitter<'_> {
    fn groups(&mut self, live: &[NodeId]) -> BTreeMap<GroupKey, Vec<Root>> {
        let graph = self.graph;
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        let mut add = |root: Root, level, folding, apart| {
            let apart = if self.caution == Caution::Full && self.fused { root.domain.index() } else { apart };
            let key = GroupKey { level, varying: graph.shapes[root.domain].varying, folding, apart };
            groups.entry(key).or_default().push(root);
        };
        // How many stages must run before a node's value can be read or computed.
        let mut waits = SecondaryMap::<_, usize>::with_capacity(graph.len());
        for &id in live {
            let level = graph.needs(id).iter().map(|&operand| waits[operand]).max().unwrap_or(0);
            waits[id] = level + usize::from(self.stored[id]);
            let (domain, folding) = match &graph[id].action {
                Action::Reduce(reduce) => {
                    (reduce.domain, Some(Folding { axes: reduce.axes, keepdims: reduce.keepdims }))
                }
                _ => (graph.shape(id), None),
            };
            if self.stored[id] {
                // Unfused ops run in the order of the text, which frees temporaries soonest.
                add(Root { node: id, domain, output: None }, if self.fused { level } else { id.index() }, folding, 0);
            }
        }
        self.homes.clear();
        for (index, output) in graph.outputs.iter().enumerate() {
            // A slice that turns out to have one element is broadcast, though it was taken to vary.
            let has_its_shape = match graph.shapes.subscripts.is_empty() {
                true => graph.varies(output.node) == graph.shapes[output.shape].varying,
                false => graph.shape(output.node) == output.shape,
            };
            let fills_output = self.stored[output.node] && !self.is_base[output.node] && has_its_shape;
            if fills_output && !self.homes.contains_key(&output.node) {
                self.homes.insert(output.node, Place::Output(index));
            } else {
                let root = Root { node: output.node, domain: output.shape, output: Some(index) };
                add(root, usize::MAX, None, if self.fused { 0 } else { index });
            }
        }
        groups
    }

    fn store_widely_shared(&mut self, groups: &BTreeMap<GroupKey, Vec<Root>>, computed: &[NodeId]) {
        let mut users = SecondaryMap::<_, SmallVec<[usize; MOST_RECOMPUTATIONS + 1]>>::new();
        let mut own_group = SecondaryMap::<_, Option<usize>>::new();
        let note = |users: &mut SmallVec<_>, group| {
            if users.len() <= MOST_RECOMPUTATIONS && !users.contains(&group) {
                users.push(group);
            }
        };
        for (group, root) in
            groups.values().enumerate().flat_map(|(group, roots)| roots.iter().map(move |root| (group, root)))
        {
            match root.output {
                Some(_) => note(&mut users[root.node], group),
                None => own_group[root.node] = Some(group),
            }
        }
        for &id in computed.iter().rev() {
            self.stored[id] |= users[id].len() > MOST_RECOMPUTATIONS;
            let computers = match self.stored[id] {
                true => SmallVec::from_elem(own_group[id].unwrap_or(groups.len() + id.index()), 1),
                false => std::mem::take(&mut users[id]),
            };
            for &operand in &self.graph[id].operands {
                computers.iter().for_each(|&group| note(&mut users[operand], group));
            }
        }
    }

    /// The nodes that a group computes, depth first, which keeps few values alive at once.
    fn members(&self, roots: &[Root]) -> Vec<NodeId> {
        let is_inline = |id: NodeId| self.graph.is_computed(id) && !self.stored[id];
        let own = roots.iter().rev().filter(|root| root.output.is_none() || is_inline(root.node));
        let mut stack: Vec<_> = own.map(|root| (root.node, false)).collect();
        let (mut members, mut seen) = (Vec::new(), FxHashSet::default());
        while let Some((id, operands_done)) = stack.pop() {
            if operands_done {
                members.push(id);
            } else if seen.insert(id) {
                stack.push((id, true));
                stack.extend(self.graph[id].operands.iter().rev().filter(|&&id| is_inline(id)).map(|&id| (id, false)));
            }
        }
        // A loop either folds or maps, so the folds wait for the last piece.
        members.sort_by_key(|&id| matches!(self.graph[id].action, Action::Reduce(_)));
        members
    }

    /// Makes a group's stages: one, unless it is too big.
    fn cut(&mut self, roots: &[Root], folding: Option<Folding>) {
        let graph = self.graph;
        let members = self.members(roots);
        let is_fold = |id: &NodeId| matches!(graph[*id].action, Action::Reduce(_));
        let pieces = self.pieces(&members);
        let piece_of: FxHashMap<_, _> =
            pieces.iter().enumerate().flat_map(|(piece, members)| members.iter().map(move |&id| (id, piece))).collect();
        let mut crosses = FxHashSet::default();
        for &id in &members {
            let made_earlier = |operand: &&NodeId| piece_of.get(operand).is_some_and(|&piece| piece != piece_of[&id]);
            crosses.extend(graph[id].operands.iter().filter(made_earlier).copied());
        }
        let mut results = vec![Vec::new(); pieces.len()];
        for root in roots {
            let place = root.output.map_or_else(|| self.home(root.node), Place::Output);
            results[piece_of.get(&root.node).copied().unwrap_or(pieces.len() - 1)].push((
                root.node,
                place,
                root.domain,
            ));
        }
        let mut carried = FxHashMap::default();
        for (piece, mut results) in pieces.into_iter().zip(results) {
            for &id in piece.iter().filter(|id| crosses.contains(id)) {
                let place = Place::Temporary(self.temporary(graph[id].dtype(), roots[0].domain));
                carried.insert(id, place);
                results.push((id, place, roots[0].domain));
            }
            let (folds, maps): (Vec<_>, Vec<_>) =
                results.into_iter().partition(|(id, ..)| folding.is_some() && is_fold(id));
            // Repeated outputs can outnumber a loop's operands; the piece is then computed for each batch.
            for (batch, folding) in maps.chunks(MOST_OPERANDS).map(|batch| (batch, None)).chain([(&folds[..], folding)])
            {
                self.push_stage(piece, batch, folding, &carried);
            }
        }
        if let Some(last) = self.stages.last_mut().filter(|_| !carried.is_empty()) {
            last.domains.extend(roots.iter().map(|root| root.domain));
        }
    }

    /// Cuts `members` into runs that each fit one loop. There is always one, though it may be empty.
    fn pieces<'m>(&self, members: &'m [NodeId]) -> Vec<&'m [NodeId]> {
        let graph = self.graph;
        let (mut pieces, mut start) = (Vec::new(), 0);
        let (mut cost, mut arguments, mut known) = (0, 0, FxHashSet::default());
        // Slices of one array count as one, for as long as the loop has slots.
        let mut arrays = FxHashSet::default();
        let slots = MOST_ARGUMENTS - graph.outputs.len().min(MOST_OPERANDS);
        for (position, &id) in members.iter().enumerate() {
            let node = &graph[id];
            let is_full = arrays.len() + 3 > MOST_OPERANDS || arguments + 3 > slots;
            if position > start && (cost + node.cost() > MOST_COST || is_full) {
                pieces.push(&members[start..position]);
                (start, cost, arguments) = (position, 0, 0);
                known.clear();
                arrays.clear();
            }
            for &operand in &node.operands {
                if graph.as_constant(operand).is_none() && known.insert(operand) {
                    arguments += 1;
                    arrays.insert(graph.base(operand).unwrap_or(operand));
                }
            }
            cost += node.cost();
            known.insert(id);
        }
        pieces.push(&members[start..]);
        pieces
    }

    fn push_stage(
        &mut self,
        piece: &[NodeId],
        results: &[(NodeId, Place, ShapeId)],
        folding: Option<Folding>,
        carried: &FxHashMap<NodeId, Place>,
    ) {
        if results.is_empty() {
            return;
        }
        let outputs: Vec<_> = results.iter().map(|&(id, ..)| id).collect();
        let mut needed: FxHashSet<_> = outputs.iter().copied().collect();
        for id in piece.iter().rev() {
            if needed.contains(id) {
                needed.extend(&self.graph[*id].operands);
            }
        }
        let members: Vec<_> = piece.iter().copied().filter(|id| needed.contains(id)).collect();
        let (body, sources) = Body::extract(self.graph, &members, &outputs, !self.fused);
        let argument = |id: NodeId| (id, carried.get(&id).copied().unwrap_or_else(|| self.place(id)));
        let arguments: Vec<_> = sources.into_iter().map(argument).collect();
        let roots = arguments.iter().filter_map(|&(_, place)| self.derived[place.derived()?].root).collect();
        let domains = results.iter().map(|&(.., domain)| domain).collect();
        let (mut written, mut must_meet_elements) = (Vec::new(), Vec::new());
        for &(id, place, _) in results {
            written.push((id, place));
            // A map may have a reduction among its results too, which it only copies.
            let node = &self.graph[id];
            if let (Some(_), Action::Reduce(reduce), &[_, second]) = (folding, &node.action, &node.operands[..]) {
                let field = self.temporary(self.graph[second].dtype(), self.graph.shape(id));
                written.push((id, Place::Temporary(field)));
                let has_flags = matches!(reduce.fold, Fold::Custom(_));
                must_meet_elements.extend((has_flags && reduce.needs_elements).then_some((id, field)));
            }
        }
        let own_checks =
            |&(id, place, _): &(NodeId, Place, _)| self.checks[id].iter().map(move |&check| (check, place));
        let checks = results.iter().filter(|_| folding.is_some()).flat_map(own_checks).collect();
        self.stages.push(Stage {
            body: Arc::new(body),
            arguments,
            roots,
            results: written,
            must_meet_elements,
            checks,
            domains,
            folding,
        });
    }

    /// Where a value lies that this stage doesn't compute.
    fn place(&mut self, id: NodeId) -> Place {
        let graph = self.graph;
        let is_new = |id: &NodeId| graph[*id].action.is_derived() && !self.homes.contains_key(id);
        let chain: Vec<_> = std::iter::successors(Some(id), |&id| graph.base(id)).take_while(is_new).collect();
        for &node in chain.iter().rev() {
            let base = graph.base(node).map(|base| self.known_place(base));
            let root = base.and_then(|base| base.derived().map_or(Some(base), |base| self.derived[base].root));
            self.homes.insert(node, Place::Derived(self.derived.push(Derived { node, base, root })));
        }
        self.known_place(id)
    }

    fn known_place(&self, id: NodeId) -> Place {
        match self.graph[id].action {
            Action::Input(index) => Place::Input(index),
            Action::Const(value) => Place::Constant(value.to_bits()),
            _ if self.graph.is_adopted(id) => Place::Weak(self.weak.step(id)),
            _ => self.homes[&id],
        }
    }

    fn home(&mut self, id: NodeId) -> Place {
        let (dtype, shape) = (self.graph[id].dtype(), self.graph.shape(id));
        let place = self.homes.get(&id).copied().unwrap_or_else(|| Place::Temporary(self.temporary(dtype, shape)));
        self.homes.insert(id, place);
        place
    }

    fn temporary(&mut self, dtype: DType, shape: ShapeId) -> TemporaryId {
        self.temporaries.push(Temporary { dtype, shape })
    }
}
