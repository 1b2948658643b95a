//! Palettes that are shared, and their places in a renderer's buffer.

use pleach::{Affine, FeedCursor, GpuRecord, GpuSkin, GpuState, Joint, NodeId, Scene, Skin};

use crate::stage::*;
use crate::upload::indexes;

fn joints(scene: &mut Scene, count: usize) -> Vec<NodeId> {
    (0..count).map(|_| scene.spawn(None).unwrap()).collect()
}

fn skinned(scene: &mut Scene, joints: impl IntoIterator<Item = Joint>) -> NodeId {
    let mesh = scene.block(None, [0.0; 3]);
    scene
        .node_mut(mesh)
        .unwrap()
        .set_skin(Some(Skin::new(joints)))
        .unwrap();
    mesh
}

fn plain(joints: &[NodeId]) -> impl Iterator<Item = Joint> {
    joints.iter().copied().map(Joint::new)
}

fn place_of(scene: &mut Scene, mesh: NodeId) -> std::ops::Range<u32> {
    let GpuSkin {
        offset,
        joint_count: joints,
        ..
    } = GpuSkin::of(scene.update().node(mesh).unwrap());
    offset..offset + joints
}

#[test]
fn meshes_with_the_same_joints_and_binds_share_a_palette_and_keep_their_own_boxes() -> Outcome {
    let mut scene = Scene::new();
    let bones = joints(&mut scene, 3);
    let body = skinned(&mut scene, plain(&bones));
    let hat = skinned(
        &mut scene,
        plain(&bones).map(|joint| joint.with_bounds(Some(cube(0.25)))),
    );
    let moved = Affine::from_rows([[2.0; 4]; 3]);
    let cape = skinned(
        &mut scene,
        plain(&bones).map(|joint| joint.with_inverse_bind(moved)),
    );
    assert_eq!(
        [body, hat, cape].map(|mesh| place_of(&mut scene, mesh)),
        [0..3, 0..3, 3..6]
    );
    assert_eq!(scene.gpu_palette_len(), 6);

    scene.place(bones[2], [0.0, 4.0, 0.0]);
    let frame = scene.update();
    let top = |mesh| frame.own_world_bounds(mesh).unwrap().unwrap().max.y;
    assert_eq!(
        (frame.stats().skins_changed, top(body), top(hat)),
        (3, 4.5, 4.25)
    );
    assert_eq!(frame.upload(&mut FeedCursor::new()).palettes().len(), 6);

    // A mesh's own move poses it alone.
    scene.place(hat, [9.0; 3]);
    assert_eq!(scene.update().stats().skins_changed, 1);
    Ok(())
}

#[test]
fn a_dead_joint_gives_each_mesh_a_palette_of_its_own() -> Outcome {
    let mut scene = Scene::new();
    let bones = joints(&mut scene, 2);
    let meshes = [(); 2].map(|()| skinned(&mut scene, plain(&bones)));
    scene.place(meshes[1], [7.0; 3]);
    scene.despawn(bones[1])?;
    assert_eq!(meshes.map(|mesh| place_of(&mut scene, mesh)), [0..2, 2..4]);
    let frame = scene.update();
    assert_eq!(
        meshes.map(|mesh| frame.palette(mesh).unwrap()[1].translation().x),
        [0.0, 7.0]
    );
    Ok(())
}

#[test]
fn a_palette_keeps_its_place_and_new_ones_fill_the_holes() -> Outcome {
    let mut scene = Scene::new();
    let rig = |scene: &mut Scene, count| {
        let bones = joints(scene, count);
        skinned(scene, plain(&bones))
    };
    let [a, b, c, kept, last] = [4, 5, 6, 7, 3].map(|count| rig(&mut scene, count));
    scene.despawn_tree_batch(&[a, c, b, last])?;
    assert_eq!(place_of(&mut scene, kept), 15..22);

    // The shortest hole that fits, the joined holes, and then the end of the buffer.
    let new = [2, 14, 5].map(|count| rig(&mut scene, count));
    assert_eq!(
        new.map(|mesh| place_of(&mut scene, mesh)),
        [22..24, 0..14, 24..29]
    );
    assert_eq!(
        (place_of(&mut scene, kept), scene.gpu_palette_len()),
        (15..22, 29)
    );
    Ok(())
}

#[test]
fn only_the_palettes_that_moved_are_sent_and_previous_ones_catch_up() -> Outcome {
    let (mut scene, cursor) = (Scene::new(), &mut FeedCursor::drawable());
    let bones = joints(&mut scene, 4);
    let [_resting, walking] = [&bones[..2], &bones[2..]].map(|own| skinned(&mut scene, plain(own)));
    scene.track_motion(true);
    scene.end_frame();
    let (mut now, mut before) = ([Affine::IDENTITY; 4], [Affine::IDENTITY; 4]);
    let _ = scene.update().upload(cursor);
    let mut heights = |scene: &mut Scene| {
        let upload = scene.update().upload(cursor);
        upload.palettes().write(&mut now).unwrap();
        upload.previous_palettes().write(&mut before).unwrap();
        (
            indexes(upload.palettes()),
            [now[3], before[3]].map(|joint| joint.translation().y),
        )
    };

    scene.place(bones[3], [0.0, 1.0, 0.0]);
    assert_eq!(heights(&mut scene), (vec![2, 3], [1.0, 0.0]));
    scene.end_frame();
    assert_eq!(heights(&mut scene), (vec![2, 3], [1.0, 1.0]));
    scene.end_frame();
    assert_eq!(heights(&mut scene), (vec![], [1.0, 1.0]));

    scene.place(bones[3], [0.0, 50.0, 0.0]);
    assert_eq!(heights(&mut scene).1, [50.0, 1.0]);
    scene.node_mut(bones[3])?.teleport();
    assert_eq!(heights(&mut scene).1, [50.0, 50.0]);
    assert_eq!(scene.update().previous_palette(walking)?.count(), 2);
    Ok(())
}

#[test]
fn a_pose_sends_the_state_of_its_meshes_only_if_their_winding_flips() -> Outcome {
    let (mut scene, cursor) = (Scene::new(), &mut FeedCursor::drawable());
    let bones = joints(&mut scene, 2);
    let follows_first = skinned(&mut scene, plain(&bones));
    let idle_first = Joint::new(bones[0]).with_bounds(None);
    let follows_second = skinned(&mut scene, [idle_first, Joint::new(bones[1])]);
    let _ = scene.update().upload(cursor);
    let steps = [
        (0, 2.0, None),
        (0, -1.0, Some(follows_first)),
        (0, -2.0, None),
        (1, -1.0, Some(follows_second)),
    ];
    for (bone, scale, flipped) in steps {
        scene.node_mut(bones[bone])?.set_scale([scale; 3]);
        let upload = scene.update().upload(cursor);
        let flipped = Vec::from_iter(flipped.map(NodeId::gpu_slot));
        assert_eq!(
            indexes(upload.records::<GpuState>()),
            flipped,
            "{bone} {scale}"
        );
    }
    Ok(())
}

#[test]
fn shrinking_gives_back_the_tables_of_a_crowd_that_has_gone() -> Outcome {
    let memory_with = |passing: usize, is_skinned: bool| {
        let mut scene = Scene::new();
        let bones = joints(&mut scene, 1 + passing);
        let meshes = scene.field(bones.len(), |_| [0.0; 3]);
        for (&mesh, &bone) in meshes.iter().zip(&bones).filter(|_| is_skinned) {
            scene
                .node_mut(mesh)?
                .set_skin(Some(Skin::new([Joint::new(bone)])))?;
        }
        scene.update();
        scene.despawn_tree_batch(&[&meshes[1..], &bones[1..]].concat())?;
        scene.shrink_to_fit();
        Ok::<_, pleach::Error>(scene.memory_usage())
    };
    // What stays is the index from joints to palettes, of 4 bytes a slot.
    let for_skins = memory_with(10_000, true)? - memory_with(10_000, false)?;
    assert!(for_skins < 8 * 10_000, "{for_skins}");
    Ok(())
}

#[test]
fn the_meshes_of_a_shared_palette_all_flip_when_their_mirrored_joint_dies() -> Outcome {
    let (mut scene, cursor) = (Scene::new(), &mut FeedCursor::drawable());
    let bones = joints(&mut scene, 2);
    let meshes = [(); 3].map(|()| skinned(&mut scene, plain(&bones)));
    scene.node_mut(bones[0])?.set_scale([-1.0; 3]);
    let _ = scene.update().upload(cursor);
    scene.despawn(bones[0])?;
    let states = indexes(scene.update().upload(cursor).records::<GpuState>());
    assert_eq!(states, meshes.map(NodeId::gpu_slot));
    Ok(())
}
