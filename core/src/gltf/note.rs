//! [`Note`], which tells where an import is less exact than its file, or where the file breaks the
//! specification.

use std::fmt::{self, Display};

use super::error::{Error, shorten};

/// A place where an import is less exact than the file, or where the file breaks the specification,
/// from [`Document::notes`](super::Document::notes). The numbers are indexes into the file's arrays.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Note {
    /// A mesh's triangles cannot be read, or it has morph targets and is faulty or would pass a limit. So
    /// it has no triangles, lines or points, and is picked by its box, or by that of each instance.
    #[non_exhaustive]
    NoTriangles {
        /// The mesh.
        mesh: usize,
    },
    /// A mesh's vertices or weights cannot be read, so each joint carries the box of the whole
    /// mesh.
    #[non_exhaustive]
    LooseJointBounds {
        /// The mesh.
        mesh: usize,
    },
    /// So many meshes share a node's instances that placing each mesh would pass the
    /// [limit](super::Reader::with_max_numbers) on numbers. The node's box holds all its instances,
    /// but may be larger than they need, and the node is picked by that box.
    #[non_exhaustive]
    LooseInstanceBounds {
        /// The node.
        node: usize,
    },
    /// The keyframes of a mesh's morph weights cannot be read, and are a spline or declare no `min`
    /// and `max`. The mesh's box holds for weights from 0 to 1, and for its weights at rest.
    #[non_exhaustive]
    UnreadMorphWeights {
        /// The mesh.
        mesh: usize,
    },
    /// A node's instances or its inverse bind matrices cannot be read, so it is never culled. Its
    /// box is that of its stored mesh, and does not hold the instances or the pose.
    #[non_exhaustive]
    UnreadPlacement {
        /// The node.
        node: usize,
    },
    /// A node has both instances and a skin, to which glTF gives no meaning. It is never culled,
    /// and its box is that of its stored mesh.
    #[non_exhaustive]
    InstancedSkin {
        /// The node.
        node: usize,
    },
    /// The rotation of a node, or of one of its instances, is not of unit length. pleach normalises
    /// it, where other programs may also scale the node.
    #[non_exhaustive]
    UnnormalizedRotation {
        /// The node.
        node: usize,
    },
    /// The joint weights of a vertex do not sum to 1, or one is negative. Unless the renderer
    /// corrects them, it may draw the vertex outside the skinned box.
    #[non_exhaustive]
    UnnormalizedWeights {
        /// The mesh.
        mesh: usize,
    },
    /// Some of a mesh's triangles, segments or points name a vertex that does not exist, and are left
    /// out.
    #[non_exhaustive]
    DroppedElements {
        /// The mesh.
        mesh: usize,
    },
    /// The file requires an extension that pleach does not know, or uses one that bears on place or
    /// size. Matrices and boxes are those of the file without it, and may be wrong.
    #[non_exhaustive]
    IgnoredExtension {
        /// The extension's name, as the file has it.
        name: String,
    },
    /// The file breaks the specification, but its meaning is plain. A document lists the first 100
    /// of these, and then one that says that there are more.
    #[non_exhaustive]
    Tolerated {
        /// A path into the JSON, such as `accessors[3].min`, or a part of the container.
        place: String,
        /// What is wrong there, and how it was read. Text quoted from the file is escaped.
        cause: String,
    },
    /// A mesh's lines or points cannot be read or are faulty, so it has neither.
    /// It is picked by its triangles, or without any, by its box.
    #[non_exhaustive]
    NoLinesOrPoints {
        /// The mesh.
        mesh: usize,
    },
    /// A mesh's joints and weights cannot be read, are faulty, are in over four sets, or name a joint
    /// that a skin lacks. So a node that has it with that skin is picked by its box.
    #[non_exhaustive]
    NoVertexWeights {
        /// The mesh.
        mesh: usize,
    },
    /// So many meshes share a node's instances that a tree for each would take over half of the
    /// [limit](super::Reader::with_max_memory) on memory, or the instances reach the end of the range
    /// of an `f32`. The node is picked by the box of them all.
    #[non_exhaustive]
    NoInstances {
        /// The node.
        node: usize,
    },
    /// A channel is faulty, cannot be read, or animates what pleach does not have, such as a material.
    /// The animation's clip has its other channels.
    #[non_exhaustive]
    DroppedChannel {
        /// The animation.
        animation: usize,
        /// The channel, among that animation's.
        channel: usize,
        /// What is wrong, and where. Text quoted from the file is escaped.
        cause: String,
    },
    /// So many nodes have so many morph targets that their weights would take over half of the
    /// [limit](super::Reader::with_max_memory) on memory. This node and all after it have none.
    #[non_exhaustive]
    NoMorphWeights {
        /// The first such node.
        node: usize,
    },
    /// A set of feature ids is in a texture, is faulty, cannot be read, or would pass a limit. So no
    /// [hit](crate::PickHit::features) names its features.
    #[non_exhaustive]
    NoFeatureIds {
        /// The primitive or the node, such as `meshes[0].primitives[2]`.
        place: String,
        /// Which set, and what is wrong with it. Text quoted from the file is escaped.
        cause: String,
    },
    /// Draco or meshopt data is damaged, or cannot be fetched. Its uncompressed fallback is read if there
    /// is one, and otherwise another note says what is lost. Only a build with the feature `draco` or
    /// `meshopt` tries to decode such data.
    #[non_exhaustive]
    Undecoded {
        /// The buffer view or the primitive, such as `bufferViews[3]`.
        place: String,
        /// What is wrong there. Text quoted from the file is escaped.
        cause: String,
    },
}

#[cfg(any(feature = "draco", feature = "meshopt"))]
impl Note {
    /// The cause for a compression extension that does not say where its stream is.
    pub(super) const NAMES_NO_DATA: &str = "its extension is malformed, or names no data";
}

impl Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const UNPLACED: &str = "so it is never culled, and its box is only that of its stored mesh";
        match self {
            Self::NoTriangles { mesh } => {
                write!(
                    f,
                    "meshes[{mesh}] or its morph targets cannot be read, so it is picked by its box"
                )
            }
            Self::NoLinesOrPoints { mesh } => write!(
                f,
                "the lines or points of meshes[{mesh}] cannot be read, so picks leave them out"
            ),
            Self::NoVertexWeights { mesh } => write!(
                f,
                "the weights of meshes[{mesh}] cannot be read or used, so with a skin it is picked by its box"
            ),
            Self::NoInstances { node } => write!(
                f,
                "there is no room for the instances of nodes[{node}], so it is picked by its box"
            ),
            Self::LooseJointBounds { mesh } => {
                write!(
                    f,
                    "the weights of meshes[{mesh}] cannot be read, so its skinned box is loose"
                )
            }
            Self::UnreadMorphWeights { mesh } => write!(
                f,
                "the morph keyframes of meshes[{mesh}] cannot be read, so its box holds for weights from 0 to 1"
            ),
            Self::LooseInstanceBounds { node } => write!(
                f,
                "too many meshes share the instances of nodes[{node}], so its box is loose"
            ),
            Self::UnreadPlacement { node } => write!(
                f,
                "the instances or the skin of nodes[{node}] cannot be read, {UNPLACED}"
            ),
            Self::InstancedSkin { node } => {
                write!(f, "nodes[{node}] has both instances and a skin, {UNPLACED}")
            }
            Self::UnnormalizedRotation { node } => write!(
                f,
                "a rotation of nodes[{node}] is not of unit length, so it is normalised; other programs may scale by it"
            ),
            Self::UnnormalizedWeights { mesh } => write!(
                f,
                "some joint weights of meshes[{mesh}] are negative or do not sum to 1, so a vertex may be drawn outside its box"
            ),
            Self::DroppedElements { mesh } => write!(
                f,
                "some triangles, lines or points of meshes[{mesh}] name a vertex that does not exist, so they are left out"
            ),
            Self::IgnoredExtension { name } => write!(
                f,
                "the extension {} is ignored, so places and boxes may be wrong",
                shorten(format!("{name:?}"))
            ),
            Self::DroppedChannel {
                animation,
                channel,
                cause,
            } => write!(
                f,
                "animations[{animation}].channels[{channel}] is left out: {cause}"
            ),
            Self::NoMorphWeights { node } => write!(
                f,
                "there is no room for the morph weights of nodes[{node}] and those after it, so they have none"
            ),
            Self::NoFeatureIds { place, cause } => {
                write!(f, "picks miss feature ids of {place}: {cause}")
            }
            Self::Undecoded { place, cause } => {
                write!(f, "{place} cannot be decompressed: {cause}")
            }
            Self::Tolerated { place, cause } => write!(f, "{place}: {cause}"),
        }
    }
}

/// An exporter repeats its fault for every part, and each [`Note::Tolerated`] owns text.
const MAX_TOLERATED: usize = 100;

/// Collects the notes of one file.
#[derive(Default)]
pub(super) struct Notes {
    all: Vec<Note>,
    /// A copy of those that are [`Note::Tolerated`].
    tolerated: Vec<Note>,
}

impl Notes {
    pub(super) fn push(&mut self, note: Note) {
        self.all.push(note);
    }

    /// Adds a [`Note::Tolerated`], unless it has been added already.
    pub(super) fn tolerate(&mut self, place: impl Display, cause: impl Display) {
        let (place, cause) = match self.tolerated.len() {
            ..MAX_TOLERATED => (place.to_string(), cause.to_string()),
            MAX_TOLERATED => (
                "file".into(),
                "it has more faults, which are not listed".into(),
            ),
            _ => return,
        };
        // An accessor may be read several times, for different ends.
        let note = Note::Tolerated { place, cause };
        if !self.tolerated.contains(&note) {
            self.tolerated.push(note.clone());
            self.push(note);
        }
    }

    /// Turns an [`Error::Invalid`] into a note, which ends with `outcome`. Any other error is
    /// returned.
    pub(super) fn forgive(&mut self, error: Error, outcome: &str) -> Result<(), Error> {
        let Error::Invalid { place, cause } = error else {
            return Err(error);
        };
        self.tolerate(place, format_args!("{cause}; {outcome}"));
        Ok(())
    }

    /// Turns an [`Error::Invalid`] into a [`Note::Undecoded`]. Any other error is returned.
    #[cfg(any(feature = "draco", feature = "meshopt"))]
    pub(super) fn undecoded(&mut self, error: Error) -> Result<(), Error> {
        let Error::Invalid { place, cause } = error else {
            return Err(error);
        };
        self.push(Note::Undecoded { place, cause });
        Ok(())
    }

    pub(super) fn len(&self) -> usize {
        self.all.len()
    }

    pub(super) fn into_vec(self) -> Vec<Note> {
        self.all
    }
}
