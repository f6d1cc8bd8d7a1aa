//! From a stage to its name.

use cranelift_entity::SecondaryMap;

use super::spelling::{
    self, CUT, FILTER, FOLDS, GROUPED, ITERATE, KEEP, KEPT, LONGEST, LOOKUPS, OUTPUTS, SCAN, ScanCounts, WINDOWS,
    parameter, type_word, word,
};
use crate::fusion::{Folding, Stage, StageKind};
use crate::graph::{Action, Body, BodyId, Fold, Serial};
use crate::plan::Plan;
use crate::shape::Axes;

/// What is still to be written.
enum Piece<'a> {
    Text(String),
    /// A node, and whether its place shows a constant's type. The body is the stage's, a combiner's or a step's.
    Node(&'a Body, BodyId, bool),
}

struct Mangler<'a> {
    body: &'a Body,
    /// The placeholder number of each of the body's arguments and tables.
    numbers: SecondaryMap<BodyId, usize>,
    /// The last operand of every reduction or series.
    axes: String,
}

/// The name of one of the plan's stages. Arguments that aren't inputs are numbered after the inputs. A name spells
/// the values that its loop computes, and not the alarms that it may raise.
pub(crate) fn mangle(plan: &Plan, stage: &Stage, in_place: bool) -> String {
    let graph = &plan.graph;
    let body = &stage.body.without_alarms();
    let mut single: Vec<_> = graph.inputs.iter().map(|input| input.varying == Axes::NONE).collect();
    let mut numbers = SecondaryMap::<BodyId, usize>::new();
    for (node_id, node) in &body.nodes {
        let id = match node.action {
            Action::Input(argument) => stage.arguments[argument].0,
            Action::TableArgument(table) => plan.split.tables[stage.tables[table]].array.0,
            _ => continue,
        };
        let source = if graph.is_adopted(id) { graph[id].operands[0] } else { id };
        numbers[node_id] = match graph[source].action {
            // The name of the fold that takes them doesn't show them.
            Action::Positions(_) if graph[source].operands.is_empty() => 0,
            // A weak input that is taken as two dtypes is two arguments.
            Action::Input(index) if !numbers.values().any(|&number| number == index + 1) => index + 1,
            _ => {
                single.push(graph.varies(source) == Axes::NONE);
                single.len()
            }
        };
    }
    let flags = [in_place, single.iter().all(|&single| single)].into_iter().chain(single);
    let flags: String = flags.map(|flag| if flag { '1' } else { '0' }).collect();
    let axes = match stage.kind {
        StageKind::Map => String::new(),
        StageKind::Series(back) => format!("axesm{}", back + 1),
        StageKind::Groups(axes, _) => axes_word(Folding { axes, keepdims: false }, graph.shapes[stage.domains[0]].rank),
        StageKind::Filter(..) => String::new(),
        StageKind::Fold(folding) => axes_word(folding, graph.shapes[stage.domains[0]].rank),
    };
    let mangler = Mangler { body, numbers, axes };
    let mut name = mangler.spell(false) + &flags;
    // A value that is used again and again, as in a function of a complex number, is then spelled once.
    if name.len() > LONGEST {
        name = mangler.spell(true) + &flags;
    }
    if name.len() > LONGEST {
        name.truncate(LONGEST - CUT.len() - 16);
        name += &format!("{CUT}{:016x}", mangler.hash(body, fnv(FNV_START, flags.as_bytes())));
    }
    name
}

fn axes_word(Folding { axes, keepdims }: Folding, rank: usize) -> String {
    let list = match axes == Axes::all(rank) {
        true => "all".into(),
        false => axes.negative().iter().fold("axes".into(), |list: String, axis| format!("{list}m{}", -axis)),
    };
    if keepdims { list + "keep" } else { list }
}

impl<'a> Mangler<'a> {
    /// The expression as a tree, which stops soon after it is too long: a graph's tree can be exponentially larger.
    /// If it `keeps`, a value that is used again is spelled only once.
    fn spell(&self, keeps: bool) -> String {
        let mut stack = self.outputs(self.body);
        stack.reverse();
        let (mut name, mut kept) = (String::new(), Vec::new());
        while let Some(piece) = stack.pop().filter(|_| name.len() <= LONGEST) {
            match piece {
                Piece::Text(text) => name += &text,
                Piece::Node(body, id, shown) if !keeps || !self.is_used_again(body, id) => {
                    stack.extend(self.pieces(body, id, shown).into_iter().rev());
                }
                Piece::Node(_, id, _) if let Some(index) = kept.iter().position(|&other| other == id) => {
                    name += &format!("{KEPT}{}", index + 1);
                }
                Piece::Node(body, id, shown) => {
                    kept.push(id);
                    name += &format!("{KEEP}u_");
                    stack.push(Piece::Text("_d".into()));
                    stack.extend(self.pieces(body, id, shown).into_iter().rev());
                }
            }
        }
        name
    }

    fn is_used_again(&self, body: &Body, id: BodyId) -> bool {
        let uses = body.nodes.values().flat_map(|node| &node.operands).chain(&body.outputs);
        std::ptr::eq(body, self.body)
            && !body.nodes[id].operands.is_empty()
            && uses.filter(|&&used| used == id).count() > 1
    }

    fn outputs(&self, body: &'a Body) -> Vec<Piece<'a>> {
        match body.outputs[..] {
            [id] if matches!(body.nodes[id].action, Action::Input(_)) => cast(body, id, id),
            [id] => vec![Piece::Node(body, id, false)],
            _ => call(OUTPUTS, body.outputs.iter().map(|&id| Piece::Node(body, id, false)).collect()),
        }
    }

    fn pieces(&self, body: &'a Body, id: BodyId, shown: bool) -> Vec<Piece<'a>> {
        let node = &body.nodes[id];
        let operands = node.operands.iter().enumerate();
        let mut operands: Vec<_> = operands
            .map(|(position, &id)| Piece::Node(body, id, node.sibling_shows_type(position, &body.nodes)))
            .collect();
        let dtype = type_word(node.dtype());
        match &node.action {
            Action::Input(_) | Action::TableArgument(_) if std::ptr::eq(body, self.body) => {
                vec![Piece::Text(format!("{dtype}_{}_", self.numbers[id]))]
            }
            Action::Input(index) => vec![Piece::Text(format!("{dtype}_{}_", parameter(*index)))],
            Action::TableArgument(table) => {
                vec![Piece::Text(format!("{dtype}_{}_", parameter(body.arguments.len() + table)))]
            }
            Action::Serial(Serial::Window(statistic)) => {
                operands.push(Piece::Text(self.axes.clone()));
                call(word(&WINDOWS, statistic), operands)
            }
            Action::Serial(Serial::Scan(scan, field)) => {
                let counts = ScanCounts {
                    starts: if scan.starts_with_first { 0 } else { scan.fields() },
                    elements: scan.elements,
                    captures: scan.step.arguments.len() - scan.fields() - scan.elements,
                    tables: scan.step.tables.len(),
                    field: *field,
                };
                operands.insert(0, Piece::Text(counts.word()));
                operands.extend(scan.step.outputs.iter().map(|&output| Piece::Node(&scan.step, output, false)));
                operands.push(Piece::Text(self.axes.clone()));
                call(SCAN, operands)
            }
            Action::Iterate(iteration, field) => {
                let round = &iteration.round;
                let starts = iteration.fields();
                let captures = round.arguments.len() - starts;
                let tables = round.tables.len();
                let counts = ScanCounts { starts, elements: 0, captures, tables, field: *field };
                operands.insert(0, Piece::Text(counts.word()));
                operands.extend(round.outputs.iter().map(|&output| Piece::Node(round, output, false)));
                call(ITERATE, operands)
            }
            Action::Const(value) if shown => vec![Piece::Text(spelling::constant(*value))],
            Action::Const(_) => cast(body, id, id),
            Action::Op(op) => call(op.code(), operands),
            Action::Lookup(lookup) => call(word(&LOOKUPS, lookup), operands),
            Action::Fold(Fold::Kept) => call(FILTER, operands),
            Action::Fold(fold) => {
                if let Fold::Custom(combiner) = fold {
                    operands.push(Piece::Node(combiner, combiner.outputs[0], false));
                }
                if let Fold::Position(_) = fold {
                    operands.remove(0);
                }
                operands.push(Piece::Text(self.axes.clone()));
                call(
                    &format!("{}{}", if fold.scatters() { GROUPED } else { "" }, word(&FOLDS, &fold.reduction())),
                    operands,
                )
            }
            // The cast's own operand is typed, so a constant there keeps the cast that shows its type.
            Action::Cast => vec![
                Piece::Text("Cast_".into()),
                Piece::Node(body, node.operands[0], false),
                Piece::Text(format!("_{dtype}")),
            ],
            _ => unreachable!("a body holds {node:?}"),
        }
    }

    /// A hash of the whole body, from its spelling alone, so that it is the same on every machine and run.
    fn hash(&self, body: &'a Body, start: u64) -> u64 {
        let nodes = body.nodes.keys().flat_map(|id| self.pieces(body, id, true));
        nodes.chain(self.outputs(body)).fold(start, |hash, piece| match piece {
            Piece::Text(text) => fnv(hash, text.as_bytes()),
            Piece::Node(inner, ..) if !std::ptr::eq(inner, body) => self.hash(inner, hash),
            Piece::Node(_, id, _) => {
                fnv(hash, format!("{}{}", id.as_u32(), type_word(body.nodes[id].dtype())).as_bytes())
            }
        })
    }
}

fn cast(body: &Body, operand: BodyId, to: BodyId) -> Vec<Piece<'_>> {
    let target = format!("_{}", type_word(body.nodes[to].dtype()));
    vec![Piece::Text("Cast_".into()), Piece::Node(body, operand, true), Piece::Text(target)]
}

fn call<'a>(code: &str, operands: Vec<Piece<'a>>) -> Vec<Piece<'a>> {
    let operands = operands.into_iter().flat_map(|operand| [Piece::Text("_".into()), operand]);
    [Piece::Text(format!("{code}u"))].into_iter().chain(operands).chain([Piece::Text("_d".into())]).collect()
}

const FNV_START: u64 = 0xcbf2_9ce4_8422_2325;

/// 64-bit FNV-1a.
fn fnv(hash: u64, bytes: &[u8]) -> u64 {
    bytes.iter().fold(hash, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}
