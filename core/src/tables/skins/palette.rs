//! A palette of joint matrices, and the meshes that share it.

use std::ops::Range;

use pleach_simd::{LANES, PaletteBlock};

use crate::base::memory::heap_bytes;
use crate::storage::{Location, Storage};
use crate::types::Slot;
use crate::{Affine, Skin};

/// The index of a palette in the table of skins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PaletteId(pub(crate) u32);

impl PaletteId {
    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// A node that has a skin.
#[derive(Clone)]
pub(crate) struct Mesh {
    pub(crate) node: Slot,
    pub(crate) skin: Skin,

    /// Whether the update in progress has to pose it.
    pub(crate) is_stale: bool,
    /// The [matrix that stood in for its own](Skin::leading_matrix) in its last pose.
    pub(crate) leading_matrix: Affine,
}

/// The joint matrices of the meshes whose skins have the same joints and inverse bind matrices.
/// Without a mesh, it is a vacant entry of the table.
#[derive(Clone, Default)]
pub(crate) struct Palette {
    pub(crate) meshes: Vec<Mesh>,
    /// Each joint's world matrix times its inverse bind matrix. The last block is padded.
    pub(crate) blocks: Box<[PaletteBlock]>,
    /// The row of each joint, which saves posing two look-ups for each. It is empty if a joint is dead or
    /// its page has been rearranged, as of the last update.
    pub(crate) joint_rows: Vec<Location>,
    /// Where it lies in a renderer's buffer of palettes.
    pub(crate) range: Range<u32>,
    /// Whether the update in progress has moved a joint, which makes every mesh stale.
    pub(crate) has_moved: bool,
}

impl Palette {
    /// A palette for the next update to fill.
    pub(super) fn blank(range: Range<u32>) -> Self {
        Self {
            meshes: Vec::with_capacity(1),
            blocks: vec![PaletteBlock::IDENTITY; range.len().div_ceil(LANES)].into(),
            joint_rows: Vec::with_capacity(range.len()),
            range,
            has_moved: false,
        }
    }

    /// Fills `joint_rows` if it is empty, and returns whether every joint is alive.
    #[inline]
    pub(crate) fn find_joint_rows(&mut self, storage: &Storage) -> bool {
        if self.joint_rows.is_empty() {
            let joints = self.meshes[0].skin.nodes.iter();
            self.joint_rows
                .extend(joints.map_while(|&joint| storage.locate(joint).ok()));
            if self.joint_rows.len() < self.range.len() {
                self.joint_rows.clear();
            }
        }
        self.joint_rows.len() == self.range.len()
    }

    /// The matrices as of the last update.
    #[inline]
    pub(crate) fn matrices(&self) -> &[Affine] {
        bytemuck::cast_slice(&PaletteBlock::flatten(&self.blocks)[..self.range.len()])
    }

    /// Leaves out the bindings of the skins, which may be shared.
    pub(super) fn heap_bytes(&self) -> usize {
        let joints = self
            .meshes
            .iter()
            .map(|mesh| size_of_val(&*mesh.skin.nodes));
        heap_bytes(&self.meshes)
            + heap_bytes(&self.joint_rows)
            + size_of_val(&*self.blocks)
            + joints.sum::<usize>()
    }
}
