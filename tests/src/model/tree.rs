//! The nodes and their links.

use std::ops::{Index, IndexMut, RangeInclusive};

use pleach::{Aabb, Affine, GeometryId, NodeId, Transform};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Local {
    Parts(Transform),
    Explicit(Affine),
}

impl Local {
    pub(crate) fn transform(self) -> Transform {
        match self {
            Self::Parts(transform) => transform,
            Self::Explicit(matrix) => matrix.decompose(),
        }
    }

    pub(crate) fn matrix(self) -> Affine {
        match self {
            Self::Parts(transform) => transform.to_matrix(),
            Self::Explicit(matrix) => matrix,
        }
    }
}

/// The list of siblings that a node is in.
#[derive(Clone, Copy, Debug, PartialEq)]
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

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) name: String,
    pub(crate) local: Local,
    pub(crate) geometry: Option<GeometryId>,
    pub(crate) place: Place,
    pub(crate) children: Vec<NodeId>,
    /// Equal among nodes whose order of creation is not promised.
    pub(crate) born: u64,
    pub(crate) change: Change,
}

impl Node {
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
        let mut order = Vec::new();
        let mut stack: Vec<NodeId> = tops.iter().rev().copied().collect();
        while let Some(id) = stack.pop() {
            order.push(id);
            stack.extend(self[id].children.iter().rev());
        }
        order
    }

    /// Every node depth first, the attached ones before the detached.
    pub(crate) fn order(&self) -> Vec<NodeId> {
        self.walk(&[&self.roots[..], &self.detached].concat())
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
        let below = |level: &Vec<NodeId>| {
            let next: Vec<_> = level
                .iter()
                .flat_map(|&id| &self[id].children)
                .copied()
                .collect();
            (!next.is_empty()).then_some(next)
        };
        std::iter::successors(Some(vec![id]), below).count() - 1
    }

    /// How many nodes an update may count as changed. Forgets the changes.
    pub(crate) fn take_changes(&mut self) -> RangeInclusive<usize> {
        let order = self.order();
        for &id in &order {
            if let Some(parent) = self[id].place.parent() {
                let inherited = self[parent].change;
                self[id].touch(inherited);
            }
        }
        let count = |least| {
            self.nodes
                .values()
                .filter(|node| node.change >= least)
                .count()
        };
        let range = count(Change::Certain)..=count(Change::Possible);
        for node in self.nodes.values_mut() {
            node.change = Change::None;
        }
        range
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
