//! `EXT_mesh_gpu_instancing`: the one box that holds all the instances of a node's mesh, and on
//! request the instances themselves.

use std::sync::Arc;

use hashbrown::HashMap;

use super::accessors::Accessors;
use super::nodes::Instances;
use crate::gltf::error::Error;
use crate::gltf::json::Uint;
use crate::gltf::memory::cost;
use crate::gltf::note::Note;
use crate::math::round_up;
use crate::{Aabb, Affine, Transform};

/// How far from 1 the squared length of an instance's rotation may be without a note. Rotations may
/// be stored in 8 bits, which takes it up to 4/254 off.
const UNIT_TOLERANCE: f32 = 0.02;

/// The box of all instances of a mesh, in their node's space.
pub(super) struct InstanceBounds {
    pub(super) bounds: Aabb,
    /// Whether the box comes from a [`MatrixRange`], and not from placing each instance.
    pub(super) is_loose: bool,
    /// What picks need, if that is wanted, the box is not loose and there is room.
    pub(super) instances: Option<crate::Instances>,
}

/// The [`MatrixRange`] of each set of instances met so far, or `None` if the set cannot be read.
/// Any number of meshes may share a set, and the range bounds them cheaply once placing each
/// instance would pass the limit on numbers.
pub(super) struct InstanceCache {
    ranges: HashMap<Instances, Option<MatrixRange>>,
    /// The matrices of each set, which its meshes share. `None` if they are not wanted.
    matrices: Option<HashMap<Instances, Arc<[Affine]>>>,
}

impl InstanceCache {
    pub(super) fn new(wants_matrices: bool) -> Self {
        Self {
            ranges: HashMap::new(),
            matrices: wants_matrices.then(HashMap::new),
        }
    }

    /// The box of all `instances` of a mesh whose box is `mesh`. `None` if they cannot be read.
    pub(super) fn get(
        &mut self,
        node: usize,
        instances: Instances,
        mesh: Aabb,
        accessors: &mut Accessors<'_, '_>,
    ) -> Result<Option<InstanceBounds>, Error> {
        let is_wanted = |all: &HashMap<_, _>| !all.contains_key(&instances);
        let mut matrices = self.matrices.as_ref().is_some_and(is_wanted).then(Vec::new);
        let mut read = |accessors: &mut Accessors<'_, '_>| {
            read_bounds(node, instances, mesh, matrices.as_mut(), accessors)
        };
        let found = match self.ranges.get(&instances) {
            Some(None) => None,
            Some(Some(range)) => match accessors.if_affordable(range.numbers, read) {
                Some(found) => found?,
                None => return Ok(range.loose_bounds(mesh)),
            },
            None => read(accessors)?,
        };
        let (bounds, range) = found.unzip();
        self.ranges.insert(instances, range);
        let Some(bounds) = bounds else {
            return Ok(None);
        };
        let mut found = InstanceBounds {
            bounds,
            is_loose: false,
            instances: None,
        };
        if let Some(all) = &mut self.matrices {
            let is_shared = matrices.is_none();
            let first = || matrices.unwrap_or_default().into();
            let matrices = all.entry(instances).or_insert_with(first);
            let (count, place) = (matrices.len(), format_args!("nodes[{node}]"));
            let bytes = cost::ELEMENTS + cost::tree(count);
            let scratch = count * cost::CLUSTERED_ITEM;
            // Each mesh needs a tree of its own, and the file's size does not bound their number.
            if is_shared && !accessors.can_spare(bytes + scratch, place)? {
                return Ok(Some(found));
            }
            accessors.keep(1, bytes, place)?;
            accessors.take_scratch(1, scratch, place)?;
            // This fails only if a box reaches the very end of the range of an f32.
            found.instances = crate::Instances::sharing(mesh, Arc::clone(matrices)).ok();
        }
        Ok(Some(found))
    }
}

/// The range of each entry of the matrices of a set of instances.
struct MatrixRange {
    min: [[f32; 4]; 3],
    max: [[f32; 4]; 3],
    /// How many numbers it takes to read the set.
    numbers: usize,
}

impl MatrixRange {
    fn include(&mut self, matrix: &Affine) {
        for (row, entries) in matrix.to_rows().into_iter().enumerate() {
            for (column, entry) in entries.into_iter().enumerate() {
                self.min[row][column] = self.min[row][column].min(entry);
                self.max[row][column] = self.max[row][column].max(entry);
            }
        }
    }

    /// A box that holds `mesh` under every matrix within the ranges. `None` if it is not finite.
    fn loose_bounds(&self, mesh: Aabb) -> Option<InstanceBounds> {
        let corners = [mesh.min, mesh.max].map(|corner| [corner.x, corner.y, corner.z, 1.0]);
        let farthest = |row: usize, sign: f64| {
            let term = |column: usize| {
                let products = [self.min, self.max].map(|matrix| {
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
        bounds.is_valid().then_some(InstanceBounds {
            bounds,
            is_loose: true,
            instances: None,
        })
    }
}

/// Reads the instances. Returns the exact box of `mesh` under all of them, and the range of their
/// matrices for later meshes. `None` if they cannot be read. It also fills `matrices`, if given.
fn read_bounds(
    node: usize,
    instances: Instances,
    mesh: Aabb,
    mut matrices: Option<&mut Vec<Affine>>,
    accessors: &mut Accessors<'_, '_>,
) -> Result<Option<(Aabb, MatrixRange)>, Error> {
    let place = format!("nodes[{node}].extensions.EXT_mesh_gpu_instancing.attributes");
    let (Some(positions), Some(rotations), Some(scales)) = (
        read_attribute(instances.translation, &place, "TRANSLATION", accessors)?,
        read_attribute(instances.rotation, &place, "ROTATION", accessors)?,
        read_attribute(instances.scale, &place, "SCALE", accessors)?,
    ) else {
        return Ok(None);
    };
    let lengths = [positions.len(), rotations.len(), scales.len()];
    let count = lengths.into_iter().max().unwrap_or(0);
    if lengths.iter().any(|&length| length != 0 && length != count) {
        return Err(Error::invalid(place, "they do not all have the same count"));
    }
    let is_unit =
        |all: &[f32; 4]| (all.iter().map(|n| n * n).sum::<f32>() - 1.0).abs() <= UNIT_TOLERANCE;
    if !rotations.iter().all(is_unit) {
        accessors.notes.push(Note::UnnormalizedRotation { node });
    }
    let mut range = MatrixRange {
        min: [[f32::INFINITY; 4]; 3],
        max: [[f32::NEG_INFINITY; 4]; 3],
        numbers: 3 * positions.len() + 4 * rotations.len() + 3 * scales.len(),
    };
    // With none of the three attributes, every instance lies where the mesh does.
    let count = count.max(1);
    if let Some(matrices) = &mut matrices {
        accessors.keep(count, size_of::<Affine>(), &place)?;
        accessors.take_scratch(count, size_of::<Affine>(), &place)?;
        matrices.reserve_exact(count);
    }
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
        range.include(&matrix);
        if let Some(matrices) = &mut matrices {
            matrices.push(matrix);
        }
        union = Some(union.map_or(bounds, |so_far| so_far.union(bounds)));
    }
    Ok(Some((union.unwrap_or(mesh), range)))
}

/// The elements of one attribute, which are empty if it is absent. `None` if it cannot be read.
fn read_attribute<const N: usize>(
    accessor: Option<Uint>,
    place: &str,
    key: &str,
    accessors: &mut Accessors<'_, '_>,
) -> Result<Option<Vec<[f32; N]>>, Error> {
    let read = |accessor| accessors.floats(accessor, format_args!("{place}.{key}"));
    accessor.map_or(Ok(Some(Vec::new())), read)
}
