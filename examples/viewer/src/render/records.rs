//! The scene as the shaders read it: arrays by GPU slot, kept current from the feed.

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use pleach::{Affine, FeedCursor, Frame, GpuRecord, GpuState, NodeRef, Vec3};

use super::table::Table;
use crate::Gpu;

/// Up to this many unchanged slots are sent again, to save starting another copy.
const MAX_GAP: u32 = 32;

/// How a node looks. pleach knows nothing of this, so the renderer keeps it by slot.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Paint(u32);

impl Paint {
    /// An sRGB colour, as `0xRRGGBB`.
    pub fn plain(colour: u32) -> Self {
        Self(colour & 0xff_ffff)
    }

    /// The same, with a row of windows on each wall.
    pub fn with_windows(colour: u32) -> Self {
        Self(colour | 0xff << 24)
    }
}

/// A geometry's local box, padded as WGSL pads it.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct LocalBox([[f32; 4]; 2]);

/// Takes a node's local box to the box that is drawn for it.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(transparent)]
struct BoxMatrix(Affine);

impl GpuRecord for BoxMatrix {
    fn of(node: NodeRef<'_>) -> Self {
        Self(onto_skinned_box(node).unwrap_or_else(|| node.world_matrix()))
    }
}

/// A skinned node's own matrix says nothing of where it is, so its local box is stretched over the
/// world box that its joints give it.
fn onto_skinned_box(node: NodeRef<'_>) -> Option<Affine> {
    node.skin()?;
    let (local, world) = (node.own_bounds()?, node.own_world_bounds()?);
    // The draw list picks the winding, so the matrix has to mirror if the node does.
    let signs = [if node.is_mirrored() { -1.0 } else { 1.0 }, 1.0, 1.0];
    Some(Affine::from_rows([0, 1, 2].map(|axis| {
        let stretch = world.size()[axis] / local.size()[axis];
        let mut row = [0.0; 4];
        row[axis] = signs[axis] * if stretch.is_finite() { stretch } else { 1.0 };
        row[3] = world.center()[axis] - row[axis] * local.center()[axis];
        row
    })))
}

#[derive(Debug)]
pub(super) struct Records {
    cursor: FeedCursor,
    paint_by_slot: Vec<Paint>,
    matrices: Table<BoxMatrix>,
    states: Table<GpuState>,
    paints: Table<Paint>,
    boxes: Table<LocalBox>,
}

impl Records {
    pub(super) fn new(gpu: &Gpu) -> Self {
        let usage = wgpu::BufferUsages::STORAGE;
        Self {
            cursor: FeedCursor::new(),
            paint_by_slot: Vec::new(),
            matrices: Table::new(gpu, usage),
            states: Table::new(gpu, usage),
            paints: Table::new(gpu, usage),
            boxes: Table::new(gpu, usage),
        }
    }

    /// Sends what has changed since the last call, and returns how many slots that took.
    pub(super) fn sync(
        &mut self,
        gpu: &Gpu,
        frame: &Frame,
        painter: impl Fn(NodeRef) -> Paint,
    ) -> Result<usize> {
        let feed = frame.feed(&mut self.cursor);
        let slot_count = frame.scene().gpu_slot_count() as usize;
        self.paint_by_slot.resize(slot_count, Paint::zeroed());
        for &node in feed.added() {
            self.paint_by_slot[node.gpu_slot() as usize] = painter(frame.node(node)?);
        }

        let mut sent = 0;
        for slots in feed.ranges(MAX_GAP) {
            let paints = &self.paint_by_slot[slots.start as usize..slots.end as usize];
            self.paints
                .write_range(gpu, slots.clone(), paints.iter().copied())?;
            self.matrices
                .write_range(gpu, slots.clone(), frame.records(slots.clone()))?;
            self.states
                .write_range(gpu, slots.clone(), frame.records(slots.clone()))?;
            sent += slots.len();
        }
        // A change to a geometry is a change to its users. Geometries are few, so send them all.
        if sent > 0 {
            self.boxes.write(gpu, &local_boxes(frame)?)?;
        }
        Ok(sent)
    }

    /// In the order of their bindings in the shader.
    pub(super) fn buffers(&self) -> [&wgpu::Buffer; 4] {
        [
            &self.matrices.buffer,
            &self.states.buffer,
            &self.paints.buffer,
            &self.boxes.buffer,
        ]
    }
}

fn local_boxes(frame: &Frame) -> Result<Vec<LocalBox>> {
    let mut boxes = Vec::new();
    for geometry in frame.scene().geometries() {
        let (slot, aabb) = (
            geometry.gpu_slot() as usize,
            frame.scene().geometry_bounds(geometry)?,
        );
        boxes.resize(boxes.len().max(slot + 1), LocalBox::zeroed());
        boxes[slot] = LocalBox([aabb.min, aabb.max].map(|Vec3 { x, y, z }| [x, y, z, 0.0]));
    }
    Ok(boxes)
}
