//! Reads operators. They wait on an explicit stack, so only brackets recurse, and those are limited.

use super::state::{Operand, Parser};
use crate::error::{Result, Span, error};
use crate::expr::functions::Precedence;
use crate::expr::lexer::Token;
use crate::expr::{Builtin, Call, Form, Routine};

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

impl Parser<'_> {
    pub fn expression(&mut self) -> Result<Operand> {
        self.expression_or_tuple()?.single()
    }

    /// As [`expression`](Self::expression), but it may be a call that gives a tuple.
    #[inline(always)]
    pub fn expression_or_tuple(&mut self) -> Result<Operand> {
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
                let values = self.primary()?;
                self.push(Call::of_routine(Routine::IsIn).into(), &[item, values], values.span)?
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
}
