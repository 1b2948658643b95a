//! What a file's meshes become: a geometry for each, with its triangles on request, and the skin or
//! the instanced geometry of each node that deforms its mesh.

use hashbrown::HashMap;

use super::accessors::Accessors;
use super::bounds::{WeightRange, mesh_bounds};
use super::instances::InstanceCache;
use super::nodes::{Instances, Node};
use super::schema::{Mesh, Root};
use super::skins::{PendingSkin, SkinBuilder};
use crate::gltf::error::Error;
use crate::gltf::json::Uint;
use crate::gltf::note::Note;
use crate::{Aabb, AlphaMask, Shape, Triangles};

/// What is read from the buffers on request.
#[derive(Clone, Copy, Default)]
pub(super) struct MeshOptions {
    pub(super) triangles: bool,
    pub(super) joint_bounds: bool,
}

/// The contents of one geometry, ready to be added to a scene.
pub(crate) struct GeometryData {
    pub(crate) shape: Shape,
    pub(crate) triangles: Option<Triangles>,
    pub(crate) mask: Option<AlphaMask>,
}

impl GeometryData {
    /// Grows the box to hold every vertex. A declared `min` and `max` may be rounded or stale, and
    /// a ray that misses the box is tested against no triangle.
    fn grow_to_triangles(&mut self) {
        let vertices = self.triangles.iter().flat_map(Triangles::vertices);
        let points = vertices
            .map(|&vertex| Aabb::new(vertex, vertex))
            .filter(Aabb::is_valid);
        self.shape = points
            .fold(self.shape.bounds(), |all, point| all.union(point))
            .into();
    }
}

impl From<Aabb> for GeometryData {
    fn from(bounds: Aabb) -> Self {
        Self {
            shape: bounds.into(),
            triangles: None,
            mask: None,
        }
    }
}

/// What places a node's mesh, other than the node's own transform.
#[derive(Clone)]
pub(crate) enum Deformation {
    /// The index of the geometry whose box holds all the instances.
    Instanced(usize),
    Skinned(PendingSkin),
    /// The instances or the skin cannot be read, or the node has both. Where the mesh is drawn is
    /// not known, so the node is never culled.
    Unknown,
}

/// The result for one mesh with one set of instances, which several nodes may share.
struct InstancedMesh {
    deformation: Deformation,
    is_loose: bool,
}

/// The geometries of a file, and the deformations of its nodes.
pub(crate) struct Meshes {
    /// First an entry for each mesh, which is `None` if the mesh has no positions. Then the
    /// geometries of instanced nodes.
    pub(crate) geometries: Vec<Option<GeometryData>>,
    /// By the index of the node.
    deformations: HashMap<usize, Deformation>,
    pub(super) notes: Vec<Note>,
}

impl Meshes {
    pub(super) fn of(
        root: &Root,
        accessors: &mut Accessors<'_, '_>,
        options: MeshOptions,
    ) -> Result<Self, Error> {
        let mut meshes = Self {
            geometries: Vec::with_capacity(root.meshes.len()),
            deformations: HashMap::new(),
            notes: Vec::new(),
        };
        let weights = WeightRange::of_meshes(root, accessors, &mut meshes.notes)?;
        let mut positions = PositionCache::default();
        for (index, mesh) in root.meshes.iter().enumerate() {
            let mut geometry =
                mesh_bounds(index, mesh, weights[index], accessors)?.map(GeometryData::from);
            if let Some(geometry) = geometry.as_mut().filter(|_| options.triangles) {
                geometry.triangles =
                    positions.triangles(index, mesh, accessors, &mut meshes.notes)?;
                geometry.grow_to_triangles();
            }
            meshes.geometries.push(geometry);
        }

        let mut skins = SkinBuilder::new(root, &weights, options.joint_bounds);
        let mut instance_cache = InstanceCache::default();
        // By the index of the mesh, and its instances.
        let mut instanced: HashMap<(usize, Instances), InstancedMesh> = HashMap::new();
        for (index, node) in root.nodes.iter().enumerate() {
            let (Some(mesh), Some(rare)) = (node.mesh(), node.rare()) else {
                continue;
            };
            let Some(bounds) = meshes.geometries[mesh].as_ref().map(|g| g.shape.bounds()) else {
                continue;
            };
            let skin = node.skin().filter(|_| skins.has_joints(mesh));
            let deformation = match (skin, rare.instances) {
                (None, None) => continue,
                (Some(_), Some(_)) => Deformation::Unknown,
                (Some(skin), None) => {
                    let skin = skins.get(index, mesh, skin, accessors, &mut meshes.notes)?;
                    skin.map_or(Deformation::Unknown, Deformation::Skinned)
                }
                (None, Some(instances)) => {
                    if !instanced.contains_key(&(mesh, instances)) {
                        let found = instance_cache.get(index, instances, bounds, accessors)?;
                        let deformation = meshes.add_instanced(found.map(|found| found.bounds));
                        let is_loose = found.is_some_and(|found| found.is_loose);
                        let result = InstancedMesh {
                            deformation,
                            is_loose,
                        };
                        instanced.insert((mesh, instances), result);
                    }
                    let result = &instanced[&(mesh, instances)];
                    let note = Note::LooseInstanceBounds { node: index };
                    meshes.notes.extend(result.is_loose.then_some(note));
                    result.deformation.clone()
                }
            };
            if matches!(deformation, Deformation::Unknown) {
                let is_both = skin.is_some() && rare.instances.is_some();
                meshes.notes.push(if is_both {
                    Note::InstancedSkin { node: index }
                } else {
                    Note::UnreadPlacement { node: index }
                });
            }
            meshes.deformations.insert(index, deformation);
        }
        Ok(meshes)
    }

    fn add_instanced(&mut self, bounds: Option<Aabb>) -> Deformation {
        let Some(bounds) = bounds else {
            return Deformation::Unknown;
        };
        self.geometries.push(Some(bounds.into()));
        Deformation::Instanced(self.geometries.len() - 1)
    }

    /// The deformation of `node`, which is `nodes[index]`. Only a node with rare fields can have a
    /// deformation, so testing for them first saves most nodes a hash look-up.
    pub(crate) fn deformation(&self, index: usize, node: &Node) -> Option<&Deformation> {
        node.rare().and_then(|_| self.deformations.get(&index))
    }
}

// The values of a primitive's `mode` that draw triangles.
const TRIANGLES: usize = 4;
const TRIANGLE_STRIP: usize = 5;
const TRIANGLE_FAN: usize = 6;

/// The decoded positions of each accessor. They are cached because many primitives may each use a
/// few vertices of one large accessor.
#[derive(Default)]
struct PositionCache(HashMap<Uint, Option<Vec<[f32; 3]>>>);

impl PositionCache {
    /// A mesh's triangles, in the order of its primitives. A mesh of points or lines has none.
    fn triangles(
        &mut self,
        index: usize,
        mesh: &Mesh,
        accessors: &mut Accessors<'_, '_>,
        notes: &mut Vec<Note>,
    ) -> Result<Option<Triangles>, Error> {
        let (mut used, mut corners) = (Vec::new(), Vec::new());
        let mut no_triangles = || {
            notes.push(Note::NoTriangles { mesh: index });
            Ok(None)
        };
        for (slot, primitive) in mesh.primitives.iter().enumerate() {
            let mode = primitive.mode.map_or(TRIANGLES, Uint::get);
            let (Some(position), TRIANGLES..=TRIANGLE_FAN) = (primitive.attributes.position, mode)
            else {
                continue;
            };
            if primitive.targets.iter().any(|t| t.position.is_some())
                || accessors.is_fallback_missing(primitive, &[Some(position), primitive.indices])
            {
                return no_triangles();
            }
            let place = format!("meshes[{index}].primitives[{slot}]");
            if !self.0.contains_key(&position) {
                let read =
                    accessors.floats(position, format_args!("{place}.attributes.POSITION"))?;
                self.0.insert(position, read);
            }
            let Some(vertices) = &self.0[&position] else {
                return no_triangles();
            };
            let order = match primitive.indices {
                Some(indices) => {
                    accessors.indexes::<1>(indices, format_args!("{place}.indices"))?
                }
                None => {
                    accessors.spend(vertices.len(), &place)?;
                    Some((0..vertices.len() as u32).map(|vertex| [vertex]).collect())
                }
            };
            let Some(mut order) = order.map(Vec::into_flattened) else {
                return no_triangles();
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

/// Appends the triangles that `mode` makes of the vertices in `order`.
fn assemble(mode: usize, order: &[u32], corners: &mut Vec<[u32; 3]>) {
    let steps = 0..order.len().saturating_sub(2);
    match mode {
        // Every other triangle of a strip is turned over, so that all face one way.
        TRIANGLE_STRIP => {
            corners.extend(steps.map(|i| [order[i], order[i + 1 + i % 2], order[i + 2 - i % 2]]))
        }
        TRIANGLE_FAN => corners.extend(steps.map(|i| [order[i + 1], order[i + 2], order[0]])),
        _ => corners.extend(order.as_chunks().0),
    }
}
