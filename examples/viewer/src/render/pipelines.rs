//! wgpu's fixed state. Nothing here touches pleach.

use std::collections::HashMap;

use wgpu::{BindGroupLayout, BindingType, PrimitiveTopology, RenderPipeline, TextureFormat};

use crate::assets::{Topology, Vertex};

pub(super) const DEPTH: TextureFormat = TextureFormat::Depth32Float;
pub(super) const IDS: TextureFormat = TextureFormat::Rg32Uint;
pub(super) const SAMPLES: u32 = 4;

const SHADER: &str = concat!(
    include_str!("scene.wgsl"),
    include_str!("boxes.wgsl"),
    include_str!("meshes.wgsl"),
);

/// An instance is its node's slot, and no more.
const SLOTS: wgpu::VertexBufferLayout = wgpu::VertexBufferLayout {
    array_stride: size_of::<u32>() as u64,
    step_mode: wgpu::VertexStepMode::Instance,
    attributes: &wgpu::vertex_attr_array![0 => Uint32],
};
const VERTICES: wgpu::VertexBufferLayout = wgpu::VertexBufferLayout {
    array_stride: size_of::<Vertex>() as u64,
    step_mode: wgpu::VertexStepMode::Vertex,
    attributes: &wgpu::vertex_attr_array![
        1 => Float32x3, 2 => Float32x3, 3 => Float32x2, 4 => Float32x4, 5 => Uint32x2, 6 => Uint32x2
    ],
};

/// All that tells one pipeline from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Style {
    pub(super) pass: Pass,
    pub(super) shape: Shape,
    /// Its triangles wind the other way.
    pub(super) is_mirrored: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Pass {
    Shadow,
    Lit,
    Ids,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Shape {
    Box,
    Mesh(Surface),
    /// The lines of a frozen frustum.
    Outline,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Surface {
    pub(super) topology: Topology,
    pub(super) is_double_sided: bool,
    pub(super) is_blended: bool,
}

impl Shape {
    pub(super) fn is_blended(self) -> bool {
        matches!(self, Self::Mesh(surface) if surface.is_blended)
    }
}

/// Builds each pipeline when it is first needed, since a scene needs few of them.
#[derive(Debug)]
pub(super) struct Pipelines {
    pub(super) scene_layout: BindGroupLayout,
    pub(super) shadow_layout: BindGroupLayout,
    pub(super) part_layout: BindGroupLayout,
    device: wgpu::Device,
    format: TextureFormat,
    module: wgpu::ShaderModule,
    built: HashMap<Style, RenderPipeline>,
}

impl Pipelines {
    pub(super) fn new(device: &wgpu::Device, format: TextureFormat) -> Self {
        let buffer = |ty| BindingType::Buffer {
            ty,
            has_dynamic_offset: false,
            min_binding_size: None,
        };
        let uniform = buffer(wgpu::BufferBindingType::Uniform);
        let table = buffer(wgpu::BufferBindingType::Storage { read_only: true });
        let texture = |sample_type| BindingType::Texture {
            sample_type,
            view_dimension: wgpu::TextureViewDimension::D2,
            multisampled: false,
        };
        let shadow = [
            texture(wgpu::TextureSampleType::Depth),
            BindingType::Sampler(wgpu::SamplerBindingType::Comparison),
        ];
        let part = [
            uniform,
            table,
            table,
            texture(wgpu::TextureSampleType::Float { filterable: true }),
            BindingType::Sampler(wgpu::SamplerBindingType::Filtering),
        ];
        Self {
            scene_layout: layout(device, &[&[uniform][..], &[table; 8]].concat()),
            shadow_layout: layout(device, &shadow),
            part_layout: layout(device, &part),
            device: device.clone(),
            format,
            module: device.create_shader_module(wgpu::ShaderModuleDescriptor {
                label: None,
                source: wgpu::ShaderSource::Wgsl(SHADER.into()),
            }),
            built: HashMap::new(),
        }
    }

    pub(super) fn get(&mut self, style: Style) -> &RenderPipeline {
        if !self.built.contains_key(&style) {
            self.built.insert(style, self.build(style));
        }
        &self.built[&style]
    }

    fn build(&self, style: Style) -> RenderPipeline {
        let (is_lit, is_mesh) = (
            style.pass == Pass::Lit,
            matches!(style.shape, Shape::Mesh(_)),
        );
        let is_blended = is_lit && style.shape.is_blended();
        let layout = wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[
                Some(&self.scene_layout),
                is_lit.then_some(&self.shadow_layout),
                is_mesh.then_some(&self.part_layout),
            ],
            ..Default::default()
        };
        let targets: &[_] = match style.pass {
            Pass::Shadow => &[],
            Pass::Ids => &[Some(IDS.into())],
            Pass::Lit => &[Some(wgpu::ColorTargetState {
                format: self.format,
                blend: is_blended.then_some(wgpu::BlendState::ALPHA_BLENDING),
                // The picture stays opaque.
                write_mask: wgpu::ColorWrites::COLOR,
            })],
        };
        let (vertex, fragment) = style.entry_points();
        let descriptor = wgpu::RenderPipelineDescriptor {
            label: Some(vertex),
            layout: Some(&self.device.create_pipeline_layout(&layout)),
            vertex: wgpu::VertexState {
                module: &self.module,
                entry_point: Some(vertex),
                compilation_options: Default::default(),
                buffers: match style.shape {
                    Shape::Box => &[Some(SLOTS)],
                    Shape::Mesh(_) => &[Some(SLOTS), Some(VERTICES)],
                    Shape::Outline => &[],
                },
            },
            fragment: fragment.map(|name| wgpu::FragmentState {
                module: &self.module,
                entry_point: Some(name),
                compilation_options: Default::default(),
                targets,
            }),
            primitive: style.primitive(),
            depth_stencil: Some(wgpu::DepthStencilState {
                format: DEPTH,
                depth_write_enabled: Some(!is_blended),
                depth_compare: Some(wgpu::CompareFunction::Greater),
                stencil: Default::default(),
                bias: Default::default(),
            }),
            multisample: wgpu::MultisampleState {
                count: if is_lit { SAMPLES } else { 1 },
                ..Default::default()
            },
            multiview_mask: None,
            cache: None,
        };
        self.device.create_render_pipeline(&descriptor)
    }
}

impl Style {
    /// Those of the vertex and the fragment shader.
    fn entry_points(self) -> (&'static str, Option<&'static str>) {
        match (self.shape, self.pass) {
            (Shape::Box, Pass::Shadow) => ("box_from_sun", None),
            (Shape::Box, Pass::Lit) => ("box_from_camera", Some("box_lit")),
            (Shape::Box, Pass::Ids) => ("box_from_camera", Some("box_id")),
            (Shape::Mesh(_), Pass::Shadow) => ("mesh_from_sun", Some("mesh_shadow")),
            (Shape::Mesh(_), Pass::Lit) => ("mesh_from_camera", Some("mesh_lit")),
            (Shape::Mesh(_), Pass::Ids) => ("mesh_from_camera", Some("mesh_id")),
            (Shape::Outline, _) => ("line_end", Some("ink")),
        }
    }

    fn primitive(self) -> wgpu::PrimitiveState {
        let (topology, is_double_sided) = match self.shape {
            Shape::Box => (Topology::Triangles, false),
            Shape::Mesh(surface) => (surface.topology, surface.is_double_sided),
            Shape::Outline => (Topology::Lines, true),
        };
        wgpu::PrimitiveState {
            topology: match topology {
                Topology::Points => PrimitiveTopology::PointList,
                Topology::Lines => PrimitiveTopology::LineList,
                Topology::Triangles => PrimitiveTopology::TriangleList,
            },
            front_face: if self.is_mirrored {
                wgpu::FrontFace::Cw
            } else {
                wgpu::FrontFace::Ccw
            },
            cull_mode: (!is_double_sided).then_some(wgpu::Face::Back),
            ..Default::default()
        }
    }
}

fn layout(device: &wgpu::Device, types: &[BindingType]) -> BindGroupLayout {
    let visibility = wgpu::ShaderStages::VERTEX_FRAGMENT;
    let entry = |(binding, &ty)| wgpu::BindGroupLayoutEntry {
        binding,
        visibility,
        ty,
        count: None,
    };
    let entries: Vec<_> = (0..).zip(types).map(entry).collect();
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: None,
        entries: &entries,
    })
}

/// Binds `resources` in order, from zero.
pub(super) fn bind<'a>(
    device: &wgpu::Device,
    layout: &BindGroupLayout,
    resources: impl IntoIterator<Item = wgpu::BindingResource<'a>>,
) -> wgpu::BindGroup {
    let entry = |(binding, resource)| wgpu::BindGroupEntry { binding, resource };
    let entries: Vec<_> = (0..).zip(resources).map(entry).collect();
    device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout,
        entries: &entries,
    })
}
