//! `EXT_mesh_gpu_instancing`.

use std::f64::consts::FRAC_1_SQRT_2;

use pleach::gltf::{Note, Reader};
use serde_json::{Value, json};

use crate::errors::assert_refused;
use crate::model::{F32, I16, Model, assert_box};

const ATTRIBUTES: &str = "nodes/0/extensions/EXT_mesh_gpu_instancing/attributes";

/// From x = 10 to 31. The instances are accessor 1.
pub(crate) fn pair() -> Model {
    let mut model = Model::triangle();
    let places = model.add(F32, &[[10, 0, 0], [30, 0, 0]]);
    model.set(ATTRIBUTES, json!({"TRANSLATION": places, "_ID": 0}));
    model
}

#[test]
fn instances_are_placed_within_their_node() {
    let mut model = pair();
    model
        .set("accessors/0/min", [-0.5; 3])
        .set("accessors/0/max", [0.5; 3]);
    model
        .set("nodes/0/translation", [0, 5, 0])
        .set("nodes/0/rotation", [0.0, 0.0, FRAC_1_SQRT_2, FRAC_1_SQRT_2]);
    let bounds = model.scene(Reader::new()).update().bounds().unwrap();
    assert_box(bounds, [-0.5, 14.5, -0.5], [0.5, 35.5, 0.5]);
}

#[test]
fn an_instance_is_scaled_then_turned_then_moved() {
    let mut model = pair();
    let turns = model.add(I16, &[[0, 0, 0, 32767], [0, 0, 23170, 23170]]);
    let scales = model.add(F32, &[[-1, 1, 1], [5, 1, 1]]);
    model.set("accessors/2/normalized", true);
    model.set(
        ATTRIBUTES,
        json!({"TRANSLATION": 1, "ROTATION": turns, "SCALE": scales}),
    );
    let bounds = model.bounds();
    assert!(
        (bounds.max.y - 5.0).abs() < 1e-3 && (bounds.max.x - 30.0).abs() < 1e-3,
        "{bounds:?}"
    );
    assert_eq!(bounds.min.x, 9.0);
}

#[test]
fn nodes_share_a_box_only_if_they_share_instances() {
    let mut model = pair();
    let node = model.json["nodes"][0].clone();
    model.set("nodes", json!([node, node, {"mesh": 0}]));
    assert_eq!(model.scene(Reader::new()).geometry_count(), 2);
    assert_box(model.bounds(), [0.0; 3], [31.0, 1.0, 1.0]);
}

#[test]
fn meshes_that_share_instances_past_the_limit_get_safe_boxes() {
    const MESHES: usize = 40;
    const NUMBERS: usize = 100 * 10;
    let mut model = Model::of(F32, &[[-3, 1, 2], [4, 5, 7]]);
    let places = model.add(F32, &Vec::from_iter((0..100).map(|i| [i, -2 * i, i % 7])));
    let turns = [[0, 0, 0, 32767], [0, 0, 23170, 23170], [32767, 0, 0, 0]];
    let turns = model.add(I16, &Vec::from_iter((0..100).map(|i| turns[i % 3])));
    let scales = model.add(F32, &Vec::from_iter((0..100).map(|i| [i % 5 - 2, 1, 3])));
    model.set("accessors/2/normalized", true);
    model.set("meshes", vec![model.json["meshes"][0].clone(); MESHES]);
    let all = json!({"TRANSLATION": places, "ROTATION": turns, "SCALE": scales});
    let node = |mesh, attributes: &Value| json!({"mesh": mesh, "extensions": {"EXT_mesh_gpu_instancing": {"attributes": attributes}}});
    // The last has a set of its own, which the others must leave room for.
    let nodes = (0..MESHES).map(|mesh| node(mesh, &all));
    model.set(
        "nodes",
        Value::from_iter(nodes.chain([node(0, &json!({"SCALE": scales}))])),
    );

    let read = |mut reader: Reader<'_>| {
        let document = reader.read_slice(&model.file()).unwrap();
        let notes = document.notes().to_vec();
        let (scene, nodes) = document.into_scene().unwrap();
        let bounds = |(_, id)| scene.node(id).unwrap().own_bounds().unwrap();
        (Vec::from_iter(nodes.nodes().map(bounds)), notes)
    };
    let (exact, notes) = read(Reader::new());
    assert_eq!(notes, []);
    let (found, notes) = read(Reader::new().with_max_numbers(2 * NUMBERS));
    assert_eq!(notes.len(), MESHES - 3);
    assert!(matches!(
        notes[0],
        Note::LooseInstanceBounds { node: 3, .. }
    ));
    assert_eq!((&found[..3], found[MESHES]), (&exact[..3], exact[MESHES]));
    for (found, exact) in found.iter().zip(exact) {
        assert_box(found.union(exact), found.min.into(), found.max.into());
        assert!(found.size().mag() < 1.2 * exact.size().mag(), "{found:?}");
    }
}

#[test]
fn compressed_instances_are_never_culled() {
    let mut model = pair();
    let scene = model.compress(1).scene(Reader::new());
    assert!(
        scene
            .node(scene.nodes().next().unwrap())
            .unwrap()
            .is_never_culled()
    );
    assert!(matches!(
        model.notes()[..],
        [Note::UnreadPlacement { node: 0, .. }]
    ));
}

#[test]
fn bad_instances_are_refused() {
    let place = "nodes[0].extensions.EXT_mesh_gpu_instancing.attributes";
    let with =
        |key: &str, accessor: usize| pair().set(&format!("{ATTRIBUTES}/{key}"), accessor).file();
    assert_refused(with("SCALE", 0), place, "the same count");
    assert_refused(
        with("SCALE", 9),
        &format!("{place}.SCALE"),
        "does not exist",
    );
    assert_refused(
        with("ROTATION", 1),
        &format!("{place}.ROTATION"),
        "4 numbers",
    );
    let mut model = pair();
    model.binary[48..52].copy_from_slice(&f32::NAN.to_le_bytes());
    assert_refused(model.file(), place, "instance 1 is not finite");
}
