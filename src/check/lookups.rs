//! What a lookup means, for the reference evaluator.

use crate::eval::evaluate;
use crate::expr::{DType, Op, Scalar};
use crate::graph::Lookup;

pub(super) fn look_up(lookup: Lookup, table: &[Scalar], dtype: DType, value: Scalar) -> Scalar {
    let holds = |op, a, b| evaluate(op, &[a, b]).to_bits() != 0;
    let is_less = |a: Scalar, b: Scalar| match [a, b].map(|side| side.word() as i64) {
        [a, b] if dtype.is_time() => a != i64::MIN && (a < b || b == i64::MIN),
        _ => holds(Op::Lt, a, b) || b.is_nan() && !a.is_nan(),
    };
    match lookup {
        Lookup::Take => {
            let position = if value.to_int() < 0 { value.to_int() + table.len() as i128 } else { value.to_int() };
            // A check refuses the call if there is none.
            let element = usize::try_from(position).ok().and_then(|position| table.get(position));
            element.copied().unwrap_or(Scalar::from_word(dtype, 0))
        }
        Lookup::Member => table.iter().any(|&member| holds(Op::Equal, member, value)).into(),
        Lookup::Search { is_right } => {
            let comes_before = |&entry: &Scalar| if is_right { !is_less(value, entry) } else { is_less(entry, value) };
            // These probes, and no others, fix the answer for a table that isn't sorted.
            let longer = |count: usize, bit: usize| match table.get(count + (1 << bit) - 1).is_some_and(comes_before) {
                true => count + (1 << bit),
                false => count,
            };
            ((0..31).rev().fold(0, longer) as i64).into()
        }
    }
}
