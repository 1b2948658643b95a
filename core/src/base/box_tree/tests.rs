use pleach_simd::{Kernels, PACKED_BLOCKS, RoughRay, Rounding, UnitRay};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

use super::cells::MAX_BUCKETS;
use super::cluster::Clusterer;
use super::groups::{Grouper, Output};
use super::*;
use crate::base::threads::Threads;

/// Boxes around one magnitude, with some that are flat, coincident or as large as can be.
pub(super) fn random_box(random: &mut Pcg64, scale: f32, offset: f32) -> Bounds {
    let min = [(); 3].map(|()| offset + scale * random.random_range(-1.0..1.0));
    let size = scale * 0.5_f32.powi(random.random_range(0..20));
    let max = min.map(|n| n + size * random.random_range(0..3) as f32 * 0.25);
    let (min, max) = match random.random_range(0..200) {
        0 => ([f32::MIN; 3], [f32::MAX; 3]),
        1..20 => ([offset; 3], [offset; 3]),
        _ => (min, max),
    };
    Bounds { min, max }
}

fn workers(threads: &Threads) -> Workers<'_> {
    let kernels = Kernels::avx2().unwrap_or(Kernels::PORTABLE);
    Workers { kernels, threads }
}

fn assert_inward_boxes_lie_within(tree: &BoxTree, kernels: Kernels, items: &[Item]) {
    for leaf in &tree.leaves {
        let mut boxes = [BoxBlock::EMPTY; PACKED_BLOCKS];
        kernels.unpack_boxes(&leaf.boxes, leaf.rows(), Rounding::Inward, &mut boxes);
        for row in leaf.rows() {
            let (inner, own) = (
                boxes[row / LANES].get(row % LANES),
                items[leaf.ids[row] as usize].bounds,
            );
            let lies_within =
                |axis: usize| own.min[axis] <= inner.min[axis] && inner.max[axis] <= own.max[axis];
            assert!((0..3).all(lies_within), "{inner:?} of {own:?}");
        }
    }
}

#[test]
fn each_item_lies_within_every_box_above_it() {
    let (random, threads) = (&mut Pcg64::seed_from_u64(1), Threads::new(16));
    for (scale, offset) in [
        (1.0, 0.0),
        (1e-42, 0.0),
        (1e38, 0.0),
        (1e-3, 1e4),
        (0.0, -3.0),
        (12.0, 1e4),
        (1e-29, 1e-27),
    ] {
        for count in [0, 1, 2, 33, 700] {
            let items = Vec::from_iter((0..count).map(|id| Item {
                bounds: random_box(random, scale, offset),
                id,
            }));
            let layout = Layout {
                leaf_items: random.random_range(1..=32),
                width: random.random_range(2..=8),
                margin: random.random_range(0..2) as f32 / 16.0,
            };
            let tree = BoxTree::new(items.clone(), layout, workers(&threads));
            let portable = BoxTree::new(items.clone(), layout, Workers::THIS_THREAD);
            assert_eq!(format!("{tree:?}"), format!("{portable:?}"));
            for kernels in [Some(Kernels::PORTABLE), Kernels::avx2()]
                .into_iter()
                .flatten()
            {
                let mut found = tree.items(kernels);
                found.sort_by_key(|item| item.id);
                assert_inward_boxes_lie_within(&tree, kernels, &items);
                assert_eq!(found.len(), items.len());
                for (found, item) in found.iter().zip(&items) {
                    assert_eq!(found.id, item.id);
                    assert_eq!(found.bounds.union(item.bounds), found.bounds);
                }
            }
        }
    }
}

#[test]
fn long_boxes_do_not_swell_the_leaves_of_short_ones() {
    let random = &mut Pcg64::seed_from_u64(2);
    let items = Vec::from_iter((0..20_000).map(|id| {
        let min = [(); 3].map(|()| random.random_range(0.0..100.0));
        let size = if id % 10 == 0 { 60.0 } else { 0.1 };
        let max = min.map(|n| n + size);
        let bounds = Bounds { min, max };
        Item { bounds, id }
    }));
    let tree = BoxTree::new(items, Layout::FULL, Workers::THIS_THREAD);
    let is_large = |leaf: &&Leaf| 8.0 * girth(leaf.boxes.frame()) > 3.0 * 60.0;
    assert!(tree.leaves.iter().filter(is_large).count() < tree.leaves.len() / 4);
}

#[test]
fn strays_do_not_swell_the_leaves_of_a_dense_heap() {
    let random = &mut Pcg64::seed_from_u64(5);
    let items = Vec::from_iter((0..20_000).map(|id| {
        let reach = if id % 301 == 300 { 1e3 } else { 1e-3 };
        let min = [(); 3].map(|()| random.random_range(-reach..reach));
        let bounds = Bounds { min, max: min };
        Item { bounds, id }
    }));
    let tree = BoxTree::new(items, Layout::FULL, Workers::THIS_THREAD);
    let large = tree
        .leaves
        .iter()
        .filter(|leaf| girth(leaf.boxes.frame()) > 1.0);
    assert_eq!(large.count(), 3);
}

#[test]
fn rare_long_boxes_share_leaves_across_cells() {
    let random = &mut Pcg64::seed_from_u64(6);
    let items = Vec::from_iter((0..100_000).map(|id| {
        let min = [(); 3].map(|()| random.random_range(0.0..100.0));
        let reach = if id % 1000 == 0 { 500.0 } else { 0.1 };
        let (min, max) = (min.map(|n| n - reach), min.map(|n| n + reach));
        let bounds = Bounds { min, max };
        Item { bounds, id }
    }));
    let tree = BoxTree::new(items, Layout::FULL, Workers::THIS_THREAD);
    let is_large = |leaf: &&Leaf| girth(leaf.boxes.frame()) > 300.0;
    // A hundred boxes fill four leaves, and each of two buckets may have one that is not full.
    assert!((4..=5).contains(&tree.leaves.iter().filter(is_large).count()));
}

#[test]
fn a_rough_ray_meets_every_box_that_the_exact_ray_does_and_no_later() {
    let (random, mut hits) = (&mut Pcg64::seed_from_u64(3), 0);
    for _ in 0..4000 {
        let (scale, offset) = *[(1.0, 0.0), (1e-42, 0.0), (1e38, 0.0), (1e-3, 1e4)]
            .choose(random)
            .unwrap();
        let items = [0, 1, 2, 3, 4, 5, 6, 7].map(|id| Item {
            bounds: random_box(random, scale, offset),
            id,
        });
        let (leaf, mut block) = (Leaf::new(&items, 0.0), BoxBlock::EMPTY);
        items
            .iter()
            .for_each(|item| block.set(item.id as usize, item.bounds));

        // It grazes a corner, and may run along faces.
        let (target, away) = (items[0].bounds.max, random_box(random, scale, offset).min);
        let origin = [0, 1, 2].map(|axis| *[away[axis], target[axis]].choose(random).unwrap());
        let toward = [0, 1, 2].map(|axis| f64::from(target[axis]) - f64::from(origin[axis]));
        let length = toward.iter().map(|n| n * n).sum::<f64>().sqrt();
        let slack = *[0.0, 10.0 * f32::EPSILON].choose(random).unwrap();
        let ray = UnitRay {
            origin,
            direction: if length > 0.0 {
                toward.map(|n| (n / length) as f32)
            } else {
                [-0.0, 1e-40, -1.0]
            },
            near: 0.0,
            far: f32::MAX,
            box_slack: slack,
            box_margin: slack * scale,
        };
        for kernels in [Some(Kernels::PORTABLE), Kernels::avx2()]
            .into_iter()
            .flatten()
        {
            let (rough, rows) = (RoughRay::new(ray), leaf.rows());
            let exact = Hits::of(|distances| kernels.hit_by_ray(&ray, &[block], rows, distances));
            hits += exact.rows.len();
            for estimate in [
                Hits::of(|distances| kernels.near_ray(&rough, &block, distances)),
                Hits::of(|distances| kernels.packed_near_ray(&rough, &leaf.boxes, rows, distances)),
            ] {
                for row in exact.rows {
                    let is_in_time =
                        (0.0..=exact.distances[row]).contains(&estimate.distances[row]);
                    assert!(
                        estimate.rows.contains(row) && is_in_time,
                        "{ray:?} and {:?}",
                        items[row]
                    );
                }
            }
        }
    }
    assert!(hits > 4000, "{hits}");
}

#[test]
fn packed_boxes_touch_a_region_if_certain_and_only_if_possible() {
    let (random, mut certain, mut ruled_out) = (&mut Pcg64::seed_from_u64(6), 0, 0);
    for _ in 0..4000 {
        let (scale, offset) = *[(1.0, 0.0), (1e-42, 0.0), (1e38, 0.0), (1e-3, 1e4)]
            .choose(random)
            .unwrap();
        let items = Vec::from_iter((0..random.random_range(1..=32)).map(|id| Item {
            bounds: random_box(random, scale, offset),
            id,
        }));
        let leaf = Leaf::new(&items, 0.0);

        // Each face of the region lies on a face of an item, just beside one, or at infinity.
        let mut face = |axis: usize| {
            let Bounds { min, max } = items.choose(random).unwrap().bounds;
            let (min, max) = (min[axis], max[axis]);
            *[min, max, min.next_down(), max.next_up(), f32::INFINITY]
                .choose(random)
                .unwrap()
        };
        let sides = [0, 1, 2].map(|axis| [face(axis), face(axis)]);
        let region = Bounds {
            min: sides.map(|[a, b]| a.min(b)),
            max: sides.map(|[a, b]| a.max(b)),
        };
        let verdict = Kernels::PORTABLE.packed_touch_box(&region, &leaf.boxes, leaf.rows());
        if let Some(avx2) = Kernels::avx2() {
            assert_eq!(
                avx2.packed_touch_box(&region, &leaf.boxes, leaf.rows()),
                verdict
            );
        }
        let touches = |&row: &usize| {
            let Bounds { min, max } = items[row].bounds;
            (0..3).all(|axis| region.min[axis] <= max[axis] && min[axis] <= region.max[axis])
        };
        let touching: RowMask = leaf.rows().into_iter().filter(touches).collect();
        assert!(
            (touching - verdict.possible).is_empty(),
            "{region:?} and {items:?}"
        );
        assert!(
            (verdict.certain - touching).is_empty(),
            "{region:?} and {items:?}"
        );
        certain += verdict.certain.len();
        ruled_out += (leaf.rows() - verdict.possible).len();
    }
    assert!(
        certain > 100 && ruled_out > 4000,
        "{certain} and {ruled_out}"
    );
}

#[test]
fn clustering_loses_no_item_and_is_the_same_on_any_number_of_threads() {
    // Enough for the items to be dealt out to cells.
    const COUNT: u32 = 40_000;
    let random = &mut Pcg64::seed_from_u64(4);
    for (scale, offset) in [(1.0, 0.0), (1e38, 0.0), (0.0, 1.0)] {
        let items = Vec::from_iter((0..COUNT).map(|id| Item {
            bounds: random_box(random, scale, offset),
            id,
        }));
        let [alone, shared] = [usize::MAX, 16].map(|task_rows| {
            let (mut groups, threads) = (Vec::new(), Threads::new(task_rows));
            let made = Output {
                made: &mut groups,
                skipped: 0,
                blank: Vec::new(),
            };
            Grouper::default().make(
                &mut items.clone(),
                3,
                made,
                workers(&threads),
                |ids, group| {
                    *ids = Vec::from_iter(group.iter().map(|item| item.id));
                },
            );
            groups
        });
        assert_eq!(alone, shared);
        assert!(alone.len() <= COUNT as usize / 3 + MAX_BUCKETS);
        assert!(alone.iter().all(|ids| (1..=3).contains(&ids.len())));

        let mut in_place = items;
        Clusterer::default().cluster(&mut in_place, 7);
        for mut ids in [
            alone.concat(),
            Vec::from_iter(in_place.iter().map(|item| item.id)),
        ] {
            ids.sort_unstable();
            assert!(ids.into_iter().eq(0..COUNT));
        }
    }
}
