//! Each triangle of one node against each of another.
//!
//! Every candidate is the distance between a real point of each, so none is too small.

use pleach::{Frame, NodeId};

use super::surface::{Point, Surface};
use crate::model::matrix::{TINY, cross, dot, length, minus};
use crate::model::query::Answer;

/// How far the two methods may differ, as a share of the coordinates. The one here is poor on slivers.
const TOLERANCE: f64 = 1e-7;

/// Holds [`Frame::query_clashes`] to brute force, and returns the distances of the clashes.
#[track_caller]
pub fn check_clashes(frame: Frame<'_>, pairs: &[[NodeId; 2]], clearance: f32) -> Vec<f32> {
    let mut clashes = Vec::new();
    frame
        .query_clashes(pairs.iter().copied(), clearance, &mut clashes)
        .unwrap();
    let mut rest = clashes.iter().peekable();
    for nodes in pairs {
        let found = rest.next_if(|clash| clash.nodes == *nodes);
        let [Some(first), Some(second)] = nodes.map(|node| Surface::of(frame, node)) else {
            assert_eq!(found, None, "a node without a box");
            continue;
        };
        if first.sticks_out || second.sticks_out {
            continue;
        }
        let least = least_distance(&first, &second);
        let (limit, error) = (
            f64::from(clearance),
            TOLERANCE * (first.reach + second.reach + least) + TINY,
        );
        let answer = match least.is_finite() {
            true => Answer::of(least + error <= limit, least - error > limit),
            false => Answer::No,
        };
        let is_close = |distance: f32| {
            (least - error) as f32 <= distance && distance <= (least + error) as f32
        };
        assert!(
            answer.admits(found.is_some()) && found.is_none_or(|clash| is_close(clash.distance)),
            "{nodes:?} are {least} apart, and a clearance of {clearance} gives {found:?}"
        );
        // A distance of zero is too close to call, so the smallest clearance needs a test of its own.
        let crosses = || {
            first
                .triangles
                .iter()
                .any(|&a| second.triangles.iter().any(|&b| pierces(a, b, error)))
        };
        if least <= error && found.is_none_or(|clash| clash.distance > 0.0) {
            assert!(
                !crosses(),
                "{nodes:?} cross, and a clearance of {clearance} gives {found:?}"
            );
        }
    }
    assert_eq!(rest.next(), None, "a clash is out of order");
    clashes.iter().map(|clash| clash.distance).collect()
}

fn least_distance(first: &Surface, second: &Surface) -> f64 {
    // The spheres round the triangles spare most of the work.
    let with_radius =
        |&all @ [a, b, c]: &[Point; 3]| (all, length(minus(a, b)).max(length(minus(a, c))));
    let [first, second] =
        [first, second].map(|surface| Vec::from_iter(surface.triangles.iter().map(with_radius)));
    let mut least = f64::INFINITY;
    for &(a, a_radius) in &first {
        for &(b, b_radius) in &second {
            if least > 0.0 && length(minus(a[0], b[0])) - a_radius - b_radius < least {
                least = least.min(from_edges(a, b)).min(from_edges(b, a));
            }
        }
    }
    least
}

fn edges([a, b, c]: [Point; 3]) -> [[Point; 2]; 3] {
    [[a, b], [b, c], [c, a]]
}

fn along([from, to]: [Point; 2], share: f64) -> Point {
    let share = if share > 0.0 { share.min(1.0) } else { 0.0 };
    [0, 1, 2].map(|i| from[i] + share * (to[i] - from[i]))
}

/// The least distance from the edges of `own` to `other`.
fn from_edges(own: [Point; 3], other @ [a, b, c]: [Point; 3]) -> f64 {
    let (normal, mut least) = (cross(minus(b, a), minus(c, a)), f64::INFINITY);
    for edge @ [p, q] in edges(own) {
        let direction = minus(q, p);
        let in_plane = along(edge, dot(minus(a, p), normal) / dot(direction, normal));
        least = least
            .min(to_triangle(p, other))
            .min(to_triangle(in_plane, other));
        for side @ [r, s] in edges(other) {
            let across = cross(direction, minus(s, r));
            let share = dot(cross(minus(r, p), minus(s, r)), across) / dot(across, across);
            least = least.min(to_segment(along(edge, share), side));
        }
    }
    least
}

fn to_segment(point: Point, edge @ [a, b]: [Point; 2]) -> f64 {
    let share = dot(minus(point, a), minus(b, a)) / dot(minus(b, a), minus(b, a));
    length(minus(point, along(edge, share)))
}

fn to_triangle(point: Point, corners @ [a, b, c]: [Point; 3]) -> f64 {
    let (u, v, offset) = (minus(b, a), minus(c, a), minus(point, a));
    let normal = cross(u, v);
    let [s, t] =
        [cross(offset, v), cross(u, offset)].map(|area| dot(area, normal) / dot(normal, normal));
    let foot =
        (s >= 0.0 && t >= 0.0 && s + t <= 1.0).then(|| [0, 1, 2].map(|i| s * u[i] + t * v[i]));
    let to_face = foot.map_or(f64::INFINITY, |foot| length(minus(offset, foot)));
    edges(corners)
        .into_iter()
        .fold(to_face, |least, edge| least.min(to_segment(point, edge)))
}

/// Whether an edge of either triangle goes through the other with `margin` to spare.
fn pierces(first: [Point; 3], second: [Point; 3], margin: f64) -> bool {
    let goes_through = |edge @ [p, q]: [Point; 2], corners @ [a, b, c]: [Point; 3]| {
        let normal = cross(minus(b, a), minus(c, a));
        let [from, to] = [p, q].map(|end| dot(minus(end, a), normal) / length(normal));
        let point = along(edge, from / (from - to));
        from.min(to) < -margin
            && from.max(to) > margin
            && to_triangle(point, corners) < margin / 4.0
            && edges(corners)
                .iter()
                .all(|&side| to_segment(point, side) > margin)
    };
    [(first, second), (second, first)]
        .into_iter()
        .any(|(own, other)| edges(own).into_iter().any(|edge| goes_through(edge, other)))
}
