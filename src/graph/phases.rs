//! A body that holds series or scatters, as the maps and the serial steps that take turns on each tile.
//!
//! Only a recurrence itself must go from one element to the next. All before it and after it stays in vector loops:
//!
//! ```text
//! 100*exp(cumsum(mu + sigma*z))     is     map: mu + sigma*z     scan: a + b     map: 100*exp(…)
//! ```

use std::sync::Arc;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::{Action, Body, BodyId, Fold, Node, Scan, Serial, Statistic, Type};
use crate::expr::{DType, Op, Scalar};
use crate::needed::needed;

/// Where a phase reads or writes a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Link {
    /// One of the whole body's arguments, or after those one of its results.
    Operand(usize),
    Constant(usize),
    /// Room for one tile.
    Buffer(usize),
}

/// `Loop` is a body, or the loops for one.
pub(crate) enum Task<Loop> {
    Map(Loop),
    /// Its first links are the starts of the state. If it `starts_with_first`, those are the first results too.
    Scan {
        step: Loop,
        starts_with_first: bool,
    },
    Window(Statistic),
}

impl<Loop> Task<Loop> {
    pub fn loops(&self) -> Option<&Loop> {
        match self {
            Self::Map(own) | Self::Scan { step: own, .. } => Some(own),
            Self::Window(_) => None,
        }
    }
}

pub(crate) struct TilePhase<Loop> {
    pub task: Task<Loop>,
    pub arguments: Vec<Link>,
    /// Which of the whole body's tables each of its own is.
    pub tables: Vec<usize>,
    pub results: Vec<Link>,
}

/// Only the last phase writes the body's results, so those may lie on its arguments.
pub(crate) struct Phases<Loop = Body> {
    pub phases: Vec<TilePhase<Loop>>,
    pub constants: Vec<Scalar>,
    pub buffers: Vec<DType>,
    /// If the outputs scatter, no phase writes a result. Each output then has its values here, and its keys or its mask.
    /// The keys are `u32`s, and the number of groups is that of an element which doesn't count.
    pub scattered: Vec<[Link; 2]>,
}

impl<Loop> Phases<Loop> {
    /// Whether it is one scan, or no phase at all, and touches no buffer.
    pub fn take_any_tile(&self) -> bool {
        let is_direct = |phase: &TilePhase<Loop>| {
            matches!(phase.task, Task::Scan { .. }) && phase.results.iter().all(|link| matches!(link, Link::Operand(_)))
        };
        self.phases.len() < 2 && self.phases.iter().all(is_direct)
    }
}

impl Phases {
    pub fn with_loops<Loop>(self, mut loops: impl FnMut(Body) -> Loop) -> Phases<Loop> {
        let phase = |TilePhase { task, arguments, tables, results }| {
            let task = match task {
                Task::Map(body) => Task::Map(loops(body)),
                Task::Scan { step, starts_with_first } => Task::Scan { step: loops(step), starts_with_first },
                Task::Window(statistic) => Task::Window(statistic),
            };
            TilePhase { task, arguments, tables, results }
        };
        Phases {
            phases: self.phases.into_iter().map(phase).collect(),
            constants: self.constants,
            buffers: self.buffers,
            scattered: self.scattered,
        }
    }
}

impl Body {
    pub fn phases(&self) -> Phases {
        let mut body = self.clone();
        let scattered = body.scattered();
        let phases = Phases { phases: Vec::new(), constants: Vec::new(), buffers: Vec::new(), scattered: Vec::new() };
        let mut cutter = Cutter { body: &body, phases, links: SecondaryMap::new(), scans: FxHashMap::default() };
        for (id, node) in &body.nodes {
            if let Action::Serial(serial) = &node.action {
                cutter.add_serial(id, serial);
            }
        }
        if scattered.is_empty() {
            cutter.add_outputs();
        } else {
            cutter.phases.scattered = cutter.in_memory(&scattered).as_chunks().0.into();
        }
        cutter.phases
    }

    /// Two values for each output that scatters, as [`Phases`] has them. It adds the nodes for the keys.
    fn scattered(&mut self) -> Vec<BodyId> {
        let mut scattered = Vec::new();
        let mut keys = FxHashMap::default();
        for output in self.outputs.clone() {
            let Node { action, operands, .. } = self.nodes[output].clone();
            match action {
                Action::Fold(Fold::Kept) => scattered.extend(operands),
                Action::Fold(Fold::Grouped(..)) => {
                    let own = [operands[1], operands[2], operands[3]];
                    scattered.extend([operands[0], *keys.entry(own).or_insert_with(|| self.narrow_keys(own))]);
                }
                _ => {}
            }
        }
        scattered
    }

    fn narrow_keys(&mut self, [keys, counts, groups]: [BodyId; 3]) -> BodyId {
        let node =
            |action, operands: &[BodyId]| Node { action, operands: operands.into(), ty: Type::Strong(DType::U32) };
        let narrow = self.nodes.push(node(Action::Cast, &[keys]));
        if self.nodes[counts].action == Action::Const(true.into()) {
            return narrow;
        }
        let none = self.nodes.push(node(Action::Cast, &[groups]));
        self.op(Op::Select, &[narrow, none, counts])
    }
}

struct Cutter<'a> {
    body: &'a Body,
    phases: Phases,
    /// Where each value lies that a phase has written.
    links: SecondaryMap<BodyId, Option<Link>>,
    /// The fields of each scan so far. Each is a node of its own.
    scans: FxHashMap<(&'a Arc<Scan>, &'a [BodyId]), Vec<Link>>,
}

impl<'a> Cutter<'a> {
    fn add_serial(&mut self, id: BodyId, serial: &'a Serial) {
        let operands = &self.body.nodes[id].operands[..];
        self.links[id] = Some(match serial {
            Serial::Scan(scan, field) if let Some(fields) = self.scans.get(&(scan, operands)) => fields[*field],
            Serial::Scan(scan, field) => {
                let [starts, arguments, tables] = scan.split(operands);
                let arguments = self.in_memory(&[starts, arguments].concat());
                let results: Vec<_> = scan.step.results().into_iter().map(|dtype| self.buffer(dtype)).collect();
                let task = Task::Scan { step: scan.step.clone(), starts_with_first: scan.starts_with_first };
                let tables = tables.iter().filter_map(|&table| self.body.as_table(table)).collect();
                self.phases.phases.push(TilePhase { task, arguments, tables, results: results.clone() });
                self.scans.entry((scan, operands)).or_insert(results)[*field]
            }
            Serial::Window(statistic) => {
                let arguments = self.in_memory(operands);
                let result = self.buffer(DType::F64);
                let task = Task::Window(*statistic);
                self.phases.phases.push(TilePhase { task, arguments, tables: Vec::new(), results: vec![result] });
                result
            }
        });
    }

    /// Has the last phase write the outputs if they are its own results, and else adds a map that does.
    fn add_outputs(&mut self) {
        let outputs = &self.body.outputs;
        let first_result = self.body.arguments.len();
        let results: Vec<_> = (first_result..first_result + outputs.len()).map(Link::Operand).collect();
        let mut renamed = self.phases.phases.last().map_or(Vec::new(), |last| last.results.clone());
        let rename = |(&output, &result): (&BodyId, &Link)| {
            renamed.iter_mut().find(|own| Some(**own) == self.links[output]).map(|own| *own = result).is_some()
        };
        match (outputs.iter().zip(&results).all(rename), self.phases.phases.last_mut()) {
            (true, Some(last)) => last.results = renamed,
            _ => self.add_map(outputs, results),
        }
    }

    /// Where some values lie, after a map for those that no phase has written yet.
    fn in_memory(&mut self, values: &[BodyId]) -> Vec<Link> {
        let mut lacking: Vec<_> = values.iter().copied().filter(|&id| self.link(id).is_none()).collect();
        lacking.sort_unstable();
        lacking.dedup();
        if !lacking.is_empty() {
            let buffers: Vec<_> = lacking.iter().map(|&id| self.buffer(self.body.nodes[id].dtype())).collect();
            self.add_map(&lacking, buffers.clone());
            lacking.into_iter().zip(buffers).for_each(|(id, buffer)| self.links[id] = Some(buffer));
        }
        values.iter().filter_map(|&id| self.link(id)).collect()
    }

    fn link(&mut self, id: BodyId) -> Option<Link> {
        match self.body.nodes[id].action {
            Action::Input(index) => Some(Link::Operand(index)),
            Action::Const(value) if self.links[id].is_none() => {
                self.phases.constants.push(value);
                Some(*self.links[id].insert(Link::Constant(self.phases.constants.len() - 1)))
            }
            _ => self.links[id],
        }
    }

    fn buffer(&mut self, dtype: DType) -> Link {
        self.phases.buffers.push(dtype);
        Link::Buffer(self.phases.buffers.len() - 1)
    }

    /// Adds the map that computes the `outputs` from what lies in memory.
    fn add_map(&mut self, outputs: &[BodyId], results: Vec<Link>) {
        let nodes = &self.body.nodes;
        let computed_from = |id| if self.links[id].is_none() { &nodes[id].operands[..] } else { &[] };
        let is_needed = needed(nodes.keys(), outputs.iter().copied(), computed_from);
        let mut map = Body::default();
        let mut arguments = Vec::new();
        let mut tables = Vec::new();
        let mut copies = FxHashMap::default();
        for (id, node) in nodes.iter().filter(|&(id, _)| is_needed[id]) {
            let copy = if let Some(table) = self.body.as_table(id) {
                tables.push(table);
                map.table(node.dtype())
            } else if !matches!(node.action, Action::Const(_))
                && let Some(link) = self.link(id)
            {
                arguments.push(link);
                map.argument(node.dtype())
            } else {
                map.nodes.push(Node { operands: node.operands.iter().map(|id| copies[id]).collect(), ..node.clone() })
            };
            copies.insert(id, copy);
        }
        map.outputs = outputs.iter().map(|output| copies[output]).collect();
        self.phases.phases.push(TilePhase { task: Task::Map(map), arguments, tables, results });
    }
}
