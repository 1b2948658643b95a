//! Animations as clips, and the morph weights that nodes start with.

use std::io;

use pleach::gltf::{Document, Importer, Note, Reader};
use pleach::{NodeId, Playback, Repeat, Scene, Transform};
use serde_json::{Value, json};

use crate::model::{F32, I8, I16, Model, U8, U16, notes_of};

/// Node 0 has two morph targets, and animation 0 has no channel yet.
fn rig() -> Model {
    let mut model = Model::triangle();
    model
        .set_primitive("targets", json!([{}, {}]))
        .set("animations", json!([{"channels": [], "samplers": []}]));
    model
}

fn path(path: &str) -> Value {
    json!({"node": 0, "path": path})
}

fn pointer(pointer: &str) -> Value {
    json!({"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": pointer}}})
}

const VISIBLE: &str = "/nodes/0/extensions/KHR_node_visibility/visible";

/// What node 0 is like at some time.
#[derive(Debug, PartialEq)]
struct Pose {
    transform: Transform,
    weights: Vec<f32>,
    is_visible: bool,
}

impl Model {
    /// Adds a channel and its sampler to animation 0.
    fn animate(&mut self, target: Value, kind: &str, times: &[f32], output: usize) -> &mut Self {
        let input = self.add_floats(times.as_chunks::<1>().0);
        let sampler = self.json["animations"][0]["samplers"]
            .as_array()
            .unwrap()
            .len();
        self.push(
            "animations/0/channels",
            json!({"sampler": sampler, "target": target}),
        )
        .push(
            "animations/0/samplers",
            json!({"input": input, "output": output, "interpolation": kind}),
        )
    }

    fn animated(&self) -> Document {
        Reader::new()
            .with_animations(true)
            .read_slice(&self.file())
            .unwrap()
    }

    fn pose_at(&self, time: f32) -> Pose {
        let (mut scene, imported) = self.animated().into_scene().unwrap();
        let (node, playback) = (
            imported.node(0).unwrap(),
            Playback::new(&imported.animations()[0]),
        );
        let mut player = scene.insert_player(node, imported.targets()).unwrap();
        player.play(playback.with_repeat(Repeat::Once)).unwrap();
        scene.animate(time).unwrap();
        let node = scene.node(node).unwrap();
        Pose {
            transform: node.transform(),
            weights: node.morph_weights().to_vec(),
            is_visible: node.is_visible(),
        }
    }
}

/// Node 0 goes along X, through these places at these times.
fn sliding(kind: &str, times: &[f32], places: &[f32]) -> Model {
    let mut model = rig();
    let output = model.add_floats(&Vec::from_iter(places.iter().map(|&x| [x, 0.0, 0.0])));
    model.animate(path("translation"), kind, times, output);
    model
}

fn places<const N: usize>(model: &Model, times: [f32; N]) -> [f32; N] {
    times.map(|time| model.pose_at(time).transform.position.x)
}

#[test]
fn each_interpolation_follows_the_specification() {
    let [linear, unnamed, steps] =
        ["LINEAR", "", "STEP"].map(|kind| sliding(kind, &[1.0, 2.0, 3.0], &[10.0, 20.0, 30.0]));
    assert_eq!(linear.animated().animations()[0].duration(), 3.0);
    for model in [linear, unnamed] {
        assert_eq!(
            places(&model, [0.0, 1.5, 3.0, 9.0]),
            [10.0, 15.0, 30.0, 30.0]
        );
    }
    assert_eq!(places(&steps, [1.999, 2.0]), [10.0, 20.0]);
    let cubic = sliding("CUBICSPLINE", &[0.0, 4.0], &[0.0, 0.0, 1.0, 0.0, 0.0, 0.0]);
    assert_eq!(places(&cubic, [2.0]), [0.5]);

    let mut model = rig();
    let output = model.add(F32, &[0, 0, 0, 1, 2, 0, 0, 0, 1, 1, 0, 0].map(|n| [n]));
    model.animate(path("weights"), "CUBICSPLINE", &[0.0, 1.0], output);
    assert_eq!(model.pose_at(0.5).weights, [0.75, 1.0]);
}

#[test]
fn quantised_outputs_are_normalised() {
    for (code, n) in [(I16, 23170), (I8, 90), (U16, 46340), (U8, 180)] {
        let mut model = rig();
        let (rotation, weights) = (
            model.add(code, &[[0, 0, n, n]]),
            model.add(U8, &[[51], [255]]),
        );
        model
            .set("accessors/1/normalized", true)
            .set("accessors/2/normalized", true)
            .animate(path("rotation"), "LINEAR", &[0.0], rotation)
            .animate(path("weights"), "LINEAR", &[0.0], weights);
        let pose = model.pose_at(0.0);
        let turned = pose.transform.rotation.rotate([1.0, 0.0, 0.0]);
        assert!((turned - [0.0, 1.0, 0.0].into()).mag() < 1e-6, "{turned:?}");
        assert_eq!(pose.weights, [0.2, 1.0]);
    }
}

#[test]
fn an_output_may_be_sparse() {
    let mut model = sliding("LINEAR", &[0.0, 1.0, 2.0], &[1.0, 1.0, 1.0]);
    let (indices, values) = (model.add(U8, &[[1]]), model.add(F32, &[[8, 0, 0]]));
    model.set(
        "accessors/1/sparse",
        json!({"count": 1, "indices": {"bufferView": indices, "componentType": U8}, "values": {"bufferView": values}}),
    );
    assert_eq!(places(&model, [0.0, 1.0, 1.5]), [1.0, 8.0, 4.5]);
    assert_eq!(
        places(model.set("accessors/1/bufferView", ()), [0.0, 1.0, 1.5]),
        [0.0, 8.0, 4.0]
    );
}

#[test]
fn a_pointer_does_what_the_path_does() {
    let mut base = rig();
    let vectors = base.add(F32, &[[1, 2, 3], [5, 6, 7]]);
    let rotations = base.add(F32, &[[1, 0, 0, 0], [0, 1, 0, 0]]);
    let scalars = base.add(F32, &[[1], [2], [3], [4]]);
    for (name, output) in [
        ("translation", vectors),
        ("rotation", rotations),
        ("scale", vectors),
        ("weights", scalars),
    ] {
        let [by_path, by_pointer] =
            [path(name), pointer(&format!("/nodes/0/{name}"))].map(|target| {
                base.clone()
                    .animate(target, "LINEAR", &[0.0, 1.0], output)
                    .pose_at(0.25)
            });
        assert_eq!(by_path, by_pointer);
        assert_ne!(by_path, base.pose_at(0.25), "{name}");
    }
}

#[test]
fn a_pointer_may_name_one_weight_or_the_visibility() {
    let mut model = rig();
    let output = model.add(U8, &[[2], [0], [200]]);
    model
        .set("nodes/0/weights", json!([0.5, 0.5]))
        .animate(
            pointer("/nodes/0/weights/1"),
            "LINEAR",
            &[0.0, 1.0, 2.0],
            output,
        )
        .animate(pointer(VISIBLE), "STEP", &[0.0, 1.0, 2.0], output);
    assert_eq!(model.animated().notes(), []);
    assert_eq!(model.pose_at(0.5).weights, [0.5, 1.0]);
    let shown = |model: &Model| [0.9, 1.0, 1.9, 2.0].map(|time| model.pose_at(time).is_visible);
    assert_eq!(shown(&model), [true, false, false, true]);

    model.set("animations/0/samplers/1/interpolation", "LINEAR");
    assert_eq!(shown(&model), [true, false, false, true]);
    assert!(matches!(model.animated().notes(), [Note::Tolerated { .. }]));
}

#[test]
fn keys_at_one_time_play_as_a_jump() {
    let times = [0.0, 0.0, 1.0, 1.0, 1.0, 2.0, 2.0];
    let model = sliding("LINEAR", &times, &[-9.0, 0.0, 2.0, 99.0, 10.0, 12.0, 50.0]);
    let found = places(&model, [0.0, 0.5, 1.0, 1.5, 2.0]);
    for (found, wanted) in found.into_iter().zip([0.0, 1.0, 10.0, 11.0, 50.0]) {
        assert!((found - wanted).abs() < 1e-5, "{found}, not {wanted}");
    }
    let document = model.animated();
    assert_eq!(document.animations()[0].duration(), 2.0);
    assert!(matches!(document.notes(), [Note::Tolerated { cause, .. }] if cause.contains("jump")));
    assert_eq!(
        places(&sliding("LINEAR", &[0.0; 2], &[1.0, 2.0]), [0.0]),
        [2.0]
    );
}

#[test]
fn a_bad_channel_is_dropped_with_its_cause_and_the_rest_plays() {
    let with = |path: &str, value: Value| {
        let mut model = sliding("LINEAR", &[0.0, 1.0], &[1.0, 2.0]);
        model.set(path, value);
        model
    };
    let aimed = |target| with("animations/0/channels/0/target", target);
    let mut compressed = with("scene", Value::Null);
    compressed.compress(1);
    let mut absent = compressed.clone();
    absent.set("bufferViews/1/extensions", ());
    let mut no_rotation = rig();
    let zero = no_rotation.add(F32, &[[0; 4]]);
    no_rotation.animate(path("rotation"), "STEP", &[0.0], zero);
    for (mut model, wanted) in [
        (
            sliding("LINEAR", &[0.0, 2.0, 1.0], &[1.0; 3]),
            "time of key 2",
        ),
        (
            sliding("LINEAR", &[0.0, f32::NAN], &[1.0; 2]),
            "time of key 1",
        ),
        (
            sliding("LINEAR", &[0.0, f32::INFINITY], &[1.0; 2]),
            "time of key 1",
        ),
        (
            sliding("LINEAR", &[0.0, 1.0], &[1.0, f32::NAN]),
            "key 1 has a number",
        ),
        (
            sliding("LINEAR", &[0.0, 1.0], &[1.0; 3]),
            "need 6 numbers, but have 9",
        ),
        (
            sliding("CUBICSPLINE", &[0.0, 1.0], &[1.0; 2]),
            "need 18 numbers",
        ),
        (sliding("BOUNCE", &[0.0], &[1.0]), "\"BOUNCE\" is unknown"),
        (
            sliding(&"0123456789".repeat(99), &[0.0], &[1.0]),
            "\"012345678901234567890123\" is unknown",
        ),
        (no_rotation, "rotation of zero"),
        (compressed, "accessors[1] is compressed"),
        (absent, "cannot be fetched"),
        (
            with("accessors/1/componentType", json!(5130)),
            "unknown type",
        ),
        (
            with("animations/0/samplers/0/input", json!(null)),
            "input: missing",
        ),
        (
            with("animations/0/samplers/0/output", json!(99)),
            "accessors[99] does not exist",
        ),
        (
            with("animations/0/channels/0/sampler", json!(7)),
            "samplers[7] does not exist",
        ),
        (aimed(path("rotation")), "\"VEC3\", but 4 numbers"),
        (aimed(path("colour")), "path \"colour\""),
        (aimed(json!({"path": "scale"})), "no node"),
        (
            aimed(json!({"node": 5, "path": "scale"})),
            "nodes[5] does not exist",
        ),
        (
            aimed(pointer("/materials/0/emissiveFactor")),
            "pointer \"/materials/0",
        ),
        (aimed(pointer("/nodes/0/translation/1")), "is not supported"),
        (aimed(pointer("/nodes/0/weights/2")), "no morph target 2"),
    ] {
        let scale = model.add(F32, &[[3; 3]]);
        model.animate(path("scale"), "STEP", &[0.0], scale);
        let document = model.animated();
        assert!(
            matches!(&notes_of(&document)[..], [Note::DroppedChannel { animation: 0, channel: 0, cause, .. }] if cause.contains(wanted)),
            "{wanted}: {:?}",
            document.notes()
        );
        let only_scaled = Transform::new([0.0; 3], [0.0, 0.0, 0.0, 1.0], [3.0; 3]);
        assert_eq!(model.pose_at(0.5).transform, only_scaled, "{wanted}");
    }
}

#[test]
fn bad_keyframes_of_weights_that_move_vertices_refuse_no_file() {
    let mut base = rig();
    base.set_primitive("targets", json!([{"POSITION": 0}]));
    for output in [0, 99, base.add_floats(&[[f32::INFINITY]])] {
        let mut model = base.clone();
        model.animate(path("weights"), "STEP", &[0.0], output);
        assert!(matches!(
            model.animated().notes().last(),
            Some(Note::DroppedChannel { .. })
        ));
        assert_eq!(model.pose_at(0.0).weights, [0.0]);
    }
}

#[test]
fn of_two_channels_that_animate_one_thing_the_first_plays() {
    let (all, one) = ("/nodes/0/weights", "/nodes/0/weights/1");
    for (first, second, weights, dropped) in [
        (all, all, [1.0, 1.0], 1),
        (all, one, [1.0, 1.0], 1),
        (one, all, [0.0, 1.0], 1),
        (one, one, [0.0, 1.0], 1),
        (one, "/nodes/0/weights/0", [2.0, 1.0], 0),
    ] {
        let mut model = rig();
        for (target, value) in [(first, 1), (second, 2)] {
            let output = model.add(F32, &[[value]; 2][usize::from(target != all)..]);
            model.animate(pointer(target), "STEP", &[0.0], output);
        }
        assert_eq!(model.pose_at(0.0).weights, weights);
        assert_eq!(model.animated().notes().len(), dropped);
    }
}

#[test]
fn clips_share_their_targets_and_each_import_has_its_own_nodes_for_them()
-> Result<(), pleach::gltf::Error> {
    let mut model = sliding("STEP", &[0.0], &[4.0]);
    let channel =
        |node: usize| json!({"sampler": 0, "target": {"node": node, "path": "translation"}});
    let samplers = model.json["animations"][0]["samplers"].clone();
    model
        .set("nodes", json!([{"children": [1, 2]}, {}, {}, {}]))
        .set("scenes", json!([{"nodes": [0]}]))
        .set(
            "animations",
            json!([
                {"name": "walk", "samplers": samplers, "channels": [channel(2)]},
                {"name": 7},
                {"samplers": samplers, "channels": [channel(3), channel(1), channel(2)]},
            ]),
        );
    let document = model.animated();
    let clips = document.animations();
    assert_eq!(
        Vec::from_iter(clips.iter().map(|clip| clip.name())),
        ["walk", "", ""]
    );
    assert_eq!(document.target_nodes(), [2, 3, 1]);

    let (mut scene, mut importer) = (Scene::new(), Importer::new(&document));
    let copies = [
        importer.import(&mut scene, None)?,
        importer.import(&mut scene, None)?,
    ];
    for (copy, clip) in copies.iter().zip([&clips[0], &clips[2]]) {
        let [root, left, right] = [0, 1, 2].map(|index| copy.node(index).unwrap());
        assert!(copy.targets().eq([right, NodeId::DEAD, left]));
        assert!(scene.player(root).is_err());
        scene.insert_player(root, copy.targets())?.play(clip)?;
    }
    scene.animate(1.0)?;
    let found = scene
        .nodes()
        .map(|node| scene.node(node).unwrap().position().x);
    assert_eq!(Vec::from_iter(found), [0.0, 0.0, 4.0, 0.0, 4.0, 4.0]);

    scene.despawn(copies[1].node(1).unwrap())?;
    scene.animate(1.0)?;
    assert_eq!(scene.node(copies[1].node(2).unwrap())?.position().x, 4.0);
    Ok(())
}

#[test]
fn an_animated_root_keeps_the_centre_of_its_tile() {
    let mut model = sliding("CUBICSPLINE", &[0.0, 4.0], &[0.0, 0.0, 1.0, 0.0, 0.0, 0.0]);
    model.set("extensions/CESIUM_RTC/center", json!([100, 200, 300]));
    assert_eq!(
        model.pose_at(2.0).transform.position,
        [100.5, 300.0, -200.0].into()
    );
}

#[test]
fn keyframes_are_fetched_only_on_request() {
    let mut model = sliding("STEP", &[0.0], &[4.0]);
    model.set("buffers/0/uri", "keys.bin");
    for is_wanted in [false, true] {
        let mut fetches = 0;
        let resolver = |_: &str, _| -> io::Result<Vec<u8>> {
            fetches += 1;
            Ok(model.binary.clone())
        };
        let document = Reader::new()
            .with_animations(is_wanted)
            .with_resolver(resolver)
            .read_slice(&model.file());
        assert_eq!(
            [document.unwrap().animations().len(), fetches],
            [usize::from(is_wanted); 2]
        );
    }
}

#[test]
fn a_node_has_its_own_weights_or_else_its_meshs_or_else_zeros() {
    for (own, of_mesh, weights, notes) in [
        (json!([0.25, -2]), json!([1, 1]), [0.25, -2.0], 0),
        (json!(null), json!([0.5, 1]), [0.5, 1.0], 0),
        (json!(null), json!(null), [0.0, 0.0], 0),
        (json!([3]), json!([1, 1]), [3.0, 0.0], 1),
        (json!(null), json!([1, 2, 3]), [1.0, 2.0], 1),
    ] {
        let mut model = rig();
        model
            .set(
                "nodes",
                json!([{"mesh": 0, "weights": own}, {"weights": [1]}]),
            )
            .set("meshes/0/weights", of_mesh);
        let document = Document::from_slice(&model.file()).unwrap();
        assert_eq!(document.notes().len(), notes);
        let (scene, _) = document.into_scene().unwrap();
        let found = scene
            .nodes()
            .map(|node| scene.node(node).unwrap().morph_weights());
        assert_eq!(Vec::from_iter(found), [&weights[..], &[]]);
    }
}
