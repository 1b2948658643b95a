//! A list of planes that rarely allocates.

use pleach_simd::Plane;

use crate::math::length;

/// How many planes are stored inline, without an allocation.
const FEW: usize = 8;

/// Any number of planes with unit normals.
#[derive(Clone, Debug, Default)]
pub(crate) struct Planes {
    few: [Plane; FEW],
    len: usize,
    /// All the planes, if there are more than [`FEW`]. Otherwise it is empty.
    many: Vec<Plane>,
}

impl Planes {
    #[inline]
    pub(crate) fn as_slice(&self) -> &[Plane] {
        self.few.get(..self.len).unwrap_or(&self.many)
    }

    /// Normalises and adds a plane, and returns its index. It is `None`, and nothing is added, if
    /// the plane is degenerate or not finite.
    #[inline(always)]
    pub(super) fn push(&mut self, [a, b, c, offset]: [f64; 4]) -> Option<usize> {
        let length = length([a, b, c]);
        let scaled = |n: f64| (n / length) as f32;
        let plane = [scaled(a), scaled(b), scaled(c), scaled(offset)];
        let is_finite = plane.iter().fold(true, |all, n| all & n.is_finite());
        is_finite.then(|| self.push_unit(plane))
    }

    /// Adds a plane whose normal has length one already, bit for bit, and returns its index.
    #[inline(always)]
    pub(super) fn push_unit(&mut self, plane: Plane) -> usize {
        match self.few.get_mut(self.len) {
            Some(place) => *place = plane,
            None => self.push_beyond_few(plane),
        }
        self.len += 1;
        self.len - 1
    }

    #[cold]
    fn push_beyond_few(&mut self, plane: Plane) {
        if self.len == FEW {
            self.many.extend(self.few);
        }
        self.many.push(plane);
    }

    pub(super) fn remove(&mut self, index: usize) {
        if self.len > FEW {
            self.many.remove(index);
            self.few.copy_from_slice(&self.many[..FEW]);
        } else {
            self.few.copy_within(index + 1.., index);
        }
        self.len -= 1;
        if self.len == FEW {
            self.many.clear();
        }
    }
}

impl PartialEq for Planes {
    fn eq(&self, other: &Self) -> bool {
        self.as_slice() == other.as_slice()
    }
}
