//! `EXT_mesh_gpu_instancing`.

use crate::gltf::Error;
use crate::gltf::data::Data;
use crate::gltf::json::Whole;
use crate::gltf::schema::Instances;
use crate::{Aabb, Transform};

/// The box of all instances of a mesh, in their node's space, or `None` if they are compressed.
pub(super) fn union(
    node: usize,
    instances: Instances,
    mesh: Aabb,
    data: &mut Data<'_, '_>,
) -> Result<Option<Aabb>, Error> {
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
        let bounds = mesh.transformed(&instance.to_matrix());
        if !bounds.is_valid() {
            return Err(Error::invalid(
                place,
                format_args!("instance {index} is not finite"),
            ));
        }
        union = Some(union.map_or(bounds, |so_far| so_far.union(bounds)));
    }
    Ok(union.or(Some(mesh)))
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
