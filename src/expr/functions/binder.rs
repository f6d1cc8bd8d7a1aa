//! Matches a call's arguments to its function's parameters, by Python's rules.

use std::sync::Arc;

use super::table::EXTREME_BY_POSITION;
use super::{Callee, Parameter, Passing, Reduction, Role, Routine};
use crate::error::{Error, Result, error};
use crate::expr::{Argument, Call, Dialect, Form, Lambda};

/// A call whose arguments are being given, one after another. `T` is however the caller holds a value.
pub(crate) struct Binder<'a, T> {
    /// The function's name, as it was written.
    name: &'a str,
    callee: Callee,
    parameters: &'static [Parameter],
    slots: Vec<Slot<T>>,
    /// The parameter that the latest argument is for.
    current: usize,
    has_keyword: bool,
}

enum Slot<T> {
    Empty,
    /// An argument that is `None` has no values.
    Values(Vec<T>),
    Literal(Argument),
    /// With the values that it reads from around it.
    Step(Arc<Lambda>, Vec<T>),
}

impl<'a, T> Binder<'a, T> {
    pub fn new(name: &'a str, dialect: Dialect) -> Result<Self> {
        let callee = Callee::named(name)?;
        // NumPy's own spelling of an extreme, and numexpr's reading of any, take the axis by position.
        let is_extreme = matches!(callee, Callee::Reduction(Reduction::Min | Reduction::Max));
        let takes_axis = is_extreme && (matches!(name, "amin" | "amax") || dialect == Dialect::Numexpr);
        let parameters = if takes_axis { EXTREME_BY_POSITION } else { callee.row().parameters };
        let slots = parameters.iter().map(|_| Slot::Empty).collect();
        Ok(Self { name, callee, parameters, slots, current: 0, has_keyword: false })
    }

    pub fn callee(&self) -> Callee {
        self.callee
    }

    pub fn name(&self) -> &'a str {
        self.name
    }

    /// Starts the next argument, and returns its parameter. Unless it is then given something, it is `None`.
    pub fn start(&mut self, keyword: Option<&str>) -> Result<&'static Parameter> {
        let position = match keyword {
            Some(keyword) => self.by_keyword(keyword)?,
            None if self.has_keyword => {
                return Err(error!(Syntax, "this argument needs a keyword, since an earlier one has one"));
            }
            None => self.by_position()?,
        };
        self.has_keyword |= keyword.is_some();
        self.current = position;
        if let Slot::Empty = self.slots[position] {
            self.slots[position] = Slot::Values(Vec::new());
        }
        Ok(&self.parameters[position])
    }

    /// Adds a value to the argument that was started.
    pub fn give_value(&mut self, value: T) {
        if let Slot::Values(values) = &mut self.slots[self.current] {
            values.push(value);
        }
    }

    pub fn give_literal(&mut self, literal: Argument) {
        self.slots[self.current] = Slot::Literal(literal);
    }

    pub fn give_step(&mut self, step: Lambda, captures: Vec<T>) {
        self.slots[self.current] = Slot::Step(Arc::new(step), captures);
    }

    /// The term's form and its operands, which are in the order of the parameters.
    pub fn finish(self) -> Result<(Form, Vec<T>)> {
        self.check()?;
        let mut operands = Vec::new();
        let argument = |(slot, parameter): (_, &Parameter)| match slot {
            Slot::Values(values) if !values.is_empty() => {
                let count = values.len();
                operands.extend(values);
                Some(Argument::Values(count))
            }
            // Where `None` isn't the default, it has to show.
            Slot::Values(_) if parameter.role == Role::Axes && self.callee.default_axis().is_some() => {
                Some(Argument::Axes(Vec::new()))
            }
            Slot::Empty | Slot::Values(_) => None,
            Slot::Step(step, captures) => {
                operands.extend(captures);
                Some(Argument::Step(step))
            }
            Slot::Literal(literal) => Some(literal),
        };
        let arguments = self.slots.into_iter().zip(self.parameters).map(argument).collect();
        let call = Call { callee: self.callee, arguments, part: 0 };
        let form = match self.callee {
            Callee::Builtin(builtin) => Form::Builtin(builtin),
            Callee::Convert(dtype) => Form::Cast(dtype),
            Callee::Astype => Form::Cast(call.dtype().unwrap_or_else(|| unreachable!("a dtype is required"))),
            Callee::Routine(_)
            | Callee::Reduction(_)
            | Callee::Shorthand(_)
            | Callee::Counting(_)
            | Callee::Series(_)
            | Callee::Joining(_)
            | Callee::Accumulate(_) => call.into(),
        };
        Ok((form, operands))
    }

    fn by_keyword(&self, keyword: &str) -> Result<usize> {
        let named =
            || self.parameters.iter().enumerate().filter(|(_, parameter)| parameter.passing != Passing::Operand);
        let found = named().find(|(_, parameter)| parameter.name == keyword || parameter.alias == Some(keyword));
        match found {
            Some((position, _)) if let Slot::Empty = self.slots[position] => Ok(position),
            Some((_, parameter)) => Err(error!(Syntax, "`{}` is given twice", parameter.name)),
            None => {
                let error = error!(Syntax, "`{}` has no argument `{keyword}`", self.name);
                let known: Vec<_> = named().map(|(_, parameter)| parameter.name).collect();
                Err(if known.is_empty() { error } else { error.with_help(format!("it takes {}", known.join(", "))) })
            }
        }
    }

    fn by_position(&self) -> Result<usize> {
        let is_open =
            |(slot, parameter): (&Slot<T>, &Parameter)| matches!(slot, Slot::Empty) || parameter.role == Role::Rest;
        let next = self.slots.iter().zip(self.parameters).position(is_open);
        next.filter(|&next| self.parameters[next].passing != Passing::Keyword).ok_or_else(|| self.too_many(next))
    }

    /// The error for an argument without a keyword, where the `next` parameter needs one or there is none.
    fn too_many(&self, next: Option<usize>) -> Error {
        let name = self.name;
        let pairwise = match (self.callee, next) {
            (Callee::Reduction(Reduction::Max), Some(1)) => "maximum",
            (Callee::Reduction(Reduction::Min), Some(1)) => "minimum",
            (_, Some(_)) => return error!(Syntax, "`{name}` takes its further arguments by keyword"),
            (_, None) => return error!(Syntax, "too many arguments for `{name}`"),
        };
        error!(Syntax, "`{name}` reduces one array, so a second argument is ambiguous")
            .with_help(format!("say `{pairwise}(a, b)` to compare two values, or `{name}(a, axis=…)` to reduce"))
    }

    fn check(&self) -> Result<()> {
        let name = self.name;
        let count = |slot: &Slot<T>| match slot {
            Slot::Empty => 0,
            Slot::Values(values) => values.len(),
            Slot::Literal(_) | Slot::Step(..) => 1,
        };
        let is_lacking =
            |&position: &usize| self.parameters[position].is_required() && count(&self.slots[position]) == 0;
        if let Some(position) = (0..self.slots.len()).find(is_lacking) {
            return Err(self.lacking(position));
        }
        match (self.callee, &self.slots[..]) {
            (Callee::Routine(Routine::Clip), [_, Slot::Empty, Slot::Empty]) => {
                Err(error!(Syntax, "`{name}` needs a bound"))
            }
            (Callee::Routine(Routine::Select), [conditions, choices, _]) if count(conditions) != count(choices) => {
                Err(error!(Syntax, "`{name}` has {} conditions, but {} choices", count(conditions), count(choices)))
            }
            _ => Ok(()),
        }
    }

    fn lacking(&self, position: usize) -> Error {
        let name = self.name;
        let parameter = &self.parameters[position];
        let operands = self.parameters.iter().filter(|parameter| parameter.passing == Passing::Operand).count();
        if position < operands {
            let plural = if operands == 1 { "" } else { "s" };
            error!(Syntax, "`{name}` takes {operands} operand{plural}, but has {position}")
        } else if parameter.role == Role::DType {
            error!(Syntax, "`{name}` needs a dtype")
        } else if parameter.role == Role::Combiner {
            error!(Syntax, "`{name}` needs a combiner, such as `lambda a, b: a + b`")
        } else if parameter.role == Role::Step {
            error!(Syntax, "`{name}` needs a step, which is a `lambda`")
        } else {
            error!(Syntax, "`{name}` needs a value for `{}`", parameter.name)
        }
    }
}
