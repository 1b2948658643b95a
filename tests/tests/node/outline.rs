//! What `Debug` prints.

use pleach::{Euler, Scene};

use crate::probes::*;

#[test]
fn a_scene_prints_as_a_tree_of_what_differs_from_a_new_node() -> Outcome {
    let mut scene = Scene::new();
    assert_eq!(format!("{scene:?}"), "Scene of 0 nodes");
    let [ship, turret, barrel] = scene.chain();
    let hull = scene.solid(Some(ship), scaled([2.0; 3]), cube(1.0));
    let [spare, _] = scene.chain();
    scene
        .node_mut(ship)?
        .set_name("the \"Ark\"\n")
        .set_position([1.5, 0.0, -2.0]);
    scene
        .node_mut(turret)?
        .set_rotation(Euler::from_degrees(90.0, -30.0, 0.0))
        .set_pivot(Y);
    scene
        .node_mut(barrel)?
        .set_local_matrix(pleach::Affine::IDENTITY)
        .set_visible(false)
        .set_enabled(false);
    scene
        .node_mut(hull)?
        .set_layers(6)
        .add_tag("oak")
        .add_tag("a\nb");
    scene.insert_component(hull, Amount(1))?;
    scene.detach(spare)?;

    let expected = r#"Scene of 6 nodes
└─ node-1 "the \"Ark\"\n" at (1.5, 0, -2)
   ├─ node-2 yaw-pitch-roll (90, -30, 0) pivot (0, 1, 0)
   │  └─ node-3 matrix hidden disabled
   └─ node-4 scale (2, 2, 2) geometry layers 0b110 #a\nb #oak <Amount>
Detached
└─ node-5
   └─ node-6"#;
    assert_eq!(format!("{scene:?}"), expected);
    assert_eq!(format!("{:?}", scene.node(spare)?), "node-5\n└─ node-6");
    assert_eq!(format!("{:?}", scene.node_mut(spare)?), "node-5\n└─ node-6");
    Ok(())
}

#[test]
fn the_precision_limits_the_lines_and_not_the_digits() {
    let mut scene = Scene::new();
    scene.group(None, at([0.125, 0.0, 0.0]));
    scene.forest(None, 299, None, |_| None);
    let expected = "Scene of 300 nodes\n├─ node-1 at (0.125, 0, 0)\n… and 299 more";
    assert_eq!(format!("{scene:.1?}"), expected);
    assert!(format!("{scene:?}").ends_with("├─ node-200\n… and 100 more"));
    assert!(format!("{scene:.300?}").ends_with("└─ node-300"));
}
