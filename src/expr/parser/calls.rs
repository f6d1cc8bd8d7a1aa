//! Reads function calls, keyword arguments and attributes.

use std::sync::Arc;

use cranelift_entity::PrimaryMap;

use super::state::{Operand, Parser};
use crate::error::{Error, Result, Span, error};
use crate::expr::functions::Binder;
use crate::expr::lexer::Token;
use crate::expr::suggestions::instead_of;
use crate::expr::{
    Argument, Builtin, Call, Callee, DType, Form, LOOSE_TYPE_NAMES, Parameter, Program, Role, TermId, TimeUnit, Weak,
};

impl<'a> Parser<'a> {
    pub(super) fn name_or_call(&mut self) -> Result<Operand> {
        let from_numpy = self.skip_namespace();
        match (self.peek(0), self.peek(1)) {
            (Token::Name("scipy"), Token::Symbol(".")) if self.peek(2) == Token::Name("special") => self.scipy_call(),
            (Token::Name(name), Token::Symbol("(")) if !from_numpy && self.is_defined(name) => self.defined_call(name),
            (Token::Name(name @ ("Const" | "ConstHalf")), Token::Symbol("(")) => self.constant(name == "ConstHalf"),
            (Token::Name("datetime64"), Token::Symbol("(")) => self.time_call(DType::Date(TimeUnit::Generic)),
            (Token::Name("timedelta64"), Token::Symbol("(")) => self.time_call(DType::Duration(TimeUnit::Generic)),
            (Token::Name(name), Token::Symbol("(")) => self.call(name, None).inspect(|call| {
                let term = &mut self.program.terms[call.id];
                term.is_numpys = from_numpy && !matches!(term.form, Form::Cast(_));
            }),
            (Token::Name(name), Token::Symbol(".")) if self.peek(2) == Token::Name("accumulate") => {
                self.accumulate(name)
            }
            (Token::Name(name), _) if from_numpy => self.numpy_constant(name),
            (Token::Name(name), _) => self.variable(name),
            _ => Err(self.unexpected("a name")),
        }
    }

    /// Reads a call such as `scipy.special.expit(x)`, which is never one of the text's own functions.
    #[inline(never)]
    fn scipy_call(&mut self) -> Result<Operand> {
        self.advance(3);
        self.expect(".")?;
        let Token::Name(name) = self.peek(0) else { return Err(self.unexpected("a function's name")) };
        self.call(name, None)
    }

    /// Reads a call such as `maximum.accumulate(x)`.
    #[inline(never)]
    fn accumulate(&mut self, pairwise: &str) -> Result<Operand> {
        let start = self.span();
        let name = format!("{pairwise}.accumulate");
        let mut binder = Box::new(Binder::new(&name, self.dialect).map_err(|error| error.at(start))?);
        self.check_reach(binder.callee().row().reach, start)?;
        self.advance(3);
        self.bracketed(&mut |parser| parser.argument(&mut binder))?;
        self.finish_call(binder, start.to(self.taken()))
    }

    /// Skips `np.`, `numpy.` and C++ namespaces. Returns whether it was NumPy's.
    fn skip_namespace(&mut self) -> bool {
        while let (Token::Name(_), Token::Symbol("::"), false) = (self.peek(0), self.peek(1), self.in_subscript) {
            self.advance(2);
        }
        let from_numpy = matches!((self.peek(0), self.peek(1)), (Token::Name("np" | "numpy"), Token::Symbol(".")));
        self.advance(if from_numpy { 2 } else { 0 });
        from_numpy
    }

    #[inline(never)]
    fn numpy_constant(&mut self, name: &str) -> Result<Operand> {
        let value = if name == "e" { Some(std::f64::consts::E) } else { Program::constant_named(name) };
        let unknown = || match instead_of(name) {
            Some(help) => error!(Name, "`np.{name}` isn't supported").with_help(help),
            None => error!(Name, "unknown constant `np.{name}`").with_help("there are `pi`, `e`, `nan` and `inf`"),
        };
        let value = value.ok_or_else(|| unknown().at(self.span()))?;
        self.literal(Weak::Float(value))
    }

    #[inline(never)]
    fn constant(&mut self, half: bool) -> Result<Operand> {
        let start = self.span();
        self.advance(2);
        let negative = !self.eat("+") && self.eat("-");
        let value = match self.peek(0) {
            Token::Number(value @ (Weak::Int(_) | Weak::Float(_)), _) => value,
            Token::Name("nan" | "NAN") => Weak::Float(f64::NAN),
            Token::Name("inf" | "INFINITY") => Weak::Float(f64::INFINITY),
            Token::Name(name @ ("true" | "True" | "false" | "False")) if !negative => Weak::Bool(name.ends_with("rue")),
            _ => return Err(self.unexpected("a number")),
        };
        self.advance(1);
        self.expect(")")?;
        let value = match if half { Weak::Float(value.to_f64()) } else { value } {
            Weak::Int(value) if negative => Weak::Int(-value),
            Weak::Float(value) if negative => Weak::Float(-value),
            value => value,
        };
        self.push(Form::Literal(value), &[], start.to(self.taken()))
    }

    /// Reads the attributes and subscripts that follow a value.
    pub(super) fn attributes(&mut self, mut operand: Operand) -> Result<Operand> {
        loop {
            operand = match self.peek(0) {
                Token::Symbol("[") if operand.tuple.is_some() => self.item(operand),
                Token::Symbol("[") => self.subscript(operand),
                _ if !self.eat(".") => return Ok(operand),
                _ if self.peek(0) == Token::Name("astype") => self.call("astype", Some(operand)),
                _ => self.part(operand),
            }?;
        }
    }

    #[inline(never)]
    fn part(&mut self, operand: Operand) -> Result<Operand> {
        let form = match self.peek(0) {
            Token::Name("real") => Form::Builtin(Builtin::Real),
            Token::Name("imag") => Form::Builtin(Builtin::Imag),
            Token::Name("T") => Form::Transpose,
            Token::Name(name) => {
                let help = match Callee::named(name).is_ok() {
                    true => format!("call it as a function: `{name}(…)`"),
                    false => instead_of(name).unwrap_or("there are `astype`, `real`, `imag` and `T`").into(),
                };
                return Err(error!(Syntax, "unknown attribute `{name}`").at(self.span()).with_help(help));
            }
            _ => return Err(self.unexpected("an attribute")),
        };
        self.advance(1);
        self.push(form, &[operand], self.taken())
    }

    /// Calls nest as deep as brackets may, so the steps that don't recurse are kept out of this frame.
    fn call(&mut self, name: &'a str, receiver: Option<Operand>) -> Result<Operand> {
        let start = self.span();
        let mut binder = self.start_call(name, receiver)?;
        self.bracketed(&mut |parser| parser.argument(&mut binder))?;
        self.finish_call(binder, start.to(self.taken()))
    }

    #[inline(never)]
    fn start_call(&mut self, name: &'a str, receiver: Option<Operand>) -> Result<Box<Binder<'a, Operand>>> {
        let mut binder = Binder::new(name, self.dialect).map_err(|error| match self.defining {
            Some(own) if own == name => error!(Name, "`{name}` can't call itself").at(self.span()),
            _ => error.at(self.span()),
        })?;
        self.check_reach(binder.callee().row().reach, self.span())?;
        self.advance(1);
        if let Some(receiver) = receiver {
            binder.start(None)?;
            binder.give_value(receiver);
        }
        Ok(Box::new(binder))
    }

    #[inline(never)]
    #[expect(clippy::boxed_local, reason = "it keeps the binder out of the frame that recurses")]
    fn finish_call(&mut self, binder: Box<Binder<'_, Operand>>, span: Span) -> Result<Operand> {
        let (form, operands) = binder.finish().map_err(|error| error.at(span))?;
        if let Some(program) = form.spelled_out()? {
            return self.splice(&program, operands[0], span);
        }
        match form {
            Form::Call(call) if call.parts() > 1 => {
                let part = |part| Ok(self.push(Call::clone(&call).for_part(part).into(), &operands, span)?.id);
                let items = (0..call.parts()).map(part).collect::<Result<_>>()?;
                Ok(self.tuple_of(items, span))
            }
            _ => self.push(form, &operands, span),
        }
    }

    /// Adds the terms of a program, with the `operand` for its only placeholder.
    fn splice(&mut self, program: &Program, operand: Operand, span: Span) -> Result<Operand> {
        let mut copies = PrimaryMap::<TermId, Operand>::new();
        for term in program.terms.values() {
            let operands: Vec<_> = term.operands.iter().map(|&id| copies[id]).collect();
            let is_operand = matches!(term.form, Form::Placeholder(_));
            copies.push(if is_operand { operand } else { self.push(term.form.clone(), &operands, span)? });
        }
        Ok(copies[program.outputs[0]])
    }

    fn argument(&mut self, binder: &mut Binder<'_, Operand>) -> Result<()> {
        let Some(parameter) = self.parameter(binder)? else { return Ok(()) };
        match parameter.role {
            Role::Table if self.peek(0) == Token::Symbol("(") && self.at_tuple(&[",", ")"]) => {
                self.list().map(|list| binder.give_value(list))
            }
            Role::Paired | Role::Rest | Role::Table | Role::Single => {
                self.expression().map(|value| binder.give_value(value))
            }
            Role::List => self.bracketed(&mut |parser| parser.expression().map(|item| binder.give_value(item))),
            Role::Tuple | Role::Tables | Role::Ends | Role::Step => self.compound_argument(parameter.role, binder),
            Role::Axes | Role::Integer | Role::Flag | Role::DType | Role::Word(_) | Role::Combiner => {
                self.literal_argument(parameter.role, binder)
            }
        }
    }

    #[inline(never)]
    fn compound_argument(&mut self, role: Role, binder: &mut Binder<'_, Operand>) -> Result<()> {
        if role == Role::Step {
            return self.step().map(|(step, captures)| binder.give_step(step, captures));
        }
        let values = match role {
            Role::Ends => self.ends(),
            Role::Tables => self.value_or_sequence(),
            _ => self.value_or_tuple(),
        }?;
        values.into_iter().for_each(|value| binder.give_value(value));
        Ok(())
    }

    /// Reads any keyword, and finds the parameter that the next argument is for. It takes an argument that is `None`, and
    /// then gives no parameter.
    #[inline(never)]
    fn parameter(&mut self, binder: &mut Binder<'_, Operand>) -> Result<Option<&'static Parameter>> {
        let keyword =
            if let (Token::Name(name), Token::Symbol("=")) = (self.peek(0), self.peek(1)) { Some(name) } else { None };
        let parameter = binder.start(keyword).map_err(|error| error.at(self.span()))?;
        self.advance(if keyword.is_some() { 2 } else { 0 });
        let is_none = self.peek(0) == Token::Name("None") && !parameter.is_required();
        self.advance(is_none.into());
        Ok((!is_none).then_some(parameter))
    }

    #[inline(never)]
    fn literal_argument(&mut self, role: Role, binder: &mut Binder<'_, Operand>) -> Result<()> {
        let literal = match role {
            Role::Axes if self.at_names() => Argument::Dimensions(self.one_or_several(Self::dimension)?),
            Role::Axes => Argument::Axes(self.one_or_several(Self::integer)?),
            Role::Integer => Argument::Integer(self.integer()?),
            Role::Flag => Argument::Flag(self.flag()?),
            Role::DType => Argument::DType(self.dtype(binder.name() == "Cast")?),
            Role::Word(words) => Argument::Word(self.word(words)?),
            Role::Combiner => Argument::Combiner(Arc::new(self.combiner()?)),
            Role::Paired
            | Role::List
            | Role::Rest
            | Role::Table
            | Role::Tables
            | Role::Single
            | Role::Tuple
            | Role::Ends
            | Role::Step => {
                unreachable!("{role:?} is no literal")
            }
        };
        binder.give_literal(literal);
        Ok(())
    }

    /// Whether a text in quotes comes next, perhaps after a bracket.
    fn at_names(&self) -> bool {
        matches!((self.peek(0), self.peek(1)), (Token::Quoted(_), _) | (Token::Symbol("(" | "["), Token::Quoted(_)))
    }

    fn one_or_several<T>(&mut self, read: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if !matches!(self.peek(0), Token::Symbol("(" | "[")) {
            return Ok(vec![read(self)?]);
        }
        let mut items = Vec::new();
        self.bracketed(&mut |parser| read(parser).map(|item| items.push(item)))?;
        Ok(items)
    }

    fn dimension(&mut self) -> Result<Box<str>> {
        let Token::Quoted(name) = self.peek(0) else { return Err(self.unexpected("a dimension's name in quotes")) };
        self.advance(1);
        Ok(name.into())
    }

    fn flag(&mut self) -> Result<bool> {
        let flag = match self.peek(0) {
            Token::Name("True") | Token::Number(Weak::Int(1), "") => true,
            Token::Name("False") | Token::Number(Weak::Int(0), "") => false,
            _ => return Err(self.unexpected("`True` or `False`")),
        };
        self.advance(1);
        Ok(flag)
    }

    fn word(&mut self, words: &[&'static str]) -> Result<&'static str> {
        let word = words.iter().copied().find(|&word| self.peek(0) == Token::Quoted(word));
        let word = word.ok_or_else(|| error!(Syntax, "expected one of '{}'", words.join("', '")).at(self.span()))?;
        self.advance(1);
        Ok(word)
    }

    fn integer(&mut self) -> Result<i64> {
        let sign = if !self.eat("+") && self.eat("-") { -1 } else { 1 };
        let Token::Number(Weak::Int(value), "") = self.peek(0) else {
            return Err(self.unexpected("a literal integer"));
        };
        self.advance(1);
        Ok(sign * i64::try_from(value).unwrap_or(i64::MAX))
    }

    fn dtype(&mut self, in_cast: bool) -> Result<DType> {
        let from_numpy = self.skip_namespace();
        let (name, known) = match self.peek(0) {
            Token::Quoted(name) => (name, DType::from_numpy_code(name)),
            Token::Name(name) if from_numpy => (name, DType::from_numpy_word(name)),
            Token::Name(name) => (name, None),
            _ => return Err(self.unexpected("a dtype")),
        };
        self.advance(1);
        let known = known.or_else(|| match in_cast {
            true => DType::from_poplibs_name(name),
            false => LOOSE_TYPE_NAMES.iter().find(|(loose, _)| *loose == name).map(|&(_, dtype)| dtype),
        });
        let explained = |error: Error| match DType::from_numpy_code(name) {
            Some(dtype) => error.with_help(format!("NumPy's `{name}` is `{dtype}` here, or `'{name}'` in quotes")),
            None => error,
        };
        known.map_or_else(|| name.parse(), Ok).map_err(|error| explained(error).at(self.taken()))
    }
}
