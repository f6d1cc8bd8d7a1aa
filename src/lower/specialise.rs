//! Changes to a body that one variant of its loop allows. None changes a bit of a result.

use std::borrow::Cow;

use super::{Exponents, Mode, Variant};
use crate::expr::{DType, Op, Scalar};
use crate::graph::{Action, Body, BodyId, Fold, Type};

/// The most values that one lane may fold along a row, since a count may be kept in a byte.
pub(crate) const DEEPEST_LANE: usize = 255;

/// The first few nodes that are the exponent of a power and are an argument, or a cast of one, each with that argument.
pub(crate) fn exponents(body: &Body) -> Vec<(BodyId, usize)> {
    let mut found = Vec::new();
    for power in body.nodes.values().filter(|node| matches!(node.action, Action::Op(Op::Power | Op::ScalarPower))) {
        let id = power.operands[1];
        let exponent = &body.nodes[power.operands[1]];
        let source = if exponent.action == Action::Cast { &body.nodes[exponent.operands[0]] } else { exponent };
        if let Action::Input(argument) = source.action
            && found.len() < Exponents::MOST
            && !found.contains(&(id, argument))
        {
            found.push((id, argument));
        }
    }
    found
}

/// The arguments stay as they are. A fold along rows may get a narrower dtype.
pub(super) fn specialise(original: &Body, variant: Variant) -> Cow<'_, Body> {
    let mut body = Cow::Borrowed(original);
    for ((id, _), value) in exponents(original).into_iter().zip(variant.exponents.values()) {
        let Some(value) = value else { continue };
        let node = &mut body.to_mut().nodes[id];
        (node.action, node.operands) = (Action::Const(Scalar::from_f64(node.dtype(), value)), Default::default());
    }
    for &sum in original.outputs.iter().filter(|_| variant.mode == Mode::AlongRows) {
        let Some((cast, dtype)) = narrower_sum(&body, sum) else { continue };
        let nodes = &mut body.to_mut().nodes;
        (nodes[cast].ty, nodes[sum].ty) = (Type::Strong(dtype), Type::Strong(dtype));
        nodes[sum].action = Action::Fold(Fold::Op(Op::Add, Scalar::from_int(dtype, 0)));
    }
    body
}

/// If a sum widens bools or small integers for itself alone: that cast, and a narrower dtype that holds a lane's total.
fn narrower_sum(body: &Body, sum: BodyId) -> Option<(BodyId, DType)> {
    let node = &body.nodes[sum];
    let cast = *body.nodes[sum].operands.first()?;
    let is_sum = matches!(node.action, Action::Fold(Fold::Op(Op::Add, _)));
    if !is_sum || !node.dtype().is_int() || body.nodes[cast].action != Action::Cast {
        return None;
    }
    let dtype = match body.nodes[body.nodes[cast].operands[0]].dtype() {
        // A mask is as wide as what was compared, and is best counted as it is.
        DType::Bool => match body.nodes.values().take(cast.as_u32() as usize).map(|node| node.dtype().size()).max()? {
            1 => DType::U8,
            2 => DType::U16,
            4 => DType::U32,
            _ => return None,
        },
        DType::U8 => DType::U16,
        DType::I8 => DType::I16,
        DType::U16 => DType::U32,
        DType::I16 => DType::I32,
        _ => return None,
    };
    let is_shared = body.nodes.values().filter(|user| user.operands.contains(&cast)).count() > 1;
    (dtype.size() < node.dtype().size() && !is_shared).then_some((cast, dtype))
}
