//! Reads the call of a routine.

use super::state::{Operand, Parser};
use crate::error::{Result, Span, error};
use crate::expr::lexer::Token;
use crate::expr::{Builtin, Form, Routine, RoutineCall, Weak};

/// What has been read of a call.
struct Arguments {
    routine: Routine,
    /// The values of each parameter that has been given. `None` gives none, and a list of `select` several.
    values: Vec<Option<Vec<Operand>>>,
    word: Option<&'static str>,
    by_keyword: bool,
}

impl Parser<'_> {
    #[inline(never)]
    pub(super) fn routine_call(&mut self, routine: Routine) -> Result<Operand> {
        let start = self.span();
        let values = vec![None; routine.parameters().len()];
        let mut arguments = Arguments { routine, values, word: None, by_keyword: false };
        self.advance(1);
        self.bracketed(&mut |parser| parser.routine_argument(&mut arguments))?;
        self.finish_routine(&arguments, start.to(self.taken()))
    }

    fn routine_argument(&mut self, arguments: &mut Arguments) -> Result<()> {
        if let (Routine::Coalesce, false, [Some(_), Some(rest)]) =
            (arguments.routine, arguments.by_keyword, &mut arguments.values[..])
        {
            return self.expression().map(|value| rest.push(value));
        }
        let (position, routine) = (self.routine_parameter(arguments)?, arguments.routine);
        let values = arguments.values[position].insert(Vec::new());
        match self.peek(0) {
            Token::Name("None") if position >= routine.required() => self.advance(1),
            _ if let Some((parameter, words)) = routine.words()
                && parameter == routine.parameters()[position] =>
            {
                arguments.word = Some(self.word(words)?);
            }
            Token::Symbol("(") if routine == Routine::IsIn && position == 1 && self.at_tuple(&[",", ")"]) => {
                values.push(self.list()?);
            }
            _ if routine == Routine::Select && position < routine.required() => {
                self.bracketed(&mut |parser| parser.expression().map(|item| values.push(item)))?;
            }
            _ => values.push(self.expression()?),
        }
        Ok(())
    }

    #[inline(never)]
    fn word(&mut self, words: &[&'static str]) -> Result<&'static str> {
        let word = words.iter().copied().find(|&word| self.peek(0) == Token::Quoted(word));
        let word = word.ok_or_else(|| error!(Syntax, "expected one of '{}'", words.join("', '")).at(self.span()))?;
        self.advance(1);
        Ok(word)
    }

    /// Finds the position of the parameter that the next argument is for.
    #[inline(never)]
    fn routine_parameter(&mut self, arguments: &mut Arguments) -> Result<usize> {
        let (name, parameters, span) = (arguments.routine.name(), arguments.routine.parameters(), self.span());
        let position = if let (Token::Name(keyword), Token::Symbol("=")) = (self.peek(0), self.peek(1)) {
            self.advance(2);
            arguments.by_keyword = true;
            parameters.iter().position(|&known| known == keyword).ok_or_else(|| {
                let help = format!("it takes {}", parameters.join(", "));
                error!(Syntax, "`{name}` has no argument `{keyword}`").at(span).with_help(help)
            })?
        } else if arguments.by_keyword {
            return Err(error!(Syntax, "this argument needs a keyword, since an earlier one has one").at(span));
        } else {
            let next = arguments.values.iter().position(Option::is_none).filter(|&next| parameters[next] != "*");
            next.ok_or_else(|| error!(Syntax, "too many arguments for `{name}`").at(span))?
        };
        if arguments.values[position].is_some() {
            return Err(error!(Syntax, "`{}` is given twice", parameters[position]).at(span));
        }
        Ok(position)
    }

    #[inline(never)]
    fn finish_routine(&mut self, Arguments { routine, values, word, .. }: &Arguments, span: Span) -> Result<Operand> {
        let (routine, name) = (*routine, routine.name());
        let counts: Vec<_> = values.iter().map(|values| values.as_ref().map_or(0, Vec::len)).collect();
        if let Some(missing) = counts[..routine.required()].iter().position(|&count| count == 0) {
            return Err(error!(Syntax, "`{name}` needs a value for `{}`", routine.parameters()[missing]).at(span));
        }
        let mut operands: Vec<_> = values.iter().flatten().flatten().copied().collect();
        let given = routine.parameters().iter().zip(&counts).filter(|&(_, &count)| count > 0);
        let mut given: Vec<_> = given.map(|(&parameter, _)| parameter).collect();
        match (routine, &counts[..]) {
            (Routine::NanToNum, _) if operands.len() == 1 => {
                return self.push(Form::Builtin(Builtin::NanToNum), &operands, span);
            }
            (Routine::Select, [conditions, choices, _]) if conditions != choices => {
                return Err(error!(Syntax, "`select` has {conditions} conditions, but {choices} choices").at(span));
            }
            (Routine::Select, [.., 0]) => {
                operands.push(self.push(Form::Literal(Weak::Int(0)), &[], span)?);
                given.push("default");
            }
            _ => {}
        }
        self.push(Form::Routine(Box::new(RoutineCall { routine, given, word: *word })), &operands, span)
    }
}
