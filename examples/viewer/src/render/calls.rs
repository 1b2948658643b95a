//! A draw list as two instanced draws of one cube.

use anyhow::Result;
use pleach::DrawList;

use super::pipelines::ByWinding;
use super::table::Table;
use crate::Gpu;

/// The slots to draw in one view. An instance is its slot and no more.
#[derive(Debug)]
pub(super) struct Instances {
    slots: ByWinding<Vec<u32>>,
    tables: ByWinding<Table<u32>>,
}

impl Instances {
    pub(super) fn new(gpu: &Gpu) -> Self {
        Self {
            slots: Default::default(),
            tables: [(); 2].map(|()| Table::new(gpu, wgpu::BufferUsages::VERTEX)),
        }
    }

    pub(super) fn set(&mut self, gpu: &Gpu, list: &DrawList) -> Result<()> {
        self.slots.iter_mut().for_each(Vec::clear);
        for draw in list.iter() {
            self.slots[usize::from(draw.is_mirrored())].push(draw.gpu_slot());
        }
        for (table, slots) in self.tables.iter_mut().zip(&self.slots) {
            table.write(gpu, slots)?;
        }
        Ok(())
    }

    pub(super) fn draw(
        &self,
        pass: &mut wgpu::RenderPass,
        pipelines: &ByWinding<wgpu::RenderPipeline>,
    ) {
        for ((pipeline, table), slots) in pipelines.iter().zip(&self.tables).zip(&self.slots) {
            pass.set_pipeline(pipeline);
            pass.set_vertex_buffer(0, table.buffer.slice(..));
            pass.draw_indexed(0..CUBE.len() as u32, 0, 0..slots.len() as u32);
        }
    }
}

/// Two triangles for each face. The shader makes a corner from its index.
#[rustfmt::skip]
pub(super) const CUBE: [u16; 36] = [
     0,  1,  2,  2,  1,  3,     4,  5,  6,  6,  5,  7,
     8,  9, 10, 10,  9, 11,    12, 13, 14, 14, 13, 15,
    16, 17, 18, 18, 17, 19,    20, 21, 22, 22, 21, 23,
];
