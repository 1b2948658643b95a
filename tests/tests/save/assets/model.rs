//! A small model that has one of everything, and the means to edit and save it.

use std::fs;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use pleach::gltf::{Document, Format, Imported, Importer, OmissionKind, Reader, SaveReport, Saver};
use pleach::{NodeId, Scene};
use serde_json::{Value, json};

use super::witness::{self, Originals};
use crate::support::{CODECS, all_nodes};

/// The source's nodes. They are not in depth-first order, so an index that is not remapped is wrong.
pub(super) const HAND: usize = 0;
pub(super) const BODY: usize = 1;
pub(super) const ARM: usize = 2;
pub(super) const RIG: usize = 3;
pub(super) const LAMP: usize = 4;
pub(super) const CRATE: usize = 5;

/// One white pixel.
pub(super) fn png() -> Vec<u8> {
    let text = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2FAAAAABJRU5ErkJggg==";
    STANDARD.decode(text).unwrap()
}

pub(super) fn data_uri(media_type: &str, bytes: &[u8]) -> String {
    format!("data:{media_type};base64,{}", STANDARD.encode(bytes))
}

/// The bytes of a buffer's data URI.
pub(super) fn decode(buffer: &Value) -> Vec<u8> {
    let (_, text) = buffer["uri"].as_str().unwrap().split_once(',').unwrap();
    STANDARD.decode(text).unwrap()
}

/// Each accessor has a buffer of its own.
pub(super) fn source() -> Value {
    let floats = |all: &[f32]| bytemuck::cast_slice::<f32, u8>(all).to_vec();
    let lowered = |y| {
        [
            1., 0., 0., 0., 0., 1., 0., 0., 0., 0., 1., 0., 0., y, 0., 1.,
        ]
    };
    let accessors = [
        (
            floats(&[0., 0., 0., 1., 0., 0., 0., 2., 0.]),
            json!({"type": "VEC3", "count": 3, "min": [0, 0, 0], "max": [1, 2, 0]}),
        ),
        (
            vec![0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0],
            json!({"type": "VEC4", "count": 3, "componentType": 5121}),
        ),
        (
            floats(&[1., 0., 0., 0.].repeat(3)),
            json!({"type": "VEC4", "count": 3}),
        ),
        (
            floats(&[lowered(-1.), lowered(-2.)].concat()),
            json!({"type": "MAT4", "count": 2}),
        ),
        (
            floats(&[0., 1.]),
            json!({"type": "SCALAR", "count": 2, "min": [0], "max": [1]}),
        ),
        (
            floats(&[0., 1., 0., 4., 1., 0.]),
            json!({"type": "VEC3", "count": 2}),
        ),
        (floats(&[0., 1.]), json!({"type": "SCALAR", "count": 2})),
        (
            vec![1, 0],
            json!({"type": "SCALAR", "count": 2, "componentType": 5121}),
        ),
        (floats(&[0.; 6]), json!({"type": "VEC2", "count": 3})),
        (
            floats(&[0., 0., 0., 5., 0., 0.]),
            json!({"type": "VEC3", "count": 2}),
        ),
    ];
    let (mut buffers, mut views, mut typed) = (Vec::new(), Vec::new(), Vec::new());
    for (index, (bytes, mut accessor)) in accessors.into_iter().enumerate() {
        let uri = data_uri("application/octet-stream", &bytes);
        buffers.push(json!({"uri": uri, "byteLength": bytes.len()}));
        views.push(json!({"buffer": index, "byteLength": bytes.len()}));
        accessor["bufferView"] = json!(index);
        accessor["componentType"] = json!(accessor["componentType"].as_u64().unwrap_or(5126));
        typed.push(accessor);
    }
    let pointer = |to: &str| json!({"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": to}}});
    json!({
        "asset": {"version": "2.0", "copyright": "Ada"},
        "extensionsUsed": ["ACME_paint", "KHR_animation_pointer", "KHR_lights_punctual", "KHR_node_visibility"],
        "extensions": {"KHR_lights_punctual": {"lights": [{"type": "point"}]}, "ACME_paint": {"maker": "Acme"}},
        "scene": 0,
        "scenes": [{"name": "yard", "nodes": [RIG, CRATE]}],
        "nodes": [
            {"name": "hand", "translation": [0, 1, 0]},
            {"name": "body", "mesh": 0, "skin": 0},
            {"name": "arm", "translation": [0, 1, 0], "children": [HAND]},
            {"name": "rig", "children": [ARM, BODY, LAMP]},
            {"name": "lamp", "camera": 0, "extensions": {"KHR_lights_punctual": {"light": 0}, "KHR_node_visibility": {}}},
            {"name": "crate", "mesh": 1, "extensions": {"ACME_paint": {"colour": "red"}}},
        ],
        "cameras": [{"type": "perspective", "perspective": {"yfov": 1, "znear": 0.1}}],
        "meshes": [
            {"primitives": [{"attributes": {"POSITION": 0, "JOINTS_0": 1, "WEIGHTS_0": 2}}]},
            {"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 8}, "material": 0, "targets": [{"POSITION": 0}]}]},
        ],
        "materials": [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}, "roughnessFactor": 0.5}}],
        "textures": [{"source": 0, "sampler": 0}],
        "samplers": [{"magFilter": 9728}],
        "images": [{"uri": data_uri("image/png", &png())}],
        "skins": [{"name": "bones", "joints": [ARM, HAND], "skeleton": ARM, "inverseBindMatrices": 3}],
        "animations": [
            {
                "name": "wave",
                "samplers": [{"input": 4, "output": 5}, {"input": 4, "output": 7, "interpolation": "STEP"}],
                "channels": [
                    {"sampler": 0, "target": {"node": HAND, "path": "translation"}},
                    {"sampler": 1, "target": pointer("/nodes/4/extensions/KHR_node_visibility/visible")},
                ],
            },
            {
                "name": "swell",
                "samplers": [{"input": 4, "output": 6}],
                "channels": [{"sampler": 0, "target": {"node": CRATE, "path": "weights"}}],
            },
            {
                "name": "polish",
                "samplers": [{"input": 4, "output": 6}],
                "channels": [{"sampler": 0, "target": pointer("/materials/0/pbrMetallicRoughness/roughnessFactor")}],
            },
        ],
        "accessors": typed,
        "bufferViews": views,
        "buffers": buffers,
    })
}

/// Appends to an array.
pub(super) fn push(array: &mut Value, element: Value) {
    array.as_array_mut().unwrap().push(element);
}

pub(super) fn reader() -> Reader<'static> {
    Reader::new().with_assets(true)
}

/// A source, and a scene that was loaded from it.
pub(super) struct Model {
    pub(super) scene: Scene,
    pub(super) document: Document,
    text: Vec<u8>,
    imported: Imported,
    originals: Originals,
}

impl Model {
    pub(super) fn new(source: &Value) -> Self {
        Self::read(reader(), source)
    }

    pub(super) fn read(mut reader: Reader<'_>, source: &Value) -> Self {
        let text = source.to_string().into_bytes();
        let document = reader.read_slice(&text).unwrap();
        let (scene, imported) = Importer::new(&document)
            .with_codecs(&CODECS)
            .load()
            .unwrap();
        Self {
            originals: imported.nodes().map(|(index, id)| (id, index)).collect(),
            scene,
            document,
            text,
            imported,
        }
    }

    pub(super) fn node(&self, index: usize) -> NodeId {
        self.imported.node(index).unwrap()
    }

    /// Clones a subtree, and adds a 2 to the names in the clone.
    pub(super) fn clone(&mut self, root: usize) -> NodeId {
        let map = self.scene.clone_tree(self.node(root)).unwrap();
        for id in Vec::from_iter(self.scene.node(self.node(root)).unwrap().subtree()) {
            let name = format!("{}2", self.scene.node(id).unwrap().name());
            self.scene
                .node_mut(map.resolve(id))
                .unwrap()
                .set_name(&name);
            self.originals.insert(map.resolve(id), self.originals[&id]);
        }
        map.roots()[0]
    }

    pub(super) fn save(&self) -> Saved {
        Saved::of(Saver::new().with_assets(&self.document), &self.scene)
    }

    /// Saves, checks that the nodes load in their places, and leaves the file for other programs to judge.
    pub(super) fn save_as(&self, name: &str) -> Saved {
        let saved = self.save();
        assert_placed_alike(&self.scene, &saved.load());
        if let Some(folder) = witness::folder() {
            let source = folder.join(format!("{name}.source"));
            fs::write(&source, &self.text).unwrap();
            let facts = json!({"rest": witness::describe(&self.scene, &self.originals)});
            witness::keep(&format!("{name}.gltf"), &saved.file, &source, facts);
        }
        saved
    }
}

pub(super) struct Saved {
    pub(super) file: Vec<u8>,
    pub(super) json: Value,
    pub(super) report: SaveReport,
}

impl Saved {
    pub(super) fn of(saver: Saver<'_>, scene: &Scene) -> Self {
        let mut file = Vec::new();
        let report = saver
            .with_codecs(&CODECS)
            .write(scene, Format::Gltf, &mut file)
            .unwrap();
        let json = serde_json::from_slice(&file).unwrap();
        Self { file, json, report }
    }

    pub(super) fn load(&self) -> Scene {
        let document = Reader::new()
            .with_levels(true)
            .read_slice(&self.file)
            .unwrap();
        document.into_scene_with(&CODECS).unwrap().0
    }

    pub(super) fn index(&self, name: &str) -> usize {
        let mut nodes = self.json["nodes"].as_array().unwrap().iter();
        nodes.position(|node| node["name"] == name).expect(name)
    }

    pub(super) fn node(&self, name: &str) -> &Value {
        &self.json["nodes"][self.index(name)]
    }

    /// The names of the nodes in an array of indexes. An added node has none.
    pub(super) fn names(&self, indexes: &Value) -> Vec<&str> {
        let indexes = indexes.as_array().unwrap().iter();
        let nodes = indexes.map(|index| &self.json["nodes"][index.as_u64().unwrap() as usize]);
        nodes
            .map(|node| node["name"].as_str().unwrap_or(""))
            .collect()
    }

    pub(super) fn skin(&self, node: &str) -> &Value {
        &self.json["skins"][self.node(node)["skin"].as_u64().unwrap() as usize]
    }

    pub(super) fn omissions(&self) -> Vec<(OmissionKind, &str, usize)> {
        let all = self.report.omissions.iter();
        all.map(|one| (one.kind, &*one.place, one.count)).collect()
    }
}

pub(super) fn assert_close(found: [f32; 16], right: [f32; 16], what: &str) {
    let size = right.iter().fold(1.0, |size, n| n.abs().max(size));
    let is_close = found
        .iter()
        .zip(right)
        .all(|(a, b)| (a - b).abs() <= 1e-5 * size);
    assert!(is_close, "{what}: {found:?} is not {right:?}");
}

/// Each node of `scene` is in `loaded`, at the same place, with the same mesh, and posed alike.
pub(super) fn assert_placed_alike(scene: &Scene, loaded: &Scene) {
    for node in all_nodes(scene) {
        let same = loaded
            .find_by_stable_id(node.stable_id())
            .unwrap_or_else(|| panic!("{} is missing", node.name()));
        let same = loaded.node(same).unwrap();
        let [found, right] = [same, node].map(|node| node.world_matrix().to_cols_array());
        assert_close(found, right, node.name());
        assert_eq!(same.asset_refs().mesh(), node.asset_refs().mesh());
        assert_eq!(same.is_attached(), node.is_attached());
        let [found, right] = [same, node].map(|node| {
            let joints = node.skin().into_iter().flat_map(|skin| skin.joints());
            Vec::from_iter(joints.map(|joint| match node.scene().node(joint.node()) {
                Ok(own) => own.world_matrix() * joint.inverse_bind(),
                Err(_) => node.world_matrix(),
            }))
        });
        assert_eq!(found.len(), right.len(), "the joints of {}", node.name());
        for (found, right) in found.into_iter().zip(right) {
            assert_close(found.to_cols_array(), right.to_cols_array(), "a joint");
        }
    }
}
