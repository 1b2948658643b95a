//! What a geometry carries for picking, and where instances or a skin put its triangles.

use std::array::from_fn;

use pleach::{Affine, Influence, NodeId};

use super::Tree;
use super::matrix::{axes, cross, dot, widen};
use super::query::World;

/// What a geometry carries for picking.
#[derive(Clone, Debug, Default)]
pub(crate) struct Surface {
    pub(crate) vertices: Vec<[f32; 3]>,
    pub(crate) triangles: Option<Vec<[u32; 3]>>,
    /// By vertex.
    pub(crate) weights: Option<Vec<Vec<Influence>>>,
    /// Only a surface with triangles and without a mask has them.
    pub(crate) instances: Option<Vec<Affine>>,
    pub(crate) mask: Option<[[u8; 3]; 2]>,
}

/// One triangle of a node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct TriangleId {
    pub(crate) instance: Option<usize>,
    pub(crate) index: usize,
}

/// A triangle in its node's space, or in the world if the node is skinned.
pub(super) struct PlacedTriangle {
    pub(super) id: TriangleId,
    /// Seen from the front, they run anticlockwise.
    pub(super) corners: [[f64; 3]; 3],
}

fn moved(matrix: Affine, point: [f32; 3]) -> [f64; 3] {
    let row = |[x, y, z, offset]: [f32; 4]| dot(widen([x, y, z]), widen(point)) + f64::from(offset);
    matrix.to_rows().map(row)
}

impl Tree {
    /// Every triangle that a pick can meet on a node, or `None` if it lacks the data.
    pub(super) fn placed_triangles(
        &self,
        id: NodeId,
        world: &World,
    ) -> Option<Vec<PlacedTriangle>> {
        let surface = self.surfaces.get(&self[id].geometry?)?;
        let (triangles, mut placed) = (surface.triangles.as_ref()?, Vec::new());
        let mut add = |instance, vertices: Vec<[f64; 3]>, is_mirrored: bool| {
            placed.extend(triangles.iter().enumerate().map(|(index, &[a, b, c])| {
                let corners = if is_mirrored { [a, c, b] } else { [a, b, c] };
                PlacedTriangle {
                    id: TriangleId { instance, index },
                    corners: corners.map(|corner| vertices[corner as usize]),
                }
            }));
        };
        let under = |matrix| Vec::from_iter(surface.vertices.iter().map(|&v| moved(matrix, v)));
        match (&self[id].skin, &surface.instances) {
            (None, None) => add(None, under(Affine::IDENTITY), false),
            (None, Some(instances)) => {
                for (index, &matrix) in instances.iter().enumerate() {
                    let [x, y, z] = axes(matrix);
                    add(Some(index), under(matrix), dot(x, cross(y, z)) < 0.0);
                }
            }
            (Some(_), None) => {
                let matrix = |node| world[&node].world;
                let palette = self.palette(id, matrix);
                let vertices = surface.vertices.iter().zip(surface.weights.as_ref()?);
                let vertices =
                    vertices.map(|(&vertex, own)| posed(vertex, own, &palette, matrix(id)));
                add(
                    None,
                    vertices.collect::<Option<_>>()?,
                    self.is_mirrored(id, matrix),
                );
            }
            (Some(_), Some(_)) => return None,
        }
        Some(placed)
    }
}

/// Where its joints take a vertex, or `None` if the palette lacks one of them.
fn posed(
    vertex: [f32; 3],
    influences: &[Influence],
    palette: &[Affine],
    unskinned: Affine,
) -> Option<[f64; 3]> {
    if influences.is_empty() {
        return Some(moved(unskinned, vertex));
    }
    let total: f64 = influences.iter().map(|own| f64::from(own.weight)).sum();
    influences.iter().try_fold([0.0; 3], |sum, own| {
        let place = moved(*palette.get(own.joint as usize)?, vertex);
        Some(from_fn(|i| {
            sum[i] + place[i] * f64::from(own.weight) / total
        }))
    })
}
