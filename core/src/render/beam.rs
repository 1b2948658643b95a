//! A ray with a radius, against line segments and points, in the world and in f64.

use pleach_simd::UnitRay;

use crate::math::{Precise, add_scaled, difference, dot, widen};

/// The cylinder of the points within a tolerance of a ray, from its near end to its far one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Beam {
    pub(super) ray: UnitRay,
    pub(super) radius: f64,
}

/// The point of a segment that is nearest to a beam's axis.
#[derive(Clone, Copy, Debug)]
pub(super) struct Approach {
    /// How far along the ray it lies.
    pub(super) distance: f64,
    /// How far along the segment it lies, from 0 to 1.
    pub(super) share: f64,
    pub(super) point: Precise,
}

/// A point as a beam sees it.
struct Sighting {
    depth: f64,
    /// The way from the axis to the point.
    aside: Precise,
}

impl Beam {
    /// Of the part of a segment between the beam's ends, the point nearest to the axis, if it lies
    /// within the beam. Of a segment that runs along the ray, it is the first.
    pub(super) fn meet_segment(&self, [start, end]: [Precise; 2]) -> Option<Approach> {
        // Measured from a remote end, the part near the ray's origin would be rounded away.
        let [first, second] = [start, end].map(|end| difference(end, widen(self.ray.origin)));
        if dot(first, first) <= dot(second, second) {
            return self.meet_from(start, end);
        }
        let approach = self.meet_from(end, start)?;
        let share = 1.0 - approach.share;
        Some(Approach { share, ..approach })
    }

    fn meet_from(&self, start: Precise, end: Precise) -> Option<Approach> {
        let [near, far] = [self.ray.near, self.ray.far].map(f64::from);
        let step = difference(end, start);
        let from = self.sight(difference(start, widen(self.ray.origin)));
        let by = self.sight(step);

        let (mut least, mut most) = (0.0_f64, 1.0_f64);
        if by.depth != 0.0 {
            let [a, b] = [near, far].map(|depth| (depth - from.depth) / by.depth);
            (least, most) = (least.max(a.min(b)), most.min(a.max(b)));
        } else if !(near..=far).contains(&from.depth) {
            return None;
        }
        // Rounding leaves a segment that runs along the ray a slight slant, to either side.
        let slant = dot(by.aside, by.aside);
        let share = match slant > 1e-28 * dot(step, step) {
            true => -dot(from.aside, by.aside) / slant,
            false => f64::from(by.depth < 0.0),
        };
        let share = share.max(least).min(most) + 0.0;
        // A coordinate that is not finite makes this a NaN, and so a miss.
        let gap = add_scaled(from.aside, share, by.aside);
        (least <= most && dot(gap, gap) <= self.radius * self.radius).then(|| Approach {
            distance: (from.depth + share * by.depth).max(near).min(far),
            share,
            point: add_scaled(start, share, step),
        })
    }

    fn sight(&self, offset: Precise) -> Sighting {
        // The direction is of length one only to the precision of an f32.
        let direction = widen(self.ray.direction);
        let depth = dot(offset, direction) / dot(direction, direction);
        let aside = add_scaled(offset, -depth, direction);
        Sighting { depth, aside }
    }
}
