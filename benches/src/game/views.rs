//! The five views of a frame, and the rule that picks a level of detail in each.

use std::array;

use glam::dcamera::rh::{proj::directx::perspective, view::look_at_mat4};
use glam::{DVec3, DVec4, Mat4};
use pleach::{Depth, View};

use crate::Camera;
use crate::cascades::{CASCADES, Cascade};

/// The camera, and then its shadow cascades.
pub(super) const VIEWS: usize = 1 + CASCADES;

/// What looks smaller than this is not drawn.
pub(super) const LEAST_PIXELS: f32 = 3.0;

/// The height of the camera's picture, in pixels.
const CAMERA_HEIGHT: f32 = 1080.0;

/// A level of detail, where 0 is the finest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Level(pub(super) u8);

impl Level {
    pub(super) const COUNT: usize = 3;

    /// Below each of these sizes, the next coarser level is drawn.
    const SWITCH_PIXELS: [f32; Self::COUNT - 1] = [100.0, 25.0];

    /// The level of a bounding sphere that would be this many pixels across at a distance of one.
    #[inline]
    pub(super) fn of(pixels: f32, distance_squared: f32) -> Self {
        let coarser = Self::SWITCH_PIXELS
            .map(|switch| u8::from(pixels * pixels < switch * switch * distance_squared));
        Self(coarser.iter().sum())
    }

    /// The minimum size of each level, as a share of the camera's picture.
    pub(super) fn least_sizes() -> [f32; Self::COUNT] {
        array::from_fn(|level| {
            Self::SWITCH_PIXELS
                .get(level)
                .map_or(0.0, |pixels| pixels / CAMERA_HEIGHT)
        })
    }
}

#[derive(Clone, Copy)]
pub(super) enum Viewpoint {
    Camera { camera: Camera, eye: DVec3 },
    Cascade(Cascade),
}

impl Viewpoint {
    /// The views of a camera that sees as far as `far`, with shadows as far as `shadows`.
    pub(super) fn all(eye: DVec3, target: DVec3, far: f64, shadows: f64) -> [Self; VIEWS] {
        let ending_at = |far| {
            let lens = perspective(60f64.to_radians(), 16.0 / 9.0, 0.3, far);
            let matrix = lens * look_at_mat4(eye, target, DVec3::Y);
            let columns = matrix.as_mat4().to_cols_array();
            Camera { columns }
        };
        let (camera, cascades) = (ending_at(far), Cascade::covering(&ending_at(shadows)));
        array::from_fn(|view| match view.checked_sub(1) {
            None => Self::Camera { camera, eye },
            Some(cascade) => Self::Cascade(cascades[cascade]),
        })
    }

    /// What blended draws are sorted from. A cascade has none, since they cast no shadow.
    pub(super) fn eye(&self) -> Option<DVec3> {
        match self {
            Self::Camera { eye, .. } => Some(*eye),
            Self::Cascade(_) => None,
        }
    }

    /// The height of its target, in pixels.
    pub(super) fn height(&self) -> f32 {
        match self {
            Self::Camera { .. } => CAMERA_HEIGHT,
            Self::Cascade(_) => 2048.0,
        }
    }

    pub(super) fn view(&self) -> View {
        let view = match self {
            Self::Camera { camera, .. } => {
                View::from_view_projection(camera.columns, Depth::ZeroToOne)
            }
            Self::Cascade(cascade) => cascade.view(),
        };
        view.with_min_size(LEAST_PIXELS, self.height())
            .with_level_bias(self.height() / CAMERA_HEIGHT)
    }

    /// What [`view`](Self::view) tests, for code that does without pleach.
    pub(super) fn frustum(&self) -> Frustum {
        let (camera, planes) = match self {
            Self::Camera { camera, .. } => (camera, camera.planes().into()),
            Self::Cascade(cascade) => (cascade.camera(), cascade.planes().into()),
        };
        let matrix = Mat4::from_cols_array(&camera.columns).as_dmat4();
        Frustum {
            planes,
            depth: matrix.row(3),
            pixels_a_metre: matrix.row(1).truncate().length() / 2.0 * f64::from(self.height()),
        }
    }
}

/// A box's size in a view is its diagonal, times `pixels_a_metre`, over its nearest corner's depth. A
/// sphere's is its diameter, times the same, over its distance from the eye.
pub(super) struct Frustum {
    /// With unit normals that point inward.
    pub(super) planes: Vec<DVec4>,
    /// The plane that depths are measured from. In a cascade, every depth is one.
    pub(super) depth: DVec4,
    pub(super) pixels_a_metre: f64,
}
