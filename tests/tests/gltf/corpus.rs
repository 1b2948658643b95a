//! Real models beside what other software makes of them.
//!
//! `PLEACH_GLTF_CORPUS` names a folder with the models and their `expected.json`.

use std::path::PathBuf;
use std::{env, fs};

use pleach::Scene;
use pleach::gltf::{Deformed, Document, Importer};
use serde_json::Value;

use crate::files::order;

/// Of a matrix column's length, or of a box's diagonal.
const TOLERANCE: f64 = 1e-5;

#[test]
#[ignore = "needs PLEACH_GLTF_CORPUS"]
fn real_models_match_other_software() {
    let folder = PathBuf::from(env::var_os("PLEACH_GLTF_CORPUS").expect("PLEACH_GLTF_CORPUS"));
    let expected: Value =
        serde_json::from_slice(&fs::read(folder.join("expected.json")).unwrap()).unwrap();
    let models = expected["models"].as_object().unwrap();

    let mut misses = Vec::new();
    let (mut worst_matrix, mut worst_bounds, mut undeformed) = (0.0_f64, 0.0_f64, 0);
    for (name, model) in models {
        let document =
            Document::open(folder.join(name)).unwrap_or_else(|error| panic!("{name}: {error}"));
        let mut scene = Scene::new();
        let imported = Importer::new(&document).import(&mut scene, None).unwrap();
        assert_eq!(
            Value::from(document.default_scene()),
            model["scene"],
            "{name}"
        );
        assert_eq!(
            Value::from(order(&scene, &imported)),
            model["order"],
            "{name}"
        );
        assert_eq!(
            scene.len(),
            model["nodes"].as_object().unwrap().len(),
            "{name}"
        );
        assert_eq!(
            imported.deformed() != Deformed::default(),
            model["deformed"],
            "{name}"
        );

        let frame = scene.update();
        let mut compare = |what: String, found: &[f32], wanted: &[f64], scale: f64| {
            let distance = length(found.iter().zip(wanted).map(|(&a, b)| f64::from(a) - b));
            let error = if distance == 0.0 {
                0.0
            } else {
                distance / scale
            };
            if error.is_nan() || error > TOLERANCE {
                misses.push(format!(
                    "{name}, {what}: {found:?}, not {wanted:?} ({error:e})"
                ));
            }
            error
        };
        for (index, id) in imported.nodes() {
            let found = frame.node(id).unwrap().world_matrix().to_cols_array();
            let wanted = numbers::<16>(&model["nodes"][index.to_string()]);
            for (found, wanted) in found.chunks(4).zip(wanted.chunks(4)) {
                let scale = length(wanted.iter().copied());
                worst_matrix =
                    worst_matrix.max(compare(format!("node {index}"), found, wanted, scale));
            }
        }
        if let Some(wanted) = model["static_bounds"].as_object() {
            let [min, max] = ["min", "max"].map(|corner| numbers::<3>(&wanted[corner]));
            let diagonal = length(min.iter().zip(max).map(|(min, max)| max - min));
            let found = frame.bounds().unwrap();
            for (found, wanted) in [(found.min, min), (found.max, max)] {
                worst_bounds = worst_bounds.max(compare(
                    "bounds".into(),
                    found.as_slice(),
                    &wanted,
                    diagonal,
                ));
            }
            undeformed += 1;
        }
    }
    println!("worst errors: {worst_matrix:.1e} in a matrix, {worst_bounds:.1e} in bounds");
    assert!(misses.is_empty(), "{}", misses.join("\n"));
    assert_eq!((models.len(), undeformed), (38, 22));
}

fn numbers<const N: usize>(array: &Value) -> [f64; N] {
    std::array::from_fn(|index| array[index].as_f64().unwrap())
}

fn length(vector: impl Iterator<Item = f64>) -> f64 {
    vector
        .map(|component| component * component)
        .sum::<f64>()
        .sqrt()
}
