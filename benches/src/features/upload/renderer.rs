//! pleach's side: a scene, and a renderer that keeps its world and previous matrices.

use std::time::Duration;

use anyhow::{Result, ensure};
use pleach::{
    Aabb, Affine, Backend, FeedCursor, Frame, GpuRecord, NewNode, NodeId, Patch, PreviousMatrix,
    Scene, Vec3,
};
use rand::seq::SliceRandom;

use super::Assets;
use super::script::{Move, Writes};
use crate::meter::timed;

/// How the matrices leave the scene.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Route {
    /// They do not. The scene has no cursor and tracks no motion.
    Bare,
    /// `upload`, written in place.
    BySlot,
    /// `upload`, packed.
    Packed,
    /// The same, but the GPU copies the world matrices over the previous ones, and gets only the rest.
    Copied,
    /// `feed`, and `write_records` of its slots.
    Lists,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Slots {
    Fresh,
    /// In no relation to the tree, as long churn leaves them.
    Shuffled,
}

/// How long the stages of one frame took.
#[derive(Clone, Copy)]
pub(super) struct FrameTimes {
    pub(super) writes: Duration,
    pub(super) update: Duration,
    pub(super) upload: Duration,
    pub(super) end_frame: Duration,
}

/// A buffer by slot, and the staging memory that fills it.
struct Buffer<R> {
    by_slot: Vec<R>,
    slots: Vec<u32>,
    staged: Vec<R>,
    /// How much of the staging memory the last frame filled.
    len: usize,
}

impl<R: GpuRecord> Buffer<R> {
    fn of(frame: Frame<'_>) -> Self {
        let by_slot: Vec<R> = frame.records(0..frame.scene().gpu_slot_count()).collect();
        Self {
            slots: vec![0; by_slot.len()],
            staged: by_slot.clone(),
            by_slot,
            len: 0,
        }
    }

    fn upload(&mut self, patch: Patch<'_, R>, route: Route) -> Result<()> {
        if route == Route::BySlot {
            return Ok(patch.write(&mut self.by_slot)?);
        }
        self.len = patch.len();
        Ok(patch.pack(&mut self.slots, &mut self.staged)?)
    }

    fn stage(&mut self, frame: Frame<'_>, slots: &[u32]) -> Result<()> {
        self.len = slots.len();
        self.slots[..self.len].copy_from_slice(slots);
        Ok(frame.write_records(slots, &mut self.staged[..self.len])?)
    }

    /// Does the GPU's part.
    fn scatter(&mut self) {
        for (&slot, &record) in self.slots.iter().zip(&self.staged).take(self.len) {
            self.by_slot[slot as usize] = record;
        }
    }
}

pub(super) struct Renderer {
    pub(super) route: Route,
    pub(super) scene: Scene,
    /// By index in the model.
    pub(super) handles: Vec<NodeId>,
    cursor: FeedCursor,
    worlds: Buffer<Affine>,
    previous: Buffer<PreviousMatrix>,
    /// Whether the last frame told the GPU to copy `worlds` over `previous`.
    is_copy_due: bool,
}

impl Renderer {
    pub(super) fn new(
        assets: &Assets,
        backend: Backend,
        route: Route,
        slots: Slots,
    ) -> Result<Self> {
        let (mut scene, nodes) = (Scene::new(), assets.model.nodes());
        scene.set_backend(backend)?;
        if slots == Slots::Shuffled {
            let mut passing = scene.spawn_forest(None, &vec![NewNode::new(); nodes.len()])?;
            passing.shuffle(&mut crate::seeded("slots"));
            scene.despawn_tree_batch(&passing)?;
        }
        let add = |&half: &[f32; 3]| scene.add_geometry(Aabb::new(half.map(|n| -n), half));
        let geometries = assets
            .half_sizes
            .iter()
            .map(add)
            .collect::<Result<Vec<_>, _>>()?;
        let described = nodes
            .iter()
            .zip(&assets.geometries)
            .map(|(node, &geometry)| {
                NewNode::new()
                    .with_parent(node.parent)
                    .with_transform(node.transform)
                    .with_geometry(Some(geometries[geometry as usize]))
            });
        let handles = scene.spawn_forest(None, &Vec::from_iter(described))?;
        for (index, &node) in handles.iter().enumerate() {
            scene.node_mut(node)?.set_name(format!("node {index}"));
        }
        scene.track_motion(route != Route::Bare);
        let (frame, mut cursor) = (scene.update(), FeedCursor::new());
        if route != Route::Bare {
            let _ = frame.upload(&mut cursor);
        }
        let (worlds, previous) = (Buffer::of(frame), Buffer::of(frame));
        scene.end_frame();
        Ok(Self {
            route,
            scene,
            handles,
            cursor,
            worlds,
            previous,
            is_copy_due: false,
        })
    }

    pub(super) fn play(&mut self, writes: &Writes) -> Result<FrameTimes> {
        let (mut outcome, moves) = (Ok(()), self.by_handle(writes));
        let writes = timed(&mut || outcome = self.write(writes, &moves));
        outcome?;
        let update = timed(&mut || _ = self.scene.update());
        let mut outcome = Ok(());
        let upload = timed(&mut || outcome = self.upload());
        let end_frame = timed(&mut || self.scene.end_frame());
        outcome.map(|()| FrameTimes {
            writes,
            update,
            upload,
            end_frame,
        })
    }

    /// The moves among some writes, with their nodes' handles.
    fn by_handle(&self, writes: &Writes) -> Vec<(NodeId, Vec3)> {
        let by_handle = |&Move { node, position }| (self.handles[node], position);
        match writes {
            Writes::Lift(_) => Vec::new(),
            Writes::Moves(moves) => moves.iter().map(by_handle).collect(),
        }
    }

    fn write(&mut self, writes: &Writes, moves: &[(NodeId, Vec3)]) -> Result<(), pleach::Error> {
        if let Writes::Lift(height) = writes {
            self.scene
                .edit_transforms(|_, node| node.position.y += height);
        }
        self.scene.set_position_batch(moves)
    }

    fn upload(&mut self) -> Result<()> {
        let frame = self.scene.frame().expect("it has been updated");
        match self.route {
            Route::Bare => Ok(()),
            Route::BySlot | Route::Packed | Route::Copied => {
                let upload = frame.upload(&mut self.cursor);
                self.worlds.upload(upload.records(), self.route)?;
                let rest = match self.route {
                    Route::Copied => upload.previous_after_copy(),
                    _ => None,
                };
                self.is_copy_due = rest.is_some();
                self.previous
                    .upload(rest.unwrap_or_else(|| upload.records()), self.route)
            }
            Route::Lists => {
                let slots = frame.feed(&mut self.cursor).slots();
                self.worlds.stage(frame, slots)?;
                self.previous.stage(frame, slots)
            }
        }
    }

    /// Plays some frames with the GPU's part, and checks both buffers after each. Timed frames leave that
    /// part out, so the buffers of a staged route start from a dump.
    pub(super) fn play_checked(&mut self, script: &[Writes]) -> Result<()> {
        if self.route != Route::BySlot {
            let frame = self.scene.update();
            (self.worlds, self.previous) = (Buffer::of(frame), Buffer::of(frame));
        }
        for writes in script {
            let before = self.matrices();
            self.play(writes)?;
            if self.route == Route::Bare {
                continue;
            }
            ensure!(
                self.is_copy_due == (self.route == Route::Copied),
                "the cursor is out of step"
            );
            if self.is_copy_due {
                let worlds = self.worlds.by_slot.iter().copied();
                self.previous.by_slot = worlds.map(PreviousMatrix).collect();
            }
            self.worlds.scatter();
            self.previous.scatter();
            for ((node, now), before) in self.handles.iter().zip(self.matrices()).zip(before) {
                let slot = node.gpu_slot() as usize;
                ensure!(
                    self.worlds.by_slot[slot] == now,
                    "the matrix of {node:?} is wrong"
                );
                let previous = self.previous.by_slot[slot].0;
                ensure!(
                    previous == before,
                    "the previous matrix of {node:?} is wrong"
                );
            }
        }
        Ok(())
    }

    /// The world matrices, by index in the model.
    pub(super) fn matrices(&self) -> Vec<Affine> {
        let nodes = self.handles.iter().flat_map(|&node| self.scene.node(node));
        nodes.map(|node| node.world_matrix()).collect()
    }
}
