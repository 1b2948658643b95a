//! An array on the GPU that grows.

use std::marker::PhantomData;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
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
        self.write_range(gpu, 0..records.len().try_into()?, records.iter().copied())
    }

    /// Writes a record for each slot, straight into wgpu's staging memory.
    pub(super) fn write_range(
        &mut self,
        gpu: &Gpu,
        slots: Range<u32>,
        records: impl Iterator<Item = T>,
    ) -> Result<()> {
        let offset = u64::from(slots.start) * Self::STRIDE;
        let Some(bytes) = wgpu::BufferSize::new(slots.len() as u64 * Self::STRIDE) else {
            return Ok(());
        };
        self.grow(gpu, offset + bytes.get())?;
        let staging = gpu.queue.write_buffer_with(&self.buffer, offset, bytes);
        let mut staging = staging.context("the device has no staging memory left")?;
        // That memory is write-only, so it cannot be had as a `&mut [T]`.
        for (index, record) in records.enumerate() {
            let place = index * size_of::<T>()..(index + 1) * size_of::<T>();
            staging
                .slice(place)
                .copy_from_slice(bytemuck::bytes_of(&record));
        }
        Ok(())
    }

    /// Makes room for `bytes`, and keeps what is there.
    fn grow(&mut self, gpu: &Gpu, bytes: u64) -> Result<()> {
        let old = &self.buffer;
        if bytes <= old.size() {
            return Ok(());
        }
        let limit = gpu.device.limits().max_storage_buffer_binding_size;
        let most = limit - limit % Self::STRIDE;
        ensure!(
            bytes <= most,
            "the scene needs a buffer of {bytes} bytes, and this device allows {limit}"
        );
        let new = gpu.buffer(bytes.max(old.size() * 2).min(most), old.usage());
        gpu.submit(|encoder| encoder.copy_buffer_to_buffer(old, 0, &new, 0, old.size()));
        self.buffer = new;
        Ok(())
    }
}
