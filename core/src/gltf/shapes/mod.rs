//! Works out the geometry and the skin of each node that has a mesh.

mod instances;
mod joints;
mod limits;
mod morph;
mod triangles;

use hashbrown::HashMap;

use self::instances::Crowds;
use self::joints::Rigs;
use self::morph::Weights;
use self::triangles::Vertices;
use super::data::Data;
use super::json::Whole;
use super::nodes::Node;
use super::schema::{Instances, Root};
use super::{Error, Note};
use crate::{Aabb, AlphaMask, Shape, Skin, Triangles};

/// What is read from the buffers on request.
#[derive(Clone, Copy, Default)]
pub(super) struct Wants {
    pub(super) triangles: bool,
    pub(super) joint_bounds: bool,
}

/// What becomes one geometry of a scene.
pub(super) struct Geometry {
    pub(super) shape: Shape,
    pub(super) triangles: Option<Triangles>,
    pub(super) mask: Option<AlphaMask>,
}

impl Geometry {
    /// Declared limits may be rounded or stale, and a ray that misses the box meets no triangle.
    fn hold_triangles(&mut self) {
        let vertices = self.triangles.iter().flat_map(Triangles::vertices);
        let points = vertices
            .map(|&vertex| Aabb::new(vertex, vertex))
            .filter(Aabb::is_valid);
        self.shape = points
            .fold(self.shape.bounds(), |all, point| all.union(point))
            .into();
    }
}

impl From<Aabb> for Geometry {
    fn from(bounds: Aabb) -> Self {
        Self {
            shape: bounds.into(),
            triangles: None,
            mask: None,
        }
    }
}

/// A skin that waits for its joints' handles.
#[derive(Clone)]
pub(super) struct Rig {
    pub(super) skin: Skin,
    /// The nodes of the file. A saved skin may have lost one.
    pub(super) joints: std::sync::Arc<[Option<Whole>]>,
}

/// What makes a node more than its mesh.
#[derive(Clone)]
pub(super) enum Deformation {
    /// With the index of the geometry that holds all instances.
    Instanced(usize),
    Skinned(Rig),
    Unknown,
}

pub(super) struct Shapes {
    /// One for each mesh, unless it has no positions, and then those of instanced nodes.
    pub(super) geometries: Vec<Option<Geometry>>,
    /// By node.
    pub(super) deformations: HashMap<usize, Deformation>,
    pub(super) notes: Vec<Note>,
}

impl Shapes {
    pub(super) fn of(root: &Root, data: &mut Data<'_, '_>, wants: Wants) -> Result<Self, Error> {
        let mut shapes = Self {
            geometries: Vec::with_capacity(root.meshes.len()),
            deformations: HashMap::new(),
            notes: Vec::new(),
        };
        let weights = Weights::of_meshes(root, data, &mut shapes.notes)?;
        let mut vertices = Vertices::default();
        for (index, mesh) in root.meshes.iter().enumerate() {
            let mut geometry =
                limits::of_mesh(index, mesh, weights[index], data)?.map(Geometry::from);
            if let Some(geometry) = geometry.as_mut().filter(|_| wants.triangles) {
                geometry.triangles = vertices.triangles(index, mesh, data, &mut shapes.notes)?;
                geometry.hold_triangles();
            }
            shapes.geometries.push(geometry);
        }

        let mut rigs = Rigs::new(root, &weights, wants.joint_bounds);
        let mut crowds = Crowds::default();
        // With whether the box is loose.
        let mut instanced: HashMap<(usize, Instances), (Deformation, bool)> = HashMap::new();
        for (index, node) in root.nodes.iter().enumerate() {
            let (Some(mesh), Some(rare)) = (node.mesh(), node.rare()) else {
                continue;
            };
            let Some(bounds) = shapes.geometries[mesh].as_ref().map(|g| g.shape.bounds()) else {
                continue;
            };
            let skin = node.skin().filter(|_| rigs.can_move(mesh));
            let deformation = match (skin, rare.instances) {
                (None, None) => continue,
                (Some(_), Some(_)) => Deformation::Unknown,
                (Some(skin), None) => {
                    let rig = rigs.get(index, mesh, skin, data, &mut shapes.notes)?;
                    rig.map_or(Deformation::Unknown, Deformation::Skinned)
                }
                (None, Some(instances)) => {
                    if !instanced.contains_key(&(mesh, instances)) {
                        let crowd = crowds.get(index, instances, bounds, data)?;
                        let added = shapes.add_crowd(crowd.map(|crowd| crowd.bounds));
                        let is_loose = crowd.is_some_and(|crowd| crowd.is_loose);
                        instanced.insert((mesh, instances), (added, is_loose));
                    }
                    let (deformation, is_loose) = &instanced[&(mesh, instances)];
                    let note = Note::LooseInstanceBounds { node: index };
                    shapes.notes.extend(is_loose.then_some(note));
                    deformation.clone()
                }
            };
            if matches!(deformation, Deformation::Unknown) {
                let is_both = skin.is_some() && rare.instances.is_some();
                shapes.notes.push(if is_both {
                    Note::InstancedSkin { node: index }
                } else {
                    Note::UnreadPlacement { node: index }
                });
            }
            shapes.deformations.insert(index, deformation);
        }
        Ok(shapes)
    }

    fn add_crowd(&mut self, bounds: Option<Aabb>) -> Deformation {
        let Some(bounds) = bounds else {
            return Deformation::Unknown;
        };
        self.geometries.push(Some(bounds.into()));
        Deformation::Instanced(self.geometries.len() - 1)
    }

    /// Few nodes have one, and those have rarities, which saves the others a look-up.
    pub(super) fn deformation(&self, index: usize, node: &Node) -> Option<&Deformation> {
        node.rare().and_then(|_| self.deformations.get(&index))
    }
}
