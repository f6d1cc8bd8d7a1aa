//! Floats that start on a cache line, so that no row of them straddles two.

use std::ops::{Deref, DerefMut};

use crate::error::{Result, error};
use crate::process::CACHE_LINE;

pub(super) struct Floats {
    memory: Vec<f64>,
    first: usize,
}

impl Floats {
    /// Fails if memory runs out.
    pub fn zeros(count: usize) -> Result<Self> {
        let mut memory = Vec::<f64>::new();
        let room = count.saturating_add(CACHE_LINE / size_of::<f64>());
        memory.try_reserve_exact(room).map_err(|_| error!(Memory, "there is no memory for so long a window"))?;
        let first = memory.as_ptr().addr().wrapping_neg() % CACHE_LINE / size_of::<f64>();
        memory.resize(first + count, 0.0);
        Ok(Self { memory, first })
    }

    pub fn rows<const L: usize>(&mut self) -> &mut [[f64; L]] {
        self.as_chunks_mut().0
    }
}

impl Deref for Floats {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.memory[self.first..]
    }
}

impl DerefMut for Floats {
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.memory[self.first..]
    }
}
