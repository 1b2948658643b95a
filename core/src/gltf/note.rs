use std::fmt;

/// A place where an import is safe but rougher than the file, from
/// [`Document::notes`](super::Document::notes). The numbers are indexes into the file's arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Note {
    /// A mesh is compressed or has morph targets, so it has no triangles and is picked by its box.
    #[non_exhaustive]
    NoTriangles {
        /// The mesh.
        mesh: usize,
    },
    /// A mesh's weights cannot be read, so each joint carries the box of the whole mesh.
    #[non_exhaustive]
    LooseJointBounds {
        /// The mesh.
        mesh: usize,
    },
    /// The keyframes of a mesh's morph weights cannot be read. Its box holds for weights from 0 to
    /// 1, and for those that it rests at.
    #[non_exhaustive]
    UnreadMorphWeights {
        /// The mesh.
        mesh: usize,
    },
    /// Nothing says where a node's vertices are: its instances or its inverse bind matrices are
    /// compressed, or it has both. It has the box of its stored mesh, and is never culled.
    #[non_exhaustive]
    NeverCulled {
        /// The node.
        node: usize,
    },
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoTriangles { mesh } => {
                write!(
                    f,
                    "meshes[{mesh}] is compressed or morphs, so it is picked by its box"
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
            Self::NeverCulled { node } => write!(
                f,
                "the instances or the skin of nodes[{node}] cannot be read, so it is never culled, and its box may be too small"
            ),
        }
    }
}
