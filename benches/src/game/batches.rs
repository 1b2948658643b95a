//! A view's instanced batches, as `plain` groups them. pleach's are copied into the same form for the check.

use std::fmt;
use std::ops::Range;

use super::meshes::{Material, MeshId, Meshes};
use super::output::Slot;
use super::views::Level;

/// A mesh is drawn at each level, with either winding.
const KEYS_A_MESH: usize = 2 * Level::COUNT;

/// What the instances of one batch share: a mesh, a level of detail and a winding.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct BatchKey(u32);

impl BatchKey {
    #[inline]
    pub(super) fn new(mesh: MeshId, level: Level, is_mirrored: bool) -> Self {
        Self(mesh.0 * KEYS_A_MESH as u32 + 2 * u32::from(level.0) + u32::from(is_mirrored))
    }

    pub(super) fn mesh(self) -> MeshId {
        MeshId(self.0 / KEYS_A_MESH as u32)
    }

    pub(super) fn level(self) -> Level {
        Level((self.index() % KEYS_A_MESH / 2) as u8)
    }

    #[inline]
    fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Debug for BatchKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let winding = if self.0 % 2 == 1 { ", mirrored" } else { "" };
        write!(f, "{:?} at {:?}{winding}", self.mesh(), self.level())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Draw {
    pub(super) key: BatchKey,
    pub(super) slot: Slot,
}

/// One instanced draw call.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Batch {
    pub(super) material: Material,
    pub(super) key: BatchKey,
    pub(super) instances: Range<usize>,
}

/// What one view draws.
pub(super) struct Batches {
    /// In the order of their materials.
    pub(super) opaque: Vec<Batch>,
    /// The slots that the batches have ranges of.
    pub(super) instances: Vec<Slot>,
    /// From far to near.
    pub(super) blended: Vec<Draw>,
    meshes_by_material: Vec<MeshId>,
    /// By key, the number of its draws, and then the place of its next instance.
    counters: Vec<u32>,
}

impl Batches {
    pub(super) fn new(meshes: &Meshes) -> Self {
        let mut meshes_by_material = Vec::from_iter(meshes.ids());
        meshes_by_material.sort_by_key(|&mesh| meshes[mesh].material);
        Self {
            opaque: Vec::new(),
            instances: Vec::new(),
            blended: Vec::new(),
            meshes_by_material,
            counters: vec![0; meshes.len() * KEYS_A_MESH],
        }
    }

    /// Replaces the opaque batches with those of these draws, by a counting sort.
    pub(super) fn group<'a>(
        &mut self,
        meshes: &Meshes,
        draws: impl Iterator<Item = &'a Draw> + Clone,
    ) {
        let counters = &mut self.counters[..];
        counters.fill(0);
        // `for_each` runs over chained lists faster than a loop does.
        draws
            .clone()
            .for_each(|draw| counters[draw.key.index()] += 1);

        self.opaque.clear();
        let mut end = 0;
        for &mesh in &self.meshes_by_material {
            let first = BatchKey::new(mesh, Level(0), false);
            for key in (first.0..).take(KEYS_A_MESH).map(BatchKey) {
                let count = std::mem::replace(&mut counters[key.index()], end as u32) as usize;
                if count > 0 {
                    self.opaque.push(Batch {
                        material: meshes[mesh].material,
                        key,
                        instances: end..end + count,
                    });
                    end += count;
                }
            }
        }

        self.instances.resize(end, Slot(0));
        draws.for_each(|draw| {
            let next = &mut counters[draw.key.index()];
            self.instances[*next as usize] = draw.slot;
            *next += 1;
        });
    }

    pub(super) fn opaque_draws(&self) -> impl Iterator<Item = Draw> {
        self.opaque.iter().flat_map(|batch| {
            let (key, slots) = (batch.key, &self.instances[batch.instances.clone()]);
            slots.iter().map(move |&slot| Draw { key, slot })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::game::size::MATERIALS;

    #[test]
    fn draws_are_grouped_by_material_and_then_by_mesh_level_and_winding() {
        let mut meshes = Meshes::default();
        meshes.add_scenery(MATERIALS + 1, &mut crate::seeded("test"));
        let draw = |slot, mesh, level, is_mirrored| Draw {
            key: BatchKey::new(MeshId(mesh), Level(level), is_mirrored),
            slot: Slot(slot),
        };
        let draws = [
            draw(0, 1, 2, false),
            draw(1, 1, 0, true),
            draw(2, 1, 2, false),
            draw(3, MATERIALS as u32, 1, false),
            draw(4, 1, 0, false),
        ];
        let mut batches = Batches::new(&meshes);
        // The second time finds the first one's counters.
        for _ in 0..2 {
            batches.group(&meshes, draws.iter());
            assert!(batches.opaque_draws().eq([3, 4, 1, 0, 2].map(|i| draws[i])));
            assert_eq!(batches.opaque.len(), 4);
        }
    }
}
