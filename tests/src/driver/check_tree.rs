//! The checks that follow every operation. They read the scene and never update it.

use pleach::{Error, Layers, NodeId, NodeRef, internals};

use super::attributes::state_of;
use super::components::parts_of;
use super::data::TAGS;
use super::subject::Subject;
use crate::model::matrix::Bits;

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
        self.adopt_anchors();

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
            self.reach.inherited += usize::from(self.check_inherited(id));
        }
        if let Some(&id) = self.order.get(self.checks * 37 % self.order.len().max(1)) {
            self.check_relatives(id);
            self.check_reads(id);
            self.check_bounds(id);
            self.check_precise_position(id);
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
        if tree.is_any_certain(&self.order) {
            assert!(
                scene.frame().is_none(),
                "a frame from a scene that needs an update"
            );
        }
        assert_eq!(
            scene.next_stable_id().0,
            self.model.next_id,
            "the next stable id"
        );
        assert_eq!(
            (scene.origin(), scene.tracks_bounds()),
            (self.model.origin, self.model.tracks_bounds)
        );
        let names = self.model.layer_names.0.iter().enumerate();
        let layers = names.map(|(bit, name)| (name.as_str(), Layers::from_bits(1 << bit)));
        assert!(scene.layer_names().eq(layers), "the names of layers");

        self.check_reports();
        self.check_versions();
        self.reach
            .side_tables
            .count(|| self.model.needs_side_tables());
        let (model, render) = (&self.model, &mut self.reach.render);
        render.feed.count(|| self.readers.is_on);
        render
            .any
            .count(|| self.readers.is_on || !model.tracks_bounds || model.is_rendered());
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
        assert_eq!(node.stable_id(), expected.stable_id, "the id of {id:?}");
        assert_eq!(node.authority(), expected.owner, "the owner of {id:?}");
        assert_eq!(state_of(node), expected.state, "the state of {id:?}");
        assert!(
            node.tags().eq(expected.tags.iter().copied()),
            "the tags of {id:?}"
        );
        assert!(
            parts_of(node).eq(expected.parts.iter().copied()),
            "the components of {id:?}"
        );
        let total = self.model.totals.as_ref().and_then(|all| all.get(&id));
        assert_eq!(node.derived(), total, "the total of {id:?}");

        assert_eq!(
            node.skin().map(|skin| skin.joints().len()),
            expected.skin.as_ref().map(Vec::len),
            "the skin of {id:?}"
        );
        let joints = node.skin().into_iter().flat_map(|skin| skin.joints());
        for (joint, bone) in joints.zip(expected.skin.iter().flatten()) {
            let living = Some(joint.node()).filter(|&joint| self.scene.contains(joint));
            assert_eq!(
                living,
                self.model.tree.living_joint(bone),
                "a joint of {id:?}"
            );
        }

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

    /// Goes by the parent, which has been checked. Returns whether that takes anything away.
    fn check_inherited(&self, id: NodeId) -> bool {
        let in_tree = |node: NodeRef| [node.is_visible_in_tree(), node.is_enabled_in_tree()];
        let read = |id| in_tree(self.scene.node(id).unwrap());
        let node = &self.model.tree[id];
        let own = [node.state.visible, node.state.enabled];
        let above = node.place.parent().map_or([true; 2], read);
        let expected = [own[0] && above[0], own[1] && above[1]];
        assert_eq!(read(id), expected, "whether {id:?} is visible and enabled");
        expected != own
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

        let mut by_id = tree[id].children.clone();
        by_id.sort_by_key(|&child| tree[child].stable_id);
        assert_yields(node.children_by_stable_id(), &by_id, "children by id");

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
            tree[id].local.parts.bits(),
            "the parts of {id:?}"
        );
        assert_eq!(node.local_matrix().bits(), tree[id].local.matrix().bits());
        assert_eq!(
            TAGS.map(|tag| node.has_tag(tag)),
            TAGS.map(|tag| tree[id].tags.contains(tag))
        );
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
