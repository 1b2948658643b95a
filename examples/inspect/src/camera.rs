//! Perspective cameras, worked out in f64 so that any model's scale will do.

use std::f64::consts::{FRAC_PI_3, TAU};

use glam::dcamera::rh::{proj, view};
use glam::{DMat4, DVec3};
use pleach::{Aabb, CullStats, Depth, Frame, NodeId, Ray, Vec3, View};

const VERTICAL_FOV: f64 = FRAC_PI_3;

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
    /// A unit vector, never vertical.
    forward: DVec3,
    aspect: f64,
    near: f64,
    far: f64,
}

impl Camera {
    /// Sees all of `sphere`, from the front, the right and above.
    pub(crate) fn fitting(sphere: Sphere) -> Self {
        let radius = sphere.radius * 1.05;
        let distance = radius / (VERTICAL_FOV / 2.0).sin();
        let forward = -DVec3::new(0.5, 0.4, 1.0).normalize();
        Self {
            eye: sphere.center - forward * distance,
            forward,
            aspect: 1.0,
            near: distance - radius,
            far: distance + radius,
        }
    }

    /// Circles low inside `sphere`, looking ahead and a little down. One lap takes `progress` from
    /// 0 to 1.
    pub(crate) fn flying(sphere: Sphere, progress: f64) -> Self {
        let (sin, cos) = (TAU * progress).sin_cos();
        let (outward, ahead) = (DVec3::new(cos, 0.0, sin), DVec3::new(-sin, 0.0, cos));
        Self {
            eye: sphere.center + (outward * 0.45 + DVec3::Y * 0.04) * sphere.radius,
            forward: (ahead - outward - DVec3::Y * 0.25).normalize(),
            aspect: 16.0 / 9.0,
            near: sphere.radius * 0.005,
            far: sphere.radius * 0.5,
        }
    }

    fn world_to_camera(&self) -> DMat4 {
        view::look_to_mat4(self.eye, self.forward, DVec3::Y)
    }

    pub(crate) fn view(&self) -> View {
        let projection = proj::directx::perspective(VERTICAL_FOV, self.aspect, self.near, self.far);
        let matrix = projection * self.world_to_camera();
        View::from_view_projection(matrix.as_mat4().to_cols_array(), Depth::ZeroToOne)
    }

    /// The ray through the middle of the screen.
    pub(crate) fn ray(&self) -> Ray {
        Ray::new(self.eye.as_vec3(), self.forward.as_vec3())
    }

    pub(crate) fn eye(&self) -> DVec3 {
        self.eye
    }

    /// The corners of the near face and of the far face, each in order round the face.
    pub(crate) fn faces(&self) -> [[DVec3; 4]; 2] {
        let to_world = self.world_to_camera().inverse();
        let slope = (VERTICAL_FOV / 2.0).tan();
        [self.near, self.far].map(|depth| {
            [(-1.0, -1.0), (1.0, -1.0), (1.0, 1.0), (-1.0, 1.0)].map(|(x, y)| {
                let corner = DVec3::new(x * slope * self.aspect, y * slope, -1.0) * depth;
                to_world.transform_point3(corner)
            })
        })
    }
}
