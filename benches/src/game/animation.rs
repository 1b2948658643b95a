//! The game's clips, and `plain`'s sampler.

use std::f32::consts::TAU;

use glam::{Affine3A, Quat, Vec3, Vec3A};
use pleach::{AnimationClip, Transform};
use rand::Rng;

use crate::Random;
use crate::keys::{KEYS_A_SECOND, clip_for_pleach};

/// A place and a rotation in a parent's space.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Pose {
    pub(super) position: Vec3A,
    pub(super) rotation: Quat,
}

impl Pose {
    /// At `position`, and turned about the vertical.
    pub(super) fn new(position: impl Into<Vec3A>, yaw: f32) -> Self {
        Self {
            position: position.into(),
            rotation: Quat::from_rotation_y(yaw),
        }
    }

    #[inline]
    pub(super) fn forward(&self) -> Vec3A {
        self.rotation * Vec3A::NEG_Z
    }

    #[inline]
    pub(super) fn matrix(&self) -> Affine3A {
        Affine3A::from_rotation_translation(self.rotation, self.position.into())
    }

    #[inline]
    pub(super) fn transform(&self, scale: Vec3) -> Transform {
        Transform::new(self.position, self.rotation, scale)
    }

    #[inline]
    fn lerp(&self, other: &Self, share: f32) -> Self {
        Self {
            position: self.position.lerp(other.position, share),
            rotation: self.rotation.lerp(other.rotation, share),
        }
    }
}

/// A looping clip with evenly spaced keys, each of which has every joint's position and rotation.
pub(super) struct Clip {
    joints: usize,
    /// Key after key. The last repeats the first.
    poses: Vec<Pose>,
}

impl Clip {
    /// One to three seconds in which each joint swings and bobs about its pose at rest.
    pub(super) fn generate(rest: &[Pose], random: &mut Random) -> Self {
        let intervals = random.random_range(30..=90);
        let mut poses = rest.repeat(intervals + 1);
        for joint in 0..rest.len() {
            let axis = (Vec3::from_array(random.random()) - 0.5).normalize();
            let (swing, phase) = (random.random_range(0.05..0.3), random.random::<f32>());
            let track = poses[joint..].iter_mut().step_by(rest.len());
            for (key, pose) in track.enumerate() {
                let wave = (TAU * (phase + (key % intervals) as f32 / intervals as f32)).sin();
                pose.rotation *= Quat::from_axis_angle(axis, swing * wave);
                pose.position.y += 0.01 * wave;
            }
        }
        Self {
            joints: rest.len(),
            poses,
        }
    }

    /// In seconds.
    pub(super) fn duration(&self) -> f32 {
        self.intervals() as f32 / KEYS_A_SECOND
    }

    /// The same keys for pleach, with a target for each joint.
    pub(super) fn for_pleach(&self) -> AnimationClip {
        clip_for_pleach(
            &self.poses,
            self.joints,
            |pose| pose.position,
            |pose| pose.rotation,
        )
    }

    fn intervals(&self) -> usize {
        self.poses.len() / self.joints - 1
    }

    /// Each joint's pose at a time within the clip.
    #[inline]
    fn sample(&self, seconds: f32) -> impl Iterator<Item = Pose> {
        let keys = seconds * KEYS_A_SECOND;
        let key = (keys as usize).min(self.intervals() - 1);
        let share = keys - key as f32;
        let (before, after) = self.poses[key * self.joints..].split_at(self.joints);
        let pairs = before.iter().zip(after);
        pairs.map(move |(before, after)| before.lerp(after, share))
    }
}

/// A moment of one of a rig's clips.
#[derive(Clone, Copy, Debug)]
pub(super) struct Playback {
    pub(super) clip: usize,
    pub(super) seconds: f32,
}

/// The clip that a character is leaving.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fade {
    pub(super) from: Playback,
    /// Its share of the pose.
    pub(super) weight: f32,
    /// How long it takes to lose that, in seconds.
    pub(super) seconds_left: f32,
    /// Whether it has begun in this frame.
    pub(super) is_new: bool,
}

/// What a character plays in one frame.
#[derive(Clone, Copy, Debug)]
pub(super) struct Animation {
    pub(super) playing: Playback,
    pub(super) fade: Option<Fade>,
}

impl Animation {
    /// Replaces `poses` with each joint's.
    #[inline]
    pub(super) fn sample(&self, clips: &[Clip], poses: &mut Vec<Pose>) {
        let sample = |playback: Playback| clips[playback.clip].sample(playback.seconds);
        poses.clear();
        poses.extend(sample(self.playing));
        if let Some(fade) = self.fade {
            for (pose, old) in poses.iter_mut().zip(sample(fade.from)) {
                *pose = pose.lerp(&old, fade.weight);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pose_lies_between_its_keys_and_between_its_clips() {
        let clips = [[0.0, 4.0, 0.0], [10.0, 30.0, 10.0]].map(|heights| Clip {
            joints: 1,
            poses: heights.map(|y| Pose::new([0.0, y, 0.0], 0.0)).into(),
        });
        let at = |clip, keys: f32| Playback {
            clip,
            seconds: keys / KEYS_A_SECOND,
        };
        let fade = Fade {
            from: at(1, 1.5),
            weight: 0.5,
            seconds_left: 1.0,
            is_new: false,
        };
        let mut poses = Vec::new();
        for (playing, fade, height) in [
            (at(0, 0.25), None, 1.0),
            (at(0, 2.0), None, 0.0),
            (at(0, 1.0), Some(fade), 12.0),
        ] {
            Animation { playing, fade }.sample(&clips, &mut poses);
            assert!((poses[0].position.y - height).abs() < 1e-4, "{poses:?}");
        }
    }
}
