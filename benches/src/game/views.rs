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

/// A level of detail, where 0 is the finest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Level(pub(super) u8);

impl Level {
    pub(super) const COUNT: usize = 3;

    /// Below each of these sizes, the next coarser level is drawn.
    const SWITCH_PIXELS: [f32; Self::COUNT - 1] = [100.0, 25.0];

    #[inline]
    pub(super) fn of(pixels: f32) -> Self {
        let coarser = Self::SWITCH_PIXELS.map(|switch| u8::from(pixels < switch));
        Self(coarser.iter().sum())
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
            Self::Camera { .. } => 1080.0,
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

/// A box's size in a view is its diagonal, times `pixels_a_metre`, over its nearest corner's depth.
pub(super) struct Frustum {
    /// With unit normals that point inward.
    pub(super) planes: Vec<DVec4>,
    /// The plane that depths are measured from. In a cascade, every depth is one.
    pub(super) depth: DVec4,
    pub(super) pixels_a_metre: f64,
}
