//! What a file's meshes become: a geometry for each, with its triangles on request, and the skin or
//! the instanced geometry of each node that deforms its mesh.

use hashbrown::HashMap;

use super::accessors::Data;
use super::bounds::{Weights, mesh_bounds};
use super::instances::Crowds;
use super::nodes::{Instances, Node};
use super::schema::{Mesh, Root};
use super::skins::{Rig, Rigs};
use crate::gltf::error::Error;
use crate::gltf::json::Whole;
use crate::gltf::note::Note;
use crate::{Aabb, AlphaMask, Shape, Triangles};

/// What is read from the buffers on request.
#[derive(Clone, Copy, Default)]
pub(super) struct Wants {
    pub(super) triangles: bool,
    pub(super) joint_bounds: bool,
}

/// What becomes one geometry of a scene.
pub(crate) struct Geometry {
    pub(crate) shape: Shape,
    pub(crate) triangles: Option<Triangles>,
    pub(crate) mask: Option<AlphaMask>,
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

/// What makes a node more than its mesh.
#[derive(Clone)]
pub(crate) enum Deformation {
    /// With the index of the geometry that holds all instances.
    Instanced(usize),
    Skinned(Rig),
    Unknown,
}

pub(crate) struct Shapes {
    /// One for each mesh, unless it has no positions, and then those of instanced nodes.
    pub(crate) geometries: Vec<Option<Geometry>>,
    /// By node.
    deformations: HashMap<usize, Deformation>,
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
            let mut geometry = mesh_bounds(index, mesh, weights[index], data)?.map(Geometry::from);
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
    pub(crate) fn deformation(&self, index: usize, node: &Node) -> Option<&Deformation> {
        node.rare().and_then(|_| self.deformations.get(&index))
    }
}

const LIST: usize = 4;
const STRIP: usize = 5;
const FAN: usize = 6;

/// The positions that have been decoded, since many primitives may each use a few of one accessor's.
#[derive(Default)]
struct Vertices(HashMap<Whole, Option<Vec<[f32; 3]>>>);

impl Vertices {
    /// A mesh's triangles, in the order of its primitives. A mesh of points or lines has none.
    fn triangles(
        &mut self,
        index: usize,
        mesh: &Mesh,
        data: &mut Data<'_, '_>,
        notes: &mut Vec<Note>,
    ) -> Result<Option<Triangles>, Error> {
        let (mut used, mut corners) = (Vec::new(), Vec::new());
        let mut give_up = || {
            notes.push(Note::NoTriangles { mesh: index });
            Ok(None)
        };
        for (slot, primitive) in mesh.primitives.iter().enumerate() {
            let mode = primitive.mode.map_or(LIST, Whole::get);
            let (Some(position), LIST..=FAN) = (primitive.attributes.position, mode) else {
                continue;
            };
            if primitive.targets.iter().any(|t| t.position.is_some())
                || data.lacks_fallback(primitive, &[Some(position), primitive.indices])
            {
                return give_up();
            }
            let place = format!("meshes[{index}].primitives[{slot}]");
            if !self.0.contains_key(&position) {
                let read = data.floats(position, format_args!("{place}.attributes.POSITION"))?;
                self.0.insert(position, read);
            }
            let Some(vertices) = &self.0[&position] else {
                return give_up();
            };
            let order = match primitive.indices {
                Some(indices) => data.indexes::<1>(indices, format_args!("{place}.indices"))?,
                None => {
                    data.spend(vertices.len(), &place)?;
                    Some((0..vertices.len() as u32).map(|vertex| [vertex]).collect())
                }
            };
            let Some(mut order) = order.map(Vec::into_flattened) else {
                return give_up();
            };

            let mut renumbered: HashMap<u32, u32> = HashMap::new();
            for vertex in &mut order {
                let Some(&point) = vertices.get(*vertex as usize) else {
                    let cause = format!("it names vertex {vertex} of {}", vertices.len());
                    return Err(Error::invalid(format_args!("{place}.indices"), cause));
                };
                *vertex = *renumbered.entry(*vertex).or_insert_with(|| {
                    used.push(point);
                    used.len() as u32 - 1
                });
            }
            assemble(mode, &order, &mut corners);
        }
        let triangles = (!corners.is_empty()).then(|| Triangles::new(used, corners));
        Ok(triangles.transpose()?)
    }
}

fn assemble(mode: usize, order: &[u32], corners: &mut Vec<[u32; 3]>) {
    let steps = 0..order.len().saturating_sub(2);
    match mode {
        // Every other triangle of a strip is turned over, so that all face one way.
        STRIP => {
            corners.extend(steps.map(|i| [order[i], order[i + 1 + i % 2], order[i + 2 - i % 2]]))
        }
        FAN => corners.extend(steps.map(|i| [order[i + 1], order[i + 2], order[0]])),
        _ => corners.extend(order.as_chunks().0),
    }
}
