//! From a name back to a program and the types of its inputs.

use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;

use super::mangle;
use super::spelling::{
    self, CUT, FILTER, FOLDS, GROUPED, ITERATE, KEEP, KEPT, LONGEST, LOOKUPS, OUTPUTS, SCAN, ScanCounts, WINDOWS,
    parameter,
};
use crate::error::{Error, Result, Span, error};
use crate::expr::{
    Argument, Builtin, Call, DType, Expr, Form, Lambda, Op, Pick, Program, Reach, Reduction, Term, TermId, Typing,
    Weak, placeholder_named,
};
use crate::graph::{InputType, Lookup, Signature, Specialisation, iterate_call, scan_call};
use crate::limits;
use crate::options::{Fusion, Options};
use crate::plan::plan;
use crate::typing::type_program;

/// What a codelet name says.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Demangled {
    /// The program, over `_1`, `_2`, …. `None` if the name was cut for its length, and so holds only the start of it.
    pub program: Option<Expr>,
    /// Types that give the name again. An input that the program doesn't use is `f32`.
    pub signature: Signature,
    /// Whether the codelet's result overwrites an input.
    pub in_place: bool,
}

/// Reads a codelet name, ours or one of PopLibs' own.
///
/// ```
/// let name = mapfuse::demangle("ADDu_float_1__0z5f_d000")?;
/// assert_eq!(name.program.unwrap().to_string(), "_1 + 0.5");
/// # Ok::<(), mapfuse::Error>(())
/// ```
///
/// # Errors
///
/// Fails if `name` isn't a whole, well-typed name. The error's span is in `name`.
pub fn demangle(name: &str) -> Result<Demangled> {
    limits::TEXT.check(name.len())?;
    if is_cut(name) {
        return Ok(Demangled { program: None, signature: Signature::default(), in_place: false });
    }
    let text = name.strip_suffix("_MultiVertex").unwrap_or(name);
    let at = text.len() - text.strip_prefix("popops::map::").unwrap_or(text).len();
    let mut reader = Reader {
        text,
        at,
        depth: 0,
        rank: 1,
        program: Program::default(),
        dtypes: Vec::new(),
        kept: Vec::new(),
        tables: Vec::new(),
        uniform: Vec::new(),
        plain_integers: Vec::new(),
        parameters: None,
    };
    let outputs = reader.outputs()?;
    let (in_place, single) = reader.flags()?;
    reader.program.outputs = outputs;
    let read = |single_rank: usize, is_spread: bool| -> Result<_> {
        let input = |(index, &single): (usize, &bool)| {
            if reader.plain_integers.contains(&index) {
                return InputType::weak(DType::I64);
            }
            let (length, rank) = if single { (1, single_rank) } else { (2, reader.rank) };
            let mut shape = vec![length; if reader.tables.contains(&index) { 1 } else { rank }];
            for &(_, back) in reader.uniform.iter().filter(|&&(own, _)| own == index) {
                shape.iter_mut().nth_back(back).into_iter().for_each(|length| *length = 1);
            }
            InputType::array(reader.dtypes.get(index).copied().flatten().unwrap_or(DType::F32), &shape)
        };
        let (inputs, mut program): (Vec<_>, _) =
            (single.iter().enumerate().map(input).collect(), reader.program.clone());
        let array = single.iter().position(|&single| !single).or(inputs.iter().position(|input| input.rank > 0));
        array.filter(|_| is_spread).inspect(|&array| spread(&mut program, &inputs, array));
        let graph = type_program(&program, &Specialisation::usual(&inputs))?;
        // The graph of a filter only measures its mask.
        Ok((if graph.measure.is_some() { program } else { graph.source() }, inputs))
    };
    // A name shows no ranks, nor the inputs that a rewrite dropped. The plainest reading that gives it back is taken.
    let kinds = [(0, false), (0, true), (reader.rank, false), (reader.rank, true)];
    let mut readings = kinds.into_iter().filter_map(|(rank, is_spread)| read(rank, is_spread).ok());
    let gives_name = |(program, inputs): &(Program, Vec<InputType>)| {
        [true, false].into_iter().any(|simplify| {
            let options = Options::default().fusion(Fusion::Always).simplify(simplify);
            let plan = plan(program, &Specialisation::usual(inputs), &options);
            plan.is_ok_and(
                |plan| matches!(&plan.split.stages[..], [stage] if mangle(&plan, stage, in_place) == text[at..]),
            )
        })
    };
    let plainest = readings.next().map_or_else(|| read(0, false), Ok)?;
    let (program, inputs) =
        if gives_name(&plainest) { plainest } else { readings.find(gives_name).unwrap_or(plainest) };
    Ok(Demangled { program: Some(Expr::from_program(program)), signature: Signature(inputs), in_place })
}

fn is_cut(name: &str) -> bool {
    name.len() == LONGEST
        && name.starts_with(|c: char| c.is_ascii_uppercase())
        && name
            .rsplit_once(CUT)
            .is_some_and(|(_, hash)| hash.len() == 16 && hash.bytes().all(|b| b.is_ascii_hexdigit()))
}

/// Gives the shape of input `array` to each value that shares its loop but names no array, as `x*0` no longer does.
fn spread(program: &mut Program, inputs: &[InputType], array: usize) {
    let (old, mut moved, mut is_array) =
        (std::mem::take(program), PrimaryMap::<TermId, _>::new(), PrimaryMap::<TermId, _>::new());
    let shaped = |program: &mut Program, id: TermId| {
        let input = program.push(Form::Placeholder(array), &[], None);
        let ones = program.push(Form::Builtin(Builtin::OnesLike), &[input], None);
        program.push(Form::Builtin(Builtin::Where), &[ones, id, id], None)
    };
    for term in old.terms.values() {
        let mut operands: Vec<_> = term.operands.iter().map(|&id| moved[id]).collect();
        let mut varies = term.operands.iter().any(|&id| is_array[id]);
        match term.form {
            Form::Placeholder(index) => varies = inputs.get(index).is_some_and(|input| input.rank > 0),
            _ if term.form.reach() != Reach::Element
                && term.form.reach() != Reach::Table
                && !std::mem::replace(&mut varies, true) =>
            {
                operands[0] = shaped(program, operands[0])
            }
            _ => {}
        }
        moved.push(program.push(term.form.clone(), &operands, term.span));
        is_array.push(varies);
    }
    let alone = old.outputs.len() == 1;
    program.outputs = old
        .outputs
        .iter()
        .map(|&id| if alone || is_array[id] { moved[id] } else { shaped(program, moved[id]) })
        .collect();
}

/// A term, with as much of its type as the constants beside it need.
#[derive(Clone, Copy)]
struct Read {
    id: TermId,
    /// The dtype, where it is plain without promotion. `None` for a bare constant.
    dtype: Option<DType>,
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
    /// The least rank at which the reductions' axes are spelled as they were.
    rank: usize,
    program: Program,
    dtypes: Vec<Option<DType>>,
    /// The values that are used again, in the order in which they start. One that hasn't ended is `None`.
    kept: Vec<Option<Read>>,
    /// The placeholders that are tables, which have one axis.
    tables: Vec<usize>,
    /// The inputs that a scan starts from or captures, each with its axis, which they are uniform along.
    uniform: Vec<(usize, usize)>,
    /// The inputs that are lengths of windows, or counts of groups or of steps.
    plain_integers: Vec<usize>,
    /// Within a combiner or a step, how many parameters that has.
    parameters: Option<usize>,
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.rest().starts_with(word);
        self.at += if found { word.len() } else { 0 };
        found
    }

    fn expect(&mut self, word: &str) -> Result<()> {
        if self.eat(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    fn expected(&self, wanted: &str) -> Error {
        let span = Span::new(self.at, self.text.ceil_char_boundary(self.at + 1));
        error!(Syntax, "not a codelet name: expected {wanted} at byte {}", self.at).at(span)
    }

    /// Takes the text before the next underscore.
    fn word(&mut self) -> &'a str {
        let word = self.rest().split('_').next().unwrap_or("");
        self.at += word.len();
        word
    }

    fn dtype(&mut self) -> Option<DType> {
        let (dtype, length) = spelling::leading_type(self.rest())?;
        self.at += length;
        Some(dtype)
    }

    fn outputs(&mut self) -> Result<Vec<TermId>> {
        if !self.rest().starts_with(|c: char| c.is_ascii_uppercase()) {
            return Err(self.expected("an op"));
        }
        if !self.eat(&format!("{OUTPUTS}u_")) {
            return Ok(vec![self.value()?.id]);
        }
        let mut outputs = vec![self.value()?.id];
        while self.rest().strip_prefix('_').and_then(spelling::leading_type).is_some() || !self.eat("_d") {
            self.expect("_")?;
            outputs.push(self.value()?.id);
        }
        Ok(outputs)
    }

    fn flags(&mut self) -> Result<(bool, Vec<bool>)> {
        let mut flags = Vec::new();
        while let Some(flag) = ["0", "1"].iter().position(|digit| self.eat(digit)) {
            flags.push(flag == 1);
        }
        limits::INPUTS.check(flags.len().saturating_sub(2))?;
        match &flags[..] {
            [in_place, all_single, single @ ..]
                if self.rest().is_empty()
                    && single.len() >= self.dtypes.len()
                    && *all_single != single.contains(&false) =>
            {
                Ok((*in_place, single.to_vec()))
            }
            _ => Err(self.expected("two flags, and one more for each input, that agree")),
        }
    }

    fn value(&mut self) -> Result<Read> {
        self.depth += 1;
        limits::NESTING.check(self.depth)?;
        let value = if self.eat("Cast_") {
            let operand = self.value()?;
            self.cast(operand)
        } else if self.parameters.is_none() && [KEEP, KEPT].iter().any(|word| self.rest().starts_with(word)) {
            self.shared()
        } else if self.rest().starts_with(|c: char| c.is_ascii_uppercase()) {
            self.call()
        } else {
            self.leaf()
        };
        self.depth -= 1;
        value
    }

    #[inline(never)]
    fn shared(&mut self) -> Result<Read> {
        if self.eat(KEPT) {
            let wrong = self.expected("the number of an earlier value");
            let index = self.word().parse::<usize>().ok().and_then(|number| number.checked_sub(1));
            return index.and_then(|index| *self.kept.get(index)?).ok_or(wrong);
        }
        self.expect(&format!("{KEEP}u_"))?;
        let index = self.kept.len();
        self.kept.push(None);
        let value = self.value()?;
        self.kept[index] = Some(value);
        self.expect("_d").map(|()| value)
    }

    #[inline(never)]
    fn cast(&mut self, operand: Read) -> Result<Read> {
        self.expect("_")?;
        let dtype = self.dtype().ok_or_else(|| self.expected("a type"))?;
        Ok(Read { id: self.program.push(Form::Cast(dtype), &[operand.id], None), dtype: Some(dtype) })
    }

    #[inline(never)]
    fn leaf(&mut self) -> Result<Read> {
        let wrong = self.expected("an op, a placeholder or a constant");
        let Some(dtype) = self.dtype() else {
            let value = spelling::parse_constant(self.word()).ok_or(wrong)?;
            return Ok(Read { id: self.program.push(Form::Literal(value), &[], None), dtype: None });
        };
        self.expect("_")?;
        let index = match self.word() {
            word if let Some(count) = self.parameters => (0..count).find(|&index| parameter(index) == word),
            word => placeholder_named(&format!("_{word}")).filter(|&index| index < limits::INPUTS.most),
        };
        let index = index.ok_or(wrong)?;
        self.expect("_")?;
        if self.parameters.is_none() {
            self.dtypes.resize(self.dtypes.len().max(index + 1), None);
            if self.dtypes[index].replace(dtype).is_some_and(|earlier| earlier != dtype) {
                return Err(self.expected("one type for each placeholder"));
            }
        }
        Ok(Read { id: self.program.push(Form::Placeholder(index), &[], None), dtype: Some(dtype) })
    }

    fn call(&mut self) -> Result<Read> {
        let code = self.rest().split_once("u_").map_or("", |(code, _)| code);
        if self.parameters.is_none() && (code == SCAN || WINDOWS.iter().any(|(word, _)| *word == code)) {
            return self.series(code);
        }
        let op = Op::ALL.iter().copied().find(|op| op.code() == code);
        if code == ITERATE && self.parameters.is_none() {
            return self.iteration();
        }
        if code == FILTER && self.parameters.is_none() {
            return self.filter();
        }
        let (plain, has_keys) = code.strip_prefix(GROUPED).map_or((code, false), |plain| (plain, true));
        let fold = FOLDS.iter().find(|(word, _)| *word == plain && self.parameters.is_none()).map(|&(_, fold)| fold);
        let lookup = LOOKUPS.iter().find(|(word, _)| *word == code).map(|&(_, lookup)| lookup);
        let arity = match (op, fold, lookup) {
            (Some(op), ..) => op.builtin().row().arity,
            (_, Some(fold), _) if has_keys && fold.takes_keys() => 4,
            (_, Some(_), _) if has_keys => return Err(self.expected("a reduction that takes keys")),
            (_, Some(fold), _) => 1 + usize::from(fold == Reduction::Custom),
            (.., Some(_)) => 2,
            _ => return Err(self.expected("the code of an op")),
        };
        self.at += code.len() + 1;
        let operands = self.values(arity)?;
        let value = match (op, lookup) {
            (Some(op), _) => self.op(op, &operands),
            (_, Some(lookup)) => self.lookup(lookup, operands[0], operands[1]),
            _ => self.fold(fold.unwrap_or(Reduction::Custom), &operands)?,
        };
        self.expect("_d").map(|()| value)
    }

    #[inline(never)]
    fn op(&mut self, op: Op, operands: &[Read]) -> Read {
        let values = &operands[..op.builtin().promoted()];
        let dtype = values.iter().find_map(|value| value.dtype);
        let mut ids: Vec<_> = operands.iter().map(|operand| operand.id).collect();
        for (id, _) in ids.iter_mut().zip(values).filter(|(_, value)| value.dtype.is_none()) {
            // As plain numbers, 0 and 1 would promote a bool, and a negative exponent would be refused.
            if let (Some(dtype), Form::Literal(Weak::Int(_))) = (dtype, &self.program.terms[*id].form) {
                *id = self.program.push(Form::Cast(dtype), &[*id], None);
            }
        }
        let dtype = match op.builtin().row().typing {
            Typing::Count => Some(DType::U8),
            _ if op.builtin().gives_bool() => Some(DType::Bool),
            _ => dtype.map(|dtype| op.result(dtype)),
        };
        // `**` would refuse a negative exponent, and the name doesn't show whether its text did.
        let is_natural = |read: &Read| matches!(self.program.terms[read.id].form, Form::Literal(Weak::Int(0..)));
        let may_truncate = op == Op::Power && dtype.is_some_and(DType::is_signed) && !is_natural(&operands[1]);
        let builtin = if may_truncate { Builtin::Pow } else { op.builtin() };
        Read { id: self.program.push(Form::Builtin(builtin), &ids, None), dtype }
    }

    #[inline(never)]
    fn lookup(&mut self, lookup: Lookup, table: Read, value: Read) -> Read {
        if self.parameters.is_none() {
            self.tables.extend(self.placeholder(table.id));
        }
        let dtype = match lookup {
            Lookup::Take => table.dtype,
            Lookup::Search { .. } => Some(DType::I64),
            Lookup::Member => Some(DType::Bool),
        };
        let ids = if lookup == Lookup::Member { [value.id, table.id] } else { [table.id, value.id] };
        Read { id: self.program.push(lookup.call().into(), &ids, None), dtype }
    }

    fn placeholder(&self, id: TermId) -> Option<usize> {
        if let Form::Placeholder(index) = self.program.terms[id].form { Some(index) } else { None }
    }

    /// Reads so many values, each after an underscore.
    fn values(&mut self, count: usize) -> Result<Vec<Read>> {
        let mut values = Vec::new();
        for _ in 0..count {
            self.expect("_")?;
            values.push(self.value()?);
        }
        Ok(values)
    }

    /// Reads so many values over so many parameters, as a program of their own.
    fn lambda(&mut self, parameters: usize, count: usize) -> Result<(Program, Vec<Read>)> {
        let outer = std::mem::take(&mut self.program);
        self.parameters = Some(parameters);
        let values = self.values(count)?;
        self.parameters = None;
        self.program.outputs = values.iter().map(|value| value.id).collect();
        Ok((std::mem::replace(&mut self.program, outer), values))
    }

    #[inline(never)]
    fn iteration(&mut self) -> Result<Read> {
        self.at += ITERATE.len() + 1;
        self.expect("_")?;
        let wrong = self.expected("the counts of an iteration's operands");
        let ScanCounts { starts, captures, tables, field, .. } =
            ScanCounts::parse(self.word()).filter(|counts| counts.elements == 0).ok_or(wrong)?;
        let mut ids: SmallVec<_> = self.values(1 + starts + captures + tables)?.iter().map(|value| value.id).collect();
        self.plain_integers.extend(self.placeholder(ids[0]));
        let own_tables: Vec<_> = ids[ids.len() - tables..].iter().filter_map(|&id| self.placeholder(id)).collect();
        self.tables.extend(own_tables);
        let (round, values) = self.lambda(starts + captures + tables, starts + 1)?;
        limits::STEP.check(round.operation_count() / 2)?;
        let call = iterate_call(&round, tables, &mut ids).for_part(field);
        let id = self.program.push(call.into(), &ids, None);
        self.expect("_d").map(|()| Read { id, dtype: values[field].dtype })
    }

    #[inline(never)]
    fn series(&mut self, code: &str) -> Result<Read> {
        self.at += code.len() + 1;
        let (call, ids, dtype, uniform) = match WINDOWS.iter().find(|(word, _)| *word == code) {
            Some((_, statistic)) => {
                let mut ids: SmallVec<_> = self.values(4)?.iter().map(|value| value.id).collect();
                self.plain_integers.extend(ids[1..].iter().filter_map(|&id| self.placeholder(id)).collect::<Vec<_>>());
                (statistic.call(&mut ids), ids, Some(DType::F64), Vec::new())
            }
            None => {
                self.expect("_")?;
                let wrong = self.expected("the counts of a scan's operands");
                let counts @ ScanCounts { starts, elements, captures, tables, field } =
                    ScanCounts::parse(self.word()).filter(|counts| counts.elements > 0).ok_or(wrong)?;
                let mut ids: SmallVec<_> =
                    self.values(starts + elements + captures + tables)?.iter().map(|value| value.id).collect();
                let (values, own_tables) = ids.split_at(ids.len() - tables);
                self.tables.extend(own_tables.iter().filter_map(|&id| self.placeholder(id)).collect::<Vec<_>>());
                let uniform = [&values[..starts], &values[starts + elements..]].concat();

                let arity = counts.fields() + elements;
                let (body, values) = self.lambda(arity + captures + tables, counts.fields())?;
                limits::STEP.check(body.operation_count())?;
                let step = Lambda { body, arity, reads_as_table: [vec![false; captures], vec![true; tables]].concat() };
                (scan_call(step, elements, starts > 0, &mut ids).for_part(field), ids, values[field].dtype, uniform)
            }
        };
        self.expect("_axesm")?;
        let wrong = self.expected("an axis");
        let axis = self.word().parse().ok().filter(|axis| (1..=limits::AXES.most).contains(axis)).ok_or(wrong)?;
        self.rank = self.rank.max(axis);
        for &id in &uniform {
            let inputs = self.program.pruned(&[id]);
            let input =
                |term: &Term| if let Form::Placeholder(index) = term.form { Some((index, axis - 1)) } else { None };
            self.uniform.extend(inputs.terms.values().filter_map(input));
        }
        let id = self.program.push(call.along(vec![-(axis as i64)]).into(), &ids, None);
        self.expect("_d").map(|()| Read { id, dtype })
    }

    #[inline(never)]
    fn fold(&mut self, reduction: Reduction, operands: &[Read]) -> Result<Read> {
        let dtype = operands[0].dtype.filter(|_| matches!(reduction, Reduction::Sum | Reduction::Prod));
        let mut call = Call::of_reduction(reduction).with("dtype", dtype.map(Argument::DType));
        if reduction == Reduction::Custom {
            let combiner = Arc::new(self.lambda(2, 1)?.0);
            limits::COMBINER.check(combiner.operation_count())?;
            if combiner.terms.values().any(|term| term.form.reach() != Reach::Element) {
                return Err(self.expected("a combiner without a lookup"));
            }
            call = call.with("combiner", Argument::Combiner(combiner)).with("where", Argument::Values(1));
        }
        self.expect("_")?;
        let wrong = self.expected("axes");
        let word = self.word();
        let list = word.strip_suffix("keep").unwrap_or(word);
        call = call.with("keepdims", (list != word).then_some(Argument::Flag(true)));
        if list != "all" {
            let mut numbers = list.split('m');
            let is_list = numbers.next() == Some("axes");
            let axes =
                numbers.map(|number| number.parse().ok().filter(|back| (1..=32).contains(back)).map(|back: i64| -back));
            let axes: Vec<_> = axes.collect::<Option<_>>().filter(|_| is_list).ok_or(wrong)?;
            let furthest = axes.iter().map(|axis| axis.unsigned_abs() as usize).max().unwrap_or(0);
            self.rank = self.rank.max(furthest + usize::from(furthest == axes.len()));
            call = call.with("axis", Argument::Axes(axes));
        }
        let mut ids: Vec<_> = operands.iter().map(|operand| operand.id).collect();
        if let [_, keys, counts, groups] = &mut ids[..] {
            std::mem::swap(keys, counts);
            self.plain_integers.extend(self.placeholder(*groups));
            call = call.by_keys();
        }
        Ok(Read { id: self.program.push(call.into(), &ids, None), dtype: operands[0].dtype })
    }

    #[inline(never)]
    fn filter(&mut self) -> Result<Read> {
        self.at += FILTER.len() + 1;
        let operands = self.values(2)?;
        let id = self.program.push(Form::Subscript([Pick::Index(())].into()), &[operands[0].id, operands[1].id], None);
        self.expect("_d").map(|()| Read { id, dtype: operands[0].dtype })
    }
}
