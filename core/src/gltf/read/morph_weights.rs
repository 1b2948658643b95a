//! The morph weights that a file's nodes start with.

use hashbrown::HashMap;

use super::accessors::Accessors;
use super::nodes::Node;
use super::schema::{Mesh, Root};
use crate::Channel;
use crate::gltf::error::Error;
use crate::gltf::memory::cost;
use crate::gltf::note::Note;

/// How many morph targets a mesh has. Its primitives should all have as many.
pub(super) fn target_count(mesh: &Mesh) -> usize {
    let counts = mesh.primitives.iter().map(|all| all.targets.len());
    counts.max().unwrap_or(0)
}

/// A weight of the file as a node gets it: rounded, and small enough to be blended.
pub(super) fn to_weight(stated: f64) -> f32 {
    (stated as f32).clamp(-Channel::MAX_VALUE, Channel::MAX_VALUE)
}

/// The weights of each node whose mesh has morph targets, by the index of the node.
#[derive(Default)]
pub(crate) struct MorphWeights(HashMap<usize, Box<[f32]>>);

impl MorphWeights {
    /// A node has a weight for each target: its own, or else its mesh's, or else zeros.
    pub(super) fn of(root: &Root, accessors: &mut Accessors<'_, '_>) -> Result<Self, Error> {
        let (mut all, counts) = (
            Self::default(),
            Vec::from_iter(root.meshes.iter().map(target_count)),
        );
        if counts.iter().all(|&count| count == 0) {
            return Ok(all);
        }
        for (index, node) in root.nodes.iter().enumerate() {
            let Some(mesh) = node.mesh().filter(|&mesh| counts[mesh] > 0) else {
                continue;
            };
            let (count, place) = (counts[mesh], format_args!("nodes[{index}]"));
            let own = node.rare().map(|rare| &rare.weights);
            let (stated, owner, owner_index) = match own.filter(|own| !own.is_empty()) {
                Some(own) => (own, "nodes", index),
                None => (&root.meshes[mesh].weights, "meshes", mesh),
            };
            if !stated.is_empty() && stated.len() != count {
                accessors.notes.tolerate(
                    format_args!("{owner}[{owner_index}].weights"),
                    format_args!(
                        "there are {} for {count} morph targets; they are cut, or filled with zeros",
                        stated.len()
                    ),
                );
            }
            // They are held here and in the scene. Many nodes may have one mesh of many targets.
            let bytes = 2 * (cost::ENTRY + count * size_of::<f32>());
            if !accessors.can_spare(bytes, place)? {
                accessors.notes.push(Note::NoMorphWeights { node: index });
                break;
            }
            accessors.keep(1, bytes, place)?;
            let weight = |target| stated.get(target).copied().map_or(0.0, to_weight);
            all.0.insert(index, (0..count).map(weight).collect());
        }
        Ok(all)
    }

    /// The weights of `node`, which is `nodes[index]`, if it has any.
    #[inline]
    pub(crate) fn get(&self, index: usize, node: &Node) -> Option<&[f32]> {
        if self.0.is_empty() || node.mesh().is_none() {
            return None;
        }
        self.0.get(&index).map(|weights| &**weights)
    }
}
