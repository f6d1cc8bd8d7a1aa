//! Splits a graph into stages, each of which is one loop.
//!
//! Some values are *stored*: reductions, uniform work worth computing once, and in an unfused plan every op. Stored
//! values and outputs are the roots. Roots that loop over the same axes and don't wait for each other form a group,
//! which computes everything between them and the stored values below, series included. A group too big for one loop is cut up.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::batches::{batches, store_expensive_shared_work};
use super::bounds::{MOST_FOLDS, MOST_OPERANDS, MOST_RECOMPUTATIONS};
use super::keeping::worth_keeping;
use super::load::Load;
use super::series::axes_of_series;
use super::stage::{Derived, Place, Split, Stage, StageKind, TableId, TableSource, Temporary};
use crate::eval::WeakProgram;
use crate::expr::DType;
use crate::graph::{Action, Assumptions, Body, Fault, Graph, NodeId, ShapeId};
use crate::shape::Axes;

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
    kind: StageKind,
    /// Keeps apart the roots that may not share a loop for any other reason.
    apart: usize,
}

struct Splitter<'a> {
    graph: &'a Graph,
    weak: &'a WeakProgram,
    fused: bool,
    domains_agree: bool,
    stored: SecondaryMap<NodeId, bool>,
    /// Whether another array is derived from the value, which must then lie in a temporary.
    is_base: SecondaryMap<NodeId, bool>,
    /// The graph's checks on each value.
    checks: SecondaryMap<NodeId, Vec<usize>>,
    /// Where each stored or derived value lives.
    places: FxHashMap<NodeId, Place>,
    /// The table that each node of one has become.
    tables: FxHashMap<NodeId, TableId>,
    split: Split,
}

/// `hoisted` lists the uniform values, each with whether it gets a stage.
pub(crate) fn split(
    graph: &Graph,
    weak: &WeakProgram,
    live: &[NodeId],
    hoisted: &[(NodeId, bool)],
    fused: bool,
    assumptions: Assumptions,
) -> Split {
    let splitter = || Splitter::new(graph, weak, live, hoisted, fused, assumptions.domains_agree);
    let recomputing = splitter().run(live, &[]);
    let may_keep = fused && assumptions.shared_values_fit_cache;
    let kept = if may_keep { worth_keeping(graph, &recomputing.stages) } else { Vec::new() };
    if kept.is_empty() { recomputing } else { splitter().run(live, &kept) }
}

impl<'a> Splitter<'a> {
    fn new(
        graph: &'a Graph,
        weak: &'a WeakProgram,
        live: &[NodeId],
        hoisted: &[(NodeId, bool)],
        fused: bool,
        domains_agree: bool,
    ) -> Self {
        let mut stored = SecondaryMap::with_capacity(graph.len());
        for &id in live.iter().filter(|&&id| graph.is_computed(id)) {
            stored[id] = matches!(graph[id].action, Action::Reduce(_));
        }
        for id in if fused { Vec::new() } else { graph.live_values() } {
            // A watch, with all that only it needs, runs in the loop of its step. That of an index is the lookup.
            if matches!(graph[id].action, Action::Watch(Fault::Index(_))) {
                continue;
            }
            if graph[id].is_watch() && graph.shape(id) == graph.shape(graph[id].operands[0]) {
                let step = graph[id].operands[0];
                stored[step] = matches!(graph[step].action, Action::Reduce(_));
            }
            stored[id] = graph.is_computed(id);
        }
        hoisted.iter().for_each(|&(id, staged)| stored[id] = staged);
        for &id in live {
            // A series that shares its stage goes over the stage's lengths.
            stored[id] |= match graph[id].action {
                Action::Series(_) => !fused || !domains_agree,
                Action::Copy(_) => true,
                _ => false,
            };
        }
        let mut is_base = SecondaryMap::new();
        for &base in live.iter().flat_map(|&id| graph.bases(id)).filter(|&&base| graph.is_computed(base)) {
            stored[base] = true;
            is_base[base] = true;
        }
        let mut checks = SecondaryMap::<_, Vec<_>>::new();
        graph.checks.iter().enumerate().for_each(|(index, check)| checks[check.node].push(index));
        let (places, tables, split) = Default::default();
        Self { graph, weak, fused, domains_agree, stored, is_base, checks, places, tables, split }
    }

    /// Makes the stages. The `kept` values are stored, though each stage that needs them could compute them.
    fn run(mut self, live: &[NodeId], kept: &[NodeId]) -> Split {
        let computed: Vec<_> = live.iter().copied().filter(|&id| self.graph.is_computed(id)).collect();
        kept.iter().for_each(|&id| self.stored[id] = true);
        let mut groups = self.groups(live);
        if groups.len() > MOST_RECOMPUTATIONS && self.fused {
            self.store_widely_shared(&groups, &computed);
            groups = self.groups(live);
        }
        let crowded = groups.iter().filter(|(key, roots)| self.batches(key.kind, roots).len() > 1);
        let crowded: Vec<_> = crowded.flat_map(|(_, roots)| roots).map(|root| root.node).collect();
        if !crowded.is_empty() {
            store_expensive_shared_work(self.graph, &computed, crowded.into_iter(), &mut self.stored);
            groups = self.groups(live);
        }
        for (key, roots) in &groups {
            self.batches(key.kind, roots).into_iter().for_each(|batch| self.cut(batch, key.kind));
        }
        for temporary in kept.iter().filter_map(|id| self.places.get(id)?.temporary()) {
            self.split.temporaries[temporary].should_fit_cache = true;
        }
        self.split
    }

    /// The runs of a group's roots that are each computed afresh from the stored values.
    fn batches<'r>(&self, kind: StageKind, roots: &'r [Root]) -> Vec<&'r [Root]> {
        let fits = |batch: &[Root]| batch.len() <= MOST_FOLDS && self.pieces(&self.members(batch)).len() == 1;
        match kind {
            StageKind::Map | StageKind::Series(_) => vec![roots],
            StageKind::Fold(_) | StageKind::Groups(..) | StageKind::Filter(..) => batches(roots, fits),
        }
    }

    fn groups(&mut self, live: &[NodeId]) -> BTreeMap<GroupKey, Vec<Root>> {
        let graph = self.graph;
        let axes = axes_of_series(graph, live, &mut self.stored);
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        let mut add = |root: Root, level, kind, apart| {
            let apart = if self.fused && !self.domains_agree { root.domain.index() } else { apart };
            let key = GroupKey { level, varying: graph.shapes[root.domain].varying, kind, apart };
            groups.entry(key).or_default().push(root);
        };
        // How many stages must run before a node's value can be read or computed.
        let mut waits = SecondaryMap::<_, usize>::with_capacity(graph.len());
        for &id in live {
            let level = graph.needs(id).iter().map(|&operand| waits[operand]).max().unwrap_or(0);
            waits[id] = level + usize::from(self.stored[id]);
            let domain = if let Action::Reduce(reduce) = &graph[id].action { reduce.domain } else { graph.shape(id) };
            let kind = axes[id].map_or(StageKind::of(&graph[id].action), StageKind::Series);
            if self.stored[id] {
                // Unfused ops run in the order of the text, which frees temporaries soonest.
                add(Root { node: id, domain, output: None }, if self.fused { level } else { id.index() }, kind, 0);
            }
        }
        self.places.clear();
        for (index, output) in graph.outputs.iter().enumerate() {
            // A slice that turns out to have one element is broadcast, though it was taken to vary.
            let has_its_shape = graph.shape(output.node) == output.shape;
            let fills_output = self.stored[output.node] && !self.is_base[output.node] && has_its_shape;
            if fills_output && !self.places.contains_key(&output.node) {
                self.places.insert(output.node, Place::Output(index));
            } else {
                let root = Root { node: output.node, domain: output.shape, output: Some(index) };
                let kind =
                    axes[output.node].filter(|_| !self.stored[output.node]).map_or(StageKind::Map, StageKind::Series);
                add(root, usize::MAX, kind, if self.fused { 0 } else { index });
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
        let mut members = Vec::new();
        let mut seen = FxHashSet::default();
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
    fn cut(&mut self, roots: &[Root], kind: StageKind) {
        let graph = self.graph;
        let members = self.members(roots);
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
            let place = root.output.map_or_else(|| self.place_to_store(root.node), Place::Output);
            results[piece_of.get(&root.node).copied().unwrap_or(pieces.len() - 1)].push((
                root.node,
                place,
                root.domain,
            ));
        }
        let mut carried = FxHashMap::default();
        for (piece, mut results) in pieces.into_iter().zip(results) {
            for &id in piece.iter().filter(|id| crosses.contains(id)) {
                let place = self.temporary(graph[id].dtype(), roots[0].domain);
                carried.insert(id, place);
                results.push((id, place, roots[0].domain));
            }
            // A map may have a reduction among its results too, which it only copies.
            let is_folded_here = |&(id, ..): &(NodeId, _, _)| match kind {
                StageKind::Map | StageKind::Series(_) => false,
                StageKind::Fold(_) | StageKind::Groups(..) | StageKind::Filter(..) => {
                    StageKind::of(&graph[id].action) == kind
                }
            };
            let (folds, maps): (Vec<_>, Vec<_>) = results.into_iter().partition(is_folded_here);
            // Repeated outputs can outnumber a loop's operands; the piece is then computed for each batch.
            for batch in maps.chunks(MOST_OPERANDS) {
                self.push_stage(piece, batch, StageKind::Map, &carried);
            }
            self.push_stage(piece, &folds, kind, &carried);
        }
        if let Some(last) = self.split.stages.last_mut().filter(|_| !carried.is_empty()) {
            last.domains.extend(roots.iter().map(|root| root.domain));
        }
    }

    /// Cuts `members` into runs that each fit one loop. There is always one, though it may be empty.
    fn pieces<'m>(&self, members: &'m [NodeId]) -> Vec<&'m [NodeId]> {
        let graph = self.graph;
        let (mut pieces, mut start) = (Vec::new(), 0);
        let mut load = Load::default();
        for (position, &id) in members.iter().enumerate() {
            if position > start && !load.has_room(graph, id) {
                pieces.push(&members[start..position]);
                start = position;
                load = Load::default();
            }
            load.add(graph, id);
        }
        pieces.push(&members[start..]);
        pieces
    }

    fn push_stage(
        &mut self,
        piece: &[NodeId],
        results: &[(NodeId, Place, ShapeId)],
        kind: StageKind,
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
        let series = members.iter().filter_map(|&id| match &self.graph[id].action {
            Action::Series(series) => Some((series.back, series.domain)),
            _ => None,
        });
        let (axes, series_domains): (Vec<_>, Vec<_>) = series.unzip();
        let kind = axes.first().map_or(kind, |&axis| StageKind::Series(axis));
        let (body, sources) = Body::extract(self.graph, &members, &outputs, !self.fused);
        let argument = |id: NodeId| (id, carried.get(&id).copied().unwrap_or_else(|| self.place(id)));
        let arguments: Vec<_> = sources.arguments.into_iter().map(argument).collect();
        let tables: Vec<_> = sources.tables.into_iter().map(|id| self.table(id)).collect();
        let sliced = arguments.iter().map(|&(_, place)| place).filter(|place| place.derived().is_some());
        let looked_up = tables.iter().map(|&table| self.split.tables[table].array.1);
        let roots = self.roots(sliced.chain(looked_up));
        let domains = results.iter().map(|&(.., domain)| domain).chain(series_domains).collect();
        let mut written = Vec::new();
        let mut checks = Vec::new();
        for &(id, place, _) in results {
            written.push((id, place));
            match kind {
                StageKind::Map | StageKind::Series(_) | StageKind::Groups(..) | StageKind::Filter(..) => {}
                StageKind::Fold(_) => {
                    let graph = self.graph;
                    for &field in &graph[id].operands[1..] {
                        written.push((id, self.temporary(graph[field].dtype(), graph.shape(id))));
                    }
                    checks.extend(self.checks[id].iter().map(|&check| (check, place)));
                }
            }
        }
        let body = Arc::new(body);
        self.split.stages.push(Stage { kind, body, arguments, tables, roots, results: written, checks, domains });
    }

    fn table(&mut self, id: NodeId) -> TableId {
        if let Some(&known) = self.tables.get(&id) {
            return known;
        }
        let Action::Table { of: shape, is_set } = self.graph[id].action else { unreachable!("{id} is no table") };
        let array = self.graph[id].operands[0];
        let source = TableSource { array: (array, self.place(array)), shape, is_set };
        let table = self.split.tables.push(source);
        self.tables.insert(id, table);
        table
    }

    /// Where a value lies that this stage doesn't compute.
    fn place(&mut self, id: NodeId) -> Place {
        let graph = self.graph;
        let (mut new, mut stack) = (BTreeSet::new(), vec![id]);
        while let Some(node) = stack.pop() {
            let has_layout = graph[node].action.is_derived() && !matches!(graph[node].action, Action::Positions(_));
            if has_layout && !self.places.contains_key(&node) && new.insert(node) {
                stack.extend(graph.bases(node));
            }
        }
        for node in new {
            let bases: Vec<_> = graph.bases(node).iter().map(|&base| self.known_place(base)).collect();
            let roots = self.roots(bases.iter().copied());
            self.places.insert(node, Place::Derived(self.split.derived.push(Derived { node, bases, roots })));
        }
        self.known_place(id)
    }

    fn known_place(&self, id: NodeId) -> Place {
        match self.graph[id].action {
            Action::Input(index) => Place::Input(index),
            Action::Const(value) => Place::Constant(value.word()),
            Action::Positions(shape) => Place::Positions(shape),
            _ if self.graph.is_adopted(id) => Place::Weak(self.weak.step(id)),
            _ => self.places[&id],
        }
    }

    /// The arrays that the elements of some places lie in, each once. A list lies in none.
    fn roots(&self, places: impl Iterator<Item = Place>) -> Vec<Place> {
        let of_place = |place: Place| place.derived().map_or(vec![place], |id| self.split.derived[id].roots.clone());
        let mut seen = FxHashSet::default();
        places.flat_map(of_place).filter(|&root| seen.insert(root)).collect()
    }

    /// The output that a stored value fills, or else a temporary of its own.
    fn place_to_store(&mut self, id: NodeId) -> Place {
        let known = self.places.get(&id).copied();
        let place = known.unwrap_or_else(|| self.temporary(self.graph[id].dtype(), self.graph.shape(id)));
        self.places.insert(id, place);
        place
    }

    fn temporary(&mut self, dtype: DType, shape: ShapeId) -> Place {
        Place::Temporary(self.split.temporaries.push(Temporary { dtype, shape, should_fit_cache: false }))
    }
}
