//! The saved form of lines, points, primitives, weights, morph targets and instances. The fixtures
//! never change.

use pleach::gltf::Document;
use pleach::{Aabb, Affine, Filter, Instances, PickHit, Ray, Scene, Triangles};

use crate::support::{load, save};

pub(crate) const FIXTURE: &str = include_str!("version-2-surfaces.gltf");
pub(crate) const MORPHS_FIXTURE: &str = include_str!("version-2-morphs.gltf");

fn pick(scene: &mut Scene, x: f32, y: f32) -> Option<PickHit> {
    let ray = Ray::new([x, y, 5.0], [0.0, 0.0, -1.0]);
    let filter = Filter::new().with_tolerance(0.1);
    scene.update().pick(&ray, &filter).unwrap()
}

#[test]
fn the_fixture_is_picked_by_its_instances_and_its_posed_lines_and_points() {
    let first = load(FIXTURE.as_bytes());
    for mut scene in [load(&save(&first)), first] {
        let hit = pick(&mut scene, 30.75, 0.75).unwrap();
        assert_eq!(
            (hit.instance, hit.primitive, hit.triangle),
            (Some(1), Some(2), Some(1))
        );
        assert_eq!(pick(&mut scene, 20.5, 0.25), None);
        // The line runs from (0, 10) to (4, 5).
        assert_eq!(pick(&mut scene, 2.0, 7.5).unwrap().segment, Some(0));
        assert_eq!(pick(&mut scene, 2.0, 10.0), None);
        assert_eq!(pick(&mut scene, 4.0, 12.0).unwrap().vertex, Some(0));
    }
}

#[test]
fn a_damaged_geometry_is_refused_with_its_place_and_cause() {
    for (from, to, geometry, cause) in [
        ("[1, 0, 1]\n", "[1, 1, 1]\n", 0, "count 3 elements of 2"),
        ("\"set\": 1", "\"set\": 2", 1, "does not exist"),
        ("[[1, 0, 0, 20, 0, 1, 0, 0, 0, 0, 1, 0]]", "[]", 0, "bounds"),
        ("0, 30, 0", "0, \"NaN\", 0", 1, "bounds"),
        (
            "[0, 0, 0, 1, 1, 0], \"set\": 0",
            "[2, 0, 0, 1, 1, 0]",
            0,
            "bounds",
        ),
        ("\"mesh\": 0", "\"mesh\": 1", 1, "no earlier geometry"),
        ("31, 1, 0],", "31, 1, 0], \"points\": {},", 1, "given twice"),
        ("[[0, 1]]", "[[0, 2]]", 2, "vertex 2 of 2"),
        ("[1, 2]", "[1, 3]", 2, "do not add up"),
        ("[1, 2]", "[1, 1, 1]", 2, "weights for 3 vertices of 2"),
        ("[1, 0.5, 0.5]", "[1, -0.5, 0.5]", 2, "vertex 1 has"),
    ] {
        assert_eq!(FIXTURE.matches(from).count(), 1, "{from}");
        let error = Document::from_slice(FIXTURE.replace(from, to).as_bytes()).unwrap_err();
        let (message, place) = (error.to_string(), format!("geometries[{geometry}]: "));
        assert!(
            message.contains(&place) && message.contains(cause),
            "{message}"
        );
    }
}

#[test]
fn geometries_with_instances_share_in_a_save_what_they_share_in_the_scene() {
    let bounds = Aabb::new([0.0; 3], [1.0; 3]);
    let triangles = Triangles::new([[0.123, 0.0, 0.0]], [[0; 3]]).unwrap();
    let shift = Affine::from_rows([[1.0, 0.0, 0.0, 0.456], [0.0; 4], [0.0; 4]]);
    let instances = Instances::new(bounds, [shift]).unwrap();
    let mut scene = Scene::new();
    for _ in 0..3 {
        let id = scene.add_geometry(bounds).unwrap();
        scene
            .set_geometry_triangles(id, Some(triangles.clone()))
            .unwrap();
        scene
            .set_geometry_instances(id, Some(instances.clone()))
            .unwrap();
    }
    let text = String::from_utf8(save(&load(&save(&scene)))).unwrap();
    assert_eq!(
        ["0.123", "0.456"].map(|number| text.matches(number).count()),
        [1, 1]
    );
}

#[test]
fn the_fixture_of_morphs_is_picked_in_its_shape_and_needs_version_2_without_weights_too() {
    let first = load(MORPHS_FIXTURE.as_bytes());
    for mut scene in [load(&save(&first)), first] {
        assert_eq!(pick(&mut scene, 5.1, 1.5).unwrap().triangle, Some(0));
        assert_eq!(pick(&mut scene, 0.2, 0.2), None);
        scene.despawn(scene.find("flag").unwrap()).unwrap();
        assert!(
            String::from_utf8(save(&scene))
                .unwrap()
                .contains("\"version\":2,")
        );
    }
}

#[test]
fn damaged_morph_targets_are_refused_with_their_cause() {
    for (from, to, cause) in [
        ("[1, 1, 2]", "[1, 1, 1]", "do not add up"),
        ("[1, 1, 2]", "[1, 1, 2, 0]", "offsets for 4 vertices of 3"),
        ("[0, 0, 0, 2]", "[0, 0, 0, 3]", "morph target 3"),
        ("[0, 0, 0, 2]", "[0, 0, 2, 0]", "morph target 0"),
        ("[0, 2, 0]", "[0, \"NaN\", 0]", "morph target 2"),
    ] {
        assert_eq!(MORPHS_FIXTURE.matches(from).count(), 1, "{from}");
        let error = Document::from_slice(MORPHS_FIXTURE.replace(from, to).as_bytes()).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
