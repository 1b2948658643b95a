//! The memory that the parts of a parsed file will take in the later stages and in an import.
//!
//! Nodes are counted as they are parsed, and whatever comes out of a buffer as it is decoded.

use super::schema::Root;
use crate::gltf::error::Error;
use crate::gltf::format::SavedScene;
use crate::gltf::memory::{Budget, cost};

/// Counts that memory against `budget`, before any of it is allocated.
pub(super) fn take(root: &Root, budget: &mut Budget) -> Result<(), Error> {
    let mut take = |place: &str, count: usize, each: usize| {
        let taken = budget.take(count.saturating_mul(each));
        taken.map_err(|over| over.at(place))
    };
    take(
        "extensionsRequired",
        root.extensions_required.len(),
        cost::ENTRY,
    )?;
    take("meshes", root.meshes.len(), cost::GEOMETRY)?;
    take("accessors", root.accessors.len(), cost::ENTRY)?;
    take("buffers", root.buffers.len(), cost::ENTRY)?;
    let Some(SavedScene {
        geometries,
        bindings,
        ..
    }) = &root.extensions.saved
    else {
        return Ok(());
    };
    const SAVE: &str = "extensions.PLEACH_scene";
    take(SAVE, geometries.len(), cost::GEOMETRY)?;
    for geometry in geometries {
        if let Some(all) = &geometry.triangles {
            take(
                SAVE,
                all.vertices.len() + all.corners.len(),
                size_of::<[u32; 3]>(),
            )?;
        }
        take(
            SAVE,
            geometry.mask.as_ref().map_or(0, |mask| mask.alphas.len()),
            2,
        )?;
    }
    take(SAVE, bindings.len(), cost::SKIN)?;
    take(SAVE, bindings.iter().map(Vec::len).sum(), cost::BOUND_JOINT)?;
    let skins =
        (0..root.nodes.len()).filter_map(|node| root.nodes.saved(node)?.data()?.skin.as_ref());
    for skin in skins {
        take(SAVE, 1, cost::SKIN)?;
        take(SAVE, skin.joints.len(), cost::POSED_JOINT)?;
    }
    Ok(())
}
