//! Accessors that only an extension can read, and their fallbacks.

use std::io;

use pleach::gltf::{Note, Reader};
use serde_json::json;

use crate::instances::pair;
use crate::model::{Model, U8, assert_box, full_reader, notes_of};
use crate::skins::bar;

const DRACO: &str = "extensions/KHR_draco_mesh_compression";

/// The model with an accessor that cannot be read, once for each reason.
fn hiding(model: &Model, accessor: usize) -> [Model; 6] {
    let mut models = [(); 6].map(|()| model.clone());
    let key = |key| format!("accessors/{accessor}/{key}");
    models[0].compress(accessor);
    models[1]
        .compress(accessor)
        .set("buffers/1/uri", "absent.bin");
    models[2]
        .set(&key("bufferView"), ())
        .set(&key("extensions/X_streamed"), json!({}));
    models[3].set(&key("componentType"), 5130);
    models[4].set(&key("type"), "VEC3_PACKED");
    let indices = json!({"bufferView": 0, "componentType": 5135});
    let sparse = json!({"count": 1, "indices": indices, "values": {"bufferView": accessor}});
    models[5].set(&key("sparse"), sparse);
    models
}

#[test]
fn an_unreadable_accessor_that_is_not_needed_changes_nothing() {
    let mut model = Model::triangle();
    let unused = model.add(U8, &[[1]]);
    for model in hiding(&model, unused) {
        assert_box(model.bounds(), [0.0; 3], [1.0; 3]);
        assert_eq!(model.notes(), []);
    }
}

#[test]
fn unreadable_positions_or_indices_leave_the_declared_box() {
    let mut model = Model::of(U8, &[[5, 5, 5], [6, 6, 6], [5, 6, 5]]);
    let indices = model.add(U8, &[[0], [1], [2]]);
    model.set_primitive("indices", indices);
    for model in [0, indices].iter().flat_map(|&index| hiding(&model, index)) {
        assert_box(model.bounds(), [5.0; 3], [6.0; 3]);
        assert!(matches!(model.notes()[..], [Note::NoTriangles { .. }]));
    }
    model
        .set("accessors/0/componentType", 5124)
        .set("accessors/0/normalized", true);
    assert_box(model.bounds(), [-1.0; 3], [1.0; 3]);
}

#[test]
fn unreadable_vertices_of_a_skin_give_the_loose_box() {
    for model in (0..3).flat_map(|accessor| hiding(&bar(), accessor)) {
        assert_box(model.bounds(), [0.0, -2.0, 0.0], [31.0, 4.0, 1.0]);
        let notes = model.notes();
        assert!(matches!(notes[..], [.., Note::LooseJointBounds { .. }]));
    }
}

#[test]
fn unreadable_instances_or_binds_are_never_culled() {
    for model in [hiding(&pair(), 1), hiding(&bar(), 3)].as_flattened() {
        assert!(matches!(
            model.notes()[..],
            [Note::UnreadPlacement { node: 0, .. }]
        ));
        let scene = model.scene(Reader::new());
        assert!(
            scene
                .node(scene.roots().next().unwrap())
                .unwrap()
                .is_never_culled()
        );
    }
}

#[test]
fn a_saved_state_does_not_let_an_unreadable_placement_be_culled() {
    let mut model = pair();
    model
        .compress(1)
        .set("extensions/PLEACH_scene/version", 1)
        .set("nodes/0/extensions/PLEACH_scene/state/opacity", 0.5);
    let scene = model.scene(Reader::new());
    let node = scene.node(scene.roots().next().unwrap()).unwrap();
    assert_eq!((node.opacity(), node.is_never_culled()), (0.5, true));
}

#[test]
fn a_fallback_in_the_binary_chunk_is_read() {
    let mut crowd = pair();
    crowd.compress_with_fallback(0).compress_with_fallback(1);
    assert_box(crowd.bounds(), [10.0, 0.0, 0.0], [31.0, 1.0, 1.0]);
    assert_eq!(crowd.notes(), []);

    let (mut meshopt, mut draco) = (bar(), bar());
    for view in 0..4 {
        meshopt.compress_with_fallback(view);
    }
    draco.set_primitive(DRACO, json!({}));
    for model in [meshopt, draco] {
        assert_box(model.bounds(), [0.0; 3], [30.0, 2.0, 1.0]);
        assert_eq!(model.notes(), []);
    }
}

#[test]
fn a_fallback_with_a_uri_is_asked_for_once_and_may_be_absent_or_short() {
    let (mut meshopt, mut draco) = (bar(), bar());
    draco.set_primitive(DRACO, json!({}));
    for view in 0..3 {
        meshopt.compress(view);
        draco
            .compress(view)
            .set(&format!("bufferViews/{view}/extensions"), ());
    }
    for mut model in [meshopt, draco] {
        model.set("buffers/1/uri", "plain.bin");
        for (bytes, notes) in [(Some(&model.binary[..]), 0), (Some(&[]), 2), (None, 2)] {
            let mut asked = 0;
            let resolver = |_: &str, _: usize| {
                asked += 1;
                bytes.map(Vec::from).ok_or(io::ErrorKind::NotFound.into())
            };
            let reader = Reader::new().with_triangles(true).with_joint_bounds(true);
            let document = reader
                .with_resolver(resolver)
                .read_slice(&model.file())
                .unwrap();
            assert_eq!((notes_of(&document).len(), asked), (notes, 1));
        }
    }
}

#[test]
fn sparse_values_over_draco_data_are_not_taken_to_lie_over_zeros() {
    let mut model = Model::triangle();
    let indices = json!({"bufferView": 0, "componentType": U8});
    let sparse = json!({"count": 1, "indices": indices, "values": {"bufferView": 0}});
    model
        .set("accessors/0/bufferView", ())
        .set("accessors/0/sparse", sparse);
    assert_eq!(full_reader().read_slice(&model.file()).unwrap().notes(), []);
    model.set_primitive(DRACO, json!({}));
    assert!(matches!(model.notes()[..], [Note::NoTriangles { .. }]));
}
