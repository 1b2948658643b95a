//! Which world matrices mirror.
//!
//! The plain algorithm takes the sign of each determinant, worked out in f64. This kernel works in
//! f32, eight rows at a time, and says where rounding leaves the sign in doubt. That is so only for
//! a matrix that is nearly flat, huge or tiny, and the caller decides those rows in the plain way.

use crate::columns::block_of;
use crate::lanes::{Lanes, each_lane};
use crate::{BLOCKS, Column, LANES, Matrix, RowMask};

/// With `s` the sum of the squares of a matrix's nine numbers, rounding changes its determinant by
/// less than `2^-21 * s^1.5`. This is the square of four times that factor.
const DOUBT: f32 = 1.0 / (1u64 << 38) as f32;
/// Below this, a squared determinant may have lost bits to underflow.
const LEAST_SURE: f32 = 1e-30;

/// What [`Kernels::windings`](crate::Kernels::windings) finds. No row is in both sets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Windings {
    /// The rows whose determinant is certainly negative.
    pub mirrored: RowMask,
    /// The rows whose determinant may have either sign.
    pub doubtful: RowMask,
}

#[inline(always)]
pub(crate) fn windings<L: Lanes>(worlds: &Column<Matrix>, rows: RowMask) -> Windings {
    let (mut negative, mut sure) = (RowMask::NONE, RowMask::NONE);
    if rows.is_sparse() {
        // Gathering the rows into lanes leaves the others unread, which are not in the cache.
        let mut rest = rows;
        while !rest.is_empty() {
            let (batch, _) = rest.take_batch();
            let signs = signs::<L>(each_lane!(lane => &worlds[batch[lane]]));
            for (lane, row) in batch.into_iter().enumerate() {
                negative.0 |= u64::from(signs.negative >> lane & 1) << row;
                sure.0 |= u64::from(signs.sure >> lane & 1) << row;
            }
        }
    } else {
        for block in 0..BLOCKS {
            let signs = signs::<L>(block_of(worlds, block).each_ref());
            negative |= RowMask::from_lanes(block, signs.negative);
            sure |= RowMask::from_lanes(block, signs.sure);
        }
    }
    Windings {
        mirrored: negative & sure & rows,
        doubtful: rows - sure,
    }
}

/// A bit for each lane.
pub(super) struct Signs {
    pub(super) negative: u8,
    pub(super) sure: u8,
}

#[inline(always)]
fn signs<L: Lanes>(worlds: [&Matrix; LANES]) -> Signs {
    signs_of(load_rows::<L>(worlds))
}

/// The numbers of eight matrices, each across the lanes.
#[inline(always)]
pub(super) fn load_rows<L: Lanes>(worlds: [&Matrix; LANES]) -> [[L; 4]; 3] {
    [
        L::load_transposed(each_lane!(lane => &worlds[lane][0])),
        L::load_transposed(each_lane!(lane => &worlds[lane][1])),
        L::load_transposed(each_lane!(lane => &worlds[lane][2])),
    ]
}

#[inline(always)]
pub(super) fn signs_of<L: Lanes>([[a, b, c, _], [d, e, f, _], [g, h, i, _]]: [[L; 4]; 3]) -> Signs {
    let determinant = a * (e * i - f * h) + b * (f * g - d * i) + c * (d * h - e * g);
    let squares = (a * a + b * b + c * c) + (d * d + e * e + f * f) + (g * g + h * h + i * i);
    let doubt = squares * squares * squares * L::splat(DOUBT) + L::splat(LEAST_SURE);
    Signs {
        negative: determinant.less(L::splat(0.0)).to_bitmask(),
        sure: doubt.less(determinant * determinant).to_bitmask(),
    }
}
