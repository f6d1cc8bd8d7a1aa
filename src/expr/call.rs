//! Reads the arguments of a call by their parameters' names, and makes calls that no text spells.

use std::ops::Range;

use super::{Argument, Call, Callee, Counting, DType, Lambda, Parameter, Program, Reduction, Role, Routine, Series};

impl Call {
    /// The call that has one value for each required parameter that takes values.
    pub fn new(callee: Callee) -> Self {
        let argument = |parameter: &Parameter| {
            let takes_values = !matches!(parameter.role, Role::Combiner | Role::Step);
            (parameter.is_required() && takes_values).then_some(Argument::Values(1))
        };
        Self { callee, arguments: callee.row().parameters.iter().map(argument).collect(), part: 0 }
    }

    pub fn of_routine(routine: Routine) -> Self {
        Self::new(Callee::Routine(routine))
    }

    pub fn of_reduction(reduction: Reduction) -> Self {
        Self::new(Callee::Reduction(reduction))
    }

    /// The call with another argument for the parameter `name`, or with none. Only `None` is taken for one that it lacks.
    #[must_use]
    pub fn with(mut self, name: &str, argument: impl Into<Option<Argument>>) -> Self {
        let argument = argument.into();
        match self.callee.row().parameters.iter().position(|parameter| parameter.name == name) {
            Some(position) => self.arguments[position] = argument,
            None => assert!(argument.is_none(), "`{}` has no parameter `{name}`", self.name()),
        }
        self
    }

    pub fn name(&self) -> &'static str {
        self.callee.row().names[0]
    }

    /// Each parameter that was given, its argument, and which of the term's operands are its values.
    pub fn given(&self) -> impl Iterator<Item = (&'static Parameter, &Argument, Range<usize>)> {
        let mut end = 0;
        self.callee.row().parameters.iter().zip(&self.arguments).filter_map(move |(parameter, argument)| {
            let start = end;
            end += match argument {
                Some(Argument::Values(count)) => *count,
                Some(Argument::Step(step)) => step.reads_as_table.len(),
                _ => 0,
            };
            Some((parameter, argument.as_ref()?, start..end))
        })
    }

    pub(super) fn argument(&self, name: &str) -> Option<&Argument> {
        self.given().find(|(parameter, ..)| parameter.name == name).map(|(_, argument, _)| argument)
    }

    /// Picks the values of a parameter out of the term's operands. One that wasn't given has none.
    pub fn values<'a, T>(&self, name: &str, operands: &'a [T]) -> &'a [T] {
        self.given().find(|(parameter, ..)| parameter.name == name).map_or(&[], |(.., own)| &operands[own])
    }

    pub fn value<T: Copy>(&self, name: &str, operands: &[T]) -> Option<T> {
        self.values(name, operands).first().copied()
    }

    pub fn integer(&self, name: &str) -> Option<i64> {
        if let Argument::Integer(value) = self.argument(name)? { Some(*value) } else { None }
    }

    pub fn word(&self, name: &str) -> Option<&'static str> {
        if let Argument::Word(word) = self.argument(name)? { Some(word) } else { None }
    }

    /// `None` is every axis.
    pub fn axes(&self) -> Option<&[i64]> {
        self.given()
            .find_map(|(_, argument, _)| if let Argument::Axes(axes) = argument { Some(&axes[..]) } else { None })
    }

    /// The axes, if they are given by name. The typer turns those into numbers before it asks for [`axes`](Self::axes).
    pub fn dimensions(&self) -> Option<&[Box<str>]> {
        self.given().find_map(|(_, argument, _)| match argument {
            Argument::Dimensions(names) => Some(&names[..]),
            _ => None,
        })
    }

    /// The call along other axes.
    #[must_use]
    pub fn along(self, axes: Vec<i64>) -> Self {
        let parameter = self.callee.row().parameters.iter().find(|parameter| parameter.role == Role::Axes);
        self.with(parameter.map_or("axis", |parameter| parameter.name), Argument::Axes(axes))
    }

    pub fn keepdims(&self) -> bool {
        self.flag("keepdims")
    }

    pub fn flag(&self, name: &str) -> bool {
        self.argument(name) == Some(&Argument::Flag(true))
    }

    /// The reduction with a value for each of `where`, `by` and `groups`.
    #[must_use]
    pub fn by_keys(self) -> Self {
        ["where", "by", "groups"].iter().fold(self, |call, name| call.with(name, Argument::Values(1)))
    }

    /// Whether it is a reduction by keys.
    pub fn has_keys(&self) -> bool {
        self.argument("by").is_some()
    }

    pub fn dtype(&self) -> Option<DType> {
        if let Argument::DType(dtype) = self.argument("dtype")? { Some(*dtype) } else { None }
    }

    /// The `lambda` that is given for a parameter. Its [`values`](Self::values) are its captures.
    pub fn step(&self, name: &str) -> Option<&Lambda> {
        if let Argument::Step(step) = self.argument(name)? { Some(step) } else { None }
    }

    pub fn steps(&self) -> impl Iterator<Item = &Lambda> {
        self.given().filter_map(|(parameter, ..)| self.step(parameter.name))
    }

    /// How many items the function gives. With more than one, it gives a tuple.
    pub fn parts(&self) -> usize {
        match self.callee {
            Callee::Series(Series::Scan) => self.steps().map(|step| step.body.outputs.len()).sum(),
            Callee::Routine(Routine::Iterate) => self.step("step").map_or(1, |step| step.body.outputs.len()),
            Callee::Counting(Counting::Histogram) => 2,
            Callee::Counting(Counting::Histogram2d) => 3,
            _ => 1,
        }
    }

    /// The call that stands for another item of its tuple.
    #[must_use]
    pub fn for_part(self, part: usize) -> Self {
        Self { part, ..self }
    }

    pub fn combiner(&self) -> Option<&Program> {
        if let Argument::Combiner(combiner) = self.argument("combiner")? { Some(combiner) } else { None }
    }
}
