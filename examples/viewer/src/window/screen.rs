//! A window that can be drawn in.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use wgpu::CurrentSurfaceTexture;
use winit::dpi::PhysicalSize;
use winit::event_loop::ActiveEventLoop;
use winit::window::Window;

use crate::{Gpu, Renderer, Size, Viewer};

pub(super) struct Screen {
    pub(super) window: Arc<Window>,
    /// Kept to replace a surface that is lost.
    instance: wgpu::Instance,
    surface: wgpu::Surface<'static>,
    config: wgpu::SurfaceConfiguration,
    is_configured: bool,
    gpu: Gpu,
    renderer: Renderer,
}

impl Screen {
    pub(super) fn open(events: &ActiveEventLoop, Size { width, height }: Size) -> Result<Self> {
        let attributes = Window::default_attributes()
            .with_title("pleach")
            .with_inner_size(PhysicalSize::new(width, height));
        let window = Arc::new(
            events
                .create_window(attributes)
                .context("cannot open a window")?,
        );
        let instance = Gpu::instance();
        let surface = instance.create_surface(window.clone());
        let surface = surface.ok().context(Gpu::MISSING)?;
        let gpu = Gpu::open(&instance, Some(&surface))?;
        let config = surface.get_default_config(&gpu.adapter, width, height);
        let mut config = config.context("the adapter cannot draw in this window")?;
        config.present_mode = wgpu::PresentMode::AutoVsync;
        config.view_formats = vec![config.format.add_srgb_suffix()];
        let renderer = Renderer::new(&gpu, config.view_formats[0])?;
        Ok(Self {
            window,
            instance,
            surface,
            config,
            is_configured: false,
            gpu,
            renderer,
        })
    }

    pub(super) fn show(&mut self, viewer: &mut Viewer) -> Result<()> {
        let Some(texture) = self.next_texture(viewer.size)? else {
            return Ok(());
        };
        viewer.prepare(&mut self.renderer)?;
        let format = Some(self.config.view_formats[0]);
        let descriptor = wgpu::TextureViewDescriptor {
            format,
            ..Default::default()
        };
        self.renderer
            .draw(&texture.texture.create_view(&descriptor))?;
        self.window.pre_present_notify();
        self.gpu.queue.present(texture);
        self.window.set_title(&format!("pleach: {viewer}"));
        Ok(())
    }

    /// `None` if this frame must be skipped.
    fn next_texture(
        &mut self,
        Size { width, height }: Size,
    ) -> Result<Option<wgpu::SurfaceTexture>> {
        if !self.is_configured || (self.config.width, self.config.height) != (width, height) {
            (self.config.width, self.config.height) = (width, height);
            self.surface.configure(&self.gpu.device, &self.config);
            self.is_configured = true;
        }
        match self.surface.get_current_texture() {
            CurrentSurfaceTexture::Success(texture) => return Ok(Some(texture)),
            CurrentSurfaceTexture::Suboptimal(texture) => {
                // A surface cannot be configured while its texture is out, so the next frame does.
                self.is_configured = false;
                return Ok(Some(texture));
            }
            CurrentSurfaceTexture::Occluded => return Ok(None),
            CurrentSurfaceTexture::Timeout | CurrentSurfaceTexture::Outdated => {}
            CurrentSurfaceTexture::Lost => {
                let surface = self.instance.create_surface(self.window.clone());
                self.surface = surface.context("cannot replace the window's lost surface")?;
            }
            CurrentSurfaceTexture::Validation => bail!("cannot get a texture to draw the window"),
        }
        self.is_configured = false;
        self.window.request_redraw();
        Ok(None)
    }
}
