//! The triangles of a mesh, from its primitives' positions and indices.

use hashbrown::HashMap;

use super::accessors::Accessors;
use super::schema::Mesh;
use crate::Triangles;
use crate::gltf::error::Error;
use crate::gltf::json::Uint;
use crate::gltf::note::Note;

// The values of a primitive's `mode` that draw triangles.
const TRIANGLES: usize = 4;
const TRIANGLE_STRIP: usize = 5;
const TRIANGLE_FAN: usize = 6;

/// The greatest index of each type.
const RESTARTS: [u32; 3] = [u8::MAX as u32, u16::MAX as u32, u32::MAX];

/// The size of a vertex, and of a triangle.
const TRIPLE_BYTES: usize = 12;

/// The decoded positions of each accessor. They are cached because many primitives may each use a
/// few vertices of one large accessor.
#[derive(Default)]
pub(super) struct PositionCache(HashMap<Uint, Option<Vec<[f32; 3]>>>);

impl PositionCache {
    /// A mesh's triangles, in the order of its primitives. A mesh of points or lines has none.
    pub(super) fn triangles(
        &mut self,
        index: usize,
        mesh: &Mesh,
        accessors: &mut Accessors<'_, '_>,
    ) -> Result<Option<Triangles>, Error> {
        let (mut used, mut corners) = (Vec::new(), Vec::new());
        let mut is_whole = true;
        let no_triangles = |accessors: &mut Accessors<'_, '_>| {
            accessors.notes.push(Note::NoTriangles { mesh: index });
            Ok(None)
        };
        for (slot, primitive) in mesh.primitives.iter().enumerate() {
            let mode = primitive.mode.map_or(TRIANGLES, Uint::get);
            let (Some(position), TRIANGLES..=TRIANGLE_FAN) = (primitive.attributes.position, mode)
            else {
                continue;
            };
            if primitive.targets.iter().any(|t| t.position.is_some())
                || accessors.is_fallback_missing(primitive, &[Some(position), primitive.indices])
            {
                return no_triangles(accessors);
            }
            let place = format!("meshes[{index}].primitives[{slot}]");
            if !self.0.contains_key(&position) {
                let read =
                    accessors.floats(position, format_args!("{place}.attributes.POSITION"))?;
                accessors.keep(read.as_ref().map_or(0, Vec::len), TRIPLE_BYTES, &place)?;
                self.0.insert(position, read);
            }
            let Some(vertices) = &self.0[&position] else {
                return no_triangles(accessors);
            };
            let order = match primitive.indices {
                Some(indices) => {
                    accessors.indexes::<1>(indices, format_args!("{place}.indices"))?
                }
                None => {
                    accessors.spend(vertices.len(), &place)?;
                    accessors.take_scratch(vertices.len(), size_of::<u32>(), &place)?;
                    Some((0..vertices.len() as u32).map(|vertex| [vertex]).collect())
                }
            };
            let Some(order) = order.map(Vec::into_flattened) else {
                return no_triangles(accessors);
            };

            let per_triangle = if mode == TRIANGLES { 3 } else { 1 };
            let triples = order.len() / per_triangle + order.len().min(vertices.len());
            accessors.keep(triples, TRIPLE_BYTES, &place)?;
            // The vectors that collect them grow by doubling, and the renumbering takes a table.
            accessors.take_scratch(triples, 3 * TRIPLE_BYTES, &place)?;

            let exists = |vertex: &u32| (*vertex as usize) < vertices.len();
            let mut renumbered: HashMap<u32, u32> = HashMap::new();
            is_whole &= order.iter().all(exists);
            // A graphics API starts a new strip or fan at the greatest index of a type.
            let restarts =
                |vertex: &u32| mode != TRIANGLES && !exists(vertex) && RESTARTS.contains(vertex);
            let all = order.split(restarts).flat_map(|run| assemble(mode, run));
            corners.extend(
                all.filter(|triangle| triangle.iter().all(exists))
                    .map(|triangle| {
                        triangle.map(|vertex| {
                            *renumbered.entry(vertex).or_insert_with(|| {
                                used.push(vertices[vertex as usize]);
                                used.len() as u32 - 1
                            })
                        })
                    }),
            );
        }
        if !is_whole {
            accessors.notes.push(Note::DroppedTriangles { mesh: index });
        }
        let triangles = (!corners.is_empty()).then(|| Triangles::new(used, corners));
        Ok(triangles.transpose()?)
    }
}

/// The triangles that `mode` makes of the vertices in `order`.
fn assemble(mode: usize, order: &[u32]) -> impl Iterator<Item = [u32; 3]> {
    let count = match mode {
        TRIANGLES => order.len() / 3,
        _ => order.len().saturating_sub(2),
    };
    let positions = move |i: usize| match mode {
        // Every other triangle of a strip is turned over, so that all face one way.
        TRIANGLE_STRIP => [i, i + 1 + i % 2, i + 2 - i % 2],
        TRIANGLE_FAN => [i + 1, i + 2, 0],
        _ => [3 * i, 3 * i + 1, 3 * i + 2],
    };
    (0..count).map(move |i| positions(i).map(|position| order[position]))
}
