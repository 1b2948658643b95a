//! Sends a packed patch to the GPU, where pleach's compute shader puts it in place.

use anyhow::Result;
use bytemuck::Pod;
use pleach::Patch;
use wgpu::BufferUsages;

use super::pipelines::bind;
use super::table::Table;
use crate::Gpu;

/// The bytes that one workgroup of the shader copies at a time.
const WORKGROUP_BYTES: usize = 256;

#[derive(Debug)]
pub(super) struct Scatter {
    pipeline: wgpu::ComputePipeline,
    /// Where a patch is packed. wgpu's staging memory is write-only, so it cannot be had as a slice.
    indexes: Vec<u32>,
    words: Vec<u32>,
    index_table: Table<u32>,
    word_table: Table<u32>,
}

impl Scatter {
    pub(super) fn new(gpu: &Gpu) -> Self {
        let module = gpu
            .device
            .create_shader_module(wgpu::ShaderModuleDescriptor {
                label: None,
                source: wgpu::ShaderSource::Wgsl(pleach::SCATTER_WGSL.into()),
            });
        Self {
            pipeline: gpu
                .device
                .create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                    label: None,
                    layout: None,
                    module: &module,
                    entry_point: Some("scatter"),
                    compilation_options: Default::default(),
                    cache: None,
                }),
            indexes: Vec::new(),
            words: Vec::new(),
            index_table: Table::new(gpu, BufferUsages::STORAGE),
            word_table: Table::new(gpu, BufferUsages::STORAGE),
        }
    }

    /// Brings a table up to date, and returns how many elements that took.
    pub(super) fn apply<T: Pod + Send + Sync>(
        &mut self,
        gpu: &Gpu,
        patch: Patch<T>,
        table: &mut Table<T>,
    ) -> Result<usize> {
        if patch.is_empty() {
            return Ok(0);
        }
        let bytes = patch.len() * size_of::<T>();
        self.indexes.resize(patch.len(), 0);
        self.words.resize(bytes / size_of::<u32>(), 0);
        patch.pack(&mut self.indexes, bytemuck::cast_slice_mut(&mut self.words))?;
        self.index_table.write(gpu, &self.indexes)?;
        self.word_table.write(gpu, &self.words)?;
        table.grow(gpu, patch.buffer_len())?;

        let resources = [
            self.index_table.first(self.indexes.len()),
            self.word_table.first(self.words.len()),
            table.buffer.as_entire_binding(),
        ];
        let group = bind(
            &gpu.device,
            &self.pipeline.get_bind_group_layout(0),
            resources,
        );
        let most = gpu.device.limits().max_compute_workgroups_per_dimension;
        gpu.submit(|encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&self.pipeline);
            pass.set_bind_group(0, &group, &[]);
            pass.dispatch_workgroups(
                bytes.div_ceil(WORKGROUP_BYTES).min(most as usize) as u32,
                1,
                1,
            );
        });
        Ok(patch.len())
    }
}
