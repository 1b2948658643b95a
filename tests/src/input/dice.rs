//! Seeded operands.

use std::array::from_fn;

use pleach::{Aabb, Affine, Authority, Collision, Depth, Ray, Sphere, Transform, Vec3};
use rand::Rng;
use rand_pcg::Pcg32;

use super::camera::{Camera, Lens};
use super::{Pick, Seed};

/// The kind of numbers that a program writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "soak", derive(clap::ValueEnum))]
pub enum Numbers {
    /// What a real scene holds, with the odd zero or negative scale.
    Ordinary,
    /// Those, mixed with NaN, infinities, denormals, extremes and random bits.
    Hostile,
}

const HOSTILE: [f32; 12] = [
    f32::NAN,
    f32::INFINITY,
    f32::MAX,
    2e38,
    1e30,
    2e19,
    1e7,
    1e-19,
    1e-30,
    f32::MIN_POSITIVE,
    1e-45,
    0.0,
];

pub(crate) struct Dice {
    rng: Pcg32,
    /// The chance in 16 that a number is hostile.
    hostility: usize,
}

impl Dice {
    pub(crate) fn new(seed: Seed, numbers: Numbers) -> Self {
        let mut dice = Self {
            rng: rand::SeedableRng::seed_from_u64(seed.0.into()),
            hostility: 0,
        };
        if numbers == Numbers::Hostile {
            dice.hostility = dice.choose(&[0, 1, 1, 4, 16]);
        }
        dice
    }

    /// Other dice, whose making and throws leave those of these as they would have been.
    pub(crate) fn aside(&self) -> Self {
        Self {
            rng: rand::SeedableRng::from_rng(&mut self.rng.clone()),
            hostility: self.hostility,
        }
    }

    pub(crate) fn below(&mut self, end: usize) -> usize {
        self.rng.random_range(0..end)
    }

    pub(crate) fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    pub(crate) fn choose<T: Copy>(&mut self, from: &[T]) -> T {
        from[self.below(from.len())]
    }

    pub(crate) fn at_times<T>(
        &mut self,
        odds: usize,
        make: impl FnOnce(&mut Self) -> T,
    ) -> Option<T> {
        self.one_in(odds).then(|| make(self))
    }

    pub(crate) fn seed(&mut self) -> Seed {
        Seed(self.rng.random())
    }

    /// Picks for a batch. Most batches name live nodes alone, or few would ever succeed.
    pub(crate) fn picks(&mut self, count: usize) -> Vec<Pick> {
        let last = if self.one_in(6) {
            u8::MAX
        } else {
            Pick::LAST_LIVE
        };
        (0..count)
            .map(|_| Pick(self.rng.random_range(0..=last)))
            .collect()
    }

    fn spoil<const N: usize>(&mut self, values: [f32; N]) -> [f32; N] {
        values.map(|value| match self.below(16) < self.hostility {
            false => value,
            true if self.one_in(4) => f32::from_bits(self.rng.random()),
            true => self.choose(&HOSTILE) * self.choose(&[1.0, -1.0]),
        })
    }

    /// Numbers within `reach` of zero. Half the time they are on a grid, so that things touch.
    fn spread<const N: usize>(&mut self, reach: f32) -> [f32; N] {
        let values = from_fn(|_| self.rng.random_range(-reach..reach));
        if self.one_in(2) {
            values.map(f32::round)
        } else {
            values
        }
    }

    pub(crate) fn position(&mut self) -> [f32; 3] {
        let position = self.spread(6.0);
        self.spoil(position)
    }

    pub(crate) fn rotation(&mut self) -> [f32; 4] {
        let rotation = if self.one_in(2) {
            [0.0, 0.0, 0.0, 1.0]
        } else {
            self.spread(1.0)
        };
        self.spoil(rotation)
    }

    pub(crate) fn scale(&mut self) -> [f32; 3] {
        let scale = match self.below(32) {
            0 => from_fn(|_| self.choose(&[0.0, 1.0])),
            1..8 => from_fn(|_| self.choose(&[-1.0, 0.3, 0.5, 1.0, 2.0, 3.0])),
            8..14 => [self.choose(&[0.5, 0.9, 2.0]); 3],
            _ => [1.0; 3],
        };
        self.spoil(scale)
    }

    pub(crate) fn transform(&mut self) -> Transform {
        Transform::new(self.position(), self.rotation(), self.scale())
    }

    /// Half of them are sheared.
    pub(crate) fn matrix(&mut self) -> Affine {
        if self.one_in(2) {
            return self.transform().to_matrix();
        }
        let entries = self.spread(1.5);
        Affine::from_cols_array(self.spoil(entries))
    }

    pub(crate) fn pivot(&mut self) -> [f32; 3] {
        let pivot = if self.one_in(6) {
            [0.0; 3]
        } else {
            self.spread(2.0)
        };
        self.spoil(pivot)
    }

    /// A point to look at, which at times is `origin`, near it or straight above it.
    pub(crate) fn target(&mut self, origin: Vec3) -> [f32; 3] {
        let target = match self.below(8) {
            0 => origin.into(),
            1 => (origin + Vec3::new(0.0, self.choose(&[-3.0, 20.0]), 0.0)).into(),
            2 => (origin + self.spread(2.0).into()).into(),
            _ => self.spread(40.0),
        };
        self.spoil(target)
    }

    pub(crate) fn up(&mut self) -> [f32; 3] {
        let up = if self.one_in(3) {
            [0.0, 2.0, 0.0]
        } else {
            self.spread(1.0)
        };
        self.spoil(up)
    }

    /// Layers or collision groups. Few bits are in play, so that masks both meet and miss.
    pub(crate) fn mask(&mut self) -> u32 {
        self.choose(&[0, 1, 1, 2, 3, 4, 6, 9, 1 << 31, !1, !2, u32::MAX])
    }

    pub(crate) fn collision(&mut self) -> Collision {
        Collision::new(self.mask(), self.mask())
    }

    pub(crate) fn opacity(&mut self) -> f32 {
        let opacity = self.choose(&[1.0, 0.0, 0.5, -2.0]);
        self.spoil([opacity])[0]
    }

    pub(crate) fn batch_key(&mut self) -> u32 {
        self.choose(&[0, 1, 2, u32::MAX])
    }

    pub(crate) fn authority(&mut self) -> Authority {
        self.choose(&[Authority::Manual, Authority::Physics, Authority::Network])
    }

    /// Dice for a large build, in which most nodes should stay healthy.
    pub(crate) fn calm(&mut self) -> Self {
        let numbers = if self.hostility > 0 && self.one_in(8) {
            Numbers::Hostile
        } else {
            Numbers::Ordinary
        };
        Self::new(self.seed(), numbers)
    }

    /// A box that may be flat, a point or, rarely, inside out.
    pub(crate) fn bounds(&mut self) -> Aabb {
        let (a, b) = (self.spread::<3>(2.0), self.spread::<3>(2.0));
        let (a, b) = (self.spoil(a), self.spoil(b));
        if self.one_in(16) {
            return Aabb::new(a, b);
        }
        let sorted: [[f32; 2]; 3] = from_fn(|i| {
            if a[i] < b[i] {
                [a[i], b[i]]
            } else {
                [b[i], a[i]]
            }
        });
        Aabb::new(sorted.map(|pair| pair[0]), sorted.map(|pair| pair[1]))
    }

    pub(crate) fn sound_bounds(&mut self) -> Aabb {
        let (center, half) = (
            Vec3::from(self.spread(2.0)),
            Vec3::from(self.spread(1.0)).abs(),
        );
        Aabb::new(center - half, center + half)
    }

    /// A point of a box, which often lies on its faces.
    pub(crate) fn point_in(&mut self, Aabb { min, max }: Aabb) -> [f32; 3] {
        from_fn(|i| {
            let within = self.rng.random();
            let share = self.choose(&[0.0, 1.0, within]);
            (min[i] * (1.0 - share) + max[i] * share).clamp(min[i], max[i])
        })
    }

    /// A plane with a normal of any length, which mostly has the middle of the scene inside.
    pub(crate) fn plane(&mut self) -> [f32; 4] {
        let ([x, y, z], [offset]) = (self.spread(1.0), self.spread(8.0));
        self.spoil([x, y, z, offset + 6.0])
    }

    pub(crate) fn distance(&mut self) -> f32 {
        let distance = self.choose(&[-1.0, 0.0, 1.0, 3.0, 8.0, 12.0, 30.0]);
        self.spoil([distance])[0]
    }

    /// A sphere to query, which half the time just touches `target`.
    pub(crate) fn sphere(&mut self, target: Option<Aabb>) -> Sphere {
        let radius = self.distance();
        match target.filter(|_| self.one_in(2)) {
            Some(target) => Sphere::new(target.max + Vec3::unit_x() * radius, radius),
            None => Sphere::new(self.position(), radius),
        }
    }

    /// None, one nearby, or one on a planet. A hostile one may lie beyond the range of f32.
    pub(crate) fn origin(&mut self) -> [f64; 3] {
        let centre = self.choose(&[[0.0; 3], [6_378_137.0, 0.0, 0.0], [-4e6, 3e6, 4e6]]);
        match self.below(4) {
            0 => centre,
            _ if self.hostility > 0 && self.one_in(4) => self.near(centre).map(|x| x * 1e40),
            _ => self.near(centre),
        }
    }

    /// A point near another, mostly with more digits than f32 holds.
    pub(crate) fn near(&mut self, point: [f64; 3]) -> [f64; 3] {
        let (offset, fine) = (self.position(), self.choose(&[0.0, 1e-3, 1e-9]));
        from_fn(|i| point[i] + f64::from(offset[i]) + fine)
    }

    /// A region to query, which half the time meets `target` at a corner alone.
    pub(crate) fn region(&mut self, target: Option<Aabb>) -> Aabb {
        let Aabb { min, max } = self.bounds();
        match target.filter(|_| self.one_in(2)) {
            Some(target) => Aabb::new(target.max, target.max + (max - min)),
            None => Aabb::new(min * 4.0, max * 4.0),
        }
    }

    pub(crate) fn camera(&mut self) -> Camera {
        let lens = match self.below(3) {
            0 => Lens::Perspective,
            1 => Lens::Infinite,
            _ => Lens::Orthographic,
        };
        let zoom = if lens == Lens::Orthographic { 8.0 } else { 1.0 };
        Camera {
            eye: self.spread(16.0).map(f64::from),
            rotation: self.spread(1.0).map(f64::from),
            lens,
            half_size: from_fn(|_| zoom * self.choose(&[0.25, 1.0, 1.0, 3.0])),
            near: self.choose(&[0.5, 1.0, 4.0]),
            far: self.choose(&[8.0, 20.0, 100.0]),
            depth: self.choose(&[Depth::ZeroToOne, Depth::NegOneToOne, Depth::Reversed]),
        }
    }

    /// The camera's matrix, which hostile dice may spoil.
    pub(crate) fn view_projection(&mut self, camera: &Camera) -> [f32; 16] {
        self.spoil(camera.view_projection())
    }

    /// A ray, aimed at `target` more often than not, and the direction that it was given.
    pub(crate) fn ray(&mut self, target: Option<Aabb>) -> (Ray, [f32; 3]) {
        let (mut origin, mut direction) = (self.spread(12.0), self.spread(1.0));
        if let Some(target) = target.filter(|_| !self.one_in(4)) {
            let point = self.choose(&[target.min, target.max, target.center(), target.center()]);
            let back = self.choose(&[0.0, 1.0, 8.0, 30.0]);
            origin = from_fn(|i| point[i] - back * direction[i]);
        }
        direction = self.spoil(direction);
        (Ray::new(self.spoil(origin), direction), direction)
    }
}
