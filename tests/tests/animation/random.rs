//! Random crowds, whose rows are shuffled as they play, against the formulas of glTF in f64.

use glam::{DQuat, DVec4};
use pleach::internals::{Tuning, scene_with, validate};
use pleach::{
    AnimatedProperty, AnimationClip, Backend, Channel, Interpolation, NodeId, Playback, Repeat,
    Scene,
};
use rand::{RngCore, SeedableRng};
use rand_pcg::Pcg32;

use AnimatedProperty::{Position, Rotation, Scale};

/// It changes only when the arithmetic is changed on purpose.
const GOLDEN: u64 = 0x482c_15d0_3fd4_b017;
const JOINTS: usize = 11;
const RIGS: usize = 24;
const FRAMES: usize = 40;

/// Uses the generator's raw output, whose values are fixed for good.
struct Random(Pcg32);

impl Random {
    fn below(&mut self, count: usize) -> usize {
        self.0.next_u32() as usize % count
    }

    fn within(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * (self.0.next_u32() >> 8) as f32 / (1 << 24) as f32
    }

    fn times(&mut self) -> Vec<f32> {
        let mut time = 0.0;
        let next = |_| {
            time += self.within(0.05, 0.5);
            time
        };
        (0..6).map(next).collect()
    }

    /// Most channels share their times, as an exporter's do.
    fn clip(&mut self) -> AnimationClip {
        let (shared, mut channels) = (self.times(), Vec::new());
        for target in 0..JOINTS as u32 {
            for property in [Position, Rotation, Scale] {
                let (interpolation, values) = match self.below(10) {
                    0 => continue,
                    1 => (Interpolation::Step, 1),
                    2 => (Interpolation::Cubic, 3),
                    _ => (Interpolation::Linear, 1),
                };
                let times = if self.below(8) == 0 {
                    self.times()
                } else {
                    shared.clone()
                };
                let numbers = Vec::from_iter(
                    (0..times.len() * values * property.width()).map(|_| self.within(-1.0, 1.0)),
                );
                channels
                    .push(Channel::new(target, property, interpolation, times, numbers).unwrap());
            }
        }
        AnimationClip::new("", channels).unwrap()
    }
}

fn sample(channel: &Channel, time: f64) -> DVec4 {
    let (times, width) = (channel.times(), channel.property().width());
    let row = |index: usize| {
        let numbers = &channel.values()[index * width..][..width];
        DVec4::from_array(std::array::from_fn(|lane| {
            numbers.get(lane).map_or(0.0, |&n| n.into())
        }))
    };
    let key = times
        .iter()
        .rposition(|&key| key <= time as f32)
        .unwrap_or(0);
    let next = (key + 1).min(times.len() - 1);
    let interval = f64::from(times[next]) - f64::from(times[key]);
    let t = if next == key {
        0.0
    } else {
        ((time - f64::from(times[key])) / interval).max(0.0)
    };
    let is_rotation = channel.property() == Rotation;
    let value = match channel.interpolation() {
        Interpolation::Step => row(key),
        Interpolation::Linear if is_rotation => DQuat::from_vec4(row(key))
            .slerp(DQuat::from_vec4(row(next)), t)
            .into(),
        Interpolation::Linear => row(key).lerp(row(next), t),
        _ => {
            let (t2, t3) = (t * t, t * t * t);
            (2.0 * t3 - 3.0 * t2 + 1.0) * row(3 * key + 1)
                + interval * (t3 - 2.0 * t2 + t) * row(3 * key + 2)
                + (3.0 * t2 - 2.0 * t3) * row(3 * next + 1)
                + interval * (t3 - t2) * row(3 * next)
        }
    };
    if is_rotation {
        value.normalize()
    } else {
        value
    }
}

/// What some playbacks make of one property of a target whose rest pose is the identity.
fn blend(playbacks: &[Playback], target: usize, property: AnimatedProperty) -> DVec4 {
    let mut value = match property {
        Position => DVec4::ZERO,
        Rotation => DVec4::W,
        _ => DVec4::ONE - DVec4::W,
    };
    let aligned = |value: DVec4, to: DVec4| {
        if property == Rotation && value.dot(to) < 0.0 {
            -value
        } else {
            value
        }
    };
    let finished = |value: DVec4| {
        if property == Rotation {
            value.normalize()
        } else {
            value
        }
    };
    for layer in playbacks.chunk_by(|a, b| a.layer() == b.layer()) {
        let (mut sum, mut total) = (DVec4::ZERO, 0.0);
        for playback in layer {
            let weight =
                f64::from(playback.weight() * playback.mask().map_or(1.0, |mask| mask[target]));
            let is_wanted = |channel: &&Channel| {
                (channel.target() as usize, channel.property()) == (target, property)
            };
            if let Some(channel) = playback.clip().channels().iter().find(is_wanted) {
                (sum, total) = (
                    sum + aligned(sample(channel, playback.time()), sum) * weight,
                    total + weight,
                );
            }
        }
        value = finished(value * (1.0 - total).max(0.0) + aligned(sum, value) / total.max(1.0));
    }
    value
}

fn check(scene: &Scene, root: NodeId) {
    let player = scene.player(root).unwrap();
    for (target, &joint) in player.targets().iter().enumerate() {
        let pose = scene.node(joint).unwrap().transform();
        let padded = |vector: pleach::Vec3| [vector.x, vector.y, vector.z, 0.0];
        for (property, found) in [
            (Position, padded(pose.position)),
            (Rotation, pose.rotation.into()),
            (Scale, padded(pose.scale)),
        ] {
            let (found, right) = (
                DVec4::from_array(found.map(f64::from)),
                blend(player.playbacks(), target, property),
            );
            let error = found.distance(right).min(if property == Rotation {
                found.distance(-right)
            } else {
                1.0
            });
            assert!(
                error < 5e-5,
                "{property:?} of {target}: {found} should be {right}"
            );
        }
    }
}

/// Plays a crowd, checks each frame, and returns a hash of every pose.
fn play(seed: u64, tuning: Tuning, backend: Backend) -> u64 {
    let (mut random, mut scene) = (Random(Pcg32::seed_from_u64(seed)), scene_with(tuning));
    scene.set_backend(backend).unwrap();
    let clips = [(); 4].map(|()| random.clip());
    let (mut roots, mut joints, mut clutter) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..RIGS {
        let root = scene.spawn(None).unwrap();
        let own = [(); JOINTS].map(|()| scene.spawn(Some(root)).unwrap());
        scene
            .insert_player(root, own)
            .unwrap()
            .play(&clips[0])
            .unwrap();
        roots.push(root);
        joints.extend(own);
    }
    let mut hash = 0u64;
    for _ in 0..FRAMES {
        for _ in 0..4 {
            let repeat = [Repeat::Once, Repeat::Loop, Repeat::PingPong][random.below(3)];
            let mut playback = Playback::new(&clips[random.below(4)])
                .with_repeat(repeat)
                .with_speed(random.within(-2.0, 2.0));
            if random.below(3) == 0 {
                let mask = [(); JOINTS].map(|()| random.within(-0.5, 1.0).max(0.0));
                playback = playback
                    .on_layer(1)
                    .with_weight(random.within(0.0, 2.0))
                    .with_mask(mask);
            }
            let mut player = scene.player_mut(roots[random.below(RIGS)]).unwrap();
            player.set_paused(random.below(8) == 0);
            player
                .cross_fade(playback, random.within(-0.2, 1.0).max(0.0))
                .unwrap();
        }
        let (joint, root) = (
            joints[random.below(joints.len())],
            roots[random.below(RIGS)],
        );
        match random.below(8) {
            0 | 1 => clutter.extend((0..70).map(|_| scene.spawn(Some(joint)).unwrap())),
            2 => clutter
                .drain(..)
                .for_each(|node| scene.despawn(node).unwrap()),
            3 | 4 => scene.set_parent(joint, Some(root)).unwrap(),
            5 => scene.restore(&scene.snapshot()).unwrap(),
            6 => scene.shrink_to_fit(),
            _ => _ = scene.update_subtree(root).unwrap(),
        }
        if random.below(2) == 0 {
            scene.update();
        }
        scene.animate(random.within(0.0, 0.3)).unwrap();
        validate(&scene).unwrap();
        roots.iter().for_each(|&root| check(&scene, root));
        for &joint in &joints {
            for number in scene.node(joint).unwrap().local_matrix().to_cols_array() {
                hash = (hash ^ u64::from(number.to_bits())).wrapping_mul(0x100_0000_01b3);
            }
        }
    }
    hash
}

#[test]
fn poses_follow_the_formulas_with_the_same_bits_on_every_back_end_and_however_work_is_shared() {
    let tiny = Tuning {
        page_rows: 5,
        branch_width: 4,
        task_rows: 1,
        ..Tuning::default()
    };
    for seed in 0..6 {
        let hash = play(seed, Tuning::default(), Backend::best());
        assert_eq!(play(seed, tiny, Backend::best()), hash);
        assert_eq!(
            play(
                seed,
                Tuning {
                    task_rows: 8,
                    ..Tuning::default()
                },
                Backend::Portable
            ),
            hash
        );
        assert!(seed > 0 || hash == GOLDEN, "{hash:#x}");
    }
}
