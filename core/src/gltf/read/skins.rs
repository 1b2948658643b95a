//! Builds the skins of a file's nodes and, on request, the box of the vertices that each joint
//! moves.

use std::sync::Arc;

use hashbrown::HashMap;

use super::accessors::Accessors;
use super::bounds::{MorphOffsets, WeightRange};
use super::limits::BoxCache;
use super::schema::{Attributes, Mesh, Root};
use super::weights::{JointSet, joint_sets, read_sets};
use crate::gltf::error::Error;
use crate::gltf::json::Uint;
use crate::gltf::memory::cost;
use crate::gltf::note::Note;
use crate::{Aabb, Affine, Joint, NodeId, Skin};

/// A skin whose joints have no handles yet. An import gives them handles once all nodes are
/// spawned.
#[derive(Clone)]
pub(crate) struct PendingSkin {
    pub(crate) skin: Skin,
    /// Each joint's node, as an index in the file. `None` for a joint that was dead when its scene
    /// was saved.
    pub(crate) joints: Arc<[Option<Uint>]>,
}

/// The box of the vertices that each joint moves, by the joint's number in its skin. A joint that
/// moves no vertex has no entry.
type JointBounds = HashMap<usize, Aabb>;

/// What the vertices of one primitive show.
struct PrimitiveJoints {
    bounds: JointBounds,
    /// Whether every vertex is a blend of its joints, which keeps it within their boxes: none of
    /// its weights is negative, and they sum to 1.
    are_weights_normalized: bool,
}

/// How far from 1 a vertex's weights may sum without a note. It allows for the rounding of 16-bit
/// weights.
const WEIGHT_SUM_TOLERANCE: f32 = 1e-4;

/// The joint number that stands for the mesh's own node, which moves the primitives that have no
/// joints.
const OWN_NODE: usize = usize::MAX;

/// Which of a mesh's primitives have joints. The others are drawn as if the node had no skin.
#[derive(Clone, Copy, PartialEq)]
enum SkinnedPrimitives {
    None,
    Some,
    All,
}

impl SkinnedPrimitives {
    fn of(mesh: &Mesh) -> Self {
        let all = mesh.primitives.iter().map(|primitive| primitive.attributes);
        let drawn = all.filter(|attributes| attributes.position.is_some());
        let mut has_joints = drawn.map(|attributes| attributes.joints_0.is_some());
        match (has_joints.clone().any(|has| has), has_joints.all(|has| has)) {
            (false, _) => Self::None,
            (true, false) => Self::Some,
            (true, true) => Self::All,
        }
    }
}

/// Whether a skin would move any primitive of a mesh.
pub(super) fn has_joints(mesh: &Mesh) -> bool {
    SkinnedPrimitives::of(mesh) != SkinnedPrimitives::None
}

fn grow_joint(joint_bounds: &mut JointBounds, joint: usize, bounds: Aabb) {
    let so_far = joint_bounds.entry(joint).or_insert(bounds);
    *so_far = so_far.union(bounds);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct MeshAndSkin {
    mesh: usize,
    skin: usize,
}

/// Builds the skin of each node. Nodes share meshes and skins, and primitives share vertices, so
/// each result is cached. A cached `None` is a result that the file could not give.
pub(super) struct SkinBuilder<'a> {
    root: &'a Root,
    weights: &'a [WeightRange],
    boxes: BoxCache,
    wants_bounds: bool,
    /// By mesh.
    skinned: Vec<SkinnedPrimitives>,
    by_mesh_and_skin: HashMap<MeshAndSkin, Option<PendingSkin>>,
    bounds_by_mesh: HashMap<usize, Option<JointBounds>>,
    bounds_by_attributes: HashMap<Attributes, Option<PrimitiveJoints>>,
}

impl<'a> SkinBuilder<'a> {
    pub(super) fn new(
        root: &'a Root,
        weights: &'a [WeightRange],
        boxes: BoxCache,
        wants_bounds: bool,
    ) -> Self {
        Self {
            root,
            weights,
            boxes,
            wants_bounds,
            skinned: root.meshes.iter().map(SkinnedPrimitives::of).collect(),
            by_mesh_and_skin: HashMap::new(),
            bounds_by_mesh: HashMap::new(),
            bounds_by_attributes: HashMap::new(),
        }
    }

    /// As [`has_joints`], in constant time.
    pub(super) fn has_joints(&self, mesh: usize) -> bool {
        self.skinned[mesh] != SkinnedPrimitives::None
    }

    /// The skin of `nodes[node]`, or `None` if its inverse bind matrices cannot be read.
    pub(super) fn get(
        &mut self,
        node: usize,
        mesh: usize,
        skin: usize,
        accessors: &mut Accessors<'_, '_>,
    ) -> Result<Option<PendingSkin>, Error> {
        // This counts for every node, cached or not, because each node gets a palette of its own.
        let (count, place) = (
            self.root.skins[skin].joints.len(),
            format_args!("skins[{skin}].joints"),
        );
        accessors.spend(count, place)?;
        accessors.keep(1, cost::SKIN, place)?;
        accessors.keep(count, cost::POSED_JOINT, place)?;
        let key = MeshAndSkin { mesh, skin };
        if !self.by_mesh_and_skin.contains_key(&key) {
            if self.wants_bounds && !self.bounds_by_mesh.contains_key(&mesh) {
                let joint_bounds = self.mesh_joint_bounds(mesh, accessors)?;
                if joint_bounds.is_none() {
                    accessors.notes.push(Note::LooseJointBounds { mesh });
                }
                self.bounds_by_mesh.insert(mesh, joint_bounds);
            }
            accessors.keep(1, cost::SKIN, place)?;
            accessors.keep(count, cost::BOUND_JOINT, place)?;
            let pending = self.build(mesh, skin, accessors)?;
            self.by_mesh_and_skin.insert(key, pending);
        }
        let mut pending = self.by_mesh_and_skin[&key].clone();
        if let (Some(pending), SkinnedPrimitives::Some) = (&mut pending, self.skinned[mesh]) {
            let own = Some(Uint::from(node as u32));
            pending.joints = pending.joints.iter().copied().chain([own]).collect();
        }
        Ok(pending)
    }

    /// Builds `skins[index]` for `mesh`. If the mesh needs a joint for its own node, that joint is
    /// added, but its node is left for [`Self::get`] to fill in.
    fn build(
        &self,
        mesh: usize,
        index: usize,
        accessors: &mut Accessors<'_, '_>,
    ) -> Result<Option<PendingSkin>, Error> {
        let (skin, place) = (
            &self.root.skins[index],
            format!("skins[{index}].inverseBindMatrices"),
        );
        let count = skin.joints.len();
        let matrices = match skin.inverse_binds {
            Some(accessor) => accessors.floats::<16>(accessor, &place)?,
            None => Some(vec![Affine::IDENTITY.to_cols_array(); count]),
        };
        let Some(matrices) = matrices else {
            return Ok(None);
        };
        if matrices.len() < count {
            let cause = format!("there are {} for {count} joints", matrices.len());
            return Err(Error::invalid(place, cause));
        }
        let joint_bounds = self.bounds_by_mesh.get(&mesh).and_then(Option::as_ref);
        accessors.spend(joint_bounds.map_or(0, JointBounds::len), &place)?;
        if let Some(last) = joint_bounds
            .and_then(|all| all.keys().filter(|&&joint| joint != OWN_NODE).max())
            .filter(|&&last| last >= count)
        {
            let cause = format!("meshes[{mesh}] is moved by joint {last}, but there are {count}");
            return Err(Error::invalid(format_args!("skins[{index}].joints"), cause));
        }
        // The joint for the mesh's own node comes last, so that the file's joints keep their
        // numbers.
        let own = (OWN_NODE, Affine::IDENTITY.to_cols_array());
        let own = (self.skinned[mesh] == SkinnedPrimitives::Some).then_some(own);
        let numbered = matrices.into_iter().take(count).enumerate();
        let joints = numbered.chain(own).map(|(number, matrix)| {
            let joint = Joint::new(NodeId::DEAD).with_inverse_bind(matrix);
            joint_bounds.map_or(joint, |all| joint.with_bounds(all.get(&number).copied()))
        });
        Ok(Some(PendingSkin {
            skin: Skin::new(joints),
            joints: skin.joints.iter().copied().map(Some).collect(),
        }))
    }

    /// The joint bounds over all primitives of a mesh, under all its morphs. `None` if those of any
    /// primitive cannot be found.
    fn mesh_joint_bounds(
        &mut self,
        mesh: usize,
        accessors: &mut Accessors<'_, '_>,
    ) -> Result<Option<JointBounds>, Error> {
        let (mut joint_bounds, mut are_weights_normalized) = (JointBounds::new(), true);
        for (slot, primitive) in self.root.meshes[mesh].primitives.iter().enumerate() {
            let (attributes, place) = (
                primitive.attributes,
                format!("meshes[{mesh}].primitives[{slot}]"),
            );
            if attributes.position.is_none() {
                continue;
            }
            let sets = joint_sets(attributes);
            if accessors.is_fallback_missing(primitive, &[attributes.position])
                || accessors.is_fallback_missing(primitive, sets.as_flattened())
            {
                return Ok(None);
            }
            if !self.bounds_by_attributes.contains_key(&attributes) {
                let found = primitive_joint_bounds(attributes, &place, accessors)?;
                accessors.release_scratch();
                let joints = found.as_ref().map_or(0, |found| found.bounds.len());
                accessors.keep(1 + joints, cost::ENTRY, &place)?;
                self.bounds_by_attributes.insert(attributes, found);
            }
            let Some(own) = &self.bounds_by_attributes[&attributes] else {
                return Ok(None);
            };
            if are_weights_normalized && !own.are_weights_normalized {
                are_weights_normalized = false;
                accessors.notes.push(Note::UnnormalizedWeights { mesh });
            }
            accessors.spend(own.bounds.len(), &place)?;
            let offsets = MorphOffsets::of(
                primitive,
                self.weights[mesh],
                &place,
                &mut self.boxes,
                accessors,
            )?;
            for (&joint, &bounds) in &own.bounds {
                let bounds = offsets.grow(bounds);
                if !bounds.is_valid() {
                    return Ok(None);
                }
                grow_joint(&mut joint_bounds, joint, bounds);
            }
        }
        accessors.keep(
            joint_bounds.len(),
            cost::ENTRY,
            format_args!("meshes[{mesh}]"),
        )?;
        Ok(Some(joint_bounds))
    }
}

/// The joint bounds of one primitive, without morphs. `None` if its vertices cannot be read, are
/// not all finite, or have over four sets of joints.
fn primitive_joint_bounds(
    all: Attributes,
    place: &str,
    accessors: &mut Accessors<'_, '_>,
) -> Result<Option<PrimitiveJoints>, Error> {
    let (Some(position), None) = (all.position, all.joints_4) else {
        return Ok(None);
    };
    let points = accessors.floats::<3>(position, format_args!("{place}.attributes.POSITION"))?;
    let Some(points) = points.filter(|all| all.as_flattened().iter().all(|n| n.is_finite())) else {
        return Ok(None);
    };
    if all.joints_0.is_none() {
        let boxes = points.iter().map(|&point| Aabb::new(point, point));
        let whole = boxes.reduce(Aabb::union).map(|bounds| (OWN_NODE, bounds));
        return Ok(Some(PrimitiveJoints {
            bounds: whole.into_iter().collect(),
            are_weights_normalized: true,
        }));
    }
    let Some(sets) = read_sets(all, points.len(), place, accessors)? else {
        return Ok(None);
    };
    accessors.take_scratch(points.len(), size_of::<f32>(), place)?;
    let (mut sums, mut has_negative) = (vec![0.0; points.len()], false);
    let mut joint_bounds = JointBounds::new();
    for JointSet { joints, weights } in sets {
        for (sum, weights) in sums.iter_mut().zip(&weights) {
            *sum += weights.iter().sum::<f32>();
            has_negative |= weights.iter().any(|&weight| weight < -WEIGHT_SUM_TOLERANCE);
        }
        for ((&point, joints), weights) in points.iter().zip(joints).zip(weights) {
            for (joint, _) in joints
                .into_iter()
                .zip(weights)
                .filter(|&(_, weight)| weight != 0.0)
            {
                grow_joint(&mut joint_bounds, joint as usize, Aabb::new(point, point));
            }
        }
    }
    let is_one = |sum: &f32| (sum - 1.0).abs() <= WEIGHT_SUM_TOLERANCE;
    Ok(Some(PrimitiveJoints {
        bounds: joint_bounds,
        are_weights_normalized: !has_negative && sums.iter().all(is_one),
    }))
}
