//! The bounded kind of cache that plans and loops are kept in. What it evicts lives on while anyone holds it.

use std::hash::Hash;

use quick_cache::{Equivalent, OptionsBuilder, Weighter};
use rustc_hash::FxBuildHasher;

use super::{Once, hold_off_forks};

/// What an entry weighs before its nodes are counted: a page or two.
const ENTRY_WEIGHT: u64 = 256;
/// How many small entries a cache holds.
const ENTRIES: usize = 1024;
const CAPACITY: u64 = ENTRY_WEIGHT * ENTRIES as u64;

/// A value that tells how large it is.
pub(crate) trait Weigh {
    /// How many nodes or terms the entry holds.
    fn nodes(&self) -> usize;
}

/// A value with the weight that it had when it was inserted. The cache must get the same answer when it removes it.
#[derive(Clone)]
struct Weighed<V>(V, u64);

#[derive(Clone)]
struct ByNodes;

impl<K, V> Weighter<K, Weighed<V>> for ByNodes {
    fn weight(&self, _: &K, Weighed(_, weight): &Weighed<V>) -> u64 {
        *weight
    }
}

type Entries<K, V> = quick_cache::sync::Cache<K, Weighed<V>, ByNodes, FxBuildHasher>;

pub(crate) struct Cache<K, V>(Once<Entries<K, V>>);

impl<K: Eq + Hash, V: Weigh + Clone> Cache<K, V> {
    pub const fn new() -> Self {
        Self(Once::new())
    }

    #[inline]
    pub fn get(&self, key: &(impl Equivalent<K> + Hash)) -> Option<V> {
        let _no_fork = hold_off_forks();
        self.entries().get(key).map(|Weighed(value, _)| value)
    }

    /// Inserting a value again weighs it again.
    pub fn insert(&self, key: K, value: V) {
        let _no_fork = hold_off_forks();
        // An entry that outweighed the cache would be refused, and made again at each use.
        let weight = (ENTRY_WEIGHT + value.nodes() as u64).min(CAPACITY / 2);
        self.entries().insert(key, Weighed(value, weight));
    }

    fn entries(&self) -> &Entries<K, V> {
        self.0.get_or_init(|| {
            let mut options = OptionsBuilder::new();
            // With one shard, the longest program fits.
            options.shards(1).estimated_items_capacity(ENTRIES).weight_capacity(CAPACITY);
            let options = options.build().unwrap_or_else(|_| unreachable!("both capacities are set"));
            Entries::with_options(options, ByNodes, FxBuildHasher, Default::default())
        })
    }
}
