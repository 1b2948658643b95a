//! Models without their trees, and the arrays of parts that objects become.

use glam::{Affine3A, Vec3A};
use pleach::{Affine, GpuState, Layers};

use crate::boxes::{Bounds, transpose};
use crate::game::assets::{Model, Role};
use crate::game::meshes::{MeshId, Meshes, Variant};
use crate::game::output::Slot;

/// What a part hangs from: 0 is the object's root, and its joints follow.
#[derive(Clone, Copy)]
pub(super) struct Anchor(pub(super) usize);

pub(super) struct BakedPart {
    pub(super) anchor: Anchor,
    /// The product of the fixed transforms below the anchor, if it is not the anchor itself.
    offset: Option<Affine3A>,
    mesh: MeshId,
    is_skinned: bool,
}

impl BakedPart {
    #[inline]
    pub(super) fn world(&self, anchor: &Affine3A) -> Affine3A {
        self.offset.map_or(*anchor, |offset| *anchor * offset)
    }

    #[inline]
    pub(super) fn look(&self, meshes: &Meshes, variant: Variant, scale: Vec3A) -> Look {
        let mesh = self.mesh.variant(variant);
        Look {
            mesh,
            diameter: meshes[mesh].diameter * scale.abs().max_element(),
            is_mirrored: scale.element_product() < 0.0,
            is_blended: meshes[mesh].is_blended(),
            is_skinned: self.is_skinned,
        }
    }
}

/// A model's joints and parts, each in depth-first order. Nodes that are neither cost nothing.
#[derive(Default)]
pub(super) struct BakedModel {
    pub(super) joint_parents: Vec<Anchor>,
    pub(super) parts: Vec<BakedPart>,
}

impl BakedModel {
    pub(super) fn new(model: &Model) -> Self {
        let mut baked = Self::default();
        // By node, its anchor and its offset from that.
        let mut placed: Vec<(Anchor, Option<Affine3A>)> = Vec::new();
        for node in &model.nodes {
            let (anchor, offset) = match node.parent.map(|parent| placed[parent]) {
                None => (Anchor(0), None),
                Some((anchor, _)) if node.role == Role::Joint => {
                    baked.joint_parents.push(anchor);
                    (Anchor(baked.joint_parents.len()), None)
                }
                Some((anchor, above)) => {
                    let above = above.unwrap_or(Affine3A::IDENTITY);
                    (anchor, Some(above * node.rest.matrix()))
                }
            };
            placed.push((anchor, offset));
            baked.parts.extend(node.role.mesh().map(|mesh| BakedPart {
                anchor,
                offset,
                mesh,
                is_skinned: matches!(node.role, Role::Skinned(_)),
            }));
        }
        baked
    }
}

/// How a part is drawn. It never changes while the part lives.
#[derive(Clone, Copy, Debug)]
pub(in crate::game) struct Look {
    pub(in crate::game) mesh: MeshId,
    /// Of its bounding sphere, in the world.
    pub(in crate::game) diameter: f32,
    pub(in crate::game) is_mirrored: bool,
    pub(in crate::game) is_blended: bool,
    pub(in crate::game) is_skinned: bool,
}

impl Look {
    #[inline]
    pub(super) fn state(&self) -> GpuState {
        const ALWAYS: u32 = GpuState::PRESENT
            | GpuState::HAS_GEOMETRY
            | GpuState::SHOWN
            | GpuState::RECEIVES_SHADOW
            | GpuState::PICKABLE;
        let flags = ALWAYS
            | (u32::from(self.is_mirrored) * GpuState::MIRRORED)
            | (u32::from(self.is_blended) * GpuState::BLENDED)
            | (u32::from(!self.is_blended) * GpuState::CASTS_SHADOW)
            | (u32::from(self.is_skinned) * GpuState::SKINNED);
        GpuState {
            flags,
            layers: Layers::DEFAULT.bits(),
            opacity: 1.0,
            geometry: self.mesh.0,
        }
    }
}

/// One row of [`Parts`].
pub(in crate::game) struct Part {
    pub(in crate::game) look: Look,
    pub(in crate::game) world: Affine3A,
    pub(in crate::game) bounds: Bounds,
}

/// Parts with consecutive slots.
pub(super) struct Parts {
    pub(super) first: Slot,
    pub(super) looks: Vec<Look>,
    pub(super) worlds: Vec<Affine3A>,
    /// In the world.
    pub(super) boxes: Vec<Bounds>,
    /// Where the first joint has taken the centre of each skinned part's sphere. It is empty for scenery.
    pub(super) skin_centers: Vec<Vec3A>,
}

impl Parts {
    pub(super) fn new(first: Slot) -> Self {
        Self {
            first,
            looks: Vec::new(),
            worlds: Vec::new(),
            boxes: Vec::new(),
            skin_centers: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.looks.len()
    }

    #[inline]
    pub(super) fn slot(&self, row: usize) -> Slot {
        Slot(self.first.0 + row as u32)
    }

    pub(super) fn slots(&self) -> impl Iterator<Item = Slot> {
        (0..self.len()).map(|row| self.slot(row))
    }

    /// The centre of a part's bounding sphere.
    #[inline]
    pub(super) fn center(&self, row: usize) -> Vec3A {
        match self.looks[row].is_skinned {
            true => self.skin_centers[row],
            false => self.boxes[row].min.midpoint(self.boxes[row].max),
        }
    }

    pub(super) fn center_of(&self, slot: Slot) -> Vec3A {
        self.center(slot.index() - self.first.index())
    }

    pub(super) fn get(&self, slot: Slot) -> Part {
        let row = slot.index() - self.first.index();
        Part {
            look: self.looks[row],
            world: self.worlds[row],
            bounds: self.boxes[row],
        }
    }

    /// Adds a part, and returns its slot.
    #[inline]
    pub(super) fn push(&mut self, part: Part) -> Slot {
        self.looks.push(part.look);
        self.worlds.push(part.world);
        self.boxes.push(part.bounds);
        self.slot(self.len() - 1)
    }

    pub(super) fn clear(&mut self) {
        self.looks.clear();
        self.worlds.clear();
        self.boxes.clear();
    }
}

/// A matrix as the GPU takes it.
#[inline]
pub(super) fn record(matrix: &Affine3A) -> Affine {
    let axes = matrix.matrix3;
    let rows = transpose([axes.x_axis, axes.y_axis, axes.z_axis, matrix.translation]);
    Affine::from_rows(rows.map(Into::into))
}
