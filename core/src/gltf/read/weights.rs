//! The joints and weights of a primitive's vertices.

use super::accessors::Accessors;
use super::layout::ComponentType;
use super::schema::{Attributes, Primitive};
use crate::gltf::error::Error;
use crate::gltf::json::Uint;
use crate::{Influence, VertexWeights};

/// One pair of `JOINTS_n` and `WEIGHTS_n`, by vertex.
pub(super) struct JointSet {
    pub(super) joints: Vec<[u32; 4]>,
    pub(super) weights: Vec<[f32; 4]>,
}

/// The accessors of the joints and the weights of each set.
pub(super) fn joint_sets(all: Attributes) -> [[Option<Uint>; 2]; 4] {
    [
        [all.joints_0, all.weights_0],
        [all.joints_1, all.weights_1],
        [all.joints_2, all.weights_2],
        [all.joints_3, all.weights_3],
    ]
}

/// The sets of the primitive at `place`, which has `vertex_count` vertices. `None` if they cannot be
/// read, or there are over four.
pub(super) fn read_sets(
    all: Attributes,
    vertex_count: usize,
    place: &str,
    accessors: &mut Accessors<'_, '_>,
) -> Result<Option<Vec<JointSet>>, Error> {
    if all.joints_4.is_some() {
        return Ok(None);
    }
    let mut sets = Vec::new();
    for (set, [joints, weights]) in joint_sets(all).into_iter().enumerate() {
        let Some(joints) = joints else { continue };
        let [joints_place, weights_place] =
            ["JOINTS", "WEIGHTS"].map(|key| format!("{place}.attributes.{key}_{set}"));
        let weights = weights.ok_or_else(|| Error::invalid(&weights_place, "missing"))?;
        let read = (
            read_joints(joints, &joints_place, accessors)?,
            accessors.floats::<4>(weights, &weights_place)?,
        );
        let (Some(joints), Some(weights)) = read else {
            return Ok(None);
        };
        if joints.len() != vertex_count || weights.len() != vertex_count {
            return Err(Error::invalid(
                joints_place,
                "it, its weights and the positions differ in count",
            ));
        }
        sets.push(JointSet { joints, weights });
    }
    Ok(Some(sets))
}

/// The weights of a primitive that has joints, with the negative ones left out. `None` if they
/// cannot be fetched or read, or are faulty.
pub(super) fn read_weights(
    primitive: &Primitive,
    vertex_count: usize,
    place: &str,
    accessors: &mut Accessors<'_, '_>,
) -> Result<Option<VertexWeights>, Error> {
    let needed = joint_sets(primitive.attributes);
    if accessors.is_any_missing(primitive, needed.as_flattened()) {
        return Ok(None);
    }
    let sets = match read_sets(primitive.attributes, vertex_count, place, accessors) {
        Ok(Some(sets)) => sets,
        Ok(None) | Err(Error::Invalid { .. }) => return Ok(None),
        Err(error) => return Err(error),
    };
    let each = size_of::<usize>() + 4 * sets.len() * size_of::<Influence>();
    accessors.keep(vertex_count, each, place)?;
    // They are collected in vectors that grow by doubling.
    accessors.take_scratch(vertex_count, 2 * each, place)?;
    let influences = |vertex: usize| {
        let pairs = move |set: &JointSet| set.joints[vertex].into_iter().zip(set.weights[vertex]);
        let all = sets.iter().flat_map(pairs);
        all.map(|(joint, weight)| Influence::new(joint, weight.clamp(0.0, f32::INFINITY)))
    };
    Ok(VertexWeights::new((0..vertex_count).map(influences)).ok())
}

/// The joint numbers of each vertex. Some exporters store them as floats, as their shaders take
/// them.
fn read_joints(
    index: Uint,
    place: &str,
    accessors: &mut Accessors<'_, '_>,
) -> Result<Option<Vec<[u32; 4]>>, Error> {
    let code = accessors.accessor(index, place)?.component_type;
    if ComponentType::of(code) != Ok(Some(ComponentType::F32)) {
        return accessors.indexes(index, place);
    }
    let Some(floats) = accessors.floats::<4>(index, place)? else {
        return Ok(None);
    };
    let fault = Error::invalid(place, "joints must be unsigned integers");
    if floats
        .as_flattened()
        .iter()
        .any(|&n| f32::from(n as u16) != n)
    {
        return Err(fault);
    }
    accessors
        .notes
        .forgive(fault, "these floats are whole, and are read as such")?;
    Ok(Some(
        floats
            .into_iter()
            .map(|all| all.map(|n| n as u32))
            .collect(),
    ))
}
