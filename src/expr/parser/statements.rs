//! Reads a whole text: its statements, and then its outputs.

use super::state::{Operand, Parser};
use crate::error::{Result, error};
use crate::expr::lexer::Token;
use crate::expr::names::{VALUE_WORDS, placeholder_named};
use crate::expr::{Definitions, Dialect, Program, TermId};
use crate::process::DefaultFloatMode;

/// A value, with its name if it is one that a statement has assigned to.
type Output = (TermId, Option<Box<str>>);

impl Program {
    pub fn parse(text: &str) -> Result<Self> {
        Self::parse_as(text, Dialect::Own, Definitions::default())
    }

    pub fn parse_as(text: &str, dialect: Dialect, library: Definitions) -> Result<Self> {
        let _mode = DefaultFloatMode::enter();
        let mut parser = Parser::new(text, dialect, library)?;
        parser.statements()?;
        Ok(Self { dialect, ..parser.program })
    }
}

impl<'a> Parser<'a> {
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
            let targets = self.assignment_targets()?;
            let outputs = if targets.is_empty() { self.outputs()? } else { self.assign(&targets)? };
            (self.program.outputs, self.program.output_names) = outputs.into_iter().unzip();
            let statement = start.to(self.taken());
            self.end_statement()?;
            if targets.is_empty() && self.peek(0) != Token::End {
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

    /// Takes the names that the next statement assigns to, and its `=`. There are none unless it is an assignment.
    fn assignment_targets(&mut self) -> Result<Vec<&'a str>> {
        let is_bracketed = self.peek(0) == Token::Symbol("(");
        let is_target = |token| matches!(token, Token::Name(_) | Token::Backticked(_) | Token::Symbol(","));
        let end = (usize::from(is_bracketed)..).find(|&ahead| !is_target(self.peek(ahead))).unwrap_or(0);
        let is_closed = !is_bracketed || self.peek(end) == Token::Symbol(")");
        if end == 0 || !is_closed || self.peek(end + usize::from(is_bracketed)) != Token::Symbol("=") {
            return Ok(Vec::new());
        }
        self.advance(is_bracketed.into());
        let mut targets = Vec::new();
        while let Token::Name(name) | Token::Backticked(name) = self.peek(0) {
            self.check_target(name)?;
            targets.push(name);
            self.advance(1);
            if !self.eat(",") {
                break;
            }
        }
        if targets.is_empty() {
            return Err(self.unexpected("a name"));
        }
        if is_bracketed {
            self.expect(")")?;
        }
        self.expect("=").map(|()| targets)
    }

    /// Fails unless the next token, which is `name`, may be assigned to.
    pub fn check_target(&self, name: &str) -> Result<()> {
        if VALUE_WORDS.contains(&self.span().of(self.text)) || placeholder_named(name).is_some() {
            return Err(error!(Syntax, "`{name}` can't be assigned to").at(self.span()));
        }
        Ok(())
    }

    /// Reads what is assigned to the targets, and binds them.
    fn assign(&mut self, targets: &[&'a str]) -> Result<Vec<Output>> {
        let start = self.span();
        let values = match targets {
            [_] => vec![self.expression()?.id],
            _ => self.outputs()?.into_iter().map(|(value, _)| value).collect(),
        };
        if values.len() != targets.len() {
            let (names, values) = (targets.len(), values.len());
            return Err(error!(Syntax, "{names} names can't unpack {values}").at(start.to(self.taken())));
        }
        self.bound.extend(targets.iter().copied().zip(values.iter().copied()));
        Ok(values.into_iter().zip(targets).map(|(value, name)| (value, Some(name.replace("``", "`").into()))).collect())
    }

    fn outputs(&mut self) -> Result<Vec<Output>> {
        let mut outputs = Vec::new();
        if self.at_tuple(&[";"]) {
            self.bracketed(&mut |parser| parser.output(&mut outputs).and_then(Operand::single).map(drop))?;
            return Ok(outputs);
        }
        loop {
            let value = self.output(&mut outputs)?;
            let has_more = self.eat(",") && !matches!(self.peek(0), Token::End | Token::Symbol(";"));
            if value.tuple.is_some() && outputs.len() == 1 && !has_more {
                return Ok(self.items(value).into_iter().map(|item| (item.id, None)).collect());
            }
            value.single()?;
            if !has_more {
                return Ok(outputs);
            }
        }
    }

    /// Reads a value, and adds it to the outputs.
    fn output(&mut self, outputs: &mut Vec<Output>) -> Result<Operand> {
        let (first, start) = (self.peek(0), self.span());
        let value = self.expression_or_tuple()?;
        let name = match first {
            Token::Name(name) | Token::Backticked(name) if self.taken() == start && self.bound.contains_key(name) => {
                Some(name.replace("``", "`").into())
            }
            _ => None,
        };
        outputs.push((value.id, name));
        Ok(value)
    }
}
