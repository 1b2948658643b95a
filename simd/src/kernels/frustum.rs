//! Boxes against planes.
//!
//! Each plane is tested against a box's own corner, never a centre and extent. The distance is
//! then monotonic in the box, so the verdict on a union agrees exactly with those on its members.

use crate::lanes::{Lanes, load_axes};
use crate::{BLOCKS, BoxBlock, LANES, RowMask, Verdict};

/// A unit normal and an offset. The inside is where `normal · point + offset >= 0`.
pub type Plane = [f32; 4];

/// How far outside a plane a box may seem and still be kept, over its largest coordinate.
///
/// A distance is rounded five times, each by half an `EPSILON` of terms that add up to at most
/// 2√3 times that coordinate where the distance is near zero. So rounding drops no touching box.
const SLACK: f32 = 10.0 * f32::EPSILON;

/// For each box, the least distance over all planes of its innermost or outermost corner.
#[inline(always)]
fn least_distances<L: Lanes, const N: usize>(
    planes: &[Plane],
    boxes: &[BoxBlock; N],
    innermost: bool,
) -> [L; N] {
    let mut least = [L::splat(f32::INFINITY); N];
    if let [block] = &boxes[..] {
        least[0] = least_distance(planes, block, innermost);
        return least;
    }
    for &[x, y, z, offset] in planes {
        let side = |normal: f32| usize::from(normal.is_sign_positive() == innermost);
        let sides = [side(x), side(y), side(z)];
        for (least, boxes) in least.iter_mut().zip(boxes) {
            let corners: &[[[f32; LANES]; 3]; 2] = bytemuck::cast_ref(boxes);
            let distance = L::splat(x) * L::load(&corners[sides[0]][0])
                + L::splat(y) * L::load(&corners[sides[1]][1])
                + L::splat(z) * L::load(&corners[sides[2]][2])
                + L::splat(offset);
            *least = least.lesser(distance);
        }
    }
    least
}

/// The same for one block, whose corners fit in registers. Choosing between them there is less
/// work than choosing addresses.
#[inline(always)]
fn least_distance<L: Lanes>(planes: &[Plane], boxes: &BoxBlock, innermost: bool) -> L {
    let (min, max) = (load_axes::<L>(&boxes.min), load_axes::<L>(&boxes.max));
    let (if_negative, otherwise) = if innermost { (min, max) } else { (max, min) };
    let (zero, mut least) = (L::splat(0.0), L::splat(f32::INFINITY));
    for &[x, y, z, offset] in planes {
        let (x, y, z) = (L::splat(x), L::splat(y), L::splat(z));
        let distance = x * x.less(zero).select(if_negative[0], otherwise[0])
            + y * y.less(zero).select(if_negative[1], otherwise[1])
            + z * z.less(zero).select(if_negative[2], otherwise[2])
            + L::splat(offset);
        least = least.lesser(distance);
    }
    least
}

/// The boxes that are not wholly outside any plane, or with `INSIDE`, those wholly inside all.
#[inline(always)]
fn test_blocks<L: Lanes, const N: usize, const INSIDE: bool>(
    planes: &[Plane],
    boxes: &[BoxBlock; N],
) -> RowMask {
    let distances = least_distances::<L, N>(planes, boxes, !INSIDE);
    let mut passed = RowMask::NONE;
    for block in 0..N {
        let mut threshold = L::splat(0.0);
        if !INSIDE {
            let [x0, y0, z0] = load_axes::<L>(&boxes[block].min);
            let [x1, y1, z1] = load_axes::<L>(&boxes[block].max);
            let below = x0.lesser(y0).lesser(z0) * L::splat(SLACK);
            let above = x1.greater(y1).greater(z1) * L::splat(-SLACK);
            threshold = below.lesser(above);
        }
        passed |= RowMask::from_lanes(block, threshold.at_most(distances[block]).to_bits());
    }
    passed
}

#[inline(always)]
fn test<L: Lanes, const INSIDE: bool>(
    planes: &[Plane],
    boxes: &[BoxBlock],
    rows: RowMask,
) -> RowMask {
    // A whole column at once has no branches, and sets each plane up once.
    if let Ok(column) = <&[BoxBlock; BLOCKS]>::try_from(boxes)
        && rows.blocks().count() > BLOCKS / 2
    {
        return test_blocks::<L, BLOCKS, INSIDE>(planes, column) & rows;
    }
    let mut passed = RowMask::NONE;
    for block in rows.blocks() {
        let lanes = test_blocks::<L, 1, INSIDE>(planes, std::array::from_ref(&boxes[block]));
        passed |= RowMask::from_lanes(block, lanes.lanes(0));
    }
    passed & rows
}

#[inline(always)]
pub(crate) fn touch_frustum<L: Lanes>(
    planes: &[Plane],
    boxes: &[BoxBlock],
    rows: RowMask,
) -> RowMask {
    test::<L, false>(planes, boxes, rows)
}

#[inline(always)]
pub(crate) fn classify_frustum<L: Lanes>(
    planes: &[Plane],
    boxes: &[BoxBlock],
    rows: RowMask,
) -> Verdict {
    let touching = test::<L, false>(planes, boxes, rows);
    let inside = test::<L, true>(planes, boxes, touching);
    Verdict { touching, inside }
}
