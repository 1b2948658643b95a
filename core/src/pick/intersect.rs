//! A ray against a box and a triangle, in f64.

use crate::Aabb;
use crate::math::{Precise, add_scaled, cross, difference, dot, widen};

/// A ray in a node's own space. Its direction is as long as a unit of the world is there.
#[derive(Clone, Copy, Debug)]
pub(super) struct LocalRay {
    pub(super) origin: Precise,
    pub(super) direction: Precise,
    pub(super) near: f64,
    pub(super) far: f64,
}

/// Where a ray comes into a box.
#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub(super) distance: f64,
    /// `None` if the ray starts inside.
    pub(super) normal: Option<Precise>,
}

/// Where a ray crosses a triangle.
#[derive(Clone, Copy, Debug)]
pub(super) struct Crossing {
    pub(super) distance: f64,
    /// Of the front, at any length.
    pub(super) normal: Precise,
}

/// Stretches the distance at which a ray leaves a box, so that rounding loses no grazing hit.
const GRAZE: f64 = 1.0 + 1e-12;

impl LocalRay {
    pub(super) fn at(&self, distance: f64) -> Precise {
        add_scaled(self.origin, distance, self.direction)
    }

    pub(super) fn enter(&self, bounds: &Aabb) -> Option<Entry> {
        let [min, max] =
            [bounds.min, bounds.max].map(|corner| difference(widen(corner.into()), self.origin));
        let (mut distance, mut normal, mut leave) = (f64::NEG_INFINITY, [0.0; 3], self.far);
        for (axis, rate) in self.direction.into_iter().enumerate() {
            if rate == 0.0 {
                (min[axis] <= 0.0 && 0.0 <= max[axis]).then_some(())?;
                continue;
            }
            let (a, b) = (min[axis] / rate, max[axis] / rate);
            if a.min(b) > distance {
                (distance, normal) = (a.min(b), [0.0; 3]);
                normal[axis] = -rate.signum();
            }
            leave = leave.min(a.max(b) * GRAZE);
        }
        let entry = Entry {
            distance: distance.max(self.near),
            normal: (distance >= self.near).then_some(normal),
        };
        (entry.distance <= leave).then_some(entry)
    }

    /// Edges belong to a triangle. Two that share one work out its side with the same sums, so no
    /// ray slips between them.
    pub(super) fn cross(&self, corners: [[f32; 3]; 3]) -> Option<Crossing> {
        let [a, b, c] = corners.map(|corner| difference(widen(corner), self.origin));
        let sides = [(a, b), (b, c), (c, a)].map(|(from, to)| dot(cross(from, to), self.direction));
        if !(sides.iter().all(|&side| side >= 0.0) || sides.iter().all(|&side| side <= 0.0)) {
            return None;
        }
        // From the nearest corner, as a remote one would round the ray's origin away.
        let offsets = [a, b, c];
        let away = offsets.map(|offset| dot(offset, offset));
        let nearest = (1..3).fold(0, |best, i| if away[i] < away[best] { i } else { best });
        let [first, second, third] = [0, 1, 2].map(|i| widen(corners[(nearest + i) % 3]));
        let normal = cross(difference(second, first), difference(third, first));
        let distance = dot(offsets[nearest], normal) / dot(self.direction, normal);
        (self.near..=self.far)
            .contains(&distance)
            .then_some(Crossing { distance, normal })
    }
}
