//! Draco and meshopt data, made here with the decoders' own encoders.

use draco_core::{
    DataType, EncoderBuffer, EncoderOptions, GeometryAttributeType, Mesh, MeshEncoder,
    PointAttribute, PointIndex,
};
use meshoptimizer_rs::Workspace;
use meshoptimizer_rs::codec::{self, ExpMode, IndexEncoding, VertexEncoding};
use pleach::gltf::{Error, Note, Reader};
use pleach::{Filter, Ray};
use pleach_tests::exercise_gltf;
use serde_json::{Value, json};

use crate::instances::pair;
use crate::model::{F32, I16, Model, U8, U16, U32, assert_box, full_reader};
use crate::skins::bar;

const DRACO: &str = "extensions/KHR_draco_mesh_compression";
const MESHOPT: &str = "extensions/EXT_meshopt_compression";

/// Draco's speeds that choose each of its codings of connectivity. The first is also quantised here.
const VALENCE: i32 = 0;
const EDGEBREAKER: i32 = 7;
const SEQUENTIAL: i32 = 10;

fn number(value: &Value) -> usize {
    value.as_u64().unwrap() as usize
}

impl Model {
    fn view_bytes(&self, view: usize) -> Vec<u8> {
        let view = &self.json["bufferViews"][view];
        self.binary[number(&view["byteOffset"])..][..number(&view["byteLength"])].to_vec()
    }

    /// The numbers of an accessor of `U32`.
    fn indices(&self, accessor: usize) -> Vec<u32> {
        bytemuck::pod_collect_to_vec(&self.view_bytes(accessor))
    }

    /// Adds a view, and an accessor of its first byte so that their indexes stay the same.
    fn add_stream(&mut self, stream: &[u8]) -> usize {
        let view = self.add(
            U8,
            &Vec::from_iter(stream.iter().map(|&byte| [byte.into()])),
        );
        self.set(&format!("accessors/{view}/count"), 1);
        view
    }

    /// Replaces a view with meshopt data, and leaves it no fallback.
    fn meshopt(&mut self, view: usize, mode: &str) -> &mut Self {
        let (bytes, count) = (
            self.view_bytes(view),
            number(&self.json["accessors"][view]["count"]),
        );
        let (stride, work) = (bytes.len() / count, &mut Workspace::default());
        let stream = match mode {
            "TRIANGLES" => {
                codec::encode_index_buffer(&self.indices(view), IndexEncoding::DEFAULT, work)
            }
            "INDICES" => {
                codec::encode_index_sequence(&self.indices(view), IndexEncoding::DEFAULT, work)
            }
            _ => {
                let version = VertexEncoding::new((view % 2) as u8, 2).unwrap();
                codec::encode_vertex_buffer(&bytes, count, stride, version, work)
            }
        };
        let stream = self.add_stream(&stream.unwrap());
        let mut extension = self.json["bufferViews"][stream].clone();
        extension["mode"] = mode.into();
        (extension["count"], extension["byteStride"]) = (count.into(), stride.into());
        self.compress(view)
            .set(&format!("bufferViews/{view}/{MESHOPT}"), extension)
    }

    /// Replaces the first primitive's attributes and indices with a Draco stream, and returns its view.
    pub(crate) fn draco(&mut self, speed: i32) -> usize {
        let primitive = self.json["meshes"][0]["primitives"][0].clone();
        let (mut mesh, mut ids) = (Mesh::new(), json!({}));
        for (name, accessor) in primitive["attributes"].as_object().unwrap() {
            let bytes = self.view_bytes(number(accessor));
            let accessor = &mut self.json["accessors"][number(accessor)];
            let (count, mut attribute) = (number(&accessor["count"]), PointAttribute::new());
            let data_type = match accessor["componentType"] == F32 {
                true => DataType::Float32,
                false => DataType::Uint8,
            };
            let kind = match name.as_str() {
                "POSITION" => GeometryAttributeType::Position,
                _ => GeometryAttributeType::Generic,
            };
            let components = bytes.len() / count / data_type.byte_length();
            attribute.init(kind, components as u8, data_type, false, count);
            attribute.buffer_mut().write(0, &bytes);
            mesh.set_num_points(count);
            ids[name] = mesh.add_attribute(attribute).into();
            accessor["bufferView"] = Value::Null;
        }
        let corners = match primitive["indices"].as_u64() {
            Some(indices) => {
                self.set(&format!("accessors/{indices}/bufferView"), ());
                self.indices(indices as usize)
            }
            None => (0..mesh.num_points() as u32).collect(),
        };
        for face in corners.as_chunks::<3>().0 {
            mesh.add_face(face.map(PointIndex));
        }
        let (mut encoder, mut options) = (MeshEncoder::new(), EncoderOptions::new());
        let mut stream = EncoderBuffer::new();
        for attribute in (0..mesh.num_attributes()).filter(|_| speed == VALENCE) {
            options.set_attribute_quantization(attribute, 10);
        }
        encoder.set_mesh(mesh);
        options.set_compression_level(10 - speed);
        encoder.encode(&options, &mut stream).unwrap();
        let view = self.add_stream(stream.data());
        self.set_primitive(DRACO, json!({"bufferView": view, "attributes": ids}));
        view
    }

    /// The triangles of the first geometry, in an order and from a corner that no encoder changes.
    fn sorted_triangles(&self) -> Vec<[[i32; 3]; 3]> {
        let scene = self.scene(full_reader());
        let all = scene.geometry_triangles(scene.geometries().next().unwrap());
        let all = all.unwrap().unwrap();
        let mut triangles = Vec::from_iter(all.indices().iter().map(|corners| {
            let mut points =
                corners.map(|corner| all.vertices()[corner as usize].map(|n| n.round() as i32));
            let least = (0..3).min_by_key(|&corner| points[corner]).unwrap();
            points.rotate_left(least);
            points
        }));
        triangles.sort_unstable();
        triangles
    }

    /// The one note on data that was not decoded, as text.
    #[track_caller]
    fn why_undecoded(&self) -> String {
        match full_reader().read_slice(&self.file()).unwrap().notes() {
            [note @ Note::Undecoded { .. }, Note::NoTriangles { .. }] => note.to_string(),
            other => panic!("{other:?}"),
        }
    }
}

/// A bumpy sheet of `side` by `side` vertices. Accessor 1 is its indices.
fn sheet(side: i32) -> Model {
    let points = (0..side * side).map(|i| [i % side, i / side, i * i % 3]);
    let mut model = Model::of(F32, &Vec::from_iter(points));
    let cells = (0..side * (side - 1)).filter(|i| i % side != side - 1);
    let corners = cells.flat_map(|i| [0, 1, side, 1, side + 1, side].map(|step| [i + step]));
    let indices = model.add(U32, &Vec::from_iter(corners));
    model.set_primitive("indices", indices);
    model
}

fn draco_sheet(side: i32, speed: i32) -> Model {
    let mut model = sheet(side);
    model.draco(speed);
    model
}

fn meshopt_sheet(side: i32, mode: &str) -> Model {
    let mut model = sheet(side);
    model.meshopt(0, "ATTRIBUTES").meshopt(1, mode);
    model
}

fn every_coding(side: i32) -> [Model; 5] {
    [
        draco_sheet(side, VALENCE),
        draco_sheet(side, EDGEBREAKER),
        draco_sheet(side, SEQUENTIAL),
        meshopt_sheet(side, "TRIANGLES"),
        meshopt_sheet(side, "INDICES"),
    ]
}

#[test]
fn every_coding_gives_the_triangles_of_the_plain_file() {
    // Draco codes by valence only from a thousand faces on.
    let plain = sheet(24).sorted_triangles();
    assert_eq!(plain.len(), 2 * 23 * 23);
    let mut ratified = meshopt_sheet(24, "TRIANGLES");
    let extension = ratified.json["bufferViews"][1]["extensions"]["EXT_meshopt_compression"].take();
    ratified.set(
        "bufferViews/1/extensions/KHR_meshopt_compression",
        extension,
    );
    for model in every_coding(24).iter().chain([&ratified]) {
        assert_eq!(model.notes(), []);
        assert_eq!(model.sorted_triangles(), plain);
    }
}

#[test]
fn a_draco_stream_overrules_stale_counts_a_strip_and_missing_limits() {
    let mut model = draco_sheet(3, EDGEBREAKER);
    model
        .set("accessors/0/count", 4)
        .set("accessors/1/count", 300)
        .set_primitive("mode", 5);
    assert_eq!(model.sorted_triangles(), sheet(3).sorted_triangles());
    model.set_primitive("indices", ());
    assert_eq!(model.sorted_triangles(), sheet(3).sorted_triangles());
    let mut scene = model.set("accessors/0/min", ()).scene(Reader::new());
    assert_box(scene.update().bounds().unwrap(), [0.0; 3], [2.0, 2.0, 1.0]);
}

#[test]
fn primitives_that_share_accessors_get_their_own_streams() {
    let (mut model, mut other) = (draco_sheet(2, EDGEBREAKER), sheet(3));
    let stream = other.draco(EDGEBREAKER);
    let view = model.add_stream(&other.view_bytes(stream));
    let second = model.json["meshes"][0]["primitives"][0].clone();
    model.push("meshes/0/primitives", second);
    model.set(&format!("meshes/0/primitives/1/{DRACO}/bufferView"), view);
    let mut both = [sheet(2).sorted_triangles(), sheet(3).sorted_triangles()].concat();
    both.sort_unstable();
    assert_eq!(model.sorted_triangles(), both);
}

#[test]
fn a_compressed_skin_is_bounded_and_picked_in_its_pose() {
    let (mut draco, mut meshopt) = (bar(), bar());
    draco.draco(EDGEBREAKER);
    for view in 0..4 {
        meshopt.meshopt(view, "ATTRIBUTES");
    }
    for model in [draco, meshopt] {
        assert_eq!(model.notes(), []);
        assert_box(model.bounds(), [0.0; 3], [30.0, 2.0, 1.0]);
        let mut scene = model.scene(full_reader());
        let ray = Ray::new([10.0, 0.9, 5.0], [0.0, 0.0, -1.0]);
        let hit = scene.update().pick(&ray, &Filter::new()).unwrap().unwrap();
        assert_eq!(hit.triangle, Some(0));
    }
}

#[test]
fn compressed_meshes_are_morphed() {
    let mut plain = Model::flat();
    let offsets = plain.add(F32, &[[0, 0, 2]; 3]);
    plain
        .set_primitive("targets", json!([{"POSITION": offsets}]))
        .set("meshes/0/weights", [0.5]);
    let (mut draco, mut meshopt) = (plain.clone(), plain);
    draco.draco(SEQUENTIAL);
    meshopt
        .meshopt(0, "ATTRIBUTES")
        .meshopt(offsets, "ATTRIBUTES");
    for model in [draco, meshopt] {
        let ray = Ray::new([0.2, 0.2, 5.0], [0.0, 0.0, -1.0]);
        let hit = model
            .scene(full_reader())
            .update()
            .pick(&ray, &Filter::new());
        assert_eq!(hit.unwrap().unwrap().distance, 4.0);
    }
}

/// Two instances, whose translations and half turns about Z are filtered. The turns are also a clip.
fn filtered() -> Model {
    let (mut model, work) = (pair(), &mut Workspace::default());
    let places = [10.0, 0.0, 0.0, 30.0, 0.0, 0.0];
    let places = codec::encode_filter_exp(2, 12, 15, &places, ExpMode::SharedVector, work).unwrap();
    let start = number(&model.json["bufferViews"][1]["byteOffset"]);
    model.binary[start..][..24].copy_from_slice(&places);
    let turns = codec::encode_filter_quat(2, 8, 12, &[0.0, 0.0, 1.0, 0.0].repeat(2), work).unwrap();
    let turns: Vec<[i16; 4]> = bytemuck::pod_collect_to_vec(&turns);
    let turns = model.add(
        I16,
        &Vec::from_iter(turns.iter().map(|all| all.map(i32::from))),
    );
    let times = model.add(F32, &[[0], [1]]);
    let animation = json!({
        "channels": [{"sampler": 0, "target": {"node": 0, "path": "rotation"}}],
        "samplers": [{"input": times, "output": turns}],
    });
    model
        .set(&format!("accessors/{turns}/normalized"), true)
        .set(
            "nodes/0/extensions/EXT_mesh_gpu_instancing/attributes/ROTATION",
            turns,
        )
        .set("animations", json!([animation]))
        .meshopt(times, "ATTRIBUTES");
    for (view, filter) in [(1, "EXPONENTIAL"), (turns, "QUATERNION")] {
        model
            .meshopt(view, "ATTRIBUTES")
            .set(&format!("bufferViews/{view}/{MESHOPT}/filter"), filter);
    }
    model
}

#[test]
fn filtered_instances_are_placed_and_filtered_keys_play() {
    let model = filtered();
    assert_box(model.bounds(), [9.0, -1.0, 0.0], [30.0, 0.0, 1.0]);
    let document = Reader::new()
        .with_animations(true)
        .read_slice(&model.file())
        .unwrap();
    assert_eq!(document.notes(), []);
    let (mut scene, imported) = document.into_scene().unwrap();
    let mut player = scene
        .insert_player(imported.roots()[0], imported.targets())
        .unwrap();
    player.play(&imported.animations()[0]).unwrap();
    scene.animate(0.5).unwrap();
    assert_box(
        scene.update().bounds().unwrap(),
        [-30.0, 0.0, 0.0],
        [-9.0, 1.0, 1.0],
    );
}

#[test]
fn the_filters_of_directions_and_colours_are_undone() {
    let work = &mut Workspace::default();
    let axes = [
        [1.0, 0.0, 0.0, 1.0],
        [0.0, 1.0, 0.0, 1.0],
        [0.0, 0.0, 1.0, 1.0],
    ];
    for (filter, code, stored) in [
        (
            "OCTAHEDRAL",
            I16,
            codec::encode_filter_oct(3, 8, 16, axes.as_flattened(), work),
        ),
        (
            "COLOR",
            U16,
            codec::encode_filter_color(3, 8, 16, axes.as_flattened(), work),
        ),
    ] {
        let stored: Vec<[i16; 4]> = bytemuck::pod_collect_to_vec(&stored.unwrap());
        let mut model = Model::triangle();
        let view = model.add(
            code,
            &Vec::from_iter(stored.iter().map(|all| all.map(i32::from))),
        );
        let accessor = json!({
            "type": "VEC3", "componentType": code, "normalized": true, "count": 3, "bufferView": view,
        });
        model
            .meshopt(view, "ATTRIBUTES")
            .set(&format!("bufferViews/{view}/{MESHOPT}/filter"), filter)
            .set(&format!("bufferViews/{view}/byteStride"), 8)
            .set("accessors/0", accessor);
        assert_box(model.bounds(), [0.0; 3], [1.0; 3]);
    }
}

#[test]
fn a_fault_gets_a_note_with_its_cause() {
    let extension = |key: &str| format!("bufferViews/0/{MESHOPT}/{key}");
    for (path, value, cause) in [
        (
            extension("mode"),
            json!("ZIP"),
            "its mode \"ZIP\" is unknown",
        ),
        (
            extension("filter"),
            json!("BLUR"),
            "its filter \"BLUR\" is unknown",
        ),
        (extension("filter"), json!("QUATERNION"), "a stride of 12"),
        (
            extension("count"),
            json!(8),
            "96 bytes, and its byteLength is 108",
        ),
        (extension("count"), json!([]), "malformed"),
        (extension("buffer"), json!(7), "buffers[7] does not exist"),
        (extension("buffer"), json!(1), "buffers[1].uri: missing"),
        (
            extension("byteLength"),
            json!(9000),
            "of buffers[0], which has",
        ),
        (extension("byteLength"), json!(9), "invalid encoded stream"),
    ] {
        let note = meshopt_sheet(3, "TRIANGLES")
            .set(&path, value)
            .why_undecoded();
        assert!(
            note.starts_with("bufferViews[0] ") && note.contains(cause),
            "{note}"
        );
    }
    let extension = |key: &str| format!("meshes/0/primitives/0/{DRACO}/{key}");
    for (path, value, cause) in [
        (
            extension("bufferView"),
            json!(9),
            "bufferViews[9] does not exist",
        ),
        (extension("bufferView"), json!(null), "names no data"),
        (extension("bufferView"), json!(0), "not a Draco stream"),
        (
            extension("attributes/POSITION"),
            json!(5),
            "it has no attribute 5",
        ),
        (
            "bufferViews/2/byteLength".into(),
            json!(9),
            "its header is damaged",
        ),
        (
            "bufferViews/2/byteLength".into(),
            json!(40),
            "bufferViews[2] cannot be decompressed",
        ),
    ] {
        let note = draco_sheet(3, EDGEBREAKER)
            .set(&path, value)
            .why_undecoded();
        assert!(note.contains(cause), "{note}");
    }
}

#[test]
fn a_fallback_is_read_only_if_the_stream_is_damaged() {
    let (mut draco, mut meshopt) = (draco_sheet(3, EDGEBREAKER), meshopt_sheet(3, "TRIANGLES"));
    for view in 0..2 {
        draco
            .compress(view)
            .set(&format!("bufferViews/{view}/extensions"), ());
        draco.set(&format!("accessors/{view}/bufferView"), view);
    }
    for model in [&mut draco, &mut meshopt] {
        model.set("buffers/1/uri", "plain.bin");
        for is_damaged in [false, true] {
            let stream = number(&model.json["bufferViews"][2]["byteOffset"]);
            model.binary[stream] *= u8::from(!is_damaged);
            let mut asked = false;
            let reader = Reader::new()
                .with_triangles(true)
                .with_resolver(|_: &str, _: usize| {
                    asked = true;
                    Ok(model.binary.clone())
                });
            let document = { reader }.read_slice(&model.file()).unwrap();
            match document.notes() {
                [Note::Undecoded { .. }] => assert!(is_damaged && asked),
                notes => assert!(notes.is_empty() && !is_damaged && !asked, "{notes:?}"),
            }
        }
    }
}

#[test]
fn a_stream_past_a_limit_is_refused_before_it_is_decoded() {
    // Neither stream has the data that it announces, so decoding it would give a note.
    let mut meshopt = meshopt_sheet(3, "TRIANGLES");
    meshopt
        .set(&format!("bufferViews/0/{MESHOPT}/count"), 100_000_000)
        .set("bufferViews/0/byteLength", 1_200_000_000)
        .set("buffers/1/byteLength", 1_200_000_000);
    let mut draco = draco_sheet(3, EDGEBREAKER);
    let view = draco.add_stream(b"DRACO\x02\x02\x01\x01\0\0\0\xff\xff\xff\x1f\xff\xff\xff\x1f\0");
    draco.set_primitive(&format!("{DRACO}/bufferView"), view);
    for (model, view) in [(meshopt, 0), (draco, view)] {
        let (file, wanted) = (model.file(), format!("bufferViews[{view}]"));
        let error = full_reader().read_slice(&file).unwrap_err();
        assert!(matches!(error, Error::TooManyNumbers { place, .. } if place == wanted));
        let mut reader = full_reader()
            .with_max_numbers(usize::MAX)
            .with_max_memory(1 << 28);
        let error = reader.read_slice(&file).unwrap_err();
        assert!(matches!(error, Error::TooMuchMemory { place, .. } if place == wanted));
        assert_eq!(Reader::new().read_slice(&file).unwrap().notes(), []);
    }
}

#[test]
fn draco_attributes_count_even_if_they_are_not_read() {
    let mut model = sheet(10);
    let unread = model.add(F32, &[[0; 16]; 100]);
    model
        .set_primitive("attributes/_UNREAD", unread)
        .draco(EDGEBREAKER);
    let read = |model: &Model| {
        full_reader()
            .with_max_numbers(2400)
            .read_slice(&model.file())
    };
    assert_eq!(read(&draco_sheet(10, EDGEBREAKER)).unwrap().notes(), []);
    assert!(matches!(read(&model), Err(Error::TooManyNumbers { .. })));
}

#[test]
fn no_change_to_one_byte_of_a_stream_panics() {
    for mut model in every_coding(3) {
        let streams = number(&model.json["bufferViews"][2]["byteOffset"])..model.binary.len();
        let mut undecoded = 0;
        for offset in streams {
            for flipped in [0x01, 0x80, 0xff] {
                model.binary[offset] ^= flipped;
                let file = model.file();
                exercise_gltf(&file);
                let document = full_reader().with_max_numbers(1 << 16).read_slice(&file);
                let first = document.ok().and_then(|all| all.notes().first().cloned());
                undecoded += usize::from(matches!(first, Some(Note::Undecoded { .. })));
                model.binary[offset] ^= flipped;
            }
        }
        assert!(undecoded > 10);
    }
}
