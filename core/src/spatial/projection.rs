//! What a view-projection matrix says besides its planes: rays, sizes and distances.

use pleach_simd::{Lens, SizeTest};

use crate::math::{
    HalfSpace, Precise, add_scaled, cofactors, cross, determinant, difference, dot, length, narrow,
    unit, widen,
};
use crate::{Aabb, Ray};

/// A normal and an offset: a row of the matrix, or a sum of rows.
pub(super) type Row = [f64; 4];

/// The rows of a column-major matrix.
#[inline]
pub(super) fn rows_of(columns: [f32; 16]) -> [Row; 4] {
    let mut rows = [[0.0; 4]; 4];
    for (index, number) in columns.into_iter().enumerate() {
        rows[index % 4][index / 4] = f64::from(number);
    }
    rows
}

/// Returns `a + factor * b`.
#[inline]
pub(super) fn combine(a: Row, factor: f64, b: Row) -> Row {
    // `array::map` would stay a call here, and making a view is a good part of a small cull.
    let sum = |i: usize| a[i] + factor * b[i];
    [sum(0), sum(1), sum(2), sum(3)]
}

fn normal([x, y, z, _]: Row) -> Precise {
    [x, y, z]
}

/// The value of a row at a point. For a plane, it is positive on the inside.
#[inline]
fn value_at(row: Row, point: Precise) -> f64 {
    dot(normal(row), point) + row[3]
}

/// The point in which three planes meet, if there is exactly one.
#[inline(always)]
fn intersection(rows: [Row; 3]) -> Option<Precise> {
    let normals = rows.map(normal);
    let (cofactors, determinant) = (cofactors(normals), determinant(normals));
    let add = |sum, i: usize| add_scaled(sum, -rows[i][3] / determinant, cofactors[i]);
    let point = (0..3).fold([0.0; 3], add);
    point.iter().all(|n| n.is_finite()).then_some(point)
}

/// The unit direction of the line in which two planes meet, the way in which `growing` grows.
fn line_towards([a, b]: [Row; 2], growing: Row) -> Option<Precise> {
    let along = cross(normal(a), normal(b));
    let sign = dot(along, normal(growing)).signum();
    unit(along.map(|n| n * sign))
}

/// What distances are measured from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Eye {
    /// The view has no matrix or a broken one, so every distance is zero.
    Unknown,
    Point(Precise),
    /// In an orthographic view, the plane square to the line of sight through the middle of the
    /// near plane, with a unit normal. It is the near plane itself unless that is oblique.
    Plane(Row),
}

impl Eye {
    #[inline]
    pub(super) fn distance_to(&self, point: [f32; 3]) -> f32 {
        match *self {
            Self::Unknown => 0.0,
            Self::Point(eye) => length(difference(widen(point), eye)) as f32,
            Self::Plane(plane) => value_at(plane, widen(point)) as f32,
        }
    }
}

/// The tangent of half the field of view under which a projection counts as orthographic. Its rays
/// would all have the same direction in f32.
const LEAST_SPREAD: f64 = f32::EPSILON as f64 / 2.0;

/// The rows of a view-projection matrix that give clip-space x, y and w, and its near plane.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Projection {
    x: Row,
    y: Row,
    w: Row,
    near: Row,
    /// The share of the viewport's height that a unit of length takes where `w` is one.
    scale: f64,
}

impl Projection {
    #[inline]
    pub(super) fn new(x: Row, y: Row, w: Row, near: Row) -> Self {
        // Rounding can leave a trace of perspective in an orthographic matrix. Taken at its word,
        // that would put the eye very far away, and as likely ahead as behind.
        let spread = length(normal(w)) / length(normal(x)).min(length(normal(y)));
        let w = if spread < LEAST_SPREAD {
            [0.0, 0.0, 0.0, w[3]]
        } else {
            w
        };
        // The part of `y` along the line of sight only shifts the picture, so it is left out of the
        // scale.
        let sight = unit(normal(w)).unwrap_or([0.0; 3]);
        let upward = add_scaled(normal(y), -dot(normal(y), sight), sight);
        let scale = length(upward) / 2.0;
        Self {
            x,
            y,
            w,
            near,
            scale,
        }
    }

    /// The point where x, y and w are all zero. An orthographic view has none.
    fn apex(&self) -> Option<Precise> {
        intersection([self.x, self.y, self.w])
    }

    pub(super) fn eye(&self) -> Eye {
        let across_sight = || {
            let middle = intersection([self.x, self.y, self.near])?;
            let sight @ [x, y, z] = line_towards([self.x, self.y], self.near)?;
            Some(Eye::Plane([x, y, z, -dot(sight, middle)]))
        };
        let eye = self.apex().map(Eye::Point).or_else(across_sight);
        eye.unwrap_or(Eye::Unknown)
    }

    /// The part of the line of sight through a point in normalised device coordinates that is in
    /// front of the eye and inside the near plane. The far plane is not used, since it may be at
    /// infinity.
    pub(super) fn ray(&self, [x, y]: [f64; 2]) -> Option<Ray> {
        // The line is where two planes meet: that of all points with this x, and that with this y.
        let (x_plane, y_plane) = (combine(self.x, -x, self.w), combine(self.y, -y, self.w));
        // In perspective, forward is where w grows. The near plane cannot tell, because an oblique
        // one crosses some lines of sight behind the eye.
        let apex = self.apex();
        let forward = line_towards([x_plane, y_plane], apex.map_or(self.near, |_| self.w))?;
        let rate = dot(normal(self.near), forward);
        let ray_from = |origin| Ray::new(narrow(origin), narrow(forward));
        match apex.map(|eye| (eye, value_at(self.near, eye))) {
            // The eye itself is inside the near plane, so the ray can only leave through that.
            Some((eye, height)) if height > 0.0 && height.is_finite() => {
                let end = if rate < 0.0 {
                    height / -rate
                } else {
                    f64::INFINITY
                };
                Some(ray_from(eye).with_max_distance(end as f32))
            }
            _ if rate > 0.0 => intersection([x_plane, y_plane, self.near]).map(ray_from),
            _ => None,
        }
    }

    /// The half-spaces of what lies behind a rectangle in normalised device coordinates, or `None` if a side is
    /// degenerate. The last is that in front of the eye, which a rectangle without area needs. An orthographic view
    /// has no eye, and repeats a side.
    pub(super) fn sides(&self, min: [f64; 2], max: [f64; 2]) -> Option<[HalfSpace; 5]> {
        let inside = |row: Row| {
            let offset = row[3] / length(normal(row));
            let normal = unit(normal(row)).filter(|_| offset.is_finite())?;
            Some(HalfSpace { normal, offset })
        };
        let from = |row, at: f64| inside(combine(row, -at, self.w));
        let up_to = |row, at: f64| inside(combine(row, -at, self.w).map(|n| -n));
        let (left, right) = (from(self.x, min[0])?, up_to(self.x, max[0])?);
        let (bottom, top) = (from(self.y, min[1])?, up_to(self.y, max[1])?);
        Some([left, right, bottom, top, inside(self.w).unwrap_or(top)])
    }

    /// A box's diagonal, seen at the depth of its nearest corner, over the viewport's height.
    pub(super) fn size_of(&self, bounds: &Aabb) -> f32 {
        let [min, max] = [bounds.min, bounds.max].map(|corner| widen(corner.into()));
        let nearest = (0..3).map(|i| f64::min(self.w[i] * min[i], self.w[i] * max[i]));
        let depth = nearest.sum::<f64>() + self.w[3];
        let size = length(difference(max, min)) * self.scale / depth;
        let is_valid = depth > 0.0 && depth.is_finite() && !size.is_nan();
        if is_valid { size as f32 } else { f32::INFINITY }
    }

    /// What `w` grows by in a unit of depth, or in an orthographic view what it is everywhere.
    fn norm(&self) -> f64 {
        unit(normal(self.w)).map_or(self.w[3].abs(), |_| length(normal(self.w)))
    }

    /// What it sees the sizes of spheres with, unless it is broken. `eye` is its own [`Projection::eye`].
    #[inline]
    pub(super) fn lens(&self, eye: Eye) -> Option<Lens> {
        let eye = match (unit(normal(self.w)), eye) {
            (None, _) => None,
            (Some(_), Eye::Point(apex)) => Some(narrow(apex).into()),
            (Some(_), _) => return None,
        };
        let magnification = (2.0 * self.scale / self.norm()) as f32;
        magnification
            .is_normal()
            .then_some(Lens { eye, magnification })
    }

    /// The kernel's test for a projected size of at least `least`, or `None` if every box is to
    /// pass.
    pub(super) fn size_test(&self, least: f64) -> Option<SizeTest> {
        // Any multiple of the matrix is the same projection. Dividing by `norm` keeps the test
        // within the range of f32.
        let norm = self.norm();
        let test = SizeTest {
            depth: self.w.map(|n| (n / norm) as f32),
            reach: (self.scale / norm / least) as f32,
        };
        let is_finite = test.depth.iter().all(|n| n.is_finite()) && test.reach.is_finite();
        (least > 0.0 && self.scale > 0.0 && is_finite).then_some(test)
    }
}
