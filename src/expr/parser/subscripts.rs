//! Reads square brackets: subscripts and lists.

use super::state::{Operand, Parser};
use crate::error::Result;
use crate::expr::lexer::Token;
use crate::expr::{Form, Pick};

impl Parser<'_> {
    #[inline(never)]
    pub(super) fn list(&mut self) -> Result<Operand> {
        let (start, mut items) = (self.span(), Vec::new());
        self.bracketed(&mut |parser| parser.expression().map(|item| items.push(item)))?;
        self.push(Form::List, &items, start.to(self.taken()))
    }

    #[inline(never)]
    pub(super) fn subscript(&mut self, array: Operand) -> Result<Operand> {
        if self.peek(1) == Token::Symbol("]") {
            self.advance(1);
            return Err(self.unexpected("an index or a slice"));
        }
        let mut picks = Vec::new();
        let mut operands = vec![array];
        let was_within = std::mem::replace(&mut self.in_subscript, true);
        self.bracketed(&mut |parser| parser.pick(&mut operands).map(|pick| picks.push(pick)))?;
        self.in_subscript = was_within;
        self.push(Form::Subscript(picks.into()), &operands, self.taken())
    }

    /// Reads one item, and adds its bounds to the `operands`.
    fn pick(&mut self, operands: &mut Vec<Operand>) -> Result<Pick> {
        if [0, 1, 2].map(|ahead| self.peek(ahead)) == [Token::Symbol("."); 3] {
            self.advance(3);
            return Ok(Pick::Ellipsis);
        }
        let mut bounds = [None; 3];
        let mut colons = 0;
        let mut has_none = false;
        loop {
            if self.eat_none() {
                has_none = true;
            } else if !matches!(self.peek(0), Token::Symbol(":" | "::" | "," | "]")) {
                operands.push(self.expression()?);
                bounds[colons] = Some(());
            }
            colons += match (self.peek(0), colons) {
                (Token::Symbol("::"), 0) => 2,
                (Token::Symbol(":"), 0 | 1) => 1,
                _ => break,
            };
            self.advance(1);
        }
        match (colons, bounds[0]) {
            (0, Some(index)) => Ok(Pick::Index(index)),
            (0, None) if has_none => Ok(Pick::NewAxis),
            (0, None) => Err(self.unexpected("an index or a slice")),
            _ => Ok(Pick::Slice(bounds)),
        }
    }

    fn eat_none(&mut self) -> bool {
        let tokens = match [0, 1, 2].map(|ahead| self.peek(ahead)) {
            [Token::Name("None"), ..] => 1,
            [Token::Name("np" | "numpy"), Token::Symbol("."), Token::Name("newaxis")] => 3,
            _ => 0,
        };
        self.advance(tokens);
        tokens > 0
    }
}
