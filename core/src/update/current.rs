//! One node's world matrix, whether or not the scene has been updated.

use pleach_simd::{Matrix, single};

use crate::storage::{Location, Storage};

/// Paths up to this long need no allocation.
const SHORT_PATH: usize = 64;

#[inline]
pub(crate) fn world_matrix(storage: &Storage, at: Location) -> Matrix {
    if storage.is_clean() {
        stored(storage, at)
    } else {
        recomputed(storage, at)
    }
}

#[inline]
fn stored(storage: &Storage, at: Location) -> Matrix {
    storage.world(at.page()).matrices[at.row()]
}

/// Multiplies down from the highest ancestor that has moved, as the next update will.
fn recomputed(storage: &Storage, node: Location) -> Matrix {
    let parent = |at: Location| storage.location(storage.parent(at));
    let upward = || std::iter::successors(Some(node), |&at| Some(parent(at)));
    let has_moved = |(_, at): &(usize, Location)| storage[at.page()].moved.contains(at.row());
    let lineage = upward().take(storage.depth(node) as usize);
    let Some((distance, highest)) = lineage.enumerate().filter(has_moved).last() else {
        return stored(storage, node);
    };

    let (mut short, mut long) = ([node; SHORT_PATH], Vec::new());
    let path = short.get_mut(..=distance).unwrap_or_else(|| {
        long.resize(distance + 1, node);
        &mut long
    });
    for (step, at) in path.iter_mut().rev().zip(upward()) {
        *step = at;
    }
    path.iter()
        .fold(stored(storage, parent(highest)), |world, at| {
            single::multiply(&world, &storage.page(at.page()).local_matrix(at.row()))
        })
}
