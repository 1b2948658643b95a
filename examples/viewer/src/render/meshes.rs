//! A file's meshes and textures on the GPU. They are sent once, and never change.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use gltf::json::texture::{MagFilter, Sampler, WrappingMode};
use gltf::json::validation::Checked;
use pleach::GeometryId;
use wgpu::util::DeviceExt;
use wgpu::{AddressMode, BindingResource, BufferUsages, FilterMode};

use super::pipelines::{Surface, bind};
use crate::Gpu;
use crate::assets::{Alpha, Assets, Image, Primitive, Span, Texture};

#[derive(Debug, Default)]
pub(super) struct Meshes {
    source: Arc<Assets>,
    parts: HashMap<GeometryId, Vec<Arc<Part>>>,
}

/// One primitive.
#[derive(Debug)]
pub(super) struct Part {
    pub(super) surface: Surface,
    pub(super) vertices: wgpu::Buffer,
    pub(super) indices: wgpu::Buffer,
    pub(super) group: wgpu::BindGroup,
    levels: Vec<Span>,
}

impl Part {
    /// The indices of a level of detail, or of the coarsest that there is.
    pub(super) fn level(&self, level: u8) -> Range<u32> {
        let Span { start, end } = self.levels[usize::from(level).min(self.levels.len() - 1)];
        start..end
    }
}

impl Meshes {
    /// Sends `assets`, unless they are the ones that it has.
    pub(super) fn sync(
        &mut self,
        gpu: &Gpu,
        layout: &wgpu::BindGroupLayout,
        assets: &Arc<Assets>,
    ) -> Result<()> {
        if Arc::ptr_eq(&self.source, assets) {
            return Ok(());
        }
        let mut sender = Sender {
            gpu,
            layout,
            white: send_image(gpu, &Image::white()),
            images: HashMap::new(),
            samplers: HashMap::new(),
        };
        self.parts.clear();
        for (&geometry, mesh) in &assets.meshes {
            let parts = mesh.primitives.iter().map(|one| sender.part(one));
            self.parts.insert(geometry, parts.collect::<Result<_>>()?);
        }
        self.source = Arc::clone(assets);
        Ok(())
    }

    pub(super) fn parts(&self, geometry: GeometryId) -> Option<&[Arc<Part>]> {
        self.parts.get(&geometry).map(Vec::as_slice)
    }
}

/// Makes parts, which share their images and samplers.
struct Sender<'a> {
    gpu: &'a Gpu,
    layout: &'a wgpu::BindGroupLayout,
    white: wgpu::TextureView,
    images: HashMap<*const Image, wgpu::TextureView>,
    samplers: HashMap<Sampling, wgpu::Sampler>,
}

impl Sender<'_> {
    fn part(&mut self, primitive: &Primitive) -> Result<Arc<Part>> {
        let (gpu, layout, material) = (self.gpu, self.layout, &primitive.material);
        let least_alpha = match material.alpha {
            Alpha::Ignore => f32::MIN,
            Alpha::Cut(least) => least,
            // What is clear casts no shadow.
            Alpha::Blend => 1.0 / 255.0,
        };
        let buffers = [
            gpu.buffer_of(&[least_alpha], BufferUsages::UNIFORM)?,
            gpu.buffer_of(&primitive.influences, BufferUsages::STORAGE)?,
            gpu.buffer_of(&primitive.offsets, BufferUsages::STORAGE)?,
        ];
        let (image, sampler) = self.texture(material.texture.as_ref());
        let resources = buffers.iter().map(wgpu::Buffer::as_entire_binding).chain([
            BindingResource::TextureView(image),
            BindingResource::Sampler(sampler),
        ]);

        let mut indices = Vec::new();
        let levels = primitive.levels.iter();
        let levels = levels.map(|level| Span::push(&mut indices, level.iter().copied()));
        Ok(Arc::new(Part {
            surface: Surface {
                topology: primitive.topology,
                is_double_sided: material.is_double_sided,
                is_blended: material.alpha == Alpha::Blend,
            },
            levels: levels.collect(),
            vertices: gpu.buffer_of(&primitive.vertices, BufferUsages::VERTEX)?,
            indices: gpu.buffer_of(&indices, BufferUsages::INDEX)?,
            group: bind(&gpu.device, layout, resources),
        }))
    }

    fn texture(&mut self, texture: Option<&Texture>) -> (&wgpu::TextureView, &wgpu::Sampler) {
        let image = match texture {
            Some(Texture { image, .. }) => {
                let sent = self.images.entry(Arc::as_ptr(image));
                sent.or_insert_with(|| send_image(self.gpu, image))
            }
            None => &self.white,
        };
        let default = Sampler::default();
        let sampling = Sampling::of(texture.map_or(&default, |texture| &texture.sampler));
        let sampler = self.samplers.entry(sampling);
        (image, sampler.or_insert_with(|| sampling.create(self.gpu)))
    }
}

/// An image that is too large for the device starts at a smaller mipmap.
fn send_image(gpu: &Gpu, image: &Image) -> wgpu::TextureView {
    let (most, all) = (gpu.device.limits().max_texture_dimension_2d, &image.mipmaps);
    let mipmaps = &all[all.partition_point(|map| map.size.width.max(map.size.height) > most)..];
    let pixels: Vec<_> = mipmaps.iter().map(|map| &map.pixels[..]).collect();
    let descriptor = wgpu::TextureDescriptor {
        mip_level_count: mipmaps.len() as u32,
        ..Gpu::describe_texture(
            mipmaps[0].size,
            wgpu::TextureFormat::Rgba8UnormSrgb,
            wgpu::TextureUsages::TEXTURE_BINDING,
        )
    };
    let texture = gpu.device.create_texture_with_data(
        &gpu.queue,
        &descriptor,
        wgpu::util::TextureDataOrder::default(),
        pixels.concat().as_flattened(),
    );
    texture.create_view(&Default::default())
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Sampling {
    across: AddressMode,
    down: AddressMode,
    enlarging: FilterMode,
}

impl Sampling {
    fn of(sampler: &Sampler) -> Self {
        let address = |wrap| match wrap {
            Checked::Valid(WrappingMode::ClampToEdge) => AddressMode::ClampToEdge,
            Checked::Valid(WrappingMode::MirroredRepeat) => AddressMode::MirrorRepeat,
            _ => AddressMode::Repeat,
        };
        Self {
            across: address(sampler.wrap_s),
            down: address(sampler.wrap_t),
            enlarging: match sampler.mag_filter {
                Some(Checked::Valid(MagFilter::Nearest)) => FilterMode::Nearest,
                _ => FilterMode::Linear,
            },
        }
    }

    fn create(self, gpu: &Gpu) -> wgpu::Sampler {
        gpu.device.create_sampler(&wgpu::SamplerDescriptor {
            address_mode_u: self.across,
            address_mode_v: self.down,
            mag_filter: self.enlarging,
            min_filter: FilterMode::Linear,
            mipmap_filter: wgpu::MipmapFilterMode::Linear,
            ..Default::default()
        })
    }
}
