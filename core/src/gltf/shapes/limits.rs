//! Mesh boxes, from the limits that position accessors declare.

use std::fmt::Display;

use super::Weights;
use crate::Aabb;
use crate::gltf::data::{Data, Scalar, components_of};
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
    if !matches!(components_of(&accessor.shape), Ok(Some(3) | None)) {
        let cause = format!("positions must be \"VEC3\", not {:?}", accessor.shape);
        return Err(invalid("type", cause));
    }
    let scale = Scale::of(accessor).map_err(|cause| invalid("componentType", cause))?;
    let min = corner(&accessor.min, scale).map_err(|cause| invalid("min", cause))?;
    let max = corner(&accessor.max, scale).map_err(|cause| invalid("max", cause))?;
    if min.iter().zip(&max).any(|(min, max)| min > max) {
        return Err(invalid("min", format!("{min:?} exceeds max {max:?}")));
    }
    Ok(match scale {
        Scale::Unknown => Aabb::new([-1.0; 3], [1.0; 3]),
        _ => Aabb::new(min, max),
    })
}

/// The least and the greatest of an accessor's single numbers, if it declares them usably.
pub(super) fn of_scalars(accessor: &Accessor) -> Option<[f64; 2]> {
    let (&[Some(min)], &[Some(max)]) = (&accessor.min[..], &accessor.max[..]) else {
        return None;
    };
    match Scale::of(accessor).ok()? {
        Scale::Unknown => Some([-1.0, 1.0]),
        scale => Some([decode(min, scale).ok()?, decode(max, scale).ok()?].map(f64::from)),
    }
}

/// What an accessor's limits stand for.
#[derive(Clone, Copy)]
enum Scale {
    Plain,
    Normalized(Scalar),
    /// Normalised, but of an unknown type. All that is known is that they lie from -1 to 1.
    Unknown,
}

impl Scale {
    fn of(accessor: &Accessor) -> Result<Self, String> {
        if !accessor.normalized {
            return Ok(Self::Plain);
        }
        match Scalar::of(accessor.component_type)? {
            Some(Scalar::U32) => Err("components of type 5125 cannot be normalized".to_owned()),
            // Forbidden, but harmless: GPUs ignore the flag on floats.
            Some(Scalar::F32) => Ok(Self::Plain),
            Some(integer) => Ok(Self::Normalized(integer)),
            None => Ok(Self::Unknown),
        }
    }
}

fn corner(stored: &[Option<f64>], scale: Scale) -> Result<[f32; 3], String> {
    match *stored {
        [Some(x), Some(y), Some(z)] => {
            Ok([decode(x, scale)?, decode(y, scale)?, decode(z, scale)?])
        }
        [] => Err("missing, but an accessor of positions must declare min and max".to_owned()),
        [_, _, _] => Err("null is not a number".to_owned()),
        _ => Err(format!("expected 3 numbers, found {}", stored.len())),
    }
}

/// The limits of a normalised accessor are its raw integers.
fn decode(stored: f64, scale: Scale) -> Result<f32, String> {
    match scale {
        Scale::Plain | Scale::Unknown => transform::narrow(stored),
        // Such a value may be divided already, and dividing again would shrink the box.
        Scale::Normalized(_) if stored != f64::from(stored as i32) => Err(format!(
            "the limits of a normalized accessor must be its stored integers, not {stored:?}"
        )),
        Scale::Normalized(scalar) => Ok(scalar.scaled(stored, true) as f32),
    }
}
