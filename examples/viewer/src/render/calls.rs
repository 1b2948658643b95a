//! A view's batches as draw calls: one for each box, and for each primitive of a mesh.

use std::ops::Range;
use std::sync::Arc;

use pleach::{Batch, BatchList};

use super::meshes::{Meshes, Part};
use super::pipelines::{Pass, Pipelines, Shape, Style};
use crate::assets::Topology;

/// Two triangles for each face. The shader makes a corner from its index.
#[rustfmt::skip]
pub(super) const CUBE: [u32; 36] = [
     0,  1,  2,  2,  1,  3,     4,  5,  6,  6,  5,  7,
     8,  9, 10, 10,  9, 11,    12, 13, 14, 14, 13, 15,
    16, 17, 18, 18, 17, 19,    20, 21, 22, 22, 21, 23,
];
const CUBE_CORNERS: i32 = 24;

/// What one view draws, in order.
#[derive(Debug, Default)]
pub(super) struct Calls(Vec<Call>);

#[derive(Debug)]
struct Call {
    batch: Batch,
    /// `None` for a box.
    part: Option<Arc<Part>>,
}

/// What a frame drew for the camera.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Instanced draw calls.
    pub calls: usize,
    /// The triangles of meshes. Those of boxes do not count.
    pub triangles: usize,
}

impl Calls {
    pub(super) fn set(&mut self, list: BatchList, meshes: &Meshes) {
        self.0.clear();
        for &batch in list.batches() {
            match meshes.parts(batch.geometry) {
                Some(parts) => self.0.extend(parts.iter().map(|part| Call {
                    batch,
                    part: Some(Arc::clone(part)),
                })),
                None => self.0.push(Call { batch, part: None }),
            }
        }
        // pleach orders whole nodes, and a blended one may have opaque primitives too.
        self.0.sort_by_key(|call| call.shape().is_blended());
    }

    pub(super) fn tally(&self) -> Tally {
        let triangles = self.0.iter().map(|call| match call.shape() {
            Shape::Mesh(surface) if surface.topology == Topology::Triangles => {
                call.indices().len() / 3 * call.batch.instance_range().len()
            }
            _ => 0,
        });
        Tally {
            calls: self.0.len(),
            triangles: triangles.sum(),
        }
    }

    /// The scene and the slots must be bound.
    pub(super) fn draw(
        &self,
        commands: &mut wgpu::RenderPass,
        pass: Pass,
        pipelines: &mut Pipelines,
        cube: &wgpu::Buffer,
    ) {
        for call in &self.0 {
            commands.set_pipeline(pipelines.get(Style {
                pass,
                shape: call.shape(),
                is_mirrored: call.batch.is_mirrored,
            }));
            let (indices, base_vertex) = match &call.part {
                Some(part) => {
                    commands.set_bind_group(2, &part.group, &[]);
                    commands.set_vertex_buffer(1, part.vertices.slice(..));
                    (&part.indices, 0)
                }
                // The node's own record names its finest level, so the batch's goes in the index.
                None => (cube, call.batch.geometry.gpu_slot() as i32 * CUBE_CORNERS),
            };
            commands.set_index_buffer(indices.slice(..), wgpu::IndexFormat::Uint32);
            commands.draw_indexed(call.indices(), base_vertex, call.batch.instance_range());
        }
    }
}

impl Call {
    fn shape(&self) -> Shape {
        let part = self.part.as_ref();
        part.map_or(Shape::Box, |part| Shape::Mesh(part.surface))
    }

    fn indices(&self) -> Range<u32> {
        let part = self.part.as_ref();
        part.map_or(0..CUBE.len() as u32, |part| part.level(self.batch.level))
    }
}
