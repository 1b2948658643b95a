//! How far the weights of morph targets go.

use hashbrown::HashMap;

use crate::gltf::data::Data;
use crate::gltf::json::Whole;
use crate::gltf::schema::Root;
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
        for node in &root.nodes.all {
            if let (Some(mesh), Some(rare)) = (node.mesh(), node.rare()) {
                ranges[mesh] = ranges[mesh].with(rare.weights.iter().copied());
            }
        }

        let mut keyframes: HashMap<Whole, Option<Self>> = HashMap::new();
        let mut unread = Vec::new();
        for (index, animation) in root.animations.iter().enumerate() {
            for channel in animation
                .channels
                .iter()
                .filter(|c| c.target.path == "weights")
            {
                // A broken animation is its player's to refuse.
                let mesh = channel
                    .target
                    .node
                    .and_then(|node| root.nodes.all.get(node.get())?.mesh());
                let output = channel
                    .sampler
                    .and_then(|i| animation.samplers.get(i.get())?.output);
                let (Some(mesh), Some(output)) = (mesh, output) else {
                    continue;
                };
                if !keyframes.contains_key(&output) {
                    keyframes.insert(output, Self::of_keyframes(index, output, data)?);
                }
                match keyframes[&output] {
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

    fn of_keyframes(
        animation: usize,
        output: Whole,
        data: &mut Data<'_, '_>,
    ) -> Result<Option<Self>, Error> {
        let weights =
            match data.floats::<1>(output, format_args!("animations[{animation}].samplers")) {
                Err(Error::Unavailable { .. }) => None,
                read => read?,
            };
        Ok(weights.map(|all| Self::USUAL.with(all.into_iter().map(|[weight]| weight.into()))))
    }
}
