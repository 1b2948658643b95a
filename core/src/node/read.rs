use std::{fmt, iter};

use ultraviolet::Vec3;

use crate::storage::{Location, Page, Storage};
use crate::{Affine, GeometryId, NodeId, Quat, Scene, Transform, update};

/// Reads a node. Everything that it returns is current, with or without an update.
///
/// Its tree iterators are lazy, and neither allocate nor recurse.
#[derive(Clone, Copy)]
pub struct NodeRef<'a> {
    scene: &'a Scene,
    at: Location,
}

impl<'a> NodeRef<'a> {
    #[inline]
    pub(crate) fn new(scene: &'a Scene, at: Location) -> Self {
        Self { scene, at }
    }

    /// Its handle.
    #[inline]
    pub fn id(&self) -> NodeId {
        self.storage().id(self.at)
    }

    /// Its name, which is empty until one is set and need not be unique.
    pub fn name(&self) -> &'a str {
        self.scene.identity.name(self.id().slot())
    }

    /// Where its origin lies in its parent's space.
    #[inline]
    pub fn position(&self) -> Vec3 {
        self.transform().position
    }

    /// How it is turned in its parent's space.
    #[inline]
    pub fn rotation(&self) -> Quat {
        self.transform().rotation
    }

    /// How it is stretched along its own axes.
    #[inline]
    pub fn scale(&self) -> Vec3 {
        self.transform().scale
    }

    /// Its position, rotation and scale. With an explicit matrix, they are that matrix's
    /// [decomposition](Affine::decompose).
    #[inline]
    pub fn transform(&self) -> Transform {
        Transform::of(self.storage().local(self.at))
    }

    /// The matrix from its own space to its parent's.
    #[inline]
    pub fn local_matrix(&self) -> Affine {
        Affine::from_rows(self.page().local_matrix(self.at.row()))
    }

    /// Whether its local matrix was [set as a whole](crate::NodeMut::set_local_matrix).
    #[inline]
    pub fn has_explicit_matrix(&self) -> bool {
        self.page().explicit_matrix(self.at.row()).is_some()
    }

    /// The matrix from its own space to the world's, with the bits that an update gives.
    ///
    /// It takes constant time in an updated scene, and otherwise time linear in the node's depth.
    #[inline]
    pub fn world_matrix(&self) -> Affine {
        Affine::from_rows(update::world_matrix(self.storage(), self.at))
    }

    /// Where its origin lies in the world. It costs what [`NodeRef::world_matrix`] does.
    #[inline]
    pub fn world_position(&self) -> Vec3 {
        self.world_matrix().translation()
    }

    /// Its geometry.
    #[inline]
    pub fn geometry(&self) -> Option<GeometryId> {
        self.scene
            .geometries
            .handle(self.storage().geometry(self.at))
    }

    /// Its parent, unless it is a root.
    #[inline]
    pub fn parent(&self) -> Option<NodeId> {
        self.storage().handle(self.storage().parent(self.at))
    }

    /// How many ancestors it has.
    #[inline]
    pub fn depth(&self) -> usize {
        self.storage().depth(self.at) as usize - 1
    }

    /// Whether it is in the scene: neither it nor an ancestor has been [detached](Scene::detach).
    pub fn is_attached(&self) -> bool {
        self.storage().is_attached(self.at)
    }

    /// Whether `other` is alive and one of its descendants. The time does not depend on depth.
    pub fn is_ancestor_of(&self, other: NodeId) -> bool {
        let storage = self.storage();
        let is_below = |at| at != self.at && storage.covers(storage.subtree(self.at), at);
        storage.locate(other).is_ok_and(is_below)
    }

    /// Its children, in order.
    pub fn children(&self) -> impl Iterator<Item = NodeId> + Clone + use<'a> {
        self.storage().child_ids(self.at)
    }

    /// Its children, oldest first. Unlike the other iterators, it allocates, to sort them.
    pub fn children_by_id(&self) -> impl Iterator<Item = NodeId> + Clone + use<'a> {
        let mut children: Vec<NodeId> = self.children().collect();
        children.sort_unstable_by_key(|child| self.scene.identity.serial(child.slot()));
        children.into_iter()
    }

    /// Its ancestors, nearest first.
    pub fn ancestors(&self) -> impl Iterator<Item = NodeId> + Clone + use<'a> {
        let storage = self.storage();
        iter::successors(self.parent(), move |node| {
            storage.handle(storage.parent(storage.location(node.slot())))
        })
    }

    /// Its descendants, in depth-first order.
    pub fn descendants(&self) -> impl Iterator<Item = NodeId> + Clone + use<'a> {
        self.subtree().skip(1)
    }

    /// Itself and then its descendants, in depth-first order.
    pub fn subtree(&self) -> impl Iterator<Item = NodeId> + Clone + use<'a> {
        self.storage().ids(self.storage().subtree(self.at))
    }

    #[inline]
    fn storage(&self) -> &'a Storage {
        &self.scene.storage
    }

    #[inline]
    fn page(&self) -> Page<'a> {
        self.storage().page(self.at.page())
    }
}

impl fmt::Debug for NodeRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Node")
            .field("id", &self.id())
            .field("name", &self.name())
            .field("parent", &self.parent())
            .field("transform", &self.transform())
            .field("geometry", &self.geometry())
            .finish_non_exhaustive()
    }
}
