//! Scenery, which is placed and uploaded once.

use glam::Affine3A;
use pleach::PreviousMatrix;

use super::grid::Grid;
use super::parts::{BakedModel, Part, Parts, record};
use crate::game::meshes::Meshes;
use crate::game::output::{GpuBuffers, Slot, VACANT};
use crate::game::script::Tile;

/// In metres. A cell then holds a few parts.
const CELL_SIZE: f32 = 4.0;

pub(super) struct LoadedTile {
    pub(super) parts: Parts,
    pub(super) grid: Grid,
}

impl LoadedTile {
    pub(super) fn new(first: Slot) -> Self {
        Self {
            parts: Parts::new(first),
            grid: Grid::new(CELL_SIZE),
        }
    }

    /// Replaces what it held, here and on the GPU.
    pub(super) fn load(
        &mut self,
        meshes: &Meshes,
        scenery: &[BakedModel],
        tile: &Tile,
        gpu: &mut GpuBuffers,
    ) {
        gpu.states[self.parts.first.index()..][..self.parts.len()].fill(VACANT);
        self.parts.clear();
        for object in &tile.objects {
            let (scale, rotation) = (object.scale, object.pose.rotation);
            let position = (tile.center + object.pose.position).into();
            let root = Affine3A::from_scale_rotation_translation(scale, rotation, position);
            for part in &scenery[object.model.0].parts {
                let look = part.look(meshes, object.variant, scale.into());
                let world = part.world(&root);
                let slot = self.parts.push(Part {
                    look,
                    world,
                    bounds: meshes[look.mesh].geometry.transformed(&world),
                });
                gpu.worlds[slot.index()] = record(&world);
                gpu.previous[slot.index()] = PreviousMatrix(record(&world));
                gpu.states[slot.index()] = look.state();
            }
        }
        self.grid.fill(self.parts.boxes.iter().copied());
    }
}
