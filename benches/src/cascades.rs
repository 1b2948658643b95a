//! The shadow cascades of a camera.

use std::array;

use glam::dcamera::rh::{proj::directx::orthographic, view::look_at_mat4};
use glam::{DVec3, DVec4, Mat4};
use pleach::{Depth, View};

use crate::Camera;

pub(crate) const CASCADES: usize = 4;

/// The way that the light travels. It lies along no axis.
const SUNLIGHT: DVec3 = DVec3::new(-0.4, -0.8, -0.3);

/// An orthographic view from the sun, fitted to one slice of a camera's frustum.
#[derive(Clone, Copy)]
pub(crate) struct Cascade(Camera);

impl Cascade {
    /// From near to far. The slices end halfway between even and logarithmic steps of depth.
    pub(crate) fn covering(camera: &Camera) -> [Self; CASCADES] {
        let matrix = Mat4::from_cols_array(&camera.columns).as_dmat4();
        let inverse = matrix.inverse();
        let edges = [(-1.0, -1.0), (-1.0, 1.0), (1.0, -1.0), (1.0, 1.0)]
            .map(|(x, y)| [0.0, 1.0].map(|z| inverse.project_point3(DVec3::new(x, y, z))));
        let [near, far] = edges[0].map(|corner| matrix.row(3).dot(corner.extend(1.0)));
        let cut = |index: usize| {
            let share = index as f64 / CASCADES as f64;
            let logarithmic = (near * (far / near).powf(share) - near) / (far - near);
            edges.map(|[start, end]| start.lerp(end, share.midpoint(logarithmic)))
        };
        array::from_fn(|index| Self::around([cut(index), cut(index + 1)].as_flattened()))
    }

    fn around(corners: &[DVec3]) -> Self {
        let light = look_at_mat4(DVec3::ZERO, SUNLIGHT, DVec3::Y);
        let seen = corners.iter().map(|&corner| light.transform_point3(corner));
        let min = seen.clone().fold(DVec3::INFINITY, DVec3::min);
        let max = seen.fold(DVec3::NEG_INFINITY, DVec3::max);
        let lens = orthographic(min.x, max.x, min.y, max.y, -max.z, -min.z);
        let columns = (lens * light).as_mat4().to_cols_array();
        Self(Camera { columns })
    }

    pub(crate) fn camera(&self) -> &Camera {
        &self.0
    }

    pub(crate) fn view(&self) -> View {
        let view = View::from_view_projection(self.0.columns, Depth::ZeroToOne);
        view.without_near_plane().shadow_casters_only().unsorted()
    }

    /// All but the near one.
    pub(crate) fn planes(&self) -> [DVec4; 5] {
        let [left, right, bottom, top, _, far] = self.0.planes();
        [left, right, bottom, top, far]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Walk;
    use crate::{Model, Shape};

    #[test]
    fn all_that_a_camera_sees_is_in_a_cascade_but_not_all_in_one() {
        let model = Model::new(Shape::Flat, 5000);
        let camera = model.camera(&mut crate::seeded("test"));
        let holds = |planes: &[DVec4], point: &DVec4| planes.iter().all(|p| p.dot(*point) >= 0.0);
        let matrices = Walk::new(model.nodes()).matrices;
        let mut seen = Vec::from_iter(matrices.iter().map(|m| m.translation.extend(1.0)));
        seen.retain(|point| holds(&camera.planes(), point));

        let cascades = Cascade::covering(&camera).map(|cascade| cascade.planes());
        let is_covered = |point| cascades.iter().any(|planes| holds(planes, point));
        assert!(seen.iter().all(is_covered));
        for planes in &cascades {
            assert!(!seen.iter().all(|point| holds(planes, point)));
        }
    }
}
