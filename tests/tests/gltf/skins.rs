//! Skins, and the boxes of their joints.

use pleach::gltf::{Importer, Note, Reader};
use pleach::internals::validate;
use pleach::{Affine, Scene};
use serde_json::json;

use crate::errors::assert_refused;
use crate::model::{F32, Model, U8, assert_box, full_reader};

/// A bar along Y. Its foot follows node 1, and its top, bound at y = 2, node 2 at x = 30.
///
/// The accessors are its positions, joints, weights and inverse bind matrices.
pub(crate) fn bar() -> Model {
    let mut model = Model::of(F32, &[[0, 0, 0], [1, 1, 1], [0, 4, 0]]);
    let joints = model.add(U8, &[[0, 1, 0, 0], [0, 9, 0, 0], [1, 0, 0, 0]]);
    let weights = model.add(U8, &[[255, 0, 0, 0]; 3]);
    let binds = model.add(
        F32,
        &[0, -2].map(|y| [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, y, 0, 1]),
    );
    model.set("accessors/2/normalized", true);
    model.set_primitive(
        "attributes",
        json!({"POSITION": 0, "JOINTS_0": joints, "WEIGHTS_0": weights}),
    );
    model.set(
        "skins",
        json!([{"joints": [1, 2], "inverseBindMatrices": binds}]),
    );
    model.set("nodes", json!([
        {"mesh": 0, "skin": 0, "translation": [500, 0, 0]}, {"children": [2]}, {"translation": [30, 0, 0]},
    ]));
    model
}

const LOOSE: [[f32; 3]; 2] = [[0.0, -2.0, 0.0], [31.0, 4.0, 1.0]];

#[test]
fn a_skinned_box_follows_the_joints_and_not_the_node() {
    assert_box(bar().bounds(), [0.0; 3], [30.0, 2.0, 1.0]);
    assert_box(
        bar().scene(Reader::new()).update().bounds().unwrap(),
        LOOSE[0],
        LOOSE[1],
    );
    assert_box(
        bar().set("skins/0/inverseBindMatrices", ()).bounds(),
        [0.0; 3],
        [30.0, 4.0, 1.0],
    );
}

#[test]
fn joint_bounds_take_in_morphs_and_further_sets_of_weights() {
    assert_box(
        bar()
            .set_primitive("targets", json!([{"POSITION": 0}]))
            .bounds(),
        [0.0; 3],
        [31.0, 6.0, 2.0],
    );
    let mut model = bar();
    let second = model.add(U8, &[[1, 0, 0, 0]; 3]);
    model
        .set_primitive("attributes/JOINTS_1", second)
        .set_primitive("attributes/WEIGHTS_1", 2);
    assert_box(model.bounds(), LOOSE[0], [31.0, 2.0, 1.0]);
}

#[test]
fn compressed_weights_give_a_loose_box_and_compressed_binds_no_culling() {
    let mut model = bar();
    assert_box(model.compress(2).bounds(), LOOSE[0], LOOSE[1]);
    assert!(matches!(
        model.notes()[..],
        [
            Note::NoVertexWeights { mesh: 0, .. },
            Note::LooseJointBounds { mesh: 0, .. }
        ]
    ));
    assert!(matches!(
        bar().compress(3).notes()[..],
        [Note::UnreadPlacement { node: 0, .. }]
    ));
}

#[test]
fn a_mesh_without_joints_ignores_its_skin() {
    let mut model = bar();
    model.set_primitive("attributes", json!({"POSITION": 0}));
    for reader in [Reader::new(), full_reader()] {
        let mut scene = model.scene(reader);
        assert_box(
            scene.update().bounds().unwrap(),
            [500.0, 0.0, 0.0],
            [501.0, 4.0, 1.0],
        );
        let node = scene.node(scene.roots().next().unwrap()).unwrap();
        assert!(node.skin().is_none());
        assert_eq!(node.asset_refs().skin(), Some(0));
    }
    let instancing = json!({"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 0}}});
    model.set("nodes/0/extensions", instancing);
    assert_box(model.bounds(), [500.0, 0.0, 0.0], [502.0, 8.0, 2.0]);
    assert_eq!(model.notes(), []);
}

#[test]
fn primitives_without_joints_follow_their_own_node() {
    let mut model = bar();
    let rigid = model.add(F32, &[[0, 0, 0], [1, 1, 1], [0, 1, 0]]);
    let rigid = json!({"attributes": {"POSITION": rigid}, "targets": [{"POSITION": rigid}]});
    model.json["meshes"][0]["primitives"]
        .as_array_mut()
        .unwrap()
        .push(rigid);
    let twin = json!({"mesh": 0, "skin": 0, "translation": [900, 0, 0]});
    model.json["nodes"].as_array_mut().unwrap().push(twin);

    for (mut reader, low, high) in [(Reader::new(), -2.0, 4.0), (full_reader(), 0.0, 2.0)] {
        let document = reader.read_slice(&model.file()).unwrap();
        let (mut scene, nodes) = document.into_scene().unwrap();
        let frame = scene.update();
        for (index, x) in [(0, 500.0), (3, 900.0)] {
            let [mesh, foot, top] = [index, 1, 2].map(|index| nodes.node(index).unwrap());
            let bounds = frame.own_world_bounds(mesh).unwrap().unwrap();
            assert_box(bounds, [0.0, low, 0.0], [x + 2.0, high, 2.0]);
            let joints = Vec::from_iter(frame.node(mesh).unwrap().skin().unwrap().joints());
            assert!(
                joints
                    .iter()
                    .map(|joint| joint.node())
                    .eq([foot, top, mesh])
            );
            assert_eq!(joints[2].inverse_bind(), Affine::IDENTITY);
        }
        validate(&scene).unwrap();
    }
    // The added joint is not one that a vertex may name.
    model.set("skins/0/joints", [1]);
    assert_refused(model.file(), "skins[0].joints", "moved by joint 1");
}

#[test]
fn a_note_tells_an_instanced_skin_from_an_unreadable_one() {
    let mut both = bar();
    both.set("nodes/0/extensions/EXT_mesh_gpu_instancing", json!({}));
    let says = |model: &Model| model.notes()[0].to_string();
    assert!(
        says(&both).starts_with("nodes[0] has both instances and a skin, so it is never culled")
    );
    assert!(says(bar().compress(3)).contains("nodes[0] cannot be read, so it is never culled"));
}

#[test]
fn each_import_has_its_own_joints_even_outside_the_scene() {
    let file = bar().set("scenes", json!([{"nodes": [0]}])).file();
    let document = full_reader().read_slice(&file).unwrap();
    let (mut scene, mut importer) = (Scene::new(), Importer::new(&document));
    let copies = [(); 2].map(|()| importer.import(&mut scene, None).unwrap());
    scene
        .node_mut(copies[1].node(2).unwrap())
        .unwrap()
        .set_position([70.0, 0.0, 0.0]);
    for (copy, x) in copies.iter().zip([30.0, 70.0]) {
        assert_eq!(copy.nodes().count(), 1);
        assert_eq!(copy.detached_roots(), [copy.node(1).unwrap()]);
        let bounds = scene.update().own_world_bounds(copy.roots()[0]).unwrap();
        assert_box(bounds.unwrap(), [0.0; 3], [x, 2.0, 1.0]);
    }
    assert_eq!(scene.geometry_count(), 1);
    validate(&scene).unwrap();
}

#[test]
fn bad_skins_are_refused() {
    let attribute = |key| format!("meshes[0].primitives[0].attributes.{key}");
    for (path, value, place, cause) in [
        (
            "skins/0/joints",
            json!([1, 3]),
            "skins[0].joints[1]",
            "does not exist",
        ),
        (
            "skins/0/joints",
            json!([1]),
            "skins[0].joints",
            "moved by joint 1",
        ),
        (
            "accessors/3/count",
            json!(1),
            "skins[0].inverseBindMatrices",
            "1 for 2 joints",
        ),
        (
            "accessors/3/type",
            json!("VEC4"),
            "skins[0].inverseBindMatrices",
            "16 numbers",
        ),
        (
            "accessors/2/count",
            json!(2),
            &attribute("JOINTS_0"),
            "differ in count",
        ),
        (
            "accessors/1/normalized",
            json!(true),
            &attribute("JOINTS_0"),
            "unsigned",
        ),
        (
            "meshes/0/primitives/0/attributes/WEIGHTS_0",
            json!(null),
            &attribute("WEIGHTS_0"),
            "missing",
        ),
    ] {
        assert_refused(bar().set(path, value).file(), place, cause);
    }
}
