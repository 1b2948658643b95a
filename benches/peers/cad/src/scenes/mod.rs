//! The seeded scenes, as plain arrays.

mod model;
mod lathe;
mod building;

use std::array;

use pleach::{Transform, Vec3};
use pleach_benches::{Random, Shape, offset, seeded};
use rand::Rng;

pub(crate) use self::building::Building;
pub(crate) use self::model::{Edit, Mesh, Model, Placement};

/// A kind of scene.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Layout {
    /// A building tiled, its parts shuffled under one root
    Building,
    /// One building as one mesh
    Mesh,
    /// Boxes under one root, in no spatial order
    Flat,
    /// Objects of 3 to 30 boxes
    Props,
    /// As `flat`, in 256 clusters of very different sizes and densities
    Clustered,
    /// Hostile: every box spans a good part of the scene
    Overlapping,
    /// Hostile: one box in a hundred spans the scene
    Huge,
    /// Hostile: specks in a clump, with a few far away
    Tiny,
    /// Hostile: copies of eight boxes
    Coincident,
}

impl Layout {
    /// Whether the scene is made to defeat a tree of boxes.
    pub(crate) fn is_hostile(self) -> bool {
        use Layout::*;
        matches!(self, Overlapping | Huge | Tiny | Coincident)
    }

    pub(crate) fn generate(self, building: &Building, count: usize) -> Model {
        let random = &mut seeded(&crate::name_of(&self));
        let places: [Vec3; 256] = array::from_fn(|_| offset([2000.0, 20.0, 2000.0], random));
        match self {
            Self::Building => building.tiled(count, random),
            Self::Mesh => building.merged(),
            Self::Flat => Model::of_boxes(Shape::Flat.generate(count)),
            Self::Props => Model::of_boxes(Shape::Props.generate(count)),
            Self::Clustered => altered_flat(count, |transform| {
                transform.position = in_a_cluster(&places, random);
            }),
            Self::Overlapping => altered_flat(count, |transform| transform.scale *= 1000.0),
            Self::Huge => altered_flat(count, |transform| {
                if random.random_ratio(1, 100) {
                    transform.scale *= 4000.0;
                }
            }),
            Self::Tiny => altered_flat(count, |transform| {
                transform.scale *= 1e-6;
                if !random.random_ratio(1, 10_000) {
                    transform.position *= 1e-6;
                }
            }),
            Self::Coincident => altered_flat(count, |transform| {
                *transform = Transform::IDENTITY;
                transform.position = places[random.random_range(0..8)];
            }),
        }
    }
}

/// `flat`, with the transform of each child of the root altered.
fn altered_flat(count: usize, mut alter: impl FnMut(&mut Transform)) -> Model {
    let mut nodes = Shape::Flat.generate(count);
    for node in &mut nodes[1..] {
        alter(&mut node.transform);
    }
    Model::of_boxes(nodes)
}

/// A point near one of `centers`. The first clusters are the fullest, and each thins out from its
/// middle.
fn in_a_cluster(centers: &[Vec3], random: &mut Random) -> Vec3 {
    let cluster = (random.random::<f32>().powi(2) * centers.len() as f32) as usize;
    let reach = [40.0, 10.0, 20.0, 5.0][cluster % 4] * (1.0 + 3.0 / (1.0 + cluster as f32).sqrt());
    let steps = [(); 3].map(|()| offset([reach; 3], random));
    centers[cluster] + steps[0] + steps[1] + steps[2]
}
