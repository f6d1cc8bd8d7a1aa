//! Statements and operators. Operators wait on an explicit stack, so only brackets recurse, and those are limited.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::definition::{Definition, Definitions};
use super::lexer::{Token, huge_integer, tokenize};
use super::names::{VALUE_WORDS, placeholder_named};
use super::operators::Precedence;
use super::{Builtin, Form, Program, Routine, RoutineCall, TermId, Weak};
use crate::error::{Error, Result, Span, error};
use crate::limits;
use crate::process::DefaultFloatMode;

/// A parsed expression, with the span of all of its text.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub id: TermId,
    pub span: Span,
    /// Whether it is an `&` or `|` that has no brackets of its own.
    bare_bitwise: bool,
}

impl Operand {
    pub fn new(id: TermId, span: Span) -> Self {
        Self { id, span, bare_bitwise: false }
    }
}

/// An operator whose right operand is still being read.
struct Pending {
    op: Builtin,
    precedence: Precedence,
    span: Span,
    /// `None` for a prefix operator.
    left: Option<Operand>,
    /// The conjunction of the earlier links of a chained comparison.
    links: Option<Operand>,
}

/// Whose reading of a text is meant.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Dialect {
    Own,
    Numexpr,
}

/// What the terms that are being read belong to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scope {
    Text,
    Definition,
    Combiner,
}

pub(super) struct Parser<'a> {
    pub dialect: Dialect,
    pub text: &'a str,
    tokens: Vec<(Token<'a>, Span)>,
    next: usize,
    depth: usize,
    pub operations: usize,
    /// How much has been copied out of definitions, into the program and into other definitions.
    pub inlined: usize,
    pub program: Program,
    pub bound: FxHashMap<&'a str, TermId>,
    pub scope: Scope,
    /// The text's own functions, which come before the library's.
    pub functions: FxHashMap<&'a str, Arc<Definition>>,
    pub library: Definitions,
    /// The function whose body is being read.
    pub defining: Option<&'a str>,
    /// There `::` is part of a slice, and elsewhere of a C++ name.
    pub in_subscript: bool,
}

impl Program {
    pub fn parse(text: &str) -> Result<Self> {
        Self::parse_as(text, Dialect::Own, Definitions::default())
    }

    pub fn parse_as(text: &str, dialect: Dialect, library: Definitions) -> Result<Self> {
        let _mode = DefaultFloatMode::enter();
        let mut parser = Parser::new(text, dialect, library)?;
        parser.statements()?;
        Ok(parser.program)
    }
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, dialect: Dialect, library: Definitions) -> Result<Self> {
        limits::TEXT.check(text.len())?;
        Ok(Self {
            dialect,
            text,
            tokens: tokenize(text)?,
            next: 0,
            depth: 0,
            operations: 0,
            inlined: 0,
            program: Program::default(),
            bound: FxHashMap::default(),
            scope: Scope::Text,
            functions: FxHashMap::default(),
            library,
            defining: None,
            in_subscript: false,
        })
    }

    pub fn peek(&self, ahead: usize) -> Token<'a> {
        self.tokens.get(self.next + ahead).map_or(Token::End, |&(token, _)| token)
    }

    pub fn span(&self) -> Span {
        self.tokens[self.next].1
    }

    /// The span of the token that was taken last.
    pub fn taken(&self) -> Span {
        self.tokens[self.next - 1].1
    }

    pub fn advance(&mut self, count: usize) {
        self.next = (self.next + count).min(self.tokens.len() - 1);
    }

    pub fn eat(&mut self, symbol: &str) -> bool {
        let found = self.peek(0) == Token::Symbol(symbol);
        self.advance(found.into());
        found
    }

    pub fn expect(&mut self, symbol: &str) -> Result<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.unexpected(&format!("`{symbol}`"))) }
    }

    pub fn unexpected(&self, wanted: &str) -> Error {
        let text = self.span().of(self.text);
        let error = match self.peek(0) {
            Token::End => error!(Syntax, "expected {wanted}, but the program ends"),
            _ if text.trim().is_empty() => error!(Syntax, "expected {wanted}, but the line ends")
                .with_help("put brackets around an expression that spans lines"),
            Token::Symbol("is") => error!(Syntax, "`is` has no element-wise meaning").with_help("use `==`, or `isnan`"),
            Token::Symbol("if") => {
                error!(Syntax, "`if` has no element-wise meaning").with_help("use `where(condition, a, b)`")
            }
            Token::Symbol("&&") => error!(Syntax, "`&&` isn't an operator").with_help("write `and`"),
            Token::Symbol("||") => error!(Syntax, "`||` isn't an operator").with_help("write `or`"),
            Token::Symbol("=") => error!(Syntax, "only a plain name can be assigned to")
                .with_help("`==` compares; to write part of an array, pass that part as the output"),
            Token::Symbol("lambda") => error!(Syntax, "a function isn't a value")
                .with_help("define it in a statement of its own: `name = lambda x: …`"),
            Token::Quoted(_) => error!(Syntax, "strings aren't supported"),
            _ => error!(Syntax, "expected {wanted}, found `{text}`"),
        };
        error.at(self.span())
    }

    /// Adds a term. Errors in it will point at `span`.
    pub fn push(&mut self, form: Form, operands: &[Operand], span: Span) -> Result<Operand> {
        if self.scope == Scope::Combiner && !form.is_element_wise() {
            let what = if matches!(form, Form::Reduction(_)) { "a reduction" } else { "a subscript or a table" };
            let help = "for two values there are `add`, `multiply`, `minimum` and `maximum`";
            return Err(error!(Syntax, "a combiner can't hold {what}").at(span).with_help(help));
        }
        self.operations += usize::from(!operands.is_empty());
        limits::OPERATIONS.check(self.operations).map_err(|error| error.at(span))?;
        let ids: smallvec::SmallVec<[_; 3]> = operands.iter().map(|operand| operand.id).collect();
        let span = operands.iter().fold(span, |span, operand| span.to(operand.span));
        let bare_bitwise = matches!(form, Form::Builtin(Builtin::BitwiseAnd | Builtin::BitwiseOr));
        Ok(Operand { id: self.program.push(form, &ids, Some(span)), span, bare_bitwise })
    }

    /// Reads items split by commas, from an opening bracket to its partner.
    pub fn bracketed(&mut self, item: &mut dyn FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let close = if self.peek(0) == Token::Symbol("[") { "]" } else { ")" };
        let open = self.span();
        if close == "]" {
            self.advance(1)
        } else {
            self.expect("(")?
        }
        self.depth += 1;
        limits::NESTING.check(self.depth).map_err(|error| error.at(open))?;
        while !self.eat(close) {
            if self.peek(0) == Token::End {
                return Err(error!(Syntax, "this bracket is never closed").at(open));
            }
            item(self)?;
            if !self.eat(",") && ![Token::Symbol(close), Token::End].contains(&self.peek(0)) {
                return Err(self.unexpected("an operator, `,` or a closing bracket"));
            }
        }
        self.depth -= 1;
        Ok(())
    }

    fn statements(&mut self) -> Result<()> {
        while self.eat(";") {}
        if self.peek(0) == Token::End {
            return Err(error!(Syntax, "the program is empty"));
        }
        while self.peek(0) != Token::End {
            let start = self.span();
            if self.definition()? {
                if self.peek(0) == Token::End {
                    return Err(error!(Syntax, "the program ends with a function, which is no value")
                        .at(start)
                        .with_help("call it on the next line"));
                }
                continue;
            }
            let target = self.assignment_target()?;
            if let Some(name) = target {
                self.advance(2);
                let value = self.expression()?.id;
                self.bound.insert(name, value);
                self.program.outputs = vec![value];
            } else {
                self.program.outputs = self.outputs()?;
            }
            let statement = start.to(self.taken());
            self.end_statement()?;
            if target.is_none() && self.peek(0) != Token::End {
                return Err(error!(Syntax, "this value is never used, since more statements follow")
                    .at(statement)
                    .with_help("give it a name, or list all outputs on the last line, split by commas"));
            }
        }
        Ok(())
    }

    pub fn end_statement(&mut self) -> Result<()> {
        if self.peek(0) != Token::End && !self.eat(";") {
            return Err(self.unexpected("an operator or the end of the statement"));
        }
        while self.eat(";") {}
        Ok(())
    }

    /// The name that the next statement assigns to, if it is an assignment.
    pub fn assignment_target(&self) -> Result<Option<&'a str>> {
        let (Token::Name(name) | Token::Backticked(name), Token::Symbol("=")) = (self.peek(0), self.peek(1)) else {
            return Ok(None);
        };
        if VALUE_WORDS.contains(&self.span().of(self.text)) || placeholder_named(name).is_some() {
            return Err(error!(Syntax, "`{name}` can't be assigned to").at(self.span()));
        }
        Ok(Some(name))
    }

    fn outputs(&mut self) -> Result<Vec<TermId>> {
        let mut outputs = Vec::new();
        if self.at_tuple(&[";"]) {
            self.bracketed(&mut |parser| parser.expression().map(|output| outputs.push(output.id)))?;
            return Ok(outputs);
        }
        loop {
            outputs.push(self.expression()?.id);
            if !self.eat(",") || matches!(self.peek(0), Token::End | Token::Symbol(";")) {
                return Ok(outputs);
            }
        }
    }

    /// Whether the next bracket holds a comma of its own, and comes before the end or one of the `followers`.
    pub fn at_tuple(&self, followers: &[&str]) -> bool {
        let (mut depth, mut has_comma) = (0, false);
        for ahead in 0..self.tokens.len() - self.next {
            match self.peek(ahead) {
                Token::Symbol("(" | "[") => depth += 1,
                Token::Symbol(")" | "]") => depth -= 1,
                Token::Symbol(",") if depth == 1 => has_comma = true,
                _ => {}
            }
            if depth <= 0 {
                let next = self.peek(ahead + 1);
                return has_comma
                    && (next == Token::End || followers.iter().any(|&symbol| next == Token::Symbol(symbol)));
            }
        }
        has_comma
    }

    pub fn expression(&mut self) -> Result<Operand> {
        let mut stack = Vec::new();
        loop {
            self.prefixes(&mut stack)?;
            let operand = self.primary()?;
            if let Some(whole) = self.infix(&mut stack, operand)? {
                return Ok(whole);
            }
        }
    }

    fn operator(&self, arity: usize) -> Option<(Builtin, Precedence)> {
        if let Token::Symbol(symbol) = self.peek(0) { Builtin::from_operator(symbol, arity) } else { None }
    }

    #[inline(never)]
    fn prefixes(&mut self, stack: &mut Vec<Pending>) -> Result<()> {
        while let Some((op, precedence)) = self.operator(1) {
            if op == Builtin::Not && stack.last().is_some_and(|pending| pending.precedence > precedence) {
                return Err(error!(Syntax, "`not` needs brackets here").at(self.span()));
            }
            stack.push(Pending { op, precedence, span: self.span(), left: None, links: None });
            self.advance(1);
        }
        Ok(())
    }

    /// Takes the operator after `operand`, or returns the whole expression if there is none.
    fn infix(&mut self, stack: &mut Vec<Pending>, mut operand: Operand) -> Result<Option<Operand>> {
        if let (Token::Symbol("in"), _) | (Token::Symbol("not"), Token::Symbol("in")) = (self.peek(0), self.peek(1)) {
            operand = self.membership(stack, operand)?;
        }
        self.shift(stack, operand)
    }

    #[inline(never)]
    fn shift(&mut self, stack: &mut Vec<Pending>, operand: Operand) -> Result<Option<Operand>> {
        let Some((op, precedence)) = self.operator(2) else {
            return self.reduce_while(stack, operand, |_| true).map(Some);
        };
        let groups_left = !matches!(precedence, Precedence::Power | Precedence::Comparison);
        let left = self.reduce_while(stack, operand, |top| top > precedence || top == precedence && groups_left)?;
        let links = self.earlier_links(stack, precedence, left)?;
        stack.push(Pending { op, precedence, span: self.span(), left: Some(left), links });
        self.advance(1);
        Ok(None)
    }

    /// Finishes the comparison that `middle` ends, if the next operator chains another onto it.
    fn earlier_links(
        &mut self,
        stack: &mut Vec<Pending>,
        next: Precedence,
        middle: Operand,
    ) -> Result<Option<Operand>> {
        let chains = |top: &mut Pending| top.precedence == Precedence::Comparison && next == Precedence::Comparison;
        let Some(link) = stack.pop_if(chains) else { return Ok(None) };
        self.refuse_bare_bitwise(link.left.into_iter().chain([middle]))?;
        self.apply(link, middle).map(Some)
    }

    fn reduce_while(
        &mut self,
        stack: &mut Vec<Pending>,
        mut operand: Operand,
        binds: impl Fn(Precedence) -> bool,
    ) -> Result<Operand> {
        while let Some(pending) = stack.pop_if(|top| binds(top.precedence)) {
            operand = self.apply(pending, operand)?;
        }
        Ok(operand)
    }

    fn apply(&mut self, pending: Pending, right: Operand) -> Result<Operand> {
        let Some(left) = pending.left else { return self.push(Form::Builtin(pending.op), &[right], pending.span) };
        if pending.precedence == Precedence::Comparison {
            for side in [left, right].iter().filter(|side| side.bare_bitwise) {
                let form = &mut self.program.terms[side.id].form;
                if let Form::Builtin(op) = *form {
                    *form = Form::BareBitwise(op);
                }
            }
        }
        let result = self.push(Form::Builtin(pending.op), &[left, right], pending.span)?;
        let Some(links) = pending.links else { return Ok(result) };
        self.refuse_bare_bitwise([right])?;
        self.push(Form::Builtin(Builtin::And), &[links, result], pending.span)
    }

    fn refuse_bare_bitwise(&self, operands: impl IntoIterator<Item = Operand>) -> Result<()> {
        let Some(bare) = operands.into_iter().find(|operand| operand.bare_bitwise) else { return Ok(()) };
        let symbol = if self.program.terms[bare.id].form == Form::Builtin(Builtin::BitwiseOr) { '|' } else { '&' };
        Err(error!(
            Syntax,
            "`{symbol}` binds tighter than a comparison, so this compares `{}`",
            bare.span.of(self.text)
        )
        .at(bare.span)
        .with_help(format!("put each comparison in brackets, as in `(a > 1) {symbol} (b > 20)`")))
    }

    /// `x in (a, b)` is `x == a or x == b`, and `x in values` is `isin(x, values)`.
    #[inline(never)]
    fn membership(&mut self, stack: &mut Vec<Pending>, operand: Operand) -> Result<Operand> {
        let item = self.reduce_while(stack, operand, |top| top > Precedence::Comparison)?;
        let links = self.earlier_links(stack, Precedence::Comparison, item)?;
        let negated = self.eat("not");
        self.advance(1);
        let mut found = match self.peek(0) {
            Token::Symbol("(" | "[") => self.equals_any(item)?,
            _ => {
                let (call, values) = (RoutineCall::new(Routine::IsIn, None), self.primary()?);
                self.push(Form::Routine(Box::new(call)), &[item, values], values.span)?
            }
        };
        let end = self.taken();
        if negated {
            found = self.push(Form::Builtin(Builtin::Not), &[found], end)?;
        }
        if self.operator(2).is_some_and(|(_, precedence)| precedence >= Precedence::Comparison) {
            return Err(error!(Syntax, "an `in` test needs brackets before this operator").at(self.span()));
        }
        links.map_or(Ok(found), |links| self.push(Form::Builtin(Builtin::And), &[links, found], end))
    }

    fn equals_any(&mut self, item: Operand) -> Result<Operand> {
        let mut found = None;
        self.bracketed(&mut |parser| {
            let choice = parser.expression()?;
            let equal = parser.push(Form::Builtin(Builtin::Equal), &[item, choice], choice.span)?;
            found = Some(match found {
                Some(found) => parser.push(Form::Builtin(Builtin::Or), &[found, equal], choice.span)?,
                None => equal,
            });
            Ok(())
        })?;
        found.ok_or_else(|| error!(Syntax, "`in` needs at least one value").at(self.taken()))
    }

    fn primary(&mut self) -> Result<Operand> {
        let start = self.span();
        let atom = match self.peek(0) {
            Token::Symbol("(") => self.group(),
            Token::Symbol("[") => self.list(),
            Token::Name(_) => self.name_or_call(),
            Token::Backticked(name) => self.variable(name),
            Token::Quoted(text) => self.quoted_date(text),
            _ => self.number(),
        }?;
        let whole = self.attributes(atom)?;
        Ok(Operand::new(whole.id, start.to(self.taken())))
    }

    fn group(&mut self) -> Result<Operand> {
        let open = self.span();
        let mut inner = None;
        self.bracketed(&mut |parser| match inner.replace(parser.expression()?) {
            None => Ok(()),
            Some(_) => Err(error!(Syntax, "a tuple isn't a value").at(open.to(parser.taken()))),
        })?;
        inner.ok_or_else(|| error!(Syntax, "these brackets are empty").at(open.to(self.taken())))
    }

    #[inline(never)]
    fn number(&mut self) -> Result<Operand> {
        match self.peek(0) {
            Token::Number(value, "") => self.literal(value),
            Token::Huge(digits, radix) => {
                let value = huge_integer(digits, radix).map_err(|error| error.at(self.span()))?;
                self.advance(1);
                self.push(Form::HugeLiteral(Box::new(value)), &[], self.taken())
            }
            Token::Number(_, suffix) => Err(error!(Syntax, "the suffix `{suffix}` is only taken inside `Const(…)`")
                .at(self.span())
                .with_help("leave it out: a literal takes its partner's type")),
            _ => Err(self.unexpected("a value")),
        }
    }

    /// Takes the next token as standing for `value`.
    pub fn literal(&mut self, value: Weak) -> Result<Operand> {
        self.advance(1);
        self.push(Form::Literal(value), &[], self.taken())
    }

    /// Takes the next token, which is `name`, as a variable.
    #[inline(never)]
    pub fn variable(&mut self, name: &str) -> Result<Operand> {
        let span = self.span();
        self.advance(1);
        // In backticks, `True` and `None` are names like any other.
        let spelled = span.of(self.text);
        if let Some(&id) = self.bound.get(name).filter(|_| !VALUE_WORDS.contains(&spelled)) {
            return Ok(Operand::new(id, span));
        }
        match spelled {
            "True" | "False" => self.push(Form::Literal(Weak::Bool(name == "True")), &[], span),
            "None" => Err(error!(Syntax, "`None` isn't a value").at(span).with_help("use `nan`")),
            _ => self.free_variable(&name.replace("``", "`"), span),
        }
    }
}
