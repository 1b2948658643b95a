//! The checks of structure and transforms that follow every operation.

use pleach::{Error, NodeId};

use super::subject::Subject;
use crate::model::Place;
use crate::model::matrix::Bits;

#[track_caller]
fn assert_yields(mut actual: impl Iterator<Item = NodeId>, expected: &[NodeId], what: &str) {
    // Item by item, so that an iterator that never ends is a failure and not a hang.
    for index in 0..=expected.len() {
        let wanted = expected.get(index).copied();
        assert_eq!(
            actual.next(),
            wanted,
            "{what}: item {index} of {expected:?}"
        );
    }
}

impl Subject {
    pub(super) fn check_tree(&self) {
        let (scene, tree) = (&self.scene, &self.model.tree);
        assert_eq!(
            (scene.len(), scene.is_empty()),
            (tree.len(), tree.len() == 0)
        );
        assert_yields(scene.roots(), &tree.roots, "roots");
        assert_yields(scene.detached_roots(), &tree.detached, "detached roots");
        let detached = scene
            .detached_roots()
            .flat_map(|root| scene.node(root).unwrap().subtree());
        assert_yields(
            scene.nodes().chain(detached),
            &self.order,
            "depth-first order",
        );

        assert_eq!(scene.geometry_count(), tree.geometries.len());
        for &id in self.geometries.issued() {
            let expected = tree
                .geometries
                .get(&id)
                .copied()
                .ok_or(Error::DeadGeometry(id));
            assert_eq!(scene.geometry_bounds(id), expected);
        }
        if tree.is_any_certain(&self.order) {
            assert!(
                scene.frame().is_none(),
                "a frame from a scene that needs an update"
            );
        }
        assert_eq!(
            (scene.origin(), scene.tracks_bounds()),
            (self.model.origin, self.model.tracks_bounds)
        );
    }

    /// The parent and the local of every node, and the slower reads of one.
    pub(super) fn check_nodes(&self) {
        for &id in &self.order {
            self.check_node(id);
        }
        if let Some(id) = self.sampled_node() {
            self.check_relatives(id);
            self.check_matrices(id);
            self.check_bounds(id);
            self.check_precise_position(id);
        }
    }

    fn check_node(&self, id: NodeId) {
        let (node, expected) = (self.scene.node(id).unwrap(), &self.model.tree[id]);
        assert_eq!(
            node.parent(),
            expected.place.parent(),
            "the parent of {id:?}"
        );
        assert_eq!(node.geometry(), expected.geometry, "the geometry of {id:?}");

        let local = expected.local;
        assert_eq!(
            node.has_precise_position(),
            local.precise.is_some(),
            "whether {id:?} has an f64 position"
        );
        let explicit = node.has_explicit_matrix().then(|| node.local_matrix());
        assert!(
            node.transform().bits() == local.parts.bits()
                && node.pivot().bits() == local.pivot.bits()
                && explicit.map(|m| m.bits()) == local.explicit.map(|m| m.bits()),
            "{id:?} has {:?}, {:?} and {explicit:?}, expected {local:?}",
            node.transform(),
            node.pivot()
        );
    }

    /// The depth of a node, and each iterator over its relatives.
    pub(super) fn check_relatives(&self, id: NodeId) {
        let (node, tree) = (self.scene.node(id).unwrap(), &self.model.tree);
        let (lineage, subtree): (Vec<_>, _) = (tree.lineage(id).collect(), tree.walk(&[id]));
        assert_eq!(node.id(), id);
        assert_eq!(node.depth(), lineage.len() - 1, "the depth of {id:?}");
        assert_eq!(
            node.is_attached(),
            tree.is_attached(id),
            "whether {id:?} is attached"
        );
        assert_yields(node.ancestors(), &lineage[1..], "ancestors");
        assert_yields(node.children(), &tree[id].children, "children");
        assert_yields(node.subtree(), &subtree, "subtree");
        assert_yields(node.descendants(), &subtree[1..], "descendants");

        let children = &tree[id].children;
        assert_eq!(node.children().last(), children.last().copied());
        assert_eq!(
            [node.first_child(), node.last_child()],
            [children.first().copied(), children.last().copied()]
        );
        assert_eq!(
            (node.child_count(), self.scene.root_count()),
            (children.len(), tree.roots.len())
        );
        let siblings = match tree[id].place {
            Place::Root => &tree.roots,
            Place::Detached => &tree.detached,
            Place::Under(parent) => &tree[parent].children,
        };
        let index = siblings.iter().position(|&sibling| sibling == id).unwrap();
        let beside = [index.wrapping_sub(1), index + 1].map(|index| siblings.get(index).copied());
        assert_eq!(
            [node.previous_sibling(), node.next_sibling()],
            beside,
            "the siblings of {id:?}"
        );

        let mut by_id = tree[id].children.clone();
        by_id.sort_by_key(|&child| tree[child].stable_id);
        assert_yields(node.children_by_stable_id(), &by_id, "children by id");

        let issued = self.nodes.issued();
        let stranger = issued[self.check_count * 29 % issued.len()];
        for other in [
            id,
            stranger,
            subtree[subtree.len() - 1],
            lineage[lineage.len() - 1],
        ] {
            assert_eq!(node.is_ancestor_of(other), subtree[1..].contains(&other));
        }
    }

    fn check_matrices(&self, id: NodeId) {
        let (node, tree) = (self.scene.node(id).unwrap(), &self.model.tree);
        let parts = pleach::Transform::new(node.position(), node.rotation(), node.scale());
        assert_eq!(
            parts.bits(),
            tree[id].local.parts.bits(),
            "the parts of {id:?}"
        );
        assert_eq!(node.local_matrix().bits(), tree[id].local.matrix().bits());
        let world = tree.world(id);
        assert_eq!(
            node.world_matrix().bits(),
            world.bits(),
            "the world matrix of {id:?}"
        );
        assert_eq!(
            node.previous_world_matrix().bits(),
            self.model.previous(id, world).bits(),
            "the previous matrix of {id:?}"
        );
        assert!(!world.all_finite() || node.world_position() == world.translation());
    }
}
