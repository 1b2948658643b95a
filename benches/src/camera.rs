//! Cameras that see a given share of a scene.

use glam::dcamera::rh::{proj::directx::perspective, view::look_at_mat4};
use glam::{DVec3, DVec4, Mat4};
use rand::Rng;

use crate::Random;

const ASPECT: f64 = 16.0 / 9.0;

/// A perspective camera.
#[derive(Clone, Copy, Debug)]
pub struct Camera {
    /// The view-projection matrix, column by column, with depth from zero to one.
    pub columns: [f32; 16],
}

impl Camera {
    /// Looks from amid `points` towards a random one, and zooms until a tenth are in view.
    pub(crate) fn aim(points: &[DVec3], random: &mut Random) -> Self {
        Self::seeing_one_in(10, points, random)
    }

    /// Looks from amid `points` towards a random one, and zooms until one in `n` is in view.
    pub fn seeing_one_in(n: usize, points: &[DVec3], random: &mut Random) -> Self {
        let eye = points.iter().sum::<DVec3>() / points.len() as f64;
        let radius = points
            .iter()
            .map(|point| point.distance(eye))
            .fold(0.0, f64::max);
        loop {
            let target = points[random.random_range(0..points.len())];
            let view = look_at_mat4(eye, target, DVec3::Y);
            // The tangent of the least half angle that takes a point in.
            let slope = |&point| {
                let seen = view.transform_point3(point);
                (seen.x.abs() / ASPECT).max(seen.y.abs()) / (-seen.z).max(f64::MIN_POSITIVE)
            };
            let mut slopes: Vec<f64> = points.iter().map(slope).collect();
            let widest = *slopes
                .select_nth_unstable_by(points.len() / n, f64::total_cmp)
                .1;
            // Towards a stray point, no plausible lens sees enough.
            if widest < 4.0 {
                let lens = perspective(2.0 * widest.atan(), ASPECT, radius / 1000.0, radius * 2.0);
                return Self {
                    columns: (lens * view).as_mat4().to_cols_array(),
                };
            }
        }
    }

    /// The six planes, with unit normals that point inward.
    pub fn planes(&self) -> [DVec4; 6] {
        let matrix = Mat4::from_cols_array(&self.columns).as_dmat4();
        let [x, y, z, w] = [0, 1, 2, 3].map(|row| matrix.row(row));
        [w + x, w - x, w + y, w - y, z, w - z].map(|plane| plane / plane.truncate().length())
    }
}
