//! The game's meshes and their materials.

use std::ops::Index;

use glam::Vec3A;
use rand::Rng;

use super::size::MATERIALS;
use crate::Random;
use crate::boxes::Geometry;

/// The materials after these are blended.
const OPAQUE_MATERIALS: usize = MATERIALS - 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Material(pub(super) u8);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct MeshId(pub(super) u32);

/// Which of a run of interchangeable meshes an object uses, for each of its drawn nodes.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Variant(u32);

impl Variant {
    pub(super) fn random(variants: usize, random: &mut Random) -> Self {
        Self(random.random_range(0..variants as u32))
    }
}

impl MeshId {
    #[inline]
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }

    /// A mesh of the run that starts at this one.
    #[inline]
    pub(super) fn variant(self, variant: Variant) -> Self {
        Self(self.0 + variant.0)
    }
}

pub(super) struct Mesh {
    pub(super) geometry: Geometry,
    /// Of the sphere around its box.
    pub(super) diameter: f32,
    pub(super) material: Material,
}

impl Mesh {
    /// A blended mesh casts no shadow either.
    #[inline]
    pub(super) fn is_blended(&self) -> bool {
        usize::from(self.material.0) >= OPAQUE_MATERIALS
    }
}

#[derive(Default)]
pub(super) struct Meshes(Vec<Mesh>);

impl Meshes {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = MeshId> + use<> {
        (0..self.0.len() as u32).map(MeshId)
    }

    /// Adds a run of opaque meshes of about one size, and returns the first.
    pub(super) fn add_variants(
        &mut self,
        count: usize,
        size: [f32; 3],
        random: &mut Random,
    ) -> MeshId {
        self.add_run(count, OPAQUE_MATERIALS, || Geometry {
            center: Vec3A::ZERO,
            half_size: Vec3A::from(size) * half_stretch(random),
        })
    }

    /// Adds a run of meshes that stand on their origins, and returns the first. One in ten is large
    /// enough to stop a ray at the height of an eye.
    pub(super) fn add_scenery(&mut self, count: usize, random: &mut Random) -> MeshId {
        self.add_run(count, MATERIALS, || {
            let is_large = random.random_ratio(1, 10);
            let size: f32 = random.random_range(if is_large { 1.2..5.0 } else { 0.4..1.2 });
            let half_size = size * half_stretch(random);
            let center = half_size * Vec3A::Y;
            Geometry { center, half_size }
        })
    }

    fn add_run(
        &mut self,
        count: usize,
        materials: usize,
        mut geometry: impl FnMut() -> Geometry,
    ) -> MeshId {
        let first = self.0.len();
        self.0.extend((first..first + count).map(|index| {
            let geometry = geometry();
            let (diameter, material) = (
                2.0 * geometry.half_size.length(),
                Material((index % materials) as u8),
            );
            Mesh {
                geometry,
                diameter,
                material,
            }
        }));
        MeshId(first as u32)
    }
}

impl Index<MeshId> for Meshes {
    type Output = Mesh;

    #[inline]
    fn index(&self, mesh: MeshId) -> &Mesh {
        &self.0[mesh.index()]
    }
}

/// A half, give or take a quarter of that on each axis.
fn half_stretch(random: &mut Random) -> Vec3A {
    0.375 + 0.25 * Vec3A::from_array(random.random())
}
