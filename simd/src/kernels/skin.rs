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

use super::boxes::BoxLanes;
use super::world::product;
use crate::lanes::{Lanes, each_lane};
use crate::prefetch::LINES_PER_MATRIX_BLOCK;
use crate::{Bounds, BoxBlock, BoxColumn, Column, LANES, Matrix, PoseAhead, RowMask};

/// The bind-pose data of [`LANES`] joints.
#[derive(Clone, Copy, Debug)]
pub struct BindBlock {
    /// The matrices from the mesh's space to each joint's space.
    pub inverse_binds: [Matrix; LANES],
    /// The box of the vertices that each joint moves, in the mesh's space.
    pub boxes: BoxBlock,
}

#[inline(always)]
pub(crate) fn pose_joints<L: Lanes>(
    worlds: &Column<&Matrix>,
    binds: &[BindBlock],
    (mesh_box, unboxed): (&Bounds, RowMask),
    palette: &mut [[Matrix; LANES]],
    boxes: &mut BoxColumn,
    ahead: &mut PoseAhead,
) -> RowMask {
    let mut finite = RowMask::NONE;
    let blocks = binds.iter().zip(palette).zip(&mut boxes.0);
    for (block, ((bind, palette), boxes)) in blocks.enumerate() {
        ahead.palette.step(LINES_PER_MATRIX_BLOCK);
        ahead.joint_matrices[0].step(LINES_PER_MATRIX_BLOCK / 2);
        each_lane!(lane => {
            palette[lane] = product::<L>(worlds[block * LANES + lane], &bind.inverse_binds[lane]);
        });
        ahead.joint_matrices[1].step(LINES_PER_MATRIX_BLOCK / 2);
        let local = BoxLanes::<L>::load_or(&bind.boxes, unboxed.lanes(block), mesh_box);
        let lanes = local.transform(palette.each_ref(), boxes);
        finite |= RowMask::from_lanes(block, lanes);
    }
    finite
}

#[inline(always)]
pub(crate) fn joint_boxes<L: Lanes>(
    palette: &[[Matrix; LANES]],
    binds: &[BindBlock],
    (mesh_box, unboxed): (&Bounds, RowMask),
    boxes: &mut BoxColumn,
) -> RowMask {
    let mut finite = RowMask::NONE;
    let blocks = binds.iter().zip(palette).zip(&mut boxes.0);
    for (block, ((bind, palette), boxes)) in blocks.enumerate() {
        let local = BoxLanes::<L>::load_or(&bind.boxes, unboxed.lanes(block), mesh_box);
        finite |= RowMask::from_lanes(block, local.transform(palette.each_ref(), boxes));
    }
    finite
}
