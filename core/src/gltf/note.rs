//! [`Note`], which tells where an import is less exact than its file.

use std::fmt;

/// A place where an import is less exact than the file, from
/// [`Document::notes`](super::Document::notes). The numbers are indexes into the file's arrays.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Note {
    /// A mesh cannot be read or has morph targets, so it has no triangles and is picked by its box.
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
    /// but may be larger than they need.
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
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const UNPLACED: &str = "so it is never culled, and its box is only that of its stored mesh";
        match self {
            Self::NoTriangles { mesh } => {
                write!(
                    f,
                    "meshes[{mesh}] cannot be read or morphs, so it is picked by its box"
                )
            }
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
        }
    }
}
