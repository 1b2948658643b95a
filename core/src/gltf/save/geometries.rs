//! The saved form of a scene's geometries.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hashbrown::HashMap;

use super::shared_list::SharedList;
use crate::gltf::error::Error;
use crate::gltf::format::{
    SavedElements, SavedGeometry, SavedInstances, SavedMask, SavedMatrix, SavedMorphTargets,
    SavedWeights, from_levels, to_floats,
};
use crate::gltf::json::{Lossless, Uint};
use crate::tables::{Elements, Mesh};
use crate::{AlphaMask, GeometryId, Instances, MorphTargets, Scene, VertexWeights};

/// Every geometry of a scene, and the sets of instances that they name.
///
/// A file may have a thousand sets of instances of one mesh, or one set for a thousand meshes. So
/// what the geometries with instances share in the scene, they share in the save.
#[derive(Default)]
pub(super) struct SavedGeometries {
    pub(super) geometries: Vec<SavedGeometry>,
    pub(super) instance_sets: SharedList<Vec<SavedMatrix>>,
    /// The first geometry with instances that has each mesh, by the identities of its elements.
    meshes: HashMap<[Option<[usize; 2]>; 3], Uint>,
}

impl SavedGeometries {
    /// `indexes` has the place in the file of each geometry that is saved, in the order of the scene.
    pub(super) fn of(scene: &Scene, indexes: &HashMap<GeometryId, Uint>) -> Result<Self, Error> {
        let mut saved = Self::default();
        scene
            .geometries()
            .filter(|id| indexes.contains_key(id))
            .try_for_each(|id| saved.add(scene, id, indexes))?;
        Ok(saved)
    }

    fn add(
        &mut self,
        scene: &Scene,
        id: GeometryId,
        indexes: &HashMap<GeometryId, Uint>,
    ) -> Result<(), Error> {
        let shape = scene.geometry_shape(id)?;
        let mut saved = SavedGeometry {
            bounds: to_floats(shape.bounds()),
            sphere: to_floats(shape.sphere()),
            batch_key: scene.geometry_batch_key(id)?.into(),
            levels: from_levels(scene.geometry_levels(id)?, |level| {
                indexes.get(&level).copied()
            }),
            ..SavedGeometry::default()
        };
        if let Some(surface) = scene.surface(id)? {
            let (mesh, instances) = (&surface.mesh, surface.instances.as_ref());
            saved.mask = surface.mask.as_ref().map(save_mask);
            saved.instances = instances.map(|all| Box::new(self.save_instances(all, mesh)));
            if saved
                .instances
                .as_ref()
                .is_none_or(|all| all.mesh.is_none())
            {
                saved.triangles = mesh.triangles().map(save_elements);
                saved.lines = mesh.segments().map(save_elements);
                saved.points = mesh.points().map(save_elements);
            }
        }
        self.geometries.push(saved);
        Ok(())
    }

    /// The instances of the geometry that is added next.
    fn save_instances(&mut self, instances: &Instances, mesh: &Mesh) -> SavedInstances {
        let matrices = instances.matrices();
        let save = || matrices.iter().copied().map(to_floats).collect();
        let set = self.instance_sets.index_of(matrices.as_ptr().addr(), save);
        let identity = [
            mesh.triangles().map(Elements::identity),
            mesh.segments().map(Elements::identity),
            mesh.points().map(Elements::identity),
        ];
        let own = Uint::from(self.geometries.len() as u32);
        let first = *self.meshes.entry(identity).or_insert(own);
        SavedInstances {
            mesh_bounds: to_floats(instances.mesh_bounds()),
            set,
            mesh: (first != own && !mesh.is_empty()).then_some(first),
            feature_ids: instances.feature_ids().iter().map(Into::into).collect(),
        }
    }
}

fn save_elements<const N: usize>(elements: &Elements<N>) -> Box<SavedElements> {
    let indices = elements.indices().iter();
    let counts = elements
        .primitives()
        .map(|range| Uint::from(range.len() as u32));
    let mut saved = SavedElements {
        vertices: elements.vertices().iter().copied().map(to_floats).collect(),
        weights: elements.vertex_weights().map(save_weights),
        morph_targets: elements.morph_targets().map(save_morph_targets),
        feature_ids: elements.feature_ids().iter().map(Into::into).collect(),
        ..SavedElements::default()
    };
    match N {
        3 => saved.corners = indices.map(to_indexes).collect(),
        2 => saved.ends = indices.map(to_indexes).collect(),
        // There is a point at each vertex.
        _ => {}
    }
    if elements.primitive(1).is_some() {
        saved.primitives = counts.collect();
    }
    Box::new(saved)
}

/// `N` is `M`, which the compiler cannot tell from a `match`.
fn to_indexes<const N: usize, const M: usize>(corners: &[u32; N]) -> [Uint; M] {
    std::array::from_fn(|corner| corners[corner].into())
}

fn save_weights(weights: &VertexWeights) -> SavedWeights {
    let vertices = (0..weights.vertex_count()).map(|vertex| weights.of(vertex));
    let influences = vertices.clone().flatten();
    SavedWeights {
        counts: vertices.map(|own| Uint::from(own.len() as u32)).collect(),
        joints: influences.clone().map(|own| own.joint.into()).collect(),
        values: influences.map(|own| Lossless(own.weight)).collect(),
    }
}

fn save_morph_targets(targets: &MorphTargets) -> SavedMorphTargets {
    let vertices = (0..targets.vertex_count()).map(|vertex| targets.of(vertex));
    let offsets = vertices.clone().flatten();
    SavedMorphTargets {
        target_count: Uint::from(targets.target_count() as u32),
        counts: vertices.map(|own| Uint::from(own.len() as u32)).collect(),
        targets: offsets.clone().map(|own| own.target.into()).collect(),
        offsets: offsets.map(|own| to_floats(own.offset)).collect(),
    }
}

fn save_mask(mask: &AlphaMask) -> SavedMask {
    SavedMask {
        width: Uint::from(mask.width() as u32),
        alphas: STANDARD.encode(mask.alphas()),
        threshold: Lossless(mask.threshold()),
    }
}
