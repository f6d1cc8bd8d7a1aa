//! A program as text that parses back, in time and space linear in its size.

use std::borrow::Cow;
use std::fmt;

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::functions::Precedence;
use super::names::spelled_name;
use super::{Argument, Builtin, Call, Callee, DType, Form, Pick, Program, Role, Routine, TermId, TimeUnit, Weak};

/// A term that nests deeper than this gets a statement of its own, to stay far inside the parser's limit.
const DEEPEST: usize = 100;

/// What is still to be written, in order.
enum Piece<'a> {
    Text(Cow<'a, str>),
    /// A term, in brackets if it binds looser than this.
    Term(TermId, Precedence),
}

fn text<'a>(text: impl Into<Cow<'a, str>>) -> Piece<'a> {
    Piece::Text(text.into())
}

struct Printer<'a> {
    program: &'a Program,
    /// The name of each term that has a statement.
    labels: SecondaryMap<TermId, Option<String>>,
    names: FxHashSet<&'a str>,
    /// In a `lambda`, the text of each placeholder.
    placeholders: Option<Vec<String>>,
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let program = self.pruned(&self.outputs);
        let mut printer = Printer::new(&program);
        for (id, label) in printer.statements() {
            write!(f, "{label} = {}; ", printer.expression(id))?;
            printer.labels[id] = Some(label);
        }
        let outputs: Vec<_> = program.outputs.iter().map(|&output| printer.expression(output)).collect();
        f.write_str(&outputs.join(", "))
    }
}

impl<'a> Printer<'a> {
    fn new(program: &'a Program) -> Self {
        let names = program.names().into_iter().map(|(name, _)| name).collect();
        Self { program, labels: SecondaryMap::new(), names, placeholders: None }
    }

    /// A `lambda` in this program, which reads these `captures` of it.
    fn lambda(&self, body: &Program, arity: usize, captures: &[TermId]) -> String {
        let captures: Vec<_> = captures.iter().map(|&capture| self.expression(capture)).collect();
        let candidates =
            (0..).flat_map(|primes| ('a'..='s').map(move |letter| format!("{letter}{}", "_".repeat(primes))));
        let parameters: Vec<_> = candidates.filter(|name| !captures.contains(name)).take(arity).collect();
        let placeholders = [&parameters[..], &captures].concat();
        let names = placeholders.iter().map(String::as_str).chain(self.names.iter().copied()).collect();
        let inner =
            Printer { program: body, labels: SecondaryMap::new(), names, placeholders: Some(placeholders.clone()) };
        // It has no statements, so a value that is used again is named where it is first written.
        let mut unnamed: FxHashMap<_, _> = inner.statements().into_iter().collect();
        let mut named = FxHashMap::default();
        let values: Vec<_> =
            body.outputs.iter().map(|&id| inner.expression_naming(id, &mut unnamed, &mut named)).collect();
        let value = if let [value] = &values[..] { value.clone() } else { format!("({})", values.join(", ")) };
        format!("lambda {}: {value}", parameters.join(", "))
    }

    /// The terms that are shared or deep, each with a name that no input has.
    fn statements(&self) -> Vec<(TermId, String)> {
        let terms = &self.program.terms;
        let mut uses = SecondaryMap::<_, usize>::new();
        for &id in terms.values().flat_map(|term| &term.operands).chain(&self.program.outputs) {
            uses[id] += 1;
        }
        // A step may mention a capture many times.
        for term in terms.values() {
            let Form::Call(call) = &term.form else { continue };
            let steps = call.given().filter(|(parameter, ..)| parameter.role == Role::Step);
            steps.flat_map(|(.., own)| own).for_each(|position| uses[term.operands[position]] += 1);
        }
        let mut labels = (1..).map(|number| format!("t{number}")).filter(|label| !self.names.contains(label.as_str()));
        let mut depths = SecondaryMap::<_, usize>::new();
        let mut statements = Vec::new();
        for (id, term) in terms.iter().filter(|(_, term)| !term.operands.is_empty()) {
            let depth = 1 + term.operands.iter().map(|&operand| depths[operand]).max().unwrap_or(0);
            if uses[id] > 1 || depth > DEEPEST {
                statements.extend(labels.next().map(|label| (id, label)));
            } else {
                depths[id] = depth;
            }
        }
        statements
    }

    fn expression(&self, root: TermId) -> String {
        self.expression_naming(root, &mut FxHashMap::default(), &mut FxHashMap::default())
    }

    /// Each term that is `unnamed` gets its name with `:=`, and is then among those `named`.
    fn expression_naming(
        &self,
        root: TermId,
        unnamed: &mut FxHashMap<TermId, String>,
        named: &mut FxHashMap<TermId, String>,
    ) -> String {
        let mut out = String::new();
        let mut stack = vec![Piece::Term(root, Precedence::Or)];
        while let Some(piece) = stack.pop() {
            match piece {
                Piece::Text(text) => out.push_str(&text),
                Piece::Term(id, _) if let Some(name) = named.get(&id) => out.push_str(name),
                Piece::Term(id, _) if let Some(name) = unnamed.remove(&id) => {
                    out.push_str(&format!("({name} := "));
                    stack.push(text(")"));
                    stack.extend(self.pieces(id).0.into_iter().rev());
                    named.insert(id, name);
                }
                Piece::Term(id, least) => {
                    let (pieces, precedence) = self.pieces(id);
                    if precedence < least {
                        out.push('(');
                        stack.push(text(")"));
                    }
                    stack.extend(pieces.into_iter().rev());
                }
            }
        }
        out
    }

    fn pieces(&self, id: TermId) -> (Vec<Piece<'_>>, Precedence) {
        let term = &self.program.terms[id];
        let operands = &term.operands[..];
        let whole = |index: usize| Piece::Term(operands[index], Precedence::Or);
        let atom = |piece| (vec![piece], Precedence::Atom);
        if let Some(label) = &self.labels[id] {
            return atom(text(label));
        }
        let (name, arguments) = match &term.form {
            Form::Placeholder(index) if let Some(texts) = &self.placeholders => return atom(text(&texts[*index])),
            Form::Placeholder(index) => return atom(text(format!("_{}", index + 1))),
            Form::Name(name) => return atom(text(spelled_name(name))),
            Form::Literal(value) => return self.literal(*value),
            Form::HugeLiteral(value) => return atom(text(value.to_string())),
            Form::Builtin(op) | Form::BareBitwise(op) => match op.operator().filter(|_| !term.is_numpys) {
                Some((symbol, precedence)) => return (operator(*op, symbol, precedence, operands), precedence),
                None => (op.name(), (0..operands.len()).map(|index| vec![whole(index)]).collect()),
            },
            Form::Time(literal) if literal.is_bare => return atom(text(format!("'{}'", literal.text))),
            Form::Time(literal) => time_call(literal.value.dtype(), text(format!("'{}'", literal.text))),
            Form::Cast(dtype) if dtype.is_time() => time_call(*dtype, whole(0)),
            Form::Cast(dtype) => (dtype.name(), vec![vec![whole(0)]]),
            Form::Call(call) => return (self.call(call, operands, term.is_numpys), Precedence::Atom),
            Form::Subscript(picks) => {
                return (self.suffixed(operands[0], subscript(picks, operands)), Precedence::Atom);
            }
            Form::Transpose => return (self.suffixed(operands[0], vec![text(".T")]), Precedence::Atom),
            // Alone in its statement, a bare list would be one of outputs.
            Form::List => {
                return (listed(["([", "])"], (0..operands.len()).map(|index| vec![whole(index)])), Precedence::Atom);
            }
        };
        (
            [text(if term.is_numpys { "np." } else { "" }), text(name)]
                .into_iter()
                .chain(listed(["(", ")"], arguments))
                .collect(),
            Precedence::Atom,
        )
    }

    fn call(&self, call: &Call, operands: &[TermId], is_numpys: bool) -> Vec<Piece<'_>> {
        let mut pieces = vec![text(if is_numpys { "np." } else { "" })];
        if let Callee::Accumulate(pairwise) = call.callee {
            pieces.push(text(format!("{}.", pairwise.name())));
        }
        pieces.push(text(call.name()));
        pieces.extend(listed(["(", ")"], arguments(self, call, operands)));
        pieces.extend((call.parts() > 1).then(|| text(format!("[{}]", call.part))));
        pieces
    }

    fn suffixed<'p>(&self, array: TermId, suffix: Vec<Piece<'p>>) -> Vec<Piece<'p>> {
        let array_piece = Piece::Term(array, Precedence::Atom);
        // A point after a number would be part of it.
        let array = match self.program.terms[array].form {
            Form::Literal(_) | Form::HugeLiteral(_) => listed(["(", ")"], [vec![array_piece]]),
            _ => vec![array_piece],
        };
        array.into_iter().chain(suffix).collect()
    }

    fn literal(&self, value: Weak) -> (Vec<Piece<'_>>, Precedence) {
        let mut spelled = value.to_string();
        let sign = usize::from(spelled.starts_with('-'));
        if matches!(value, Weak::Float(_)) && self.names.contains(&spelled[sign..]) {
            spelled.insert_str(sign, "np.");
        }
        (vec![text(spelled)], if sign == 1 { Precedence::Unary } else { Precedence::Atom })
    }
}

/// The name and the arguments of `datetime64(value, 'unit')`, or of `timedelta64`.
fn time_call(dtype: DType, value: Piece<'_>) -> (&'static str, Vec<Vec<Piece<'_>>>) {
    let unit = dtype.time_unit().filter(|&unit| unit != TimeUnit::Generic);
    let arguments = [value].into_iter().chain(unit.map(|unit| text(format!("'{}'", unit.code()))));
    (dtype.in_unit(TimeUnit::Generic).name(), arguments.map(|argument| vec![argument]).collect())
}

fn operator(op: Builtin, symbol: &'static str, precedence: Precedence, operands: &[TermId]) -> Vec<Piece<'static>> {
    use Precedence::*;
    let (left, right) = match precedence {
        Not | Unary => {
            return vec![text(if op == Builtin::Not { "not " } else { symbol }), Piece::Term(operands[0], precedence)];
        }
        Or => (Or, And),
        And => (And, Not),
        // Bitwise operators get brackets under a comparison, where the parser distrusts bare ones.
        Comparison => (Shift, Shift),
        BitOr => (BitOr, BitXor),
        BitXor => (BitXor, BitAnd),
        BitAnd => (BitAnd, Shift),
        Shift => (Shift, Sum),
        Sum => (Sum, Product),
        Product => (Product, Unary),
        Power | Atom => (Atom, Unary),
    };
    vec![Piece::Term(operands[0], left), text(" "), text(symbol), text(" "), Piece::Term(operands[1], right)]
}

/// Required arguments are written by position, and all others with their keywords.
fn arguments<'a>(printer: &Printer<'_>, call: &Call, operands: &[TermId]) -> Vec<Vec<Piece<'a>>> {
    let whole = |&id: &TermId| vec![Piece::Term(id, Precedence::Or)];
    let mut written = Vec::new();
    for (parameter, argument, own) in call.given() {
        let own = &operands[own];
        let values = own.iter().map(whole);
        let pieces = match argument {
            Argument::Values(_) if parameter.role == Role::List => listed(["[", "]"], values),
            Argument::Values(2..) if matches!(parameter.role, Role::Tuple | Role::Tables) => listed(["(", ")"], values),
            Argument::Values(_) if parameter.role == Role::Ends => {
                listed(["[", "]"], own.chunks(2).map(|pair| listed(["(", ")"], pair.iter().map(whole))))
            }
            Argument::Values(_) => listed(["", ""], values),
            Argument::Axes(axes) => {
                let brackets = if axes.len() == 1 { ["", ""] } else { ["(", ")"] };
                listed(brackets, axes.iter().map(|axis| vec![text(axis.to_string())]))
            }
            Argument::Dimensions(names) => {
                let quoted = |name: &str| if name.contains('\'') { format!("\"{name}\"") } else { format!("'{name}'") };
                listed(
                    if names.len() == 1 { ["", ""] } else { ["(", ")"] },
                    names.iter().map(|name| vec![text(quoted(name))]),
                )
            }
            Argument::Integer(value) => vec![text(value.to_string())],
            Argument::Flag(flag) => vec![text(Weak::Bool(*flag).to_string())],
            Argument::DType(dtype) if dtype.is_time() => vec![text(format!("'{dtype}'"))],
            Argument::DType(dtype) => vec![text(dtype.name())],
            Argument::Word(word) => vec![text(format!("'{word}'"))],
            Argument::Combiner(combiner) => vec![text(printer.lambda(combiner, 2, &[]))],
            Argument::Step(step) => vec![text(printer.lambda(&step.body, step.arity, own))],
        };
        let keyword = (!parameter.is_required()).then(|| text(format!("{}=", parameter.name)));
        written.push(keyword.into_iter().chain(pieces).collect());
    }
    // `clip` needs a bound, even if that is `None`.
    if call.callee == Callee::Routine(Routine::Clip) && written.len() == 1 {
        written.push(vec![text("None")]);
    }
    written
}

fn subscript<'a>(picks: &[Pick], operands: &[TermId]) -> Vec<Piece<'a>> {
    let mut bounds = operands[1..].iter().map(|&id| Piece::Term(id, Precedence::Or));
    let item = |pick: &Pick| match pick.map(|()| bounds.next()) {
        Pick::Index(index) => Vec::from_iter(index),
        Pick::Slice(bounds) => {
            let [start, stop, step] = bounds.map(Option::flatten);
            let step = step.into_iter().flat_map(|step| [text(":"), step]);
            start.into_iter().chain([text(":")]).chain(stop).chain(step).collect()
        }
        Pick::NewAxis => vec![text("None")],
        Pick::Ellipsis => vec![text("...")],
    };
    listed(["[", "]"], picks.iter().map(item))
}

/// The items between brackets, split by commas.
fn listed<'a>([open, close]: [&'static str; 2], items: impl IntoIterator<Item = Vec<Piece<'a>>>) -> Vec<Piece<'a>> {
    let mut pieces = vec![text(open)];
    for (index, item) in items.into_iter().enumerate() {
        pieces.extend((index > 0).then(|| text(", ")));
        pieces.extend(item);
    }
    pieces.push(text(close));
    pieces
}
