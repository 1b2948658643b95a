//! Draws boxes and meshes: a shadow pass, then a lit pass.

mod calls;
mod capture;
mod meshes;
mod pipelines;
mod records;
mod scatter;
mod table;
mod weights;

use std::sync::Arc;

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use pleach::ultraviolet::{Mat4, Vec4};
use pleach::{BatchList, Frame, NodeId, NodeRef, Vec3};
use wgpu::{TextureFormat, TextureUsages, TextureView};

pub use self::calls::Tally;
use self::calls::{CUBE, Calls};
pub use self::capture::{IdPixel, Picture};
use self::meshes::Meshes;
use self::pipelines::{DEPTH, Pass, Pipelines, SAMPLES, Shape, Style, bind};
pub use self::records::Paint;
use self::records::Records;
use self::table::Table;
use crate::assets::Assets;
use crate::camera::Sun;
use crate::{Camera, Gpu, Size};

const SHADOW_MAP: Size = Size {
    width: 2048,
    height: 2048,
};

/// What the next picture shows.
#[derive(Debug)]
pub(crate) struct Shot<'a> {
    pub(crate) size: Size,
    pub(crate) camera: Camera,
    pub(crate) sun: Sun,
    /// How far one sees through the haze.
    pub(crate) visibility: f32,
    /// In linear light.
    pub(crate) sky: Vec3,
    /// The instances of both lists.
    pub(crate) slots: &'a [u32],
    pub(crate) seen: BatchList<'a>,
    pub(crate) casters: BatchList<'a>,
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
    meshes: Meshes,
    slots: Table<u32>,
    seen: Calls,
    casters: Calls,
    sky: wgpu::Color,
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
            cube: gpu.buffer_of(&CUBE, wgpu::BufferUsages::INDEX)?,
            globals: gpu.buffer(size_of::<Globals>() as u64, wgpu::BufferUsages::UNIFORM),
            shadow_group: bind(device, &pipelines.shadow_layout, shadow),
            shadow_map,
            pipelines,
            samples: None,
            records: Records::new(gpu),
            meshes: Meshes::default(),
            slots: Table::new(gpu, wgpu::BufferUsages::VERTEX),
            seen: Calls::default(),
            casters: Calls::default(),
            sky: wgpu::Color::BLACK,
            has_outline: false,
        })
    }

    /// Sends what has changed in the scene, and returns how many slots that took.
    pub(crate) fn sync(
        &mut self,
        frame: &Frame,
        assets: &Arc<Assets>,
        painter: impl Fn(NodeRef) -> Paint,
    ) -> Result<usize> {
        self.meshes
            .sync(&self.gpu, &self.pipelines.part_layout, assets)?;
        self.records.sync(&self.gpu, frame, painter)
    }

    /// Sets what the next picture shows.
    pub(crate) fn aim(&mut self, shot: &Shot) -> Result<Tally> {
        let globals = Globals {
            camera: shot.camera.world_to_clip(shot.size),
            sun: shot.sun.world_to_clip(),
            eye: shot.camera.eye(),
            visibility: shot.visibility,
            to_sun: Sun::direction(),
            shadow_texel: 2.0 * shot.sun.reach.radius / SHADOW_MAP.width as f32,
            sky: shot.sky,
            selected: shot.selected.map_or(u32::MAX, |node| node.gpu_slot()),
            outline: shot
                .outline
                .unwrap_or_default()
                .map(|end| end.into_homogeneous_point()),
        };
        self.gpu
            .queue
            .write_buffer(&self.globals, 0, bytemuck::bytes_of(&globals));
        let [r, g, b] = <[f32; 3]>::from(shot.sky).map(f64::from);
        self.sky = wgpu::Color { r, g, b, a: 1.0 };
        self.has_outline = shot.outline.is_some();
        self.slots.write(&self.gpu, shot.slots)?;
        self.seen.set(shot.seen, &self.meshes);
        self.casters.set(shot.casters, &self.meshes);
        Ok(self.seen.tally())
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
        self.gpu.clone().submit(|encoder| {
            let mut pass = self.begin(encoder, None, &self.shadow_map);
            self.casters
                .draw(&mut pass, Pass::Shadow, &mut self.pipelines, &self.cube);
            drop(pass);

            let colour = wgpu::RenderPassColorAttachment {
                resolve_target: Some(target),
                ..cleared(&colour, self.sky)
            };
            let mut pass = self.begin(encoder, Some(colour), &depth);
            pass.set_bind_group(1, &self.shadow_group, &[]);
            self.seen
                .draw(&mut pass, Pass::Lit, &mut self.pipelines, &self.cube);
            if self.has_outline {
                pass.set_pipeline(self.pipelines.get(Style {
                    pass: Pass::Lit,
                    shape: Shape::Outline,
                    is_mirrored: false,
                }));
                pass.draw(0..16, 0..1);
            }
        });
        self.samples = Some([colour, depth]);
        Ok(())
    }

    /// Starts a pass with the scene and the slots bound.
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
        pass.set_vertex_buffer(0, self.slots.buffer.slice(..));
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
