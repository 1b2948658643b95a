//! Real models beside what other software makes of them.
//!
//! `PLEACH_GLTF_CORPUS` names a folder with the models and their `expected.json`, and
//! `PLEACH_CAD_CORPUS` a second one, of buildings and maps.

use std::path::PathBuf;
use std::{env, fs};

use pleach::gltf::{Importer, Note, Reader};
use pleach::{Aabb, Influence, Joint, NodeId, Scene, Vec3};
use serde_json::Value;

use crate::files::order;
use crate::model::full_reader;

/// Of a matrix column's length, or of a box's diagonal.
const TOLERANCE: f64 = 1e-5;

#[test]
#[ignore = "needs PLEACH_GLTF_CORPUS"]
fn real_models_match_other_software() {
    check_corpus(&Corpus {
        variable: "PLEACH_GLTF_CORPUS",
        models: 38,
        undeformed: 22,
        // Some vertices of the first have weights that sum to 1.75. Those of the second, which are
        // compressed, do not all sum to 1 either.
        faulty: &["RobotExpressive", "LittlestTokyo"],
        rough: &[],
    });
}

#[test]
#[ignore = "needs PLEACH_CAD_CORPUS"]
fn buildings_and_maps_match_other_software() {
    check_corpus(&Corpus {
        variable: "PLEACH_CAD_CORPUS",
        models: 7,
        undeformed: 6,
        faulty: &["ThorSerpent"],
        // The first lies where the step of an f32 is half a metre. The second's instances have
        // rotations that are slightly too long, which three.js does not normalise.
        rough: &[("B3dmUpgraded-ECEF", 2e-3), ("GpuInstancesMetadata", 1e-4)],
    });
}

#[test]
#[ignore = "needs PLEACH_GLTF_CORPUS"]
fn real_compressed_models_give_the_triangles_of_other_software() {
    assert_eq!(check_compressed("PLEACH_GLTF_CORPUS"), 5);
}

#[test]
#[ignore = "needs PLEACH_CAD_CORPUS"]
fn compressed_buildings_and_maps_give_the_triangles_of_other_software() {
    assert_eq!(check_compressed("PLEACH_CAD_CORPUS"), 1);
}

/// Returns how many compressed models there were.
fn check_compressed(variable: &str) -> usize {
    let folder = PathBuf::from(env::var_os(variable).expect(variable));
    let expected: Value =
        serde_json::from_slice(&fs::read(folder.join("expected.json")).unwrap()).unwrap();
    let mut compressed = 0;
    for (name, model) in expected["models"].as_object().unwrap() {
        let path = folder.join(name);
        let plain = Reader::new().open(&path).unwrap();
        if !plain
            .required_extensions()
            .any(|name| name.ends_with("_compression"))
        {
            continue;
        }
        compressed += 1;
        let document = full_reader().open(&path).unwrap();
        let is_loss = |note: &Note| {
            !matches!(
                note,
                Note::Tolerated { .. } | Note::UnnormalizedWeights { .. }
            )
        };
        assert!(
            !document.notes().iter().any(is_loss),
            "{name}: {:?}",
            document.notes()
        );
        let (mut scene, imported) = document.into_scene().unwrap();
        scene.update();
        let points = imported
            .nodes()
            .flat_map(|(_, node)| drawn_corners(&scene, node));
        let found = points
            .map(|point| Aabb::new(point, point))
            .reduce(Aabb::union);
        let (found, wanted) = (
            Corners::from(found.unwrap()),
            Corners::of(&model["vertex_bounds"]),
        );
        assert!(
            found.holds(&wanted, TOLERANCE) && wanted.holds(&found, TOLERANCE),
            "{name}: {found:?}, not {wanted:?}"
        );
    }
    compressed
}

/// The corners of a node's triangles in the world, in the pose of its skin if it has one.
fn drawn_corners(scene: &Scene, node: NodeId) -> Vec<Vec3> {
    let node = scene.node(node).unwrap();
    let Some(geometry) = node.geometry() else {
        return Vec::new();
    };
    let triangles = scene.geometry_triangles(geometry).unwrap().unwrap();
    let palette = node.skin().map(|skin| {
        let posed =
            |joint: Joint| scene.node(joint.node()).unwrap().world_matrix() * joint.inverse_bind();
        Vec::from_iter(skin.joints().map(posed))
    });
    let world = node.world_matrix();
    let place = |&vertex: &u32| {
        let stored = Vec3::from(triangles.vertices()[vertex as usize]);
        let Some(palette) = &palette else {
            return world.transform_point(stored);
        };
        let influences = triangles
            .vertex_weights()
            .unwrap()
            .influences(vertex as usize)
            .unwrap()
            .iter();
        let moved = |by: &Influence| palette[by.joint as usize].transform_point(stored) * by.weight;
        influences.map(moved).sum()
    };
    triangles
        .indices()
        .as_flattened()
        .iter()
        .map(place)
        .collect()
}

struct Corpus {
    /// The environment variable that names its folder.
    variable: &'static str,
    models: usize,
    /// How many of the models have exact bounds to compare.
    undeformed: usize,
    /// The folders of the models that break the specification. No other may get a note that says
    /// so.
    faulty: &'static [&'static str],
    /// The folders of the models whose bounds have another [`TOLERANCE`], and that tolerance.
    rough: &'static [(&'static str, f64)],
}

/// A quarter of the least default limit on memory, to show that real files stay far below it.
const MAX_MEMORY: usize = (128 << 20) / 4;

fn check_corpus(corpus: &Corpus) {
    for (joint_bounds, triangles) in [(false, false), (false, true), (true, false), (true, true)] {
        let mut reader = Reader::new()
            .with_max_memory(MAX_MEMORY)
            .with_joint_bounds(joint_bounds)
            .with_triangles(triangles);
        println!("{reader:?}");
        check_all(corpus, &mut reader);
    }
}

fn check_all(corpus: &Corpus, reader: &mut Reader<'_>) {
    let folder = PathBuf::from(env::var_os(corpus.variable).expect(corpus.variable));
    let expected: Value =
        serde_json::from_slice(&fs::read(folder.join("expected.json")).unwrap()).unwrap();
    let models = expected["models"].as_object().unwrap();

    let mut misses = Vec::new();
    let (mut worst_matrix, mut worst_bounds, mut undeformed) = (0.0_f64, 0.0_f64, 0);
    for (name, model) in models {
        let document = reader
            .open(folder.join(name))
            .unwrap_or_else(|error| panic!("{name}: {error}"));
        let is_fault = |note: &Note| {
            matches!(
                note,
                Note::Tolerated { .. }
                    | Note::UnnormalizedRotation { .. }
                    | Note::UnnormalizedWeights { .. }
                    | Note::DroppedElements { .. }
            )
        };
        let is_faulty = corpus.faulty.iter().any(|folder| name.starts_with(folder));
        if !is_faulty && document.notes().iter().any(is_fault) {
            misses.push(format!("{name}: its notes are {:?}", document.notes()));
        }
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
            imported.nodes().count(),
            model["nodes"].as_object().unwrap().len(),
            "{name}"
        );

        let frame = scene.update();
        let hidden = imported
            .nodes()
            .filter(|&(_, id)| !frame.node(id).unwrap().is_visible_in_tree());
        assert_eq!(
            Value::from_iter(hidden.map(|(index, _)| index)),
            model["hidden"],
            "{name}"
        );
        let (found, vertices) = (
            frame.bounds().unwrap(),
            Corners::of(&model["vertex_bounds"]),
        );
        let found = Corners::from(found);
        let rough = corpus
            .rough
            .iter()
            .find(|(folder, _)| name.starts_with(folder));
        let bounds_tolerance = rough.map_or(TOLERANCE, |&(_, tolerance)| tolerance);
        if !found.holds(&vertices, bounds_tolerance) {
            misses.push(format!("{name}: {found:?} does not hold {vertices:?}"));
        }
        if model["deformed"] == true {
            let ratio = found.diagonal() / vertices.diagonal();
            println!(
                "  {ratio:.3} times the vertices' diagonal, {} notes: {name}",
                document.notes().len()
            );
        }
        let mut compare =
            |what: String, found: &[f32], wanted: &[f64], scale: f64, tolerance: f64| {
                let distance = length(found.iter().zip(wanted).map(|(&a, b)| f64::from(a) - b));
                let error = if distance == 0.0 {
                    0.0
                } else {
                    distance / scale
                };
                if error.is_nan() || error > tolerance {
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
                worst_matrix = worst_matrix.max(compare(
                    format!("node {index}"),
                    found,
                    wanted,
                    scale,
                    TOLERANCE,
                ));
            }
        }
        if model["static_bounds"].is_object() {
            let wanted = Corners::of(&model["static_bounds"]);
            let (Corners { min, max }, diagonal) = (wanted, wanted.diagonal());
            let found = frame.bounds().unwrap();
            for (found, wanted) in [(found.min, min), (found.max, max)] {
                worst_bounds = worst_bounds.max(compare(
                    "bounds".into(),
                    found.as_slice(),
                    &wanted,
                    diagonal,
                    bounds_tolerance,
                ));
            }
            undeformed += 1;
        }
    }
    println!("worst errors: {worst_matrix:.1e} in a matrix, {worst_bounds:.1e} in bounds");
    assert!(misses.is_empty(), "{}", misses.join("\n"));
    assert_eq!(
        (models.len(), undeformed),
        (corpus.models, corpus.undeformed)
    );
}

#[derive(Clone, Copy, Debug)]
struct Corners {
    min: [f64; 3],
    max: [f64; 3],
}

impl From<Aabb> for Corners {
    fn from(bounds: Aabb) -> Self {
        let [min, max] =
            [bounds.min, bounds.max].map(|corner| <[f32; 3]>::from(corner).map(f64::from));
        Self { min, max }
    }
}

impl Corners {
    fn of(bounds: &Value) -> Self {
        let [min, max] = ["min", "max"].map(|corner| numbers(&bounds[corner]));
        Self { min, max }
    }

    fn diagonal(&self) -> f64 {
        length((0..3).map(|axis| self.max[axis] - self.min[axis]))
    }

    fn holds(&self, inner: &Self, tolerance: f64) -> bool {
        let slack = tolerance * inner.diagonal();
        (0..3).all(|i| self.min[i] - slack <= inner.min[i] && inner.max[i] <= self.max[i] + slack)
    }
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
