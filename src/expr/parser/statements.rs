//! Reads a whole text: its statements, and then its outputs.

use super::state::{Operand, Parser};
use crate::error::{Result, error};
use crate::expr::functions::Precedence;
use crate::expr::lexer::Token;
use crate::expr::names::{VALUE_WORDS, placeholder_named};
use crate::expr::suggestions::RETURN_HELP;
use crate::expr::{Builtin, Definitions, Dialect, Form, Program, TermId};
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
            self.refuse_python_statement()?;
            let update = self.update()?;
            let targets = if update.is_some() { Vec::new() } else { self.assignment_targets()? };
            let is_assignment = update.is_some() || !targets.is_empty();
            let outputs = match update {
                Some(output) => vec![output],
                None if is_assignment => self.assign(&targets)?,
                None => self.outputs()?,
            };
            (self.program.outputs, self.program.output_names) = outputs.into_iter().unzip();
            let statement = start.to(self.taken());
            self.end_statement()?;
            if !is_assignment && self.peek(0) != Token::End {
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

    /// Fails if one of Python's keywords starts the statement. Before an operator, such a word is a variable.
    fn refuse_python_statement(&self) -> Result<()> {
        let (Token::Name(word), Token::Name(_) | Token::Backticked(_) | Token::Number(..)) =
            (self.peek(0), self.peek(1))
        else {
            return Ok(());
        };
        let help = match word {
            "return" => RETURN_HELP,
            "def" => "write `name = lambda x: …`, or in Python put `@mapfuse.jit` on the function",
            "for" | "while" => "`scan` and `iterate` repeat a step",
            "import" | "from" => "leave it out; `np.` and `scipy.special.` work without one",
            _ => return Ok(()),
        };
        Err(error!(Syntax, "the language has no `{word}`").at(self.span()).with_help(help))
    }

    /// Reads `a += b` or its kin, if that is next. It means `a = a + b`, and so writes to no input.
    fn update(&mut self) -> Result<Option<Output>> {
        let (Token::Name(name) | Token::Backticked(name), Token::Symbol(symbol), Token::Symbol("=")) =
            (self.peek(0), self.peek(1), self.peek(2))
        else {
            return Ok(None);
        };
        let is_arithmetic = |&(_, precedence): &(Builtin, Precedence)| precedence > Precedence::Comparison;
        let Some((op, _)) = Builtin::from_operator(symbol, 2).filter(is_arithmetic) else { return Ok(None) };
        self.check_target(name)?;
        let old = self.variable(name)?;
        self.advance(2);
        let change = self.expression()?;
        let new = self.push(Form::Builtin(op), &[old, change], old.span)?;
        self.bound.insert(name, new.id);
        Ok(Some((new.id, Some(name.replace("``", "`").into()))))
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
