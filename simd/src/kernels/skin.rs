//! The matrices of a skin's joints, and the boxes that those carry along.

use super::boxes::BoxLanes;
use super::world::product;
use crate::lanes::{Lanes, each_lane};
use crate::{Ahead, Bounds, BoxBlock, BoxColumn, Column, LANES, Matrix, RowMask};

/// What stays the same about [`LANES`] joints.
#[derive(Clone, Copy, Debug)]
pub struct BindBlock {
    /// From the mesh's space to each joint's.
    pub inverse_binds: [Matrix; LANES],
    /// In the mesh's space, the vertices that each joint moves.
    pub boxes: BoxBlock,
}

#[inline(always)]
pub(crate) fn pose_joints<L: Lanes>(
    worlds: &Column<&Matrix>,
    binds: &[BindBlock],
    (whole, unboxed): (&Bounds, RowMask),
    palette: &mut [[Matrix; LANES]],
    boxes: &mut BoxColumn,
    ahead: &mut [Ahead; 2],
) -> RowMask {
    let mut finite = RowMask::NONE;
    let blocks = binds.iter().zip(palette).zip(&mut boxes.0);
    for (block, ((bind, palette), boxes)) in blocks.enumerate() {
        ahead[0].step(6);
        ahead[1].step(6);
        each_lane!(lane => {
            palette[lane] = product::<L>(worlds[block * LANES + lane], &bind.inverse_binds[lane]);
        });
        let local = BoxLanes::<L>::load_or(&bind.boxes, unboxed.lanes(block), whole);
        let lanes = local.transform(palette.each_ref(), boxes);
        finite |= RowMask::from_lanes(block, lanes);
    }
    finite
}
