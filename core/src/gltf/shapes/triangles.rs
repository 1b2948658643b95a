//! The triangles of meshes.

use hashbrown::HashMap;

use crate::Triangles;
use crate::gltf::data::Data;
use crate::gltf::json::Whole;
use crate::gltf::schema::Mesh;
use crate::gltf::{Error, Note};

const LIST: usize = 4;
const STRIP: usize = 5;
const FAN: usize = 6;

/// The positions that have been decoded, since many primitives may each use a few of one accessor's.
#[derive(Default)]
pub(super) struct Vertices(HashMap<Whole, Option<Vec<[f32; 3]>>>);

impl Vertices {
    /// A mesh's triangles, in the order of its primitives. A mesh of points or lines has none.
    pub(super) fn triangles(
        &mut self,
        index: usize,
        mesh: &Mesh,
        data: &mut Data<'_, '_>,
        notes: &mut Vec<Note>,
    ) -> Result<Option<Triangles>, Error> {
        let (mut used, mut corners) = (Vec::new(), Vec::new());
        let mut give_up = || {
            notes.push(Note::NoTriangles { mesh: index });
            Ok(None)
        };
        for (slot, primitive) in mesh.primitives.iter().enumerate() {
            let mode = primitive.mode.map_or(LIST, Whole::get);
            let (Some(position), LIST..=FAN) = (primitive.attributes.position, mode) else {
                continue;
            };
            if primitive.targets.iter().any(|t| t.position.is_some())
                || data.lacks_fallback(primitive, &[Some(position), primitive.indices])
            {
                return give_up();
            }
            let place = format!("meshes[{index}].primitives[{slot}]");
            if !self.0.contains_key(&position) {
                let read = data.floats(position, format_args!("{place}.attributes.POSITION"))?;
                self.0.insert(position, read);
            }
            let Some(vertices) = &self.0[&position] else {
                return give_up();
            };
            let order = match primitive.indices {
                Some(indices) => data.indexes::<1>(indices, format_args!("{place}.indices"))?,
                None => {
                    data.spend(vertices.len(), &place)?;
                    Some((0..vertices.len() as u32).map(|vertex| [vertex]).collect())
                }
            };
            let Some(mut order) = order.map(Vec::into_flattened) else {
                return give_up();
            };

            let mut renumbered: HashMap<u32, u32> = HashMap::new();
            for vertex in &mut order {
                let Some(&point) = vertices.get(*vertex as usize) else {
                    let cause = format!("it names vertex {vertex} of {}", vertices.len());
                    return Err(Error::invalid(format_args!("{place}.indices"), cause));
                };
                *vertex = *renumbered.entry(*vertex).or_insert_with(|| {
                    used.push(point);
                    used.len() as u32 - 1
                });
            }
            assemble(mode, &order, &mut corners);
        }
        let triangles = (!corners.is_empty()).then(|| Triangles::new(used, corners));
        Ok(triangles.transpose()?)
    }
}

fn assemble(mode: usize, order: &[u32], corners: &mut Vec<[u32; 3]>) {
    let steps = 0..order.len().saturating_sub(2);
    match mode {
        // Every other triangle of a strip is turned over, so that all face one way.
        STRIP => {
            corners.extend(steps.map(|i| [order[i], order[i + 1 + i % 2], order[i + 2 - i % 2]]))
        }
        FAN => corners.extend(steps.map(|i| [order[i + 1], order[i + 2], order[0]])),
        _ => corners.extend(order.as_chunks().0),
    }
}
