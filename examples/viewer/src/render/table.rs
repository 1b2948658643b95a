//! An array on the GPU that grows.

use std::marker::PhantomData;

use anyhow::Result;
use bytemuck::Pod;
use wgpu::BufferUsages;

use crate::Gpu;

#[derive(Debug)]
pub(super) struct Table<T> {
    pub(super) buffer: wgpu::Buffer,
    records: PhantomData<T>,
}

impl<T: Pod> Table<T> {
    const STRIDE: u64 = size_of::<T>() as u64;

    pub(super) fn new(gpu: &Gpu, usage: BufferUsages) -> Self {
        Self {
            buffer: gpu.buffer(Self::STRIDE, usage | BufferUsages::COPY_SRC),
            records: PhantomData,
        }
    }

    /// Writes `records` from the start.
    pub(super) fn write(&mut self, gpu: &Gpu, records: &[T]) -> Result<()> {
        self.write_at(gpu, 0, records)
    }

    /// Writes `records` from the index `first` on.
    pub(super) fn write_at(&mut self, gpu: &Gpu, first: usize, records: &[T]) -> Result<()> {
        self.grow(gpu, first + records.len())?;
        let offset = first as u64 * Self::STRIDE;
        gpu.queue
            .write_buffer(&self.buffer, offset, bytemuck::cast_slice(records));
        Ok(())
    }

    /// A binding of just the first `len` records, which must be more than none.
    pub(super) fn first(&self, len: usize) -> wgpu::BindingResource<'_> {
        wgpu::BindingResource::Buffer(wgpu::BufferBinding {
            buffer: &self.buffer,
            offset: 0,
            size: wgpu::BufferSize::new(len as u64 * Self::STRIDE),
        })
    }

    /// Makes room for `len` records, and keeps what is there.
    pub(super) fn grow(&mut self, gpu: &Gpu, len: usize) -> Result<()> {
        let (old, bytes) = (&self.buffer, len as u64 * Self::STRIDE);
        if bytes <= old.size() {
            return Ok(());
        }
        let limit = gpu.check_size(bytes)?;
        let most = limit - limit % Self::STRIDE;
        let new = gpu.buffer(bytes.max(old.size() * 2).min(most), old.usage());
        gpu.submit(|encoder| encoder.copy_buffer_to_buffer(old, 0, &new, 0, old.size()));
        self.buffer = new;
        Ok(())
    }
}
