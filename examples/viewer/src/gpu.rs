//! The device, and the size of what it draws.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use bytemuck::Pod;

/// An open graphics device. Clones share it.
#[derive(Clone, Debug)]
pub struct Gpu {
    pub(crate) adapter: wgpu::Adapter,
    pub(crate) device: wgpu::Device,
    pub(crate) queue: wgpu::Queue,
}

impl Gpu {
    /// Opens a device that needs no window.
    pub fn headless() -> Result<Self> {
        Self::open(&Self::instance(), None)
    }

    pub(crate) fn instance() -> wgpu::Instance {
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env())
    }

    pub(crate) fn open(instance: &wgpu::Instance, surface: Option<&wgpu::Surface>) -> Result<Self> {
        let options = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::from_env()
                .unwrap_or(wgpu::PowerPreference::HighPerformance),
            compatible_surface: surface,
            ..Default::default()
        };
        let adapter = pollster::block_on(instance.request_adapter(&options));
        let adapter = adapter.ok().context(Self::MISSING)?;
        let descriptor = wgpu::DeviceDescriptor {
            required_limits: adapter.limits(),
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))
            .with_context(|| format!("cannot open {}", adapter.get_info().name))?;
        Ok(Self {
            adapter,
            device,
            queue,
        })
    }

    pub(crate) const MISSING: &str = "found no Vulkan, Metal or Direct3D 12 adapter; on Debian and \
        Ubuntu, the package mesa-vulkan-drivers has one that needs no GPU";

    pub(crate) fn texture(
        &self,
        size: Size,
        format: wgpu::TextureFormat,
        samples: u32,
        usage: wgpu::TextureUsages,
    ) -> Result<wgpu::TextureView> {
        let most = self.device.limits().max_texture_dimension_2d;
        ensure!(
            size.width.max(size.height) <= most,
            "{size} is too large: this device draws at most {most} pixels a side"
        );
        let texture = self.device.create_texture(&wgpu::TextureDescriptor {
            sample_count: samples,
            ..Self::describe_texture(size, format, usage | wgpu::TextureUsages::RENDER_ATTACHMENT)
        });
        Ok(texture.create_view(&Default::default()))
    }

    /// A flat texture of one sample and one mipmap.
    pub(crate) fn describe_texture(
        size: Size,
        format: wgpu::TextureFormat,
        usage: wgpu::TextureUsages,
    ) -> wgpu::TextureDescriptor<'static> {
        wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d {
                width: size.width,
                height: size.height,
                depth_or_array_layers: 1,
            },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage,
            view_formats: &[],
            texture_binding_view_dimension: None,
        }
    }

    /// A buffer that holds `items`, or one of zeros if there are none, since an empty one cannot be bound.
    pub(crate) fn buffer_of<T: Pod>(
        &self,
        items: &[T],
        usage: wgpu::BufferUsages,
    ) -> Result<wgpu::Buffer> {
        let bytes = size_of_val(items).max(size_of::<T>()) as u64;
        self.check_size(bytes)?;
        let buffer = self.buffer(bytes, usage);
        self.queue
            .write_buffer(&buffer, 0, bytemuck::cast_slice(items));
        Ok(buffer)
    }

    /// Refuses a buffer that is too large to bind, and otherwise returns the limit.
    pub(crate) fn check_size(&self, bytes: u64) -> Result<u64> {
        let limit = self.device.limits().max_storage_buffer_binding_size;
        ensure!(
            bytes <= limit,
            "the scene needs a buffer of {bytes} bytes, and this device allows {limit}"
        );
        Ok(limit)
    }

    pub(crate) fn buffer(&self, bytes: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: bytes,
            usage: usage | wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        })
    }

    /// Records commands and submits them.
    pub(crate) fn submit(&self, record: impl FnOnce(&mut wgpu::CommandEncoder)) {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        record(&mut encoder);
        self.queue.submit([encoder.finish()]);
    }
}

/// The size of a picture, written `1280x720`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    /// Pixels across.
    pub width: u32,
    /// Pixels down.
    pub height: u32,
}

impl Size {
    pub(crate) fn of(view: &wgpu::TextureView) -> Self {
        let (width, height) = (view.texture().width(), view.texture().height());
        Self { width, height }
    }

    pub(crate) fn aspect(self) -> f32 {
        self.width as f32 / self.height as f32
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let side = |text: &str| text.parse().ok().filter(|side| (1..=8192).contains(side));
        let sides = text.split_once('x').and_then(|(x, y)| side(x).zip(side(y)));
        let (width, height) = sides.ok_or("expected a size such as 1280x720, 1 to 8192 a side")?;
        Ok(Self { width, height })
    }
}
