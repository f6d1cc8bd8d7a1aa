//! Names for the values that a program is cut at.

use rustc_hash::FxHashSet;

/// Gives names that keep clear of those that are taken.
pub(super) struct Names {
    taken: FxHashSet<String>,
    count: usize,
}

impl Names {
    pub fn new<'a>(taken: impl Iterator<Item = &'a str>) -> Self {
        Self { taken: taken.map(String::from).collect(), count: 0 }
    }

    pub fn fresh(&mut self) -> String {
        loop {
            self.count += 1;
            let name = format!("step{}", self.count);
            if !self.taken.contains(&name) {
                return name;
            }
        }
    }
}
