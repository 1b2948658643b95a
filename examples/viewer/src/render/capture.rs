//! Draws without a window, and reads the pixels back.

use std::fs;
use std::path::Path;
use std::sync::mpsc;

use anyhow::{Result, ensure};
use bytemuck::{Pod, Zeroable};
use wgpu::{TextureFormat, TextureUsages};

use super::pipelines::{DEPTH, IDS, Pass};
use super::{Renderer, cleared};
use crate::{Gpu, Size};

/// Pixels in rows from the top. The default is sRGB with alpha.
#[derive(Clone, Debug, PartialEq)]
pub struct Picture<P = [u8; 4]> {
    /// How many there are.
    pub size: Size,
    /// The pixels.
    pub pixels: Vec<P>,
}

impl Picture {
    /// Writes a PNG file.
    pub fn save(&self, path: &Path) -> Result<()> {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, self.size.width, self.size.height);
        encoder.set_color(png::ColorType::Rgba);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels.as_flattened())?;
        writer.finish()?;
        Ok(fs::write(path, file)?)
    }
}

/// What was drawn at the middle of a pixel.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct IdPixel {
    slot_plus_one: u32,
    /// From the eye to the surface.
    pub distance: f32,
}

impl IdPixel {
    /// The node's GPU slot, or `None` for the sky.
    pub fn slot(self) -> Option<u32> {
        self.slot_plus_one.checked_sub(1)
    }
}

impl Renderer {
    /// One that draws [pictures](crate::Viewer::picture).
    pub fn offscreen(gpu: &Gpu) -> Result<Self> {
        Self::new(gpu, TextureFormat::Rgba8UnormSrgb)
    }

    pub(crate) fn capture(&mut self, size: Size) -> Result<Picture> {
        let target = self
            .gpu
            .texture(size, self.format, 1, TextureUsages::COPY_SRC)?;
        self.draw(&target)?;
        read(&self.gpu, &target)
    }

    pub(crate) fn capture_ids(&mut self, size: Size) -> Result<Picture<IdPixel>> {
        let target = self.gpu.texture(size, IDS, 1, TextureUsages::COPY_SRC)?;
        let depth = self.gpu.texture(size, DEPTH, 1, TextureUsages::empty())?;
        self.gpu.clone().submit(|encoder| {
            let ids = cleared(&target, wgpu::Color::TRANSPARENT);
            let mut pass = self.begin(encoder, Some(ids), &depth);
            self.seen
                .draw(&mut pass, Pass::Ids, &mut self.pipelines, &self.cube);
        });
        read(&self.gpu, &target)
    }
}

fn read<P: Pod>(gpu: &Gpu, view: &wgpu::TextureView) -> Result<Picture<P>> {
    let (size, texture) = (Size::of(view), view.texture());
    let row = size.width * size_of::<P>() as u32;
    let padded_row = row.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
    let bytes = u64::from(padded_row) * u64::from(size.height);
    ensure!(
        bytes <= gpu.device.limits().max_buffer_size,
        "{size} is too large to read back from this device"
    );
    let buffer = gpu.buffer(bytes, wgpu::BufferUsages::MAP_READ);
    let layout = wgpu::TexelCopyBufferLayout {
        bytes_per_row: Some(padded_row),
        ..Default::default()
    };
    let copy = wgpu::TexelCopyBufferInfo {
        buffer: &buffer,
        layout,
    };
    gpu.submit(|encoder| {
        encoder.copy_texture_to_buffer(texture.as_image_copy(), copy, texture.size())
    });

    let (sender, mapped) = mpsc::channel();
    buffer.map_async(wgpu::MapMode::Read, .., move |result| {
        _ = sender.send(result)
    });
    gpu.device.poll(wgpu::PollType::wait_indefinitely())?;
    mapped.recv()??;
    let bytes = buffer.get_mapped_range(..)?;
    let rows = bytes.chunks(padded_row as usize);
    let pixels = rows.flat_map(|padded| padded[..row as usize].chunks(size_of::<P>()));
    Ok(Picture {
        size,
        pixels: pixels.map(bytemuck::pod_read_unaligned).collect(),
    })
}
