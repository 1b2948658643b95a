//! The geometries of the city, with their materials and levels of detail.

use pleach::{Aabb, Error, GeometryId, Level, Scene};

use crate::{LOT, STOREY};

/// Under this share of the screen's height, a part is drawn by its coarser geometry.
const LEAST_FINE_SIZE: f32 = 0.02;
/// Under this share, which is about a pixel, it is not drawn.
const LEAST_SIZE: f32 = 0.001;

/// The geometry of each kind of part.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Shapes {
    pub floor: GeometryId,
    pub roof: GeometryId,
    pub trunk: GeometryId,
    pub crown: GeometryId,
    pub body: GeometryId,
    pub cabin: GeometryId,
    pub wheel: GeometryId,
    pub torso: GeometryId,
    pub head: GeometryId,
    pub arm: GeometryId,
    pub leg: GeometryId,
}

/// A geometry's batch key.
#[derive(Clone, Copy)]
enum Material {
    Concrete,
    Plant,
    Metal,
    Person,
}

impl Shapes {
    pub(crate) fn add_to(scene: &mut Scene) -> Result<Self, Error> {
        let mut add = |material: Material, bounds: Aabb| {
            // A game would have a simpler mesh for the second. Here both are the same box.
            let [fine, coarse] = [scene.add_geometry(bounds)?, scene.add_geometry(bounds)?];
            scene.set_geometry_batch_key(fine, material as u32)?;
            scene.set_geometry_batch_key(coarse, material as u32)?;
            let levels = [
                Level::new(fine, LEAST_FINE_SIZE),
                Level::new(coarse, LEAST_SIZE),
            ];
            scene.set_geometry_levels(fine, levels).map(|()| fine)
        };
        Ok(Self {
            floor: add(Material::Concrete, standing(LOT, STOREY, LOT))?,
            roof: add(Material::Concrete, standing(LOT / 2.0, 2.0, LOT / 2.0))?,
            trunk: add(Material::Plant, standing(0.4, 3.0, 0.4))?,
            crown: add(Material::Plant, standing(3.0, 4.0, 3.0))?,
            body: add(Material::Metal, standing(1.8, 0.7, 4.4))?,
            cabin: add(Material::Metal, standing(1.6, 0.6, 2.2))?,
            wheel: add(Material::Metal, standing(0.2, 0.6, 0.6))?,
            torso: add(Material::Person, standing(0.42, 0.6, 0.24))?,
            head: add(Material::Person, standing(0.2, 0.24, 0.22))?,
            arm: add(Material::Person, hanging(0.11, 0.62))?,
            leg: add(Material::Person, hanging(0.17, 0.9))?,
        })
    }
}

/// A box that stands on its origin.
fn standing(width: f32, height: f32, depth: f32) -> Aabb {
    let (x, z) = (width / 2.0, depth / 2.0);
    Aabb::new([-x, 0.0, -z], [x, height, z])
}

/// A box that hangs from its origin, and so swings about its top.
fn hanging(width: f32, length: f32) -> Aabb {
    let half = width / 2.0;
    Aabb::new([-half, -length, -half], [half, 0.0, half])
}
