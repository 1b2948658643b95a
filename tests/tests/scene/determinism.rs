//! The same edits give the same bits.

use pleach::{Affine, Backend, NodeId, Scene, Transform};
use pleach_tests::Camera;
use rand::{RngCore, SeedableRng};
use rand_pcg::Pcg32;

use crate::support::*;

/// Changes only when the arithmetic is changed on purpose.
const GOLDEN: u64 = 0x956c_f3ef_78d2_7be2;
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

/// FNV-1a over every matrix and box, and the depth-first ranks of the visible nodes.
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
    let bytes = words.into_iter().flat_map(u32::to_le_bytes);
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

#[test]
fn every_thread_count_and_back_end_gives_the_golden_hash() {
    for backend in [Backend::Portable, Backend::Avx2]
        .into_iter()
        .filter(|b| b.is_available())
    {
        for threads in [1, 2, 7] {
            let mut tasks = 0;
            let update = |scene: &mut Scene| tasks = tasks.max(scene.update().stats().tasks);
            let hash = on_threads(threads, || hash(&mut edited_scene(backend, update)));
            assert_eq!(hash, GOLDEN, "{backend} on {threads} threads");
            assert!(threads == 1 || tasks > 1, "the scene is too small to split");
        }
    }
}

#[test]
fn one_full_update_gives_the_same_hash_as_many_small_ones() {
    assert_eq!(hash(&mut edited_scene(Backend::best(), |_| {})), GOLDEN);
}

#[test]
fn the_layout_of_the_rows_does_not_show_in_the_hash() {
    let repack = |scene: &mut Scene| {
        scene.update();
        scene.repack();
    };
    assert_eq!(hash(&mut edited_scene(Backend::best(), repack)), GOLDEN);
}
