//! What an upload sends, and what it leaves out.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use bytemuck::{Pod, Zeroable};
use pleach::{
    Affine, Changed, Error, FeedCursor, GpuBounds, GpuRecord, GpuState, Helper, JobSystem, NodeId,
    NodeRef, Patch, PreviousMatrix, Scene,
};

use crate::stage::*;

/// The indexes of a patch, in ascending order.
pub(crate) fn indexes<T: Pod + Send + Sync>(patch: Patch<T>) -> Vec<u32> {
    let mut indexes = vec![0; patch.len()];
    patch
        .pack(&mut indexes, &mut vec![T::zeroed(); patch.len()])
        .unwrap();
    indexes.sort_unstable();
    indexes
}

fn changes(scene: &mut Scene, cursor: &mut FeedCursor) -> Vec<(NodeId, Changed)> {
    scene.update().upload(cursor).changes().collect()
}

/// A cursor that has seen the scene, at the end of a frame.
fn following(scene: &mut Scene) -> FeedCursor {
    let mut cursor = FeedCursor::new();
    scene.track_motion(true);
    scene.end_frame();
    let _ = scene.update().upload(&mut cursor);
    cursor
}

#[test]
fn an_upload_tells_what_has_changed() -> Outcome {
    let mut scene = Scene::new();
    let [node, _bystander] = [(); 2].map(|()| scene.block(None, [0.0; 3]));
    let cursor = &mut following(&mut scene);
    let moved = Changed::MATRIX | Changed::BOUNDS;

    scene.place(node, [1.0; 3]);
    assert_eq!(changes(&mut scene, cursor), [(node, moved)]);
    scene.end_frame();
    assert_eq!(
        changes(&mut scene, cursor),
        [(node, Changed::PREVIOUS_MATRIX)]
    );
    scene.node_mut(node)?.set_opacity(0.5);
    assert_eq!(changes(&mut scene, cursor), [(node, Changed::STATE)]);
    scene.node_mut(node)?.mark_changed();
    assert_eq!(changes(&mut scene, cursor), [(node, Changed::ALL)]);
    scene.end_frame();
    assert_eq!(changes(&mut scene, cursor), []);
    assert_eq!(format!("{moved:?}"), "{MATRIX, BOUNDS}");
    Ok(())
}

/// The slots whose previous matrices have to be sent after a copy, if a copy will do. It ends the frame.
fn sent_after_copy(scene: &mut Scene, cursor: &mut FeedCursor) -> Option<Vec<u32>> {
    let sent = scene
        .update()
        .upload(cursor)
        .previous_after_copy()
        .map(indexes);
    scene.end_frame();
    sent
}

#[test]
fn a_copy_leaves_just_the_nodes_without_motion_to_send() -> Outcome {
    let mut scene = Scene::new();
    let nodes = scene.field(500, |index| [index as f32, 0.0, 0.0]);
    let cursor = &mut following(&mut scene);
    for _ in 0..2 {
        scene.edit_transforms(|_, transform| transform.position.y += 1.0);
        assert_eq!(sent_after_copy(&mut scene, cursor), Some(vec![]));
    }

    scene.set_origin([100.0, 0.0, 0.0])?;
    let born = scene.spawn(None)?;
    scene.node_mut(nodes[3])?.teleport();
    scene.despawn(nodes[7])?;
    let sent = [nodes[3], nodes[7], born].map(NodeId::gpu_slot);
    assert_eq!(sent_after_copy(&mut scene, cursor), Some(sent.to_vec()));
    assert_eq!(sent_after_copy(&mut scene, cursor), Some(vec![]));
    Ok(())
}

#[test]
fn no_copy_is_offered_to_a_cursor_that_has_not_seen_the_previous_matrices() -> Outcome {
    let mut scene = Scene::new();
    let node = scene.block(None, [0.0; 3]);
    let cursor = &mut FeedCursor::new();
    for _ in 0..2 {
        assert_eq!(sent_after_copy(&mut scene, cursor), None, "without motion");
    }
    let upsets: [fn(&mut Scene, NodeId); 3] = [
        |scene, _| scene.track_motion(true),
        |scene, node| {
            scene.place(node, [1.0; 3]);
            scene.end_frame();
        },
        |scene, _| scene.restore(&scene.snapshot()).unwrap(),
    ];
    for upset in upsets {
        upset(&mut scene, node);
        assert_eq!(sent_after_copy(&mut scene, cursor), None);
        assert_eq!(sent_after_copy(&mut scene, cursor), Some(vec![]));
    }

    // The world matrices of a frame's first upload are not the previous ones of its second.
    scene.place(node, [2.0; 3]);
    let _ = scene.update().upload(cursor);
    assert_eq!(sent_after_copy(&mut scene, cursor), None);
    assert_eq!(sent_after_copy(&mut scene, &mut FeedCursor::new()), None);
    Ok(())
}

#[test]
fn a_move_sends_the_state_only_of_the_nodes_whose_winding_flips() -> Outcome {
    // With one node the update goes row by row, and with many by whole pages.
    for count in [1, 500] {
        let mut scene = Scene::new();
        let nodes = scene.field(count, |index| [index as f32, 0.0, 0.0]);
        let (cursor, last) = (&mut following(&mut scene), nodes[count - 1]);
        let steps = [
            ([2.0, 2.0, 2.0], false),
            ([-1.0, 1.0, 1.0], true),
            // Too flat or too small for an f32 to tell the sign of the determinant.
            ([-1e-20, 1.0, 1.0], false),
            ([1e-20, 1e-20, 1e-20], true),
        ];
        for (scale, flips) in steps {
            scene.edit_transforms(|_, transform| transform.position.y += 1.0);
            scene.node_mut(last)?.set_scale(scale);
            let upload = scene.update().upload(cursor);
            assert_eq!(upload.records::<Affine>().len(), count);
            let flipped = Vec::from_iter(flips.then(|| last.gpu_slot()));
            assert_eq!(indexes(upload.records::<GpuState>()), flipped, "{scale:?}");
        }
    }
    Ok(())
}

#[test]
fn a_winding_that_a_partial_frame_sent_early_is_put_right() -> Outcome {
    let mut scene = Scene::new();
    let [updated, stale] = [(); 2].map(|()| scene.block(None, [0.0; 3]));
    let (cursor, mut states) = (&mut FeedCursor::new(), [GpuState::zeroed(); 2]);
    scene.update().upload(cursor).records().write(&mut states)?;

    scene.node_mut(stale)?.set_scale([-1.0; 3]).set_opacity(0.5);
    scene
        .update_subtree(updated)?
        .upload(cursor)
        .records()
        .write(&mut states)?;
    assert_ne!(states[1].flags & GpuState::MIRRORED, 0);
    scene.node_mut(stale)?.set_scale([1.0; 3]);
    scene.update().upload(cursor).records().write(&mut states)?;
    assert_eq!(states[1].flags & GpuState::MIRRORED, 0);
    Ok(())
}

#[test]
fn a_drawable_cursor_follows_the_nodes_with_geometry() -> Outcome {
    let mut scene = Scene::new();
    let group = scene.spawn(None)?;
    let mesh = scene.block(Some(group), [0.0; 3]);
    let (cursor, mut worlds) = (&mut FeedCursor::drawable(), [Affine::zeroed(); 2]);
    assert_eq!(scene.update().upload(cursor).added(), [mesh]);

    scene.place(group, [1.0; 3]);
    assert_eq!(scene.update().feed(cursor).changed(), [mesh]);

    let geometry = scene.node(mesh)?.geometry();
    scene.node_mut(group)?.set_geometry(geometry)?;
    scene.node_mut(mesh)?.set_geometry(None)?;
    worlds[1] = Affine::IDENTITY;
    let upload = scene.update().upload(cursor);
    assert_eq!(
        (upload.added(), upload.removed()),
        (&[group][..], &[mesh][..])
    );
    upload.records().write(&mut worlds)?;
    assert_eq!(
        worlds,
        [scene.node(group)?.world_matrix(), Affine::zeroed()]
    );
    Ok(())
}

#[test]
fn a_lagging_cursor_gets_just_the_nodes_that_changed() {
    let mut scene = Scene::new();
    let nodes = scene.field(1000, |_| [0.0; 3]);
    let (mut eager, mut lagging) = (FeedCursor::new(), FeedCursor::new());
    let _ = scene.update().upload(&mut eager);
    let _ = scene.update().upload(&mut lagging);
    for &node in &nodes[10..15] {
        scene.place(node, [1.0; 3]);
        assert_eq!(scene.update().feed(&mut eager).changed(), [node]);
    }
    // Every row moves in memory.
    scene.despawn(nodes[0]).unwrap();
    scene.shrink_to_fit();
    assert_eq!(scene.update().feed(&mut lagging).changed(), &nodes[10..15]);
}

#[test]
fn an_upload_names_the_geometry_slots_that_changed() -> Outcome {
    let (mut scene, cursor) = (Scene::new(), &mut FeedCursor::new());
    let [kept, grown, gone] = [(); 3].map(|()| scene.add_geometry(cube(1.0)).unwrap());
    let all = [kept, grown, gone].map(|geometry| geometry.gpu_slot());
    assert_eq!(scene.update().upload(cursor).geometry_slots(), all);

    scene.set_geometry_bounds(grown, cube(2.0))?;
    scene.remove_geometry(gone)?;
    assert_eq!(scene.update().upload(cursor).geometry_slots(), &all[1..]);
    let found = [0, all[1], all[2], u32::MAX].map(|slot| scene.find_geometry_by_gpu_slot(slot));
    assert_eq!(found, [None, Some(grown), None, None]);
    Ok(())
}

#[test]
fn a_buffer_that_is_too_short_is_refused_and_can_be_tried_again() -> Outcome {
    let (mut scene, mut cursor) = (Scene::new(), FeedCursor::new());
    scene.field(3, |_| [1.0; 3]);
    let upload = scene.update().upload(&mut cursor);
    let (patch, mut worlds) = (upload.records::<Affine>(), [Affine::IDENTITY; 4]);
    let refusal = Err(Error::StagingLength {
        needed: 3,
        given: 2,
    });
    assert_eq!(patch.write(&mut worlds[..2]), refusal);
    assert_eq!(patch.pack(&mut [0; 2], &mut worlds), refusal);
    assert_eq!(patch.pack(&mut [0; 3], &mut worlds[..2]), refusal);
    assert_eq!(worlds, [Affine::IDENTITY; 4]);

    patch.write(&mut worlds)?;
    assert_eq!(
        worlds.map(|world| world.translation().x),
        [1.0, 1.0, 1.0, 0.0]
    );
    Ok(())
}

/// Of a size that cannot be written past the cache.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Height(f32);

impl GpuRecord for Height {
    fn of(node: NodeRef<'_>) -> Self {
        Self(node.world_position().y)
    }
}

#[test]
fn a_large_patch_equals_a_dump_at_any_alignment() -> Outcome {
    fn check<R: GpuRecord + PartialEq>(scene: &mut Scene) -> Outcome {
        let (frame, mut cursor) = (scene.update(), FeedCursor::new());
        let upload = frame.upload(&mut cursor);
        let (patch, slots) = (upload.records::<R>(), 0..frame.scene().gpu_slot_count());
        let dump = Vec::from_iter(frame.records::<R>(slots.clone()));
        let words = size_of_val(&dump[..]) / 4;
        for offset in 0..4 {
            let mut memory = vec![0_u32; words + offset];
            let buffer: &mut [R] = bytemuck::cast_slice_mut(&mut memory[offset..]);
            patch.write(buffer)?;
            assert!(*buffer == dump);

            let mut indexes = vec![0; patch.len()];
            patch.pack(&mut indexes, buffer)?;
            assert!(
                indexes
                    .iter()
                    .zip(&*buffer)
                    .all(|(&slot, record)| dump[slot as usize] == *record)
            );
            frame.write_records(slots.clone(), buffer)?;
            assert!(*buffer == dump);
        }
        Ok(())
    }

    let mut scene = Scene::new();
    let nodes = scene.field(80_000, |index| [index as f32; 3]);
    // Scatter the slots of some pages.
    scene.despawn_tree_batch(&Vec::from_iter(nodes[..9000].iter().step_by(3).copied()))?;
    scene.field(2000, |index| [-(index as f32); 3]);
    scene.track_motion(true);
    scene.end_frame();
    scene.edit_transforms(|_, transform| transform.position.y += 0.5);
    check::<Affine>(&mut scene)?;
    check::<PreviousMatrix>(&mut scene)?;
    check::<GpuBounds>(&mut scene)?;
    check::<Height>(&mut scene)
}

#[test]
fn the_scene_stops_recording_when_its_last_cursor_has_gone() {
    let mut scene = Scene::new();
    let node = scene.field(50_000, |_| [0.0; 3])[0];
    let memory_after_a_move = |scene: &mut Scene, x| {
        scene.place(node, [x; 3]);
        scene.update();
        scene.memory_usage()
    };
    let (before, mut cursor) = (memory_after_a_move(&mut scene, 1.0), FeedCursor::new());
    let _ = scene.update().upload(&mut cursor);
    let watched = memory_after_a_move(&mut scene, 2.0);
    assert!(
        (before + 25_000..before + 100_000).contains(&watched),
        "{before} {watched}"
    );
    drop(cursor);
    assert!(memory_after_a_move(&mut scene, 3.0) < before + 2000);
    assert_eq!(
        scene.update().feed(&mut FeedCursor::new()).added().len(),
        50_000
    );
}

#[test]
fn stages_are_timed_only_on_request() {
    let mut scene = Scene::new();
    scene.field(10, |_| [0.0; 3]);
    scene.update();
    assert_eq!(scene.stage_times(), None);

    assert!(!scene.tracks_stage_times());
    scene.track_stage_times(true);
    assert!(scene.tracks_stage_times());
    scene.field(50_000, |_| [0.0; 3]);
    scene.update();
    let times = scene.stage_times().unwrap();
    assert!(!times.matrices.is_zero());
    assert_eq!([times.palettes, times.skin_bounds], [Duration::ZERO; 2]);
    scene.update();
    assert_eq!(scene.stage_times(), Some(times));
}

#[test]
fn write_records_makes_a_callers_records_on_the_calling_thread() -> Outcome {
    thread_local!(static TINT: Cell<u32> = const { Cell::new(0) });

    #[derive(Clone, Copy, Pod, Zeroable)]
    #[repr(C)]
    struct Tinted(u32);

    impl GpuRecord for Tinted {
        fn of(_: NodeRef<'_>) -> Self {
            Self(TINT.get())
        }
    }

    /// Runs each helper to its end at once, so that it takes every task that is left.
    struct Eager;

    impl JobSystem for Eager {
        fn thread_count(&self) -> usize {
            2
        }

        fn spawn(&self, helper: Helper) {
            std::thread::spawn(|| helper.run()).join().unwrap();
        }
    }

    let (mut scene, mut staging) = (Scene::new(), vec![Tinted(0); 40_000]);
    scene.set_job_system(Some(Arc::new(Eager)));
    scene.field(staging.len(), |_| [0.0; 3]);
    TINT.set(7);
    scene.update().write_records(0..40_000, &mut staging)?;
    assert!(staging.iter().all(|record| record.0 == 7));
    Ok(())
}

#[test]
fn a_batch_of_moves_sends_the_state_of_each_node_that_it_shows() -> Outcome {
    let (mut scene, cursor) = (Scene::new(), &mut FeedCursor::new());
    let [hidden, _bystander] = [(); 2].map(|()| scene.spawn(None).unwrap());
    let branch = scene.spawn(Some(hidden))?;
    let [first, second] = [(); 2].map(|()| scene.spawn(Some(branch)).unwrap());
    scene.node_mut(hidden)?.set_visible(false);
    let _ = scene.update().upload(cursor);
    scene.set_parent_batch(&[(first, None), (branch, Some(first))])?;
    let states = indexes(scene.update().upload(cursor).records::<GpuState>());
    assert_eq!(states, [branch, first, second].map(NodeId::gpu_slot));
    Ok(())
}
