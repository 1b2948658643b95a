//! One frame: update, feed, cull, draw. And picking.

use std::fmt;

use anyhow::Result;
use pleach::{DrawBuffer, Filter, NodeId, PickHit, View};

use crate::camera::Sun;
use crate::render::Shot;
use crate::{Camera, IdPixel, Picture, Renderer, Size, Stage};

/// Which nodes are sent to be drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Culling {
    /// Those that the camera sees.
    On,
    /// All that are not hidden.
    Off,
    /// Those that this camera sees, wherever the real one goes.
    Frozen(Camera),
}

/// A stage, and how it is being looked at.
#[derive(Debug)]
pub struct Viewer {
    /// What is shown.
    pub stage: Stage,
    /// Where it is seen from.
    pub camera: Camera,
    /// The size of the picture.
    pub size: Size,
    /// Which nodes are drawn.
    pub culling: Culling,
    /// Culling also drops nodes that are fewer pixels across than this.
    pub min_size: f32,
    /// The node that is highlighted.
    pub selected: Option<NodeId>,
    seen: DrawBuffer,
    casters: DrawBuffer,
    drawn: usize,
    sent: usize,
}

impl Viewer {
    /// Looks at `stage` from its own starting point.
    pub fn new(stage: Stage, size: Size) -> Self {
        Self {
            camera: stage.home,
            stage,
            size,
            culling: Culling::On,
            min_size: 0.0,
            selected: None,
            seen: DrawBuffer::new(),
            casters: DrawBuffer::new(),
            drawn: 0,
            sent: 0,
        }
    }

    /// Updates the scene, and gives `renderer` all that it needs to draw it.
    pub fn prepare(&mut self, renderer: &mut Renderer) -> Result<()> {
        let sun = Sun::over(&self.camera, self.stage.extent);
        let view = self.culling_view();
        let (sun_view, outline) = match self.culling {
            Culling::On => (sun.view().unsorted(), None),
            Culling::Off => (view.clone(), None),
            // What is visibly missing should cast no shadow either.
            Culling::Frozen(camera) => (view.clone(), Some(camera.outline(self.size))),
        };

        let painter = self.stage.painter();
        let frame = self.stage.scene.update();
        self.sent = renderer.sync(&frame, painter)?;
        let seen = frame.draw_list(&view, &mut self.seen);
        let sun_view = sun_view.shadow_casters_only();
        let casters = frame.draw_list(&sun_view, &mut self.casters);
        self.drawn = seen.len();

        renderer.aim(&Shot {
            size: self.size,
            camera: self.camera,
            sun,
            visibility: self.stage.extent.radius * 0.6 + self.camera.distance * 4.0,
            seen: &seen,
            casters: &casters,
            // A later node may have the slot of one that has gone.
            selected: self.selected.filter(|&node| frame.scene().contains(node)),
            outline,
        })
    }

    /// Boxes are opaque, so the depth buffer sorts them.
    fn culling_view(&self) -> View {
        let camera = match self.culling {
            Culling::On => self.camera,
            Culling::Frozen(camera) => camera,
            Culling::Off => return View::from_planes([]).unsorted(),
        };
        let view = camera.view(self.size).unsorted();
        view.with_min_size(self.min_size, self.size.height as f32)
    }

    /// The node drawn at a point, which is in pixels from the top left corner.
    pub fn pick(&mut self, point: [f32; 2]) -> Result<Option<PickHit>> {
        let size = [self.size.width as f32, self.size.height as f32];
        let Some(ray) = self.camera.view(self.size).ray_at_pixel(point, size) else {
            return Ok(None);
        };
        let view = self.culling_view();
        let frame = self.stage.scene.update();
        Ok(frame.pick_with(&ray, &Filter::new(), |probe| {
            // A box shows no face to a camera inside it.
            let is_seen = probe.box_distance() > 0.0 && frame.sees(&view, probe.node().id());
            if is_seen { probe.test() } else { Ok(None) }
        })?)
    }

    /// Draws a frame with an [offscreen](Renderer::offscreen) renderer.
    pub fn picture(&mut self, renderer: &mut Renderer) -> Result<Picture> {
        self.prepare(renderer)?;
        renderer.capture(self.size)
    }

    /// Draws a frame with nodes in place of colours.
    pub fn ids(&mut self, renderer: &mut Renderer) -> Result<Picture<IdPixel>> {
        self.prepare(renderer)?;
        renderer.capture_ids(self.size)
    }

    /// How many boxes the last frame drew.
    pub fn drawn(&self) -> usize {
        self.drawn
    }

    /// How many slots the last frame sent to the GPU.
    pub fn sent(&self) -> usize {
        self.sent
    }
}

/// What the last frame did, in a line.
impl fmt::Display for Viewer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let culling = match self.culling {
            Culling::On => "on",
            Culling::Off => "off",
            Culling::Frozen(_) => "frozen",
        };
        let (nodes, drawn, sent) = (self.stage.scene.len(), self.drawn, self.sent);
        write!(
            f,
            "{nodes} nodes, {drawn} drawn, {sent} sent, culling {culling}"
        )
    }
}
