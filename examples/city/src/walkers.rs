//! People who walk round the blocks. One clip takes them there, and another swings their limbs.

use std::f32::consts::FRAC_PI_2;

use pleach::AnimatedProperty::{Position, Rotation};
use pleach::Interpolation::{Linear, Step};
use pleach::{AnimationClip, Channel, Error, NodeId, Playback, Quat, Scene};

use crate::BLOCK;

/// From the middle of a block to the pavement that runs round it.
const PAVEMENT: f32 = BLOCK / 2.0 + 0.5;
const METRES_A_SECOND: f32 = 1.4;
/// How far a limb swings either way, in radians.
const SWING: f32 = 0.45;

/// Its nodes are indexes into the city's plan.
pub(crate) struct Walker {
    pub(crate) body: usize,
    pub(crate) arms: [usize; 2],
    pub(crate) legs: [usize; 2],
    /// The share of a lap that it has walked at time zero.
    pub(crate) start: f64,
    /// The speed of its clips.
    pub(crate) pace: f32,
}

/// What all walkers share. Target 0 is the body, and the arms and the legs follow.
pub(crate) struct Clips {
    lap: AnimationClip,
    stride: AnimationClip,
}

impl Clips {
    pub(crate) fn new() -> Result<Self, Error> {
        let corners = [0.0, 1.0, 2.0, 3.0, 4.0];
        let times = corners.map(|corner| corner * 2.0 * PAVEMENT / METRES_A_SECOND);
        let headings =
            corners.map(|corner| Quat::from_axis_angle([0.0, 1.0, 0.0], corner * FRAC_PI_2));
        let places = headings.map(|heading| heading.rotate([PAVEMENT, 0.0, PAVEMENT]).into());
        let lap = [
            Channel::new(0, Position, Linear, times, flat::<3>(&places))?,
            Channel::new(
                0,
                Rotation,
                Step,
                times,
                flat::<4>(&headings.map(Into::into)),
            )?,
        ];

        let swing = |target, reach: f32| {
            let turns = [reach, -reach, reach]
                .map(|angle| Quat::from_axis_angle([1.0, 0.0, 0.0], angle).into());
            Channel::new(
                target,
                Rotation,
                Linear,
                [0.0, 0.55, 1.1],
                flat::<4>(&turns),
            )
        };
        // Each arm goes with the other side's leg.
        let stride = [
            swing(1, SWING)?,
            swing(2, -SWING)?,
            swing(3, -SWING)?,
            swing(4, SWING)?,
        ];
        Ok(Self {
            lap: AnimationClip::new("lap", lap)?,
            stride: AnimationClip::new("stride", stride)?,
        })
    }

    /// `ids` has the handle of each node of the plan.
    pub(crate) fn start(
        &self,
        scene: &mut Scene,
        walker: &Walker,
        ids: &[NodeId],
    ) -> Result<(), Error> {
        let targets = [walker.body]
            .into_iter()
            .chain(walker.arms)
            .chain(walker.legs);
        let mut player = scene.insert_player(ids[walker.body], targets.map(|node| ids[node]))?;
        let time = walker.start * self.lap.duration();
        for (layer, clip) in (0..).zip([&self.lap, &self.stride]) {
            let playback = Playback::new(clip).on_layer(layer).with_speed(walker.pace);
            player.play(playback.starting_at(time))?;
        }
        Ok(())
    }
}

fn flat<const N: usize>(keys: &[[f32; N]]) -> Vec<f32> {
    keys.as_flattened().to_vec()
}
