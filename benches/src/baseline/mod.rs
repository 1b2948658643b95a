//! What a good engine programmer writes in an afternoon: one thread, glam, and parallel vectors.
//!
//! Rows are in depth-first order, each with a parent index and a dirty byte. An edit appends a row
//! and leaves a tombstone, after which parents still come before children, but subtrees are no
//! longer ranges. Every speed-up is a ratio to this code: do not make it slower.

mod cull;
mod update;

use glam::{Affine3A, Mat4, Quat, Vec3, Vec3A};
use pleach::{Aabb, Transform};

use crate::boxes::{Bounds, Geometry};
use crate::{BOX, Camera, Contender, Node, Workload};

/// Row 0 is the parent of roots, which saves the passes a branch.
const WORLD: u32 = 0;
/// Row 1 is the parent of tombstones. It is never dirty, so the passes never touch them.
const GRAVE: u32 = 1;
const FIRST_ROW: usize = 2;

/// Dirty bit: the world matrix is stale, and so are those of the descendants.
const MOVED: u8 = 1;
/// Dirty bit: the subtree box is stale.
const REFIT: u8 = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Handle {
    slot: u32,
    generation: u32,
}

#[derive(Clone, Copy, Debug, Default)]
struct Slot {
    row: u32,
    generation: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Local {
    rotation: Quat,
    position: Vec3,
    scale: Vec3,
    geometry: u32,
}

impl From<Transform> for Local {
    fn from(transform: Transform) -> Self {
        Self {
            rotation: Quat::from_array(transform.rotation.into()),
            position: Vec3::from_array(transform.position.into()),
            scale: Vec3::from_array(transform.scale.into()),
            geometry: 0,
        }
    }
}

/// The hand-written scene graph that pleach is measured against.
#[derive(Debug)]
pub struct Baseline {
    parents: Vec<u32>,
    dirty: Vec<u8>,
    locals: Vec<Local>,
    worlds: Vec<Affine3A>,
    boxes: Vec<Bounds>,
    subtree_boxes: Vec<Bounds>,
    handles: Vec<Handle>,
    /// One past each subtree's last row; `u32::MAX` while the subtree reaches the end.
    subtree_ends: Vec<u32>,
    roots: Vec<u32>,
    /// The last row and its ancestors. Empty once the depth-first order is given up.
    open: Vec<u32>,
    slots: Vec<Slot>,
    free_slots: Vec<u32>,
    geometries: Vec<Geometry>,
    any_dirty: bool,
    skips_subtrees: bool,
}

impl Default for Baseline {
    fn default() -> Self {
        Self {
            parents: vec![WORLD, GRAVE],
            dirty: vec![0; FIRST_ROW],
            locals: vec![Transform::IDENTITY.into(); FIRST_ROW],
            worlds: vec![Affine3A::IDENTITY; FIRST_ROW],
            boxes: vec![Bounds::EMPTY; FIRST_ROW],
            subtree_boxes: vec![Bounds::EMPTY; FIRST_ROW],
            handles: vec![Handle::default(); FIRST_ROW],
            subtree_ends: vec![u32::MAX; FIRST_ROW],
            roots: Vec::new(),
            open: vec![WORLD],
            slots: Vec::new(),
            free_slots: Vec::new(),
            geometries: vec![Geometry {
                center: Vec3A::ZERO,
                half_size: Vec3A::splat(BOX),
            }],
            any_dirty: false,
            skips_subtrees: false,
        }
    }
}

impl Baseline {
    fn row(&self, node: Handle) -> usize {
        let slot = self.slots[node.slot as usize];
        assert_eq!(slot.generation, node.generation, "dead handle");
        slot.row as usize
    }

    fn spawn(&mut self, parent: Option<Handle>, local: Local) -> Handle {
        let slot = self.free_slots.pop().unwrap_or_else(|| {
            self.slots.push(Slot::default());
            self.slots.len() as u32 - 1
        });
        let node = Handle {
            slot,
            generation: self.slots[slot as usize].generation,
        };
        self.append(node, parent, local);
        node
    }

    fn append(&mut self, node: Handle, parent: Option<Handle>, local: Local) {
        let parent = parent.map_or(WORLD, |parent| self.row(parent) as u32);
        let row = self.parents.len() as u32;
        while let Some(closed) = self.open.pop_if(|open| *open != parent) {
            self.subtree_ends[closed as usize] = row;
        }
        if !self.open.is_empty() {
            self.open.push(row);
        }
        if parent == WORLD {
            self.roots.push(row);
        }
        self.slots[node.slot as usize].row = row;
        self.parents.push(parent);
        self.dirty.push(MOVED);
        self.locals.push(local);
        self.worlds.push(Affine3A::IDENTITY);
        self.boxes.push(Bounds::EMPTY);
        self.subtree_boxes.push(Bounds::EMPTY);
        self.handles.push(node);
        self.subtree_ends.push(u32::MAX);
        self.any_dirty = true;
    }

    /// Turns a leaf's row into a tombstone.
    fn bury(&mut self, row: usize) {
        self.dirty[self.parents[row] as usize] |= REFIT;
        self.parents[row] = GRAVE;
        self.dirty[row] = 0;
        self.boxes[row] = Bounds::EMPTY;
        self.open.clear();
        self.any_dirty = true;
    }

    /// As in pleach, only the nodes that `edit` changes become dirty.
    fn edit_transforms(&mut self, edit: impl Fn(Handle, &mut Local)) {
        let rows = self
            .locals
            .iter_mut()
            .zip(&mut self.dirty)
            .zip(&self.parents)
            .zip(&self.handles);
        for (((local, dirty), &parent), &node) in rows.skip(FIRST_ROW) {
            let before = *local;
            edit(node, local);
            if *local != before && parent != GRAVE {
                *dirty = MOVED;
            }
        }
        self.any_dirty = true;
    }
}

impl Contender for Baseline {
    type Handle = Handle;

    const NAME: &'static str = "baseline";

    fn settings(workload: Workload) -> usize {
        if workload.is_cull() { 2 } else { 1 }
    }

    fn configure(&mut self, _workload: Workload, setting: usize) {
        self.skips_subtrees = setting == 1;
    }

    fn emptied(&self) -> Self {
        Self {
            skips_subtrees: self.skips_subtrees,
            ..Self::default()
        }
    }

    fn build(&mut self, nodes: &[Node], handles: &mut Vec<Handle>) {
        for node in nodes {
            let parent = node.parent.map(|parent| handles[parent]);
            handles.push(self.spawn(parent, node.transform.into()));
        }
    }

    fn lift_all(&mut self, height: f32) {
        self.edit_transforms(|_, local| local.position.y += height);
    }

    fn set_positions(&mut self, moves: &[(Handle, pleach::Vec3)]) {
        for &(node, position) in moves {
            let row = self.row(node);
            self.locals[row].position = Vec3::from_array(position.into());
            self.dirty[row] = MOVED;
        }
        self.any_dirty = true;
    }

    fn reparent_leaves(&mut self, edits: &[(Handle, Option<Handle>)]) {
        for &(leaf, parent) in edits {
            let row = self.row(leaf);
            self.bury(row);
            self.append(leaf, parent, self.locals[row]);
        }
    }

    fn despawn_leaves(&mut self, leaves: &[Handle]) {
        for &leaf in leaves {
            self.bury(self.row(leaf));
            self.slots[leaf.slot as usize].generation += 1;
            self.free_slots.push(leaf.slot);
        }
    }

    fn spawn_leaves(
        &mut self,
        parents: &[Option<Handle>],
        transforms: &[Transform],
        spawned: &mut Vec<Handle>,
    ) {
        let nodes = parents.iter().zip(transforms);
        spawned.extend(nodes.map(|(&parent, &transform)| self.spawn(parent, transform.into())));
    }

    fn update(&mut self) {
        if std::mem::take(&mut self.any_dirty) {
            self.forward_pass();
            self.reverse_pass();
        }
    }

    fn cull(&mut self, camera: &Camera, visible: &mut Vec<Handle>) {
        visible.clear();
        let planes = camera.planes().map(|plane| plane.as_vec4());
        if self.skips_subtrees && !self.open.is_empty() {
            self.cull_by_subtrees(planes, visible);
        } else {
            self.cull_by_scan(planes, visible);
        }
    }

    fn node_count(&self) -> usize {
        self.slots.len() - self.free_slots.len()
    }

    fn world_matrix(&self, node: Handle) -> [f32; 16] {
        Mat4::from(self.worlds[self.row(node)]).to_cols_array()
    }

    fn subtree_bounds(&self, node: Handle) -> Option<Aabb> {
        let Bounds { min, max } = self.subtree_boxes[self.row(node)];
        Some(Aabb::new(min.to_array(), max.to_array()))
    }
}
