//! What a view-projection matrix says besides its planes: rays, sizes and distances.

use pleach_simd::SizeTest;

use crate::math::{
    Precise, add_scaled, cofactors, cross, determinant, difference, dot, length, narrow, unit,
    widen,
};
use crate::{Aabb, Ray};

/// A normal and an offset: a row of the matrix, or a sum of rows.
pub(super) type Row = [f64; 4];

/// The rows of a column-major matrix.
pub(super) fn rows_of(columns: [f32; 16]) -> [Row; 4] {
    [0, 1, 2, 3].map(|row| [0, 4, 8, 12].map(|column| f64::from(columns[column + row])))
}

/// Returns `a + factor * b`.
pub(super) fn combine(a: Row, factor: f64, b: Row) -> Row {
    [0, 1, 2, 3].map(|i| a[i] + factor * b[i])
}

fn normal([x, y, z, _]: Row) -> Precise {
    [x, y, z]
}

/// The point in which three planes meet, if there is exactly one.
fn intersection(rows: [Row; 3]) -> Option<Precise> {
    let normals = rows.map(normal);
    let (cofactors, determinant) = (cofactors(normals), determinant(normals));
    let add = |sum, i: usize| add_scaled(sum, -rows[i][3] / determinant, cofactors[i]);
    let point = (0..3).fold([0.0; 3], add);
    point.iter().all(|n| n.is_finite()).then_some(point)
}

/// What distances are measured from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Eye {
    /// The view has no matrix or a broken one, so every distance is zero.
    Unknown,
    Point(Precise),
    /// The near plane of an orthographic view, with a unit normal.
    Plane(Row),
}

impl Eye {
    #[inline]
    pub(super) fn distance_to(&self, point: [f32; 3]) -> f32 {
        match *self {
            Self::Unknown => 0.0,
            Self::Point(eye) => length(difference(widen(point), eye)) as f32,
            Self::Plane(plane) => (dot(normal(plane), widen(point)) + plane[3]) as f32,
        }
    }
}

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
    pub(super) fn new(x: Row, y: Row, w: Row, near: Row) -> Self {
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

    /// The point where x, y and w are all zero. An orthographic view has none, and uses its near
    /// plane.
    pub(super) fn eye(&self) -> Eye {
        let near = self.near.map(|n| n / length(normal(self.near)));
        match intersection([self.x, self.y, self.w]) {
            Some(point) => Eye::Point(point),
            None if near.iter().all(|n| n.is_finite()) => Eye::Plane(near),
            None => Eye::Unknown,
        }
    }

    /// The ray from the near plane through a point in normalised device coordinates. The far plane
    /// is not used, since it may be at infinity.
    pub(super) fn ray(&self, [x, y]: [f64; 2]) -> Option<Ray> {
        // The ray is where two planes meet: that of all points with this x, and that with this y.
        let (x_plane, y_plane) = (combine(self.x, -x, self.w), combine(self.y, -y, self.w));
        let origin = intersection([x_plane, y_plane, self.near])?;
        let along = cross(normal(x_plane), normal(y_plane));
        let ahead = dot(along, normal(self.near)).signum();
        Some(Ray::new(
            narrow(origin),
            narrow(unit(along.map(|n| n * ahead))?),
        ))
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

    /// The kernel's test for a projected size of at least `least`, or `None` if every box is to
    /// pass.
    pub(super) fn size_test(&self, least: f64) -> Option<SizeTest> {
        // Any multiple of the matrix is the same projection. Dividing by `norm` keeps the test
        // within the range of f32.
        let norm = unit(normal(self.w)).map_or(self.w[3].abs(), |_| length(normal(self.w)));
        let test = SizeTest {
            depth: self.w.map(|n| (n / norm) as f32),
            reach: (self.scale / norm / least) as f32,
        };
        let is_finite = test.depth.iter().all(|n| n.is_finite()) && test.reach.is_finite();
        (least > 0.0 && self.scale > 0.0 && is_finite).then_some(test)
    }
}
