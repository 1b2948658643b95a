//! How a view chooses levels of detail.

use pleach_simd::Lens;

use crate::{Affine, Sphere, View};

/// Everything about a view that decides its levels. Views that are equal in this choose alike.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Detail {
    lens: Lens,
    bias: f32,
    pub(crate) hysteresis: f32,
}

impl Detail {
    /// For a view that has no sizes, and so takes the finest of everything.
    pub(super) const FINEST: Self = Self {
        lens: Lens {
            eye: None,
            magnification: f32::INFINITY,
        },
        bias: 1.0,
        hysteresis: 0.0,
    };

    pub(super) fn through(lens: Option<Lens>) -> Self {
        lens.map_or(Self::FINEST, |lens| Self {
            lens,
            ..Self::FINEST
        })
    }

    /// The lens, with the bias.
    #[inline]
    pub(crate) fn lens(&self) -> Lens {
        Lens {
            magnification: self.lens.magnification * self.bias,
            ..self.lens
        }
    }
}

/// # Levels of detail
impl View {
    /// The size that [levels](crate::Level) are chosen by, for a node with this world matrix and local
    /// sphere: the sphere's diameter, as a share of the viewport's height, if it were straight ahead at the
    /// distance of its centre. That is then multiplied by the [bias](Self::with_level_bias).
    ///
    /// The longest axis of the matrix scales the sphere. So the size stays the same while the camera or the
    /// node turns. It is infinite if the view has no matrix or a broken one.
    pub fn level_size(&self, world: impl Into<Affine>, sphere: Sphere) -> f32 {
        let size = pleach_simd::single::squared_size(
            &self.detail.lens(),
            &world.into().to_rows(),
            &sphere.to_array(),
        );
        if size.is_nan() {
            f32::INFINITY
        } else {
            size.sqrt()
        }
    }

    /// Multiplies every [size](Self::level_size) by a factor: 2 keeps each level twice as far. At first it is 1,
    /// and so it is for a factor that is not above zero.
    pub fn with_level_bias(mut self, factor: f32) -> Self {
        self.detail.bias = if factor > 0.0 { factor } else { 1.0 };
        self
    }

    /// Makes a node keep the level that it had until it is beyond the distance of a switch by this share,
    /// either way. With 0.1, a switch at 50 m comes at 55 m on the way out, and at 45 m on the way in. The
    /// share is clamped to the range from 0, as at first, to 0.9.
    ///
    /// The levels are kept in the [`DrawBuffer`](crate::DrawBuffer), by the view's place in the call, and take
    /// two to four bytes for each node of the scene. So pass the views in the same order in each frame.
    pub fn with_hysteresis(mut self, share: f32) -> Self {
        self.detail.hysteresis = if share > 0.0 { share.min(0.9) } else { 0.0 };
        self
    }

    /// Takes the levels that another view chooses, also for what lies outside that view. A shadow cascade
    /// needs this of its camera, or else a node is shaded by the shadow of another of its levels.
    ///
    /// It copies the other's eye, bias and hysteresis. Views of one call that are alike in those share what
    /// hysteresis keeps.
    pub fn with_levels_of(mut self, camera: &Self) -> Self {
        self.detail = camera.detail;
        self
    }
}
