//! Each box and each triangle against a rectangle of the screen, by clipping polygons.

use std::array::from_fn;

use pleach::{Aabb, Depth, Filter, Frame, Marquee, NodeId, View};

use super::surface::{Point, Surface, corners_of, magnitude};
use super::taken;
use crate::model::matrix::{TINY, cross, dot, length, widen};
use crate::model::query::Answer;

/// How near a plane a node is too close to call, as a share of its coordinates. World boxes and the planes of views
/// are rounded to f32.
const TOLERANCE: f64 = 2e-6;

type Plane = [f64; 4];

/// A rectangle in the picture of a sound camera.
#[derive(Clone, Copy, Debug)]
pub struct Selection<'a> {
    /// The view-projection matrix.
    pub matrix: [f32; 16],
    /// Its depth range.
    pub depth: Depth,
    /// Two opposite corners.
    pub corners: [[f32; 2]; 2],
    /// Which nodes count.
    pub filter: &'a Filter,
    /// The filter's planes, with unit normals.
    pub sections: &'a [[f32; 4]],
}

/// How many nodes a rectangle has selected in one way.
#[derive(Clone, Copy, Debug, Default)]
pub struct Selected {
    /// Those that it touches.
    pub touching: usize,
    /// Those that it encloses.
    pub enclosed: usize,
}

impl Selection<'_> {
    /// Holds [`Frame::select`] to brute force, both touching and enclosing.
    #[track_caller]
    pub fn check(&self, frame: Frame<'_>, by_surfaces: bool) -> Selected {
        let view = View::from_view_projection(self.matrix, self.depth);
        let sides = self.sides();
        let cuts = view.planes()[4..].iter().chain(self.sections);
        let planes = Vec::from_iter(
            sides
                .iter()
                .copied()
                .chain(cuts.map(|plane| plane.map(f64::from))),
        );
        let answers_for = |node| {
            let bounds = frame.own_world_bounds(node).unwrap().unwrap();
            let corners = corners_of(bounds);
            let surface = by_surfaces.then(|| Surface::of(frame, node).unwrap());
            if surface.as_ref().is_some_and(|all| all.sticks_out) {
                return (node, [Answer::Either; 2]);
            }
            let error = TOLERANCE
                * surface
                    .as_ref()
                    .map_or(magnitude(&corners), |all| all.reach)
                + TINY;
            let touches = |margin: f64| {
                let planes =
                    Vec::from_iter(planes.iter().map(|&[x, y, z, w]| [x, y, z, w + margin]));
                match &surface {
                    Some(all) => all
                        .triangles
                        .iter()
                        .any(|corners| survives(corners, &planes)),
                    None => meets_box(bounds, &planes, margin),
                }
            };
            let points = surface
                .as_ref()
                .map_or(&corners[..], |all| all.triangles.as_flattened());
            let depths = points
                .iter()
                .flat_map(|&point| sides.iter().map(move |&side| depth(side, point)));
            let least = depths.fold(f64::INFINITY, f64::min);
            let touching = match touches(error) {
                true => Answer::of(touches(-error), false),
                false => Answer::No,
            };
            (
                node,
                [
                    touching,
                    touching.min(Answer::of(least >= error, least < -error)),
                ],
            )
        };
        let mut nodes = taken(frame, self.filter);
        nodes.retain(|&node| frame.node(node).unwrap().is_pickable());
        let answers = Vec::from_iter(nodes.into_iter().map(answers_for));

        let mut marquee = Marquee::new(self.corners[0], self.corners[1]);
        if by_surfaces {
            marquee = marquee.by_surfaces();
        }
        let mut found: Vec<NodeId> = frame.scene().roots().take(1).collect();
        let [touching, enclosed] = from_fn(|mode| {
            let marquee = [marquee, marquee.enclosed_only()][mode];
            frame
                .select(&view, &marquee, self.filter, &mut found)
                .unwrap();
            let answers = Vec::from_iter(answers.iter().map(|(node, both)| (*node, both[mode])));
            crate::driver::assert_lists(&found, &answers, &(marquee, self));
            found.len()
        });
        Selected { touching, enclosed }
    }

    /// The unit planes where x / w and y / w reach the rectangle's edges, and where w is zero if it is anywhere.
    fn sides(&self) -> Vec<Plane> {
        let row = |row: usize| -> Plane { from_fn(|column| self.matrix[4 * column + row].into()) };
        let mut sides = vec![row(3)];
        for axis in 0..2 {
            let [a, b] = self.corners.map(|corner| f64::from(corner[axis]));
            sides.push(from_fn(|i| row(axis)[i] - a.min(b) * row(3)[i]));
            sides.push(from_fn(|i| a.max(b) * row(3)[i] - row(axis)[i]));
        }
        let unit = |plane @ [x, y, z, _]: Plane| plane.map(|n| n / length([x, y, z]));
        sides
            .into_iter()
            .map(unit)
            .filter(|plane| plane[3].is_finite())
            .collect()
    }
}

fn depth([x, y, z, offset]: Plane, point: Point) -> f64 {
    dot([x, y, z], point) + offset
}

/// Whether clipping by all the planes leaves any of a polygon. This is Sutherland and Hodgman's method.
fn survives(polygon: &[Point], planes: &[Plane]) -> bool {
    let cuts_all = |&plane: &Plane| polygon.iter().all(|&point| depth(plane, point) < 0.0);
    if planes.iter().any(cuts_all) {
        return false;
    }
    let clip = |polygon: Vec<Point>, &plane: &Plane| {
        let mut left = Vec::new();
        for (&p, &q) in polygon.iter().zip(polygon.iter().cycle().skip(1)) {
            let (from, to) = (depth(plane, p), depth(plane, q));
            left.extend((from >= 0.0).then_some(p));
            let crossing = || from_fn(|i| p[i] + from / (from - to) * (q[i] - p[i]));
            left.extend(((from >= 0.0) != (to >= 0.0)).then(crossing));
        }
        left
    };
    !planes.iter().fold(polygon.to_vec(), clip).is_empty()
}

/// Whether some planes leave any of a solid box. If they do, what is left has a face in one of them or in a face of the
/// box, which is given a little of `margin` for a thickness.
fn meets_box(bounds: Aabb, planes: &[Plane], margin: f64) -> bool {
    let corners = corners_of(bounds);
    if corners.iter().any(|&corner| survives(&[corner], planes)) {
        return true;
    }
    if planes
        .iter()
        .any(|&plane| !corners.iter().any(|&corner| depth(plane, corner) >= 0.0))
    {
        return false;
    }
    let ([min, max], thickness) = ([bounds.min, bounds.max].map(widen), margin.abs() / 4.0);
    let mut all = planes.to_vec();
    for axis in 0..3 {
        let [x, y, z] = from_fn(|i| f64::from(i == axis));
        all.extend([
            [x, y, z, thickness - min[axis]],
            [-x, -y, -z, thickness + max[axis]],
        ]);
    }
    let size = 4.0 * (magnitude(&corners) + thickness);
    (0..all.len()).any(|face| {
        let mut others = all.clone();
        let [x, y, z, offset] = others.swap_remove(face);
        let normal = [x, y, z];
        let u = cross(
            normal,
            if x.abs() < 0.7 {
                [1.0, 0.0, 0.0]
            } else {
                [0.0, 1.0, 0.0]
            },
        );
        let v = cross(normal, u);
        let square = [[1.0, 1.0], [-1.0, 1.0], [-1.0, -1.0], [1.0, -1.0]];
        let place = |[s, t]: [f64; 2]| {
            from_fn(|i| size * (s * u[i] + t * v[i]) - offset * normal[i] / dot(normal, normal))
        };
        survives(&square.map(place), &others)
    })
}
