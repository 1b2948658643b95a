//! What a cursor reports.

use pleach::internals::take_rows_moved;
use pleach::{
    Affine, FeedCursor, Frame, GpuBounds, GpuRecord, GpuState, Joint, NodeId, PreviousMatrix,
    Scene, Skin,
};

use crate::stage::*;

/// Updates and looks, and gives the added, the removed and the changed nodes.
fn look(scene: &mut Scene, cursor: &mut FeedCursor) -> [Vec<NodeId>; 3] {
    let feed = scene.update().feed(cursor);
    let lists = [feed.added(), feed.removed(), feed.changed()];
    let mut slots: Vec<_> = lists.concat().iter().map(|node| node.gpu_slot()).collect();
    slots.sort_unstable();
    slots.dedup();
    assert_eq!(
        (feed.slots(), feed.is_empty()),
        (&slots[..], slots.is_empty())
    );
    lists.map(<[_]>::to_vec)
}

const NOTHING: [Vec<NodeId>; 3] = [const { Vec::new() }; 3];

#[test]
fn each_cursor_gets_what_happened_since_its_own_last_look() {
    let mut scene = Scene::new();
    let [a, b] = scene.chain();
    let [c] = scene.chain();
    let (mut eager, mut lazy) = (FeedCursor::new(), FeedCursor::new());
    for cursor in [&mut eager, &mut lazy] {
        assert_eq!(look(&mut scene, cursor), [vec![a, b, c], vec![], vec![]]);
    }
    let mut twin = lazy.clone();
    scene.place(c, Y);
    assert_eq!(look(&mut scene, &mut eager), [vec![], vec![], vec![c]]);
    scene.place(a, Y);
    assert_eq!(look(&mut scene, &mut eager), [vec![], vec![], vec![a, b]]);
    assert_eq!(look(&mut scene, &mut eager), NOTHING);
    drop(eager);
    for cursor in [&mut lazy, &mut twin] {
        assert_eq!(look(&mut scene, cursor), [vec![], vec![], vec![a, b, c]]);
        assert_eq!(look(&mut scene, cursor), NOTHING);
    }
}

#[test]
fn a_new_node_takes_a_dead_ones_slot_and_one_that_came_and_went_is_not_reported() -> Outcome {
    let (mut scene, mut cursor) = (Scene::new(), FeedCursor::new());
    let [_, old] = scene.chain();
    look(&mut scene, &mut cursor);
    scene.despawn(old)?;
    assert_eq!(scene.find_by_gpu_slot(old.gpu_slot()), None);
    let [new, fleeting] = scene.chain();
    scene.update();
    scene.despawn(fleeting)?;
    assert_eq!(
        (new.gpu_slot(), scene.find_by_gpu_slot(1)),
        (old.gpu_slot(), Some(new))
    );
    assert_eq!(
        look(&mut scene, &mut cursor),
        [vec![new], vec![old], vec![]]
    );
    scene.clear();
    scene.shrink_to_fit();
    assert_eq!(scene.gpu_slot_count(), 3);
    Ok(())
}

#[test]
fn a_detached_subtree_is_removed_and_is_added_when_it_comes_back() -> Outcome {
    let (mut scene, mut cursor) = (Scene::new(), FeedCursor::new());
    let [root, arm, hand] = scene.chain();
    look(&mut scene, &mut cursor);
    scene.detach(arm)?;
    assert_eq!(
        look(&mut scene, &mut cursor),
        [vec![], vec![arm, hand], vec![]]
    );
    assert_eq!(look(&mut scene, &mut FeedCursor::new())[0], [root]);
    scene.place(hand, Y);
    assert_eq!(look(&mut scene, &mut cursor), NOTHING);
    scene.set_parent(arm, Some(root))?;
    assert_eq!(
        look(&mut scene, &mut cursor),
        [vec![arm, hand], vec![], vec![]]
    );
    scene.detach(hand)?;
    scene.update();
    scene.set_parent(hand, None)?;
    assert_eq!(look(&mut scene, &mut cursor), [vec![], vec![], vec![hand]]);
    Ok(())
}

#[test]
fn a_restore_reports_the_nodes_that_die_and_come_back() -> Outcome {
    let (mut scene, mut cursor) = (Scene::new(), FeedCursor::new());
    let [stays, revived] = scene.chain();
    let snapshot = scene.snapshot();
    scene.despawn(revived)?;
    let later = scene.chain::<2>();
    look(&mut scene, &mut cursor);
    scene.restore(&snapshot)?;
    assert_eq!(
        look(&mut scene, &mut cursor),
        [vec![revived], later.to_vec(), vec![stays]]
    );
    assert_eq!(
        (look(&mut scene, &mut cursor), scene.gpu_slot_count()),
        (NOTHING, 3)
    );
    Ok(())
}

#[test]
fn a_look_at_another_scene_removes_all_that_was_known_even_under_equal_handles() {
    let (mut large, mut small, mut cursor) = (Scene::new(), Scene::new(), FeedCursor::new());
    let (many, few) = (large.chain::<5>().to_vec(), small.chain::<2>().to_vec());
    look(&mut large, &mut cursor);
    assert_eq!(
        look(&mut small, &mut cursor),
        [few.clone(), many.clone(), vec![]]
    );
    assert_eq!(look(&mut large, &mut cursor), [many, few, vec![]]);
}

#[test]
fn ranges_join_slots_across_gaps_up_to_the_limit() {
    let (mut scene, mut cursor) = (Scene::new(), FeedCursor::new());
    let nodes = scene.field(5000, |_| [0.0; 3]);
    look(&mut scene, &mut cursor);
    assert_eq!(scene.update().feed(&mut cursor).ranges(9).count(), 0);
    for index in [4999, 0, 1, 3, 6, 300] {
        scene.place(nodes[index], Y);
    }
    let feed = scene.update().feed(&mut cursor);
    let ranges = |gap| Vec::from_iter(feed.ranges(gap).map(|range| [range.start, range.end]));
    assert_eq!(
        ranges(0),
        [[0, 2], [3, 4], [6, 7], [300, 301], [4999, 5000]]
    );
    assert_eq!(ranges(1), [[0, 4], [6, 7], [300, 301], [4999, 5000]]);
    assert_eq!(ranges(2), [[0, 7], [300, 301], [4999, 5000]]);
    assert_eq!(ranges(u32::MAX), [[0, 5000]]);
}

#[test]
fn rows_that_shift_in_memory_are_not_reported() {
    let (mut scene, mut cursor) = (Scene::new(), FeedCursor::new());
    let nodes = scene.field(1000, |_| [0.0; 3]);
    look(&mut scene, &mut cursor);
    take_rows_moved(&mut scene);
    let new: Vec<_> = (0..200)
        .map(|i| scene.block(Some(nodes[500 + i % 3]), Y))
        .collect();
    assert!(take_rows_moved(&mut scene) > 0);
    assert_eq!(look(&mut scene, &mut cursor), [new, vec![], vec![]]);
}

#[test]
fn what_a_partial_update_leaves_is_reported_after_the_next() -> Outcome {
    let (mut scene, mut cursor) = (Scene::new(), FeedCursor::new());
    let [[a], [b]] = [scene.chain(), scene.chain()];
    look(&mut scene, &mut cursor);
    scene.place(a, Y);
    scene.place(b, Y);
    assert_eq!(scene.update_subtree(a)?.feed(&mut cursor).changed(), [a]);
    assert_eq!(look(&mut scene, &mut cursor)[2], [b]);
    Ok(())
}

/// All four records of each slot.
fn dump(frame: Frame) -> Vec<(Affine, PreviousMatrix, GpuBounds, GpuState)> {
    fn one<R: GpuRecord>(frame: Frame, slot: u32) -> R {
        frame.records([slot]).next().unwrap()
    }
    let all = |slot| {
        (
            one(frame, slot),
            one(frame, slot),
            one(frame, slot),
            one(frame, slot),
        )
    };
    (0..frame.scene().gpu_slot_count()).map(all).collect()
}

#[test]
fn every_edit_that_changes_a_record_reports_its_slot_with_bounds_on_or_off() -> Outcome {
    type Edit = fn(&mut Scene, [NodeId; 3]) -> Outcome;
    macro_rules! on_parent {
        ($($call:tt)*) => { |scene, [parent, ..]| { scene.node_mut(parent)?.$($call)*; Ok(()) } };
    }
    macro_rules! on_scene {
        ($($call:tt)*) => { |scene, _| { scene.$($call)*; Ok(()) } };
    }
    let edits: &[Edit] = &[
        on_parent!(set_scale([-1.0, 2.0, 1.0])),
        on_scene!(end_frame()),
        on_parent!(set_pivot([1.0; 3])),
        on_parent!(teleport()),
        on_parent!(set_visible(false)),
        on_parent!(set_visible(true)),
        on_parent!(set_enabled(false)),
        on_parent!(set_layers(4)),
        on_parent!(apply_layers(8)),
        on_parent!(set_opacity(0.5)),
        on_parent!(set_blended(true)),
        on_parent!(set_casts_shadow(false)),
        on_parent!(set_receives_shadow(false)),
        on_parent!(set_never_culled(true)),
        on_parent!(set_clips(true)),
        on_parent!(set_pickable(false)),
        on_parent!(set_occluded(true)),
        on_parent!(set_geometry(None)?),
        on_parent!(set_precise_position([3.0, 0.0, 0.0])),
        on_scene!(clear_occlusion()),
        |scene, _| scene.set_origin([5.0; 3]),
        on_scene!(track_motion(false)),
        on_scene!(edit_transforms(|_, pose| pose.position.x += 1.0)),
        |scene, [_, child, _]| {
            scene.set_geometry_bounds(scene.node(child)?.geometry().unwrap(), cube(3.0))
        },
        |scene, [_, child, other]| {
            scene
                .node_mut(other)?
                .set_skin(Some(Skin::new([Joint::new(child)])))
                .map(drop)
        },
        on_parent!(set_scale([1.0; 3])),
        |scene, [parent, ..]| scene.despawn(parent),
        |scene, [_, child, _]| scene.despawn(child),
        |scene, [.., other]| scene.node_mut(other)?.set_skin(None).map(drop),
        on_scene!(clear()),
    ];
    for tracks_bounds in [true, false] {
        let (mut scene, mut cursor) = (Scene::new(), FeedCursor::new());
        scene.track_bounds(tracks_bounds);
        scene.track_motion(true);
        let (parent, other) = (scene.block(None, Y), scene.block(None, Z));
        let child = scene.block(Some(parent), Y);
        scene.end_frame();
        look(&mut scene, &mut cursor);
        for (index, edit) in edits.iter().enumerate() {
            let mut uploaded = dump(scene.update());
            edit(&mut scene, [parent, child, other])?;
            let fresh = dump(scene.update());
            assert_ne!(uploaded, fresh, "edit {index} changes nothing");
            for &slot in scene.update().feed(&mut cursor).slots() {
                uploaded[slot as usize] = fresh[slot as usize];
            }
            assert_eq!(uploaded, fresh, "edit {index}");
        }
    }
    Ok(())
}

#[test]
fn a_marked_node_is_reported_once_and_needs_no_update() -> Outcome {
    let (mut scene, mut cursor) = (Scene::new(), FeedCursor::new());
    let [parent, _] = scene.chain();
    scene.update().feed(&mut cursor);
    scene.node_mut(parent)?.mark_changed();
    let frame = scene.frame().unwrap();
    assert_eq!(frame.feed(&mut cursor).changed(), [parent]);
    assert!(frame.feed(&mut cursor).is_empty());
    Ok(())
}
