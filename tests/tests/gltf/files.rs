//! Makes small files and imports them.

use pleach::gltf::{Document, Imported, Importer};
use pleach::{Aabb, Scene};

/// Mesh 0, whose box is [`cube`].
pub(crate) const CUBE: &str = r#"
    "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
    "accessors": [{"type": "VEC3", "componentType": 5126, "min": [-1, -1, -1], "max": [1, 1, 1]}]"#;

pub(crate) fn cube() -> Aabb {
    Aabb::new([-1.0; 3], [1.0; 3])
}

/// A .gltf file with these top-level properties.
pub(crate) fn gltf(properties: &str) -> String {
    format!(r#"{{"asset": {{"version": "2.0"}}, {properties}}}"#)
}

/// A file with one node, whose positions have an accessor with these properties.
pub(crate) fn with_accessor(properties: &str) -> String {
    gltf(&format!(
        r#""nodes": [{{"mesh": 0}}], "meshes": [{{"primitives": [{{"attributes": {{"POSITION": 0}}}}]}}],
        "accessors": [{{"type": "VEC3", {properties}}}]"#
    ))
}

/// A .glb file of these chunks, which are not padded.
pub(crate) fn glb(chunks: &[(&[u8; 4], &[u8])]) -> Vec<u8> {
    let word = |number: usize| u32::try_from(number).unwrap().to_le_bytes();
    let mut body = Vec::new();
    for &(kind, data) in chunks {
        body.extend([&word(data.len())[..], kind, data].concat());
    }
    [b"glTF", &word(2)[..], &word(12 + body.len()), &body].concat()
}

pub(crate) fn document(properties: &str) -> Document {
    Document::from_slice(gltf(properties).as_bytes()).unwrap()
}

/// The default scene of `file`.
pub(crate) fn load(file: impl AsRef<[u8]>) -> (Scene, Imported) {
    let document = Document::from_slice(file.as_ref()).unwrap();
    let mut scene = Scene::new();
    let imported = Importer::new(&document).import(&mut scene, None).unwrap();
    (scene, imported)
}

/// The file's node indices, in the order that the scene holds them.
pub(crate) fn order(scene: &Scene, imported: &Imported) -> Vec<usize> {
    let (indices, ids): (Vec<_>, Vec<_>) = imported.nodes().unzip();
    assert!(
        scene.nodes().eq(ids),
        "the import's order is not the scene's"
    );
    indices
}
