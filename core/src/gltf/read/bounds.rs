//! The box of a mesh, which is that of its accessors of positions, grown by as far as its morph
//! targets can move a vertex.

use std::fmt::Display;

use hashbrown::HashMap;

use super::accessors::Accessors;
use super::limits::{BoxCache, declared_range};
use super::morph_weights::to_weight;
use super::schema::{ChannelTarget, Mesh, Primitive, Root, Sampler};
use crate::Aabb;
use crate::gltf::error::Error;
use crate::gltf::json::Uint;
use crate::gltf::memory::cost;
use crate::gltf::note::Note;
use crate::math::{Precise, round_up, widen};

/// The box of a mesh under all its morphs. `None` if no primitive has positions.
pub(super) fn mesh_bounds(
    index: usize,
    mesh: &Mesh,
    weights: WeightRange,
    boxes: &mut BoxCache,
    accessors: &mut Accessors<'_, '_>,
) -> Result<Option<Aabb>, Error> {
    let mut union: Option<Aabb> = None;
    for (slot, primitive) in mesh.primitives.iter().enumerate() {
        // A primitive without positions is not drawn.
        let Some(position) = primitive.attributes.position else {
            continue;
        };
        let place = format_args!("meshes[{index}].primitives[{slot}]");
        if let Some(indices) = primitive.indices {
            accessors.check(indices, format_args!("{place}.indices"))?;
        }
        let stored = boxes.get(
            position,
            Some(primitive),
            format_args!("{place}.attributes.POSITION"),
            accessors,
        )?;
        let morphed = MorphOffsets::of(primitive, weights, place, boxes, accessors)?.grow(stored);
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
pub(super) struct MorphOffsets {
    down: Precise,
    up: Precise,
}

impl MorphOffsets {
    /// The `min` and `max` of a target bound its offsets. All targets can act at once, so their
    /// effects add up.
    pub(super) fn of(
        primitive: &Primitive,
        weights: WeightRange,
        place: impl Display,
        boxes: &mut BoxCache,
        accessors: &mut Accessors<'_, '_>,
    ) -> Result<Self, Error> {
        let mut total = Self::default();
        for (slot, target) in primitive.targets.iter().enumerate() {
            let Some(position) = target.position else {
                continue;
            };
            let offsets = boxes.get(
                position,
                None,
                format_args!("{place}.targets[{slot}].POSITION"),
                accessors,
            )?;
            for axis in 0..3 {
                let ends = [offsets.min[axis], offsets.max[axis]].map(f64::from);
                let moves = [weights.min, weights.max].map(|weight| ends.map(|end| end * weight));
                let moves = moves.as_flattened().iter().copied();
                total.down[axis] += moves.clone().fold(0.0, f64::min);
                total.up[axis] += moves.fold(0.0, f64::max);
            }
        }
        Ok(total)
    }

    /// Grows `bounds` by the offsets, rounding outwards.
    pub(super) fn grow(&self, bounds: Aabb) -> Aabb {
        let [min, max] = [bounds.min, bounds.max].map(|corner| widen(corner.into()));
        Aabb::new(
            [0, 1, 2].map(|i| -round_up(-min[i] - self.down[i])),
            [0, 1, 2].map(|i| round_up(max[i] + self.up[i])),
        )
    }
}

/// A range that holds every morph weight of a mesh.
#[derive(Clone, Copy)]
pub(super) struct WeightRange {
    min: f64,
    max: f64,
}

impl WeightRange {
    /// The weights that a program may be expected to set. Nothing in glTF keeps weights within this
    /// range.
    const UNIT: Self = Self { min: 0.0, max: 1.0 };

    /// It passes over a weight that is not finite, which no clip plays.
    fn including(self, weights: impl IntoIterator<Item = f64>) -> Self {
        let finite = weights.into_iter().filter(|weight| weight.is_finite());
        finite.fold(self, |range, weight| Self {
            min: range.min.min(weight),
            max: range.max.max(weight),
        })
    }

    /// Extends it to the weights that a mesh or a node states, both as stated and as a node gets them.
    fn including_stated(self, weights: &[f64]) -> Self {
        self.including(weights.iter().flat_map(|&n| [n, to_weight(n).into()]))
    }

    /// For each mesh, [`Self::UNIT`] extended to hold the mesh's own weights, those of its nodes,
    /// and the keyframes that animate either.
    pub(super) fn of_meshes(
        root: &Root,
        accessors: &mut Accessors<'_, '_>,
    ) -> Result<Vec<Self>, Error> {
        let at_rest = root
            .meshes
            .iter()
            .map(|mesh| Self::UNIT.including_stated(&mesh.weights));
        let mut ranges: Vec<Self> = at_rest.collect();
        for node in root.nodes.iter() {
            if let (Some(mesh), Some(rare)) = (node.mesh(), node.rare()) {
                ranges[mesh] = ranges[mesh].including_stated(&rare.weights);
            }
        }

        let morphs: Vec<bool> = root.meshes.iter().map(moves_vertices).collect();
        let mut curve_ranges: HashMap<Curve, Option<Self>> = HashMap::new();
        let mut unread = Vec::new();
        for (index, animation) in root.animations.iter().enumerate() {
            for channel in &animation.channels {
                // A channel with an invalid target or sampler is skipped, as it is in a clip.
                let mesh = weighted_mesh(root, &channel.target)
                    .filter(|&mesh| morphs.get(mesh) == Some(&true));
                let (Some(mesh), Some(sampler)) = (mesh, channel.sampler.map(Uint::get)) else {
                    continue;
                };
                let Some(curve) = animation.samplers.get(sampler).and_then(Curve::of) else {
                    continue;
                };
                if !curve_ranges.contains_key(&curve) {
                    let place = format!("animations[{index}].samplers[{sampler}]");
                    accessors.keep(1, cost::ENTRY, &place)?;
                    let range = match curve.range(&place, accessors) {
                        Err(Error::Invalid { .. }) => None,
                        range => range?,
                    };
                    curve_ranges.insert(curve, range);
                    accessors.release_scratch();
                }
                match curve_ranges[&curve] {
                    Some(range) => ranges[mesh] = ranges[mesh].including([range.min, range.max]),
                    None => unread.push(mesh),
                }
            }
        }
        unread.sort_unstable();
        unread.dedup();
        for mesh in unread {
            accessors.notes.push(Note::UnreadMorphWeights { mesh });
        }
        Ok(ranges)
    }
}

/// Whether a mesh has a morph target with positions.
pub(super) fn moves_vertices(mesh: &Mesh) -> bool {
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
    values: Uint,
    /// The keyframes' times, if the curve is a cubic spline. Only a spline can overshoot its
    /// keyframes, by an amount that depends on their times.
    spline_times: Option<Uint>,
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

    /// The range of the weights along the curve. `None` if the keyframes cannot be read, and their
    /// declared `min` and `max` do not bound the curve.
    fn range(
        self,
        place: &str,
        accessors: &mut Accessors<'_, '_>,
    ) -> Result<Option<WeightRange>, Error> {
        let mut read = |accessor, key| {
            if accessors.is_buffer_missing(accessor) {
                return Ok(None);
            }
            let read = accessors.floats::<1>(accessor, format_args!("{place}.{key}"));
            read.map(|all| all.map(Vec::into_flattened))
        };
        Ok(match (read(self.values, "output")?, self.spline_times) {
            (Some(values), None) => {
                Some(WeightRange::UNIT.including(values.into_iter().map(f64::from)))
            }
            (Some(values), Some(times)) => {
                read(times, "input")?.and_then(|times| spline_range(&times, &values))
            }
            (None, None) => {
                let declared = declared_range(accessors.accessor(self.values, place)?);
                declared.map(|ends| WeightRange::UNIT.including(ends))
            }
            (None, Some(_)) => None,
        })
    }
}

/// The range of a cubic spline, or `None` if the counts of times and values do not match. A spline
/// stays between its Bézier control points, which lie a third of a time step along each tangent.
fn spline_range(times: &[f32], values: &[f32]) -> Option<WeightRange> {
    // A keyframe has all its in-tangents, then all its weights, then all its out-tangents.
    let targets = values.len().checked_div(3 * times.len())?;
    if targets == 0 || values.len() != 3 * times.len() * targets {
        return None;
    }
    let mut range = WeightRange::UNIT;
    for (key, frame) in values.chunks(3 * targets).enumerate() {
        let neighbours = [key.saturating_sub(1), key, (key + 1).min(times.len() - 1)];
        let [before, now, after] = neighbours.map(|key| f64::from(times[key]));
        for target in 0..targets {
            let [in_tangent, weight, out_tangent] =
                [0, 1, 2].map(|part| f64::from(frame[part * targets + target]));
            let (behind, ahead) = (
                in_tangent * (now - before) / 3.0,
                out_tangent * (after - now) / 3.0,
            );
            range = range.including([weight - behind, weight, weight + ahead]);
        }
    }
    Some(range)
}
