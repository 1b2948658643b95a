//! A camera whose matrix and whose planes are worked out apart from each other.

use std::array::from_fn;
use std::ops::RangeInclusive;

use pleach::{Aabb, Depth, View};

use crate::model::matrix::{TINY, dot, length, minus, rotate, widen};

/// The kind of projection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lens {
    /// Perspective, with a far plane.
    Perspective,
    /// Perspective, without one.
    Infinite,
    /// Parallel.
    Orthographic,
}

/// A camera that looks along its -Z.
#[derive(Clone, Copy, Debug)]
pub struct Camera {
    /// Where it is.
    pub eye: [f64; 3],
    /// A quaternion of any length.
    pub rotation: [f64; 4],
    /// How it projects.
    pub lens: Lens,
    /// Half the width and height of the view; in perspective, at distance 1.
    pub half_size: [f64; 2],
    /// The distance to the near plane.
    pub near: f64,
    /// The distance to the far plane, if the lens has one.
    pub far: f64,
    /// The depth range of its matrix.
    pub depth: Depth,
}

impl Camera {
    /// A square 90 degree view from the origin along -Z, with depth from 0 to 1.
    pub fn new(near: f64, far: f64) -> Self {
        Self {
            eye: [0.0; 3],
            rotation: [0.0, 0.0, 0.0, 1.0],
            lens: Lens::Perspective,
            half_size: [1.0; 2],
            near,
            far,
            depth: Depth::ZeroToOne,
        }
    }

    /// Takes a plane, or a row of the projection, from the camera's space to the world's.
    fn in_world(&self, [x, y, z, w]: [f64; 4]) -> [f64; 4] {
        let normal = rotate(self.rotation, [x, y, z]);
        [normal[0], normal[1], normal[2], w - dot(normal, self.eye)]
    }

    /// The column-major view-projection matrix.
    pub fn view_projection(&self) -> [f32; 16] {
        let Self {
            near,
            far,
            half_size,
            ..
        } = *self;
        let (z, w) = match self.lens {
            Lens::Perspective => ([far, far * near].map(|x| x / (near - far)), [-1.0, 0.0]),
            Lens::Infinite => ([-1.0, -near], [-1.0, 0.0]),
            Lens::Orthographic => ([1.0, near].map(|x| x / (near - far)), [0.0, 1.0]),
        };
        let z: [f64; 2] = from_fn(|i| match self.depth {
            Depth::NegOneToOne => 2.0 * z[i] - w[i],
            Depth::Reversed => w[i] - z[i],
            _ => z[i],
        });
        let rows = [
            [1.0 / half_size[0], 0.0, 0.0, 0.0],
            [0.0, 1.0 / half_size[1], 0.0, 0.0],
            [0.0, 0.0, z[0], z[1]],
            [0.0, 0.0, w[0], w[1]],
        ];
        let rows = rows.map(|row| self.in_world(row));
        from_fn(|i| rows[i % 4][i / 4] as f32)
    }

    /// The view made from that matrix.
    pub fn view(&self) -> View {
        View::from_view_projection(self.view_projection(), self.depth)
    }

    /// How far a point is along the line of sight.
    fn depth_of(&self, point: [f64; 3]) -> f64 {
        dot(
            rotate(self.rotation, [0.0, 0.0, -1.0]),
            minus(point, self.eye),
        )
    }

    /// The shares of the picture's height that a box's diagonal may take, at its nearest corner.
    pub(crate) fn sizes_of(&self, bounds: Aabb) -> RangeInclusive<f64> {
        let ends = [bounds.min, bounds.max].map(widen);
        let extent = length(ends[0]) + length(ends[1]) + length(self.eye);
        // Squares leave the range of f32.
        if extent > 1e15 {
            return 0.0..=f64::INFINITY;
        }
        let corners = (0..8).map(|corner| from_fn(|i| ends[corner >> i & 1][i]));
        let nearest = corners
            .map(|corner| self.depth_of(corner))
            .fold(f64::INFINITY, f64::min);
        let size = |way: f64| {
            let depth = match self.lens {
                Lens::Orthographic => 1.0,
                _ => nearest - way * (1e-6 * extent + 1e-15),
            };
            let share = length(minus(ends[1], ends[0])) / (2.0 * self.half_size[1] * depth);
            if depth > 0.0 {
                share * (1.0 + way * 1e-5) + way * TINY
            } else {
                f64::INFINITY
            }
        };
        size(-1.0)..=size(1.0)
    }

    /// Whether a point is that far from the eye or, through a parallel lens, from the near plane.
    pub(crate) fn admits_distance(&self, point: [f64; 3], distance: f64) -> bool {
        let expected = match self.lens {
            Lens::Orthographic => self.depth_of(point) - self.near,
            _ => length(minus(point, self.eye)),
        };
        let extent = length(point) + length(self.eye) + self.far;
        !(0.0..1e30).contains(&extent) || (distance - expected).abs() <= 1e-5 * extent
    }

    /// The inward unit planes, from the shape of the frustum: left, right, bottom, top, near, far.
    pub(crate) fn planes(&self) -> Vec<[f64; 4]> {
        let side = |x: f64, y: f64, half: f64| match self.lens {
            Lens::Orthographic => [x, y, 0.0, half],
            _ => [x, y, -half, 0.0].map(|c| c / half.hypot(1.0)),
        };
        let [width, height] = self.half_size;
        let mut planes = vec![
            side(1.0, 0.0, width),
            side(-1.0, 0.0, width),
            side(0.0, 1.0, height),
            side(0.0, -1.0, height),
            [0.0, 0.0, -1.0, -self.near],
        ];
        if self.lens != Lens::Infinite {
            planes.push([0.0, 0.0, 1.0, self.far]);
        }
        planes
            .into_iter()
            .map(|plane| self.in_world(plane))
            .collect()
    }
}
