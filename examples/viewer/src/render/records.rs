//! The scene as the shaders read it: arrays by GPU slot, kept current by packed uploads.

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use pleach::{
    Aabb, Affine, Changed, FeedCursor, Frame, GpuRecord, GpuSkin, GpuState, NodeRef, Vec3,
};

use super::scatter::Scatter;
use super::table::Table;
use super::weights::Weights;
use crate::Gpu;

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

/// Takes a node's local box to the box that is drawn for it. Without a skin it is the world matrix.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(transparent)]
struct BoxMatrix(Affine);

impl GpuRecord for BoxMatrix {
    // A skinned node's box follows its palette, and so does its winding.
    const DEPENDS_ON: Changed = Changed::MATRIX
        .union(Changed::BOUNDS)
        .union(Changed::PALETTE);

    fn of(node: NodeRef<'_>) -> Self {
        Self(onto_skinned_box(node).unwrap_or_else(|| node.world_matrix()))
    }
}

/// A skinned node's own matrix says nothing of where it is, so its local box is stretched over the
/// world box that its joints give it.
fn onto_skinned_box(node: NodeRef<'_>) -> Option<Affine> {
    node.skin()?;
    let (local, world) = (node.own_bounds()?, node.own_world_bounds()?);
    // The batch picks the winding, so the matrix has to mirror if the node does.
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
    scatter: Scatter,
    matrices: Table<BoxMatrix>,
    states: Table<GpuState>,
    paints: Table<Paint>,
    boxes: Table<LocalBox>,
    skins: Table<GpuSkin>,
    palettes: Table<Affine>,
    weights: Weights,
}

impl Records {
    pub(super) fn new(gpu: &Gpu) -> Self {
        let usage = wgpu::BufferUsages::STORAGE;
        Self {
            cursor: FeedCursor::drawable(),
            scatter: Scatter::new(gpu),
            matrices: Table::new(gpu, usage),
            states: Table::new(gpu, usage),
            paints: Table::new(gpu, usage),
            boxes: Table::new(gpu, usage),
            skins: Table::new(gpu, usage),
            palettes: Table::new(gpu, usage),
            weights: Weights::new(gpu),
        }
    }

    /// Sends what has changed since the last call, and returns how many matrices that took.
    pub(super) fn sync(
        &mut self,
        gpu: &Gpu,
        frame: &Frame,
        painter: impl Fn(NodeRef) -> Paint,
    ) -> Result<usize> {
        let (upload, scene) = (frame.upload(&mut self.cursor), frame.scene());
        // Added nodes come in the order of their slots, and mostly in long runs.
        for run in upload
            .added()
            .chunk_by(|a, b| a.gpu_slot() + 1 == b.gpu_slot())
        {
            let paints = run.iter().map(|&node| frame.node(node).map(&painter));
            let paints = paints.collect::<Result<Vec<_>, _>>()?;
            self.paints
                .write_at(gpu, run[0].gpu_slot() as usize, &paints)?;
        }
        for &slot in upload.geometry_slots() {
            if let Some(geometry) = scene.find_geometry_by_gpu_slot(slot) {
                let Aabb { min, max } = scene.geometry_bounds(geometry)?;
                let local = LocalBox([min, max].map(|Vec3 { x, y, z }| [x, y, z, 0.0]));
                self.boxes.write_at(gpu, slot as usize, &[local])?;
            }
        }
        self.weights.sync(gpu, frame, &upload)?;
        self.scatter.apply(gpu, upload.records(), &mut self.skins)?;
        self.scatter
            .apply(gpu, upload.palettes(), &mut self.palettes)?;
        self.scatter
            .apply(gpu, upload.records(), &mut self.states)?;
        self.scatter
            .apply(gpu, upload.records(), &mut self.matrices)
    }

    /// In the order of their bindings in the shader.
    pub(super) fn buffers(&self) -> [&wgpu::Buffer; 8] {
        [
            &self.matrices.buffer,
            &self.states.buffer,
            &self.paints.buffer,
            &self.boxes.buffer,
            &self.skins.buffer,
            &self.palettes.buffer,
            &self.weights.span_table.buffer,
            &self.weights.value_table.buffer,
        ]
    }
}
