//! The kind of cache that kernels, routines and parsed text are kept in.

use std::hash::Hash;
use std::sync::LazyLock;

use quick_cache::Weighter;
use quick_cache::sync::Cache;
use rustc_hash::FxBuildHasher;

pub(super) type Bounded<K, V> = LazyLock<Cache<K, V, BySize, FxBuildHasher>>;

/// Weighs a cache's entry as a page or two, plus its share of a long program.
#[derive(Clone)]
pub(super) struct BySize;

impl BySize {
    const ENTRY: u64 = 256;
    /// How many small entries a cache holds.
    const ENTRIES: usize = 1024;

    pub fn of(nodes: usize) -> u64 {
        Self::ENTRY + nodes as u64
    }

    /// It has one shard, so that the longest program fits.
    pub fn cache<K: Eq + Hash, V: Clone>() -> Cache<K, V, Self, FxBuildHasher>
    where
        Self: Weighter<K, V>,
    {
        let mut options = quick_cache::OptionsBuilder::new();
        options.shards(1).estimated_items_capacity(Self::ENTRIES).weight_capacity(Self::ENTRY * Self::ENTRIES as u64);
        let options = options.build().unwrap_or_else(|_| unreachable!("both capacities are set"));
        Cache::with_options(options, Self, FxBuildHasher, Default::default())
    }
}
