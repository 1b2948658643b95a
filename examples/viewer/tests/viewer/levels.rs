//! A far node is drawn by a coarser level.

use pleach::{Aabb, Level, Scene};
use pleach_viewer::{Culling, Stage};
use serde_json::json;

use crate::model::{Cover, Model, Ruler, facing};

const CELLS: u16 = 100;
const TRIANGLES: usize = 2 * CELLS as usize * CELLS as usize;

/// The nodes "near" and "far" share a square of many triangles, which is 6 wide.
fn fine_squares() -> Model {
    let mut model = Model::new();
    let along = |step: u16| f32::from(step) * 6.0 / f32::from(CELLS) - 3.0;
    let row = CELLS + 1;
    let positions: Vec<_> = (0..row * row)
        .map(|i| [along(i % row), along(i / row), 0.0])
        .collect();
    let firsts = (0..CELLS * CELLS).map(|cell| cell / CELLS * row + cell % CELLS);
    let corners =
        firsts.flat_map(|first| [0, 1, row + 1, 0, row + 1, row].map(|step| [first + step]));
    let primitive = json!({"attributes": {"POSITION": model.floats(&positions)},
        "indices": model.shorts(&corners.collect::<Vec<_>>())});
    model.show(
        primitive,
        json!({"name": "near", "translation": [-4, 0, 0]}),
    );
    model.add(
        "nodes",
        json!({"name": "far", "mesh": 0, "translation": [40, 0, -300]}),
    );
    model
}

#[test]
fn a_far_copy_has_fewer_triangles_and_its_outline_to_within_a_cell() {
    let (mut viewer, mut ruler) = (fine_squares().open(), Ruler::new());
    assert_eq!(
        ruler.cover(&mut viewer, "near"),
        Cover::rectangle([-70, -10], [-30, 30])
    );
    let (coarse, tally) = (ruler.cover(&mut viewer, "far"), viewer.tally());
    assert_eq!(tally.calls, 2);
    assert!(
        (100..TRIANGLES / 20).contains(&(tally.triangles - TRIANGLES)),
        "{tally:?}"
    );

    viewer.culling = Culling::Off;
    assert_eq!(
        (ruler.cover(&mut viewer, "far"), viewer.tally()),
        (coarse, tally)
    );

    viewer.level_bias = 100.0;
    assert!(coarse.is_some() && ruler.cover(&mut viewer, "far").is_some());
    assert_eq!(
        (viewer.tally().calls, viewer.tally().triangles),
        (1, 2 * TRIANGLES)
    );

    // The coarsest level from near by, where a cell is 3.5 pixels.
    viewer.level_bias = 0.01;
    let Cover {
        left,
        right,
        bottom,
        top,
        pixels,
    } = ruler.cover(&mut viewer, "near").unwrap();
    assert_eq!(viewer.tally().triangles, 2 * (tally.triangles - TRIANGLES));
    let losses = [left + 70, -10 - right, bottom + 30, 30 - top];
    assert!(
        losses.iter().all(|loss| (0..=4).contains(loss)),
        "{losses:?}"
    );
    assert_eq!(pixels, (right - left) * (top - bottom), "it has holes");
}

#[test]
fn a_file_s_own_levels_take_turns() {
    let mut model = Model::new();
    let square = model.square();
    let finest = json!({"name": "fine", "extensions": {"MSFT_lod": {"ids": [1]}},
        "extras": {"MSFT_screencoverage": [0.1, 0.04]}});
    model.show(square, finest);
    model.add("nodes", json!({"name": "coarse", "mesh": 0}));
    model.add("scenes", json!({"nodes": [0]}));

    // At first the sphere is 0.177 of the picture's height.
    let (mut viewer, mut ruler) = (model.open(), Ruler::new());
    let start = viewer.camera.distance;
    for (times, expected) in [
        (1.0, [true, false]),
        (3.0, [false, true]),
        (6.0, [false, false]),
    ] {
        viewer.camera.distance = start * times;
        let shown = ["fine", "coarse"].map(|name| ruler.cover(&mut viewer, name).is_some());
        assert_eq!(shown, expected, "{times} times as far");
    }
}

#[test]
fn a_box_is_that_of_its_level() {
    let mut scene = Scene::new();
    let [wide, narrow] = [4.0, 1.0].map(|x| {
        scene
            .add_geometry(Aabb::new([-x, -1.0, -0.01], [x, 1.0, 0.0]))
            .unwrap()
    });
    let levels = [Level::new(wide, 0.3), Level::new(narrow, 0.0)];
    scene.set_geometry_levels(wide, levels).unwrap();
    let node = scene.spawn(None).unwrap();
    scene
        .node_mut(node)
        .unwrap()
        .set_geometry(Some(wide))
        .unwrap();

    let mut viewer = facing(Stage::new(scene));
    let mut ruler = Ruler::new();
    for (bias, half) in [(1.0, 40), (0.25, 10)] {
        viewer.level_bias = bias;
        assert_eq!(
            ruler.cover_of(&mut viewer, node),
            Cover::rectangle([-half, half], [-10, 10])
        );
    }
}
