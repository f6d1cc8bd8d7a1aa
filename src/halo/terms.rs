//! Follows the tiled axes through each term of a program.

use cranelift_entity::PrimaryMap;

use super::cut::{Cut, Halo};
use crate::error::{Error, Result, error};
use crate::expr::{Call, Callee, Form, Joining, Kind, Pick, Program, Reach, Routine, Term, TermId, Weak};
use crate::graph::{Action, Specialisation};
use crate::shape::{Axes, back_from_last};
use crate::typing::{TypedTerms, type_terms};

/// No tile is so long. Below it, no sum of a program's distances overflows.
const FARTHEST: i64 = 1 << 40;

const IN_A_PASS_OF_ITS_OWN: &str = "work that out over all tiles first, and pass it in";

/// Each axis of a value, counted back from the last, with its cut if it is tiled.
type Cuts = Vec<Option<Cut>>;

/// The halo along each of the `tiled` axes, first axis first. It fails if a result would depend on the tiling.
pub(crate) fn halo(program: &Program, specialisation: &Specialisation, tiled: Axes) -> Result<Vec<Halo>> {
    if tiled == Axes::NONE {
        return Ok(Vec::new());
    }
    let typed = type_terms(program, specialisation)?;
    let mut walk = Walk { typed: &typed, tiled, cuts: PrimaryMap::new() };
    for (id, term) in &typed.program.terms {
        let cuts = walk.term(id, term).map_err(|error| error.at(term.span))?;
        walk.cuts.push(cuts);
    }
    let mut halos = vec![Halo::default(); tiled.0.count_ones() as usize];
    for &output in &typed.program.outputs {
        let cuts = walk.cuts[output].iter().flatten();
        if !cuts.clone().is_sorted_by_key(|cut| cut.axis) {
            let error = error!(Shape, "this result has the tiled axes in another order than the inputs");
            return Err(error.at(typed.program.terms[output].span).with_help("transpose it once the tiles are joined"));
        }
        for &cut in cuts {
            let halo = halos.iter_mut().nth_back(tiled.count_after(cut.axis));
            halo.into_iter().for_each(|halo| *halo = halo.serving(cut));
        }
    }
    Ok(halos)
}

struct Walk<'a> {
    typed: &'a TypedTerms,
    tiled: Axes,
    cuts: PrimaryMap<TermId, Cuts>,
}

impl Walk<'_> {
    fn term(&self, id: TermId, term: &Term) -> Result<Cuts> {
        let rank = self.rank(id);
        let operands = &term.operands[..];
        if let Some(input) = self.typed.inputs[id] {
            let is_whole = self.typed.graph.inputs[input].annotation().is_whole;
            return Ok((0..rank)
                .map(|back| (self.tiled.has(back) && !is_whole).then(|| Cut::of_input(back)))
                .collect());
        }
        if operands.iter().all(|&operand| self.first_cut(operand).is_none()) {
            return Ok(vec![None; rank]);
        }
        if let Some(cut) = term.form.tables().find_map(|position| self.first_cut(operands[position])) {
            return Err(looked_up(cut));
        }
        let paired = operands.iter().enumerate().filter(|&(position, _)| !term.form.is_table(position));
        let paired: Vec<_> = paired.map(|(_, &operand)| operand).collect();
        let mut cuts = match (&term.form, term.form.reach()) {
            (_, Reach::Element | Reach::Table) => self.broadcast(&paired)?,
            (Form::Subscript(picks), _) => self.subscript(picks, operands)?,
            (Form::Transpose, _) => self.cuts[operands[0]].iter().rev().copied().collect(),
            (Form::Call(call), Reach::Picked) => self.transposed(call, operands[0]),
            (Form::Call(call), Reach::Neighbours) => self.neighbours(call, operands)?,
            (Form::Call(call), Reach::Fold) => folded(call, self.broadcast(&paired)?, call.keepdims())?,
            (Form::Call(call), Reach::Groups) => self.grouped(call, operands)?,
            (Form::Call(call), Reach::Scan) => along_uncut_axes(call, self.broadcast(&paired)?)?,
            (Form::Call(call), Reach::Joined) => self.joined(call, operands)?,
            (form, _) => unreachable!("{form:?} has an operand that is no constant"),
        };
        let mut axes: Vec<_> = cuts.iter().flatten().map(|cut| cut.axis).collect();
        axes.sort_unstable();
        if let Some(twice) = axes.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(depends(twice[0], "this pairs each element with all others").with_help(IN_A_PASS_OF_ITS_OWN));
        }
        cuts.resize(rank.max(cuts.len()), None);
        Ok(cuts)
    }

    fn rank(&self, id: TermId) -> usize {
        self.typed.graph.shapes[self.typed.graph.shape(self.typed.values[id])].rank
    }

    fn first_cut(&self, id: TermId) -> Option<Cut> {
        self.cuts[id].iter().flatten().next().copied()
    }

    /// The value of a term that says how far a step reaches along a tiled axis.
    fn distance(&self, id: TermId, cut: Cut) -> Result<i64> {
        let value = match self.typed.graph[self.typed.values[id]].action {
            Action::Literal(Weak::Int(value)) => value,
            Action::Const(value) => value.to_int(),
            _ => {
                let error = error!(Shape, "a distance along the tiled axis -{} must be a constant", cut.axis + 1);
                return Err(error.at(self.typed.program.terms[id].span).with_help("write the number in the text"));
            }
        };
        Ok(value.clamp((-FARTHEST).into(), FARTHEST.into()) as i64)
    }

    /// The cuts of an element-wise step.
    fn broadcast(&self, operands: &[TermId]) -> Result<Cuts> {
        let rank = operands.iter().map(|&operand| self.cuts[operand].len()).max().unwrap_or(0);
        (0..rank).map(|back| self.meeting(operands, back)).collect()
    }

    /// The cut of one axis of an element-wise step.
    fn meeting(&self, operands: &[TermId], back: usize) -> Result<Option<Cut>> {
        let own = |&operand: &TermId| self.cuts[operand].get(back).copied().flatten();
        let varies = |&&operand: &&TermId| self.typed.graph.varies(self.typed.values[operand]).has(back);
        // An axis of length 1 may be that of a thin tile, or else be broadcast. So it yields to one of another growth.
        let Some(mut met) = operands.iter().filter(varies).chain(operands).find_map(own) else { return Ok(None) };
        for operand in operands {
            match own(operand) {
                Some(cut) if (cut.axis, cut.growth) == (met.axis, met.growth) => met = met.meeting(cut),
                Some(cut) if cut.axis != met.axis => return Err(depends(met.axis, "this pairs it with another axis")),
                Some(_) if varies(&operand) => return Err(depends(met.axis, "these operands differ in length")),
                None if varies(&operand) => {
                    return Err(depends(met.axis, "this pairs a tile with a whole array")
                        .with_help("cut that array into tiles too"));
                }
                Some(_) | None => {}
            }
        }
        Ok(Some(met))
    }

    fn subscript(&self, picks: &[Pick], operands: &[TermId]) -> Result<Cuts> {
        let mut bounds = operands[1..].iter().copied();
        let picks: Vec<_> = picks.iter().map(|pick| pick.map(|()| bounds.next().unwrap_or_default())).collect();
        let indexes: Vec<_> =
            picks.iter().filter_map(|&pick| if let Pick::Index(index) = pick { Some(index) } else { None }).collect();
        let is_mask = |&index: &TermId| self.typed.graph[self.typed.values[index]].dtype().kind() == Kind::Bool;
        if let Some(cut) = operands.iter().find_map(|&id| self.first_cut(id)).filter(|_| indexes.iter().any(is_mask)) {
            return Err(depends(cut.axis, "a filter moves the elements")
                .with_help("make the mask a result, or give a reduction `where=`"));
        }

        // From the first axis to the last. Arrays of indexes stand side by side, and their axes take those places.
        let mut axes = self.cuts[operands[0]].iter().rev().copied();
        let skipped = axes.len() - picks.iter().filter(|pick| pick.takes_axis()).count();
        let mut of_indexes = self.broadcast(&indexes)?;
        let mut cuts = Cuts::new();
        for pick in picks {
            match pick {
                Pick::NewAxis => cuts.push(None),
                Pick::Ellipsis => cuts.extend(axes.by_ref().take(skipped)),
                Pick::Slice(bounds) => {
                    cuts.push(axes.next().flatten().map(|cut| self.sliced(cut, bounds)).transpose()?)
                }
                Pick::Index(_) => match axes.next().flatten() {
                    Some(cut) => return Err(looked_up(cut)),
                    None => cuts.extend(of_indexes.drain(..).rev()),
                },
            }
        }
        cuts.extend(axes);
        cuts.reverse();
        Ok(cuts)
    }

    /// A slice may only drop some elements at each end.
    fn sliced(&self, cut: Cut, bounds: [Option<TermId>; 3]) -> Result<Cut> {
        let [start, stop, step] = bounds.map(|bound| bound.map(|id| self.distance(id, cut)).transpose());
        match (start?.unwrap_or(0), stop?, step?.unwrap_or(1)) {
            (start @ 0.., stop @ (None | Some(..0)), 1) => Ok(cut.trimmed([start, -stop.unwrap_or(0)])),
            _ => Err(depends(cut.axis, "this slice picks other elements of each tile")
                .with_help("a slice may drop some elements at each end, as `1:-1` does")),
        }
    }

    fn transposed(&self, call: &Call, array: TermId) -> Cuts {
        let own = &self.cuts[array];
        match call.axes() {
            Some(order) => order.iter().rev().map(|&axis| own[back(axis, own.len())]).collect(),
            None => own.iter().rev().copied().collect(),
        }
    }

    /// `diff`, `shift` or a moving window.
    fn neighbours(&self, call: &Call, operands: &[TermId]) -> Result<Cuts> {
        let mut cuts = self.cuts[operands[0]].clone();
        let is_diff = call.callee == Callee::Routine(Routine::Diff);
        let axis = match call.value("axis", operands).filter(|_| is_diff) {
            Some(axis) => self.distance(axis, Cut::of_input(0))?,
            None => call.axes().map_or(-1, |axes| axes[0]),
        };
        let back = back(axis, cuts.len());
        let Some(cut) = &mut cuts[back] else { return Ok(cuts) };
        // Each of them takes the distance second, and without it goes one element.
        let name = call.callee.row().parameters[1].name;
        let distance = call.value(name, operands).map_or(Ok(1), |distance| self.distance(distance, *cut))?;
        *cut = match call.callee {
            _ if is_diff => cut.trimmed([distance, 0]).meeting(cut.trimmed([0, distance])),
            Callee::Joining(_) => cut.shifted(distance),
            _ => cut.looking_back((distance - 1).max(0)),
        };
        Ok(cuts)
    }

    /// Only the values may be cut, and only along other axes than the keys'.
    fn grouped(&self, call: &Call, operands: &[TermId]) -> Result<Cuts> {
        let others = operands[1..].iter().find_map(|&operand| self.first_cut(operand));
        if let Some(cut) = others {
            return Err(sees_one_tile(call, cut));
        }
        // Keys or a mask with one axis run along the folded one. Those with more broadcast against the values.
        let mut paired = vec![operands[0]];
        paired.extend(operands[1..].iter().filter(|&&operand| self.rank(operand) > 1));
        let values = self.broadcast(&paired)?;
        // The folded axes are neighbours, and one axis of groups takes their place.
        let last = axes_of(call, values.len()).last();
        let mut cuts = folded(call, values, false)?;
        cuts.insert(last, None);
        Ok(cuts)
    }

    fn joined(&self, call: &Call, operands: &[TermId]) -> Result<Cuts> {
        let first = self.cuts[operands[0]].clone();
        let axis = call.axes().and_then(<[_]>::first).copied().unwrap_or(0);
        match call.callee {
            Callee::Joining(Joining::Pad) => self.padded(call, operands),
            Callee::Joining(Joining::Stack) => {
                let mut cuts = self.broadcast(operands)?;
                cuts.insert(back(axis, cuts.len() + 1), None);
                Ok(cuts)
            }
            Callee::Joining(Joining::Concatenate) => {
                for &array in operands {
                    along_uncut_axes(call, self.cuts[array].clone())?;
                }
                self.broadcast(operands)
            }
            _ => along_uncut_axes(call, first),
        }
    }

    fn padded(&self, call: &Call, operands: &[TermId]) -> Result<Cuts> {
        let mut cuts = self.cuts[operands[0]].clone();
        let widths = call.values("pad_width", operands);
        for (axis, cut) in cuts.iter_mut().rev().enumerate() {
            let Some(cut) = cut else { continue };
            let [before, after] = [0, 1].map(|end| self.distance(widths[(2 * axis + end) % widths.len()], *cut));
            let counts = [before?.max(0), after?.max(0)];
            let widest = counts[0].max(counts[1]);
            let sources = match call.word("mode") {
                _ if widest == 0 => 0,
                None | Some("constant") => 0,
                Some("edge") => 1,
                Some("symmetric") => widest,
                Some("reflect") => widest + 1,
                Some(_) => return Err(depends(cut.axis, "wrapping round needs the far end")),
            };
            *cut = cut.padded(counts, sources);
        }
        Ok(cuts)
    }
}

/// An axis that the typer has checked, counted back from the last.
fn back(axis: i64, rank: usize) -> usize {
    back_from_last(axis, rank).expect("the typer has checked the axis")
}

/// The axes that a call works along, of an operand of this rank.
fn axes_of(call: &Call, rank: usize) -> Axes {
    let default = call.callee.default_axis().map(|axis| [axis]);
    match call.axes().or(default.as_ref().map(|axes| &axes[..])) {
        // `axis=()` folds nothing, but is how `concatenate` flattens.
        Some([]) if matches!(call.callee, Callee::Joining(_)) => Axes::all(rank),
        Some(axes) => Axes(axes.iter().fold(0, |set, &axis| set | 1 << back(axis, rank))),
        None => Axes::all(rank),
    }
}

/// Gives the cuts back, or fails if the call works along a cut axis.
fn along_uncut_axes(call: &Call, cuts: Cuts) -> Result<Cuts> {
    let axes = axes_of(call, cuts.len());
    match cuts.iter().enumerate().find_map(|(back, cut)| cut.filter(|_| axes.has(back))) {
        Some(cut) => Err(sees_one_tile(call, cut)),
        None => Ok(cuts),
    }
}

/// The cuts of a reduction.
fn folded(call: &Call, cuts: Cuts, keepdims: bool) -> Result<Cuts> {
    let axes = axes_of(call, cuts.len());
    let cuts = along_uncut_axes(call, cuts)?.into_iter().enumerate();
    Ok(cuts.filter(|&(back, _)| keepdims || !axes.has(back)).map(|(_, cut)| cut).collect())
}

fn depends(axis: usize, cause: &str) -> Error {
    error!(Shape, "the answer would depend on the tiles along axis -{}: {cause}", axis + 1)
}

fn sees_one_tile(call: &Call, cut: Cut) -> Error {
    depends(cut.axis, &format!("`{}` would see only one tile", call.name())).with_help(IN_A_PASS_OF_ITS_OWN)
}

fn looked_up(cut: Cut) -> Error {
    depends(cut.axis, "this looks an element up in only one tile")
        .with_help("if each tile gets all of this table, mark that input as whole")
}
