//! One clip on every rig, each at its own phase: sampling and the update, beside plain arrays.

use anyhow::{Result, ensure};
use glam::{Affine3A, Mat4, Quat, Vec3, Vec3A};
use pleach::{AnimationClip, Playback};
use rand::Rng;
use rayon::prelude::*;

use super::bench::Bench;
use super::row::Row;
use super::stage::Stage;
use crate::Node;
use crate::boxes::{Bounds, Geometry};
use crate::keys::{KEYS_A_SECOND, clip_for_pleach};
use crate::meter::timed;
use crate::scenes::BOX;
use crate::subject::VALID;

/// The clip lasts two seconds, and its last key repeats its first.
const INTERVALS: usize = 60;
const FRAME_SECONDS: f32 = 1.0 / 64.0;

/// Enough work to be worth a task, and few enough that the threads finish together.
const RIGS_A_TASK: usize = 64;

#[derive(Clone, Copy)]
struct Key {
    position: Vec3A,
    rotation: Quat,
}

/// The peer. One pass takes each rig from the keys to its world matrices and boxes, and stores no local pose.
struct Plain {
    /// Of the joints, which follow their rig's root. The root has the index 0.
    parents: Vec<usize>,
    /// By key, and then by joint.
    keys: Vec<Key>,
    /// By rig.
    clocks: Vec<f32>,
    /// By node.
    scales: Vec<Vec3>,
    worlds: Vec<Affine3A>,
    boxes: Vec<Bounds>,
}

impl Plain {
    /// `nodes` are whole rigs of this size.
    fn new(nodes: &[Node], size: usize) -> Self {
        let random = &mut crate::seeded("clips");
        let rests = nodes[1..size].iter().map(|node| Key {
            position: Vec3A::from_array(node.transform.position.into()),
            rotation: Quat::from_array(node.transform.rotation.into()),
        });
        let swings = Vec::from_iter(
            rests.map(|rest| (rest, (Vec3::from_array(random.random()) - 0.5).normalize())),
        );
        let keys = (0..=INTERVALS).flat_map(|key| {
            let wave = (std::f32::consts::TAU * (key % INTERVALS) as f32 / INTERVALS as f32).sin();
            swings.iter().map(move |&(rest, axis)| Key {
                position: rest.position + 0.01 * wave,
                rotation: rest.rotation * Quat::from_axis_angle(axis, 0.3 * wave),
            })
        });
        let matrix = |node: &Node| {
            Affine3A::from_mat4(Mat4::from_cols_array(&node.transform.to_matrix().into()))
        };
        Self {
            parents: nodes[1..size].iter().flat_map(|node| node.parent).collect(),
            keys: keys.collect(),
            // Multiples of the step, so that f32 keeps them exactly.
            clocks: nodes
                .chunks(size)
                .map(|_| f32::from(random.random_range(0..128u8)) * FRAME_SECONDS)
                .collect(),
            scales: nodes
                .iter()
                .map(|node| Vec3::from_array(node.transform.scale.into()))
                .collect(),
            worlds: nodes.iter().map(matrix).collect(),
            boxes: vec![Bounds::EMPTY; nodes.len()],
        }
    }

    fn clip_for_pleach(&self) -> AnimationClip {
        clip_for_pleach(
            &self.keys,
            self.parents.len(),
            |key| key.position,
            |key| key.rotation,
        )
    }

    fn step(&mut self) {
        let (parents, keys) = (&self.parents, &self.keys);
        let (joints, size) = (parents.len(), parents.len() + 1);
        let geometry = Geometry {
            center: Vec3A::ZERO,
            half_size: Vec3A::splat(BOX),
        };
        let rigs = (
            &mut self.clocks,
            self.scales.par_chunks(size),
            self.worlds.par_chunks_mut(size),
            self.boxes.par_chunks_mut(size),
        );
        rigs.into_par_iter().with_min_len(RIGS_A_TASK).for_each(
            |(clock, scales, worlds, boxes)| {
                *clock = (*clock + FRAME_SECONDS) % (INTERVALS as f32 / KEYS_A_SECOND);
                let place = *clock * KEYS_A_SECOND;
                let (before, after) = keys[place as usize * joints..].split_at(joints);
                for (joint, ((before, after), &parent)) in
                    (1..).zip(before.iter().zip(after).zip(parents))
                {
                    let rotation = before.rotation.lerp(after.rotation, place.fract());
                    let position = before.position.lerp(after.position, place.fract());
                    worlds[joint] = worlds[parent]
                        * Affine3A::from_scale_rotation_translation(
                            scales[joint],
                            rotation,
                            position.into(),
                        );
                    boxes[joint] = geometry.transformed(&worlds[joint]);
                }
            },
        );
    }
}

#[derive(Clone, Copy)]
enum Side {
    Plain,
    Pleach,
}

pub(super) fn one_clip(bench: &Bench<'_>) -> Result<()> {
    let mut stage = Stage::new(bench);
    let size = stage.model.subtree_sizes()[0];
    // The last rig may be cut short, and stays at rest.
    let nodes = &stage.handles[..stage.handles.len() / size * size];
    let mut plain = Plain::new(&stage.model.nodes()[..nodes.len()], size);
    let (scene, clip) = (&mut stage.pleach.scene, plain.clip_for_pleach());
    for (rig, &clock) in nodes.chunks(size).zip(&plain.clocks) {
        scene
            .insert_player(rig[0], rig[1..].iter().copied())?
            .play(Playback::new(&clip).starting_at(clock))?;
    }

    let mut sampling = Vec::new();
    let [base, time] = bench.race(&mut [Side::Plain, Side::Pleach], |side, _| {
        Ok(match side {
            Side::Plain => timed(&mut || plain.step()),
            Side::Pleach => {
                sampling.push(timed(&mut || scene.animate(FRAME_SECONDS).expect(VALID)));
                sampling[sampling.len() - 1] + timed(&mut || _ = scene.update())
            }
        })
    })?;

    for (index, &node) in nodes
        .iter()
        .enumerate()
        .filter(|(index, _)| index % size != 0)
    {
        let (node, right) = (scene.node(node)?, plain.boxes[index]);
        let world = Mat4::from_cols_array(&node.world_matrix().into());
        let is_near = |found: pleach::Vec3, right: Vec3A| {
            right.abs_diff_eq(Vec3A::from_array(found.into()), 0.01)
        };
        let has_box = node
            .own_world_bounds()
            .is_some_and(|own| is_near(own.min, right.min) && is_near(own.max, right.max));
        ensure!(
            has_box && world.abs_diff_eq(plain.worlds[index].into(), 0.01),
            "node {index} is posed otherwise"
        );
    }
    let row = Row::new(format!("one-clip {}", plain.clocks.len()), time);
    bench.report(row.spent_on(nodes.len()).over("plain", base));
    bench.report(Row::new("  animate", crate::meter::median(&mut sampling)).spent_on(nodes.len()));
    Ok(())
}
