//! Which input each of a program's names and placeholders stands for.

use rustc_hash::FxHashMap;

use crate::error::{Error, Result, counted, error};
use crate::expr::{Form, Program, Term, did_you_mean, looks_like_placeholder, normal_name};
use crate::graph::InputType;
use crate::limits;

pub(super) struct Binding<'a> {
    by_name: FxHashMap<&'a str, usize>,
    /// What the program calls each input.
    pub labels: Vec<String>,
    /// How many are the caller's.
    pub count: usize,
}

impl<'a> Binding<'a> {
    pub fn new(program: &'a Program, inputs: &'a [InputType]) -> Result<Self> {
        let (inputs, measured) = inputs.split_at(inputs.partition_point(|input| !input.annotation().is_measured));
        limits::INPUTS.check(inputs.len())?;
        let labels = (1..).zip(inputs).map(|(k, input)| input.name().map_or_else(|| format!("_{k}"), String::from));
        let mut binding = Self { by_name: FxHashMap::default(), labels: labels.collect(), count: inputs.len() };
        for (index, input) in inputs.iter().enumerate() {
            if input.rank > limits::AXES.most {
                let label = &binding.labels[index];
                let most = limits::AXES.most;
                return Err(error!(Limit, "`{label}` has {} axes, past the limit of {most} axes", input.rank));
            }
            if let Some(name) = input.name().filter(|name| binding.by_name.insert(name, index).is_some()) {
                return Err(error!(Name, "the name `{name}` is given twice"));
            }
        }
        let mut spare: Vec<_> = inputs.iter().map(|input| input.name.is_none()).collect();
        for term in program.terms.values() {
            if let Form::Placeholder(index) = term.form {
                spare[binding.placeholder(index).map_err(|error| error.at(term.span))?] = false;
            }
        }
        let mut spare = (0..inputs.len()).filter(|&index| spare[index]);
        for (name, term) in program.names() {
            if binding.by_name.contains_key(name) || Program::constant_named(name).is_some() {
                continue;
            }
            let normal = normal_name(name).and_then(|normal| binding.name(&normal));
            if let Some(index) = normal.filter(|&index| inputs[index].name.is_some()) {
                binding.by_name.insert(name, index);
                continue;
            }
            let index = spare.next().filter(|_| !looks_like_placeholder(name));
            let index = index.ok_or_else(|| unknown(name, term, inputs))?;
            binding.by_name.insert(name, index);
            binding.labels[index] = name.into();
        }
        binding.labels.extend((1..=measured.len()).map(|number| format!("measured.{number}")));
        Ok(binding)
    }

    fn name(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    /// The input that a term stands for, if it is a variable.
    pub fn input_of(&self, form: &Form) -> Result<Option<usize>> {
        match form {
            Form::Placeholder(index) => self.placeholder(*index).map(Some),
            Form::Name(name) => Ok(self.name(name)),
            _ => Ok(None),
        }
    }

    /// A mapping may carry `_2` as a name, which then outranks the position.
    fn placeholder(&self, index: usize) -> Result<usize> {
        let (number, count) = (index as u128 + 1, self.count);
        let named = if self.by_name.is_empty() { None } else { self.name(&format!("_{number}")) };
        let lacking = || error!(Name, "`_{number}` has no input: the call has {}", counted(count, "input"));
        named.or((index < count).then_some(index)).ok_or_else(lacking)
    }
}

fn unknown(name: &str, term: &Term, inputs: &[InputType]) -> Error {
    let names = || inputs.iter().filter_map(InputType::name);
    let help = match name {
        "e" => "for the constant, write `np.e`".into(),
        _ if looks_like_placeholder(name) => "placeholders count from 1: `_1`, `_2`, …".into(),
        _ => did_you_mean(name, names()).unwrap_or_else(|| match names().take(8).collect::<Vec<_>>() {
            known if known.is_empty() => format!("give it an input; the call has {}", counted(inputs.len(), "input")),
            known => format!("the inputs' names include {}", known.join(", ")),
        }),
    };
    error!(Name, "unknown name `{name}`").at(term.span).with_help(help)
}
