//! Draws boxes: a shadow pass, then a lit pass.

mod capture;
mod instances;
mod pipelines;
mod records;
mod scatter;
mod table;

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use pleach::ultraviolet::{Mat4, Vec4};
use pleach::{DrawList, Frame, NodeId, NodeRef, Vec3};
use wgpu::util::DeviceExt;
use wgpu::{TextureFormat, TextureUsages, TextureView};

pub use self::capture::{IdPixel, Picture};
use self::instances::{CUBE, Instances};
use self::pipelines::{DEPTH, Pipelines, SAMPLES, bind};
pub use self::records::Paint;
use self::records::Records;
use crate::camera::Sun;
use crate::{Camera, Gpu, Size};

const SHADOW_MAP: Size = Size {
    width: 2048,
    height: 2048,
};
/// In linear light.
const SKY: wgpu::Color = wgpu::Color {
    r: 0.66,
    g: 0.76,
    b: 0.88,
    a: 1.0,
};

/// What the next picture shows.
#[derive(Debug)]
pub(crate) struct Shot<'a> {
    pub(crate) size: Size,
    pub(crate) camera: Camera,
    pub(crate) sun: Sun,
    /// How far one sees through the haze.
    pub(crate) visibility: f32,
    pub(crate) seen: &'a DrawList<'a>,
    pub(crate) casters: &'a DrawList<'a>,
    pub(crate) selected: Option<NodeId>,
    pub(crate) outline: Option<[Vec3; 16]>,
}

/// `Globals` in the shader.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Globals {
    camera: Mat4,
    sun: Mat4,
    eye: Vec3,
    visibility: f32,
    to_sun: Vec3,
    shadow_texel: f32,
    sky: Vec3,
    selected: u32,
    outline: [Vec4; 16],
}

/// Holds one scene on the GPU, and draws it.
#[derive(Debug)]
pub struct Renderer {
    gpu: Gpu,
    format: TextureFormat,
    pipelines: Pipelines,
    cube: wgpu::Buffer,
    globals: wgpu::Buffer,
    shadow_map: TextureView,
    shadow_group: wgpu::BindGroup,
    /// Multisampled colour and depth, of the last picture's size.
    samples: Option<[TextureView; 2]>,
    records: Records,
    seen: Instances,
    casters: Instances,
    has_outline: bool,
}

impl Renderer {
    /// One that draws into textures of `format`.
    pub(crate) fn new(gpu: &Gpu, format: TextureFormat) -> Result<Self> {
        let device = &gpu.device;
        let pipelines = Pipelines::new(device, format);
        let shadow_map = gpu.texture(SHADOW_MAP, DEPTH, 1, TextureUsages::TEXTURE_BINDING)?;
        let sampler = device.create_sampler(&wgpu::SamplerDescriptor {
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            compare: Some(wgpu::CompareFunction::GreaterEqual),
            ..Default::default()
        });
        let shadow = [
            wgpu::BindingResource::TextureView(&shadow_map),
            wgpu::BindingResource::Sampler(&sampler),
        ];
        Ok(Self {
            gpu: gpu.clone(),
            format,
            cube: device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
                label: None,
                contents: bytemuck::cast_slice(&CUBE),
                usage: wgpu::BufferUsages::INDEX,
            }),
            globals: gpu.buffer(size_of::<Globals>() as u64, wgpu::BufferUsages::UNIFORM),
            shadow_group: bind(device, &pipelines.shadow_layout, shadow),
            shadow_map,
            pipelines,
            samples: None,
            records: Records::new(gpu),
            seen: Instances::new(gpu),
            casters: Instances::new(gpu),
            has_outline: false,
        })
    }

    /// Sends what has changed in the scene, and returns how many slots that took.
    pub(crate) fn sync(
        &mut self,
        frame: &Frame,
        painter: impl Fn(NodeRef) -> Paint,
    ) -> Result<usize> {
        self.records.sync(&self.gpu, frame, painter)
    }

    pub(crate) fn aim(&mut self, shot: &Shot) -> Result<()> {
        let globals = Globals {
            camera: shot.camera.world_to_clip(shot.size),
            sun: shot.sun.world_to_clip(),
            eye: shot.camera.eye(),
            visibility: shot.visibility,
            to_sun: Sun::direction(),
            shadow_texel: 2.0 * shot.sun.reach.radius / SHADOW_MAP.width as f32,
            sky: [SKY.r, SKY.g, SKY.b].map(|part| part as f32).into(),
            selected: shot.selected.map_or(u32::MAX, |node| node.gpu_slot()),
            outline: shot
                .outline
                .unwrap_or_default()
                .map(|end| end.into_homogeneous_point()),
        };
        self.gpu
            .queue
            .write_buffer(&self.globals, 0, bytemuck::bytes_of(&globals));
        self.has_outline = shot.outline.is_some();
        self.seen.set(&self.gpu, shot.seen)?;
        self.casters.set(&self.gpu, shot.casters)
    }

    /// Draws the last shot into `target`.
    pub(crate) fn draw(&mut self, target: &TextureView) -> Result<()> {
        let size = Size::of(target);
        let [colour, depth] = match self.samples.take() {
            Some(samples) if Size::of(&samples[0]) == size => samples,
            _ => {
                let texture = |format| {
                    self.gpu
                        .texture(size, format, SAMPLES, TextureUsages::empty())
                };
                [texture(self.format)?, texture(DEPTH)?]
            }
        };
        self.gpu.submit(|encoder| {
            let mut pass = self.begin(encoder, None, &self.shadow_map);
            self.casters.draw(&mut pass, &self.pipelines.shadow);
            drop(pass);

            let colour = wgpu::RenderPassColorAttachment {
                resolve_target: Some(target),
                ..cleared(&colour, SKY)
            };
            let mut pass = self.begin(encoder, Some(colour), &depth);
            pass.set_bind_group(1, &self.shadow_group, &[]);
            self.seen.draw(&mut pass, &self.pipelines.lit);
            if self.has_outline {
                pass.set_pipeline(&self.pipelines.outline);
                pass.draw(0..16, 0..1);
            }
        });
        self.samples = Some([colour, depth]);
        Ok(())
    }

    /// Starts a pass with the scene and the cube bound.
    fn begin<'e>(
        &self,
        encoder: &'e mut wgpu::CommandEncoder,
        colour: Option<wgpu::RenderPassColorAttachment>,
        depth: &TextureView,
    ) -> wgpu::RenderPass<'e> {
        let colour = colour.map(Some);
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: colour.as_slice(),
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: depth,
                depth_ops: Some(wgpu::Operations {
                    load: wgpu::LoadOp::Clear(0.0),
                    store: wgpu::StoreOp::Store,
                }),
                stencil_ops: None,
            }),
            ..Default::default()
        });
        // Bound anew each time, since a table that grows moves.
        let buffers = [&self.globals].into_iter().chain(self.records.buffers());
        let resources = buffers.map(wgpu::Buffer::as_entire_binding);
        pass.set_bind_group(
            0,
            &bind(&self.gpu.device, &self.pipelines.scene_layout, resources),
            &[],
        );
        pass.set_index_buffer(self.cube.slice(..), wgpu::IndexFormat::Uint16);
        pass
    }
}

fn cleared(view: &TextureView, colour: wgpu::Color) -> wgpu::RenderPassColorAttachment<'_> {
    wgpu::RenderPassColorAttachment {
        view,
        depth_slice: None,
        resolve_target: None,
        ops: wgpu::Operations {
            load: wgpu::LoadOp::Clear(colour),
            store: wgpu::StoreOp::Store,
        },
    }
}
