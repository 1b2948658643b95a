//! Reads of world state that are current whether or not the scene has been updated. They compute
//! what is stale on the spot, and store nothing.

use std::ops::Mul;

use pleach_simd::{Matrix, single};

use super::large_world::anchored_under;
use super::wide_local_matrix;
use crate::math::WideAffine;
use crate::storage::{Location, Storage};
use crate::{Aabb, Affine};

/// Paths up to this long need no allocation.
const SHORT_PATH: usize = 64;

/// A node's world matrix, with the same bits as the next update will give it.
#[inline(always)]
pub(crate) fn world_matrix(storage: &Storage, at: Location) -> Affine {
    Affine::from_rows(if storage.is_clean() {
        stored(storage, at)
    } else {
        recomputed(storage, at)
    })
}

/// A node's world matrix at the end of the last frame, or its present one if it has no past.
#[inline]
pub(crate) fn previous_world_matrix(storage: &Storage, at: Location) -> Affine {
    match (storage.previous_matrix(at), &storage.history.motion) {
        (Some(&previous), _) => Affine::from_rows(previous),
        (None, Some(motion)) => {
            motion.relative_to_previous_origin(world_matrix(storage, at), storage)
        }
        (None, None) => world_matrix(storage, at),
    }
}

#[inline(always)]
fn stored(storage: &Storage, at: Location) -> Matrix {
    storage.world(at.page()).matrices[at.row()]
}

/// Multiplies down from the highest ancestor that has moved, as the next update will.
fn recomputed(storage: &Storage, node: Location) -> Matrix {
    let Some(distance) = distance_to_highest_moved(storage, node) else {
        return stored(storage, node);
    };

    with_path(storage, node, distance, |path| {
        let above = stored(storage, storage.location(storage.parent(path[0])));
        // An anchor's translation is computed afresh in f64, so only the lowest anchor on the path
        // affects the result.
        let anchor = path.iter().rfind(|&&at| storage.is_anchor(at));
        path.iter().fold(above, |parent, at| {
            let world = single::multiply(&parent, &storage.page(at.page()).local_matrix(at.row()));
            if anchor == Some(at) {
                return anchored_under(&wide_parent_matrix(storage, *at), storage, *at, world);
            }
            world
        })
    })
}

/// The world matrix of a node's parent in f64, before the origin is subtracted. It has the same
/// bits as the matrix that an update works with.
#[cold]
pub(crate) fn wide_parent_matrix(storage: &Storage, node: Location) -> WideAffine {
    let ancestors = storage.depth(node) as usize - 1;
    with_path(storage, node, ancestors, |path| {
        let locals = path[..ancestors]
            .iter()
            .map(|&at| wide_local_matrix(storage, at));
        locals.reduce(Mul::mul).unwrap_or(WideAffine::IDENTITY)
    })
}

/// Calls `read` with the rows from the ancestor `steps` levels above `node` down to `node` itself.
#[inline]
fn with_path<T>(
    storage: &Storage,
    node: Location,
    steps: usize,
    read: impl FnOnce(&[Location]) -> T,
) -> T {
    let (mut short, mut long) = ([node; SHORT_PATH], Vec::new());
    let path = short.get_mut(..=steps).unwrap_or_else(|| {
        long.resize(steps + 1, node);
        &mut long
    });
    for (step, at) in path.iter_mut().rev().zip(storage.self_and_ancestors(node)) {
        *step = at;
    }
    read(path)
}

/// Whether a node or an ancestor has moved since the last update.
pub(crate) fn is_matrix_stale(storage: &Storage, node: Location) -> bool {
    let has_moved = |at: Location| storage.page(at.page()).moved.contains(at.row());
    storage.self_and_ancestors(node).any(has_moved)
}

/// How many levels above a node its highest moved ancestor is. It is 0 if only the node itself has
/// moved, and `None` if neither has.
pub(super) fn distance_to_highest_moved(storage: &Storage, node: Location) -> Option<usize> {
    let has_moved = |(_, at): &(usize, Location)| storage.page(at.page()).moved.contains(at.row());
    let highest = storage
        .self_and_ancestors(node)
        .enumerate()
        .filter(has_moved)
        .last();
    highest.map(|(distance, _)| distance)
}

/// The union of a subtree's boxes, in the space in which the root's matrix is `matrix`. `step`
/// computes a row's matrix from its parent's, and `box_of` computes a row's box from its matrix.
pub(crate) fn subtree_box(
    storage: &Storage,
    root: Location,
    matrix: Matrix,
    mut step: impl FnMut(&Matrix, Location) -> Matrix,
    box_of: impl Fn(Location, &Matrix) -> Option<Aabb>,
) -> Option<Aabb> {
    // The matrices from the root's child down to the last row seen.
    let mut path: Vec<Matrix> = Vec::new();
    let below = storage
        .walk(storage.subtree(root))
        .skip(1)
        .filter_map(|at| {
            path.truncate((storage.depth(at) - storage.depth(root) - 1) as usize);
            let own = step(path.last().unwrap_or(&matrix), at);
            path.push(own);
            box_of(at, &own)
        });
    below.chain(box_of(root, &matrix)).reduce(Aabb::union)
}
