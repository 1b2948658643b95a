//! Which material each primitive of a file has.

use super::schema::Root;
use crate::gltf::error::Error;
use crate::gltf::note::Notes;

/// The index of each primitive's material.
pub(super) struct Materials {
    /// By mesh, and then by primitive.
    indexes: Vec<Option<u32>>,
    /// Where each mesh's primitives start in `indexes`, and then where the last one's end.
    starts: Vec<usize>,
}

impl Materials {
    /// A primitive that names a material which does not exist gets none, and a note.
    pub(super) fn of(root: &Root, notes: &mut Notes) -> Result<Self, Error> {
        let count = root.materials.0.as_ref().map_or(0, Vec::len);
        let primitives = root.meshes.iter().map(|mesh| mesh.primitives.len());
        let mut indexes = Vec::with_capacity(primitives.sum());
        let mut starts = Vec::with_capacity(root.meshes.len() + 1);
        for (index, mesh) in root.meshes.iter().enumerate() {
            starts.push(indexes.len());
            for (slot, primitive) in mesh.primitives.iter().enumerate() {
                let mut material = primitive.material.0;
                if let Some(absent) = material.take_if(|material| material.get() >= count) {
                    let place = format_args!("meshes[{index}].primitives[{slot}].material");
                    let fault = Error::dangling(place, "materials", absent.get(), count);
                    notes.forgive(fault, "the primitive has none")?;
                }
                indexes.push(material.map(u32::from));
            }
        }
        starts.push(indexes.len());
        Ok(Self { indexes, starts })
    }

    pub(super) fn of_mesh(&self, mesh: usize) -> Option<&[Option<u32>]> {
        let &[start, end] = self.starts.get(mesh..)?.first_chunk()?;
        Some(&self.indexes[start..end])
    }
}
