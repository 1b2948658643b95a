//! Scans of a depth column.

use wide::{CmpGt, i32x8};

use crate::{Column, LANES, RowMask};

/// The rows whose depth is at most `limit`. Depths and the limit must be below 2^31.
///
/// This always uses the portable back end. Edits scan one column at a time, which is too little
/// work to repay a dispatch on the instruction set.
#[inline]
pub fn rows_no_deeper(depths: &Column<u32>, limit: u32) -> RowMask {
    let limit = i32x8::splat(limit.cast_signed());
    let mut deeper = RowMask::NONE;
    for (block, &depths) in depths.as_chunks::<LANES>().0.iter().enumerate() {
        let depths: i32x8 = bytemuck::cast(depths);
        deeper |= RowMask::from_lanes(block, depths.cmp_gt(limit).move_mask() as u8);
    }
    !deeper
}
