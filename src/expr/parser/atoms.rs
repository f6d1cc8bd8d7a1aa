//! Reads what stands between operators: a number, a variable or a group in brackets, or the start of a longer form.

use super::state::{Operand, Parser};
use crate::error::{Result, error};
use crate::expr::lexer::{Token, huge_integer};
use crate::expr::names::VALUE_WORDS;
use crate::expr::{Form, Weak};

impl Parser<'_> {
    pub fn primary(&mut self) -> Result<Operand> {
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
        Ok(Operand { span: start.to(self.taken()), bare_bitwise: false, ..whole })
    }

    fn group(&mut self) -> Result<Operand> {
        let open = self.span();
        let mut inner = None;
        self.bracketed(&mut |parser| match inner.replace(parser.named_expression()?) {
            None => Ok(()),
            Some(_) => Err(error!(Syntax, "a tuple isn't a value").at(open.to(parser.taken()))),
        })?;
        inner.ok_or_else(|| error!(Syntax, "these brackets are empty").at(open.to(self.taken())))
    }

    /// An expression, which `name :=` before it binds for the rest of its `lambda` or its text.
    fn named_expression(&mut self) -> Result<Operand> {
        let (Token::Name(name), Token::Symbol(":=")) = (self.peek(0), self.peek(1)) else { return self.expression() };
        self.check_target(name)?;
        self.advance(2);
        let value = self.expression()?;
        self.locals.last_mut().unwrap_or(&mut self.bound).insert(name, value.id);
        Ok(value)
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
        let known = self.locals.iter().rev().chain([&self.bound]).find_map(|scope| scope.get(name));
        if let Some(&id) = known.filter(|_| !VALUE_WORDS.contains(&spelled)) {
            return Ok(Operand::new(id, span));
        }
        match spelled {
            "True" | "False" => self.push(Form::Literal(Weak::Bool(name == "True")), &[], span),
            "None" => Err(error!(Syntax, "`None` isn't a value").at(span).with_help("use `nan`")),
            _ => self.free_variable(&name.replace("``", "`"), span),
        }
    }
}
