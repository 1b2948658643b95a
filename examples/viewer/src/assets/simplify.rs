//! Coarser levels of a mesh, made by merging the vertices in each cell of a grid.

use std::collections::HashMap;

use pleach::{Aabb, Vec3};

use super::Mesh;
use super::primitive::{Primitive, Topology, Vertex};

/// For each coarser level, how many cells span the diagonal of the mesh's box.
const CELLS_ACROSS: [f32; 3] = [96.0, 48.0, 24.0];
/// A level is drawn once a cell is under this share of the picture's height: 1.5 pixels in 720.
const CELL_SIZE: f32 = 1.5 / 720.0;

/// Vertices of different joints move apart, so they are never merged.
#[derive(PartialEq, Eq, Hash)]
struct Cluster {
    cell: [i32; 3],
    heaviest_joint: Option<u32>,
}

/// Adds each level that saves a quarter of the triangles of the one before it.
pub(super) fn with_levels(mut primitives: Vec<Primitive>, bounds: Aabb) -> Mesh {
    let mut least_sizes = Vec::new();
    for cells in CELLS_ACROSS {
        let merge = |primitive| Merged::of(primitive, bounds.min, bounds.size().mag() / cells);
        let level: Vec<_> = primitives.iter().map(merge).collect();
        let before = primitives.iter().flat_map(|one| one.levels.last());
        let before: usize = before.map(Vec::len).sum();
        let after: usize = level.iter().map(|merged| merged.indices.len()).sum();
        if 0 < after && after * 4 <= before * 3 {
            least_sizes.push(cells * CELL_SIZE);
            for (primitive, merged) in primitives.iter_mut().zip(level) {
                primitive.vertices.extend(merged.vertices);
                primitive.levels.push(merged.indices);
            }
        }
    }
    least_sizes.push(0.0);
    Mesh {
        primitives,
        least_sizes,
    }
}

/// One level of a primitive.
#[derive(Default)]
struct Merged {
    /// To append to the primitive's.
    vertices: Vec<Vertex>,
    indices: Vec<u32>,
}

impl Merged {
    fn of(primitive: &Primitive, origin: Vec3, cell: f32) -> Self {
        let (finest, mut merged) = (&primitive.levels[0], Self::default());
        // A morph target may part vertices that lie together.
        if primitive.topology != Topology::Triangles || !primitive.offsets.is_empty() {
            merged.indices.clone_from(finest);
            return merged;
        }

        let mut leader_of_cluster = HashMap::new();
        let leaders = primitive.vertices.iter().enumerate().map(|(i, vertex)| {
            let place: [f32; 3] = ((Vec3::from(vertex.position) - origin) / cell).into();
            let influences = primitive.influences[vertex.influences.range()].iter();
            let heaviest = influences.max_by(|a, b| a.weight.total_cmp(&b.weight));
            let cluster = Cluster {
                cell: place.map(|coordinate| coordinate as i32),
                heaviest_joint: heaviest.map(|influence| influence.joint),
            };
            *leader_of_cluster.entry(cluster).or_insert(i)
        });
        let leaders: Vec<usize> = leaders.collect();

        let mut moved = vec![None; leaders.len()];
        for corners in finest.as_chunks::<3>().0 {
            let corners = corners.map(|corner| corner as usize);
            let [a, b, c] = corners.map(|corner| leaders[corner]);
            if a == b || b == c || c == a {
                continue;
            }
            for corner in corners {
                merged.indices.push(*moved[corner].get_or_insert_with(|| {
                    // It keeps its own looks, so that hard edges and seams stay.
                    let leader = primitive.vertices[leaders[corner]];
                    merged.vertices.push(Vertex {
                        position: leader.position,
                        influences: leader.influences,
                        ..primitive.vertices[corner]
                    });
                    (primitive.vertices.len() + merged.vertices.len() - 1) as u32
                }));
            }
        }
        merged
    }
}
