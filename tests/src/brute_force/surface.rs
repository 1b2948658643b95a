//! All of a node's surface, as a list of triangles in the world.

use std::array::from_fn;

use pleach::{Aabb, Affine, Frame, MorphTargets, NodeId, VertexWeights};

use crate::model::matrix::{dot, widen};

pub(super) type Point = [f64; 3];

pub(super) struct Surface {
    /// Segments and points have repeated corners.
    pub(super) triangles: Vec<[Point; 3]>,
    /// The size of the numbers that went into its world box, which that is rounded by.
    pub(super) reach: f64,
    /// Whether the box that should hold it does not. The library may then miss any of it.
    pub(super) sticks_out: bool,
}

/// One kind of element of a mesh.
struct Elements<'a> {
    /// Morphed by the node's weights.
    vertices: Vec<Point>,
    corners: Vec<[u32; 3]>,
    weights: Option<&'a VertexWeights>,
}

impl Surface {
    /// `None` if the node has no world box.
    pub(super) fn of(frame: Frame<'_>, id: NodeId) -> Option<Self> {
        let (node, world_box) = (
            frame.node(id).unwrap(),
            frame.own_world_bounds(id).unwrap()?,
        );
        let world = node.world_matrix();
        let instances = node
            .geometry()
            .and_then(|geometry| frame.scene().geometry_instances(geometry).unwrap());
        let elements = elements_of(frame, id);
        let mut reach = magnitude(&corners_of(world_box));
        let mut triangles = Vec::new();
        let sticks_out;
        if node.skin().is_some() {
            let palette = frame.palette(id).unwrap();
            let can_pose = |all: &Elements<'_>| {
                all.weights
                    .is_some_and(|weights| weights.joint_count() <= palette.len())
            };
            if instances.is_none() && elements.iter().all(can_pose) {
                for all in &elements {
                    let posed = |vertex| all.posed(vertex as usize, palette, world);
                    triangles.extend(all.corners.iter().map(|corners| corners.map(posed)));
                }
            }
            if triangles.is_empty() {
                triangles = faces_of(world_box);
            }
            sticks_out = !holds(world_box, &triangles, 1e-6 * reach);
        } else {
            let own_box = node.own_bounds().unwrap();
            let mut mesh = Vec::new();
            for all in &elements {
                let stored = |vertex| all.vertices[vertex as usize];
                mesh.extend(all.corners.iter().map(|corners| corners.map(stored)));
            }
            let mesh_box = instances.map_or(own_box, |all| all.mesh_bounds());
            if mesh.is_empty() {
                mesh = faces_of(mesh_box);
            }
            let all_instances = faces_of(instances.map_or(own_box, |all| all.bounds()));
            sticks_out = !holds(mesh_box, &mesh, 0.0) || !holds(own_box, &all_instances, 0.0);
            for &instance in instances.map_or(&[Affine::IDENTITY][..], |all| all.matrices()) {
                let place = |point| moved(world, moved(instance, point));
                triangles.extend(mesh.iter().map(|corners| corners.map(place)));
            }
            let unsigned = Affine::from_rows(world.to_rows().map(|row| row.map(f32::abs)));
            let farthest = corners_of(own_box).map(|corner| moved(unsigned, corner.map(f64::abs)));
            reach = magnitude(&farthest);
        }
        triangles.retain(|corners| corners.as_flattened().iter().all(|n| n.is_finite()));
        Some(Self {
            triangles,
            reach,
            sticks_out,
        })
    }
}

impl Elements<'_> {
    fn posed(&self, vertex: usize, palette: &[Affine], world: Affine) -> Point {
        let stored = self.vertices[vertex];
        let influences = self.weights.unwrap().influences(vertex).unwrap();
        if influences.is_empty() {
            return moved(world, stored);
        }
        let total: f64 = influences.iter().map(|each| f64::from(each.weight)).sum();
        from_fn(|axis| {
            let places = influences.iter().map(|each| {
                f64::from(each.weight) * moved(palette[each.joint as usize], stored)[axis]
            });
            places.sum::<f64>() / total
        })
    }
}

fn elements_of(frame: Frame<'_>, id: NodeId) -> Vec<Elements<'_>> {
    let (scene, Some(geometry)) = (frame.scene(), frame.node(id).unwrap().geometry()) else {
        return Vec::new();
    };
    let weights = frame.node(id).unwrap().morph_weights();
    let triangles = scene
        .geometry_triangles(geometry)
        .unwrap()
        .map(|all| Elements {
            vertices: morphed(all.vertices(), all.morph_targets(), weights),
            corners: all.indices().to_vec(),
            weights: all.vertex_weights(),
        });
    let lines = scene.geometry_lines(geometry).unwrap().map(|all| Elements {
        vertices: morphed(all.vertices(), all.morph_targets(), weights),
        corners: all.indices().iter().map(|&[a, b]| [a, a, b]).collect(),
        weights: all.vertex_weights(),
    });
    let points = scene
        .geometry_points(geometry)
        .unwrap()
        .map(|all| Elements {
            vertices: morphed(all.vertices(), all.morph_targets(), weights),
            corners: (0..all.vertices().len() as u32).map(|a| [a; 3]).collect(),
            weights: all.vertex_weights(),
        });
    [triangles, lines, points].into_iter().flatten().collect()
}

/// An offset of zero moves nothing, even at a weight that is not finite.
fn morphed(vertices: &[[f32; 3]], targets: Option<&MorphTargets>, weights: &[f32]) -> Vec<Point> {
    let moved = |(vertex, &stored): (usize, &[f32; 3])| {
        let mut point = widen(stored);
        for (target, &weight) in weights.iter().enumerate() {
            let offset = targets.and_then(|all| all.offset(target, vertex));
            if let Some(offset) = offset.filter(|&offset| offset != [0.0; 3]) {
                point = from_fn(|axis| point[axis] + f64::from(weight) * f64::from(offset[axis]));
            }
        }
        point
    };
    vertices.iter().enumerate().map(moved).collect()
}

fn holds(bounds: Aabb, triangles: &[[Point; 3]], slack: f64) -> bool {
    let [min, max] = [bounds.min, bounds.max].map(widen);
    let is_inside =
        |point: &Point| (0..3).all(|i| min[i] - slack <= point[i] && point[i] <= max[i] + slack);
    triangles.as_flattened().iter().all(is_inside)
}

fn moved(matrix: Affine, point: Point) -> Point {
    matrix
        .to_rows()
        .map(|[x, y, z, offset]| dot(widen([x, y, z]), point) + f64::from(offset))
}

pub(super) fn magnitude(points: &[Point]) -> f64 {
    points
        .as_flattened()
        .iter()
        .fold(0.0, |most, n| most.max(n.abs()))
}

/// Bit `i` of a corner's index says which end of axis `i` it is at.
pub(super) fn corners_of(Aabb { min, max }: Aabb) -> [Point; 8] {
    from_fn(|corner| from_fn(|axis| f64::from([min, max][corner >> axis & 1][axis])))
}

fn faces_of(bounds: Aabb) -> Vec<[Point; 3]> {
    let (corners, mut faces) = (corners_of(bounds), Vec::new());
    for [u, v, w] in [[1, 2, 4], [2, 4, 1], [4, 1, 2]] {
        for start in [0, w, u + v, u + v + w] {
            faces.push([start, start ^ u, start ^ v].map(|index| corners[index]));
        }
    }
    faces
}
