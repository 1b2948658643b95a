//! A node's relatives.

use crate::storage::{Location, Storage};
use crate::{Match, NodeId, NodeRef};

/// How many children can be sorted without an allocation.
const FEW_CHILDREN: usize = 64;

/// # Hierarchy
///
/// The iterators are lazy, and neither allocate nor recurse. A step takes time at most logarithmic
/// in the size of the scene.
impl<'a> NodeRef<'a> {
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

    /// Whether it is in the scene: neither it nor an ancestor has been
    /// [detached](crate::Scene::detach).
    pub fn is_attached(&self) -> bool {
        self.storage().is_attached(self.at)
    }

    /// Whether `other` is alive and one of its descendants. The time does not depend on depth.
    pub fn is_ancestor_of(&self, other: NodeId) -> bool {
        let storage = self.storage();
        let is_below = |at| at != self.at && storage.covers(storage.subtree(self.at), at);
        storage.locate(other).is_ok_and(is_below)
    }

    /// Its first child.
    pub fn first_child(&self) -> Option<NodeId> {
        self.relative(Storage::first_child)
    }

    /// Its last child.
    pub fn last_child(&self) -> Option<NodeId> {
        self.relative(Storage::last_child)
    }

    /// The next child of its parent. The siblings of a root are the other roots, or the other detached ones.
    pub fn next_sibling(&self) -> Option<NodeId> {
        self.relative(Storage::next_sibling)
    }

    /// The [sibling](Self::next_sibling) before it.
    pub fn previous_sibling(&self) -> Option<NodeId> {
        self.relative(Storage::previous_sibling)
    }

    /// How many children it has. It counts many at a step. A count of over a thousand is then remembered and
    /// kept current, so an outliner can ask in every frame.
    pub fn child_count(&self) -> usize {
        self.scene.child_count(self.at)
    }

    #[inline]
    fn relative(&self, find: fn(&Storage, Location) -> Option<Location>) -> Option<NodeId> {
        find(self.storage(), self.at).map(|at| self.storage().id(at))
    }

    /// Its children, in order.
    pub fn children(&self) -> impl Iterator<Item = NodeId> + Clone + use<'a> {
        self.storage().child_ids(self.at)
    }

    /// Its children, by rising [stable id](Self::stable_id).
    ///
    /// It looks at all of them first. If there are over 64 and they are not in that order, it
    /// allocates to sort them.
    pub fn children_by_stable_id(&self) -> impl Iterator<Item = NodeId> + Clone + use<'a> {
        let key = |child: &NodeId| self.scene.stable_ids.of(child.slot());
        let is_sorted = self.children().is_sorted_by_key(|child| key(&child));
        let (mut few, mut count, mut many) = ([self.id(); FEW_CHILDREN], 0, Vec::new());
        if !is_sorted && self.children().nth(FEW_CHILDREN).is_some() {
            many.extend(self.children());
            many.sort_unstable_by_key(key);
        } else if !is_sorted {
            let places = few.iter_mut().zip(self.children());
            count = places.map(|(place, child)| *place = child).count();
            few[..count].sort_unstable_by_key(key);
        }
        // At most one of the three parts is not empty. Chaining them gives every case one iterator
        // type.
        let already_sorted = is_sorted.then(|| self.children()).into_iter().flatten();
        already_sorted
            .chain(few.into_iter().take(count))
            .chain(many)
    }

    /// Its ancestors, nearest first.
    pub fn ancestors(&self) -> impl Iterator<Item = NodeId> + Clone + use<'a> {
        let storage = self.storage();
        storage
            .self_and_ancestors(self.at)
            .skip(1)
            .map(|at| storage.id(at))
    }

    /// Its descendants, in depth-first order.
    pub fn descendants(&self) -> impl Iterator<Item = NodeId> + Clone + use<'a> {
        self.subtree().skip(1)
    }

    /// Itself and then its descendants, in depth-first order.
    pub fn subtree(&self) -> impl Iterator<Item = NodeId> + Clone + use<'a> {
        self.storage().ids(self.storage().subtree(self.at))
    }

    /// As [`Scene::find`](crate::Scene::find), among its descendants. It never finds itself.
    pub fn find<'m>(&self, wanted: impl Into<Match<'m>>) -> Option<NodeId> {
        let descendants = self.storage().descendants(self.at)?;
        wanted.into().first_in(self.scene, descendants)
    }

    /// As [`Scene::find_all`](crate::Scene::find_all), among its descendants.
    pub fn find_all<'m>(&self, wanted: impl Into<Match<'m>>, found: &mut Vec<NodeId>) {
        found.clear();
        if let Some(descendants) = self.storage().descendants(self.at) {
            wanted.into().all_in(self.scene, descendants, found);
        }
    }
}
