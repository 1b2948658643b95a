//! `--png`: the world boxes and the frustum from above, +X to the right and +Z down.

mod canvas;
mod coverage;

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use anyhow::Result;
use embedded_graphics::mono_font::MonoTextStyle;
use embedded_graphics::mono_font::ascii::FONT_10X20;
use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::{Circle, Line, PrimitiveStyle, Rectangle, StyledDrawable};
use embedded_graphics::text::{Baseline, Text};
use glam::{DVec2, DVec3, Vec3Swizzles};
use pleach::{Aabb, Frame, Vec3};

use self::canvas::Canvas;
use self::coverage::Coverage;
use crate::camera::{Camera, Shot};
use crate::report::count;

/// The side of the square map, in pixels. The legend is below it.
const MAP: u32 = 1600;
const LEGEND: u32 = 48;
const MARGIN: u32 = 24;
/// A box this many pixels across has room for an outline.
const OUTLINED: u32 = 8;

const PAPER: Rgb888 = Rgb888::WHITE;
const INK: Rgb888 = Rgb888::new(30, 30, 30);
const CULLED: Rgb888 = Rgb888::new(140, 144, 150);
const VISIBLE: Rgb888 = Rgb888::new(0, 90, 200);
const FRUSTUM: Rgb888 = Rgb888::new(230, 90, 0);

pub(crate) fn save(path: &Path, frame: &Frame, shot: &Shot) -> Result<()> {
    let map = Map::showing(frame.bounds(), &shot.camera);
    let mut canvas = Canvas::new(Size::new(MAP, MAP + LEGEND), PAPER);

    let in_view: HashSet<_> = shot.visible.iter().collect();
    let (mut culled, mut visible) = (Layer::new(), Layer::new());
    for id in frame.scene().nodes() {
        if let Some(aabb) = frame.own_world_bounds(id)? {
            let layer = if in_view.contains(&id) {
                &mut visible
            } else {
                &mut culled
            };
            layer.add(map.rectangle(aabb));
        }
    }
    let legend = [
        (VISIBLE, format!("visible: {}", count(visible.boxes, "box"))),
        (CULLED, format!("culled: {}", count(culled.boxes, "box"))),
        (FRUSTUM, "camera and frustum".to_owned()),
    ];
    culled.paint(&mut canvas, CULLED);
    visible.paint(&mut canvas, VISIBLE);
    draw_camera(&mut canvas, &map, &shot.camera)?;
    draw_legend(&mut canvas, &map, &legend)?;
    Ok(fs::write(path, canvas.to_png()?)?)
}

/// Takes world X and Z to pixels, at one scale for both.
struct Map {
    middle: DVec2,
    units_a_pixel: f64,
}

impl Map {
    fn showing(bounds: Option<Aabb>, camera: &Camera) -> Self {
        let frustum = camera.outline().into_iter().map(DVec3::xz);
        let boxes = bounds
            .iter()
            .flat_map(|aabb| [aabb.min, aabb.max].map(ground));
        let eye = camera.eye().xz();
        let widen = |(min, max): (DVec2, DVec2), point| (min.min(point), max.max(point));
        let (min, max) = frustum.chain(boxes).fold((eye, eye), widen);
        Self {
            middle: min.midpoint(max),
            units_a_pixel: (max - min).max_element() / f64::from(MAP - 2 * MARGIN),
        }
    }

    fn pixel(&self, point: DVec2) -> Point {
        let pixel = (point - self.middle) / self.units_a_pixel + f64::from(MAP / 2);
        Point::new(pixel.x as i32, pixel.y as i32)
    }

    fn rectangle(&self, aabb: Aabb) -> Rectangle {
        Rectangle::with_corners(self.pixel(ground(aabb.min)), self.pixel(ground(aabb.max)))
    }
}

fn ground(point: Vec3) -> DVec2 {
    DVec2::new(point.x.into(), point.z.into())
}

/// The boxes of one colour.
struct Layer {
    boxes: usize,
    areas: Coverage,
    outlines: Coverage,
}

impl Layer {
    fn new() -> Self {
        Self {
            boxes: 0,
            areas: Coverage::new(MAP),
            outlines: Coverage::new(MAP),
        }
    }

    fn add(&mut self, rectangle: Rectangle) {
        self.boxes += 1;
        self.areas.add(rectangle, 1);
        self.outlines.add(rectangle, 1);
        // A small box stays solid.
        if rectangle.size.width.min(rectangle.size.height) >= OUTLINED {
            self.outlines.add(rectangle.offset(-1), -1);
        }
    }

    /// Outlines are solid. Inside them, the shade deepens with the number of boxes.
    fn paint(self, canvas: &mut Canvas, colour: Rgb888) {
        for ((pixel, areas), (_, outlines)) in self.areas.counts().zip(self.outlines.counts()) {
            if outlines > 0 {
                canvas.blend(pixel, colour, 1.0);
            } else if areas > 0 {
                canvas.blend(pixel, colour, (0.1 + 0.08 * (areas as f32).log2()).min(0.6));
            }
        }
    }
}

fn draw_camera(canvas: &mut Canvas, map: &Map, camera: &Camera) -> Result<()> {
    let corners = camera.outline().map(|corner| map.pixel(corner.xz()));
    let eye = map.pixel(camera.eye().xz());
    let mut line = |from, to, width| {
        Line::new(from, to).draw_styled(&PrimitiveStyle::with_stroke(FRUSTUM, width), canvas)
    };
    line(eye, corners[0], 1)?;
    line(eye, corners[1], 1)?;
    for corner in 0..4 {
        line(corners[corner], corners[(corner + 1) % 4], 3)?;
    }
    Ok(Circle::with_center(eye, 15).draw_styled(&PrimitiveStyle::with_fill(FRUSTUM), canvas)?)
}

fn draw_legend(canvas: &mut Canvas, map: &Map, keys: &[(Rgb888, String)]) -> Result<()> {
    let text = |canvas: &mut Canvas, text: &str, at| {
        Text::with_baseline(
            text,
            at,
            MonoTextStyle::new(&FONT_10X20, INK),
            Baseline::Top,
        )
        .draw(canvas)
    };
    let mut cursor = Point::new(MARGIN as i32, MAP as i32 + 8);
    for (colour, key) in keys {
        canvas.fill_solid(&Rectangle::new(cursor, Size::new(20, 20)), *colour)?;
        cursor = text(canvas, key, cursor + Point::new(28, 0))? + Point::new(36, 0);
    }
    let across = map.units_a_pixel * f64::from(MAP);
    let across = if (1.0..1e7).contains(&across) {
        format!("{across:.1}")
    } else {
        format!("{across:.2e}")
    };
    text(
        canvas,
        &format!("from above: +X right, +Z down, {across} m across"),
        cursor,
    )?;
    Ok(())
}
