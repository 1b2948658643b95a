//! The box of a mesh, found without reading its vertices: the `min` and `max` that its position
//! accessors declare, grown by as far as its morph targets can move a vertex.

use std::fmt::Display;

use hashbrown::HashMap;

use super::accessors::{Data, Scalar, components_of};
use super::nodes::narrow;
use super::schema::{Accessor, ChannelTarget, Mesh, Primitive, Root, Sampler};
use crate::Aabb;
use crate::gltf::error::Error;
use crate::gltf::json::Whole;
use crate::gltf::note::Note;
use crate::math::{Precise, round_up, widen};

/// The box of a mesh under all its morphs. `None` if no primitive has positions.
pub(super) fn mesh_bounds(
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
fn of_scalars(accessor: &Accessor) -> Option<[f64; 2]> {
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
        Scale::Plain | Scale::Unknown => narrow(stored),
        // Such a value may be divided already, and dividing again would shrink the box.
        Scale::Normalized(_) if stored != f64::from(stored as i32) => Err(format!(
            "the limits of a normalized accessor must be its stored integers, not {stored:?}"
        )),
        Scale::Normalized(scalar) => Ok(scalar.scaled(stored, true) as f32),
    }
}

/// A range that holds every weight of a mesh.
#[derive(Clone, Copy)]
pub(super) struct Weights {
    least: f64,
    most: f64,
}

impl Weights {
    /// What a program may be expected to set. Nothing in glTF keeps weights within it.
    const USUAL: Self = Self {
        least: 0.0,
        most: 1.0,
    };

    fn with(self, weights: impl IntoIterator<Item = f64>) -> Self {
        weights.into_iter().fold(self, |range, weight| Self {
            least: range.least.min(weight),
            most: range.most.max(weight),
        })
    }

    /// For each mesh, the usual range with its own weights, its nodes' and their keyframes.
    pub(super) fn of_meshes(
        root: &Root,
        data: &mut Data<'_, '_>,
        notes: &mut Vec<Note>,
    ) -> Result<Vec<Self>, Error> {
        let at_rest = root
            .meshes
            .iter()
            .map(|mesh| Self::USUAL.with(mesh.weights.iter().copied()));
        let mut ranges: Vec<Self> = at_rest.collect();
        for node in root.nodes.iter() {
            if let (Some(mesh), Some(rare)) = (node.mesh(), node.rare()) {
                ranges[mesh] = ranges[mesh].with(rare.weights.iter().copied());
            }
        }

        let morphs: Vec<bool> = root.meshes.iter().map(moves_vertices).collect();
        let mut known: HashMap<Curve, Option<Self>> = HashMap::new();
        let mut unread = Vec::new();
        for (index, animation) in root.animations.iter().enumerate() {
            for channel in &animation.channels {
                // A channel that leads nowhere is its player's to refuse.
                let mesh = weighted_mesh(root, &channel.target)
                    .filter(|&mesh| morphs.get(mesh) == Some(&true));
                let (Some(mesh), Some(sampler)) = (mesh, channel.sampler.map(Whole::get)) else {
                    continue;
                };
                let Some(curve) = animation.samplers.get(sampler).and_then(Curve::of) else {
                    continue;
                };
                if !known.contains_key(&curve) {
                    let place = format!("animations[{index}].samplers[{sampler}]");
                    known.insert(curve, curve.range(&place, data)?);
                }
                match known[&curve] {
                    Some(range) => ranges[mesh] = ranges[mesh].with([range.least, range.most]),
                    None => unread.push(mesh),
                }
            }
        }
        unread.sort_unstable();
        unread.dedup();
        notes.extend(
            unread
                .into_iter()
                .map(|mesh| Note::UnreadMorphWeights { mesh }),
        );
        Ok(ranges)
    }
}

fn moves_vertices(mesh: &Mesh) -> bool {
    let mut targets = mesh
        .primitives
        .iter()
        .flat_map(|primitive| &primitive.targets);
    targets.any(|target| target.position.is_some())
}

/// The mesh whose weights a channel sets, if it sets any.
fn weighted_mesh(root: &Root, target: &ChannelTarget) -> Option<usize> {
    let mesh_of = |node: usize| root.nodes.get(node)?.mesh();
    if target.path == "weights" {
        return mesh_of(target.node?.get());
    }
    let mut steps = target.extensions.pointer.path.split('/').skip(1);
    match (steps.next()?, steps.next()?.parse().ok()?, steps.next()?) {
        ("nodes", node, "weights") => mesh_of(node),
        ("meshes", mesh, "weights") => Some(mesh),
        _ => None,
    }
}

/// The accessors of a sampler's keyframes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Curve {
    values: Whole,
    /// Only a cubic spline can pass its keyframes, by an amount that depends on their times.
    spline_times: Option<Whole>,
}

impl Curve {
    fn of(sampler: &Sampler) -> Option<Self> {
        Some(Self {
            values: sampler.output?,
            spline_times: sampler
                .input
                .filter(|_| sampler.interpolation == "CUBICSPLINE"),
        })
    }

    /// `None` if the keyframes cannot be read, and their declared limits do not settle it.
    fn range(self, place: &str, data: &mut Data<'_, '_>) -> Result<Option<Weights>, Error> {
        let mut read = |accessor, key| {
            if data.lacks_buffer(accessor) {
                return Ok(None);
            }
            let read = data.floats::<1>(accessor, format_args!("{place}.{key}"));
            read.map(|all| all.map(Vec::into_flattened))
        };
        Ok(match (read(self.values, "output")?, self.spline_times) {
            (Some(values), None) => Some(Weights::USUAL.with(values.into_iter().map(f64::from))),
            (Some(values), Some(times)) => {
                read(times, "input")?.and_then(|times| spline_range(&times, &values))
            }
            (None, None) => {
                let declared = of_scalars(data.accessor(self.values, place)?);
                declared.map(|ends| Weights::USUAL.with(ends))
            }
            (None, Some(_)) => None,
        })
    }
}

/// A spline stays between its Bézier control points, a third of a step along each tangent.
fn spline_range(times: &[f32], values: &[f32]) -> Option<Weights> {
    // A keyframe has all its in-tangents, then all its weights, then all its out-tangents.
    let targets = values.len().checked_div(3 * times.len())?;
    if targets == 0 || values.len() != 3 * times.len() * targets {
        return None;
    }
    let mut range = Weights::USUAL;
    for (key, frame) in values.chunks(3 * targets).enumerate() {
        let neighbours = [key.saturating_sub(1), key, (key + 1).min(times.len() - 1)];
        let [before, now, after] = neighbours.map(|key| f64::from(times[key]));
        for target in 0..targets {
            let [into, weight, out] =
                [0, 1, 2].map(|part| f64::from(frame[part * targets + target]));
            let (back, on) = (into * (now - before) / 3.0, out * (after - now) / 3.0);
            range = range.with([weight - back, weight, weight + on]);
        }
    }
    Some(range)
}
