//! Mesh boxes, from the limits that position accessors declare.

use std::fmt::Display;

use super::Weights;
use crate::Aabb;
use crate::gltf::data::{Data, Scalar};
use crate::gltf::json::Whole;
use crate::gltf::schema::{Accessor, Mesh, Primitive};
use crate::gltf::{Error, transform};
use crate::math::{Precise, round_up, widen};

/// The box of a mesh under all its morphs. `None` if no primitive has positions.
pub(super) fn of_mesh(
    index: usize,
    mesh: &Mesh,
    weights: Weights,
    data: &Data<'_, '_>,
) -> Result<Option<Aabb>, Error> {
    let mut union: Option<Aabb> = None;
    for (slot, primitive) in mesh.primitives.iter().enumerate() {
        // A primitive without positions is not drawn.
        let Some(position) = primitive.attributes.position else {
            continue;
        };
        let place = format_args!("meshes[{index}].primitives[{slot}]");
        let stored = declared(position, format_args!("{place}.attributes.POSITION"), data)?;
        let morphed = Drift::of(primitive, weights, place, data)?.widen(stored);
        if !morphed.is_valid() {
            return Err(Error::invalid(
                place,
                "its morphs take it beyond a 32-bit float",
            ));
        }
        union = Some(union.map_or(morphed, |so_far| so_far.union(morphed)));
    }
    Ok(union)
}

/// How far a primitive's morph targets can move any vertex, down and up each axis.
#[derive(Clone, Copy, Default)]
pub(super) struct Drift {
    down: Precise,
    up: Precise,
}

impl Drift {
    /// A target's limits are those of its offsets, and all targets can act at once.
    pub(super) fn of(
        primitive: &Primitive,
        weights: Weights,
        place: impl Display,
        data: &Data<'_, '_>,
    ) -> Result<Self, Error> {
        let mut drift = Self::default();
        for (slot, target) in primitive.targets.iter().enumerate() {
            let Some(position) = target.position else {
                continue;
            };
            let offsets = declared(
                position,
                format_args!("{place}.targets[{slot}].POSITION"),
                data,
            )?;
            for corner in 0..3 {
                let ends = [offsets.min[corner], offsets.max[corner]].map(f64::from);
                let moves =
                    [weights.least, weights.most].map(|weight| ends.map(|end| end * weight));
                let moves = moves.as_flattened().iter().copied();
                drift.down[corner] += moves.clone().fold(0.0, f64::min);
                drift.up[corner] += moves.fold(0.0, f64::max);
            }
        }
        Ok(drift)
    }

    pub(super) fn widen(&self, bounds: Aabb) -> Aabb {
        let [min, max] = [bounds.min, bounds.max].map(|corner| widen(corner.into()));
        Aabb::new(
            [0, 1, 2].map(|i| -round_up(-min[i] - self.down[i])),
            [0, 1, 2].map(|i| round_up(max[i] + self.up[i])),
        )
    }
}

fn declared(index: Whole, place: impl Display, data: &Data<'_, '_>) -> Result<Aabb, Error> {
    let (accessor, index) = (data.accessor(index, place)?, index.get());
    let invalid = |key, cause| Error::invalid(format_args!("accessors[{index}].{key}"), cause);
    if accessor.shape != "VEC3" {
        let cause = format!("positions must be \"VEC3\", not {:?}", accessor.shape);
        return Err(invalid("type", cause));
    }
    let scalar = normalized_scalar(accessor).map_err(|cause| invalid("componentType", cause))?;
    let min = corner(&accessor.min, scalar).map_err(|cause| invalid("min", cause))?;
    let max = corner(&accessor.max, scalar).map_err(|cause| invalid("max", cause))?;
    if min.iter().zip(&max).any(|(min, max)| min > max) {
        return Err(invalid("min", format!("{min:?} exceeds max {max:?}")));
    }
    Ok(Aabb::new(min, max))
}

/// The type of an accessor's numbers, if they are normalised integers.
fn normalized_scalar(accessor: &Accessor) -> Result<Option<Scalar>, String> {
    if !accessor.normalized {
        return Ok(None);
    }
    match Scalar::of(accessor.component_type)? {
        Scalar::U32 => Err("components of type 5125 cannot be normalized".to_owned()),
        // Forbidden, but harmless: GPUs ignore the flag on floats.
        Scalar::F32 => Ok(None),
        integer => Ok(Some(integer)),
    }
}

fn corner(stored: &[Option<f64>], scalar: Option<Scalar>) -> Result<[f32; 3], String> {
    match *stored {
        [Some(x), Some(y), Some(z)] => {
            Ok([decode(x, scalar)?, decode(y, scalar)?, decode(z, scalar)?])
        }
        [] => Err("missing, but an accessor of positions must declare min and max".to_owned()),
        [_, _, _] => Err("null is not a number".to_owned()),
        _ => Err(format!("expected 3 numbers, found {}", stored.len())),
    }
}

/// The limits of a normalised accessor are its raw integers.
fn decode(stored: f64, normalized: Option<Scalar>) -> Result<f32, String> {
    match normalized {
        None => transform::narrow(stored),
        // Such a value may be divided already, and dividing again would shrink the box.
        Some(_) if stored != f64::from(stored as i32) => Err(format!(
            "the limits of a normalized accessor must be its stored integers, not {stored:?}"
        )),
        Some(scalar) => Ok(scalar.scaled(stored, true) as f32),
    }
}
