//! How far the weights of morph targets go.

use hashbrown::HashMap;

use super::limits;
use crate::gltf::data::Data;
use crate::gltf::json::Whole;
use crate::gltf::schema::{ChannelTarget, Mesh, Root, Sampler};
use crate::gltf::{Error, Note};

/// A range that holds every weight of a mesh.
#[derive(Clone, Copy)]
pub(super) struct Weights {
    pub(super) least: f64,
    pub(super) most: f64,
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
                let declared = limits::of_scalars(data.accessor(self.values, place)?);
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
