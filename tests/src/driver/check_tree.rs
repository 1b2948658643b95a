//! The checks that follow every operation. They read the scene and never update it.

use pleach::{Error, NodeId, internals};

use super::subject::Subject;
use crate::model::matrix::Bits;
use crate::model::{Change, Local};

#[track_caller]
fn assert_yields(actual: impl Iterator<Item = NodeId>, expected: &[NodeId], what: &str) {
    // Bounded, so that an iterator that never ends is a failure and not a hang.
    assert_eq!(
        actual.take(expected.len() + 1).collect::<Vec<_>>(),
        expected,
        "{what}"
    );
}

impl Subject {
    pub(super) fn check_tree(&mut self) {
        internals::validate(&self.scene).unwrap();
        self.order = self.model.tree.order();
        self.checks += 1;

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

        for &id in &self.order {
            self.check_attributes(id);
        }
        if let Some(&id) = self.order.get(self.checks * 37 % self.order.len().max(1)) {
            self.check_relatives(id);
            self.check_reads(id);
        }
        assert_eq!(scene.geometry_count(), tree.geometries.len());
        for &id in self.geometries.issued() {
            let expected = tree
                .geometries
                .get(&id)
                .copied()
                .ok_or(Error::DeadGeometry(id));
            assert_eq!(scene.geometry_bounds(id), expected);
        }
        if tree
            .nodes
            .values()
            .any(|node| node.change == Change::Certain)
        {
            assert!(
                scene.frame().is_none(),
                "a frame from a scene that needs an update"
            );
        }
    }

    fn check_attributes(&self, id: NodeId) {
        let (node, expected) = (self.scene.node(id).unwrap(), &self.model.tree[id]);
        assert_eq!(
            node.parent(),
            expected.place.parent(),
            "the parent of {id:?}"
        );
        assert_eq!(node.name(), expected.name, "the name of {id:?}");
        assert_eq!(node.geometry(), expected.geometry, "the geometry of {id:?}");
        let same = match expected.local {
            Local::Parts(parts) => {
                !node.has_explicit_matrix() && node.transform().bits() == parts.bits()
            }
            Local::Explicit(matrix) => {
                node.has_explicit_matrix() && node.local_matrix().bits() == matrix.bits()
            }
        };
        assert!(
            same,
            "{id:?} has {:?}, expected {:?}",
            node.transform(),
            expected.local
        );
    }

    /// Too slow for every node at every step, as is `check_reads`.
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

        let mut by_id: Vec<_> = node.children_by_id().take(tree.len()).collect();
        assert!(
            by_id.is_sorted_by_key(|&child| tree[child].born),
            "children in creation order"
        );
        let mut children = tree[id].children.clone();
        by_id.sort();
        children.sort();
        assert_eq!(by_id, children, "children by id");

        let issued = self.nodes.issued();
        let stranger = issued[self.checks * 29 % issued.len()];
        for other in [
            id,
            stranger,
            subtree[subtree.len() - 1],
            lineage[lineage.len() - 1],
        ] {
            assert_eq!(node.is_ancestor_of(other), subtree[1..].contains(&other));
        }
    }

    fn check_reads(&self, id: NodeId) {
        let (node, tree) = (self.scene.node(id).unwrap(), &self.model.tree);
        let parts = pleach::Transform::new(node.position(), node.rotation(), node.scale());
        assert_eq!(
            parts.bits(),
            tree[id].local.transform().bits(),
            "the parts of {id:?}"
        );
        assert_eq!(node.local_matrix().bits(), tree[id].local.matrix().bits());
        let world = tree.world(id);
        assert_eq!(
            node.world_matrix().bits(),
            world.bits(),
            "the world matrix of {id:?}"
        );
        assert!(!world.all_finite() || node.world_position() == world.translation());
    }
}
