//! wgpu's fixed state. Nothing here touches pleach.

use wgpu::{BindGroupLayout, BindingType, RenderPipeline, TextureFormat};

pub(super) const DEPTH: TextureFormat = TextureFormat::Depth32Float;
pub(super) const IDS: TextureFormat = TextureFormat::Rg32Uint;
pub(super) const SAMPLES: u32 = 4;

/// One for plain nodes, and one for mirrored nodes, whose triangles wind the other way.
pub(super) type ByWinding<T> = [T; 2];

#[derive(Debug)]
pub(super) struct Pipelines {
    pub(super) scene_layout: BindGroupLayout,
    pub(super) shadow_layout: BindGroupLayout,
    pub(super) shadow: ByWinding<RenderPipeline>,
    pub(super) lit: ByWinding<RenderPipeline>,
    pub(super) ids: ByWinding<RenderPipeline>,
    pub(super) outline: RenderPipeline,
}

/// How a pipeline differs from the others.
#[derive(Clone, Copy)]
struct Recipe<'a> {
    groups: &'a [Option<&'a BindGroupLayout>],
    vertex: &'a str,
    fragment: Option<(&'a str, TextureFormat)>,
    samples: u32,
}

impl Pipelines {
    pub(super) fn new(device: &wgpu::Device, format: TextureFormat) -> Self {
        let buffer = |ty| BindingType::Buffer {
            ty,
            has_dynamic_offset: false,
            min_binding_size: None,
        };
        let globals = buffer(wgpu::BufferBindingType::Uniform);
        let table = buffer(wgpu::BufferBindingType::Storage { read_only: true });
        let scene_layout = layout(device, &[globals, table, table, table, table]);
        let map = BindingType::Texture {
            sample_type: wgpu::TextureSampleType::Depth,
            view_dimension: wgpu::TextureViewDimension::D2,
            multisampled: false,
        };
        let sampler = BindingType::Sampler(wgpu::SamplerBindingType::Comparison);
        let shadow_layout = layout(device, &[map, sampler]);

        let shadow = Recipe {
            groups: &[Some(&scene_layout)],
            vertex: "from_sun",
            fragment: None,
            samples: 1,
        };
        let ids = Recipe {
            vertex: "from_camera",
            fragment: Some(("id", IDS)),
            ..shadow
        };
        let lit = Recipe {
            groups: &[Some(&scene_layout), Some(&shadow_layout)],
            vertex: "from_camera",
            fragment: Some(("lit", format)),
            samples: SAMPLES,
        };
        let outline = Recipe {
            vertex: "line_end",
            fragment: Some(("ink", format)),
            ..lit
        };

        let module = device.create_shader_module(wgpu::include_wgsl!("shader.wgsl"));
        let boxes = |recipe: Recipe| {
            [wgpu::FrontFace::Ccw, wgpu::FrontFace::Cw].map(|front_face| {
                let cull_mode = Some(wgpu::Face::Back);
                let faces = wgpu::PrimitiveState {
                    front_face,
                    cull_mode,
                    ..Default::default()
                };
                let slots = wgpu::VertexBufferLayout {
                    array_stride: size_of::<u32>() as u64,
                    step_mode: wgpu::VertexStepMode::Instance,
                    attributes: &wgpu::vertex_attr_array![0 => Uint32],
                };
                recipe.build(device, &module, faces, &[Some(slots)])
            })
        };
        let lines = wgpu::PrimitiveState {
            topology: wgpu::PrimitiveTopology::LineList,
            ..Default::default()
        };
        Self {
            shadow: boxes(shadow),
            lit: boxes(lit),
            ids: boxes(ids),
            outline: outline.build(device, &module, lines, &[]),
            scene_layout,
            shadow_layout,
        }
    }
}

impl Recipe<'_> {
    fn build(
        self,
        device: &wgpu::Device,
        module: &wgpu::ShaderModule,
        primitive: wgpu::PrimitiveState,
        buffers: &[Option<wgpu::VertexBufferLayout>],
    ) -> RenderPipeline {
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: self.groups,
            ..Default::default()
        });
        let targets = [self.fragment.map(|(_, format)| format.into())];
        device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some(self.vertex),
            layout: Some(&layout),
            vertex: wgpu::VertexState {
                module,
                entry_point: Some(self.vertex),
                compilation_options: Default::default(),
                buffers,
            },
            fragment: self.fragment.map(|(name, _)| wgpu::FragmentState {
                module,
                entry_point: Some(name),
                compilation_options: Default::default(),
                targets: &targets,
            }),
            primitive,
            depth_stencil: Some(wgpu::DepthStencilState {
                format: DEPTH,
                depth_write_enabled: Some(true),
                depth_compare: Some(wgpu::CompareFunction::Greater),
                stencil: Default::default(),
                bias: Default::default(),
            }),
            multisample: wgpu::MultisampleState {
                count: self.samples,
                ..Default::default()
            },
            multiview_mask: None,
            cache: None,
        })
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
