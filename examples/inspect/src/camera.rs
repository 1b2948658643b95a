//! Perspective cameras, worked out in f64 so that any model's scale will do.

use std::f64::consts::{FRAC_PI_3, TAU};

use glam::DVec3;
use glam::dcamera::rh::{proj, view};
use pleach::{Aabb, CullStats, Depth, Frame, NodeId, Ray, Vec3, View};

const VERTICAL_FOV: f64 = FRAC_PI_3;
/// Where the sun shines to.
const SUNLIGHT: DVec3 = DVec3::new(0.48, -0.64, -0.6);
/// How far each shadow cascade reaches, as a share of the far plane's distance.
const CASCADES: [f64; 3] = [0.03, 0.1, 0.3];
const RAYS_ACROSS: u8 = 16;

/// A camera and what it saw.
pub(crate) struct Shot {
    pub(crate) camera: Camera,
    pub(crate) visible: Vec<NodeId>,
    pub(crate) stats: CullStats,
    /// How many nodes have geometry.
    pub(crate) drawable: usize,
}

impl Shot {
    pub(crate) fn new(frame: &Frame, camera: Camera) -> Self {
        let mut visible = Vec::new();
        let stats = frame.cull(&camera.view(), &mut visible);
        let nodes = frame.scene().nodes().flat_map(|id| frame.node(id));
        let drawable = nodes.filter(|node| node.geometry().is_some()).count();
        Self {
            camera,
            visible,
            stats,
            drawable,
        }
    }

    pub(crate) fn fitting(frame: &Frame) -> Self {
        Self::new(frame, Camera::fitting(Sphere::around(frame.bounds())))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Sphere {
    center: DVec3,
    radius: f64,
}

impl Sphere {
    /// Never so small that f32 cannot place a camera outside it.
    pub(crate) fn around(bounds: Option<Aabb>) -> Self {
        let corners = bounds.map(|aabb| (widen(aabb.min), widen(aabb.max)));
        let (min, max) = corners.unwrap_or_default();
        let center = min.midpoint(max);
        let radius = center.distance(max).max(center.length() * 1e-5);
        Self {
            center,
            radius: if radius > 0.0 { radius } else { 1.0 },
        }
    }
}

fn widen(v: Vec3) -> DVec3 {
    DVec3::new(v.x.into(), v.y.into(), v.z.into())
}

#[derive(Clone, Copy)]
pub(crate) struct Camera {
    eye: DVec3,
    /// A level unit vector, so that the frustum seen from above outlines what is visible.
    forward: DVec3,
    aspect: f64,
    near: f64,
    far: f64,
}

impl Camera {
    /// Sees all of `sphere`, from the front.
    pub(crate) fn fitting(sphere: Sphere) -> Self {
        let radius = sphere.radius * 1.05;
        let distance = radius / (VERTICAL_FOV / 2.0).sin();
        let forward = DVec3::NEG_Z;
        Self {
            eye: sphere.center - forward * distance,
            forward,
            aspect: 1.0,
            near: distance - radius,
            far: distance + radius,
        }
    }

    /// Circles inside `sphere`, looking ahead and inwards. A lap takes `progress` from 0 to 1.
    pub(crate) fn flying(sphere: Sphere, progress: f64) -> Self {
        let (sin, cos) = (TAU * progress).sin_cos();
        let (outward, ahead) = (DVec3::new(cos, 0.0, sin), DVec3::new(-sin, 0.0, cos));
        Self {
            eye: sphere.center + outward * sphere.radius * 0.45,
            forward: (ahead - outward * 1.5).normalize(),
            aspect: 16.0 / 9.0,
            near: sphere.radius * 0.005,
            far: sphere.radius * 0.5,
        }
    }

    pub(crate) fn view(&self) -> View {
        let projection = proj::directx::perspective(VERTICAL_FOV, self.aspect, self.near, self.far);
        let matrix = projection * view::look_to_mat4(self.eye, self.forward, DVec3::Y);
        View::from_view_projection(matrix.as_mat4().to_cols_array(), Depth::ZeroToOne)
    }

    /// Its own view, and then the sun's for each cascade, which draw the levels of detail that it does.
    pub(crate) fn views_with_shadows(&self) -> Vec<View> {
        let own = self.view().with_hysteresis(0.1);
        let cascades = CASCADES.map(|share| {
            let reach = self.far * share;
            let middle = self.eye + self.forward * reach * 0.7;
            let lens = proj::directx::orthographic(-reach, reach, -reach, reach, -reach, reach);
            let matrix = lens * view::look_to_mat4(middle, SUNLIGHT, DVec3::Y);
            View::from_view_projection(matrix.as_mat4().to_cols_array(), Depth::ZeroToOne)
                .without_near_plane()
                .shadow_casters_only()
                .unsorted()
                .with_levels_of(&own)
        });
        [own].into_iter().chain(cascades).collect()
    }

    /// Rays through a grid of points on the screen.
    pub(crate) fn rays(&self) -> Vec<Ray> {
        let view = self.view();
        let steps =
            || (0..RAYS_ACROSS).map(|i| f32::from(2 * i + 1) / f32::from(RAYS_ACROSS) - 1.0);
        let points = steps().flat_map(|y| steps().map(move |x| [x, y]));
        points.filter_map(|point| view.ray(point)).collect()
    }

    pub(crate) fn eye(&self) -> DVec3 {
        self.eye
    }

    /// The frustum from above: near left, near right, far right, far left.
    pub(crate) fn outline(&self) -> [DVec3; 4] {
        let right = self.forward.cross(DVec3::Y) * (VERTICAL_FOV / 2.0).tan() * self.aspect;
        [
            (self.near, -right),
            (self.near, right),
            (self.far, right),
            (self.far, -right),
        ]
        .map(|(depth, side)| self.eye + (self.forward + side) * depth)
    }
}
