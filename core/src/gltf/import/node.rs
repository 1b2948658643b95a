//! Gives a newly spawned node what its file holds for it.

use crate::gltf::format::{SavedData, SavedNode, SavedTransform, from_floats};
use crate::gltf::read::{Deformation, Document};
use crate::math::add_scaled;
use crate::{GeometryId, Layers, NodeMut, Transform, Value};

/// Gives a new node everything that `nodes[index]` has, except its extras, which it has already,
/// and its skin, its player, its levels and its components, which may refer to nodes that are not spawned yet.
///
/// `file` is the number for asset references that were saved without one. `map_layers` turns a mask
/// of the file's layers into a mask of the scene's.
pub(super) fn init_node(
    document: &Document,
    node: &mut NodeMut<'_>,
    index: usize,
    geometry: Option<GeometryId>,
    file: Option<u32>,
    map_layers: &impl Fn(Layers) -> Layers,
) {
    let source = &document.nodes[index];
    match document.nodes.matrix(index) {
        Some(matrix) => node.set_local_matrix(matrix),
        None => node.set_transform(source.transform),
    };
    node.set_geometry(geometry)
        .expect("it has just been checked");
    let name = document.nodes.name(index);
    if !name.is_empty() {
        node.set_name(name);
    }
    if let Some(refs) = document
        .asset_refs(index)
        .filter(|refs| *refs != Default::default())
    {
        node.set_asset_refs(refs.with_file(refs.file().or(file)));
    }
    if let Some(assets) = &document.assets {
        node.set_source_node(assets.mark(index));
    }
    if let Some(rare) = source.rare() {
        if let Some(position) = rare.precise_position {
            node.set_precise_position(position);
        }
        if rare.prefab.is_some() {
            node.set_prefab_source(rare.prefab.as_deref());
        }
        node.set_visible(!rare.is_hidden);
    }
    if let Some(weights) = document.morph_weights.get(index, source) {
        node.set_morph_weights(weights);
    }
    let saved = document.nodes.saved(index);
    if let Some(saved) = saved {
        restore(saved, node);
    }
    if let Some(offset) = document.offset(index) {
        node.set_precise_position(add_scaled(node.as_ref().precise_position(), 1.0, offset));
    }
    // The state follows the transform because it sets the node's authority, and the writes above
    // must not count as conflicting with that authority.
    if let Some(state) = saved.and_then(|saved| saved.state.as_ref()) {
        state.restore(node, map_layers);
    }
    // This follows the saved state, which would clear the flag: another program may have given a
    // saved node its mesh.
    if let Some(Deformation::Unknown) = document.meshes.deformation(index, source) {
        node.set_never_culled(true);
    }
}

/// Applies the transform and the data of the node's `PLEACH_scene` extension, over its standard
/// properties.
fn restore(saved: &SavedNode, node: &mut NodeMut<'_>) {
    if let Some(transform) = &saved.transform {
        restore_transform(transform, node);
    }
    if let Some(data) = saved.data() {
        restore_data(data, node);
    }
}

fn restore_transform(saved: &SavedTransform, node: &mut NodeMut<'_>) {
    let parts = Transform {
        position: from_floats(saved.position),
        rotation: from_floats(saved.rotation),
        scale: from_floats(saved.scale),
    };
    node.set_pivot(saved.pivot.map(|n| n.0));
    node.restore_transform(
        parts,
        saved.matrix.map(from_floats),
        saved.precise.map(|p| p.map(|n| n.0)),
    );
}

fn restore_data(saved: &SavedData, node: &mut NodeMut<'_>) {
    node.set_uuid(saved.uuid.as_deref());
    node.set_tags(saved.tags.iter().map(String::as_str));
    if let Value::Map(entries) = &saved.metadata.0 {
        for (key, value) in entries {
            node.set_metadata(key, value.clone());
        }
    }
    if !saved.morph_weights.is_empty() {
        node.set_morph_weights(&Vec::from_iter(saved.morph_weights.iter().map(|n| n.0)));
    }
    if let Some(key) = saved.batch_key {
        node.set_batch_key(Some(key.into()));
    }
    if saved.has_null_extras && node.as_ref().extras().is_none() {
        node.set_extras(Some(Value::Null));
    }
}
