//! A save has the earliest version of the format that has all its keys, so an earlier release drops nothing in silence.

use pleach::{
    Aabb, Affine, Error, FeatureIds, Influence, Instances, Lines, Points, Scene, Triangles,
    VertexWeights,
};
use serde_json::Value;

use crate::format;
use crate::support::{load, one_node, save};

const CORNERS: [[f32; 3]; 3] = [[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];

fn extension(file: &[u8]) -> Value {
    serde_json::from_slice::<Value>(file).unwrap()["extensions"]["PLEACH_scene"].take()
}

fn version(scene: &Scene) -> u64 {
    extension(&save(scene))["version"].as_u64().unwrap()
}

#[test]
fn each_part_of_a_geometry_beyond_bare_triangles_needs_version_2() -> Result<(), Error> {
    let bounds = Aabb::new([0.0; 3], [1.0; 3]);
    let bare = Triangles::new(CORNERS, [[0, 1, 2]])?;
    let mut scene = Scene::new();
    let id = scene.add_geometry(bounds)?;
    let weights = VertexWeights::new([[Influence::new(0, 1.0)]; 3])?;
    for triangles in [
        bare.clone().with_primitives([0, 1])?,
        bare.clone().with_vertex_weights(weights)?,
        bare.clone().with_feature_ids([FeatureIds::new([7])])?,
    ] {
        scene.set_geometry_triangles(id, Some(triangles))?;
        assert_eq!(version(&scene), 2);
    }
    scene.set_geometry_triangles(id, Some(bare))?;
    assert_eq!(version(&scene), 1);

    let plain = scene.snapshot();
    scene.set_geometry_lines(id, Some(Lines::new(CORNERS, [[0, 1]])?))?;
    assert_eq!(version(&scene), 2);
    scene.restore(&plain)?;
    scene.set_geometry_points(id, Some(Points::new(CORNERS)))?;
    assert_eq!(version(&scene), 2);
    scene.restore(&plain)?;
    scene.set_geometry_instances(id, Some(Instances::new(bounds, [Affine::IDENTITY])?))?;
    assert_eq!(version(&scene), 2);
    Ok(())
}

#[test]
fn a_large_world_needs_version_2_only_if_nothing_else_shows_it() -> Result<(), Error> {
    let (mut scene, _) = one_node();
    scene.set_origin([1.0; 3])?;
    assert_eq!(version(&scene), 1);
    scene.set_origin([0.0; 3])?;
    assert_eq!(version(&scene), 2);
    Ok(())
}

#[test]
fn a_save_of_version_1_is_saved_again_as_that() {
    assert_eq!(version(&load(format::FIXTURE.as_bytes())), 1);
}
