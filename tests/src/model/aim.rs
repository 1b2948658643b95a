//! What `look_at` may and must do, worked out in f64 in the parent's space.

use std::array::from_fn;

use pleach::{Affine, Error, Vec3};

use super::Local;
use super::matrix::{
    Conditioning, EPSILON, axes, cross, dot, is_moderate, length, minus, undo, widen,
};

/// A call of `look_at`, and the node as it was before.
#[derive(Debug)]
pub(crate) struct Aim {
    pub(crate) parent: Affine,
    pub(crate) local: Local,
    /// The node's world position.
    pub(crate) origin: Vec3,
    pub(crate) target: [f32; 3],
    /// The directions to try as up, in order.
    pub(crate) ups: Vec<[f32; 3]>,
}

/// An aim so far from every degenerate case that it has to succeed.
pub(crate) struct ClearAim {
    target: [f64; 3],
    /// Unless it is too close to call which of several is taken.
    up: Option<[f64; 3]>,
    tolerance: f64,
}

fn is_direction(v: [f32; 3]) -> bool {
    v.iter().all(|x| x.is_finite()) && v != [0.0; 3]
}

impl Aim {
    fn is_useless(&self, up: [f32; 3]) -> bool {
        let offset = minus(widen(self.target), widen(self.origin));
        let is_sound = matches!(Conditioning::of(self.parent), Conditioning::Sound(_));
        let is_along = is_sound && !self.local.has_pivot() && cross(offset, widen(up)) == [0.0; 3];
        is_along || !is_direction(up)
    }

    /// Whether no rotation can be the answer.
    pub(crate) fn is_hopeless(&self) -> bool {
        !self.target.iter().all(|x| x.is_finite())
            || self.origin == self.target.into()
            || self.ups.iter().all(|&up| self.is_useless(up))
    }

    /// The errors that the call is documented to have, but for a singular parent.
    pub(crate) fn errors(&self) -> Vec<Error> {
        let up = (self.ups.len() == 1).then_some(Error::UpAlongAim);
        up.into_iter().chain([Error::NoAimDirection]).collect()
    }

    pub(crate) fn if_clear(&self) -> Option<ClearAim> {
        let Conditioning::Sound(factor) = Conditioning::of(self.parent) else {
            return None;
        };
        let (parts, pivot) = (self.local.parts, widen(self.local.pivot));
        let scale = widen(parts.scale);
        if !is_moderate(self.local.matrix())
            || !scale.iter().all(|s| (1e-3..1e3).contains(&s.abs()))
        {
            return None;
        }
        let shift = widen(self.parent.translation());
        let target = undo(self.parent, minus(widen(self.target), shift));
        let offset = minus(minus(target, widen(parts.position)), pivot);
        let arm = length(from_fn(|i| scale[i] * pivot[i]));
        let spans = [
            target,
            undo(self.parent, shift),
            widen(parts.position),
            pivot,
        ];
        let size = arm + spans.map(length).iter().sum::<f64>();
        let tolerance = 32.0 * EPSILON * factor * size + 1e-20;

        // An explicit matrix may turn about its origin instead, which is within `arm` of the pivot.
        let is_clear = |&up: &[f64; 3]| {
            size < 1e9 && length(cross(offset, up)) > 3.0 * arm + 100.0 * tolerance
        };
        let usable = self.ups.iter().filter(|&&up| !self.is_useless(up));
        let ups = usable.map(|&up| undo(self.parent, widen(up)));
        let ups: Vec<_> = ups.map(|up| up.map(|x| x / length(up))).collect();
        ups.iter().any(is_clear).then(|| ClearAim {
            target,
            up: Some(ups[0]).filter(is_clear),
            tolerance,
        })
    }
}

impl ClearAim {
    /// Whether -Z passes through the target, and +Y is as near up as it can then be.
    pub(crate) fn is_met_by(&self, local: Affine) -> bool {
        let frame = axes(local).map(|axis| axis.map(|x| x / length(axis)));
        let offset = minus(self.target, widen(local.translation()));
        let [x, y, z] = frame.map(|axis| dot(axis, offset));
        let is_upright = |up| dot(frame[0], up).abs() < 32.0 * EPSILON && dot(frame[1], up) > 0.0;
        x.hypot(y) <= self.tolerance && z < 0.0 && self.up.is_none_or(is_upright)
    }
}
