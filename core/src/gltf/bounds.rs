//! Mesh boxes, from the limits that position accessors declare.

use super::Error;
use super::schema::{Accessor, Mesh, Root};
use crate::Aabb;

const BYTE: usize = 5120;
const UNSIGNED_BYTE: usize = 5121;
const SHORT: usize = 5122;
const UNSIGNED_SHORT: usize = 5123;
const FLOAT: usize = 5126;

/// What a mesh means for the bounds of its nodes.
#[derive(Clone, Copy, Default)]
pub(super) struct MeshBounds {
    /// Of the undeformed vertices. `None` if no primitive has positions.
    pub(super) aabb: Option<Aabb>,
    /// Whether a morph target moves them.
    pub(super) morphed: bool,
}

pub(super) fn of_meshes(root: &Root) -> Result<Vec<MeshBounds>, Error> {
    let meshes = root.meshes.iter().enumerate();
    meshes
        .map(|(index, mesh)| of_mesh(index, mesh, &root.accessors))
        .collect()
}

fn of_mesh(index: usize, mesh: &Mesh, accessors: &[Accessor]) -> Result<MeshBounds, Error> {
    let mut bounds = MeshBounds::default();
    for (slot, primitive) in mesh.primitives.iter().enumerate() {
        // A primitive without positions is not drawn.
        let Some(position) = primitive.attributes.position.map(|index| index.get()) else {
            continue;
        };
        let accessor = accessors.get(position).ok_or_else(|| {
            let place = format!("meshes[{index}].primitives[{slot}].attributes.POSITION");
            Error::dangling(place, "accessors", position, accessors.len())
        })?;
        let aabb = of_positions(position, accessor)?;
        bounds.aabb = Some(bounds.aabb.map_or(aabb, |so_far| so_far.union(aabb)));
        bounds.morphed |= primitive
            .targets
            .iter()
            .any(|target| target.position.is_some());
    }
    Ok(bounds)
}

fn of_positions(index: usize, accessor: &Accessor) -> Result<Aabb, Error> {
    let invalid = |key, cause| Error::invalid(format_args!("accessors[{index}].{key}"), cause);
    if accessor.shape != "VEC3" {
        let cause = format!("positions must be \"VEC3\", not {:?}", accessor.shape);
        return Err(invalid("type", cause));
    }
    let one = normalized_one(accessor).map_err(|cause| invalid("componentType", cause))?;
    let min = corner(&accessor.min, one).map_err(|cause| invalid("min", cause))?;
    let max = corner(&accessor.max, one).map_err(|cause| invalid("max", cause))?;
    if min.iter().zip(&max).any(|(min, max)| min > max) {
        return Err(invalid("min", format!("{min:?} exceeds max {max:?}")));
    }
    Ok(Aabb::new(min, max))
}

/// The stored integer that stands for 1, if the accessor is normalised.
fn normalized_one(accessor: &Accessor) -> Result<Option<f64>, String> {
    if !accessor.normalized {
        return Ok(None);
    }
    match accessor.component_type.map(|code| code.get()) {
        Some(BYTE) => Ok(Some(i8::MAX.into())),
        Some(UNSIGNED_BYTE) => Ok(Some(u8::MAX.into())),
        Some(SHORT) => Ok(Some(i16::MAX.into())),
        Some(UNSIGNED_SHORT) => Ok(Some(u16::MAX.into())),
        // Forbidden, but harmless: GPUs ignore the flag on floats.
        Some(FLOAT) => Ok(None),
        Some(other) => Err(format!("components of type {other} cannot be normalized")),
        None => Err("missing".to_owned()),
    }
}

fn corner(stored: &[Option<f64>], one: Option<f64>) -> Result<[f32; 3], String> {
    match *stored {
        [Some(x), Some(y), Some(z)] => Ok([decode(x, one)?, decode(y, one)?, decode(z, one)?]),
        [] => Err("missing, but an accessor of positions must declare min and max".to_owned()),
        [_, _, _] => Err("null is not a number".to_owned()),
        _ => Err(format!("expected 3 numbers, found {}", stored.len())),
    }
}

/// The limits of a normalised accessor are its raw integers.
fn decode(stored: f64, one: Option<f64>) -> Result<f32, String> {
    match one {
        None => super::transform::narrow(stored),
        // Such a value may be divided already, and dividing again would shrink the box.
        Some(_) if stored != f64::from(stored as i32) => Err(format!(
            "the limits of a normalized accessor must be its stored integers, not {stored:?}"
        )),
        Some(one) => Ok((stored / one).max(-1.0) as f32),
    }
}
