//! What the emitter tells the widening pass: which instructions are carriers, and what is to replace each.

use std::ops::Range;

use iced_x86::Code;

/// The shape of the instruction that stands in for a substitute until this pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Carrier {
    Load,
    Store,
    Unary,
    Binary,
    Ternary,
    /// From a vector register to a scalar one.
    Scalar,
    /// From memory to one lane.
    Insert,
    /// A load that leaves nothing behind. It claims a register for the next gather, and names that one's table.
    Table,
    /// A ternary one, of the result, the positions and a spare register. It has this scale.
    Gather(u8),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Part {
    Whole,
    /// The lower half.
    Half,
    /// The lowest 128 bits.
    Low,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Substitute {
    pub carrier: Carrier,
    pub code: Code,
    /// How much of its register each operand is.
    pub parts: [Part; 3],
    pub immediate: Option<u8>,
}

/// The code that Cranelift made for one carrier. Moves and spills may lie in it too.
pub(crate) struct Tagged {
    pub bytes: Range<usize>,
    pub tag: usize,
    pub substitute: Substitute,
}
