//! How wide a loop's vectors are.

/// Cranelift makes 128-bit code. Any other width comes from the widening pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Width {
    Bits128,
    Bits256,
    Bits512,
}

impl Width {
    /// Widest first.
    pub const ALL: [Self; 3] = [Self::Bits512, Self::Bits256, Self::Bits128];

    pub const fn bytes(self) -> usize {
        match self {
            Self::Bits128 => 16,
            Self::Bits256 => 32,
            Self::Bits512 => 64,
        }
    }

    pub fn bits(self) -> u32 {
        8 * self.bytes() as u32
    }

    /// How many of Cranelift's vectors make one of this width.
    pub(super) fn scale(self) -> usize {
        self.bytes() / Self::Bits128.bytes()
    }
}
