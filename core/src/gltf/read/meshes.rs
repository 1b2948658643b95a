//! What a file's meshes become: a geometry for each, with what picks need on request, and the skin
//! or the instanced geometry of each node that deforms its mesh.

use std::cell::LazyCell;

use hashbrown::{HashMap, HashSet};

use super::accessors::Accessors;
use super::bounds::{WeightRange, mesh_bounds, moves_vertices};
use super::elements::{MeshReader, VertexCache};
use super::feature_ids::{FeatureCache, Holders};
use super::feature_sources::FeatureSource;
use super::instances::{InstanceBounds, InstanceCache};
use super::limits::BoxCache;
use super::nodes::{Instances, Node};
use super::schema::{Accessor, Root};
use super::skins::{PendingSkin, SkinBuilder, has_joints};
use crate::gltf::error::Error;
use crate::gltf::json::Uint;
use crate::gltf::memory::cost;
use crate::gltf::note::Note;
use crate::tables::{Elements, Surface};
use crate::{Aabb, Level, Shape};

/// What is read from the buffers on request.
#[derive(Clone, Copy, Default)]
pub(super) struct MeshOptions {
    pub(super) triangles: bool,
    pub(super) joint_bounds: bool,
}

/// The contents of one geometry, ready to be added to a scene.
pub(crate) struct GeometryData {
    pub(crate) shape: Shape,
    pub(crate) surface: Surface,
    pub(crate) batch_key: u32,
    /// Each is an index among the geometries of the same saved scene.
    pub(crate) levels: Box<[Level<usize>]>,
}

impl GeometryData {
    /// Grows the box to hold every vertex. A declared `min` and `max` may be rounded or stale, and
    /// a ray that misses the box is tested against no element.
    fn grow_to_vertices(&mut self) {
        let mesh = &self.surface.mesh;
        let kinds = [
            mesh.triangles().map(Elements::vertices),
            mesh.segments().map(Elements::vertices),
            mesh.points().map(Elements::vertices),
        ];
        let points = (kinds.into_iter().flatten().flatten())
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
            surface: Surface::default(),
            batch_key: 0,
            levels: Box::default(),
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
    /// Whether picks are to meet the instances, and cannot.
    lacks_instances: bool,
}

/// Takes empty accessors of positions out of the primitives and targets that name them, which are
/// then like those that have no positions. The limits of such an accessor mean nothing.
pub(super) fn drop_empty_positions(root: &mut Root) {
    let is_empty = |index: &mut Uint| {
        root.accessors
            .get(index.get())
            .is_some_and(Accessor::is_empty)
    };
    for primitive in root.meshes.iter_mut().flat_map(|mesh| &mut mesh.primitives) {
        primitive.attributes.position.take_if(is_empty);
        for target in &mut primitive.targets {
            target.position.take_if(is_empty);
        }
    }
}

/// Gives the instances of `nodes[node]` their feature ids, if picks are to meet them.
fn add_features(
    found: &mut InstanceBounds,
    node: usize,
    sources: &[FeatureSource],
    cache: &mut FeatureCache,
    accessors: &mut Accessors<'_, '_>,
) -> Result<(), Error> {
    if let Some(instances) = found.instances.take_if(|_| !sources.is_empty()) {
        let count = instances.matrices().len();
        let holders = Holders {
            place: &format!("nodes[{node}]"),
            primitive: None,
            count,
            kept: 0..count,
        };
        let sets = cache.read(sources, &holders, accessors)?;
        found.instances = Some(instances.with_feature_ids(sets)?);
    }
    Ok(())
}

/// The geometries of a file, and the deformations of its nodes.
pub(crate) struct Meshes {
    /// First an entry for each mesh, which is `None` if the mesh has no positions. Then the
    /// geometries of instanced nodes.
    pub(crate) geometries: Vec<Option<GeometryData>>,
    /// By the index of the node.
    deformations: HashMap<usize, Deformation>,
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
        };
        let weights = WeightRange::of_meshes(root, accessors)?;
        // It takes a pass over the nodes, so it waits for the first faulty mesh.
        let used = LazyCell::new(|| {
            root.nodes
                .iter()
                .filter_map(Node::mesh)
                .collect::<HashSet<_>>()
        });
        let skinned = LazyCell::new(|| {
            let nodes = root.nodes.iter().filter(|node| node.skin().is_some());
            nodes.filter_map(Node::mesh).collect::<HashSet<_>>()
        });
        let (mut vertices, mut boxes) = (VertexCache::default(), BoxCache::default());
        for (index, mesh) in root.meshes.iter().enumerate() {
            let mut read = || {
                let bounds = mesh_bounds(index, mesh, weights[index], &mut boxes, accessors)?;
                let mut geometry = bounds.map(GeometryData::from);
                if let Some(geometry) = geometry.as_mut().filter(|_| options.triangles) {
                    let is_skinned = has_joints(mesh) && skinned.contains(&index);
                    if !moves_vertices(mesh) {
                        geometry.surface.mesh =
                            MeshReader::read(index, mesh, is_skinned, &mut vertices, accessors)?;
                        geometry.grow_to_vertices();
                    } else if let Some(read) = accessors.attempt(|accessors| {
                        // Sparse targets can decode to far more than the file, so these may be given up.
                        let elements =
                            MeshReader::read(index, mesh, is_skinned, &mut vertices, accessors)?;
                        vertices.correct_boxes(
                            mesh,
                            &mut boxes,
                            &format!("meshes[{index}]"),
                            accessors,
                        )?;
                        let bounds =
                            mesh_bounds(index, mesh, weights[index], &mut boxes, accessors)?;
                        Ok((elements, bounds.map_or(geometry.shape, Shape::from)))
                    }) {
                        (geometry.surface.mesh, geometry.shape) = read;
                    } else {
                        accessors.notes.push(Note::NoTriangles { mesh: index });
                    }
                }
                Ok(geometry)
            };
            meshes.geometries.push(match read() {
                Ok(geometry) => geometry,
                Err(fault) if used.contains(&index) => return Err(fault),
                Err(fault) => {
                    accessors.notes.forgive(fault, "no node has the mesh")?;
                    None
                }
            });
            accessors.release_scratch();
        }

        let mut skins = SkinBuilder::new(root, &weights, boxes, options.joint_bounds);
        let mut instance_cache = InstanceCache::new(options.triangles);
        let mut short_of_joints = HashSet::new();
        // By the index of the mesh, its instances and their features.
        let mut instanced: HashMap<(usize, Instances, &[FeatureSource]), InstancedMesh> =
            HashMap::new();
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
                    let skin = skins.get(index, mesh, skin, accessors)?;
                    let needed = meshes.surface(mesh).and_then(|all| all.mesh.joint_count());
                    let joints = skin.as_ref().map(|skin| skin.joints.len());
                    let is_short = joints.zip(needed).is_some_and(|(has, needs)| has < needs);
                    if is_short && short_of_joints.insert(mesh) {
                        accessors.notes.push(Note::NoVertexWeights { mesh });
                    }
                    skin.map_or(Deformation::Unknown, Deformation::Skinned)
                }
                (None, Some(instances)) => {
                    let key = (mesh, instances, &*rare.instance_features);
                    if !instanced.contains_key(&key) {
                        accessors.keep(2, cost::GEOMETRY, format_args!("nodes[{index}]"))?;
                        let mut found = instance_cache.get(index, instances, bounds, accessors)?;
                        if let Some(found) = &mut found {
                            let (sources, cache) =
                                (&rare.instance_features, &mut vertices.features);
                            add_features(found, index, sources, cache, accessors)?;
                        }
                        let is_loose = found.as_ref().is_some_and(|found| found.is_loose);
                        let lacks_instances = options.triangles
                            && (found.as_ref()).is_some_and(|found| found.instances.is_none());
                        let deformation = meshes.add_instanced(mesh, found);
                        let result = InstancedMesh {
                            deformation,
                            is_loose,
                            lacks_instances,
                        };
                        instanced.insert(key, result);
                    }
                    let result = &instanced[&key];
                    if result.is_loose {
                        accessors
                            .notes
                            .push(Note::LooseInstanceBounds { node: index });
                    } else if result.lacks_instances {
                        accessors.notes.push(Note::NoInstances { node: index });
                    }
                    result.deformation.clone()
                }
            };
            if matches!(deformation, Deformation::Unknown) {
                let is_both = skin.is_some() && rare.instances.is_some();
                accessors.notes.push(if is_both {
                    Note::InstancedSkin { node: index }
                } else {
                    Note::UnreadPlacement { node: index }
                });
            }
            meshes.deformations.insert(index, deformation);
            accessors.release_scratch();
        }
        Ok(meshes)
    }

    fn surface(&self, mesh: usize) -> Option<&Surface> {
        Some(&self.geometries[mesh].as_ref()?.surface)
    }

    fn add_instanced(&mut self, mesh: usize, found: Option<InstanceBounds>) -> Deformation {
        let Some(InstanceBounds {
            bounds, instances, ..
        }) = found
        else {
            return Deformation::Unknown;
        };
        let mut geometry = GeometryData::from(bounds);
        if let Some((instances, surface)) = instances.zip(self.surface(mesh)) {
            // The instances' own box is rounded outwards, so no pick loses the edge of one.
            geometry.shape = bounds.union(instances.bounds()).into();
            geometry.surface.mesh = surface.mesh.clone();
            geometry.surface.instances = Some(instances);
        }
        self.geometries.push(Some(geometry));
        Deformation::Instanced(self.geometries.len() - 1)
    }

    /// The deformation of `node`, which is `nodes[index]`. Only a node with rare fields can have a
    /// deformation, so testing for them first saves most nodes a hash look-up.
    pub(crate) fn deformation(&self, index: usize, node: &Node) -> Option<&Deformation> {
        node.rare().and_then(|_| self.deformations.get(&index))
    }
}
