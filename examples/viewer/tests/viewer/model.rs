//! Writes small glTF files, and measures what the viewer draws of them.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use pleach::{NodeId, Vec3};
use pleach_viewer::{Camera, Casting, Size, Stage, Viewer};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::yard::renderer;

/// The camera sees 16 units across at z = 0, so a pixel is a tenth of one.
const SIZE: Size = Size {
    width: 160,
    height: 160,
};
const PIXEL: f32 = 0.1;
const HALF_FOV: f32 = 0.4;

/// Anticlockwise from the bottom left, so it faces the camera.
pub(crate) const SQUARE: [[f32; 3]; 4] = [
    [-1.0, -1.0, 0.0],
    [1.0, -1.0, 0.0],
    [1.0, 1.0, 0.0],
    [-1.0, 1.0, 0.0],
];

pub(crate) struct Model {
    pub(crate) json: Value,
    bytes: Vec<u8>,
}

impl Model {
    pub(crate) fn new() -> Self {
        Self {
            json: json!({"asset": {"version": "2.0"}}),
            bytes: Vec::new(),
        }
    }

    /// Appends to a top-level array, and returns the index.
    pub(crate) fn add(&mut self, array: &str, item: Value) -> usize {
        let mut items = self.json[array].as_array().cloned().unwrap_or_default();
        items.push(item);
        let index = items.len() - 1;
        self.json[array] = items.into();
        index
    }

    pub(crate) fn view(&mut self, bytes: &[u8]) -> usize {
        let view = json!({"buffer": 0, "byteOffset": self.bytes.len(), "byteLength": bytes.len()});
        self.bytes.extend(bytes);
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        self.add("bufferViews", view)
    }

    pub(crate) fn floats<const N: usize>(&mut self, elements: &[[f32; N]]) -> usize {
        let view = self.view(bytemuck::cast_slice(elements.as_flattened()));
        let limit = |choose: fn(f32, f32) -> f32| -> Vec<_> {
            (0..N)
                .map(|i| elements.iter().map(|one| one[i]).reduce(choose))
                .collect()
        };
        let kind = match N {
            1 => "SCALAR".to_owned(),
            16 => "MAT4".to_owned(),
            _ => format!("VEC{N}"),
        };
        let accessor = json!({"bufferView": view, "componentType": 5126, "type": kind,
            "count": elements.len(), "min": limit(f32::min), "max": limit(f32::max)});
        self.add("accessors", accessor)
    }

    pub(crate) fn shorts<const N: usize>(&mut self, elements: &[[u16; N]]) -> usize {
        let view = self.view(bytemuck::cast_slice(elements.as_flattened()));
        let kind = if N == 1 {
            "SCALAR".to_owned()
        } else {
            format!("VEC{N}")
        };
        let accessor = json!({"bufferView": view, "componentType": 5123, "type": kind, "count": elements.len()});
        self.add("accessors", accessor)
    }

    /// A primitive of two triangles on `SQUARE`.
    pub(crate) fn square(&mut self) -> Value {
        let indices = self.shorts(&[0, 1, 2, 0, 2, 3].map(|index| [index]));
        json!({"attributes": {"POSITION": self.floats(&SQUARE)}, "indices": indices})
    }

    /// Adds a mesh of one primitive, and `node` with that mesh.
    pub(crate) fn show(&mut self, primitive: Value, mut node: Value) -> usize {
        node["mesh"] = self
            .add("meshes", json!({"primitives": [primitive]}))
            .into();
        self.add("nodes", node)
    }

    /// Adds an animation of one linear channel, with keys at 0 and 1 s.
    pub(crate) fn animate<const N: usize>(&mut self, node: usize, path: &str, values: &[[f32; N]]) {
        let sampler = json!({"input": self.floats(&[[0.0], [1.0]]), "output": self.floats(values)});
        let channel = json!({"sampler": 0, "target": {"node": node, "path": path}});
        self.add(
            "animations",
            json!({"samplers": [sampler], "channels": [channel]}),
        );
    }

    pub(crate) fn text(&self) -> String {
        let uri = format!(
            "data:application/octet-stream;base64,{}",
            BASE64_STANDARD.encode(&self.bytes)
        );
        let mut file = self.json.clone();
        file["buffers"] = json!([{"uri": uri, "byteLength": self.bytes.len()}]);
        file.to_string()
    }

    pub(crate) fn open_with(&self, casting: Casting) -> Viewer {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("model.gltf");
        fs::write(&path, self.text()).unwrap();
        facing(Stage::open(&path, casting).unwrap())
    }

    pub(crate) fn open(&self) -> Viewer {
        self.open_with(Casting::default())
    }
}

/// Looks at the origin, along -Z.
pub(crate) fn facing(stage: Stage) -> Viewer {
    let mut viewer = Viewer::new(stage, SIZE);
    viewer.camera = Camera {
        target: Vec3::zero(),
        distance: SIZE.height as f32 / 2.0 * PIXEL / HALF_FOV.tan(),
        yaw: 0.0,
        pitch: 0.0,
    };
    viewer
}

/// The nodes of that name, in depth-first order.
pub(crate) fn named(viewer: &Viewer, name: &str) -> Vec<NodeId> {
    let scene = &viewer.stage.scene;
    let has_name = |&node: &NodeId| scene.node(node).unwrap().name() == name;
    scene.nodes().filter(has_name).collect()
}

/// The index of the pixel that shows a point at z = 0.
pub(crate) fn pixel_at([x, y]: [f32; 2]) -> usize {
    let [column, row] = [x, -y].map(|along| (along / PIXEL + SIZE.width as f32 / 2.0) as usize);
    row * SIZE.width as usize + column
}

/// The pixels of a node, as tenths of a unit from the origin. Right and top are one past the last.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Cover {
    pub(crate) left: i32,
    pub(crate) right: i32,
    pub(crate) bottom: i32,
    pub(crate) top: i32,
    pub(crate) pixels: i32,
}

impl Cover {
    /// A rectangle that is drawn in full.
    pub(crate) fn rectangle([left, right]: [i32; 2], [bottom, top]: [i32; 2]) -> Option<Self> {
        Some(Self {
            left,
            right,
            bottom,
            top,
            pixels: (right - left) * (top - bottom),
        })
    }
}

/// Keeps one renderer, so that later frames rest on its uploads.
pub(crate) struct Ruler(pleach_viewer::Renderer);

impl Ruler {
    pub(crate) fn new() -> Self {
        Self(renderer())
    }

    /// Draws a frame, and finds the first node of that name in it.
    pub(crate) fn cover(&mut self, viewer: &mut Viewer, name: &str) -> Option<Cover> {
        self.cover_of(viewer, named(viewer, name)[0])
    }

    pub(crate) fn cover_of(&mut self, viewer: &mut Viewer, node: NodeId) -> Option<Cover> {
        let (ids, side) = (viewer.ids(&mut self.0).unwrap(), SIZE.width as i32);
        let own = (0..)
            .zip(ids.pixels)
            .filter(|(_, id)| id.slot() == Some(node.gpu_slot()));
        let (xs, ys): (Vec<i32>, Vec<i32>) = own
            .map(|(i, _)| (i % side - side / 2, side / 2 - 1 - i / side))
            .unzip();
        Some(Cover {
            left: *xs.iter().min()?,
            right: xs.iter().max()? + 1,
            bottom: *ys.iter().min()?,
            top: ys.iter().max()? + 1,
            pixels: xs.len() as i32,
        })
    }
}
