//! `EXT_mesh_gpu_instancing`: the one box that holds all the instances of a node's mesh.

use hashbrown::HashMap;

use super::accessors::Data;
use super::nodes::Instances;
use crate::gltf::error::Error;
use crate::gltf::json::Whole;
use crate::math::round_up;
use crate::{Aabb, Affine, Transform};

/// The box of all instances of a mesh, in their node's space.
#[derive(Clone, Copy)]
pub(super) struct Crowd {
    pub(super) bounds: Aabb,
    pub(super) is_loose: bool,
}

/// Remembers each set of instances, since any number of meshes may share one.
#[derive(Default)]
pub(super) struct Crowds(HashMap<Instances, Option<Spread>>);

impl Crowds {
    /// `None` if the instances cannot be read.
    pub(super) fn get(
        &mut self,
        node: usize,
        instances: Instances,
        mesh: Aabb,
        data: &mut Data<'_, '_>,
    ) -> Result<Option<Crowd>, Error> {
        let read = |data: &mut Data<'_, '_>| union(node, instances, mesh, data);
        let found = match self.0.get(&instances) {
            Some(None) => None,
            Some(Some(spread)) => match data.refine(spread.numbers, read) {
                Some(found) => found?,
                None => return Ok(spread.around(mesh)),
            },
            None => read(data)?,
        };
        let (bounds, spread) = found.unzip();
        self.0.insert(instances, spread);
        let is_loose = false;
        Ok(bounds.map(|bounds| Crowd { bounds, is_loose }))
    }
}

/// The range of each entry of the matrices of a set of instances.
struct Spread {
    least: [[f32; 4]; 3],
    most: [[f32; 4]; 3],
    /// What it takes to read the set.
    numbers: usize,
}

impl Spread {
    fn include(&mut self, matrix: &Affine) {
        for (row, entries) in matrix.to_rows().into_iter().enumerate() {
            for (column, entry) in entries.into_iter().enumerate() {
                self.least[row][column] = self.least[row][column].min(entry);
                self.most[row][column] = self.most[row][column].max(entry);
            }
        }
    }

    /// The box of a mesh under every matrix within the ranges, if that is finite.
    fn around(&self, mesh: Aabb) -> Option<Crowd> {
        let corners = [mesh.min, mesh.max].map(|corner| [corner.x, corner.y, corner.z, 1.0]);
        let farthest = |row: usize, sign: f64| {
            let term = |column: usize| {
                let products = [self.least, self.most].map(|matrix| {
                    corners.map(|point| {
                        sign * f64::from(matrix[row][column]) * f64::from(point[column])
                    })
                });
                products.into_iter().flatten().fold(f64::MIN, f64::max)
            };
            round_up((0..4).map(term).sum())
        };
        let bounds = Aabb::new(
            [0, 1, 2].map(|row| -farthest(row, -1.0)),
            [0, 1, 2].map(|row| farthest(row, 1.0)),
        );
        let is_loose = true;
        bounds.is_valid().then_some(Crowd { bounds, is_loose })
    }
}

/// The exact box, and what later meshes need of the instances. `None` if they cannot be read.
fn union(
    node: usize,
    instances: Instances,
    mesh: Aabb,
    data: &mut Data<'_, '_>,
) -> Result<Option<(Aabb, Spread)>, Error> {
    let place = format!("nodes[{node}].extensions.EXT_mesh_gpu_instancing.attributes");
    let (Some(positions), Some(rotations), Some(scales)) = (
        column(instances.translation, &place, "TRANSLATION", data)?,
        column(instances.rotation, &place, "ROTATION", data)?,
        column(instances.scale, &place, "SCALE", data)?,
    ) else {
        return Ok(None);
    };
    let lengths = [positions.len(), rotations.len(), scales.len()];
    let count = lengths.into_iter().max().unwrap_or(0);
    if lengths.iter().any(|&length| length != 0 && length != count) {
        return Err(Error::invalid(place, "they do not all have the same count"));
    }
    let mut spread = Spread {
        least: [[f32::INFINITY; 4]; 3],
        most: [[f32::NEG_INFINITY; 4]; 3],
        numbers: 3 * positions.len() + 4 * rotations.len() + 3 * scales.len(),
    };
    let mut union: Option<Aabb> = None;
    for index in 0..count {
        let instance = Transform::new(
            positions.get(index).copied().unwrap_or([0.0; 3]),
            rotations
                .get(index)
                .copied()
                .unwrap_or([0.0, 0.0, 0.0, 1.0]),
            scales.get(index).copied().unwrap_or([1.0; 3]),
        );
        let matrix = instance.to_matrix();
        let bounds = mesh.transformed(&matrix);
        if !bounds.is_valid() {
            return Err(Error::invalid(
                place,
                format_args!("instance {index} is not finite"),
            ));
        }
        spread.include(&matrix);
        union = Some(union.map_or(bounds, |so_far| so_far.union(bounds)));
    }
    Ok(Some((union.unwrap_or(mesh), spread)))
}

/// An attribute that is absent has no elements.
fn column<const N: usize>(
    accessor: Option<Whole>,
    place: &str,
    key: &str,
    data: &mut Data<'_, '_>,
) -> Result<Option<Vec<[f32; N]>>, Error> {
    let read = |accessor| data.floats(accessor, format_args!("{place}.{key}"));
    accessor.map_or(Ok(Some(Vec::new())), read)
}
