//! The bounded kind of cache that kernels and loops are kept in. What it evicts lives on while anyone holds it.

use std::hash::Hash;

use quick_cache::{Equivalent, OptionsBuilder, Weighter};
use rustc_hash::FxBuildHasher;

use super::{Once, hold_off_forks};

/// What an entry weighs before its nodes are counted: a page or two.
const ENTRY_WEIGHT: u64 = 256;
/// How many small entries a cache holds.
const ENTRIES: usize = 1024;

/// A key that tells how large its entry is.
pub(crate) trait Weigh {
    /// How many nodes or terms the entry holds.
    fn nodes(&self) -> usize;
}

#[derive(Clone)]
struct ByNodes;

impl<K: Weigh, V> Weighter<K, V> for ByNodes {
    fn weight(&self, key: &K, _: &V) -> u64 {
        ENTRY_WEIGHT + key.nodes() as u64
    }
}

type Entries<K, V> = quick_cache::sync::Cache<K, V, ByNodes, FxBuildHasher>;

pub(crate) struct Cache<K, V>(Once<Entries<K, V>>);

impl<K: Weigh + Eq + Hash, V: Clone> Cache<K, V> {
    pub const fn new() -> Self {
        Self(Once::new())
    }

    #[inline]
    pub fn get(&self, key: &(impl Equivalent<K> + Hash)) -> Option<V> {
        let _no_fork = hold_off_forks();
        self.entries().get(key)
    }

    pub fn insert(&self, key: K, value: V) {
        let _no_fork = hold_off_forks();
        self.entries().insert(key, value);
    }

    fn entries(&self) -> &Entries<K, V> {
        self.0.get_or_init(|| {
            let mut options = OptionsBuilder::new();
            // With one shard, the longest program fits.
            options.shards(1).estimated_items_capacity(ENTRIES).weight_capacity(ENTRY_WEIGHT * ENTRIES as u64);
            let options = options.build().unwrap_or_else(|_| unreachable!("both capacities are set"));
            Entries::with_options(options, ByNodes, FxBuildHasher, Default::default())
        })
    }
}
