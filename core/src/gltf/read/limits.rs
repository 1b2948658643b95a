//! The range of an accessor's values: what its `min` and `max` declare, or what its elements show
//! where those are of no use.

use std::fmt::Display;

use hashbrown::HashMap;

use super::accessors::Accessors;
use super::layout::{ComponentType, component_count};
use super::nodes::to_f32;
use super::schema::{Accessor, Primitive};
use crate::Aabb;
use crate::gltf::error::Error;
use crate::gltf::json::Uint;

/// Finds the boxes of accessors of positions or of morph offsets. It remembers those that had to be
/// measured, since many primitives may share one accessor.
#[derive(Default)]
pub(super) struct BoxCache(HashMap<Uint, Aabb>);

impl BoxCache {
    /// The box of the accessor `index`, which the property at `place` names. `vertices_of` is the
    /// primitive whose positions it holds, and is `None` for offsets, which Draco never compresses.
    pub(super) fn get(
        &mut self,
        index: Uint,
        vertices_of: Option<&Primitive>,
        place: impl Display,
        accessors: &mut Accessors<'_, '_>,
    ) -> Result<Aabb, Error> {
        if let Some(&measured) = self.0.get(&index) {
            return Ok(measured);
        }
        let accessor = accessors.accessor(index, &place)?;
        accessors.check(index, &place)?;
        let normalization = check_type(accessor, index)?;
        let is_compressed = |accessors: &mut Accessors<'_, '_>| {
            vertices_of.is_some_and(|all| accessors.is_fallback_missing(all, &[Some(index)]))
        };
        let declared = declared_box(accessor, normalization, index);
        let measured = if accessors.is_all_zeros(accessor)
            && !accessors.is_in_draco_stream(index)
            && !is_compressed(accessors)
        {
            // The limits of an accessor without data may be anything.
            let origin = Aabb::new([0.0; 3], [0.0; 3]);
            if let Ok(declared) = declared {
                return Ok(declared.union(origin));
            }
            Some(origin)
        } else {
            let should_measure = match declared {
                Ok(_) => {
                    may_be_normalized_twice(accessor, normalization)
                        && !accessors.is_buffer_missing(index)
                }
                Err(_) => true,
            };
            if !should_measure || accessor.count.is_none() || is_compressed(accessors) {
                return declared;
            }
            measure(index, place, accessors)?
        };
        let Some(measured) = measured else {
            return declared;
        };
        let fault = match declared {
            Ok(declared) if declared.union(measured) == declared => None,
            Ok(_) => Some(invalid(index, "max", NOT_STORED_INTEGERS)),
            Err(fault) => Some(fault),
        };
        if let Some(fault) = fault {
            accessors
                .notes
                .forgive(fault, "the box is measured from the elements")?;
        }
        self.0.insert(index, measured);
        Ok(measured)
    }

    /// Grows the box of an accessor whose `elements` have been decoded to hold those that are finite.
    pub(super) fn grow(
        &mut self,
        index: Uint,
        elements: &[[f32; 3]],
        place: &str,
        accessors: &mut Accessors<'_, '_>,
    ) -> Result<(), Error> {
        let known = self.get(index, None, place, accessors)?;
        self.0
            .insert(index, finite_boxes(elements).fold(known, Aabb::union));
        Ok(())
    }
}

const NOT_STORED_INTEGERS: &str = "the limits of a normalized accessor must be its stored integers";

fn invalid(accessor: Uint, key: &str, cause: impl Display) -> Error {
    Error::invalid(format_args!("accessors[{}].{key}", accessor.get()), cause)
}

/// Checks that an accessor can hold positions.
fn check_type(accessor: &Accessor, index: Uint) -> Result<Normalization, Error> {
    let found = &accessor.element_type;
    if !matches!(component_count(found), Ok(Some(3) | None)) {
        let cause = format_args!("positions must be \"VEC3\", not {found:?}");
        return Err(invalid(index, "type", cause));
    }
    Normalization::of(accessor).map_err(|cause| invalid(index, "componentType", cause))
}

/// The box that an accessor declares with its `min` and `max`.
fn declared_box(
    accessor: &Accessor,
    normalization: Normalization,
    index: Uint,
) -> Result<Aabb, Error> {
    let min = corner(&accessor.min, normalization).map_err(|cause| invalid(index, "min", cause))?;
    let max = corner(&accessor.max, normalization).map_err(|cause| invalid(index, "max", cause))?;
    if min.iter().zip(&max).any(|(min, max)| min > max) {
        return Err(invalid(
            index,
            "min",
            format_args!("{min:?} exceeds max {max:?}"),
        ));
    }
    Ok(match normalization {
        Normalization::Unknown => Aabb::new([-1.0; 3], [1.0; 3]),
        _ => Aabb::new(min, max),
    })
}

/// Whether an exporter may have normalised the limits itself. Those of a mesh that fills its range
/// are then -1 and 1, which pass for stored integers and would shrink its box to a speck.
fn may_be_normalized_twice(accessor: &Accessor, normalization: Normalization) -> bool {
    let limits = accessor.min.iter().chain(&accessor.max).flatten();
    matches!(normalization, Normalization::Integer(_))
        && limits.map(|limit| limit.abs()).fold(0.0, f64::max) == 1.0
}

/// The box of an accessor's finite elements. `None` if it has none, or cannot be read.
fn measure(
    index: Uint,
    place: impl Display,
    accessors: &mut Accessors<'_, '_>,
) -> Result<Option<Aabb>, Error> {
    let points = accessors.floats::<3>(index, place)?.unwrap_or_default();
    Ok(finite_boxes(&points).reduce(Aabb::union))
}

fn finite_boxes(points: &[[f32; 3]]) -> impl Iterator<Item = Aabb> {
    let boxes = points.iter().map(|&point| Aabb::new(point, point));
    boxes.filter(Aabb::is_valid)
}

/// The `min` and `max` of an accessor of scalars, if it declares valid ones.
pub(super) fn declared_range(accessor: &Accessor) -> Option<[f64; 2]> {
    let (&[Some(min)], &[Some(max)]) = (&accessor.min[..], &accessor.max[..]) else {
        return None;
    };
    match Normalization::of(accessor).ok()? {
        Normalization::Unknown => Some([-1.0, 1.0]),
        normalization => Some(
            [
                decode(min, normalization).ok()?,
                decode(max, normalization).ok()?,
            ]
            .map(f64::from),
        ),
    }
}

/// How the `min` and `max` of an accessor map to values.
#[derive(Clone, Copy)]
enum Normalization {
    None,
    Integer(ComponentType),
    /// Normalised, but of an unknown type. All that is known is that the values lie from -1 to 1.
    Unknown,
}

impl Normalization {
    fn of(accessor: &Accessor) -> Result<Self, String> {
        if !accessor.normalized {
            return Ok(Self::None);
        }
        match ComponentType::of(accessor.component_type)? {
            Some(ComponentType::U32) => {
                Err("components of type 5125 cannot be normalized".to_owned())
            }
            // Forbidden, but harmless: GPUs ignore the flag on floats.
            Some(ComponentType::F32) => Ok(Self::None),
            Some(integer) => Ok(Self::Integer(integer)),
            None => Ok(Self::Unknown),
        }
    }
}

fn corner(stored: &[Option<f64>], normalization: Normalization) -> Result<[f32; 3], String> {
    match *stored {
        [Some(x), Some(y), Some(z)] => Ok([
            decode(x, normalization)?,
            decode(y, normalization)?,
            decode(z, normalization)?,
        ]),
        [] => Err("missing, but an accessor of positions must declare min and max".to_owned()),
        [_, _, _] => Err("null is not a number".to_owned()),
        _ => Err(format!("expected 3 numbers, found {}", stored.len())),
    }
}

/// The value of one number of a `min` or `max`. A normalised accessor declares those as raw
/// integers.
fn decode(stored: f64, normalization: Normalization) -> Result<f32, String> {
    match normalization {
        Normalization::None | Normalization::Unknown => to_f32(stored),
        // A fraction may have been normalised already, and dividing it again would shrink the box.
        Normalization::Integer(_) if stored != f64::from(stored as i32) => {
            Err(format!("{NOT_STORED_INTEGERS}, not {stored:?}"))
        }
        Normalization::Integer(integer) => Ok(integer.normalize(stored, true) as f32),
    }
}
