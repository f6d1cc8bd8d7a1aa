//! The one backward pass that finds what some outputs need, in a program, a graph or a body.

use cranelift_entity::{EntityRef, SecondaryMap};

/// Whether each of the `ids` is one of the `roots`, or leads to one. Each must come after its `operands`.
pub(crate) fn needed<'a, Id: EntityRef + 'a>(
    ids: impl DoubleEndedIterator<Item = Id>,
    roots: impl IntoIterator<Item = Id>,
    operands: impl Fn(Id) -> &'a [Id],
) -> SecondaryMap<Id, bool> {
    let mut is_needed = SecondaryMap::new();
    roots.into_iter().for_each(|root| is_needed[root] = true);
    for id in ids.rev() {
        if is_needed[id] {
            operands(id).iter().for_each(|&operand| is_needed[operand] = true);
        }
    }
    is_needed
}
