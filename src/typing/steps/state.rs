//! A state as real *fields*. A complex number is two, and a date or a duration is its ticks.

use crate::error::Result;
use crate::expr::{DType, Kind, Op};
use crate::graph::{Action, NodeId, Type};
use crate::typing::complex::parts;
use crate::typing::reals::Typer;
use crate::typing::time::{counted_in, ticks};
use crate::typing::values::convert;

/// The fields of some values, each in its own of the `dtypes`.
pub(in crate::typing) fn fields_of(typer: &mut Typer, values: &[NodeId], dtypes: &[DType]) -> Result<Vec<NodeId>> {
    let mut fields = Vec::new();
    for (&value, &dtype) in values.iter().zip(dtypes) {
        let value = convert(typer, value, dtype)?;
        match dtype.kind() {
            Kind::Complex => fields.extend(parts(typer, value)?),
            Kind::Date | Kind::Duration => fields.push(ticks(typer, value)?),
            Kind::Bool | Kind::Int | Kind::Float => fields.push(value),
        }
    }
    Ok(fields)
}

/// The values of these `dtypes` that some fields make.
pub(in crate::typing) fn whole(typer: &mut Typer, fields: &[NodeId], dtypes: &[DType]) -> Result<Vec<NodeId>> {
    let mut fields = fields.iter().copied();
    let mut next = || fields.next().unwrap_or_else(|| unreachable!("a field is lacking"));
    let value = |&dtype: &DType| match dtype.kind() {
        Kind::Complex => Ok(typer.graph.op(Op::Complex, &[next(), next()])),
        Kind::Date | Kind::Duration => counted_in(typer, next(), dtype),
        Kind::Bool | Kind::Int | Kind::Float => Ok(next()),
    };
    dtypes.iter().map(value).collect()
}

/// Makes the nodes that stand for a step's parameters while it is typed.
#[derive(Default)]
pub(in crate::typing) struct Parameters {
    count: usize,
}

impl Parameters {
    /// A new parameter with the dtype of each field.
    pub fn like(&mut self, typer: &mut Typer, fields: &[NodeId]) -> Vec<NodeId> {
        fields.iter().map(|&field| self.of(typer, typer.ty(field).dtype())).collect()
    }

    pub fn of(&mut self, typer: &mut Typer, dtype: DType) -> NodeId {
        self.count += 1;
        typer.graph.add(Action::Parameter(self.count), &[], Type::Strong(dtype))
    }
}

/// The real fields of a state, while its step is put together. Each list has an item for each field.
pub(in crate::typing) struct Fields {
    pub parameters: Parameters,
    /// What stands for the field in the step.
    pub state: Vec<NodeId>,
    /// The field's value before any step.
    pub starts: Vec<NodeId>,
    /// The field's value after a step.
    pub next: Vec<NodeId>,
}

impl Fields {
    /// Adds a field that says whether a bool has held at any step, and returns what stands for it.
    pub fn add_flag(&mut self, typer: &mut Typer, holds: NodeId) -> NodeId {
        let has_held = self.parameters.of(typer, DType::Bool);
        self.state.push(has_held);
        self.starts.push(typer.graph.constant(false.into()));
        self.next.push(typer.graph.op(Op::Or, &[has_held, holds]));
        has_held
    }
}
