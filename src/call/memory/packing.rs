//! Finds offsets for arrays that come and go, so that later ones reuse the room of earlier ones.

use std::collections::{BTreeMap, BTreeSet};

use crate::process::CACHE_LINE;

/// Each array gets the smallest hole that holds it. Neighbouring holes merge.
#[derive(Default)]
pub(super) struct Packing {
    /// The size of each hole, by its offset.
    holes: BTreeMap<usize, usize>,
    /// The size and the offset of each hole.
    by_size: BTreeSet<(usize, usize)>,
    /// The end of the last array that is live.
    end: usize,
    /// The furthest that any has reached. It saturates, and such a total is refused later.
    pub peak: usize,
}

/// Every array starts on a cache line.
fn padded(bytes: usize) -> usize {
    bytes.max(1).checked_next_multiple_of(CACHE_LINE).unwrap_or(usize::MAX)
}

impl Packing {
    /// Returns the offset.
    pub fn take(&mut self, bytes: usize) -> usize {
        let bytes = padded(bytes);
        let Some(&(size, offset)) = self.by_size.range((bytes, 0)..).next() else {
            let offset = self.end;
            self.end = offset.saturating_add(bytes);
            self.peak = self.peak.max(self.end);
            return offset;
        };
        self.remove_hole(offset);
        if size > bytes {
            self.add_hole(offset + bytes, size - bytes);
        }
        offset
    }

    pub fn give_back(&mut self, offset: usize, bytes: usize) {
        if self.peak == usize::MAX {
            return;
        }
        let mut start = offset;
        let mut end = offset + padded(bytes);
        end += self.remove_hole(end);
        if let Some((&before, _)) =
            self.holes.range(..start).next_back().filter(|&(before, size)| before + size == start)
        {
            self.remove_hole(before);
            start = before;
        }
        if end == self.end {
            self.end = start;
        } else {
            self.add_hole(start, end - start);
        }
    }

    fn add_hole(&mut self, offset: usize, size: usize) {
        self.holes.insert(offset, size);
        self.by_size.insert((size, offset));
    }

    /// Returns its size, or 0 if no hole starts there.
    fn remove_hole(&mut self, offset: usize) -> usize {
        let size = self.holes.remove(&offset).unwrap_or(0);
        self.by_size.remove(&(size, offset));
        size
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(0), ..Default::default() })]

        #[test]
        fn live_arrays_lie_apart_and_all_room_comes_back(steps in prop::collection::vec((0..700_usize, any::<bool>()), 0..80)) {
            let mut packing = Packing::default();
            let mut live = Vec::<(usize, usize)>::new();
            for (number, gives_back) in steps {
                if gives_back && !live.is_empty() {
                    let (offset, bytes) = live.swap_remove(number % live.len());
                    packing.give_back(offset, bytes);
                    continue;
                }
                let offset = packing.take(number);
                prop_assert!(offset % CACHE_LINE == 0 && offset + number <= packing.peak);
                prop_assert!(live.iter().all(|&(other, bytes)| other + bytes <= offset || offset + number <= other));
                live.push((offset, number));
            }
            live.into_iter().for_each(|(offset, bytes)| packing.give_back(offset, bytes));
            prop_assert_eq!((packing.end, packing.holes.len(), packing.by_size.len()), (0, 0, 0));
        }
    }
}
