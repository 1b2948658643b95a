//! Never-cull nodes, occlusion, counters, and many views in one call.

use pleach::{DrawBuffer, NodeId, Scene, View};
use pleach_tests::Camera;

use crate::stage::*;

/// A square of blocks in the plane y = 0, row by row, with the origin in the middle.
fn town(scene: &mut Scene, side: usize) -> Vec<NodeId> {
    let place = |n: usize| 2.0 * n as f32 - side as f32;
    scene.field(side * side, |i| [place(i % side), 0.0, place(i / side)])
}

#[test]
fn an_occluded_node_in_view_is_counted_and_listed_until_it_is_cleared() -> Outcome {
    let mut scene = Scene::new();
    let [a, b, c] = [-2.0, 0.0, 2.0].map(|x| scene.block(None, [x, 0.0, -10.0]));
    let behind = scene.block(None, [0.0, 0.0, 10.0]);
    scene.node_mut(b)?.set_occluded(true);
    scene.node_mut(behind)?.set_occluded(true);
    let (view, mut buffer) = (camera(), DrawBuffer::new());
    for y in [0.0, 1.0] {
        scene.place(b, [0.0, y, -10.0]);
        let frame = scene.update();
        let list = frame.draw_list(&view, &mut buffer);
        assert_eq!((list.nodes(), list.occluded()), (&[a, c][..], &[b][..]));
        assert_eq!((list.stats().emitted, list.stats().occluded), (2, 1));
        assert_eq!(frame.cull(&view, &mut Vec::new()), list.stats());
        scene.end_frame();
    }
    let second = camera().include_occluded();
    let list = scene.update().draw_list(&second, &mut buffer);
    assert_eq!((list.nodes(), list.occluded()), (&[a, b, c][..], &[][..]));

    let snapshot = scene.snapshot();
    scene.clear_occlusion();
    let list = scene.update().draw_list(&view, &mut buffer);
    assert_eq!((list.nodes(), list.stats().occluded), (&[a, b, c][..], 0));
    assert!(!scene.node(behind)?.is_occluded());
    scene.restore(&snapshot)?;
    assert_eq!(scene.update().draw_list(&view, &mut buffer).occluded(), [b]);
    Ok(())
}

#[test]
fn occlusion_hides_one_node_and_lists_none_that_is_out_for_another_reason() -> Outcome {
    let mut scene = Scene::new();
    let [wall, hidden, overlay] = [(); 3].map(|()| scene.block(None, [0.0, 0.0, -10.0]));
    let tiny = scene.solid(None, at([0.0, 0.0, -10.0]), cube(0.001));
    let lamp = scene.block(Some(wall), [0.0; 3]);
    scene.node_mut(wall)?.set_occluded(true);
    scene.node_mut(tiny)?.set_occluded(true);
    scene
        .node_mut(hidden)?
        .set_occluded(true)
        .set_visible(false);
    scene.node_mut(overlay)?.set_occluded(true).set_layers(2);
    let (view, mut buffer) = (
        camera().with_layers(1).with_min_size(2.0, 100.0),
        DrawBuffer::new(),
    );
    let list = scene.update().draw_list(&view, &mut buffer);
    assert_eq!((list.nodes(), list.occluded()), (&[lamp][..], &[wall][..]));
    Ok(())
}

#[test]
fn a_never_culled_node_is_found_without_a_scan_wherever_it_is_moved() -> Outcome {
    let mut scene = Scene::new();
    let nodes = scene.field(40_000, |i| [0.0, 0.0, 10.0 + i as f32]);
    let sky = nodes[23_456];
    let cull = |scene: &mut Scene| {
        let mut seen = Vec::new();
        let stats = scene.update().cull(&camera(), &mut seen);
        assert!(
            stats.boxes_tested < 500 && stats.regions_pruned > 0,
            "{stats:?}"
        );
        assert_eq!(stats.emitted, seen.len());
        seen
    };
    assert_eq!(cull(&mut scene), []);
    scene.node_mut(sky)?.set_never_culled(true);
    assert!(scene.frame().is_none());
    assert_eq!(cull(&mut scene), [sky]);
    for _ in 0..100 {
        scene.block(Some(nodes[23_455]), [0.0; 3]);
        assert_eq!(cull(&mut scene), [sky]);
    }
    scene.set_parent(sky, Some(nodes[7000]))?;
    assert_eq!(cull(&mut scene), [sky]);
    scene.shrink_to_fit();
    let copy = scene.clone_tree(sky)?.get(sky).unwrap();
    assert_eq!(cull(&mut scene), [sky, copy]);
    scene.node_mut(sky)?.set_never_culled(false);
    assert_eq!(cull(&mut scene), [copy]);
    Ok(())
}

#[test]
fn never_cull_overrules_place_size_and_occlusion_and_nothing_else() -> Outcome {
    for tracks_bounds in [true, false] {
        let mut scene = Scene::new();
        scene.track_bounds(tracks_bounds);
        let nodes @ [sky, hidden, overlay, bare] =
            [(); 4].map(|()| scene.block(None, [0.0, 0.0, 900.0]));
        scene.block(Some(sky), [0.0; 3]);
        for node in nodes {
            scene
                .node_mut(node)?
                .set_never_culled(true)
                .set_occluded(true);
        }
        scene.node_mut(hidden)?.set_visible(false);
        scene.node_mut(overlay)?.set_layers(2);
        scene.node_mut(bare)?.set_geometry(None)?;
        let (view, mut buffer) = (
            camera().with_layers(1).with_min_size(50.0, 100.0),
            DrawBuffer::new(),
        );
        let list = scene.update().draw_list(&view, &mut buffer);
        assert_eq!((list.nodes(), list.occluded()), (&[sky][..], &[][..]));
        assert_eq!(hits(scene.update(), [0.0; 3], AHEAD), []);
    }
    Ok(())
}

#[test]
fn regions_inside_a_view_are_taken_without_a_test_of_their_nodes() {
    let mut scene = Scene::new();
    let nodes = scene.field(40_000, |i| [0.0, 0.0, -10.0 - i as f32 / 1000.0]);
    let stats = scene.update().cull(&camera(), &mut Vec::new());
    assert_eq!(stats.emitted, nodes.len());
    assert!((1..500).contains(&stats.boxes_tested), "{stats:?}");
}

#[test]
fn any_number_of_views_in_one_call_give_what_each_gives_alone() -> Outcome {
    // So small a task makes the scan run on the pool.
    let tuning = pleach::internals::Tuning {
        task_rows: 16,
        ..Default::default()
    };
    let mut scene = pleach::internals::scene_with(tuning);
    for (index, &node) in town(&mut scene, 100).iter().enumerate().step_by(37) {
        let mut node = scene.node_mut(node)?;
        node.set_layers(1 << (index % 3))
            .set_occluded(index % 5 == 0)
            .set_blended(index % 2 == 0);
        node.set_never_culled(index % 7 == 0)
            .set_casts_shadow(index % 4 > 0)
            .set_clips(index % 11 == 0);
    }
    let view = |index: usize| {
        let rotation = [0.0, index as f64 - 9.0, 0.0, 4.0];
        let view = Camera {
            rotation,
            ..Camera::new(1.0, 20.0 + 9.0 * index as f64)
        }
        .view();
        match index % 5 {
            0 => view.shadow_casters_only().without_near_plane().unsorted(),
            1 => view.with_layers(6),
            2 => view.with_min_size(40.0, 1000.0),
            3 => everywhere().without_stencil(),
            _ => view,
        }
    };
    let views: Vec<View> = (0..19).map(view).collect();
    let (mut together, mut alone) = (DrawBuffer::new(), DrawBuffer::new());
    let with_bounds: Vec<_> = views.iter().map(|view| scene.drawn(view)).collect();
    for tracks_bounds in [true, false] {
        scene.track_bounds(tracks_bounds);
        let frame = scene.update();
        for count in [19, 0, 1, 2, 8, 9, 16, 17] {
            let lists = on_threads(3, || frame.draw_lists(&views[..count], &mut together));
            assert_eq!(lists.len(), count);
            for ((list, view), expected) in lists.zip(&views).zip(&with_bounds) {
                let single = frame.draw_list(view, &mut alone);
                assert!(!list.is_empty() && list.nodes() == expected && single.nodes() == expected);
                assert_eq!(
                    (list.masks(), list.occluded()),
                    (single.masks(), single.occluded())
                );
                assert_eq!(
                    (list.stats(), list.diagnostics()),
                    (single.stats(), single.diagnostics())
                );
            }
        }
    }
    Ok(())
}

#[test]
fn flags_come_with_a_graft_but_occlusion_does_not() -> Outcome {
    let (mut scene, mut tile) = (Scene::new(), Scene::new());
    let [sky, wall, window] = [50.0, -5.0, -5.0].map(|z| tile.block(None, [0.0, 0.0, z]));
    tile.node_mut(sky)?.set_never_culled(true);
    tile.node_mut(wall)?.set_occluded(true);
    tile.node_mut(window)?.set_clips(true).set_render_order(-1);
    let map = scene.graft(None, &mut tile)?;
    let [sky, wall, window] = [sky, wall, window].map(|node| map.get(node).unwrap());
    let (view, mut buffer) = (camera(), DrawBuffer::new());
    let list = scene.update().draw_list(&view, &mut buffer);
    assert_eq!(
        (list.nodes(), list.occluded()),
        (&[window, sky, wall][..], &[][..])
    );
    assert_eq!(list.masks()[0].node, window);
    Ok(())
}
