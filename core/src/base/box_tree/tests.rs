use pleach_simd::Kernels;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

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

#[test]
fn each_item_lies_within_every_box_above_it() {
    let (random, threads) = (&mut Pcg64::seed_from_u64(1), Threads::new(16));
    for (scale, offset) in [
        (1.0, 0.0),
        (1e-42, 0.0),
        (1e38, 0.0),
        (1e-3, 1e4),
        (0.0, -3.0),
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
            let tree = BoxTree::new(items.clone(), layout, &threads);
            for kernels in [Some(Kernels::PORTABLE), Kernels::avx2()]
                .into_iter()
                .flatten()
            {
                let mut found = tree.items(kernels);
                found.sort_by_key(|item| item.id);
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
    let tree = BoxTree::new(items, Layout::FULL, &Threads::new(1024));
    let is_large = |leaf: &&Leaf| 8.0 * girth(leaf.boxes.frame()) > 3.0 * 60.0;
    assert!(tree.leaves.iter().filter(is_large).count() < tree.leaves.len() / 4);
}
