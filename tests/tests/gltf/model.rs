//! Makes files that have buffers.

use pleach::gltf::{Document, Importer, Note, Reader};
use pleach::{Aabb, Scene};
use serde_json::{Value, json};

use crate::files::glb;

pub(crate) const I8: u32 = 5120;
pub(crate) const U8: u32 = 5121;
pub(crate) const I16: u32 = 5122;
pub(crate) const U16: u32 = 5123;
pub(crate) const U32: u32 = 5125;
pub(crate) const F32: u32 = 5126;

pub(crate) fn full_reader() -> Reader<'static> {
    Reader::new().with_triangles(true).with_joint_bounds(true)
}

/// A .glb in the making.
#[derive(Clone)]
pub(crate) struct Model {
    pub(crate) json: Value,
    pub(crate) binary: Vec<u8>,
}

impl Model {
    /// Node 0 has mesh 0, whose positions are accessor 0, in view 0.
    pub(crate) fn of(code: u32, positions: &[[i32; 3]]) -> Self {
        let json = json!({
            "asset": {"version": "2.0"}, "accessors": [], "bufferViews": [], "buffers": [{}],
            "nodes": [{"mesh": 0}], "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        });
        let mut model = Self {
            json,
            binary: Vec::new(),
        };
        model.add(code, positions);
        model
    }

    /// A triangle whose box runs from 0 to 1.
    pub(crate) fn triangle() -> Self {
        Self::of(F32, &[[0, 0, 0], [1, 0, 1], [0, 1, 0]])
    }

    /// A triangle whose box runs from 0 to (1, 1, 0).
    pub(crate) fn flat() -> Self {
        Self::of(F32, &[[0, 0, 0], [1, 0, 0], [0, 1, 0]])
    }

    /// Appends to the array at a path such as `meshes/0/primitives`.
    pub(crate) fn push(&mut self, path: &str, value: Value) -> &mut Self {
        let array = self.json.pointer_mut(&format!("/{path}")).unwrap();
        array.as_array_mut().unwrap().push(value);
        self
    }

    /// Adds an accessor and a view, which both get the index returned.
    pub(crate) fn add<const N: usize>(&mut self, code: u32, elements: &[[i32; N]]) -> usize {
        let start = self.binary.len();
        for &number in elements.as_flattened() {
            match code {
                F32 => self.binary.extend((number as f32).to_le_bytes()),
                U32 => self.binary.extend(number.to_le_bytes()),
                I16 | U16 => self.binary.extend(&number.to_le_bytes()[..2]),
                _ => self.binary.push(number as u8),
            }
        }
        let views = self.json["bufferViews"].as_array_mut().unwrap();
        let index = views.len();
        views.push(
            json!({"buffer": 0, "byteOffset": start, "byteLength": self.binary.len() - start}),
        );
        let shape = match N {
            1 => "SCALAR".to_owned(),
            16 => "MAT4".to_owned(),
            _ => format!("VEC{N}"),
        };
        let column = |i: usize| elements.iter().map(move |element| element[i]);
        self.json["accessors"].as_array_mut().unwrap().push(json!({
            "type": shape, "componentType": code, "count": elements.len(), "bufferView": index,
            "min": Value::from_iter((0..N).map(|i| column(i).min())),
            "max": Value::from_iter((0..N).map(|i| column(i).max())),
        }));
        self.binary.resize(self.binary.len().next_multiple_of(4), 0);
        self.json["buffers"][0]["byteLength"] = self.binary.len().into();
        index
    }

    /// As [`Self::add`], for any floats. The accessor has no limits.
    pub(crate) fn add_floats<const N: usize>(&mut self, elements: &[[f32; N]]) -> usize {
        let bits = elements
            .iter()
            .map(|all| all.map(|n| n.to_bits().cast_signed()));
        let index = self.add(U32, &Vec::from_iter(bits));
        for (key, value) in [
            ("componentType", json!(F32)),
            ("min", json!(null)),
            ("max", json!(null)),
        ] {
            self.json["accessors"][index][key] = value;
        }
        index
    }

    /// Sets the property at a path such as `nodes/0/skin`.
    pub(crate) fn set(&mut self, path: &str, value: impl Into<Value>) -> &mut Self {
        let slot = path
            .split('/')
            .fold(&mut self.json, |json, step| match step.parse::<usize>() {
                Ok(index) => &mut json[index],
                Err(_) => &mut json[step],
            });
        *slot = value.into();
        self
    }

    /// The same in the first primitive.
    pub(crate) fn set_primitive(&mut self, path: &str, value: impl Into<Value>) -> &mut Self {
        self.set(&format!("meshes/0/primitives/0/{path}"), value)
    }

    /// Leaves a view's bytes to an extension, and puts it in buffer 1, which has no URI.
    pub(crate) fn compress(&mut self, view: usize) -> &mut Self {
        let placeholder = json!({"byteLength": self.binary.len()});
        self.set("buffers", json!([self.json["buffers"][0], placeholder]))
            .set(&format!("bufferViews/{view}/buffer"), 1)
            .compress_with_fallback(view)
    }

    pub(crate) fn compress_with_fallback(&mut self, view: usize) -> &mut Self {
        self.set(
            &format!("bufferViews/{view}/extensions/EXT_meshopt_compression"),
            json!({}),
        )
    }

    pub(crate) fn file(&self) -> Vec<u8> {
        glb(&[
            (b"JSON", self.json.to_string().as_bytes()),
            (b"BIN\0", &self.binary),
        ])
    }

    pub(crate) fn scene(&self, mut reader: Reader<'_>) -> Scene {
        Importer::new(&reader.read_slice(&self.file()).unwrap())
            .load()
            .unwrap()
            .0
    }

    pub(crate) fn bounds(&self) -> Aabb {
        self.scene(full_reader()).update().bounds().unwrap()
    }

    pub(crate) fn notes(&self) -> Vec<Note> {
        notes_of(&full_reader().read_slice(&self.file()).unwrap())
    }
}

/// A document's notes, as they are in a build without the decoders. An empty compression extension, such
/// as [`Model::compress`] writes, is as unreadable with them as without, but gets a note that says so.
pub(crate) fn notes_of(document: &Document) -> Vec<Note> {
    let is_about_stub = |note: &Note| matches!(note, Note::Undecoded { cause, .. } if cause.ends_with("names no data"));
    let notes = document.notes().iter().cloned();
    notes.filter(|note| !is_about_stub(note)).collect()
}

#[track_caller]
pub(crate) fn assert_box(found: Aabb, min: [f32; 3], max: [f32; 3]) {
    let error = (found.min - min.into()).mag() + (found.max - max.into()).mag();
    assert!(error < 1e-4, "{found:?}, not {min:?} to {max:?}");
}
