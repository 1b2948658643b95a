//! The saved form of a scene's players, and of the clips, masks and rest poses that they share.

use std::sync::Arc;

use super::shared_list::SharedList;
use crate::animation::RestPose;
use crate::gltf::format::{
    INTERPOLATIONS, MORPH_WEIGHTS, PROPERTIES, REPEATS, SavedChannel, SavedClip, SavedFade,
    SavedMotion, SavedPlayback, SavedPlayer, SavedRest, SavedRootJoint, name_of, to_floats,
};
use crate::gltf::json::{Lossless, Uint};
use crate::{AnimatedProperty, AnimationClip, Channel, NodeId, NodeRef, Playback};

type Arrays = SharedList<Vec<Lossless<f32>>>;

impl Arrays {
    fn share(&mut self, numbers: &[f32]) -> Uint {
        let save = || numbers.iter().copied().map(Lossless).collect();
        self.index_of(numbers.as_ptr().addr(), save)
    }
}

/// What the players that have been saved so far refer to.
#[derive(Default)]
pub(super) struct SavedPlayers {
    pub(super) arrays: Arrays,
    pub(super) clips: SharedList<SavedClip>,
    pub(super) rest_poses: SharedList<Vec<SavedRest>>,
}

impl SavedPlayers {
    /// A node's player, if it has one. `index_of` gives a target's index in the file, unless it is dead.
    pub(super) fn save(
        &mut self,
        node: NodeRef<'_>,
        index_of: impl Fn(NodeId) -> Option<Uint>,
    ) -> Option<Box<SavedPlayer>> {
        let (players, slot) = (&node.scene().tables.players, node.id().slot());
        let player = players.get(slot)?;
        let rest = self
            .rest_poses
            .index_of(Arc::as_ptr(&player.rest).addr(), || {
                save_rest_pose(&player.rest, player.targets().len())
            });
        let playbacks = player.playbacks().iter();
        let motion = player.root_motion();
        Some(Box::new(SavedPlayer {
            targets: player.targets().iter().copied().map(index_of).collect(),
            rest,
            playbacks: playbacks.map(|each| self.save_playback(each)).collect(),
            root_joint: player.root_joint().map(|joint| SavedRootJoint {
                target: joint.target.into(),
                up: joint.up.map(to_floats),
                turns: joint.turns,
            }),
            root_motion: SavedMotion {
                position: to_floats(motion.position),
                rotation: to_floats(motion.rotation),
            },
            is_paused: player.is_paused(),
            is_still: players.is_still(slot),
        }))
    }

    fn save_playback(&mut self, playback: &Playback) -> SavedPlayback {
        let clip = playback.clip();
        let save = || save_clip(clip, &mut self.arrays);
        SavedPlayback {
            clip: self.clips.index_of(clip.key(), save),
            clock: Lossless(playback.clock),
            speed: Lossless(playback.speed()),
            weight: Lossless(playback.weight()),
            fade: playback.fade.map(|fade| SavedFade {
                to: Lossless(fade.to),
                seconds_left: Lossless(fade.seconds_left),
            }),
            mask: playback.mask().map(|mask| self.arrays.share(mask)),
            repeat: name_of(playback.repeat(), &REPEATS),
            layer: u32::from(playback.layer()).into(),
            is_stopping: playback.is_stopping(),
        }
    }
}

fn save_clip(clip: &AnimationClip, arrays: &mut Arrays) -> SavedClip {
    let save_channel = |channel: &Channel| {
        let (property, first, count) = match channel.property() {
            AnimatedProperty::MorphWeights { first, count } => (MORPH_WEIGHTS, first, count),
            other => (other, 0, 0),
        };
        SavedChannel {
            target: channel.target().into(),
            property: name_of(property, &PROPERTIES),
            first: u32::from(first).into(),
            count: u32::from(count).into(),
            interpolation: name_of(channel.interpolation(), &INTERPOLATIONS),
            times: arrays.share(channel.times()),
            values: arrays.share(channel.values()),
        }
    };
    SavedClip {
        name: clip.name().to_owned(),
        is_additive: clip.is_additive(),
        channels: clip.channels().iter().map(save_channel).collect(),
    }
}

fn save_rest_pose(rest: &RestPose, targets: usize) -> Vec<SavedRest> {
    let mut saved = Vec::from_iter((0..targets).map(|target| {
        let transform = rest.transform(target);
        SavedRest {
            position: to_floats(transform.position),
            rotation: to_floats(transform.rotation),
            scale: to_floats(transform.scale),
            ..SavedRest::default()
        }
    }));
    for entry in &rest.scalars {
        let target = &mut saved[entry.target as usize];
        match entry.scalar.morph_index() {
            None => target.is_visible = entry.value != 0.0,
            Some(index) => {
                target.morph_weights.resize(index, Lossless(0.0));
                target.morph_weights.push(Lossless(entry.value));
            }
        }
    }
    saved
}
