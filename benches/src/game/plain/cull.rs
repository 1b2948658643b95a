//! Culls for all views in one scan, four boxes to a vector, and picks each draw's level in passing.
//!
//! A tile is scanned only for the views that its own box touches.

use std::array;
use std::ops::Range;

use glam::{Vec3A, Vec4};
use rayon::prelude::*;

use super::parts::Parts;
use super::tile::LoadedTile;
use crate::boxes::{Bounds, WidePlane, transpose};
use crate::game::batches::{BatchKey, Batches, Draw};
use crate::game::meshes::Meshes;
use crate::game::views::{LEAST_PIXELS, Level, VIEWS, Viewpoint};

const LANES: usize = 4;

/// The actors' parts are scanned in runs of about a tile's length.
const PARTS_A_TASK: usize = 8192;

/// Four boxes, axis by axis.
struct WideBox {
    min: [Vec4; 3],
    max: [Vec4; 3],
}

impl WideBox {
    #[inline]
    fn new(boxes: &[Bounds; LANES]) -> Self {
        Self {
            min: transpose(boxes.map(|bounds| bounds.min)),
            max: transpose(boxes.map(|bounds| bounds.max)),
        }
    }

    #[inline]
    fn diagonals(&self) -> Vec4 {
        let [x, y, z] = array::from_fn(|axis| self.max[axis] - self.min[axis]);
        (x * x + y * y + z * z).sqrt()
    }
}

/// A view's tests, in every lane.
struct WideView {
    planes: Vec<WidePlane>,
    /// It faces the eye, so that a box's reach past it is minus the depth of its nearest corner.
    towards_eye: WidePlane,
    pixels_a_metre: f32,
    eye: Option<Vec3A>,
}

impl WideView {
    fn new(view: &Viewpoint) -> Self {
        let frustum = view.frustum();
        let planes = frustum.planes.iter().map(|plane| plane.as_vec4());
        Self {
            planes: planes.map(WidePlane::new).collect(),
            towards_eye: WidePlane::new(-frustum.depth.as_vec4()),
            pixels_a_metre: frustum.pixels_a_metre as f32,
            eye: view.eye().map(|eye| eye.as_vec3().into()),
        }
    }

    /// A bit for each box that no plane cuts off.
    #[inline]
    fn touches(&self, boxes: &WideBox) -> u32 {
        let reach = |plane: &WidePlane| plane.reach(&boxes.min, &boxes.max);
        let least = self.planes.iter().map(reach).fold(Vec4::MAX, Vec4::min);
        least.cmpge(Vec4::ZERO).bitmask()
    }

    /// How large each box looks. One that reaches back to the eye is infinite.
    #[inline]
    fn pixels(&self, boxes: &WideBox, diagonals: Vec4) -> Vec4 {
        let depths = -self.towards_eye.reach(&boxes.min, &boxes.max);
        diagonals * self.pixels_a_metre / depths.max(Vec4::ZERO)
    }
}

#[derive(Clone, Copy)]
struct BlendedDraw {
    draw: Draw,
    distance_squared: f32,
}

/// What one task has found for one view.
#[derive(Default)]
struct Found {
    opaque: Vec<Draw>,
    blended: Vec<BlendedDraw>,
}

/// Rows for one task to scan.
struct Run<'a> {
    parts: &'a Parts,
    rows: Range<usize>,
    /// The union of their boxes, if that is known.
    bounds: Option<Bounds>,
}

impl Run<'_> {
    fn scan(&self, views: &[WideView; VIEWS], found: &mut [Found; VIEWS]) {
        for found in &mut *found {
            found.opaque.clear();
            found.blended.clear();
        }
        let whole = self.bounds.map(|bounds| WideBox::new(&[bounds; LANES]));
        let may_see = |view: &WideView| whole.as_ref().is_none_or(|whole| view.touches(whole) != 0);
        let mut views = Vec::from_iter(views.iter().zip(found).filter(|(view, _)| may_see(view)));
        if views.is_empty() {
            return;
        }

        let (blocks, rest) = self.parts.boxes[self.rows.clone()].as_chunks::<LANES>();
        let last = array::from_fn(|lane| rest.get(lane).copied().unwrap_or(Bounds::EMPTY));
        let firsts = (self.rows.start..).step_by(LANES);
        for (block, first) in blocks.iter().chain([&last]).zip(firsts) {
            let boxes = WideBox::new(block);
            let diagonals = boxes.diagonals();
            for (view, found) in &mut views {
                let pixels = view.pixels(&boxes, diagonals);
                let mut kept = pixels.cmpge(Vec4::splat(LEAST_PIXELS)).bitmask();
                if kept != 0 {
                    kept &= view.touches(&boxes);
                }
                while kept != 0 {
                    let lane = kept.trailing_zeros() as usize;
                    self.emit(first + lane, view, found);
                    kept &= kept - 1;
                }
            }
        }
    }

    #[inline]
    fn emit(&self, row: usize, view: &WideView, found: &mut Found) {
        let look = self.parts.looks[row];
        let distance_squared = view
            .eye
            .map_or(1.0, |eye| self.parts.center(row).distance_squared(eye));
        let level = Level::of(look.diameter * view.pixels_a_metre, distance_squared);
        let draw = Draw {
            key: BatchKey::new(look.mesh, level, look.is_mirrored),
            slot: self.parts.slot(row),
        };
        if !look.is_blended {
            found.opaque.push(draw);
        } else if let Some(eye) = view.eye {
            found.blended.push(BlendedDraw {
                draw,
                distance_squared: self.parts.worlds[row].translation.distance_squared(eye),
            });
        }
    }
}

/// Keeps its lists from frame to frame.
#[derive(Default)]
pub(super) struct Culler {
    /// By task.
    found: Vec<[Found; VIEWS]>,
    /// By view, the blended draws of all tasks.
    blended: [Vec<BlendedDraw>; VIEWS],
}

impl Culler {
    pub(super) fn cull(
        &mut self,
        views: &[Viewpoint; VIEWS],
        tiles: &[LoadedTile],
        actors: &Parts,
    ) {
        let views = views.each_ref().map(WideView::new);
        let tiles = tiles.iter().map(|tile| Run {
            parts: &tile.parts,
            rows: 0..tile.parts.len(),
            bounds: Some(tile.grid.bounds),
        });
        let actors = (0..actors.len()).step_by(PARTS_A_TASK).map(|first| Run {
            parts: actors,
            rows: first..actors.len().min(first + PARTS_A_TASK),
            bounds: None,
        });
        let runs = Vec::from_iter(tiles.chain(actors));
        self.found.resize_with(runs.len(), Default::default);
        let tasks = runs.par_iter().zip(&mut self.found).with_max_len(1);
        tasks.for_each(|(run, found)| run.scan(&views, found));
    }

    /// Turns what the last cull found into each view's batches.
    pub(super) fn batch(&mut self, meshes: &Meshes, views: &mut [Batches; VIEWS]) {
        let views = views.par_iter_mut().zip(&mut self.blended).enumerate();
        views.for_each(|(view, (batches, blended))| {
            let found = self.found.iter().map(|found| &found[view]);
            batches.group(meshes, found.clone().flat_map(|found| &found.opaque));

            blended.clear();
            found.for_each(|found| blended.extend_from_slice(&found.blended));
            // The bits of floats that are not negative sort as their values do.
            blended.sort_unstable_by_key(|far| !far.distance_squared.to_bits());
            batches.blended.clear();
            batches.blended.extend(blended.iter().map(|far| far.draw));
        });
    }
}
