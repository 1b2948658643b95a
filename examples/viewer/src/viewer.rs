//! One frame: update, upload, batch, draw. And picking.

use std::fmt;

use anyhow::Result;
use pleach::{DrawBuffer, Filter, NodeId, PickHit, View};

use crate::camera::Sun;
use crate::render::Shot;
use crate::{Camera, IdPixel, Picture, Renderer, Size, Stage, Tally};

/// A switch between levels of detail waits for this share of its distance, so that none flickers.
const HYSTERESIS: f32 = 0.1;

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
    /// Each level of detail is kept this many times as far.
    pub level_bias: f32,
    /// The node that is highlighted.
    pub selected: Option<NodeId>,
    draws: DrawBuffer,
    tally: Tally,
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
            level_bias: 1.0,
            selected: None,
            draws: DrawBuffer::new(),
            tally: Tally::default(),
            drawn: 0,
            sent: 0,
        }
    }

    /// Updates the scene, and gives `renderer` all that it needs to draw it.
    pub fn prepare(&mut self, renderer: &mut Renderer) -> Result<()> {
        let sun = Sun::over(&self.camera, self.stage.extent);
        let view = self.culling_view();
        let (sun_view, outline) = match self.culling {
            Culling::On => (sun.view().with_levels_of(&view), None),
            Culling::Off => (view.clone(), None),
            // What is visibly missing should cast no shadow either.
            Culling::Frozen(camera) => (view.clone(), Some(camera.outline(self.size))),
        };

        let views = [view, sun_view.shadow_casters_only().unsorted()].map(View::without_stencil);

        let painter = self.stage.painter();
        let frame = self.stage.scene.update();
        self.sent = renderer.sync(&frame, &self.stage.assets, painter)?;
        let batches = frame.batches(&views, &mut self.draws);
        let lists: Vec<_> = batches.lists().collect();
        let (seen, casters) = (lists[0], lists[1]);
        self.drawn = seen
            .batches()
            .iter()
            .map(|batch| batch.instance_range().len())
            .sum();

        self.tally = renderer.aim(&Shot {
            size: self.size,
            camera: self.camera,
            sun,
            visibility: (self.stage.extent.radius * 0.6 + self.camera.distance * 4.0)
                * self.stage.air.clarity,
            sky: self.stage.air.sky,
            slots: batches.slots(),
            seen,
            casters,
            // A later node may have the slot of one that has gone.
            selected: self.selected.filter(|&node| frame.scene().contains(node)),
            outline,
        })?;
        Ok(())
    }

    fn culling_view(&self) -> View {
        let camera = match self.culling {
            Culling::On | Culling::Off => self.camera,
            Culling::Frozen(camera) => camera,
        };
        let view = camera
            .view(self.size)
            .with_level_bias(self.level_bias)
            .with_hysteresis(HYSTERESIS);
        let view = match self.culling {
            Culling::Off => View::from_planes([])
                .with_eye(camera.eye())
                .with_levels_of(&view),
            _ => view.with_min_size(self.min_size, self.size.height as f32),
        };
        view.sorted_by_bounds()
    }

    /// The node drawn at a point, which is in pixels from the top left corner.
    pub fn pick(&mut self, point: [f32; 2]) -> Result<Option<PickHit>> {
        let size = [self.size.width as f32, self.size.height as f32];
        let Some(ray) = self.camera.view(self.size).ray_at_pixel(point, size) else {
            return Ok(None);
        };
        let view = self.culling_view();
        let (frame, meshes) = (self.stage.scene.update(), &self.stage.assets.meshes);
        Ok(frame.pick_with(&ray, &Filter::new(), |probe| {
            let is_mesh = probe
                .node()
                .geometry()
                .is_some_and(|geometry| meshes.contains_key(&geometry));
            // A box shows no face to a camera inside it.
            let is_seen =
                (is_mesh || probe.box_distance() > 0.0) && frame.sees(&view, probe.node().id());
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

    /// How many nodes the last frame drew.
    pub fn drawn(&self) -> usize {
        self.drawn
    }

    /// The draw calls and the triangles of the last frame.
    pub fn tally(&self) -> Tally {
        self.tally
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
        )?;
        match self.tally {
            Tally { triangles: 0, .. } => Ok(()),
            Tally {
                triangles,
                calls: 1,
            } => write!(f, ", {triangles} triangles in 1 call"),
            Tally { triangles, calls } => write!(f, ", {triangles} triangles in {calls} calls"),
        }
    }
}
