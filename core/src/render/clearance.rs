//! The search for the least distance between two nodes' surfaces.
//!
//! The plain algorithm measures each triangle of one against each triangle of the other. This one splits the larger
//! of two pieces and takes the nearest of its parts first. It drops the pairs of pieces whose boxes are farther apart
//! than the least distance so far, and ends at the first touch.

use pleach_simd::PACKED_ROWS;

use super::body::{Body, Piece};
use crate::math::{Triangle, WideBox, difference};
use crate::spatial::SurfaceScratch;

/// The least distance between two bodies, unless it is over `limit`.
pub(super) fn distance_within(
    [first, second]: [Body<'_>; 2],
    limit: f64,
    scratch: &mut SurfaceScratch,
) -> Option<f64> {
    let SurfaceScratch {
        posed: [first_trees, second_trees],
        triangles,
    } = scratch;
    let is_near = |other: WideBox| move |own: &WideBox| own.squared_gap(&other) <= limit * limit;
    is_near(first.whole.bounds)(&second.whole.bounds).then_some(())?;
    let bodies = &[
        first.with_posed_trees(first_trees, is_near(second.whole.bounds)),
        second.with_posed_trees(second_trees, is_near(first.whole.bounds)),
    ];
    let mut search = Search {
        bodies,
        triangles,
        limit,
        least: None,
    };
    search.meet([&first.whole, &second.whole]);
    search.least
}

struct Search<'a> {
    bodies: &'a [Body<'a>; 2],
    /// Scratch space for those of one piece.
    triangles: &'a mut Vec<Triangle>,
    /// The distance beyond which nothing counts any more.
    limit: f64,
    least: Option<f64>,
}

impl Search<'_> {
    /// Whether what lies in two boxes with this squared gap may still change the result.
    fn may_count(&self, squared_gap: f64) -> bool {
        match self.least {
            Some(least) => squared_gap < least * least,
            None => squared_gap <= self.limit * self.limit,
        }
    }

    /// Searches a piece of each body. It recurses as deep as their trees are high.
    fn meet(&mut self, pieces: [&Piece; 2]) {
        let side = match pieces.map(Piece::can_split) {
            [false, false] => return self.measure(pieces),
            [true, true] => usize::from(size(pieces[1]) > size(pieces[0])),
            [_, splits_second] => usize::from(splits_second),
        };
        let (mut parts, mut count) = ([(0.0, *pieces[side]); PACKED_ROWS], 0);
        self.bodies[side].split(pieces[side], |part| {
            let squared_gap = part.bounds.squared_gap(&pieces[1 - side].bounds);
            if self.may_count(squared_gap) {
                parts[count] = (squared_gap, part);
                count += 1;
            }
        });
        let parts = &mut parts[..count];
        parts.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        for (squared_gap, part) in &*parts {
            if self.may_count(*squared_gap) {
                let mut pieces = pieces;
                pieces[side] = part;
                self.meet(pieces);
            }
        }
    }

    /// Measures the triangles of two pieces against each other.
    fn measure(&mut self, [first, second]: [&Piece; 2]) {
        let [first_body, second_body] = self.bodies;
        self.triangles.clear();
        first_body.triangles(first, |own| {
            if self.may_count(own.bounds.squared_gap(&second.bounds)) {
                self.triangles.push(own);
            }
        });
        let boxes = self.triangles.iter().map(|own| own.bounds);
        let Some(union) = boxes.reduce(WideBox::union) else {
            return;
        };
        second_body.triangles(second, |other| {
            if !self.may_count(other.bounds.squared_gap(&union)) {
                return;
            }
            for own in self.triangles.iter() {
                if self.may_count(own.bounds.squared_gap(&other.bounds))
                    && let Some(distance) = own.distance_within(&other, self.limit)
                {
                    (self.limit, self.least) = (distance, Some(distance));
                }
            }
        });
    }
}

/// The sum of the sides of a piece's box.
fn size(piece: &Piece) -> f64 {
    difference(piece.bounds.max, piece.bounds.min).iter().sum()
}
