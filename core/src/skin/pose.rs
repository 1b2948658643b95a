//! Works out one skin's palette and box.

use pleach_simd::{
    Ahead, BLOCKS, BindBlock, Bounds, BoxColumn, IDENTITY, Kernels, LANES, Matrix, ROWS, RowMask,
    prefetch,
};

use super::{Joint, Reach, Skin};
use crate::storage::{Location, Storage};
use crate::{Aabb, Affine, NodeId};

/// What does not change about a skin's joints, as the kernel takes it.
pub(super) struct Binding {
    blocks: Box<[BindBlock]>,
    /// For each column of joints.
    reaches: Box<[Reaches]>,
}

#[derive(Clone, Copy, Default)]
struct Reaches {
    /// The joints with a box of their own, which is in their block.
    within: RowMask,
    any: RowMask,
}

impl Binding {
    pub(super) fn of(joints: &[Joint]) -> Self {
        let blank = BindBlock {
            inverse_binds: [IDENTITY; LANES],
            boxes: bytemuck::Zeroable::zeroed(),
        };
        let mut blocks: Box<[_]> = vec![blank; joints.len().div_ceil(LANES)].into();
        let mut reaches: Box<[_]> = vec![Reaches::default(); joints.len().div_ceil(ROWS)].into();
        for (index, joint) in joints.iter().enumerate() {
            let (block, reaches) = (&mut blocks[index / LANES], &mut reaches[index / ROWS]);
            block.inverse_binds[index % LANES] = joint.inverse_bind.to_rows();
            reaches.any.set(index % ROWS, joint.reach == Reach::Any);
            if let Reach::Within(bounds) = joint.reach {
                block.boxes.set(index % LANES, bounds.to_bounds());
                reaches.within.set(index % ROWS, true);
            }
        }
        Self { blocks, reaches }
    }

    pub(super) fn joint(&self, index: usize, node: NodeId) -> Joint {
        let (block, reaches) = (&self.blocks[index / LANES], self.reaches[index / ROWS]);
        let reach = if reaches.within.contains(index % ROWS) {
            Reach::Within(bytemuck::cast(block.boxes.get(index % LANES)))
        } else if reaches.any.contains(index % ROWS) {
            Reach::Any
        } else {
            Reach::Nothing
        };
        Joint {
            node,
            inverse_bind: Affine::from_rows(block.inverse_binds[index % LANES]),
            reach,
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let counts = 2 * size_of::<usize>();
        counts + size_of::<Self>() + size_of_val(&*self.blocks) + size_of_val(&*self.reaches)
    }
}

impl Skin {
    /// Starts to load the handles of its joints.
    pub(super) fn prefetch_joints(&self) {
        self.nodes.iter().step_by(LANES).for_each(prefetch);
    }

    /// The same for their slots, of which neighbours share a cache line.
    pub(super) fn prefetch_slots(&self, storage: &Storage) {
        for node in self.nodes.iter().step_by(LANES) {
            storage.prefetch_slot(node.slot());
        }
    }
}

/// What an update derives for a skin.
#[derive(Clone)]
pub(super) struct Pose {
    /// The last block is padded.
    palette: Box<[[Matrix; LANES]]>,
    /// [`Bounds::ABSENT`] without geometry, or if it is not finite.
    pub(super) bounds: Bounds,
}

impl Pose {
    pub(super) fn blank(skin: &Skin) -> Self {
        Self {
            palette: vec![[IDENTITY; LANES]; skin.binding.blocks.len()].into(),
            bounds: Bounds::ABSENT,
        }
    }

    pub(super) fn palette(&self, skin: &Skin) -> &[Affine] {
        bytemuck::cast_slice(&self.palette.as_flattened()[..skin.nodes.len()])
    }

    /// The palette and, if the joints lie together as they mostly do, their matrices.
    pub(super) fn ahead(&self, skin: &Skin, storage: &Storage) -> [Ahead; 2] {
        let first = skin
            .nodes
            .first()
            .and_then(|&node| storage.locate(node).ok());
        let matrices = first.map_or(Ahead::NONE, |at| {
            let first = &storage.world(at.page()).matrices[at.row()];
            Ahead::of_many(first, self.palette.as_flattened().len())
        });
        [
            Ahead::of_many(self.palette.as_ptr(), self.palette.len()),
            matrices,
        ]
    }

    /// From the stored world matrices. It gives up on a skin that has lost a joint or moves nothing.
    pub(super) fn compute(
        &mut self,
        skin: &Skin,
        whole: &Bounds,
        storage: &Storage,
        kernels: Kernels,
        boxes: &mut BoxColumn,
        mut ahead: [Ahead; 2],
    ) -> Option<()> {
        let (mut union, mut is_finite) = (Bounds::EMPTY, whole.is_finite());
        let mut worlds = [&IDENTITY; ROWS];
        let columns = skin
            .nodes
            .chunks(ROWS)
            .zip(skin.binding.blocks.chunks(BLOCKS));
        let outputs = self.palette.chunks_mut(BLOCKS).zip(&skin.binding.reaches);
        for ((nodes, binds), (palette, reaches)) in columns.zip(outputs) {
            for (world, &node) in worlds.iter_mut().zip(nodes) {
                let at = storage.locate(node).ok()?;
                *world = &storage.world(at.page()).matrices[at.row()];
            }
            let unboxed = (whole, reaches.any);
            let finite = kernels.pose_joints(&worlds, binds, unboxed, palette, boxes, &mut ahead);
            let moving = reaches.within | reaches.any;
            is_finite &= (moving - finite).is_empty();
            union = union.union(kernels.union(&boxes.0, moving & finite));
        }
        self.bounds = if is_finite { union } else { Bounds::ABSENT };
        (!self.bounds.is_empty()).then_some(())
    }

    /// With the same bits, from reads that are current in any scene.
    #[cold]
    pub(super) fn compute_slowly(
        &mut self,
        skin: &Skin,
        whole: &Bounds,
        storage: &Storage,
        mesh: Location,
    ) {
        let places = self.palette.as_flattened_mut().iter_mut();
        for (place, matrix) in places.zip(skin.current_palette(storage, mesh)) {
            *place = matrix.to_rows();
        }
        let whole = whole.is_finite().then(|| bytemuck::cast(*whole));
        self.bounds = whole
            .and_then(|whole| skin.current_bounds(storage, mesh, whole))
            .map_or(Bounds::ABSENT, Aabb::to_bounds);
    }

    pub(super) fn heap_bytes(&self) -> usize {
        size_of_val(&*self.palette)
    }
}
