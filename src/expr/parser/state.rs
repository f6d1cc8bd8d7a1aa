//! What a parser holds, and how it takes tokens and adds terms.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::error::{Error, Result, Span, error};
use crate::expr::definition::{Definition, Definitions};
use crate::expr::lexer::{Token, tokenize};
use crate::expr::{Builtin, Dialect, Form, Program, Reach, TermId};
use crate::limits;

/// A parsed expression, with the span of all of its text.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub id: TermId,
    pub span: Span,
    /// Whether it is an `&` or `|` that has no brackets of its own.
    pub bare_bitwise: bool,
    /// If it is a call that gives a tuple, its place among the parser's `tuples`.
    pub tuple: Option<u32>,
}

impl Operand {
    pub fn new(id: TermId, span: Span) -> Self {
        Self { id, span, bare_bitwise: false, tuple: None }
    }

    /// Fails if it is a tuple.
    pub fn single(self) -> Result<Self> {
        match self.tuple {
            None => Ok(self),
            Some(_) => Err(error!(Syntax, "this gives a tuple, which isn't a value")
                .at(self.span)
                .with_help("unpack it, as in `a, b = …`, or pick an item, as in `…[0]`")),
        }
    }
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
    /// The parameters of the steps that are being read, and what those have named with `:=`. The innermost is last.
    pub locals: Vec<FxHashMap<&'a str, TermId>>,
    /// The items of each tuple that a call has given.
    pub tuples: Vec<Vec<TermId>>,
    pub scope: Scope,
    /// The text's own functions, which come before the library's.
    pub functions: FxHashMap<&'a str, Arc<Definition>>,
    pub library: Definitions,
    /// The function whose body is being read.
    pub defining: Option<&'a str>,
    /// There `::` is part of a slice, and elsewhere of a C++ name.
    pub in_subscript: bool,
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
            locals: Vec::new(),
            tuples: Vec::new(),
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
        self.check_reach(form.reach(), span)?;
        self.operations += usize::from(!operands.is_empty());
        limits::OPERATIONS.check(self.operations).map_err(|error| error.at(span))?;
        let ids: SmallVec<[_; 3]> = operands.iter().map(|operand| Ok(operand.single()?.id)).collect::<Result<_>>()?;
        let span = operands.iter().fold(span, |span, operand| span.to(operand.span));
        let bare_bitwise = matches!(form, Form::Builtin(Builtin::BitwiseAnd | Builtin::BitwiseOr));
        Ok(Operand { id: self.program.push(form, &ids, Some(span)), span, bare_bitwise, tuple: None })
    }

    /// Refuses anything in a combiner that reads more than its two parameters.
    pub fn check_reach(&self, reach: Reach, span: Span) -> Result<()> {
        let what = match reach {
            _ if self.scope != Scope::Combiner => return Ok(()),
            Reach::Element => return Ok(()),
            Reach::Table | Reach::Neighbours | Reach::Picked => "a subscript or a table",
            Reach::Fold | Reach::Groups => "a reduction",
            Reach::Scan | Reach::Joined => "a function that works along an axis",
        };
        let help = "for two values there are `add`, `multiply`, `minimum` and `maximum`";
        Err(error!(Syntax, "a combiner can't hold {what}").at(span).with_help(help))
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
}
