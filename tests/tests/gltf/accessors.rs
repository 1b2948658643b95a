//! Triangles, from every kind of accessor.

use pleach::gltf::{Note, Reader};
use serde_json::json;

use crate::model::{F32, I8, I16, Model, U8, U16, U32, assert_box, full_reader, notes_of};

fn triangles(model: &Model) -> Option<Vec<[[f32; 3]; 3]>> {
    let scene = model.scene(full_reader());
    let all = scene
        .geometry_triangles(scene.geometries().next().unwrap())
        .unwrap()?;
    let points = |corners: &[u32; 3]| corners.map(|corner| all.vertices()[corner as usize]);
    Some(all.indices().iter().map(points).collect())
}

/// Vertex `i` is at x = `i`.
pub(crate) fn row(count: i32) -> Model {
    Model::of(F32, &Vec::from_iter((0..count).map(|x| [x, 0, 0])))
}

pub(crate) fn xs(model: &Model) -> Vec<[i32; 3]> {
    let all = triangles(model).unwrap().into_iter();
    all.map(|triangle| triangle.map(|[x, ..]| x as i32))
        .collect()
}

#[test]
fn triangles_are_read_only_on_request() {
    let scene = row(3).scene(Reader::new());
    assert_eq!(
        scene.geometry_triangles(scene.geometries().next().unwrap()),
        Ok(None)
    );
    assert_eq!(xs(&row(3)), [[0, 1, 2]]);
}

#[test]
fn lists_strips_and_fans_keep_their_winding_and_lines_have_no_triangles() {
    let mut model = row(5);
    assert_eq!(xs(&model), [[0, 1, 2]]);
    assert_eq!(
        xs(model.set_primitive("mode", 5)),
        [[0, 1, 2], [1, 3, 2], [2, 3, 4]]
    );
    assert_eq!(
        xs(model.set_primitive("mode", 6)),
        [[1, 2, 0], [2, 3, 0], [3, 4, 0]]
    );
    for mode in 0..4 {
        assert_eq!(triangles(model.set_primitive("mode", mode)), None);
        assert_box(model.bounds(), [0.0; 3], [4.0, 0.0, 0.0]);
    }
    assert_eq!(triangles(row(2).set_primitive("mode", 6)), None);
}

#[test]
fn primitives_may_index_shared_vertices_at_any_width() {
    for code in [U8, U16, U32] {
        let mut model = row(200);
        let primitives = [[[199], [0], [7]], [[7], [8], [150]]].map(
            |indices| json!({"attributes": {"POSITION": 0}, "indices": model.add(code, &indices)}),
        );
        model.set("meshes/0/primitives", json!(primitives));
        assert_eq!(xs(&model), [[199, 0, 7], [7, 8, 150]]);
    }
}

#[test]
fn quantised_positions_are_divided_only_if_normalised() {
    for (code, least, most, low) in [
        (I8, -128, 127, -1.0),
        (U8, 0, 255, 0.0),
        (I16, -32768, 32767, -1.0),
        (U16, 0, 65535, 0.0),
    ] {
        let mut model = Model::of(code, &[[least, 0, most]; 3]);
        assert_eq!(
            triangles(&model).unwrap(),
            [[[least as f32, 0.0, most as f32]; 3]]
        );
        model.set("accessors/0/normalized", true);
        assert_eq!(triangles(&model).unwrap(), [[[low, 0.0, 1.0]; 3]]);
        assert_box(model.bounds(), [low, 0.0, 1.0], [low, 0.0, 1.0]);
    }
}

#[test]
fn interleaved_elements_need_no_padding_after_the_last() {
    let mut model = row(6);
    model
        .set("bufferViews/0/byteStride", 24)
        .set("accessors/0/byteOffset", 12)
        .set("accessors/0/count", 3);
    assert_eq!(xs(&model), [[1, 3, 5]]);
}

#[test]
fn sparse_values_replace_stored_ones_or_zeros() {
    let mut model = row(3);
    let (indices, values) = (
        model.add(U16, &[[9], [0], [2]]),
        model.add(F32, &[[2, 0, 0], [1, 0, 0]]),
    );
    model.set(
        "accessors/0/sparse",
        json!({
            "count": 2, "values": {"bufferView": values},
            "indices": {"bufferView": indices, "byteOffset": 2, "componentType": U16},
        }),
    );
    assert_eq!(xs(&model), [[2, 1, 1]]);
    assert_eq!(xs(model.set("accessors/0/bufferView", ())), [[2, 0, 1]]);
}

#[test]
fn a_box_grows_to_hold_triangles_beyond_the_declared_limits() {
    let mut model = Model::triangle();
    model.set("accessors/0/max", json!([0.5, 0.99, 2]));
    assert_box(model.bounds(), [0.0; 3], [1.0, 1.0, 2.0]);
}

#[test]
fn a_compressed_mesh_keeps_its_box_and_gets_a_note() {
    let mut models = [(); 3].map(|()| Model::triangle());
    models[0].compress(0);
    models[1].compress(0).set(
        "bufferViews/0/extensions",
        json!({"KHR_meshopt_compression": {}}),
    );
    models[2]
        .set_primitive("extensions/KHR_draco_mesh_compression", json!({}))
        .set("accessors/0/bufferView", ());
    for model in models {
        assert_eq!(triangles(&model), None);
        assert_box(model.bounds(), [0.0; 3], [1.0; 3]);
        assert!(matches!(
            model.notes()[..],
            [Note::NoTriangles { mesh: 0, .. }]
        ));
        assert_eq!(
            notes_of(&Reader::new().read_slice(&model.file()).unwrap()),
            []
        );
    }
}
