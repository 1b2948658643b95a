//! An orbit camera, and the sun's. Both have reversed depth, so that any scale will do.

use pleach::ultraviolet::Mat4;
use pleach::ultraviolet::projection::{
    orthographic_wgpu_dx, perspective_reversed_infinite_z_wgpu_dx_gl,
};
use pleach::{Affine, Depth, Euler, Quat, Sphere, Transform, Vec3, View};

use crate::Size;

const VERTICAL_FOV: f32 = 0.8;
const SUN: Euler = Euler::from_degrees(-35.0, -42.0, 0.0);

/// Looks at a point from a distance.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    /// The point in the middle of the picture.
    pub target: Vec3,
    /// From the eye to the target.
    pub distance: f32,
    /// Radians about +Y. At zero it looks along -Z.
    pub yaw: f32,
    /// Radians up from level.
    pub pitch: f32,
}

impl Camera {
    /// Sees all of `sphere`, in a picture that is at least as wide as it is high.
    pub fn fitting(sphere: Sphere) -> Self {
        Self {
            target: sphere.center,
            distance: sphere.radius / (VERTICAL_FOV / 2.0).sin(),
            yaw: 0.6,
            pitch: -0.4,
        }
    }

    /// Goes round the target. A drag is measured in heights of the window, right and down.
    pub fn orbit(&mut self, [right, down]: [f32; 2]) {
        self.yaw -= right * 3.0;
        self.pitch = (self.pitch - down * 3.0).clamp(-1.55, 1.55);
    }

    /// Slides so that the target follows a drag.
    pub fn pan(&mut self, [right, down]: [f32; 2]) {
        let height = 2.0 * self.distance * (VERTICAL_FOV / 2.0).tan();
        self.target += self.rotation().rotate([-right, down, 0.0]) * height;
    }

    /// Goes nearer by some notches of a wheel.
    pub fn zoom(&mut self, notches: f32) {
        // Any nearer, and f32 could not tell the eye from the target.
        let least = (self.target.abs().component_max() * 1e-4).max(1e-12);
        self.distance = (self.distance * 0.85_f32.powf(notches))
            .min(1e12)
            .max(least);
    }

    /// What it sees in a picture of this size.
    pub fn view(&self, size: Size) -> View {
        view_of(self.world_to_clip(size))
    }

    /// Where it stands.
    pub fn eye(&self) -> Vec3 {
        self.target + self.rotation().rotate([0.0, 0.0, self.distance])
    }

    pub(crate) fn world_to_clip(&self, size: Size) -> Mat4 {
        let near = self.distance / 100.0;
        perspective_reversed_infinite_z_wgpu_dx_gl(VERTICAL_FOV, size.aspect(), near)
            * world_to_eye(self.eye(), self.rotation())
    }

    /// The frustum as far as the target, as the ends of eight lines.
    pub(crate) fn outline(&self, size: Size) -> [Vec3; 16] {
        let y = self.distance * (VERTICAL_FOV / 2.0).tan();
        let x = y * size.aspect();
        let [a, b, c, d] = [[-x, -y], [x, -y], [x, y], [-x, y]]
            .map(|[x, y]| self.target + self.rotation().rotate([x, y, 0.0]));
        let eye = self.eye();
        [eye, a, eye, b, eye, c, eye, d, a, b, b, c, c, d, d, a]
    }

    fn rotation(&self) -> Quat {
        Euler::from_radians(self.yaw, self.pitch, 0.0).into()
    }
}

/// The camera that draws the shadow map.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sun {
    /// Shadows fall within this.
    pub(crate) reach: Sphere,
}

impl Sun {
    /// Covers what is near `camera`, or all of `scene` if that is less.
    pub(crate) fn over(camera: &Camera, scene: Sphere) -> Self {
        let near = Sphere::new(camera.target, camera.distance * 1.5);
        let reach = if near.radius < scene.radius {
            near
        } else {
            scene
        };
        Self { reach }
    }

    /// The unit vector towards it.
    pub(crate) fn direction() -> Vec3 {
        Quat::from(SUN).rotate([0.0, 0.0, 1.0])
    }

    pub(crate) fn view(&self) -> View {
        view_of(self.world_to_clip())
    }

    pub(crate) fn world_to_clip(&self) -> Mat4 {
        let Sphere { center, radius: r } = self.reach;
        orthographic_wgpu_dx(-r, r, -r, r, 4.0 * r, -4.0 * r) * world_to_eye(center, SUN.into())
    }
}

fn view_of(world_to_clip: Mat4) -> View {
    View::from_view_projection(*world_to_clip.as_array(), Depth::Reversed)
}

fn world_to_eye(eye: Vec3, rotation: Quat) -> Mat4 {
    let back = rotation.inverse();
    let matrix: Affine = Transform::new(back.rotate(-eye), back, [1.0; 3]).to_matrix();
    matrix.into()
}
