//! Extreme depth, non-finite numbers, and panics in the caller's code.

use std::panic::{AssertUnwindSafe, catch_unwind};

use pleach::{Error, Quat, Scene, Transform, internals};
use pleach_tests::Camera;

use crate::support::*;

#[test]
fn a_long_chain_adds_up() {
    on_small_stack(|| {
        let mut scene = Scene::new();
        let step = at([0.5, 0.0, 0.0]);
        let root = scene.group(None, step);
        let leaf = (1..60_000).fold(root, |parent, _| scene.group(Some(parent), step));
        scene.update();
        assert_eq!(scene.position_of(leaf), [30_000.0, 0.0, 0.0]);
        assert_eq!(scene.nodes().count(), 60_000);
        scene.despawn_tree(root).unwrap();
        assert!(scene.is_empty());
    });
}

#[test]
fn nothing_recurses_on_a_chain_of_a_million() {
    const LENGTH: usize = 1_000_000;
    on_small_stack(|| {
        let mut scene = Scene::new();
        let geometry = scene.add_geometry(cube(0.25)).unwrap();
        // Leaf first, the worst order for a bulk build.
        let ids = scene.forest(None, LENGTH, Some(geometry), |i| {
            (i + 1 < LENGTH).then_some(i + 1)
        });
        let (leaf, middle, root) = (ids[0], ids[LENGTH / 2 - 1], ids[LENGTH - 1]);
        scene.edit_transforms(|_, t| t.position.z = -1.0);
        assert_eq!(
            scene.position_of(leaf),
            [0.0, 0.0, -1e6],
            "before any update"
        );

        let frame = scene.update();
        assert_eq!(
            frame.world_bounds(root).unwrap().unwrap().min.z,
            -1_000_000.25
        );
        assert_eq!(visible(frame, &Camera::new(0.5, 10.5).view()).len(), 10);
        assert_eq!(
            hits(frame, [-1.0, 0.0, -1e6], [1.0, 0.0, 0.0]),
            [(leaf, 0.75)]
        );
        let node = frame.node(leaf).unwrap();
        assert_eq!(
            (node.depth(), node.ancestors().count()),
            (LENGTH - 1, LENGTH - 1)
        );
        assert_eq!(frame.node(root).unwrap().descendants().count(), LENGTH - 1);
        assert_eq!(
            scene.set_parent(root, Some(leaf)),
            Err(Error::Cycle {
                node: root,
                parent: leaf
            })
        );

        let snapshot = scene.snapshot();
        scene.set_parent_keep_world(middle, None).unwrap();
        let copy = scene.clone_tree(middle).unwrap().get(leaf).unwrap();
        scene.despawn_tree(root).unwrap();
        scene.update();
        assert_eq!(
            [leaf, copy].map(|id| scene.position_of(id)),
            [[0.0, 0.0, -1e6]; 2]
        );

        scene.restore(&snapshot).unwrap();
        let mut host = Scene::new();
        let leaf = host.graft(None, &mut scene).unwrap().get(leaf).unwrap();
        host.update();
        assert_eq!(host.position_of(leaf), [0.0, 0.0, -1e6]);
        assert_eq!(internals::validate(&host), Ok(()));
    });
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "catches a panic")]
fn a_panic_in_an_edit_leaves_the_scene_usable() {
    for threads in [1, 3] {
        let mut scene = Scene::new();
        let geometry = scene.add_geometry(cube(1.0)).unwrap();
        let nodes = scene.forest(None, 50_000, Some(geometry), |_| None);
        scene.update();

        let edit = |id, t: &mut Transform| {
            t.position.x = 5.0;
            assert_ne!(id, nodes[30_011], "the caller's own bug");
        };
        let outcome = on_threads(threads, || {
            catch_unwind(AssertUnwindSafe(|| scene.edit_transforms(edit)))
        });
        assert!(outcome.is_err());
        assert_eq!(internals::validate(&scene), Ok(()));

        // Whichever writes landed, none is lost to the update.
        let frame = scene.update();
        for &id in &nodes {
            let node = frame.node(id).unwrap();
            assert_eq!(node.world_position(), node.position());
            assert_eq!(
                frame.own_world_bounds(id).unwrap().unwrap().center(),
                node.position()
            );
        }
    }
}

#[test]
fn a_non_finite_transform_spoils_its_subtree_alone_until_it_is_mended() {
    let view = Camera::new(1.0, 100.0).view();
    for poison in [
        at([f32::NAN, 0.0, 0.0]),
        at([0.0, f32::NEG_INFINITY, 0.0]),
        Transform::new([0.0; 3], [f32::NAN, 0.0, 0.0, 1.0], [1.0; 3]),
        Transform::new([0.0; 3], Quat::IDENTITY, [f32::INFINITY; 3]),
        // A finite matrix, whose boxes overflow.
        Transform::new([0.0; 3], Quat::IDENTITY, [f32::MAX; 3]),
    ] {
        let mut scene = Scene::new();
        let root = scene.group(None, at([0.0, 0.0, -10.0]));
        let [before, bad, after] =
            [(); 3].map(|()| scene.solid(Some(root), Transform::IDENTITY, cube(2.0)));
        let child = scene.solid(Some(bad), Transform::IDENTITY, cube(3.0));
        scene.node_mut(bad).unwrap().set_transform(poison);

        let frame = scene.update();
        assert_eq!(
            Vec::from_iter(frame.non_finite_nodes()),
            [bad, child],
            "{poison:?}"
        );
        assert_eq!(frame.world_bounds(bad), Ok(None));
        assert_box(
            frame.world_bounds(root).unwrap(),
            [-2.0, -2.0, -12.0],
            [2.0, 2.0, -8.0],
        );
        assert_eq!(visible(frame, &view), [before, after]);
        assert_eq!(
            hits(frame, [0.0; 3], [0.0, 0.0, -1.0]),
            [(before, 8.0), (after, 8.0)]
        );

        scene
            .node_mut(bad)
            .unwrap()
            .set_transform(Transform::IDENTITY);
        let frame = scene.update();
        assert_eq!(frame.non_finite_nodes().count(), 0);
        assert_eq!(visible(frame, &view), [before, bad, child, after]);
    }
}
