//! `--copies`: a model tiled on a square grid, under one root.

use anyhow::{Result, ensure};
use pleach::gltf::Importer;
use pleach::{HitMode, Limit, NodeId, Quat, Scene, Transform, Vec3};
use pleach_city::grid;
use sysinfo::System;

use crate::frames::Motion;
use crate::model::{self, Model};
use crate::report::{count, mebibytes};

/// One copy in this many turns.
const TURNING: usize = 10;
/// Room for a node's columns, its matrices, its entry among the names, its records in an upload and
/// its places in the batches and the spatial index.
const BYTES_A_NODE: u64 = 640;

/// The copies that turn on the spot.
pub(crate) struct Turntables {
    /// The node above each copy, and where its middle goes.
    tiles: Vec<(NodeId, Vec3)>,
    /// The middle of the model, in its own space.
    middle: Vec3,
}

impl Turntables {
    fn pose(&self, place: Vec3, radians: f32) -> Transform {
        let turn = Quat::from_axis_angle([0.0, 1.0, 0.0], radians);
        let mut pose = Transform::new([0.0; 3], turn, [1.0; 3]);
        pose.position = place - pose.to_matrix().transform_vector(self.middle);
        pose
    }
}

impl Motion for Turntables {
    fn poses(&self, seconds: f32) -> impl Iterator<Item = (NodeId, Transform)> {
        let tiles = self.tiles.iter();
        tiles.map(move |&(tile, place)| (tile, self.pose(place, seconds)))
    }
}

/// Refuses what cannot fit now, since a system that overcommits would kill the process later.
pub(crate) fn check_room(model: &Model, copies: u32) -> Result<()> {
    let nodes = (model.scene.len() as u64 + 1) * u64::from(copies) + 1;
    let request = format!("--copies {copies} makes {}", count(nodes, "node"));
    let limit = Limit::Nodes.max() as u64;
    ensure!(
        nodes <= limit,
        "{request}, and a scene holds at most {}",
        count(limit, "node")
    );

    let sources = model.scene.nodes().flat_map(|id| model.scene.node(id));
    let names: u64 = sources.map(|node| node.name().len() as u64).sum();
    let needed = names
        .saturating_mul(copies.into())
        .saturating_add(nodes * BYTES_A_NODE);
    if let Some(available) = available_memory() {
        let (need, have) = (mebibytes(needed), mebibytes(available));
        ensure!(
            needed <= available,
            "{request}, which need about {need}, and {have} are available"
        );
    }
    Ok(())
}

fn available_memory() -> Option<u64> {
    let mut system = System::new();
    system.refresh_memory();
    let container = system
        .cgroup_limits()
        .map_or(u64::MAX, |limits| limits.total_memory);
    // Zero means that the platform does not say.
    Some(system.available_memory().min(container)).filter(|&bytes| bytes > 0)
}

pub(crate) fn build(scene: &mut Scene, model: &mut Model, copies: u32) -> Result<Turntables> {
    let bounds = model.scene.update().bounds();
    let middle = bounds.map_or(Vec3::zero(), |aabb| aabb.center());
    // The diagonal leaves a copy room to turn.
    let diagonal = bounds.map_or(0.0, |aabb| aabb.size().x.hypot(aabb.size().z));
    let spacing = if diagonal > 0.0 { diagonal * 1.05 } else { 1.0 };
    let across = f64::from(copies).sqrt().ceil() as usize;
    ensure!(
        (spacing * across as f32).is_finite(),
        "the copies would spread beyond the range of 32-bit floats"
    );

    let mut turntables = Turntables {
        tiles: Vec::new(),
        middle,
    };
    let mut importer = Importer::new(model.document);
    let root = scene.spawn(None)?;
    for (copy, place) in grid(across, spacing).take(copies as usize).enumerate() {
        let (tile, place) = (scene.spawn(Some(root))?, Vec3::from(place));
        scene
            .node_mut(tile)?
            .set_transform(turntables.pose(place, 0.0));
        let imported = model::import(&mut importer, model.scene_index, scene, Some(tile))?;
        // A saved node may ask to be picked by data that it lacks, which would fail the frames' rays.
        for (_, node) in imported.nodes() {
            if scene.node(node)?.hit_mode() != HitMode::default() {
                scene.node_mut(node)?.set_hit_mode(HitMode::default());
            }
        }
        if copy % TURNING == 0 {
            turntables.tiles.push((tile, place));
        }
    }
    Ok(turntables)
}
