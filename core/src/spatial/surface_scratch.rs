//! The memory of searches among triangles.

use crate::base::box_tree::{BoxTree, Builder};
use crate::base::memory::heap_bytes;
use crate::math::Triangle;

/// The buffers of one task that tests nodes' surfaces.
#[derive(Debug, Default)]
pub(crate) struct SurfaceScratch {
    /// For each node of a pair.
    pub(crate) posed: [PosedTrees; 2],
    pub(crate) triangles: Vec<Triangle>,
}

/// Trees of a skinned mesh in its pose, in the world.
#[derive(Debug, Default)]
pub(crate) struct PosedTrees {
    /// Of its triangles, its segments and its points. Their ids are the elements' indexes.
    pub(crate) by_kind: [BoxTree; 3],
    pub(crate) builder: Builder,
}

impl SurfaceScratch {
    pub(super) fn heap_bytes(&self) -> usize {
        let bytes = |PosedTrees { by_kind, builder }: &PosedTrees| {
            builder.heap_bytes() + by_kind.iter().map(BoxTree::heap_bytes).sum::<usize>()
        };
        heap_bytes(&self.triangles) + self.posed.iter().map(bytes).sum::<usize>()
    }
}
