//! The nodes and their links.

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};
use std::ops::{Index, IndexMut, RangeInclusive};

use pleach::{Aabb, Authority, GeometryId, Level, NodeId, StableId, Vec3};
use rustc_hash::{FxHashMap, FxHasher};

use super::matrix::Bits;
use super::surface::Surface;
use super::{Bone, Group, Kind, Local, Part, Player, State};

/// The list of siblings that a node is in.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub(crate) enum Place {
    Root,
    Detached,
    Under(NodeId),
}

impl Place {
    pub(crate) fn parent(self) -> Option<NodeId> {
        match self {
            Self::Under(parent) => Some(parent),
            Self::Root | Self::Detached => None,
        }
    }
}

impl From<Option<NodeId>> for Place {
    fn from(parent: Option<NodeId>) -> Self {
        parent.map_or(Self::Root, Self::Under)
    }
}

/// Whether the next update counts a node and its descendants as changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Change {
    None,
    /// The node was touched in a way that leaves its matrix as it was.
    Possible,
    Certain,
}

/// What has happened to a node since its versions were last checked.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct News {
    /// A restore counts as one.
    pub(crate) writes: u64,
    /// For a root, a change of the origin counts too.
    pub(crate) reparented: bool,
    pub(crate) revived: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) stable_id: StableId,
    pub(crate) name: &'static str,
    pub(crate) tags: BTreeSet<&'static str>,
    pub(crate) local: Local,
    /// Its world position, if that is worked out in f64.
    pub(crate) anchored: Option<Vec3>,
    pub(crate) owner: Authority,
    pub(crate) state: State,
    pub(crate) geometry: Option<GeometryId>,
    pub(crate) skin: Option<Vec<Bone>>,
    pub(crate) morph_weights: Vec<f32>,
    pub(crate) player: Option<Player>,
    pub(crate) group: Option<Group>,
    /// Its components, in the order of attachment.
    pub(crate) parts: Vec<Part>,
    pub(crate) place: Place,
    pub(crate) children: Vec<NodeId>,
    pub(crate) change: Change,
    pub(crate) news: News,
}

impl Node {
    pub(crate) fn part(&self, kind: Kind) -> Option<Part> {
        self.parts.iter().copied().find(|part| part.kind == kind)
    }

    pub(crate) fn part_mut(&mut self, kind: Kind) -> Option<&mut Part> {
        self.parts.iter_mut().find(|part| part.kind == kind)
    }

    pub(crate) fn touch(&mut self, change: Change) {
        self.change = self.change.max(change);
    }
}

#[derive(Clone, Default)]
pub(crate) struct Tree {
    pub(crate) nodes: FxHashMap<NodeId, Node>,
    pub(crate) roots: Vec<NodeId>,
    pub(crate) detached: Vec<NodeId>,
    pub(crate) geometries: FxHashMap<GeometryId, Aabb>,
    pub(crate) surfaces: FxHashMap<GeometryId, Surface>,
    pub(crate) batch_keys: FxHashMap<GeometryId, u32>,
    pub(crate) levels: FxHashMap<GeometryId, Vec<Level<GeometryId>>>,
}

impl Tree {
    pub(crate) fn len(&self) -> usize {
        self.nodes.len()
    }

    pub(crate) fn contains(&self, id: NodeId) -> bool {
        self.nodes.contains_key(&id)
    }

    pub(crate) fn siblings(&mut self, place: Place) -> &mut Vec<NodeId> {
        match place {
            Place::Root => &mut self.roots,
            Place::Detached => &mut self.detached,
            Place::Under(parent) => &mut self[parent].children,
        }
    }

    /// The subtrees of `tops`, depth first.
    pub(crate) fn walk(&self, tops: &[NodeId]) -> Vec<NodeId> {
        // Sized once, because each allocation is slow under AddressSanitizer.
        let mut order = Vec::with_capacity(self.len());
        self.append_subtrees(tops, &mut order);
        order
    }

    fn append_subtrees(&self, tops: &[NodeId], order: &mut Vec<NodeId>) {
        for &id in tops {
            order.push(id);
            self.append_subtrees(&self[id].children, order);
        }
    }

    /// The number of nodes in a subtree.
    pub(crate) fn size(&self, id: NodeId) -> usize {
        let below = self[id].children.iter().map(|&child| self.size(child));
        1 + below.sum::<usize>()
    }

    /// Every node depth first, the attached ones before the detached.
    pub(crate) fn order(&self) -> Vec<NodeId> {
        let mut order = self.walk(&self.roots);
        self.append_subtrees(&self.detached, &mut order);
        order
    }

    /// The same with the detached ones first, which is the order of hooks and of propagation.
    pub(crate) fn detached_first(&self) -> Vec<NodeId> {
        self.walk(&[&self.detached[..], &self.roots].concat())
    }

    pub(crate) fn find_by_stable_id(&self, wanted: StableId) -> Option<NodeId> {
        self.nodes
            .keys()
            .copied()
            .find(|&id| self[id].stable_id == wanted)
    }

    /// The node, then its ancestors.
    pub(crate) fn lineage(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(id), |&id| self[id].place.parent())
    }

    pub(crate) fn is_attached(&self, id: NodeId) -> bool {
        self.lineage(id).any(|id| self[id].place == Place::Root)
    }

    /// The depth that a child of `parent` has.
    pub(crate) fn depth_under(&self, parent: Option<NodeId>) -> usize {
        parent.map_or(0, |parent| self.lineage(parent).count())
    }

    /// The number of levels below a node.
    pub(crate) fn height(&self, id: NodeId) -> usize {
        let through = |&child: &NodeId| 1 + self.height(child);
        self[id].children.iter().map(through).max().unwrap_or(0)
    }

    pub(crate) fn is_any_certain(&self, nodes: &[NodeId]) -> bool {
        nodes.iter().any(|&id| self[id].change == Change::Certain)
    }

    /// How many of these nodes an update of them may count as changed. Forgets their changes.
    pub(crate) fn take_changes(&mut self, updated: &[NodeId]) -> RangeInclusive<usize> {
        for id in self.order() {
            if let Some(parent) = self[id].place.parent() {
                let inherited = self[parent].change;
                self[id].touch(inherited);
            }
        }
        let count = |least| {
            updated
                .iter()
                .filter(|&&id| self[id].change >= least)
                .count()
        };
        let range = count(Change::Certain)..=count(Change::Possible);
        for &id in updated {
            self[id].change = Change::None;
        }
        range
    }

    /// A hash of all but the transforms, whose writes are counted. It is 0 for an empty tree.
    pub(crate) fn fingerprint(&self, order: &[NodeId]) -> u64 {
        let mut hasher = FxHasher::default();
        for &id in order {
            let node = &self[id];
            (id, node.place, node.state, node.owner, node.geometry).hash(&mut hasher);
            (node.name, &node.tags, &node.parts).hash(&mut hasher);
            node.skin.as_ref().map(Vec::len).hash(&mut hasher);
            bytemuck::cast_slice::<f32, u32>(&node.morph_weights).hash(&mut hasher);
            (node.player.is_some(), node.group.is_some()).hash(&mut hasher);
        }
        let geometries = self.geometries.iter().map(|(id, bounds)| {
            let mut hasher = FxHasher::default();
            (id, bounds.bits()).hash(&mut hasher);
            (self.batch_key_of(*id), self.levels_of(*id).len()).hash(&mut hasher);
            hasher.finish()
        });
        geometries.fold(hasher.finish(), u64::wrapping_add)
    }
}

impl Index<NodeId> for Tree {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[&id]
    }
}

impl IndexMut<NodeId> for Tree {
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        self.nodes.get_mut(&id).expect("a live node")
    }
}
