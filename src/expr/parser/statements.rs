//! Reads a whole text: its statements, and then its outputs.

use super::state::Parser;
use crate::error::{Result, error};
use crate::expr::lexer::Token;
use crate::expr::names::{VALUE_WORDS, placeholder_named};
use crate::expr::{Definitions, Dialect, Program, TermId};
use crate::process::DefaultFloatMode;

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
            let target = self.assignment_target()?;
            if let Some(name) = target {
                self.advance(2);
                let value = self.expression()?.id;
                self.bound.insert(name, value);
                self.program.outputs = vec![value];
                self.program.output_names = vec![Some(name.replace("``", "`").into())];
            } else {
                (self.program.outputs, self.program.output_names) = self.outputs()?.into_iter().unzip();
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

    fn outputs(&mut self) -> Result<Vec<(TermId, Option<Box<str>>)>> {
        let mut outputs = Vec::new();
        if self.at_tuple(&[";"]) {
            self.bracketed(&mut |parser| parser.output().map(|output| outputs.push(output)))?;
            return Ok(outputs);
        }
        loop {
            outputs.push(self.output()?);
            if !self.eat(",") || matches!(self.peek(0), Token::End | Token::Symbol(";")) {
                return Ok(outputs);
            }
        }
    }

    /// An output, with its name if it is one that a statement has assigned to.
    fn output(&mut self) -> Result<(TermId, Option<Box<str>>)> {
        let (first, start) = (self.peek(0), self.span());
        let value = self.expression()?.id;
        let name = match first {
            Token::Name(name) | Token::Backticked(name) if self.taken() == start && self.bound.contains_key(name) => {
                name
            }
            _ => return Ok((value, None)),
        };
        Ok((value, Some(name.replace("``", "`").into())))
    }
}
