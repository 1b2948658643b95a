//! The checks of attributes and data that follow every operation.

use pleach::{Error, Layers, NodeId, NodeRef};

use super::attributes::state_of;
use super::components::parts_of;
use super::data::TAGS;
use super::subject::Subject;

impl Subject {
    pub(super) fn check_state(&mut self) {
        for &id in &self.order {
            self.check_attributes(id);
            self.check_skin(id);
            self.check_player(id);
            self.check_level_group(id);
            self.reach.inherited += usize::from(self.check_inherited_flags(id));
        }
        let (scene, tree) = (&self.scene, &self.model.tree);
        for &id in tree.geometries.keys() {
            let (key, levels) = (scene.geometry_batch_key(id), scene.geometry_levels(id));
            assert_eq!(key, Ok(tree.batch_key_of(id)), "the key of {id:?}");
            assert_eq!(
                Vec::from_iter(levels.unwrap()),
                tree.levels_of(id),
                "the levels of {id:?}"
            );
        }
        if let Some(id) = self.sampled_node() {
            let node = scene.node(id).unwrap();
            assert_eq!(
                TAGS.map(|tag| node.has_tag(tag)),
                TAGS.map(|tag| tree[id].tags.contains(tag))
            );
        }
        assert_eq!(
            scene.next_stable_id().0,
            self.model.next_id,
            "the next stable id"
        );
        let names = self.model.layer_names.0.iter().enumerate();
        let layers = names.map(|(bit, name)| (name.as_str(), Layers::from_bits(1 << bit)));
        assert!(scene.layer_names().eq(layers), "the names of layers");
    }

    fn check_attributes(&self, id: NodeId) {
        let (node, expected) = (self.scene.node(id).unwrap(), &self.model.tree[id]);
        assert_eq!(node.name(), expected.name, "the name of {id:?}");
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
        let weights = [node.morph_weights(), &expected.morph_weights];
        let [found, right] = weights.map(bytemuck::cast_slice::<f32, u32>);
        assert_eq!(found, right, "the morph weights of {id:?}");
        let total = self.model.totals.as_ref().and_then(|all| all.get(&id));
        assert_eq!(node.derived(), total, "the total of {id:?}");
    }

    fn check_skin(&self, id: NodeId) {
        let (node, expected) = (self.scene.node(id).unwrap(), &self.model.tree[id]);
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
    }

    fn check_player(&self, id: NodeId) {
        let Some(expected) = &self.model.tree[id].player else {
            return assert_eq!(self.scene.player(id).err(), Some(Error::NoPlayer(id)));
        };
        let player = self.scene.player(id).unwrap();
        assert_eq!(player.targets(), expected.targets, "the targets of {id:?}");
        assert_eq!(
            player.is_paused(),
            expected.is_paused,
            "whether {id:?} is paused"
        );
        let found = player.playbacks().iter().filter(|each| !each.is_stopping());
        let found = found.map(|each| (each.layer(), each.time(), each.is_finished()));
        let right =
            (expected.playing.iter()).map(|each| (each.layer, each.time(), each.is_finished()));
        assert_eq!(
            Vec::from_iter(found),
            Vec::from_iter(right),
            "the clocks of {id:?}"
        );
    }

    fn check_level_group(&self, id: NodeId) {
        let (found, expected) = (
            self.scene.node(id).unwrap().level_group(),
            &self.model.tree[id].group,
        );
        assert_eq!(
            found.map(|group| (group.levels(), group.sphere())),
            (expected.as_ref()).map(|group| (&group.levels[..], Some(group.sphere))),
            "the group of {id:?}"
        );
    }

    /// Trusts the parent's inherited flags, since parents are checked before their children.
    /// Returns whether an ancestor alone hides or disables the node.
    fn check_inherited_flags(&self, id: NodeId) -> bool {
        let in_tree = |node: NodeRef| [node.is_visible_in_tree(), node.is_enabled_in_tree()];
        let read = |id| in_tree(self.scene.node(id).unwrap());
        let node = &self.model.tree[id];
        let own = [node.state.visible, node.state.enabled];
        let above = node.place.parent().map_or([true; 2], read);
        let expected = [own[0] && above[0], own[1] && above[1]];
        assert_eq!(read(id), expected, "whether {id:?} is visible and enabled");
        expected != own
    }
}
