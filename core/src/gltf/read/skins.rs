//! Builds the skins of a file's nodes and, on request, the box of the vertices that each joint
//! moves.

use std::sync::Arc;

use hashbrown::HashMap;

use super::accessors::Data;
use super::bounds::{Drift, Weights};
use super::schema::{Attributes, Mesh, Root};
use crate::gltf::error::Error;
use crate::gltf::json::Whole;
use crate::gltf::note::Note;
use crate::{Aabb, Affine, Joint, NodeId, Skin};

/// A skin that waits for its joints' handles.
#[derive(Clone)]
pub(crate) struct Rig {
    pub(crate) skin: Skin,
    /// The nodes of the file. A saved skin may have lost one.
    pub(crate) joints: Arc<[Option<Whole>]>,
}

/// By a joint's number in its skin, the box of the vertices that it moves, if it moves any.
type Reaches = HashMap<usize, Aabb>;

/// Stands for the mesh's own node, which moves the primitives that have no joints.
const OWN_NODE: usize = usize::MAX;

/// Which of a mesh's primitives have joints. The others are drawn as if the node had no skin.
#[derive(Clone, Copy, PartialEq)]
enum Skinned {
    None,
    Some,
    All,
}

impl Skinned {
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

fn extend(reaches: &mut Reaches, joint: usize, bounds: Aabb) {
    let reach = reaches.entry(joint).or_insert(bounds);
    *reach = reach.union(bounds);
}

/// Remembers what it has worked out, since meshes, skins and vertices are all shared.
pub(super) struct Rigs<'a> {
    root: &'a Root,
    weights: &'a [Weights],
    wants_bounds: bool,
    /// By mesh.
    skinned: Vec<Skinned>,
    by_mesh_and_skin: HashMap<(usize, usize), Option<Rig>>,
    by_mesh: HashMap<usize, Option<Reaches>>,
    by_vertices: HashMap<Attributes, Option<Reaches>>,
}

impl<'a> Rigs<'a> {
    pub(super) fn new(root: &'a Root, weights: &'a [Weights], wants_bounds: bool) -> Self {
        Self {
            root,
            weights,
            wants_bounds,
            skinned: root.meshes.iter().map(Skinned::of).collect(),
            by_mesh_and_skin: HashMap::new(),
            by_mesh: HashMap::new(),
            by_vertices: HashMap::new(),
        }
    }

    /// Whether a skin would move any primitive of a mesh.
    pub(super) fn can_move(&self, mesh: usize) -> bool {
        self.skinned[mesh] != Skinned::None
    }

    /// The rig of one node, or `None` if its inverse bind matrices cannot be read.
    pub(super) fn get(
        &mut self,
        node: usize,
        mesh: usize,
        skin: usize,
        data: &mut Data<'_, '_>,
        notes: &mut Vec<Note>,
    ) -> Result<Option<Rig>, Error> {
        // Each node that has the skin gets a palette of its own.
        data.spend(
            self.root.skins[skin].joints.len(),
            format_args!("skins[{skin}].joints"),
        )?;
        if !self.by_mesh_and_skin.contains_key(&(mesh, skin)) {
            if self.wants_bounds && !self.by_mesh.contains_key(&mesh) {
                let reaches = self.reaches_in_mesh(mesh, data)?;
                notes.extend(reaches.is_none().then_some(Note::LooseJointBounds { mesh }));
                self.by_mesh.insert(mesh, reaches);
            }
            let rig = self.bind(mesh, skin, data)?;
            self.by_mesh_and_skin.insert((mesh, skin), rig);
        }
        let mut rig = self.by_mesh_and_skin[&(mesh, skin)].clone();
        if let (Some(rig), Skinned::Some) = (&mut rig, self.skinned[mesh]) {
            let own = Some(Whole::from(node as u32));
            rig.joints = rig.joints.iter().copied().chain([own]).collect();
        }
        Ok(rig)
    }

    /// The joint that stands for the mesh's own node, if one is needed, is left without a node.
    fn bind(
        &self,
        mesh: usize,
        index: usize,
        data: &mut Data<'_, '_>,
    ) -> Result<Option<Rig>, Error> {
        let (skin, place) = (
            &self.root.skins[index],
            format!("skins[{index}].inverseBindMatrices"),
        );
        let count = skin.joints.len();
        let matrices = match skin.inverse_binds {
            Some(accessor) => data.floats::<16>(accessor, &place)?,
            None => Some(vec![Affine::IDENTITY.to_cols_array(); count]),
        };
        let Some(matrices) = matrices else {
            return Ok(None);
        };
        if matrices.len() < count {
            let cause = format!("there are {} for {count} joints", matrices.len());
            return Err(Error::invalid(place, cause));
        }
        let reaches = self.by_mesh.get(&mesh).and_then(Option::as_ref);
        data.spend(reaches.map_or(0, Reaches::len), &place)?;
        if let Some(last) = reaches
            .and_then(|all| all.keys().filter(|&&joint| joint != OWN_NODE).max())
            .filter(|&&last| last >= count)
        {
            let cause = format!("meshes[{mesh}] is moved by joint {last}, but there are {count}");
            return Err(Error::invalid(format_args!("skins[{index}].joints"), cause));
        }
        // It comes last, so that the file's joints keep their numbers.
        let own = (OWN_NODE, Affine::IDENTITY.to_cols_array());
        let own = (self.skinned[mesh] == Skinned::Some).then_some(own);
        let numbered = matrices.into_iter().take(count).enumerate();
        let joints = numbered.chain(own).map(|(number, matrix)| {
            let joint = Joint::new(NodeId::DEAD).with_inverse_bind(matrix);
            reaches.map_or(joint, |all| joint.with_bounds(all.get(&number).copied()))
        });
        Ok(Some(Rig {
            skin: Skin::new(joints),
            joints: skin.joints.iter().copied().map(Some).collect(),
        }))
    }

    fn reaches_in_mesh(
        &mut self,
        mesh: usize,
        data: &mut Data<'_, '_>,
    ) -> Result<Option<Reaches>, Error> {
        let mut reaches = Reaches::new();
        for (slot, primitive) in self.root.meshes[mesh].primitives.iter().enumerate() {
            let (attributes, place) = (
                primitive.attributes,
                format!("meshes[{mesh}].primitives[{slot}]"),
            );
            if attributes.position.is_none() {
                continue;
            }
            let sets = sets_of(attributes);
            if data.lacks_fallback(primitive, &[attributes.position])
                || data.lacks_fallback(primitive, sets.as_flattened())
            {
                return Ok(None);
            }
            if !self.by_vertices.contains_key(&attributes) {
                self.by_vertices
                    .insert(attributes, reaches_of(attributes, &place, data)?);
            }
            let Some(own) = &self.by_vertices[&attributes] else {
                return Ok(None);
            };
            data.spend(own.len(), &place)?;
            let drift = Drift::of(primitive, self.weights[mesh], &place, data)?;
            for (&joint, &bounds) in own {
                let bounds = drift.widen(bounds);
                if !bounds.is_valid() {
                    return Ok(None);
                }
                extend(&mut reaches, joint, bounds);
            }
        }
        Ok(Some(reaches))
    }
}

/// The accessors of the joints and the weights of each set.
fn sets_of(all: Attributes) -> [[Option<Whole>; 2]; 4] {
    [
        [all.joints_0, all.weights_0],
        [all.joints_1, all.weights_1],
        [all.joints_2, all.weights_2],
        [all.joints_3, all.weights_3],
    ]
}

/// `None` if the vertices cannot be read, are not all finite, or have too many joints.
fn reaches_of(
    all: Attributes,
    place: &str,
    data: &mut Data<'_, '_>,
) -> Result<Option<Reaches>, Error> {
    let (Some(position), None) = (all.position, all.joints_4) else {
        return Ok(None);
    };
    let points = data.floats::<3>(position, format_args!("{place}.attributes.POSITION"))?;
    let Some(points) = points.filter(|all| all.as_flattened().iter().all(|n| n.is_finite())) else {
        return Ok(None);
    };
    if all.joints_0.is_none() {
        let boxes = points.iter().map(|&point| Aabb::new(point, point));
        let whole = boxes.reduce(Aabb::union).map(|bounds| (OWN_NODE, bounds));
        return Ok(Some(whole.into_iter().collect()));
    }
    let mut reaches = Reaches::new();
    for (set, [joints, weights]) in sets_of(all).into_iter().enumerate() {
        let Some(joints) = joints else { continue };
        let [joints_place, weights_place] =
            ["JOINTS", "WEIGHTS"].map(|key| format!("{place}.attributes.{key}_{set}"));
        let weights = weights.ok_or_else(|| Error::invalid(&weights_place, "missing"))?;
        let read = (
            data.indexes::<4>(joints, &joints_place)?,
            data.floats::<4>(weights, &weights_place)?,
        );
        let (Some(joints), Some(weights)) = read else {
            return Ok(None);
        };
        if joints.len() != points.len() || weights.len() != points.len() {
            return Err(Error::invalid(
                joints_place,
                "it, its weights and the positions differ in count",
            ));
        }
        for ((&point, joints), weights) in points.iter().zip(joints).zip(weights) {
            for (joint, _) in joints
                .into_iter()
                .zip(weights)
                .filter(|&(_, weight)| weight != 0.0)
            {
                extend(&mut reaches, joint as usize, Aabb::new(point, point));
            }
        }
    }
    Ok(Some(reaches))
}
