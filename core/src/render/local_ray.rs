//! A ray in a node's own space, against a box and against a triangle, in f64.
//!
//! Both tests start from the offsets of corners from the ray's origin. Those are rounded, but alike
//! for every triangle that shares a corner, and a corner within a box stays within it. From there
//! on the triangle test decides exactly and the box test errs towards a hit, so no ray slips through
//! a mesh.

use crate::math::{Precise, WideBox, add_scaled, cross, difference, dot, exact_determinant};

/// A ray in a node's own space. Its direction is scaled so that distances along it are in world
/// units.
#[derive(Clone, Copy, Debug)]
pub(super) struct LocalRay {
    pub(super) origin: Precise,
    pub(super) direction: Precise,
    pub(super) near: f64,
    pub(super) far: f64,
}

/// Where a ray comes into a box.
#[derive(Clone, Copy, Debug)]
pub(super) struct BoxEntry {
    pub(super) distance: f64,
    /// `None` if the ray starts inside.
    pub(super) normal: Option<Precise>,
}

/// Where a ray crosses a triangle.
#[derive(Clone, Copy, Debug)]
pub(super) struct Crossing {
    pub(super) distance: f64,
    /// The normal of the triangle's front, at any length.
    pub(super) normal: Precise,
    pub(super) is_front_face: bool,
    /// The weight of each corner.
    pub(super) barycentrics: [f32; 3],
}

/// How a ray's line passes a triangle.
struct Passage {
    /// For each edge, the volume that it spans with the ray. The sign says on which side of the
    /// edge the ray passes, and the size is in proportion to the opposite corner's weight.
    sides: [f64; 3],
    /// Where the line meets the triangle's plane.
    distance: f64,
}

/// Stretches the distance at which a ray leaves a box, so that rounding loses no grazing hit.
const GRAZE: f64 = 1.0 + 1e-12;

impl LocalRay {
    pub(super) fn at(&self, distance: f64) -> Precise {
        add_scaled(self.origin, distance, self.direction)
    }

    /// This ray in the space that a matrix takes to its own, given the rows of the matrix's inverse
    /// and its translation.
    #[inline]
    pub(super) fn undone(&self, inverse_rows: [Precise; 3], translation: Precise) -> Self {
        let offset = difference(self.origin, translation);
        Self {
            origin: inverse_rows.map(|row| dot(row, offset)),
            direction: inverse_rows.map(|row| dot(row, self.direction)),
            ..*self
        }
    }

    /// Where the ray enters a box, by the slab method, or `None` if it misses.
    pub(super) fn enter_box(&self, bounds: &WideBox) -> Option<BoxEntry> {
        let [min, max] = [bounds.min, bounds.max].map(|corner| difference(corner, self.origin));
        let (mut distance, mut normal, mut leave) = (f64::NEG_INFINITY, [0.0; 3], self.far);
        for (axis, rate) in self.direction.into_iter().enumerate() {
            if rate == 0.0 {
                (min[axis] <= 0.0 && 0.0 <= max[axis]).then_some(())?;
                continue;
            }
            let (a, b) = (min[axis] / rate, max[axis] / rate);
            if a.min(b) > distance {
                (distance, normal) = (a.min(b), [0.0; 3]);
                normal[axis] = -rate.signum();
            }
            leave = leave.min(a.max(b) * GRAZE);
        }
        let entry = BoxEntry {
            distance: distance.max(self.near),
            normal: (distance >= self.near).then_some(normal),
        };
        (entry.distance <= leave).then_some(entry)
    }

    /// Where the ray crosses a triangle, edges and corners included. A ray within the triangle's
    /// plane misses it, and meets its neighbours at their edges.
    #[inline]
    pub(super) fn intersect_triangle(&self, corners: [Precise; 3]) -> Option<Crossing> {
        let offsets = corners.map(|corner| difference(corner, self.origin));
        if self.surely_misses(offsets) {
            return None;
        }
        self.cross_triangle(corners, offsets)
    }

    #[inline(never)]
    fn cross_triangle(&self, corners: [Precise; 3], offsets: [Precise; 3]) -> Option<Crossing> {
        let passage = self.clear_passage(offsets);
        let Passage { sides, distance } = passage.or_else(|| self.exact_passage(offsets))?;
        let is_front_face = pass_through(sides)?;
        let total = sides[0] + sides[1] + sides[2];
        (self.near..=self.far)
            .contains(&distance)
            .then(|| Crossing {
                distance,
                normal: front_normal(corners, offsets),
                is_front_face,
                barycentrics: [1, 2, 0].map(|edge| (sides[edge] / total).abs() as f32),
            })
    }

    /// The passage in plain arithmetic, or `None` if so much cancels that rounding could matter:
    /// the ray is near an edge, grazes the triangle or starts near its plane. The sides are right
    /// to 1e-8, and the distance to 1e-10.
    #[inline]
    fn clear_passage(&self, offsets: [Precise; 3]) -> Option<Passage> {
        // Each determinant here is off by under 1e-15 of the product of its vectors' sizes.
        let size = |[x, y, z]: Precise| x.abs() + y.abs() + z.abs();
        let steps = edges(offsets).map(|[from, to]| difference(to, from));
        let sides = [0, 1, 2].map(|i| dot(cross(offsets[i], steps[i]), self.direction));
        let [speed, span] = [size(self.direction), size(steps[0]) * size(steps[1])];
        let is_clear = |i: usize| sides[i].abs() > 1e-7 * size(offsets[i]) * size(steps[i]) * speed;

        let normal = cross(steps[0], steps[1]);
        let [height, rate] = [offsets[0], self.direction].map(|vector| dot(normal, vector));
        let is_steep = rate.abs() > 2e-5 * span * speed;
        let is_apart = height.abs() > 2e-5 * span * size(offsets[0]);
        let distance = height / rate;
        (is_steep && is_apart && (0..3).all(is_clear)).then_some(Passage { sides, distance })
    }

    /// The passage to the last few bits, or `None` if the ray's line misses the triangle.
    fn exact_passage(&self, offsets: [Precise; 3]) -> Option<Passage> {
        // Near a corner the sides are all but zero, and rounded ones could put the ray outside
        // every triangle that meets there.
        let sides = edges(offsets).map(|[from, to]| exact_determinant([self.direction, from, to]));
        pass_through(sides)?;
        // Nothing cancels here, so the point is on the triangle even if the ray only grazes it.
        let distance = exact_determinant(offsets) / (sides[0] + sides[1] + sides[2]);
        Some(Passage { sides, distance })
    }

    /// Whether the ray passes a triangle by more than rounding can account for. This spares nearly
    /// all triangles the exact test.
    #[inline]
    fn surely_misses(&self, offsets @ [a, b, c]: [Precise; 3]) -> bool {
        let sides = edges(offsets).map(|[from, to]| dot(cross(from, to), self.direction));
        // Each of a side's products is rounded five times, by at most half an `EPSILON`. Their
        // magnitudes add up to no more than `magnitude`.
        let [x, y, z] = self.direction.map(f64::abs);
        let magnitude = (dot(a, a) + dot(b, b) + dot(c, c)) * (x + y + z);
        let error = 4.0 * f64::EPSILON * magnitude;
        sides.iter().any(|&side| side > error) && sides.iter().any(|&side| side < -error)
    }
}

/// Whether a line with these [sides](Passage::sides) passes through the front of its triangle or
/// the back, or `None` if it passes by.
fn pass_through(sides: [f64; 3]) -> Option<bool> {
    let is_front_face = sides.iter().all(|&side| side <= 0.0);
    (is_front_face || sides.iter().all(|&side| side >= 0.0)).then_some(is_front_face)
}

fn edges([a, b, c]: [Precise; 3]) -> [[Precise; 2]; 3] {
    [[a, b], [b, c], [c, a]]
}

/// The normal of a triangle's front, at any length. It takes the edges from the corner with the
/// least offset, since two edges from a remote corner may round to the same vector.
fn front_normal(corners: [Precise; 3], offsets: [Precise; 3]) -> Precise {
    let squares = offsets.map(|offset| dot(offset, offset));
    let nearest = (1..3).fold(
        0,
        |best, i| if squares[i] < squares[best] { i } else { best },
    );
    let [first, second, third] = [0, 1, 2].map(|i| corners[(nearest + i) % 3]);
    cross(difference(second, first), difference(third, first))
}
