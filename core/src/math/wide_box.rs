//! A box in f64, for tests that must lose nothing to rounding.

use std::array::from_fn;

use pleach_simd::Bounds;

use super::{Aabb, Precise, WideAffine, add_scaled, difference, dot, round_up, widen};

/// An [`Aabb`] in f64.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WideBox {
    pub(crate) min: Precise,
    pub(crate) max: Precise,
}

impl WideBox {
    /// The least box that holds what [`WideAffine::point`] makes of each point of this one. It
    /// takes the same steps, and so is rounded alike.
    pub(crate) fn transformed(&self, matrix: &WideAffine) -> Self {
        let corner = |choose: fn(f64, f64) -> f64| {
            from_fn(|row| {
                let [x, y, z] = from_fn(|axis| {
                    let entry = matrix.axes[axis][row];
                    choose(entry * self.min[axis], entry * self.max[axis])
                });
                x + y + z + matrix.translation[row]
            })
        };
        Self {
            min: corner(f64::min),
            max: corner(f64::max),
        }
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self {
            min: from_fn(|axis| self.min[axis].min(other.min[axis])),
            max: from_fn(|axis| self.max[axis].max(other.max[axis])),
        }
    }

    /// This box with each face moved out by the margin of its axis.
    pub(crate) fn grown(&self, margins: Precise) -> Self {
        Self {
            min: difference(self.min, margins),
            max: add_scaled(self.max, 1.0, margins),
        }
    }

    /// The square of the least distance between a point of this box and one of `other`.
    #[inline]
    pub(crate) fn squared_gap(&self, other: &Self) -> f64 {
        let gaps = from_fn(|axis| {
            let gap = (self.min[axis] - other.max[axis]).max(other.min[axis] - self.max[axis]);
            gap.max(0.0)
        });
        dot(gaps, gaps)
    }

    /// Its largest coordinate in magnitude.
    pub(crate) fn magnitude(&self) -> f64 {
        let reaches = (0..3).map(|axis| self.max[axis].max(-self.min[axis]));
        reaches.fold(0.0, f64::max)
    }

    /// The least [`Aabb`] that holds it.
    pub(crate) fn rounded_out(&self) -> Aabb {
        // Adding zero turns -0 into 0.
        Aabb::new(
            self.min.map(|n| -round_up(-n) + 0.0),
            self.max.map(|n| round_up(n) + 0.0),
        )
    }
}

impl From<Aabb> for WideBox {
    fn from(bounds: Aabb) -> Self {
        Self {
            min: widen(bounds.min.into()),
            max: widen(bounds.max.into()),
        }
    }
}

impl From<Bounds> for WideBox {
    #[inline]
    fn from(Bounds { min, max }: Bounds) -> Self {
        Self {
            min: widen(min),
            max: widen(max),
        }
    }
}
