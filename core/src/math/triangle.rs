//! The distance between two triangles, either of which may have shrunk to a segment or a point.
//!
//! Two triangles are nearest either where an edge of one pierces the other, or at a corner of one over the face
//! of the other, or at an edge of each. Each case is worked out so that its error is a few roundings of the
//! coordinates, however thin the triangles are and however nearly parallel.

use super::{Precise, WideBox, add_scaled, cross, difference, dot, unit};

/// Triangles count as touching if they are nearer than this share of their largest coordinate. It is well above
/// the rounding, so that no crossing slips through an edge.
const CONTACT: f64 = 1e-13;

/// A triangle with finite corners.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Triangle {
    pub(crate) corners: [Precise; 3],
    pub(crate) bounds: WideBox,
}

impl Triangle {
    /// `None` if a corner is not finite.
    #[inline]
    pub(crate) fn new(corners: [Precise; 3]) -> Option<Self> {
        let [a, b, c] = corners.map(|point| WideBox {
            min: point,
            max: point,
        });
        let is_finite = corners.as_flattened().iter().all(|n| n.is_finite());
        is_finite.then(|| Self {
            corners,
            bounds: a.union(b).union(c),
        })
    }

    /// The least distance between a point of this triangle and one of `other`, unless that is over `limit`.
    pub(crate) fn distance_within(&self, other: &Self, limit: f64) -> Option<f64> {
        let contact = CONTACT * self.bounds.union(other.bounds).magnitude();
        let mut least = f64::INFINITY;
        for (own, other) in [(self, other), (other, self)] {
            let Some(face) = Face::of(own.corners) else {
                continue;
            };
            let corners = other.corners.map(|corner| face.coordinates(corner));
            let is_beyond = |side: f64| corners.iter().all(|[_, _, z]| side * z > limit + contact);
            if is_beyond(1.0) || is_beyond(-1.0) {
                return None;
            }
            least = least.min(face.distance_across(corners));
        }
        for own in edges(self.corners) {
            if least > contact {
                let gaps = edges(other.corners).map(|other| squared_gap(own, other));
                least = least.min(gaps[0].min(gaps[1]).min(gaps[2]).sqrt());
            }
        }
        let distance = if least <= contact { 0.0 } else { least };
        (distance <= limit).then_some(distance)
    }
}

pub(super) fn edges([a, b, c]: [Precise; 3]) -> [[Precise; 2]; 3] {
    [[a, b], [b, c], [c, a]]
}

/// A triangle in a space of its own, where its longest edge runs along x from the origin and z is its normal.
struct Face {
    origin: Precise,
    axes: [Precise; 3],
    base: f64,
    apex: [f64; 2],
}

impl Face {
    /// `None` if the triangle has no area.
    fn of([a, b, c]: [Precise; 3]) -> Option<Self> {
        let squared_base = |[a, b, _]: [Precise; 3]| dot(difference(b, a), difference(b, a));
        let longer = |p, q| {
            if squared_base(q) > squared_base(p) {
                q
            } else {
                p
            }
        };
        let [origin, end, apex] = longer(longer([a, b, c], [b, c, a]), [c, a, b]);
        let (base, apex) = (difference(end, origin), difference(apex, origin));
        // A sliver's normal is mostly rounding. Made square to the base, it still gives a plane that holds the
        // corners.
        let x = unit(base)?;
        let y = unit(cross(cross(x, apex), x))?;
        let face = Self {
            origin,
            axes: [x, y, cross(x, y)],
            base: dot(x, base),
            apex: [dot(x, apex), dot(y, apex)],
        };
        (face.apex[1] > CONTACT * 0.125 * face.base).then_some(face)
    }

    fn coordinates(&self, point: Precise) -> Precise {
        let offset = difference(point, self.origin);
        self.axes.map(|axis| dot(axis, offset))
    }

    /// Whether a point in its space lies straight above or below it.
    fn covers(&self, [x, y, _]: Precise) -> bool {
        let [apex_x, apex_y] = self.apex;
        y >= 0.0 && y * apex_x <= x * apex_y && y * (self.base - apex_x) <= (self.base - x) * apex_y
    }

    /// Zero if an edge between some corners in its space pierces it. Otherwise the least height of those that it
    /// covers.
    fn distance_across(&self, corners: [Precise; 3]) -> f64 {
        let mut least = f64::INFINITY;
        for [p, q] in edges(corners) {
            let crossing = || add_scaled(p, p[2] / (p[2] - q[2]), difference(q, p));
            if (p[2] < 0.0) != (q[2] < 0.0) && self.covers(crossing()) {
                return 0.0;
            }
            if self.covers(p) {
                least = least.min(p[2].abs());
            }
        }
        least
    }
}

/// The square of the distance between two segments.
fn squared_gap([p, p_end]: [Precise; 2], [q, q_end]: [Precise; 2]) -> f64 {
    let (u, v, offset) = (difference(p_end, p), difference(q_end, q), difference(q, p));
    let share = |along: f64, whole: f64| match whole > 0.0 {
        true => (along / whole).clamp(0.0, 1.0),
        false => 0.0,
    };
    // The nearest point of the first line is ill defined if the two are nearly parallel. So it only starts the
    // search, and each segment in turn then gives its point nearest to the other's.
    let normal = cross(u, v);
    let across = cross(v, normal);
    let s = share(dot(offset, across), dot(u, across));
    let t = share(-dot(add_scaled(offset, -s, u), v), dot(v, v));
    let to_second = add_scaled(offset, t, v);
    let gap = add_scaled(to_second, -share(dot(to_second, u), dot(u, u)), u);
    dot(gap, gap)
}
