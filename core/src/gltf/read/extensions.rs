//! Which of a file's extensions matter to an import, and the offset of `CESIUM_RTC`.

use super::levels::MSFT_LOD;
use super::nodes::to_f32;
use super::schema::Root;
use crate::Value;
use crate::gltf::error::Error;
use crate::gltf::note::{Note, Notes};
use crate::math::Precise;

/// The extensions that an import follows. Where it cannot, as with compressed data, it says so in a
/// note of its own.
const FOLLOWED: &[&str] = &[
    "CESIUM_RTC",
    "EXT_instance_features",
    "EXT_mesh_features",
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "KHR_animation_pointer",
    "KHR_draco_mesh_compression",
    "KHR_lights_punctual",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_node_visibility",
    "PLEACH_scene",
    "SWM_prefab_instance",
    "SW_prefab_instance",
];

/// Extensions that only shade a surface or describe it, and so change nothing in an import.
const HARMLESS: &[&str] = &[
    "EXT_lights_ies",
    "EXT_lights_image_based",
    "EXT_materials_bump",
    "EXT_structural_metadata",
    "EXT_texture_astc",
    "EXT_texture_avif",
    "EXT_texture_webp",
    "KHR_materials_anisotropy",
    "KHR_materials_clearcoat",
    "KHR_materials_diffuse_transmission",
    "KHR_materials_dispersion",
    "KHR_materials_emissive_strength",
    "KHR_materials_ior",
    "KHR_materials_iridescence",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_sheen",
    "KHR_materials_specular",
    "KHR_materials_transmission",
    "KHR_materials_unlit",
    "KHR_materials_variants",
    "KHR_materials_volume",
    "KHR_texture_basisu",
    "KHR_texture_transform",
    "KHR_xmp_json_ld",
    "MSFT_texture_dds",
];

/// Extensions that move a node, or change the size of what it draws, and that an import does not
/// follow, or only on request. They get a note even if the file does not require them.
const SPATIAL: &[&str] = &[
    "AGI_articulations",
    "CESIUM_geopose",
    "CESIUM_z_up",
    "EXT_geopose",
    "EXT_node_lod",
    "EXT_primitive_voxels",
    "FRAUNHOFER_external_model",
    "KHR_billboard",
    "KHR_gaussian_splatting",
    "KHR_instancing",
    "MPEG_anchor",
    MSFT_LOD,
];

/// Whether an import follows the extension, or knows that it need not.
pub(crate) fn is_known_extension(name: &str) -> bool {
    FOLLOWED.contains(&name) || HARMLESS.contains(&name)
}

fn unknown_required(root: &Root) -> impl Iterator<Item = &str> {
    let required = root.extensions_required.iter().map(String::as_str);
    required.filter(|name| !is_known_extension(name))
}

/// Whether the file requires an extension that may give any part of it another meaning.
pub(super) fn requires_unknown(root: &Root) -> bool {
    unknown_required(root).next().is_some()
}

/// Adds a note for each extension without which an import may be wrong.
pub(super) fn note_ignored(root: &Root, follows_levels: bool, notes: &mut Notes) {
    let used: &[Value] = match &root.extensions_used {
        Value::List(names) => names,
        _ => &[],
    };
    let spatial = used.iter().filter_map(Value::as_str);
    let spatial = spatial.filter(|name| SPATIAL.contains(name));
    let mut names: Vec<&str> = unknown_required(root).chain(spatial).collect();
    names.retain(|&name| !(follows_levels && name == MSFT_LOD));
    names.sort_unstable();
    names.dedup();
    for name in names.into_iter().map(str::to_owned) {
        notes.push(Note::IgnoredExtension { name });
    }
}

/// How far `CESIUM_RTC` moves every root, if at all.
pub(super) fn root_offset(root: &Root) -> Result<Option<Precise>, Error> {
    let center @ [x, y, z] = root.extensions.rtc.center;
    for number in center {
        to_f32(number).map_err(|cause| Error::invalid("extensions.CESIUM_RTC.center", cause))?;
    }
    // The centre has Z up, as 3D Tiles has, and glTF has Y up.
    Ok((center != [0.0; 3]).then_some([x, z, -y]))
}
