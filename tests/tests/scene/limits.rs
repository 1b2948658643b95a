//! Each limit is refused with an error. The limits are tuned down to be within reach.

use std::collections::HashSet;

use pleach::internals::{Tuning, scene_with};
use pleach::{Aabb, Error, Limit, NewNode, Scene};

use crate::support::*;

#[test]
fn the_stated_limits_are_the_ones_in_force() {
    let Tuning {
        max_nodes,
        max_depth,
        max_geometries,
        ..
    } = Tuning::default();
    let stated = [Limit::Nodes, Limit::Depth, Limit::Geometries].map(Limit::max);
    assert_eq!(stated, [1 << 28, 1 << 24, 1 << 28]);
    assert_eq!(stated, [max_nodes, max_depth, max_geometries]);
    for too_many in [Limit::Nodes.max() + 1, usize::MAX] {
        assert_eq!(
            Scene::new().try_reserve(too_many),
            Err(Error::Limit(Limit::Nodes))
        );
    }
}

#[test]
fn no_call_passes_the_node_limit() {
    let mut scene = scene_with(Tuning {
        max_nodes: 4,
        ..Tuning::default()
    });
    let [_, middle, _] = scene.chain();
    let mut donor = Scene::new();
    donor.chain::<2>();

    let refused = Some(Error::Limit(Limit::Nodes));
    assert_eq!(
        scene.spawn_batch(&[None; 2], &mut Vec::new()).err(),
        refused
    );
    assert_eq!(
        scene.spawn_forest(None, &vec![NewNode::new(); 2]).err(),
        refused
    );
    assert_eq!(scene.clone_tree(middle).err(), refused);
    assert_eq!(scene.graft(None, &mut donor).err(), refused);
    assert_eq!((scene.len(), donor.len()), (3, 2));

    let last = scene.spawn(None).unwrap();
    assert_eq!(scene.spawn(None).err(), refused);
    scene.despawn(last).unwrap();
    assert!(scene.spawn(None).is_ok());
}

#[test]
fn no_call_passes_the_depth_limit() {
    let mut scene = scene_with(Tuning {
        max_depth: 2,
        ..Tuning::default()
    });
    let [root, middle, leaf] = scene.chain();
    let [top, _] = scene.chain();
    let mut donor = Scene::new();
    donor.chain::<2>();

    let refused = Some(Error::Limit(Limit::Depth));
    assert_eq!(scene.spawn(Some(leaf)).err(), refused);
    assert_eq!(
        scene.spawn_forest(Some(leaf), &[NewNode::new()]).err(),
        refused
    );
    assert_eq!(
        scene.set_parent(top, Some(middle)).err(),
        refused,
        "its child would be too deep"
    );
    assert_eq!(scene.move_before(top, leaf).err(), refused);
    assert_eq!(scene.graft(Some(middle), &mut donor).err(), refused);
    assert_eq!((scene.len(), scene.children_of(middle)), (5, vec![leaf]));
    assert_eq!(scene.set_parent(top, Some(root)), Ok(()));
}

#[test]
fn no_call_passes_the_geometry_limit() {
    let mut scene = scene_with(Tuning {
        max_geometries: 1,
        ..Tuning::default()
    });
    let only = scene.add_geometry(cube(1.0)).unwrap();
    let mut donor = Scene::new();
    donor.add_geometry(cube(1.0)).unwrap();

    let refused = Some(Error::Limit(Limit::Geometries));
    assert_eq!(scene.add_geometry(cube(1.0)).err(), refused);
    assert_eq!(scene.graft(None, &mut donor).err(), refused);
    scene.remove_geometry(only).unwrap();
    assert!(scene.add_geometry(cube(1.0)).is_ok());
}

#[test]
fn bounds_must_be_finite_and_the_right_way_out() {
    let mut scene = Scene::new();
    let geometry = scene.add_geometry(cube(0.0)).unwrap();
    for bad in [
        cube(-1.0),
        cube(f32::INFINITY),
        Aabb::new([0.0, f32::NAN, 0.0], [1.0; 3]),
    ] {
        assert_eq!(scene.add_geometry(bad), Err(Error::InvalidBounds));
        assert_eq!(
            scene.set_geometry_bounds(geometry, bad),
            Err(Error::InvalidBounds)
        );
    }
    assert_eq!(scene.geometry_bounds(geometry), Ok(cube(0.0)));
}

#[test]
fn a_slot_is_retired_when_its_generations_are_spent() {
    let mut scene = scene_with(Tuning {
        max_generation: 2,
        ..Tuning::default()
    });
    let (mut nodes, mut geometries) = (HashSet::new(), HashSet::new());
    for _ in 0..20 {
        let (node, geometry) = (
            scene.spawn(None).unwrap(),
            scene.add_geometry(cube(1.0)).unwrap(),
        );
        assert!(nodes.iter().all(|&old| !scene.contains(old)));
        assert!(
            nodes.insert(node) && geometries.insert(geometry),
            "a handle came round again"
        );
        scene.despawn(node).unwrap();
        scene.remove_geometry(geometry).unwrap();
    }
}
