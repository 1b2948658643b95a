//! The morph weights of the nodes that have any.

use super::SideTable;
use crate::NodeMap;
use crate::base::memory::heap_bytes;
use crate::base::sharded_map::ShardedMap;
use crate::base::validate::{Validity, ensure};
use crate::storage::Storage;
use crate::types::Slot;

/// No list is empty.
#[derive(Clone, Debug, Default)]
pub(crate) struct MorphWeights(ShardedMap<Slot, Vec<f32>>);

impl MorphWeights {
    #[inline]
    pub(crate) fn get(&self, node: Slot) -> &[f32] {
        self.0.get(&node).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn set(&mut self, node: Slot, weights: &[f32]) {
        if weights.is_empty() {
            self.0.remove(&node);
        } else {
            weights.clone_into(self.0.get_or_insert_with(node, Default::default));
        }
    }

    /// A node's weights, with zeros added if it has fewer than `count`, which is at least one. Also returns
    /// whether that added any.
    pub(crate) fn at_least(&mut self, node: Slot, count: usize) -> (&mut [f32], bool) {
        let weights = self.0.get_or_insert_with(node, Default::default);
        let is_short = weights.len() < count;
        if is_short {
            weights.resize(count, 0.0);
        }
        (weights, is_short)
    }
}

impl SideTable for MorphWeights {
    type Entry = Vec<f32>;

    #[inline]
    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn copy(&self, node: Slot) -> Option<Vec<f32>> {
        self.0.get(&node).cloned()
    }

    fn take(&mut self, node: Slot, _: &mut Storage) -> Option<Vec<f32>> {
        self.0.remove(&node)
    }

    fn put(&mut self, node: Slot, weights: Vec<f32>, _: &NodeMap, _: &mut Storage) {
        self.0.insert(node, weights);
    }

    fn entry_bytes(weights: &Self::Entry) -> usize {
        heap_bytes(weights)
    }

    fn snapshot(&self) -> Self {
        self.clone()
    }

    fn shrink_to_fit(&mut self) {
        self.0.shrink_to_fit();
    }

    fn heap_bytes(&self) -> usize {
        self.0.allocation_size() + self.0.values().map(heap_bytes).sum::<usize>()
    }

    fn validate(&self, storage: &Storage) -> Validity {
        ensure!(
            self.0
                .iter()
                .all(|(&node, weights)| storage.is_alive(node) && !weights.is_empty())
        );
        Ok(())
    }
}
