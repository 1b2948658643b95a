//! The same edits give the same bits.

use pleach::{
    Affine, Backend, DrawBuffer, GpuBounds, GpuState, Joint, NodeId, Scene, Skin, Transform,
};
use pleach_tests::{Camera, HAS_THREADS};
use rand::{RngCore, SeedableRng};
use rand_pcg::Pcg32;

use crate::support::*;

/// These change only when the arithmetic is changed on purpose.
const GOLDEN: u64 = 0x956c_f3ef_78d2_7be2;
const RENDERED_GOLDEN: u64 = 0x9d51_7dc5_736d_8267;
const NODES: usize = 60_000;

/// Uses the generator's raw output, whose values are fixed for good.
struct Random(Pcg32);

impl Random {
    fn pick(&mut self, nodes: &[NodeId]) -> NodeId {
        nodes[self.0.next_u32() as usize % nodes.len()]
    }

    fn floats<const N: usize>(&mut self, low: f32, high: f32) -> [f32; N] {
        [(); N].map(|()| low + (high - low) * (self.0.next_u32() >> 8) as f32 / (1 << 24) as f32)
    }

    fn transform(&mut self) -> Transform {
        Transform::new(
            self.floats::<3>(-20.0, 20.0),
            self.floats::<4>(-1.0, 1.0),
            self.floats::<3>(0.7, 1.3),
        )
    }
}

/// Builds and edits a scene under one root, calling `between` after each round.
fn edited_scene(backend: Backend, mut between: impl FnMut(&mut Scene)) -> Scene {
    let mut random = Random(Pcg32::seed_from_u64(7));
    let mut scene = Scene::new();
    scene.set_backend(backend).unwrap();
    let geometry = scene.add_geometry(cube(0.5)).unwrap();
    let mut nodes = scene.forest(None, NODES, Some(geometry), bushy);
    let transforms: Vec<_> = nodes.iter().map(|&id| (id, random.transform())).collect();
    scene.set_transform_batch(&transforms).unwrap();

    for writes in [1, 30_000, 3000, 40] {
        between(&mut scene);
        for _ in 0..writes {
            let node = random.pick(&nodes[NODES / 8..]);
            scene
                .node_mut(node)
                .unwrap()
                .set_transform(random.transform());
        }
        for _ in 0..50 {
            // A parent earlier in the list is never a descendant.
            let (node, parent) = (random.pick(&nodes[500..]), random.pick(&nodes[..500]));
            scene.set_parent(node, Some(parent)).unwrap();
            let shear = Affine::from_cols_array(random.floats(-1.0, 1.0));
            scene
                .node_mut(random.pick(&nodes[500..]))
                .unwrap()
                .set_local_matrix(shear);
            nodes.push(scene.solid(Some(parent), random.transform(), cube(2.0)));
        }
        scene.despawn_tree(random.pick(&nodes[100..500])).unwrap();
        nodes.retain(|&id| scene.contains(id));
    }
    scene
}

/// Over every matrix and box, and the depth-first ranks of the visible nodes.
fn hash(scene: &mut Scene) -> u64 {
    let frame = scene.update();
    let visible = visible(frame, &Camera::new(1.0, 60.0).view());
    assert!(
        (NODES / 100..NODES / 2).contains(&visible.len()),
        "{} visible",
        visible.len()
    );

    let mut visible = visible.into_iter().peekable();
    let mut words = Vec::new();
    for id in frame.scene().nodes() {
        words.extend(
            frame
                .node(id)
                .unwrap()
                .world_matrix()
                .to_cols_array()
                .map(f32::to_bits),
        );
        for bounds in [frame.own_world_bounds(id), frame.world_bounds(id)] {
            let bounds = bounds.unwrap().unwrap();
            words.extend(
                [bounds.min, bounds.max]
                    .iter()
                    .flat_map(|v| v.as_array().map(f32::to_bits)),
            );
        }
        words.push(visible.next_if_eq(&id).is_some().into());
    }
    assert_eq!(visible.next(), None);
    fnv(words)
}

fn fnv(words: Vec<u32>) -> u64 {
    let bytes = words.into_iter().flat_map(u32::to_le_bytes);
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

/// Gives a scene skins, pivots, f64 positions and render state, far from zero.
fn rendered_scene(backend: Backend, mut between: impl FnMut(&mut Scene)) -> Scene {
    const FAR: [f64; 3] = [6_371_000.25, -1_000_000.125, 0.001];
    let (mut scene, mut random) = (
        edited_scene(backend, |_| {}),
        Random(Pcg32::seed_from_u64(8)),
    );
    let nodes: Vec<_> = scene.nodes().collect();
    scene.node_mut(nodes[0]).unwrap().set_precise_position(FAR);
    for round in 0..3 {
        between(&mut scene);
        for index in 0..1500 {
            let [exact, pivoted, drawn] = [(); 3].map(|()| random.pick(&nodes[1..]));
            let position = random.floats(-60.0, 60.0).map(|n| f64::from(n) / 3.0);
            scene
                .node_mut(exact)
                .unwrap()
                .set_precise_position(position);
            scene
                .node_mut(pivoted)
                .unwrap()
                .set_pivot(random.floats::<3>(-2.0, 2.0));
            let mut node = scene.node_mut(drawn).unwrap();
            node.set_blended(index % 2 == 0)
                .set_clips(index % 3 == 0)
                .set_occluded(index % 5 == 0);
            node.set_render_order(index % 7 / 3 - 1)
                .set_sub_order(index % 11 - 5)
                .set_never_culled(index % 97 == 0);
        }
        // Enough joints to be posed in several tasks.
        for count in 0..150 {
            let joint = |index: usize| {
                let joint = Joint::new(random.pick(&nodes))
                    .with_inverse_bind(random.transform().to_matrix());
                [
                    joint,
                    joint.with_bounds(Some(cube(0.25))),
                    joint.with_bounds(None),
                ][index % 3]
            };
            let skin = Skin::new((0..count).map(joint));
            scene
                .node_mut(random.pick(&nodes))
                .unwrap()
                .set_skin(Some(skin))
                .unwrap();
        }
        // The last round moves only some of the nodes.
        scene
            .set_origin(FAR.map(|n| n + 0.1 * f64::from(round.min(1))))
            .unwrap();
    }
    scene
}

/// Over every record and palette, and the draw lists of three views.
fn rendered_hash(scene: &mut Scene) -> u64 {
    let (frame, mut words) = (scene.update(), Vec::<u32>::new());
    let slots = frame.scene().nodes().map(NodeId::gpu_slot);
    words.extend(
        frame
            .records::<Affine>(slots.clone())
            .flat_map(bytemuck::cast::<_, [u32; 12]>),
    );
    words.extend(
        frame
            .records::<GpuBounds>(slots.clone())
            .flat_map(bytemuck::cast::<_, [u32; 8]>),
    );
    words.extend(frame.records(slots).map(|state: GpuState| state.flags));
    for id in frame.scene().nodes() {
        words.extend(bytemuck::cast_slice(frame.palette(id).unwrap()));
    }
    let view = |far| Camera::new(1.0, far).view();
    let views = [
        view(60.0),
        view(200.0).with_min_size(30.0, 1000.0),
        view(30.0).shadow_casters_only().without_near_plane(),
    ];
    for list in frame.draw_lists(&views, &mut DrawBuffer::new()) {
        assert!(
            (NODES / 200..NODES / 2).contains(&list.len()) && list.masks().len() == 8,
            "{}",
            list.len()
        );
        words.extend(list.masks().iter().map(|mask| mask.node.gpu_slot()));
        words.extend(list.occluded().iter().map(|id| id.gpu_slot()));
        for draw in list.iter() {
            words.extend([draw.gpu_slot(), draw.stencil_test().into()]);
            words.extend([draw.distance(), draw.projected_size()].map(f32::to_bits));
        }
    }
    fnv(words)
}

type Between<'a> = &'a mut dyn FnMut(&mut Scene);

/// Holds the hash of a scene to its golden value on each back end and on 1, 2 and 7 threads.
fn assert_golden_everywhere(golden: u64, hash: fn(Backend, Between) -> u64) {
    for backend in [Backend::Portable, Backend::Avx2]
        .into_iter()
        .filter(|b| b.is_available())
    {
        let counts: &[usize] = if HAS_THREADS { &[1, 2, 7] } else { &[1] };
        for &threads in counts {
            let mut tasks = 0;
            let mut update = |scene: &mut Scene| tasks = tasks.max(scene.update().stats().tasks);
            let hash = on_threads(threads, || hash(backend, &mut update));
            assert_eq!(hash, golden, "{backend} on {threads} threads");
            assert!(threads == 1 || tasks > 1, "the scene is too small to split");
        }
    }
}

#[test]
fn every_thread_count_and_back_end_gives_the_golden_hash() {
    assert_golden_everywhere(GOLDEN, |backend, between| {
        hash(&mut edited_scene(backend, between))
    });
}

#[test]
fn every_thread_count_and_back_end_renders_the_golden_hash() {
    assert_golden_everywhere(RENDERED_GOLDEN, |backend, between| {
        rendered_hash(&mut rendered_scene(backend, between))
    });
}

/// Both hashes, with `between` run after each round of edits.
fn hashes(between: fn(&mut Scene)) -> [u64; 2] {
    [
        hash(&mut edited_scene(Backend::best(), between)),
        rendered_hash(&mut rendered_scene(Backend::best(), between)),
    ]
}

#[test]
fn one_full_update_gives_the_same_hash_as_many_small_ones() {
    assert_eq!(hashes(|_| {}), [GOLDEN, RENDERED_GOLDEN]);
}

#[test]
fn the_layout_of_the_rows_does_not_show_in_the_hash() {
    let repack = |scene: &mut Scene| {
        scene.update();
        scene.shrink_to_fit();
    };
    assert_eq!(hashes(repack), [GOLDEN, RENDERED_GOLDEN]);
}
