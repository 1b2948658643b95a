//! A skin: the joints that move a mesh.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use pleach_simd::{BindBlock, IDENTITY, LANES, ROWS, RowMask};

use crate::storage::Storage;
use crate::types::Result;
use crate::{Aabb, Affine, Error, NodeId};

/// The joints that move a node's vertices. There is no limit on their number.
///
/// Clones share their inverse bind matrices and boxes, and so do skins that are
/// [retargeted](Self::retargeted) from one, which is faster for a crowd than each having its own.
#[derive(Clone)]
pub struct Skin {
    /// The node of each joint.
    pub(crate) nodes: Box<[NodeId]>,
    pub(crate) binding: Arc<Binding>,
}

impl Skin {
    /// The skin of these joints, in the order in which vertices name them. It takes time linear in
    /// their number, as `retargeted` does.
    pub fn new(joints: impl IntoIterator<Item = Joint>) -> Self {
        let joints: Vec<Joint> = joints.into_iter().collect();
        Self {
            nodes: joints.iter().map(Joint::node).collect(),
            binding: Arc::new(Binding::of(&joints)),
        }
    }

    /// This skin on other nodes: `joint` gives the new one for each of its own.
    #[must_use]
    pub fn retargeted(&self, joint: impl FnMut(NodeId) -> NodeId) -> Self {
        Self {
            nodes: self.nodes.iter().copied().map(joint).collect(),
            binding: Arc::clone(&self.binding),
        }
    }

    /// Its joints.
    pub fn joints(&self) -> impl ExactSizeIterator<Item = Joint> + Clone {
        let nodes = self.nodes.iter().enumerate();
        nodes.map(|(index, &node)| self.binding.joint(index, node))
    }

    /// A number that is equal for two skins exactly if they share one [`Binding`].
    pub(crate) fn binding_key(&self) -> usize {
        Arc::as_ptr(&self.binding).addr()
    }

    /// Whether two skins have the same joints and inverse bind matrices, bit for bit.
    pub(crate) fn has_palette_of(&self, other: &Self) -> bool {
        let is_shared = Arc::ptr_eq(&self.binding, &other.binding);
        self.nodes == other.nodes
            && (is_shared
                || self
                    .binding
                    .inverse_binds()
                    .eq(other.binding.inverse_binds()))
    }

    /// A hash that is equal for skins with [one palette](Self::has_palette_of).
    pub(crate) fn palette_hash(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (&self.nodes, self.binding.inverse_binds_hash).hash(&mut hasher);
        hasher.finish()
    }

    /// Checks that every joint is alive.
    pub(crate) fn check_joints(&self, storage: &Storage) -> Result<()> {
        self.nodes
            .iter()
            .try_for_each(|&node| storage.locate(node).map(drop))
    }

    /// Checks that every joint is alive, and that every box given for a joint is valid.
    pub(crate) fn check(&self, storage: &Storage) -> Result<()> {
        self.joints().try_for_each(|joint| match joint.bounds {
            JointBounds::Within(bounds) if !bounds.is_valid() => Err(Error::InvalidBounds),
            _ => storage.locate(joint.node()).map(drop),
        })
    }
}

impl PartialEq for Skin {
    fn eq(&self, other: &Self) -> bool {
        self.joints().eq(other.joints())
    }
}

impl fmt::Debug for Skin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.joints()).finish()
    }
}

/// Where the vertices that a joint moves lie, in the mesh's space.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum JointBounds {
    /// No box was given, so the joint may move any vertex.
    Any,
    /// They all lie in this box.
    Within(Aabb),
    /// The joint moves no vertex.
    Nothing,
}

impl JointBounds {
    /// The box of the vertices that the joint moves, given the box `whole` of the entire mesh.
    pub(crate) fn or(self, whole: Aabb) -> Option<Aabb> {
        match self {
            Self::Any => Some(whole),
            Self::Within(bounds) => Some(bounds),
            Self::Nothing => None,
        }
    }
}

/// A node that moves some of a [`Skin`]'s vertices.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Joint {
    pub(crate) node: NodeId,
    pub(crate) inverse_bind: Affine,
    pub(crate) bounds: JointBounds,
}

impl Joint {
    /// A joint whose inverse bind matrix is the identity, and that may move any vertex.
    pub fn new(node: NodeId) -> Self {
        Self {
            node,
            inverse_bind: Affine::IDENTITY,
            bounds: JointBounds::Any,
        }
    }

    /// Sets the matrix from the mesh's space to the joint's in the bind pose.
    pub fn with_inverse_bind(mut self, matrix: impl Into<Affine>) -> Self {
        self.inverse_bind = matrix.into();
        self
    }

    /// Sets the box, in the mesh's space, of every vertex that gives it any weight, or `None` if
    /// no vertex does. Without this it carries the whole geometry's box, which is safe but loose.
    pub fn with_bounds(mut self, vertices: Option<Aabb>) -> Self {
        self.bounds = vertices.map_or(JointBounds::Nothing, JointBounds::Within);
        self
    }

    /// Its node.
    pub fn node(&self) -> NodeId {
        self.node
    }

    /// What [`with_bounds`](Self::with_bounds) was given, if it was called.
    #[cfg(feature = "gltf")]
    pub(crate) fn moved_vertices(&self) -> Option<Option<Aabb>> {
        match self.bounds {
            JointBounds::Any => None,
            JointBounds::Within(bounds) => Some(Some(bounds)),
            JointBounds::Nothing => Some(None),
        }
    }

    /// Its inverse bind matrix.
    pub fn inverse_bind(&self) -> Affine {
        self.inverse_bind
    }
}

/// The inverse bind matrices and joint bounds of a skin, laid out for the posing kernel. They never
/// change, so skins on different nodes can share them.
pub(crate) struct Binding {
    /// One block for every [`LANES`] joints.
    pub(crate) blocks: Box<[BindBlock]>,
    /// One entry for every [`ROWS`] joints.
    pub(crate) masks: Box<[JointMasks]>,
    inverse_binds_hash: u64,
}

/// The kind of [`JointBounds`] of up to [`ROWS`] joints. A joint in neither mask moves nothing.
#[derive(Clone, Copy, Default)]
pub(crate) struct JointMasks {
    /// The joints with a box of their own, which is stored in their [`BindBlock`].
    pub(crate) within: RowMask,
    /// The joints that may move any vertex, and so take the box of the whole mesh.
    pub(crate) any: RowMask,
}

impl Binding {
    pub(crate) fn of(joints: &[Joint]) -> Self {
        let blank = BindBlock {
            inverse_binds: [IDENTITY; LANES],
            boxes: bytemuck::Zeroable::zeroed(),
        };
        let mut blocks: Box<[_]> = vec![blank; joints.len().div_ceil(LANES)].into();
        let mut masks: Box<[_]> = vec![JointMasks::default(); joints.len().div_ceil(ROWS)].into();
        for (index, joint) in joints.iter().enumerate() {
            let (block, masks) = (&mut blocks[index / LANES], &mut masks[index / ROWS]);
            block.inverse_binds[index % LANES] = joint.inverse_bind.to_rows();
            masks
                .any
                .set(index % ROWS, joint.bounds == JointBounds::Any);
            if let JointBounds::Within(bounds) = joint.bounds {
                block.boxes.set(index % LANES, bounds.to_bounds());
                masks.within.set(index % ROWS, true);
            }
        }
        let mut binding = Self {
            blocks,
            masks,
            inverse_binds_hash: 0,
        };
        let mut hasher = DefaultHasher::new();
        binding
            .inverse_binds()
            .for_each(|bytes| hasher.write(bytes));
        binding.inverse_binds_hash = hasher.finish();
        binding
    }

    /// The bytes of the inverse bind matrices, block by block.
    fn inverse_binds(&self) -> impl Iterator<Item = &[u8]> {
        self.blocks
            .iter()
            .map(|block| bytemuck::bytes_of(&block.inverse_binds))
    }

    #[inline]
    pub(crate) fn inverse_bind(&self, index: usize) -> Affine {
        Affine::from_rows(self.blocks[index / LANES].inverse_binds[index % LANES])
    }

    /// The index of the first joint that moves a vertex.
    #[inline]
    pub(crate) fn first_moving(&self) -> Option<usize> {
        let first = |(column, masks): (usize, &JointMasks)| {
            Some(column * ROWS + (masks.within | masks.any).first()?)
        };
        self.masks.iter().enumerate().find_map(first)
    }

    /// Rebuilds the joint at `index`, on the given node.
    pub(crate) fn joint(&self, index: usize, node: NodeId) -> Joint {
        let (block, masks) = (&self.blocks[index / LANES], self.masks[index / ROWS]);
        let bounds = if masks.within.contains(index % ROWS) {
            JointBounds::Within(bytemuck::cast(block.boxes.get(index % LANES)))
        } else if masks.any.contains(index % ROWS) {
            JointBounds::Any
        } else {
            JointBounds::Nothing
        };
        Joint {
            node,
            inverse_bind: self.inverse_bind(index),
            bounds,
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let arc_counts = 2 * size_of::<usize>();
        arc_counts + size_of::<Self>() + size_of_val(&*self.blocks) + size_of_val(&*self.masks)
    }
}
