//! Constant integers past 128 bits. A graph knows only the float nearest to one, so its digits are kept here.

use num_bigint::BigInt;
use num_traits::ToPrimitive;
use rustc_hash::FxHashMap;

use super::reals::Typer;
use crate::error::Result;
use crate::eval::{Exact, evaluate_huge};
use crate::expr::{Builtin, Form, Term, TermId, Weak};
use crate::graph::NodeId;

#[derive(Default)]
pub(super) struct HugeConstants(FxHashMap<TermId, BigInt>);

impl HugeConstants {
    /// The term's value, if it is a huge literal or arithmetic on constant integers that 128 bits may not hold.
    pub fn fold(&mut self, typer: &Typer, id: TermId, term: &Term, operands: &[NodeId]) -> Result<Option<Weak>> {
        let exact = match &term.form {
            Form::HugeLiteral(value) => Some(Exact::Integer(BigInt::clone(value))),
            Form::Builtin(builtin) | Form::BareBitwise(builtin) => self.apply(typer, *builtin, term, operands)?,
            _ => None,
        };
        Ok(exact.map(|exact| match exact {
            Exact::Other(value) => value,
            Exact::Integer(value) if let Some(small) = value.to_i128() => Weak::Int(small),
            Exact::Integer(value) => {
                let nearest = value.to_f64().unwrap_or(f64::NAN);
                self.0.insert(id, value);
                Weak::Huge(nearest)
            }
        }))
    }

    fn apply(&self, typer: &Typer, builtin: Builtin, term: &Term, operands: &[NodeId]) -> Result<Option<Exact>> {
        use Builtin::*;
        let may_overflow = matches!(builtin, Add | Sub | Mul | FloorDivide | Power | Shl | Neg | Abs | Square);
        if !may_overflow && !term.operands.iter().any(|operand| self.0.contains_key(operand)) {
            return Ok(None);
        }
        let digits = |(operand, &node)| match typer.as_literal(node)? {
            Weak::Huge(_) => self.0.get(operand).cloned(),
            Weak::Float(_) | Weak::Complex(..) => None,
            value => Some(value.to_int().into()),
        };
        match term.operands.iter().zip(operands).map(digits).collect::<Option<Vec<_>>>() {
            Some(values) => evaluate_huge(builtin, &values),
            None => Ok(None),
        }
    }
}
