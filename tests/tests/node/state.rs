//! The flags and masks of drawing and collision, and how culls and queries honour them.

use pleach::{
    Affine, Authority, Collision, Error, FeedCursor, Filter, Layers, NodeId, NodeRef, Scene,
};
use pleach_tests::Camera;

use crate::probes::*;

/// A chain of cubes in front of the camera.
fn in_view<const N: usize>() -> (Scene, [NodeId; N]) {
    let mut scene = Scene::new();
    let mut last = None;
    let nodes = [(); N].map(|()| *last.insert(scene.solid(last, at([0.0, 0.0, -5.0]), cube(1.0))));
    (scene, nodes)
}

fn drawn(scene: &mut Scene, layers: u32) -> Vec<NodeId> {
    visible(
        scene.update(),
        &Camera::new(1.0, 100.0).view().with_layers(layers),
    )
}

#[test]
fn a_new_node_has_the_defaults_even_where_a_dead_one_had_everything() -> Outcome {
    let mut scene = Scene::new();
    scene.add_propagation(add_up);
    for _ in 0..2 {
        let id = scene.spawn(None)?;
        let node = scene.node(id)?;
        assert_eq!(node.world_matrix(), Affine::IDENTITY);
        assert_eq!(
            (node.world_direction(), node.pivot()),
            (FORWARD.into(), [0.0; 3].into())
        );
        assert!(
            node.is_visible()
                && node.is_enabled()
                && node.is_visible_in_tree()
                && node.is_enabled_in_tree()
        );
        assert!(node.casts_shadow() && node.receives_shadow() && node.is_collidable());
        assert!(
            !node.clips()
                && !node.is_blended()
                && !node.is_trigger()
                && !node.has_explicit_matrix()
        );
        assert_eq!((node.opacity(), node.layers().bits()), (1.0, 1));
        assert_eq!((node.render_order(), node.sub_order()), (0, 0));
        assert_eq!(
            (node.authority(), node.collision()),
            (Authority::Manual, Collision::new(1, 0xFFFF_FFFF))
        );
        assert_eq!(
            (node.world_bounds(), node.world_sphere(), node.geometry()),
            (None, None, None)
        );
        assert_eq!(
            (
                node.name(),
                node.uuid(),
                node.prefab_source(),
                node.extras()
            ),
            ("", None, None, None)
        );
        assert_eq!(node.tags().len() + node.metadata_entries().count(), 0);
        assert_eq!(node.components().count() + node.total_listener_count(), 0);
        assert_eq!(node.derived::<Total>(), None);

        crate::copying::furnish(&mut scene, id)?;
        scene.propagate();
        scene.despawn(id)?;
    }
    Ok(())
}

#[test]
fn layers_are_a_nodes_own_until_they_are_applied_to_its_subtree() -> Outcome {
    let (mut scene, [parent, child]) = in_view();
    scene.node_mut(parent)?.set_layers(2);
    assert_eq!(drawn(&mut scene, 1), [child]);
    assert_eq!(
        visible(scene.update(), &Camera::new(1.0, 100.0).view()),
        [parent, child]
    );
    // Hiding and disabling reach the child, even from a layer that the view leaves out.
    scene.node_mut(parent)?.set_visible(false);
    assert_eq!(drawn(&mut scene, 1), []);
    scene.node_mut(parent)?.set_visible(true).set_enabled(false);
    assert_eq!(drawn(&mut scene, 1), []);
    scene.node_mut(parent)?.set_enabled(true);
    assert_eq!(drawn(&mut scene, 1), [child]);

    scene.node_mut(parent)?.apply_layers(2);
    assert_eq!(drawn(&mut scene, 1), []);
    assert_eq!(drawn(&mut scene, 6), [parent, child]);
    let later = scene.spawn(Some(parent))?;
    assert_eq!(scene.node(later)?.layers(), Layers::DEFAULT);

    scene.node_mut(child)?.apply_layers(Layers::DEFAULT);
    assert_eq!(taken_by(&mut scene, Filter::new().with_layers(2)), [parent]);
    scene.node_mut(parent)?.set_layers(Layers::NONE);
    assert_eq!(taken_by(&mut scene, Filter::new()), [child]);
    Ok(())
}

#[test]
fn hiding_or_disabling_takes_the_subtree_out_without_an_update() -> Outcome {
    for (shown, enabled) in [(false, true), (true, false)] {
        let (mut scene, both @ [parent, child]) = in_view();
        scene.update();
        scene
            .node_mut(parent)?
            .set_visible(shown)
            .set_enabled(enabled);
        assert!(scene.frame().is_some());
        let node = scene.node(child)?;
        assert!(node.is_visible() && node.is_enabled());
        assert_eq!(
            (node.is_visible_in_tree(), node.is_enabled_in_tree()),
            (shown, enabled)
        );
        assert_eq!(drawn(&mut scene, 1), []);
        assert_eq!(hits(scene.update(), [0.0; 3], FORWARD), []);
        assert_eq!(taken_by(&mut scene, Filter::new()), []);
        assert_eq!(taken_by(&mut scene, Filter::new().include_hidden()), both);

        scene.node_mut(parent)?.set_visible(true).set_enabled(true);
        assert_eq!(drawn(&mut scene, 1), both);
    }
    Ok(())
}

#[test]
fn showing_a_node_leaves_a_hidden_descendant_hidden() -> Outcome {
    let (mut scene, [top, middle, hidden, _]) = in_view();
    let after = scene.solid(Some(middle), at(X), cube(1.0));
    scene.node_mut(top)?.set_visible(false);
    scene.node_mut(hidden)?.set_visible(false);
    scene.node_mut(top)?.set_visible(true);
    assert_eq!(drawn(&mut scene, 1), [top, middle, after]);
    Ok(())
}

#[test]
fn a_node_inherits_from_whichever_parent_it_has_now() -> Outcome {
    let is_shown = |scene: &Scene, id| scene.node(id).unwrap().is_visible_in_tree();
    let mut scene = Scene::new();
    let [hidden, parent] = scene.chain();
    let all_shown = scene.snapshot();
    scene.node_mut(hidden)?.set_visible(false);
    let (spawned, planted) = (
        scene.spawn(Some(parent))?,
        scene.forest(Some(parent), 300, None, bushy),
    );
    let mut donor = Scene::new();
    let [_, guest] = donor.chain();
    let grafted = scene.graft(Some(parent), &mut donor)?.get(guest).unwrap();
    let below = [spawned, planted[299], grafted];
    assert_eq!(below.map(|id| is_shown(&scene, id)), [false; 3]);

    let copy = scene.clone_tree(parent)?;
    assert!(copy.iter().all(|(_, new)| is_shown(&scene, new)));
    scene.detach(parent)?;
    assert_eq!(below.map(|id| is_shown(&scene, id)), [true; 3]);
    scene.set_parent(parent, Some(hidden))?;
    assert!(
        scene
            .set_parent_batch(&[(parent, None), (parent, Some(spawned))])
            .is_err()
    );
    assert_eq!(below.map(|id| is_shown(&scene, id)), [false; 3]);
    let some_hidden = scene.snapshot();
    scene.despawn(hidden)?;
    assert_eq!(below.map(|id| is_shown(&scene, id)), [true; 3]);

    for (snapshot, shown) in [(all_shown, true), (some_hidden, false)] {
        scene.restore(&snapshot)?;
        let later = scene.spawn(Some(parent))?;
        assert_eq!([parent, later].map(|id| is_shown(&scene, id)), [shown; 2]);
        assert_valid(&scene);
    }
    Ok(())
}

#[test]
fn plain_attributes_are_not_clamped_or_inherited_and_cull_nothing() -> Outcome {
    let (mut scene, both @ [parent, child]) = in_view();
    let mut node = scene.node_mut(parent)?;
    assert!(!node.set_opacity(-2.5).as_ref().is_blended());
    node.set_render_order(-4)
        .set_sub_order(7)
        .set_blended(true)
        .set_clips(true)
        .set_trigger(true);
    node.set_casts_shadow(false)
        .set_receives_shadow(false)
        .set_collidable(false);
    let state = |n: NodeRef<'_>| {
        let flags = [
            n.is_blended(),
            n.clips(),
            n.is_trigger(),
            !n.casts_shadow(),
            !n.receives_shadow(),
            !n.is_collidable(),
        ];
        (n.opacity(), n.render_order(), n.sub_order(), flags)
    };
    assert_eq!(state(scene.node(parent)?), (-2.5, -4, 7, [true; 6]));
    assert_eq!(state(scene.node(child)?), (1.0, 0, 0, [false; 6]));
    assert_eq!(drawn(&mut scene, 1), both);
    let sun = Camera::new(1.0, 100.0).view().shadow_casters_only();
    assert_eq!(visible(scene.update(), &sun), [child]);
    Ok(())
}

#[test]
fn two_nodes_interact_only_if_each_ones_layer_meets_the_others_mask() {
    let own = Collision::new(2, 12);
    for (other, expected) in [((4, 2), true), ((8, 1), false), ((1, 2), false)] {
        let other = Collision::new(other.0, other.1);
        assert_eq!(
            [own.interacts_with(other), other.interacts_with(own)],
            [expected; 2]
        );
    }
    assert!(Collision::default().interacts_with(Collision::default()));
}

#[test]
fn a_filter_honours_collision_masks_and_flags() -> Outcome {
    let (mut scene, [plain, foe, ghost, sensor]) = in_view();
    let probing = |layer, mask| Filter::new().colliding_with(Collision::new(layer, mask));
    assert_eq!(taken_by(&mut scene, probing(2, 12)), []);
    for id in [foe, ghost, sensor] {
        scene.node_mut(id)?.set_collision(Collision::new(4, 2));
    }
    scene.node_mut(ghost)?.set_collidable(false);
    scene.node_mut(sensor)?.set_trigger(true);
    assert_eq!(
        taken_by(&mut scene, Filter::new().collidable_only()),
        [plain, foe, sensor]
    );
    assert_eq!(
        taken_by(&mut scene, Filter::new().exclude_triggers()),
        [plain, foe, ghost]
    );
    assert_eq!(taken_by(&mut scene, probing(2, 12)), [foe, sensor]);
    assert_eq!(taken_by(&mut scene, probing(1, u32::MAX)), [plain]);
    Ok(())
}

#[test]
fn a_batch_shows_and_hides_by_each_nodes_last_value() -> Outcome {
    let (mut scene, [top, middle, low, leaf]) = in_view();
    let mut cursor = FeedCursor::new();
    scene.update().feed(&mut cursor);

    scene.set_visible_batch(&[(low, true), (top, false), (low, false), (top, true)])?;
    assert_eq!(drawn(&mut scene, 1), [top, middle]);
    assert_eq!(scene.update().feed(&mut cursor).changed(), [low, leaf]);

    scene.set_visible_batch(&[(low, true), (middle, false)])?;
    assert_eq!(drawn(&mut scene, 1), [top]);
    scene.set_visible_batch(&[(middle, true)])?;
    assert_eq!(drawn(&mut scene, 1), [top, middle, low, leaf]);
    Ok(())
}

#[test]
fn a_batch_with_a_dead_node_hides_nothing_then_or_later() -> Outcome {
    let (mut scene, [top, middle, dead]) = in_view();
    scene.despawn(dead)?;
    let refusal = scene.set_visible_batch(&[(top, false), (dead, false), (middle, false)]);
    assert_eq!(refusal, Err(Error::DeadNode(dead)));
    scene.set_visible_batch(&[])?;
    assert_eq!(drawn(&mut scene, 1), [top, middle]);
    Ok(())
}
