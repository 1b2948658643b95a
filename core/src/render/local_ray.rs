//! A ray in a node's own space, against a box and against a triangle, in f64.
//!
//! Both tests start from the offsets of corners from the ray's origin. Those are rounded, but alike
//! for every triangle that shares a corner, and a corner within a box stays within it. From there
//! on the triangle test decides exactly and the box test errs towards a hit, so no ray slips through
//! a mesh.

use crate::math::{
    Precise, WideBox, add_scaled, cross, difference, dot, dot_each, exact_determinant,
};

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
            origin: dot_each(inverse_rows, offset),
            direction: dot_each(inverse_rows, self.direction),
            ..*self
        }
    }

    /// Where the ray enters a box, by the slab method, or `None` if it misses.
    #[inline]
    pub(super) fn enter_box(&self, bounds: &WideBox) -> Option<BoxEntry> {
        let (min, max) = (
            difference(bounds.min, self.origin),
            difference(bounds.max, self.origin),
        );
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
    #[inline(always)]
    pub(super) fn intersect_triangle(&self, corners: [Precise; 3]) -> Option<Crossing> {
        let offset = |corner: usize| difference(corners[corner], self.origin);
        let offsets = [offset(0), offset(1), offset(2)];
        if self.surely_misses(offsets) {
            return None;
        }
        self.cross_triangle(corners, offsets)
    }

    #[inline(never)]
    fn cross_triangle(&self, corners: [Precise; 3], offsets: [Precise; 3]) -> Option<Crossing> {
        let Passage { sides, distance } = match self.clear_passage(offsets) {
            Some(passage) => passage,
            None => self.exact_passage(offsets)?,
        };
        let is_front_face = pass_through(sides)?;
        (self.near..=self.far).contains(&distance).then_some(())?;
        let total = sides[0] + sides[1] + sides[2];
        let weight = |edge: usize| (sides[edge] / total).abs() as f32;
        Some(Crossing {
            distance,
            normal: front_normal(corners, offsets),
            is_front_face,
            barycentrics: [weight(1), weight(2), weight(0)],
        })
    }

    /// The passage in plain arithmetic, or `None` if so much cancels that rounding could matter:
    /// the ray is near an edge, grazes the triangle or starts near its plane. The sides are right
    /// to 1e-8, and the distance to 1e-10.
    #[inline(always)]
    fn clear_passage(&self, offsets: [Precise; 3]) -> Option<Passage> {
        // Each determinant here is off by under 1e-15 of the product of its vectors' sizes.
        let size = |[x, y, z]: Precise| x.abs() + y.abs() + z.abs();
        let [a, b, c] = offsets;
        let steps = [difference(b, a), difference(c, b), difference(a, c)];
        let sides = [cross(a, steps[0]), cross(b, steps[1]), cross(c, steps[2])];
        let sides = dot_each(sides, self.direction);
        let [speed, span] = [size(self.direction), size(steps[0]) * size(steps[1])];
        let is_clear = |i: usize| sides[i].abs() > 1e-7 * size(offsets[i]) * size(steps[i]) * speed;

        let normal = cross(steps[0], steps[1]);
        let [height, rate] = [dot(normal, a), dot(normal, self.direction)];
        let is_steep = rate.abs() > 2e-5 * span * speed;
        let is_apart = height.abs() > 2e-5 * span * size(offsets[0]);
        let distance = height / rate;
        (is_steep && is_apart && is_clear(0) && is_clear(1) && is_clear(2))
            .then_some(Passage { sides, distance })
    }

    /// The passage to the last few bits, or `None` if the ray's line misses the triangle.
    #[cold]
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
    #[inline(always)]
    fn surely_misses(&self, [a, b, c]: [Precise; 3]) -> bool {
        let [past_a, past_b] = [cross(self.direction, a), cross(self.direction, b)];
        let sides = [dot(past_a, b), dot(past_b, c), -dot(past_a, c)];
        // Each of a side's products is rounded five times, by at most half an `EPSILON`. Their
        // magnitudes add up to no more than `magnitude`.
        let [x, y, z] = self.direction;
        let magnitude = (dot(a, a) + dot(b, b) + dot(c, c)) * (x.abs() + y.abs() + z.abs());
        let error = 4.0 * f64::EPSILON * magnitude;
        // Which edge it passes is a matter of chance, so there is no branch for each.
        let [first, second, third] = sides;
        let is_any_above = (first > error) | (second > error) | (third > error);
        is_any_above & ((first < -error) | (second < -error) | (third < -error))
    }
}

/// Whether a line with these [sides](Passage::sides) passes through the front of its triangle or
/// the back, or `None` if it passes by.
#[inline(always)]
fn pass_through([a, b, c]: [f64; 3]) -> Option<bool> {
    let is_front_face = (a <= 0.0) & (b <= 0.0) & (c <= 0.0);
    (is_front_face | ((a >= 0.0) & (b >= 0.0) & (c >= 0.0))).then_some(is_front_face)
}

fn edges([a, b, c]: [Precise; 3]) -> [[Precise; 2]; 3] {
    [[a, b], [b, c], [c, a]]
}

/// The normal of a triangle's front, at any length. It takes the edges from the corner with the
/// least offset, since two edges from a remote corner may round to the same vector.
#[inline(always)]
fn front_normal([a, b, c]: [Precise; 3], [to_a, to_b, to_c]: [Precise; 3]) -> Precise {
    let (from_a, from_b, from_c) = (dot(to_a, to_a), dot(to_b, to_b), dot(to_c, to_c));
    let from = |first, second, third| cross(difference(second, first), difference(third, first));
    if from_c < from_a && from_c < from_b {
        from(c, a, b)
    } else if from_b < from_a {
        from(b, c, a)
    } else {
        from(a, b, c)
    }
}
