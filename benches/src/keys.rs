//! The evenly spaced keys that the peers sample, and the same keys as a clip for pleach.

use glam::{Quat, Vec3A};
use pleach::{AnimatedProperty, AnimationClip, Channel, Interpolation};

use crate::subject::VALID;

pub(crate) const KEYS_A_SECOND: f32 = 30.0;

/// A clip with a target for each joint. `poses` go by key, and then by joint.
pub(crate) fn clip_for_pleach<Pose>(
    poses: &[Pose],
    joints: usize,
    position: impl Fn(&Pose) -> Vec3A,
    rotation: impl Fn(&Pose) -> Quat,
) -> AnimationClip {
    let times = Vec::from_iter((0..poses.len() / joints).map(|key| key as f32 / KEYS_A_SECOND));
    let channels = (0..joints).flat_map(|joint| {
        let track = poses[joint..].iter().step_by(joints);
        let positions = Vec::from_iter(track.clone().flat_map(|pose| position(pose).to_array()));
        let rotations = Vec::from_iter(track.flat_map(|pose| rotation(pose).to_array()));
        [
            (AnimatedProperty::Position, positions),
            (AnimatedProperty::Rotation, rotations),
        ]
        .map(|(property, values)| {
            Channel::new(
                joint as u32,
                property,
                Interpolation::Linear,
                &times[..],
                values,
            )
            .expect(VALID)
        })
    });
    AnimationClip::new("", channels).expect(VALID)
}
