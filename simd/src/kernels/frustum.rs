//! Boxes against the planes of a frustum.
//!
//! The plain algorithm is:
//!
//! ```text
//! for row in rows:
//!     touching = no plane has all eight corners of box[row] outside it
//!     inside   = every plane has all eight corners of box[row] inside it
//! ```
//!
//! - **One corner for each plane.** The signs of a plane's normal say which corner lies farthest
//!   inside it and which farthest outside. The innermost corner decides `touching`, and the
//!   outermost decides `inside`.
//! - **Corners, never a centre and extent.** The rounded distance of a corner is monotonic in the
//!   box, so the verdict on a union agrees exactly with the verdicts on its members.
//! - **No early exit from a block.** Eight boxes are tested at once, and would seldom all fail the
//!   same plane. The least distance over all planes is kept instead, and compared once.
//! - **Two loop orders.** If over half the blocks of a column are wanted, all are tested, with the
//!   planes in the outer loop: each plane is set up once, its corner is chosen by address, and
//!   nothing branches on the mask. Otherwise each wanted block is loaded into registers once, and
//!   the corner is chosen there, for both tests in one pass over the planes.
//! - **The sides first.** A world is mostly wider than it is high, so a frustum's left and right
//!   planes rule out nearly all that the six do. To classify a column, those two are tested alone.
//!   If they leave few boxes, each of those meets all planes at once, with a plane in each lane.
//!
//! Every way adds up a distance in the same order, so all give the same verdict.

use std::borrow::Borrow;

use crate::columns::block_of_mut;
use crate::lanes::{Lanes, each_lane, load_axes};
use crate::{BLOCKS, Bounds, BoxBlock, Column, LANES, ROWS, RowMask, Verdict};

/// A unit normal and an offset. The inside is where `normal · point + offset >= 0`.
pub type Plane = [f32; 4];

/// How far outside a plane a box may seem and still be kept, as a fraction of the box's
/// largest coordinate in magnitude.
///
/// Computing a distance rounds five times, each time by at most half an `EPSILON` of the terms'
/// total magnitude. Where the distance is near zero, that total is at most 2√3 times the largest
/// coordinate. The error is then under this slack, so rounding drops no box that touches.
const SLACK: f32 = 10.0 * f32::EPSILON;

/// How many planes are tested before the others. A frustum's first two are its left and its right.
const SIDES: usize = 2;
/// Up to this many boxes of a column are quicker to classify one by one than together.
const FEW_BOXES: usize = 20;

/// For each box, the least distance over all planes of its innermost or outermost corner.
#[inline(always)]
fn least_distances<L: Lanes, const N: usize>(
    planes: &[Plane],
    boxes: &[impl Borrow<BoxBlock>; N],
    innermost: bool,
) -> [L; N] {
    let mut least = [L::splat(f32::INFINITY); N];
    if let [block] = &boxes[..] {
        least[0] = least_distance(planes, block.borrow(), innermost);
        return least;
    }
    for &[x, y, z, offset] in planes {
        let side = |normal: f32| usize::from(normal.is_sign_positive() == innermost);
        let sides = [side(x), side(y), side(z)];
        for (least, boxes) in least.iter_mut().zip(boxes) {
            let corners: &[[[f32; LANES]; 3]; 2] = bytemuck::cast_ref(boxes.borrow());
            let distance = L::splat(x) * L::load(&corners[sides[0]][0])
                + L::splat(y) * L::load(&corners[sides[1]][1])
                + L::splat(z) * L::load(&corners[sides[2]][2])
                + L::splat(offset);
            *least = least.lesser(distance);
        }
    }
    least
}

/// [`least_distances`] for a single block. Its `min` and `max` fit in registers, where selecting
/// between them is less work than computing an address for each plane.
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

/// The least distance at which each box touches: `-SLACK` times the largest magnitude of any coordinate.
#[inline(always)]
fn least_touching<L: Lanes>(boxes: &BoxBlock) -> L {
    let [x0, y0, z0] = load_axes::<L>(&boxes.min);
    let [x1, y1, z1] = load_axes::<L>(&boxes.max);
    let below = x0.lesser(y0).lesser(z0) * L::splat(SLACK);
    let above = x1.greater(y1).greater(z1) * L::splat(-SLACK);
    below.lesser(above)
}

/// The boxes that are not wholly outside any plane, or with `INSIDE`, those wholly inside all.
#[inline(always)]
fn test_blocks<L: Lanes, const N: usize, const INSIDE: bool>(
    planes: &[Plane],
    boxes: &[impl Borrow<BoxBlock>; N],
) -> RowMask {
    let distances = least_distances::<L, N>(planes, boxes, !INSIDE);
    let mut passed = RowMask::NONE;
    for block in 0..N {
        let threshold = match INSIDE {
            true => L::splat(0.0),
            false => least_touching::<L>(boxes[block].borrow()),
        };
        passed |= RowMask::from_lanes(block, threshold.at_most(distances[block]).to_bitmask());
    }
    passed
}

#[inline(always)]
fn test_rows<L: Lanes, const INSIDE: bool>(
    planes: &[Plane],
    boxes: &[BoxBlock],
    rows: RowMask,
) -> RowMask {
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
    test_rows::<L, false>(planes, boxes, rows)
}

/// The distances of the innermost and the outermost corner, for a plane and a box in each lane.
#[inline(always)]
fn corner_distances<L: Lanes>([x, y, z, offset]: [L; 4], min: [L; 3], max: [L; 3]) -> [L; 2] {
    let zero = L::splat(0.0);
    let (x_falls, y_falls, z_falls) = (x.less(zero), y.less(zero), z.less(zero));
    let inner = x * x_falls.select(min[0], max[0])
        + y * y_falls.select(min[1], max[1])
        + z * z_falls.select(min[2], max[2]);
    let outer = x * x_falls.select(max[0], min[0])
        + y * y_falls.select(max[1], min[1])
        + z * z_falls.select(max[2], min[2]);
    [inner + offset, outer + offset]
}

/// Classifies a block at a time. Both tests share each plane's set-up.
#[inline(always)]
fn classify_by_block<L: Lanes>(
    planes: &[Plane],
    blocks: &[impl Borrow<BoxBlock>],
    rows: RowMask,
) -> Verdict {
    let mut verdict = Verdict::default();
    for block in rows.blocks() {
        let boxes = blocks[block].borrow();
        let (min, max) = (load_axes::<L>(&boxes.min), load_axes::<L>(&boxes.max));
        let [mut innermost, mut outermost] = [L::splat(f32::INFINITY); 2];
        for &[x, y, z, offset] in planes {
            let plane = [L::splat(x), L::splat(y), L::splat(z), L::splat(offset)];
            let [inner, outer] = corner_distances(plane, min, max);
            (innermost, outermost) = (innermost.lesser(inner), outermost.lesser(outer));
        }
        let touching = least_touching::<L>(boxes).at_most(innermost).to_bitmask();
        let inside = L::splat(0.0).at_most(outermost).to_bitmask();
        verdict.touching |= RowMask::from_lanes(block, touching) & rows;
        verdict.inside |= RowMask::from_lanes(block, touching & inside) & rows;
    }
    verdict
}

/// Classifies a box at a time, against one to [`LANES`] planes. `thresholds` has each box's [`least_touching`].
#[inline(always)]
fn classify_by_box<L: Lanes>(
    planes: &[Plane],
    blocks: &[impl Borrow<BoxBlock>; BLOCKS],
    thresholds: &Column<f32>,
    rows: RowMask,
) -> Verdict {
    // Spare lanes repeat the last plane.
    let planes = L::load_transposed(each_lane!(lane => &planes[lane.min(planes.len() - 1)]));
    let mut verdict = Verdict::default();
    for row in rows {
        let Bounds { min, max } = blocks[row / LANES].borrow().get(row % LANES);
        let min = [L::splat(min[0]), L::splat(min[1]), L::splat(min[2])];
        let max = [L::splat(max[0]), L::splat(max[1]), L::splat(max[2])];
        let [inner, outer] = corner_distances(planes, min, max);
        let touches = L::splat(thresholds[row]).at_most(inner).to_bitmask() == u8::MAX;
        let is_inside = L::splat(0.0).at_most(outer).to_bitmask() == u8::MAX;
        verdict.touching |= RowMask(u64::from(touches) << row);
        verdict.inside |= RowMask(u64::from(is_inside) << row);
    }
    verdict.inside &= verdict.touching;
    verdict
}

#[inline(always)]
fn classify<L: Lanes, B: Borrow<BoxBlock>>(
    planes: &[Plane],
    blocks: &[B],
    mut rows: RowMask,
) -> Verdict {
    let column = match <&[B; BLOCKS]>::try_from(blocks) {
        Ok(column) if rows.blocks().count() > BLOCKS / 2 => column,
        _ => return classify_by_block::<L>(planes, blocks, rows),
    };
    let mut untested = planes;
    if (SIDES + 1..=LANES).contains(&planes.len()) {
        let distances = least_distances::<L, BLOCKS>(&planes[..SIDES], column, true);
        let (mut thresholds, mut between_sides) = ([0.0; ROWS], RowMask::NONE);
        for block in 0..BLOCKS {
            let threshold = least_touching::<L>(column[block].borrow());
            *block_of_mut(&mut thresholds, block) = threshold.to_array();
            let lanes = threshold.at_most(distances[block]).to_bitmask();
            between_sides |= RowMask::from_lanes(block, lanes);
        }
        (rows, untested) = (rows & between_sides, &planes[SIDES..]);
        if rows.len() <= FEW_BOXES {
            return classify_by_box::<L>(planes, column, &thresholds, rows);
        }
    }
    let touching = test_blocks::<L, BLOCKS, false>(untested, column) & rows;
    let inside = test_blocks::<L, BLOCKS, true>(planes, column) & touching;
    Verdict { touching, inside }
}

#[inline(always)]
pub(crate) fn classify_frustum<L: Lanes>(
    planes: &[Plane],
    boxes: &[BoxBlock],
    rows: RowMask,
) -> Verdict {
    classify::<L, _>(planes, boxes, rows)
}

#[inline(always)]
pub(crate) fn classify_frustum_blocks<L: Lanes>(
    planes: &[Plane],
    blocks: &[&BoxBlock; BLOCKS],
    rows: RowMask,
) -> Verdict {
    classify::<L, _>(planes, blocks, rows)
}
