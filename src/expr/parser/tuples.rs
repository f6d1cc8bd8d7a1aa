//! Reads tuples. They are no values: a few arguments take one, a few calls give one, and a statement unpacks one.

use super::state::{Operand, Parser};
use crate::error::{Result, Span, error};
use crate::expr::lexer::Token;
use crate::expr::{TermId, Weak};

impl Parser<'_> {
    /// Reads a value, a tuple in brackets, or a call that gives a tuple.
    pub(super) fn value_or_tuple(&mut self) -> Result<Vec<Operand>> {
        if self.peek(0) != Token::Symbol("(") || !self.at_tuple(&[",", ")", ";"]) {
            return self.expression_or_tuple().map(|value| self.items(value));
        }
        let mut items = Vec::new();
        self.bracketed(&mut |parser| parser.expression().map(|item| items.push(item)))?;
        Ok(items)
    }

    /// The items of a tuple, or else the value alone.
    pub(super) fn items(&self, value: Operand) -> Vec<Operand> {
        match value.tuple {
            Some(tuple) => self.tuples[tuple as usize].iter().map(|&id| Operand::new(id, value.span)).collect(),
            None => vec![value],
        }
    }

    /// The tuple of these items, or the only one.
    pub(super) fn tuple_of(&mut self, items: Vec<TermId>, span: Span) -> Operand {
        let mut whole = Operand::new(items[0], span);
        if items.len() > 1 {
            whole.tuple = Some(self.tuples.len() as u32);
            self.tuples.push(items);
        }
        whole
    }

    /// Reads the square brackets after a tuple.
    #[inline(never)]
    pub(super) fn item(&mut self, tuple: Operand) -> Result<Operand> {
        let items = self.items(tuple);
        self.advance(1);
        let is_from_end = self.eat("-");
        let Token::Number(Weak::Int(index), "") = self.peek(0) else {
            return Err(self.unexpected("a literal integer"));
        };
        let position = if is_from_end && index > 0 { items.len() as i128 - index } else { index };
        let Some(&item) = usize::try_from(position).ok().and_then(|position| items.get(position)) else {
            return Err(error!(Index, "this tuple has only {} items", items.len()).at(self.span()));
        };
        self.advance(1);
        self.expect("]").map(|()| item)
    }

    /// Reads an argument for the two ends of each axis, and gives it as whole pairs.
    #[inline(never)]
    pub(super) fn ends(&mut self) -> Result<Vec<Operand>> {
        let start = self.span();
        let (mut rows, mut is_nested) = (Vec::new(), false);
        if self.at_sequence() {
            self.bracketed(&mut |parser| {
                is_nested |= parser.at_sequence();
                parser.value_or_sequence().map(|row| rows.push(row))
            })?;
        } else {
            rows.push(vec![self.expression()?]);
        }
        if !is_nested {
            rows = vec![rows.concat()];
        }
        let pair = |row: Vec<Operand>| match row[..] {
            [both] => Ok([both, both]),
            [before, after] => Ok([before, after]),
            _ => Err(error!(Syntax, "expected a number, a pair, or a pair for each axis").at(start.to(self.taken()))),
        };
        Ok(rows.into_iter().map(pair).collect::<Result<Vec<_>>>()?.concat())
    }

    fn at_sequence(&self) -> bool {
        self.peek(0) == Token::Symbol("[") || self.peek(0) == Token::Symbol("(") && self.at_tuple(&[",", ")", "]"])
    }

    pub(super) fn value_or_sequence(&mut self) -> Result<Vec<Operand>> {
        if !self.at_sequence() {
            return Ok(vec![self.expression()?]);
        }
        let mut items = Vec::new();
        self.bracketed(&mut |parser| parser.expression().map(|item| items.push(item)))?;
        Ok(items)
    }
}
