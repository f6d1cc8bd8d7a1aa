//! Reads `datetime64(…)`, `timedelta64(…)` and dates in quotes.

use super::state::{Operand, Parser};
use crate::error::{Result, error};
use crate::expr::calendar::{IsoDate, NAT};
use crate::expr::lexer::Token;
use crate::expr::{DType, Form, Kind, Scalar, TimeLiteral, TimeUnit};

/// What `datetime64` or `timedelta64` is given first.
enum Subject<'a> {
    Text(&'a str),
    Value(Operand),
}

impl<'a> Parser<'a> {
    /// Takes the next token, which is `text` in quotes, as a date.
    #[inline(never)]
    pub(super) fn quoted_date(&mut self, text: &str) -> Result<Operand> {
        let looks_like_date =
            text.trim_start_matches(['-', '+', ' ']).starts_with(|first: char| first.is_ascii_digit());
        if !looks_like_date && !text.eq_ignore_ascii_case("NaT") {
            return Err(self.unexpected("a value"));
        }
        self.advance(1);
        let literal = literal(DType::Date(TimeUnit::Generic), text).map_err(|error| error.at(self.taken()))?;
        self.push(Form::Time(Box::new(TimeLiteral { is_bare: true, ..literal })), &[], self.taken())
    }

    /// Reads a call of `datetime64` or `timedelta64`, whose dtype without a unit is `generic`.
    #[inline(never)]
    pub(super) fn time_call(&mut self, generic: DType) -> Result<Operand> {
        let start = self.span();
        let mut subject = None;
        let mut unit = None;
        self.advance(1);
        self.bracketed(&mut |parser| {
            match (&subject, unit, parser.peek(0)) {
                (None, _, Token::Quoted(text)) => {
                    parser.advance(1);
                    subject = Some(Subject::Text(text));
                }
                (None, ..) => subject = Some(Subject::Value(parser.expression()?)),
                (_, None, _) => unit = Some(parser.unit()?),
                _ => return Err(error!(Syntax, "too many arguments for `{generic}`").at(parser.span())),
            }
            Ok(())
        })?;
        let span = start.to(self.taken());
        let dtype = generic.in_unit(unit.unwrap_or(TimeUnit::Generic));
        match subject.ok_or_else(|| error!(Syntax, "`{generic}` needs a value").at(span))? {
            Subject::Value(value) => self.push(Form::Cast(dtype), &[value], span),
            Subject::Text(text) => {
                let literal = literal(dtype, text).map_err(|error| error.at(span))?;
                self.push(Form::Time(Box::new(literal)), &[], span)
            }
        }
    }

    fn unit(&mut self) -> Result<TimeUnit> {
        let Token::Quoted(code) = self.peek(0) else { return Err(self.unexpected("a unit in quotes, such as 'D'")) };
        self.advance(1);
        TimeUnit::from_code(code).ok_or_else(|| {
            let units: Vec<_> = TimeUnit::all().skip(1).map(TimeUnit::code).collect();
            error!(Type, "unknown unit `{code}`")
                .at(self.taken())
                .with_help(format!("the units are {}", units.join(", ")))
        })
    }
}

fn literal(dtype: DType, text: &str) -> Result<TimeLiteral> {
    let (value, has_offset) = match (dtype.kind(), dtype.time_unit()) {
        _ if text.eq_ignore_ascii_case("NaT") => (Scalar::from_int(dtype, NAT.into()), false),
        (Kind::Date, Some(unit)) => {
            let date = IsoDate::parse(text)?;
            (Scalar::from_date(&date, unit)?, date.has_offset)
        }
        _ => return Err(error!(Syntax, "a duration is a number and a unit").with_help("write `timedelta64(90, 'D')`")),
    };
    Ok(TimeLiteral { text: text.into(), value, has_offset, is_bare: false })
}
