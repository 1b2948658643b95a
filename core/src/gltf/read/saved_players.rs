//! Checks and decodes the players of a saved scene, and the clips, masks and rest poses that they share.

use std::mem;
use std::sync::Arc;

use hashbrown::HashSet;

use crate::animation::{Fade, RestPose};
use crate::gltf::error::{Error, Fault};
use crate::gltf::format::{
    EXTENSION, INTERPOLATIONS, REPEATS, SavedClip, SavedPlayback, SavedPlayer, SavedRest,
    SavedScene, from_floats, named,
};
use crate::gltf::json::Uint;
use crate::{AnimationClip, Channel, NodeId, Playback, Player, RootJoint, Transform};

/// A player whose targets are all dead. An import gives them handles once all nodes are spawned.
pub(crate) struct PendingPlayer {
    pub(crate) player: Player,
    /// Each target's node, as an index in the file. `None` for one that was dead when it was saved.
    pub(crate) targets: Box<[Option<Uint>]>,
    /// Whether it had shown all that it had to, and so is not to write its pose again.
    pub(crate) is_still: bool,
}

/// Decodes players, from the parts that they share.
pub(super) struct PlayerDecoder<'a> {
    saved: &'a SavedScene,
    arrays: Vec<Arc<[f32]>>,
    /// By array, whether it has passed as a mask. Many playbacks may share a long one.
    is_checked_mask: Vec<bool>,
    clips: Vec<AnimationClip>,
    rest_poses: Vec<Arc<RestPose>>,
}

impl<'a> PlayerDecoder<'a> {
    pub(super) fn new(saved: &'a SavedScene) -> Result<Self, Error> {
        let arrays = saved.arrays.iter();
        let arrays = Vec::from_iter(arrays.map(|all| all.iter().map(|number| number.0).collect()));
        let clips = saved.clips.iter().enumerate().map(|(index, clip)| {
            let place = format_args!("extensions.{EXTENSION}.clips[{index}]");
            decode_clip(clip, &arrays).map_err(|cause| Error::invalid(place, cause))
        });
        let rest_poses = saved.rest_poses.iter().map(|all| decode_rest_pose(all));
        Ok(Self {
            saved,
            clips: clips.collect::<Result<_, _>>()?,
            is_checked_mask: vec![false; arrays.len()],
            arrays,
            rest_poses: rest_poses.map(Arc::new).collect(),
        })
    }

    pub(super) fn decode(
        &mut self,
        saved: &SavedPlayer,
        node_count: usize,
    ) -> Result<PendingPlayer, Fault> {
        let (count, mut seen) = (saved.targets.len(), HashSet::new());
        for node in saved.targets.iter().flatten().map(|node| node.get()) {
            if node >= node_count || !seen.insert(node) {
                return Err(format!("nodes[{node}] does not exist, or is a target twice").into());
            }
        }
        if self.saved.rest_poses.get(saved.rest.get()).map(Vec::len) != Some(count) {
            return Err("it names no rest pose with as many targets".into());
        }
        let rest = Arc::clone(&self.rest_poses[saved.rest.get()]);
        let mut player = Player::new(vec![NodeId::DEAD; count].into(), rest);
        for playback in &saved.playbacks {
            let playback = self.decode_playback(playback, count)?;
            if !player.would_be_last(&playback) {
                return Err("its playbacks are not in the order of their layers".into());
            }
            player.insert(playback);
        }
        if let Some(joint) = &saved.root_joint {
            let joint = RootJoint {
                target: joint.target.into(),
                up: joint.up.map(from_floats),
                turns: joint.turns,
            };
            player.root_joint = Some(Box::new(joint.checked(count)?));
        }
        let motion = &saved.root_motion;
        player.restore_root_motion(from_floats(motion.position), from_floats(motion.rotation));
        player.is_paused = saved.is_paused;
        if saved.is_still && !player.is_still() {
            return Err("it is marked as still, and is playing".into());
        }
        Ok(PendingPlayer {
            player,
            targets: saved.targets.as_slice().into(),
            is_still: saved.is_still,
        })
    }

    fn decode_playback(
        &mut self,
        saved: &SavedPlayback,
        targets: usize,
    ) -> Result<Playback, Fault> {
        let clip = self.clips.get(saved.clip.get());
        let mask = saved.mask.map(|index| array(&self.arrays, index));
        let mask = mask.transpose()?;
        let is_checked = |index: Uint| mem::replace(&mut self.is_checked_mask[index.get()], true);
        let has_checked_mask = saved.mask.is_some_and(is_checked);
        let playback = Playback {
            clip: clip.ok_or("one of its clips does not exist")?.clone(),
            clock: saved.clock.0,
            speed: saved.speed.0,
            weight: saved.weight.0,
            fade: saved.fade.as_ref().map(|fade| Fade {
                to: fade.to.0,
                seconds_left: fade.seconds_left.0,
            }),
            mask: mask.clone().filter(|_| !has_checked_mask),
            repeat: named(&saved.repeat, &REPEATS).ok_or("there is no such way to repeat")?,
            layer: u8::try_from(saved.layer.get()).map_err(|_| "a layer is beyond 255")?,
            is_stopping: saved.is_stopping,
        };
        Ok(Playback {
            mask,
            ..playback.checked(targets)?
        })
    }
}

fn array(arrays: &[Arc<[f32]>], index: Uint) -> Result<Arc<[f32]>, Fault> {
    let absent = || format!("arrays[{}] does not exist", index.get());
    Ok(Arc::clone(arrays.get(index.get()).ok_or_else(absent)?))
}

fn decode_clip(saved: &SavedClip, arrays: &[Arc<[f32]>]) -> Result<AnimationClip, Fault> {
    let mut channels = Vec::with_capacity(saved.channels.len());
    for channel in &saved.channels {
        let interpolation = named(&channel.interpolation, &INTERPOLATIONS);
        channels.push(Channel::new(
            channel.target.into(),
            channel.property().ok_or("there is no such property")?,
            interpolation.ok_or("there is no such interpolation")?,
            array(arrays, channel.times)?,
            array(arrays, channel.values)?,
        )?);
    }
    let name = saved.name.clone();
    Ok(AnimationClip::checked(name, channels, saved.is_additive)?)
}

fn decode_rest_pose(saved: &[SavedRest]) -> RestPose {
    let mut rest = RestPose::with_room(saved.len());
    for target in saved {
        let transform = Transform {
            position: from_floats(target.position),
            rotation: from_floats(target.rotation),
            scale: from_floats(target.scale),
        };
        let weights = Vec::from_iter(target.morph_weights.iter().map(|weight| weight.0));
        rest.push(transform, target.is_visible, &weights);
    }
    rest
}
