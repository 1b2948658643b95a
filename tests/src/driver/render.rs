//! Operations on what only a renderer sets: culling flags, pick data, motion and skins.

use pleach::{Joint, NodeId, Scene, Skin};

use super::subject::Subject;
use crate::input::{Dice, Seed};
use crate::model::{Bone, Moves, Place};

impl Subject {
    /// Writes the render state of many nodes, and at times what the geometries are picked by.
    pub(super) fn set_render_state(&mut self, count: u8, seed: Seed) {
        let mut dice = self.dice(seed);
        if count < 40 {
            self.scene.clear_occlusion();
            for node in self.model.tree.nodes.values_mut() {
                node.state.occluded = false;
            }
            return;
        }
        if !dice.one_in(4) {
            self.set_surfaces(&mut self.dice(dice.seed()));
        }
        for id in self.batch(count / 6, seed, |id, _| id) {
            self.set_render_attribute(id, dice.below(8), &mut dice);
        }
        // One kind on a run of nodes, as it takes nine clips in view to run out of stencil bits.
        if !dice.one_in(4) {
            let kind = dice.choose(&[0, 1, 2, 2, 2, 2, 4]);
            for id in Vec::from_iter(self.order.iter().copied().take(count.into())) {
                self.set_render_attribute(id, kind, &mut dice);
            }
        }
    }

    pub(super) fn track_bounds(&mut self, track: bool) {
        if track != self.model.tracks_bounds {
            self.readers.note_unversioned_change();
        }
        self.scene.track_bounds(track);
        self.model.tracks_bounds = track;
    }

    pub(super) fn track_motion(&mut self, track: bool) {
        if track != self.model.past.is_some() {
            self.readers.note_unversioned_change();
        }
        self.scene.track_motion(track);
        self.model.track_motion(track);
    }

    pub(super) fn end_frame(&mut self) {
        self.scene.end_frame();
        self.model.end_frame();
        if self.model.past.is_some() {
            self.readers.note_unversioned_change();
            self.is_half_updated = false;
        }
    }

    pub(super) fn teleport(&mut self, id: NodeId) {
        let expected = self.model.teleport(id);
        self.write(id, expected, |node| _ = node.teleport());
        self.readers.note_unversioned_change();
    }

    /// Joints anywhere, or among the mesh's relatives, so that a clone takes some along.
    fn some_bones(&self, mesh: NodeId, dice: &mut Dice) -> Vec<Bone> {
        let tree = &self.model.tree;
        let mut relatives = Vec::new();
        if tree.contains(mesh) && dice.one_in(2) {
            relatives = tree.walk(&[tree[mesh].place.parent().unwrap_or(mesh)]);
        }
        let count = match dice.one_in(32) {
            true => 66,
            false => dice.choose(&[0, 1, 1, 2, 3, 4, 9]),
        };
        let picks = dice.picks(count);
        let bone = |pick| Bone {
            node: Some(match relatives.is_empty() || dice.one_in(4) {
                true => self.node(pick),
                false => dice.choose(&relatives),
            }),
            inverse_bind: dice.calm().matrix(),
            moves: match dice.below(count.max(4)) {
                0 => Moves::Within(dice.calm().bounds()),
                1 => Moves::Nothing,
                2 => Moves::Within(dice.sound_bounds()),
                _ => Moves::Any,
            },
        };
        picks.into_iter().map(bone).collect()
    }

    /// Gives a few nodes a skin or takes it away. Some share all of the joints of the one before.
    pub(super) fn set_skins(&mut self, count: u8, seed: Seed) {
        let (mut dice, mut last) = (self.dice(seed), None);
        let mut meshes = self.batch(1 + count / 40, seed, |id, _| id);
        let is_skinned = |id: &&NodeId| self.model.tree[**id].skin.is_some();
        meshes.extend(self.order.iter().filter(is_skinned).nth(dice.below(4)));
        for mesh in meshes {
            if last.is_none() || !dice.one_in(3) {
                let bones = self.some_bones(mesh, &mut dice);
                last = Some((Skin::new(bones.iter().map(joint_of)), bones));
            }
            let (skin, bones) = last.clone().filter(|_| !dice.one_in(6)).unzip();
            let expected = self.model.set_skin(mesh, bones);
            let call = |scene: &mut Scene| scene.node_mut(mesh)?.set_skin(skin).map(drop);
            self.expect(call, expected);
        }
        let joint = last.and_then(|(_, bones)| bones.first()?.node);
        if let Some(joint) = joint.filter(|_| !dice.one_in(3)) {
            self.take_away(joint, &mut dice);
        }
    }

    /// Detaches a node, or despawns it and has another take its slot.
    pub(super) fn take_away(&mut self, id: NodeId, dice: &mut Dice) {
        if dice.one_in(3) {
            let expected = self.model.set_place(id, Place::Detached);
            return self.expect_same(|scene| scene.detach(id), expected);
        }
        let expected = self.model.despawn(id);
        self.expect_same(|scene| scene.despawn(id), expected);
        self.spawn(None);
    }
}

fn joint_of(bone: &Bone) -> Joint {
    let joint = Joint::new(bone.node.unwrap()).with_inverse_bind(bone.inverse_bind);
    match bone.moves {
        Moves::Any => joint,
        Moves::Within(bounds) => joint.with_bounds(Some(bounds)),
        Moves::Nothing => joint.with_bounds(None),
    }
}
