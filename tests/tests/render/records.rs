//! The bytes that a shader reads.

use std::mem::offset_of;

use bytemuck::{Pod, Zeroable};
use pleach::{
    Affine, Error, GpuBounds, GpuRecord, GpuState, NodeId, NodeMut, NodeRef, PreviousMatrix, Scene,
    Skin,
};

use crate::stage::*;

fn record<R: GpuRecord>(scene: &mut Scene, node: NodeId) -> R {
    scene.update().records([node.gpu_slot()]).next().unwrap()
}

#[test]
fn records_have_their_documented_layouts() {
    assert_eq!([size_of::<Affine>(), size_of::<PreviousMatrix>()], [48, 48]);
    assert_eq!([size_of::<GpuBounds>(), size_of::<GpuState>()], [32, 16]);
    let bounds = [
        offset_of!(GpuBounds, min),
        offset_of!(GpuBounds, is_present),
        offset_of!(GpuBounds, max),
    ];
    assert_eq!(bounds, [0, 12, 16]);
    let state = [
        offset_of!(GpuState, flags),
        offset_of!(GpuState, layers),
        offset_of!(GpuState, opacity),
        offset_of!(GpuState, geometry),
    ];
    assert_eq!(state, [0, 4, 8, 12]);
}

#[test]
fn a_matrix_is_three_rows_and_a_box_says_whether_it_is_there() -> Outcome {
    let mut scene = Scene::new();
    let node = scene.solid(None, scaled([7.0, 8.0, 9.0], [2.0, 4.0, 6.0]), cube(0.5));
    let floats: [f32; 12] = bytemuck::cast(record::<Affine>(&mut scene, node));
    assert_eq!(
        floats,
        [2.0, 0.0, 0.0, 7.0, 0.0, 4.0, 0.0, 8.0, 0.0, 0.0, 6.0, 9.0]
    );
    let expected = GpuBounds {
        min: [6.0; 3],
        is_present: 1,
        max: [8.0, 10.0, 12.0],
        reserved: 0,
    };
    assert_eq!(record::<GpuBounds>(&mut scene, node), expected);

    let bare = scene.spawn(None)?;
    scene.place(node, [f32::NAN; 3]);
    assert_eq!(
        [node, bare].map(|node| record::<GpuBounds>(&mut scene, node)),
        [GpuBounds::zeroed(); 2]
    );
    Ok(())
}

#[test]
fn each_flag_has_its_own_bit() -> Outcome {
    type Toggle = (u32, fn(&mut NodeMut<'_>));
    let toggles: [Toggle; 11] = [
        (GpuState::HAS_GEOMETRY, |node| _ = node.set_geometry(None)),
        (GpuState::SHOWN, |node| _ = node.set_enabled(false)),
        (GpuState::MIRRORED, |node| _ = node.set_scale([-1.0; 3])),
        (GpuState::BLENDED, |node| _ = node.set_blended(true)),
        (GpuState::CASTS_SHADOW, |node| {
            _ = node.set_casts_shadow(false)
        }),
        (GpuState::RECEIVES_SHADOW, |node| {
            _ = node.set_receives_shadow(false)
        }),
        (GpuState::NEVER_CULLED, |node| {
            _ = node.set_never_culled(true)
        }),
        (GpuState::OCCLUDED, |node| _ = node.set_occluded(true)),
        (GpuState::CLIPS, |node| _ = node.set_clips(true)),
        (GpuState::PICKABLE, |node| _ = node.set_pickable(false)),
        (GpuState::SKINNED, |node| {
            _ = node.set_skin(Some(Skin::new([])))
        }),
    ];
    let mut scene = Scene::new();
    for (index, (flag, toggle)) in toggles.into_iter().enumerate() {
        let node = scene.block(None, Y);
        let fresh = GpuState {
            flags: 0b100_0110_0111,
            layers: 1,
            opacity: 1.0,
            geometry: index as u32 + 1,
        };
        assert_eq!(record::<GpuState>(&mut scene, node), fresh);
        toggle(&mut scene.node_mut(node)?);
        // Shaders have these numbers written in.
        assert_eq!(flag, 2 << index);
        assert_eq!(
            record::<GpuState>(&mut scene, node).flags,
            fresh.flags ^ flag
        );
    }
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Instance {
    world: Affine,
    state: GpuState,
}

impl GpuRecord for Instance {
    fn of(node: NodeRef<'_>) -> Self {
        Self {
            world: Affine::of(node),
            state: GpuState::of(node),
        }
    }
}

#[test]
fn a_callers_record_fills_staging_bytes_and_a_slot_without_a_node_is_zeros() -> Outcome {
    let mut scene = Scene::new();
    let [dead, live, detached] = [(); 3].map(|()| scene.block(None, Y));
    scene.node_mut(live)?.set_layers(6).set_opacity(1.5);
    scene.despawn(dead)?;
    scene.detach(detached)?;
    let mut words = [u32::MAX; 6 * 16];
    let staging: &mut [Instance] = bytemuck::cast_slice_mut(&mut words);
    scene
        .update()
        .write_records([1, 0, 2, 3, u32::MAX - 1, u32::MAX], staging)?;
    assert_eq!(staging[0].world, at(Y).to_matrix());
    assert_eq!(
        (staging[0].state.layers, staging[0].state.opacity),
        (6, 1.5)
    );
    assert_eq!(words[16..], [0; 5 * 16]);
    Ok(())
}

#[test]
fn staging_memory_of_another_length_is_refused_and_left_alone() {
    let mut scene = Scene::new();
    scene.chain::<3>();
    let mut staging = [Affine::zeroed(); 2];
    for needed in [0, 1, 3, u32::MAX] {
        let refusal = Error::StagingLength {
            needed: needed as usize,
            given: 2,
        };
        assert_eq!(
            scene.update().write_records(0..needed, &mut staging),
            Err(refusal)
        );
    }
    assert_eq!(staging, [Affine::zeroed(); 2]);
}

#[test]
fn every_answer_is_the_same_with_bounds_off_and_when_they_come_back() -> Outcome {
    let [mut kept, mut toggled] = [(); 2].map(|()| Scene::new());
    let [nodes, _] =
        [&mut kept, &mut toggled].map(|scene| scene.field(3000, |i| [0.0, 0.0, 9.0 - i as f32]));
    let early = [kept.snapshot(), toggled.snapshot()];
    for (round, tracks) in [false, false, true, false, false, true, true]
        .into_iter()
        .enumerate()
    {
        toggled.track_bounds(tracks);
        let mut answers = Vec::new();
        for (scene, early) in [&mut kept, &mut toggled].into_iter().zip(&early) {
            match round {
                1 | 2 => scene.edit_transforms(|_, pose| pose.position.z -= 0.25),
                4 => scene.restore(early)?,
                5 => scene.shrink_to_fit(),
                _ => scene.set_parent(nodes[2000 + round], Some(nodes[50]))?,
            }
            let frame = scene.update();
            assert_valid(frame.scene());
            answers.push((
                (
                    frame.bounds(),
                    frame.world_bounds(nodes[50])?,
                    frame.own_world_bounds(nodes[9])?,
                ),
                (visible(frame, &camera()), hits(frame, [0.0; 3], AHEAD)),
                frame.pick(&ahead_from(0.0, 0.0), &Default::default())?,
                (
                    Vec::<GpuBounds>::from_iter(frame.records(0..3000)),
                    frame.non_finite_nodes().count(),
                ),
            ));
        }
        assert!(
            toggled.tracks_bounds() == tracks && answers[0] == answers[1],
            "round {round}"
        );
    }
    Ok(())
}
