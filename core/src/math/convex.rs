//! Whether a triangle or a box has a point in a convex region, which is the inside of some planes.
//!
//! Testing a shape against each plane alone keeps those that lie off an edge or a corner of the region. So these
//! take the planes in turn, and keep a point of the shape that is inside all so far. If the next plane cuts that
//! point off, whatever is left of the shape reaches that plane, and the search goes on in the plane, with one
//! dimension less. This is Seidel's linear programming. It needs no memory, and time at most cubic in the planes.

use std::array::from_fn;

use super::triangle::edges;
use super::{Precise, WideBox, add_scaled, cross, difference, dot, length, unit};

/// The points where `normal · point + offset >= 0`. The normal has length one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct HalfSpace {
    pub(crate) normal: Precise,
    pub(crate) offset: f64,
}

impl HalfSpace {
    /// How far inside a point is.
    #[inline]
    pub(crate) fn depth_of(&self, point: Precise) -> f64 {
        dot(self.normal, point) + self.offset
    }

    /// Whether all of a box is inside.
    #[inline]
    pub(crate) fn holds(&self, bounds: &WideBox) -> bool {
        self.depth_of(self.corner(bounds.min, bounds.max)) >= 0.0
    }

    /// Whether any of a box is inside.
    #[inline]
    pub(crate) fn reaches(&self, bounds: &WideBox) -> bool {
        self.depth_of(self.corner(bounds.max, bounds.min)) >= 0.0
    }

    #[inline]
    fn corner(&self, if_positive: Precise, otherwise: Precise) -> Precise {
        from_fn(|i| match self.normal[i] > 0.0 {
            true => if_positive[i],
            false => otherwise[i],
        })
    }
}

impl From<[f32; 4]> for HalfSpace {
    #[inline]
    fn from(plane: [f32; 4]) -> Self {
        let [x, y, z, offset] = plane.map(f64::from);
        let normal = [x, y, z];
        Self { normal, offset }
    }
}

/// A convex region, as the half-spaces that make it.
pub(crate) trait Convex: Iterator<Item = HalfSpace> + Clone {
    /// The region with each plane moved out by at least `slack`, which should be well above the rounding.
    ///
    /// Each goes a little farther than the one before. A point that was put on one plane is then inside any later
    /// copy of that plane, and rounding never starts a search in a plane against itself.
    #[inline]
    fn loosened(self, slack: f64) -> impl Convex {
        let loosen = move |(index, plane): (usize, HalfSpace)| HalfSpace {
            offset: plane.offset + slack * (1.0 + index as f64 / 4.0),
            ..plane
        };
        self.enumerate().map(loosen)
    }

    /// A point of the region in a triangle, which may have shrunk to a segment or a point.
    fn point_in_triangle(self, corners: [Precise; 3]) -> Option<Precise> {
        let mut point = corners[0];
        for (earlier, plane) in self.clone().enumerate() {
            if plane.depth_of(point) >= 0.0 {
                continue;
            }
            let mut crossings = edges(corners)
                .into_iter()
                .filter_map(|edge| cut(edge, plane));
            match (crossings.next(), crossings.next()) {
                (Some(a), Some(b)) => {
                    point = self.clone().take(earlier).point_in_segment([a, b])?
                }
                // All the corners are inside, and only rounding has put the point outside.
                _ if plane.depth_of(corners[0]) >= 0.0 => {}
                _ => return None,
            }
        }
        Some(point)
    }

    /// A point of the region in a segment.
    fn point_in_segment(self, mut ends: [Precise; 2]) -> Option<Precise> {
        for plane in self {
            match ends.map(|end| plane.depth_of(end) >= 0.0) {
                [true, true] => {}
                [false, false] => return None,
                [keeps_first, _] => ends[usize::from(keeps_first)] = cut(ends, plane)?,
            }
        }
        Some(ends[0])
    }

    /// Whether the region has a point in a solid box, which must have some thickness.
    fn touches_box(self, bounds: &WideBox) -> bool {
        let diagonal = difference(bounds.max, bounds.min);
        let center = add_scaled(bounds.min, 0.5, diagonal);
        let mut point = center;
        for (earlier, plane) in self.clone().enumerate() {
            if plane.depth_of(point) < 0.0 {
                let section = triangle_around(center, length(diagonal), plane);
                let so_far = faces(*bounds).chain(self.clone().take(earlier));
                let inside = plane
                    .reaches(bounds)
                    .then(|| so_far.point_in_triangle(section));
                let Some(inside) = inside.flatten() else {
                    return false;
                };
                point = inside;
            }
        }
        true
    }
}

impl<T: Iterator<Item = HalfSpace> + Clone> Convex for T {}

/// Where a segment crosses a plane, if one end is inside and the other is not.
fn cut([a, b]: [Precise; 2], plane: HalfSpace) -> Option<Precise> {
    let (from, to) = (plane.depth_of(a), plane.depth_of(b));
    ((from >= 0.0) != (to >= 0.0)).then(|| add_scaled(a, from / (from - to), difference(b, a)))
}

/// The half-spaces that make a box.
fn faces(WideBox { min, max }: WideBox) -> impl Iterator<Item = HalfSpace> + Clone {
    (0..6).map(move |face| {
        let (axis, mut normal) = (face % 3, [0.0; 3]);
        let (sign, at) = if face < 3 { (1.0, min) } else { (-1.0, max) };
        normal[axis] = sign;
        let offset = -sign * at[axis];
        HalfSpace { normal, offset }
    })
}

/// A triangle in a plane, which holds all that the plane has of a ball.
fn triangle_around(center: Precise, diameter: f64, plane: HalfSpace) -> [Precise; 3] {
    let normal @ [x, y, z] = plane.normal;
    // A normal that was rounded to f32 is not quite of length one.
    let middle = add_scaled(
        center,
        -plane.depth_of(center) / dot(normal, normal),
        normal,
    );
    let across = if x.abs() > z.abs() {
        [-y, x, 0.0]
    } else {
        [0.0, -z, y]
    };
    let u = unit(across).unwrap_or(across);
    let v = cross(normal, u);
    [[2.0, 0.0], [-1.0, 2.0], [-1.0, -2.0]]
        .map(|[s, t]| add_scaled(add_scaled(middle, s * diameter, u), t * diameter, v))
}
