//! Joins pairs of bitwise steps into one, on machines that have any function of three bits as an instruction.

use cranelift_entity::SecondaryMap;
use smallvec::smallvec;

use super::prims::TruthTable;
use super::{Lanes, Phase, Prim, Value};

fn apply(prim: Prim, a: u8, b: u8) -> Option<u8> {
    match prim {
        Prim::And => Some(a & b),
        Prim::Or => Some(a | b),
        Prim::Xor => Some(a ^ b),
        Prim::AndNot => Some(a & !b),
        _ => None,
    }
}

/// `r | (x & sign)` is the commonest pair. Steps on masks stay apart, since those become steps on mask registers.
pub(super) fn join_bitwise_pairs(lanes: &mut Lanes) {
    let needed = lanes.needed();
    let mut uses = SecondaryMap::<Value, usize>::new();
    lanes.roots().for_each(|root| uses[root] += 1);
    let mut is_mask = SecondaryMap::<Value, bool>::new();
    for (value, step) in lanes.steps.iter().filter(|&(value, _)| needed[value]) {
        step.args.iter().for_each(|&arg| uses[arg] += 1);
        let is_mask_or_constant = |arg: &Value| is_mask[*arg] || matches!(lanes.steps[*arg].prim, Prim::Const(_));
        is_mask[value] = match step.prim {
            Prim::Compare(_) => true,
            Prim::And | Prim::Or | Prim::Xor | Prim::AndNot | Prim::Narrow(_) => {
                step.args.iter().all(is_mask_or_constant)
            }
            _ => false,
        };
    }

    let [a, b, c] = TruthTable::ARGUMENTS;
    for value in lanes.steps.keys().filter(|&value| needed[value]) {
        let outer = lanes.steps[value].clone();
        let joined = |side: usize| {
            let (&first, &other) = (outer.args.get(side)?, outer.args.get(1 - side)?);
            let inner = &lanes.steps[first];
            let inner_table = apply(inner.prim, a, b).filter(|_| uses[first] == 1 && inner.phase == Phase::Block)?;
            let table = if side == 0 { apply(outer.prim, inner_table, c) } else { apply(outer.prim, c, inner_table) }?;
            let args = smallvec![inner.args[0], inner.args[1], other];
            Some((Prim::Bitwise(TruthTable(table)), args))
                .filter(|_| ![first, other, inner.args[0], inner.args[1]].iter().any(|&arg| is_mask[arg]))
        };
        if let Some((prim, args)) = joined(0).or_else(|| joined(1)) {
            (lanes.steps[value].prim, lanes.steps[value].args) = (prim, args);
        }
    }
}
