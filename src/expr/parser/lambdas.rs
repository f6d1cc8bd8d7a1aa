//! Reads a `lambda`, and inlines the calls of one.
//!
//! As in Python, a free variable of a body means what it does where the function is called. A function's name means
//! what it did where the body was written, so nothing can recurse, and `abs = lambda x: abs(x) + 1` uses the built-in.

use std::str::FromStr;
use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::state::{Operand, Parser, Scope};
use crate::error::{Error, Result, Span, error};
use crate::expr::definition::{Definition, Definitions};
use crate::expr::lexer::Token;
use crate::expr::names::{VALUE_WORDS, placeholder_named};
use crate::expr::{Dialect, Form, Program, TermId, Weak};
use crate::limits;
use crate::process::DefaultFloatMode;

impl FromStr for Definitions {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let _mode = DefaultFloatMode::enter();
        let mut parser = Parser::new(text, Dialect::Own, Self::default())?;
        while parser.eat(";") {}
        while parser.peek(0) != Token::End {
            if !parser.definition()? {
                return Err(error!(Syntax, "a library holds only definitions of functions")
                    .at(parser.span())
                    .with_help("write `name = lambda x: …`; a constant is `name = lambda: 9.81`"));
            }
        }
        Ok(Self(Arc::new(parser.functions.into_iter().map(|(name, function)| (name.into(), function)).collect())))
    }
}

impl<'a> Parser<'a> {
    /// Reads the next statement if it defines a function.
    pub(super) fn definition(&mut self) -> Result<bool> {
        let (Token::Name(name), Token::Symbol("="), Token::Symbol("lambda")) =
            (self.peek(0), self.peek(1), self.peek(2))
        else {
            return Ok(false);
        };
        self.check_target(name)?;
        self.advance(2);
        self.defining = Some(name);
        let function = self.lambda(Scope::Definition)?;
        self.defining = None;
        self.functions.insert(name, Arc::new(function));
        self.end_statement()?;
        Ok(true)
    }

    /// The second argument of `reduce`, as a program over `_1` and `_2`.
    pub(super) fn combiner(&mut self) -> Result<Program> {
        let start = self.span();
        let function = match self.peek(0) {
            Token::Name(name) if self.is_defined(name) => self.named_combiner(name)?,
            Token::Symbol("lambda") => self.lambda(Scope::Combiner)?,
            _ => return Err(self.unexpected("`lambda`").with_help("write `reduce(x, lambda a, b: a + b)`")),
        };
        if function.arity != 2 {
            return Err(error!(Syntax, "a combiner takes two parameters, not {}", function.arity).at(start));
        }
        if function.body.outputs.len() > 1 {
            return Err(error!(Syntax, "a combiner gives one value, not a tuple").at(start));
        }
        limits::COMBINER.check(function.body.operation_count()).map_err(|error| error.at(start))?;
        Ok(function.body)
    }

    fn named_combiner(&mut self, name: &str) -> Result<Definition> {
        let span = self.span();
        self.advance(1);
        self.in_scope(Scope::Combiner, |parser| {
            let parameters = [0, 1].map(|index| Operand::new(parser.parameter_term(index), span));
            Ok((2, parser.inline(name, &parameters, span).map(|value| parser.items(value))?))
        })
    }

    fn lambda(&mut self, scope: Scope) -> Result<Definition> {
        self.advance(1);
        self.in_scope(scope, |parser| {
            parser.bound = parser.parameters()?;
            Ok((parser.bound.len(), parser.value_or_tuple()?))
        })
    }

    /// Reads a `lambda`'s parameters and its colon, and adds a term for each.
    pub(super) fn parameters(&mut self) -> Result<FxHashMap<&'a str, TermId>> {
        let mut parameters = FxHashMap::default();
        while !self.eat(":") {
            let name = match self.peek(0) {
                Token::Name(name) if !VALUE_WORDS.contains(&name) => name,
                _ => return Err(self.unexpected("a parameter's name")),
            };
            let id = self.parameter_term(parameters.len());
            if parameters.insert(name, id).is_some() {
                return Err(error!(Syntax, "two parameters are called `{name}`").at(self.span()));
            }
            self.advance(1);
            if self.peek(0) == Token::Symbol("=") {
                return Err(error!(Syntax, "a parameter can't have a default").at(self.span()));
            }
            if !self.eat(",") && self.peek(0) != Token::Symbol(":") {
                return Err(self.unexpected("`,` or `:`"));
            }
        }
        Ok(parameters)
    }

    fn parameter_term(&mut self, index: usize) -> TermId {
        self.program.push(Form::Placeholder(index), &[], None)
    }

    /// Has `read` add a body's parameters and value to a program of their own.
    fn in_scope(
        &mut self,
        scope: Scope,
        read: impl FnOnce(&mut Self) -> Result<(usize, Vec<Operand>)>,
    ) -> Result<Definition> {
        let program = std::mem::take(&mut self.program);
        let bound = std::mem::take(&mut self.bound);
        let locals = std::mem::take(&mut self.locals);
        let outer_scope = std::mem::replace(&mut self.scope, scope);
        let operations = self.operations;
        if scope == Scope::Definition {
            self.operations = 0;
        }
        let (arity, values) = read(self)?;
        if scope == Scope::Definition {
            self.operations = operations;
        }
        (self.scope, self.bound, self.locals) = (outer_scope, bound, locals);
        let outputs = values.iter().map(|value| value.id).collect();
        let body = Program { outputs, ..std::mem::replace(&mut self.program, program) };
        Ok(Definition { body, arity })
    }

    pub(super) fn is_defined(&self, name: &str) -> bool {
        self.arity_of(name).is_some()
    }

    /// How many parameters the defined function of this name has.
    pub(super) fn arity_of(&self, name: &str) -> Option<usize> {
        self.functions.get(name).or(self.library.0.get(name)).map(|function| function.arity)
    }

    /// Reads a call of a defined function.
    #[inline(never)]
    pub(super) fn defined_call(&mut self, name: &str) -> Result<Operand> {
        let (start, mut arguments) = (self.span(), Vec::new());
        self.advance(1);
        self.bracketed(&mut |parser| {
            if parser.peek(1) == Token::Symbol("=") {
                return Err(error!(Syntax, "`{name}` takes its arguments by position").at(parser.span()));
            }
            parser.expression().map(|argument| arguments.push(argument))
        })?;
        self.inline(name, &arguments, start.to(self.taken()))
    }

    #[inline(never)]
    pub(super) fn inline(&mut self, name: &str, arguments: &[Operand], call: Span) -> Result<Operand> {
        let own = self.functions.get(name).cloned();
        let is_own = own.is_some();
        let function = own.unwrap_or_else(|| self.library.0[name].clone());
        let (arity, found) = (function.arity, arguments.len());
        if found != arity {
            let plural = if arity == 1 { "" } else { "s" };
            return Err(error!(Syntax, "`{name}` takes {arity} argument{plural}, but has {found}").at(call));
        }
        let terms = function.body.terms.values().skip(arity);
        self.inlined += terms.clone().map(|term| term.operands.len().max(1)).sum::<usize>();
        limits::INLINED.check(self.inlined).map_err(|error| error.at(call))?;

        let mut copies: PrimaryMap<TermId, TermId> = arguments.iter().map(|argument| argument.id).collect();
        for term in terms {
            // A library's spans are in another text.
            let own_span = term.span.filter(|_| is_own);
            let span = own_span.unwrap_or(call);
            let operands: SmallVec<[_; 3]> = term.operands.iter().map(|&id| Operand::new(copies[id], span)).collect();
            let copy = match (&term.form, self.scope, own_span) {
                (Form::Name(free), Scope::Text, Some(_)) if let Some(&id) = self.bound.get(&**free) => id,
                // Having no span marks a library's variable, which the text's statements don't bind.
                (Form::Name(_), Scope::Definition, None) => self.program.push(term.form.clone(), &[], None),
                (Form::Name(free), ..) => self.free_variable(free, span)?.id,
                (Form::Placeholder(index), ..) => self.free_variable(&format!("_{}", *index as u128 + 1), span)?.id,
                (form, ..) => {
                    self.push(form.clone().with_spans(is_own), &operands, span)
                        .map_err(|error| error.moved_to(call))?
                        .id
                }
            };
            self.program.terms[copy].is_numpys |= term.is_numpys;
            copies.push(copy);
        }
        Ok(self.tuple_of(function.body.outputs.iter().map(|&output| copies[output]).collect(), call))
    }

    /// A name that no statement or parameter binds.
    pub(super) fn free_variable(&mut self, name: &str, span: Span) -> Result<Operand> {
        let form = match placeholder_named(name) {
            _ if self.scope == Scope::Combiner => {
                let refusal = || error!(Name, "a combiner can use only its two parameters and numbers, not `{name}`");
                Form::Literal(Weak::Float(Program::constant_named(name).ok_or_else(|| refusal().at(span))?))
            }
            Some(index) => Form::Placeholder(index),
            None => Form::Name(name.into()),
        };
        self.push(form, &[], span)
    }
}
