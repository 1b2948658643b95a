//! Skins, morph targets and clips put each vertex on its pixel.

use pleach::{Affine, Quat, Transform};
use pleach_viewer::Casting;
use serde_json::json;

use crate::model::{Cover, Model, Ruler, named, pixel_at};
use crate::picking::middle_of;
use crate::yard::renderer;

/// A square whose bottom follows the joint "hip", and whose top is half that and half "neck". A clip
/// lifts the neck by 4 in a second.
fn skinned_square() -> Model {
    let mut model = Model::new();
    let mut square = model.square();
    // The weights are in two sets, and sum to a half.
    let (all, half, none) = ([0.5, 0.0, 0.0, 0.0], [0.0, 0.0, 0.25, 0.0], [0.0; 4]);
    let attributes = &mut square["attributes"];
    attributes["JOINTS_0"] = model.shorts(&[[0; 4]; 4]).into();
    attributes["WEIGHTS_0"] = model.floats(&[all, all, half, half]).into();
    attributes["JOINTS_1"] = model.shorts(&[[0, 0, 1, 0]; 4]).into();
    attributes["WEIGHTS_1"] = model.floats(&[none, none, half, half]).into();
    // The skinned node's own transform must not count.
    model.show(
        square,
        json!({"name": "skin", "skin": 0, "translation": [-5, 0, 0]}),
    );

    let neck = model.add("nodes", json!({"name": "neck", "translation": [0, 1, 0]}));
    let hip = model.add(
        "nodes",
        json!({"name": "hip", "translation": [2, 0, 0], "children": [neck]}),
    );
    let down = Transform::new([0.0, -1.0, 0.0], Quat::IDENTITY, [1.0; 3]).to_matrix();
    let binds = model.floats(&[Affine::IDENTITY.to_cols_array(), down.to_cols_array()]);
    model.add(
        "skins",
        json!({"joints": [hip, neck], "inverseBindMatrices": binds}),
    );
    model.animate(neck, "translation", &[[0.0, 1.0, 0.0], [0.0, 5.0, 0.0]]);
    model
}

/// Gives mesh 0 a target that moves its right edge out by 2, and a sparse one that lowers its bottom by 4.
fn add_targets(model: &mut Model) {
    let (out, still) = ([2.0, 0.0, 0.0], [0.0; 3]);
    let wider = model.floats(&[still, out, out, still]);
    let sparse = json!({"count": 2,
        "indices": {"bufferView": model.view(&[0, 1]), "componentType": 5121},
        "values": {"bufferView": model.view(bytemuck::cast_slice(&[[0.0_f32, -4.0, 0.0]; 2]))}});
    let lower = json!({"componentType": 5126, "type": "VEC3", "count": 4, "sparse": sparse,
        "min": [0, -4, 0], "max": [0, 0, 0]});
    let lower = model.add("accessors", lower);
    model.json["meshes"][0]["primitives"][0]["targets"] =
        json!([{"POSITION": wider}, {"POSITION": lower}]);
}

#[test]
fn a_skinned_vertex_follows_its_joints_as_the_clip_plays() {
    let (mut viewer, mut ruler) = (skinned_square().open(), Ruler::new());
    // The last step goes round the loop.
    for (step, top) in [(0.0, 10), (0.25, 15), (0.5, 25), (0.75, 20)] {
        viewer.stage.advance(step).unwrap();
        assert_eq!(
            ruler.cover(&mut viewer, "skin"),
            Cover::rectangle([10, 30], [-10, top])
        );
    }
}

#[test]
fn a_morphed_vertex_follows_its_weights() {
    let mut model = Model::new();
    let square = model.square();
    let node = model.show(square, json!({"name": "face", "translation": [-3, 0, 0]}));
    add_targets(&mut model);
    model.animate(node, "weights", &[[0.0], [1.0], [1.0], [0.0]]);

    let (mut viewer, mut ruler) = (model.open(), Ruler::new());
    assert_eq!(
        ruler.cover(&mut viewer, "face"),
        Cover::rectangle([-40, -20], [-50, 10])
    );
    viewer.stage.advance(0.75).unwrap();
    assert_eq!(
        ruler.cover(&mut viewer, "face"),
        Cover::rectangle([-40, -5], [-20, 10])
    );

    // A target without a weight counts as zero.
    let face = named(&viewer, "face")[0];
    viewer
        .stage
        .scene
        .node_mut(face)
        .unwrap()
        .set_morph_weights(&[0.5]);
    assert_eq!(
        ruler.cover(&mut viewer, "face"),
        Cover::rectangle([-40, -10], [-10, 10])
    );
}

#[test]
fn a_vertex_is_morphed_before_it_is_skinned_and_a_joint_can_mirror_it() {
    let mut model = skinned_square();
    add_targets(&mut model);
    model.json["nodes"][0]["weights"] = json!([1, 0]);
    model.json["nodes"][2]["scale"] = json!([-2, 1, 1]);
    // From -1 to 3, doubled and mirrored about the hip at 2.
    let cover = Ruler::new().cover(&mut model.open(), "skin");
    assert_eq!(cover, Cover::rectangle([-40, 40], [-10, 10]));
}

#[test]
fn a_primitive_without_joints_follows_its_skinned_node() {
    let mut model = skinned_square();
    let rigid = model.square();
    model.json["meshes"][0]["primitives"]
        .as_array_mut()
        .unwrap()
        .push(rigid);
    let cover = Ruler::new().cover(&mut model.open(), "skin").unwrap();
    assert_eq!((cover.left, cover.right, cover.pixels), (-60, 30, 800));
}

#[test]
fn a_pick_finds_the_posed_mesh_and_not_its_box() {
    let mut model = skinned_square();
    // The top leans right by 2 at half time.
    model.animate(1, "translation", &[[0.0, 1.0, 0.0], [8.0, 1.0, 0.0]]);
    let mut viewer = model.open_with(Casting {
        animation: Some(1),
        copies: None,
    });
    viewer.stage.advance(0.5).unwrap();
    let skin = named(&viewer, "skin")[0];
    let ids = viewer.ids(&mut renderer()).unwrap();
    for (point, is_hit) in [
        ([4.5, 0.85], true),
        ([1.5, 0.85], false),
        ([1.5, -0.85], true),
    ] {
        let pixel = pixel_at(point);
        let pick = viewer.pick(middle_of(pixel, ids.size)).unwrap();
        assert_eq!(
            pick.map(|pick| pick.node),
            is_hit.then_some(skin),
            "{point:?}"
        );
        assert_eq!(
            ids.pixels[pixel].slot(),
            is_hit.then_some(skin.gpu_slot()),
            "{point:?}"
        );
    }
}

#[test]
fn a_crowd_is_one_call_in_which_each_copy_has_its_own_pose() {
    let mut model = skinned_square();
    add_targets(&mut model);
    let mut viewer = model.open_with(Casting {
        copies: Some(3),
        animation: None,
    });
    // In a row, with the ground out of the way.
    let (ground, copies) = (named(&viewer, "ground")[0], named(&viewer, "skin"));
    let scene = &mut viewer.stage.scene;
    scene.despawn(ground).unwrap();
    for (&copy, (x, weight)) in copies.iter().zip([(-8.0, 0.0), (-4.0, 0.5), (1.0, 1.0)]) {
        let top = scene.node(copy).unwrap().parent().unwrap();
        scene.node_mut(top).unwrap().set_position([x, 0.0, 0.0]);
        scene
            .node_mut(copy)
            .unwrap()
            .set_morph_weights(&[weight, 0.0]);
    }

    // Their phases are 0, 0.618 and 0.236, and the top rises by 20 pixels in all.
    let mut ruler = Ruler::new();
    let covers: Vec<_> = copies
        .iter()
        .map(|&copy| ruler.cover_of(&mut viewer, copy))
        .collect();
    let expected = [([-70, -50], 10), ([-30, 0], 22), ([20, 60], 15)];
    assert_eq!(
        covers,
        expected.map(|(across, top)| Cover::rectangle(across, [-10, top]))
    );
    assert_eq!((viewer.tally().calls, viewer.tally().triangles), (1, 6));
}

#[test]
fn the_next_clip_fades_in() {
    let mut model = skinned_square();
    model.animate(2, "translation", &[[-4.0, 0.0, 0.0]; 2]);
    let (mut viewer, mut ruler) = (model.open(), Ruler::new());
    viewer.stage.next_clip().unwrap();
    // Half of the fade, and then the rest.
    for left in [-20, -50] {
        viewer.stage.advance(0.15).unwrap();
        assert_eq!(ruler.cover(&mut viewer, "skin").unwrap().left, left);
    }
}
