//! The order of a draw list, and what each draw says.

use pleach::{Aabb, DrawBuffer, Scene};
use pleach_tests::{Camera, Lens};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg32;

use crate::stage::*;

#[test]
fn render_order_comes_before_blending_and_blended_nodes_go_from_far_to_near() -> Outcome {
    let mut scene = Scene::new();
    let spawned @ [h, n, f, o, s] =
        [9.0, 3.0, 20.0, 9.0, 2.0].map(|d| scene.block(None, [0.0, 0.0, -d]));
    for node in [s, n, f] {
        scene.node_mut(node)?.set_blended(true);
    }
    scene.node_mut(s)?.set_render_order(-4);
    scene.node_mut(h)?.set_render_order(2);
    assert_eq!(scene.drawn(&camera()), [s, o, f, n, h]);
    assert_eq!(scene.drawn(&camera().unsorted()), spawned);
    Ok(())
}

#[test]
fn every_key_counts_in_its_turn_and_ties_stay_depth_first() -> Outcome {
    // In the order of drawing. `None` is opaque.
    let mut keys = Vec::new();
    for order in [i32::MIN, -1, 0, 1, i32::MAX] {
        for distance in [None, Some(30.0), Some(5.0)] {
            keys.extend([i32::MIN, -1, 0, 1, i32::MAX].map(|sub| (order, distance, sub)));
        }
    }
    let mut ranks: Vec<usize> = (0..4 * keys.len()).map(|i| i % keys.len()).collect();
    ranks.shuffle(&mut Pcg32::seed_from_u64(1));
    let (mut scene, mut expected) = (Scene::new(), Vec::new());
    for (index, rank) in ranks.into_iter().enumerate() {
        let (order, distance, sub) = keys[rank];
        let node = scene.block(
            None,
            [0.0, 0.0, -distance.unwrap_or(2.0 + (index % 50) as f32)],
        );
        scene
            .node_mut(node)?
            .set_render_order(order)
            .set_blended(distance.is_some())
            .set_sub_order(sub);
        expected.push((rank, node));
    }
    expected.sort_by_key(|&(rank, _)| rank);
    assert!(
        scene
            .drawn(&camera())
            .iter()
            .eq(expected.iter().map(|(_, node)| node))
    );
    Ok(())
}

#[test]
fn one_node_with_an_order_is_sorted_among_thousands_without() -> Outcome {
    for tracks_bounds in [true, false] {
        let mut scene = Scene::new();
        scene.track_bounds(tracks_bounds);
        let mut nodes = scene.field(10_000, |_| [0.0, 0.0, -10.0]);
        scene.node_mut(nodes[6000])?.set_sub_order(-1);
        nodes[..=6000].rotate_right(1);
        assert_eq!(scene.drawn(&camera()), nodes);
    }
    Ok(())
}

#[test]
fn blended_nodes_sort_by_their_origins_from_the_eye_or_an_orthographic_near_plane() -> Outcome {
    let mut scene = Scene::new();
    // Its box is the nearest, and its origin is not.
    let deep = scene.solid(None, at([0.0, 0.0, -10.0]), cube(8.0));
    let aside = scene.block(None, [8.0, 0.0, -9.0]);
    let near = scene.block(None, [0.0, 0.0, -5.0]);
    for node in [deep, aside, near] {
        scene.node_mut(node)?.set_blended(true);
    }
    let flat = Camera {
        lens: Lens::Orthographic,
        half_size: [20.0; 2],
        ..Camera::new(1.0, 50.0)
    };
    assert_eq!(scene.drawn(&camera()), [aside, deep, near]);
    assert_eq!(scene.drawn(&flat.view()), [deep, aside, near]);
    assert_eq!(
        scene.drawn(&camera().with_eye([8.0, 0.0, -9.0])),
        [near, deep, aside]
    );
    Ok(())
}

#[test]
fn a_view_can_sort_panes_that_share_an_origin_by_their_boxes() -> Outcome {
    for tracks_bounds in [true, false] {
        let mut scene = Scene::new();
        scene.track_bounds(tracks_bounds);
        let [near, far] = [-4.0, -9.0].map(|z| {
            scene.solid(
                None,
                at([0.0; 3]),
                Aabb::new([-1.0, -1.0, z], [1.0, 1.0, z]),
            )
        });
        for pane in [near, far] {
            scene.node_mut(pane)?.set_blended(true);
        }
        assert_eq!(scene.drawn(&camera()), [near, far]);

        let (view, mut buffer) = (camera().sorted_by_bounds(), DrawBuffer::new());
        let list = scene.update().draw_list(&view, &mut buffer);
        let draws = Vec::from_iter(list.iter().map(|draw| (draw.id(), draw.distance())));
        assert_eq!(draws, [(far, 9.0), (near, 4.0)]);
        assert_eq!(scene.drawn(&view.unsorted()), [near, far]);
    }
    Ok(())
}

#[test]
fn opacity_does_not_make_a_node_blended() -> Outcome {
    let mut scene = Scene::new();
    let nodes = [-3.0, -9.0].map(|z| scene.block(None, [0.0, 0.0, z]));
    scene.node_mut(nodes[0])?.set_opacity(0.5);
    assert_eq!(scene.drawn(&camera()), nodes);
    Ok(())
}

#[test]
fn a_draw_tells_its_slot_its_winding_its_size_and_its_distance() {
    let mut scene = Scene::new();
    let mirror = scene.solid(None, scaled([0.0, 3.0, -4.0], [-1.0, 1.0, 1.0]), cube(0.5));
    let inherits = scene.block(Some(mirror), [0.0; 3]);
    let undoes = scene.solid(Some(mirror), scaled([0.0; 3], [1.0, -1.0, 1.0]), cube(0.5));
    let (view, mut buffer) = (camera(), DrawBuffer::new());
    let list = scene.update().draw_list(&view, &mut buffer);
    let winding: Vec<_> = list
        .iter()
        .map(|draw| (draw.id(), draw.is_mirrored()))
        .collect();
    assert_eq!(winding, [(mirror, true), (inherits, true), (undoes, false)]);
    let last = list.iter().next_back().unwrap();
    assert_eq!(
        (list.len(), last.gpu_slot(), last.node().id()),
        (3, undoes.gpu_slot(), undoes)
    );
    assert_near(
        [last.distance(), last.projected_size()],
        [5.0, 3.0_f32.sqrt() / 7.0],
    );
}

#[test]
fn a_tiny_or_a_huge_mirrored_node_is_still_mirrored() -> Outcome {
    let mut scene = Scene::new();
    for size in [1e-20, 1e20] {
        let pose =
            pleach::Transform::new([0.0; 3], turn([1.0, 2.0, 3.0], 50.0), [-size, size, size]);
        let node = scene.group(None, pose);
        assert!(scene.node(node)?.is_mirrored(), "at scale {size}");
    }
    Ok(())
}

#[test]
fn a_list_iterates_from_both_ends() {
    let mut scene = Scene::new();
    let [a, b, c] = [(); 3].map(|()| scene.block(None, [0.0; 3]));
    let (view, mut buffer) = (everywhere(), pleach::DrawBuffer::new());
    let mut draws = scene.update().draw_list(&view, &mut buffer).into_iter();
    let ends = [draws.next_back(), draws.next()].map(|draw| draw.unwrap().id());
    assert_eq!((ends, draws.len()), ([c, a], 1));
    assert!(draws.map(|draw| draw.id()).eq([b]));
}
