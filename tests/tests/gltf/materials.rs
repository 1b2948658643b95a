//! Each primitive's material.

use pleach::gltf::{Document, Note};
use pleach::{Filter, Ray};
use serde_json::json;

use crate::model::{Model, full_reader};

#[test]
fn materials_are_listed_in_the_order_that_hits_count_primitives_in() {
    let mut model = Model::flat();
    let primitives = json!([
        {"attributes": {}, "material": 0},
        {"attributes": {"POSITION": 0}, "mode": 0},
        {"attributes": {"POSITION": 0}, "material": 2},
    ]);
    model
        .set("meshes", json!([{}, {"primitives": primitives}]))
        .set("nodes/0/mesh", 1)
        .set("materials", json!([{}, {}, {}]));
    let document = full_reader().read_slice(&model.file()).unwrap();
    assert_eq!(
        [0, 1, 2, usize::MAX].map(|mesh| document.primitive_materials(mesh)),
        [Some(&[][..]), Some(&[Some(0), None, Some(2)]), None, None]
    );
    let ray = Ray::new([0.2, 0.2, 5.0], [0.0, 0.0, -1.0]);
    let hit = model
        .scene(full_reader())
        .update()
        .pick(&ray, &Filter::new());
    assert_eq!(hit.unwrap().unwrap().primitive, Some(2));
}

#[test]
fn a_faulty_material_refuses_no_file() {
    for (material, materials, notes) in [
        (json!(1), json!([{}]), 1),
        (json!(0), json!({"steel": {}}), 1),
        (json!(-1), json!([{}]), 0),
        (json!("steel"), json!([{}]), 0),
        (json!([0, {}]), json!(7), 0),
    ] {
        let mut model = Model::flat();
        model
            .set_primitive("material", material)
            .set("materials", materials);
        let document = Document::from_slice(&model.file()).unwrap();
        assert_eq!(document.primitive_materials(0), Some(&[None][..]));
        let is_tolerated = |note: &&Note| matches!(note, Note::Tolerated { .. });
        assert_eq!(document.notes().iter().filter(is_tolerated).count(), notes);
    }
}
