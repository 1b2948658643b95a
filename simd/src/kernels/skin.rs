//! A skin's matrix palette, and the boxes of the vertices that each joint moves.
//!
//! The plain algorithm is:
//!
//! ```text
//! for joint in joints:
//!     palette[joint] = world[joint] * inverse_bind[joint]
//!     box[joint]     = the box around palette[joint] * (its own box, or else the mesh's)
//! ```
//!
//! - **Block by block.** The boxes of eight joints are computed straight after their matrices,
//!   while those are still in the cache. The bind-pose boxes are stored as a [`BoxBlock`], so they
//!   load into lanes with no transpose.
//! - **Matrices by reference.** Joints may lie anywhere in the scene, and their world matrices are
//!   read in place instead of being copied into a column first.
//! - **No branch for a joint without a box.** The mesh's box is blended into those lanes.
//! - **Paced prefetching.** Each block prefetches one block of the next skin's palette and joint
//!   matrices. `ahead` is borrowed so that a skin of several columns carries on where it stopped.
//! - **Paced streaming.** A palette that bypasses the cache goes out a block at a time.

use bytemuck::{Pod, Zeroable};

use super::boxes::BoxLanes;
use super::world::product;
use crate::lanes::{Lanes, each_lane};
use crate::prefetch::LINES_PER_MATRIX_BLOCK;
use crate::{
    Ahead, Bounds, BoxBlock, BoxColumn, Column, IDENTITY, LANES, Matrix, PoseAhead, RowMask,
    StreamedPalette,
};

/// The bind-pose data of [`LANES`] joints.
#[derive(Clone, Copy, Debug)]
pub struct BindBlock {
    /// The matrices from the mesh's space to each joint's space.
    pub inverse_binds: [Matrix; LANES],
    /// The box of the vertices that each joint moves, in the mesh's space.
    pub boxes: BoxBlock,
}

/// The matrices of [`LANES`] joints. They fill whole cache lines, since streaming part of one is slow.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct PaletteBlock(pub [Matrix; LANES]);

impl PaletteBlock {
    /// The identity for every joint.
    pub const IDENTITY: Self = Self([IDENTITY; LANES]);

    /// The matrices of some blocks, one after another.
    #[inline(always)]
    pub fn flatten(blocks: &[Self]) -> &[Matrix] {
        bytemuck::cast_slice(blocks)
    }
}

#[inline(always)]
pub(crate) fn pose_joints<L: Lanes>(
    worlds: &Column<&Matrix>,
    binds: &[BindBlock],
    (mesh_box, unboxed): (&Bounds, RowMask),
    (palette, copy): (&mut [PaletteBlock], &mut StreamedPalette<'_>),
    boxes: &mut BoxColumn,
    ahead: &mut PoseAhead<'_>,
) -> RowMask {
    let mut finite = RowMask::NONE;
    let blocks = binds.iter().zip(palette).zip(&mut boxes.0);
    for (block, ((bind, palette), boxes)) in blocks.enumerate() {
        ahead.palette.step(LINES_PER_MATRIX_BLOCK);
        let coming = ahead
            .joint_matrices
            .split_off(..LANES)
            .unwrap_or(&[&IDENTITY; LANES]);
        each_lane!(lane => {
            Ahead::of(coming[lane]).ends();
            palette.0[lane] = product::<L>(worlds[block * LANES + lane], &bind.inverse_binds[lane]);
        });
        let local = BoxLanes::<L>::load_or(&bind.boxes, unboxed.lanes(block), mesh_box);
        let lanes = local.transform(palette.0.each_ref(), boxes);
        finite |= RowMask::from_lanes(block, lanes);
        copy.push::<L>(palette);
    }
    finite
}

#[inline(always)]
pub(crate) fn joint_boxes<L: Lanes>(
    palette: &[PaletteBlock],
    binds: &[BindBlock],
    (mesh_box, unboxed): (&Bounds, RowMask),
    boxes: &mut BoxColumn,
) -> RowMask {
    let mut finite = RowMask::NONE;
    let blocks = binds.iter().zip(palette).zip(&mut boxes.0);
    for (block, ((bind, palette), boxes)) in blocks.enumerate() {
        let local = BoxLanes::<L>::load_or(&bind.boxes, unboxed.lanes(block), mesh_box);
        finite |= RowMask::from_lanes(block, local.transform(palette.0.each_ref(), boxes));
    }
    finite
}
