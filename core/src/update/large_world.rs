//! World positions in f64, for the rows that [anchor](Storage::anchors) a large world.
//!
//! An anchor's position is worked out from the root down in f64, and rounded only once the origin
//! is taken off. Its descendants carry on from there in f32.

use pleach_simd::{Matrix, single};

use crate::Affine;
use crate::base::memory::{heap_bytes, release_excess};
use crate::math::{Precise, WideAffine, difference, narrow, widen};
use crate::storage::{DETACHED, Location, Storage};
use crate::types::Slot;

#[derive(Clone, Copy, Debug)]
struct Ancestor {
    node: Slot,
    world: WideAffine,
}

/// Remembers the last row's ancestors, so that rows in depth-first order take constant time each.
/// It is good until the next edit.
#[derive(Debug, Default)]
pub(crate) struct AnchorResolver {
    /// From the root down.
    path: Vec<Ancestor>,
}

impl AnchorResolver {
    /// A row's world matrix, from its parent's.
    #[inline]
    pub(crate) fn step(&mut self, storage: &Storage, parent: &Matrix, at: Location) -> Matrix {
        let world = single::multiply(parent, &storage.page(at.page()).local_matrix(at.row()));
        if storage.is_anchor(at) {
            return self.anchored(storage, at, world);
        }
        world
    }

    /// An anchor's world matrix, from the one that f32 gives.
    #[cold]
    pub(super) fn anchored(&mut self, storage: &Storage, at: Location, world: Matrix) -> Matrix {
        anchored_under(&self.parent_matrix(storage, at), storage, at, world)
    }

    fn parent_matrix(&mut self, storage: &Storage, at: Location) -> WideAffine {
        let blank = Ancestor {
            node: DETACHED,
            world: WideAffine::IDENTITY,
        };
        self.path.resize(storage.depth(at) as usize - 1, blank);
        let mut known = self.path.len();
        for at in storage.self_and_ancestors(at).skip(1) {
            let (node, ancestor) = (storage.slot(at), &mut self.path[known - 1]);
            if ancestor.node == node {
                break;
            }
            let world = wide_local_matrix(storage, at);
            (*ancestor, known) = (Ancestor { node, world }, known - 1);
        }
        for index in known.max(1)..self.path.len() {
            self.path[index].world = self.path[index - 1].world * self.path[index].world;
        }
        self.path.last().unwrap_or(&blank).world
    }

    #[inline]
    pub(super) fn forget(&mut self, room: usize) {
        self.path.clear();
        release_excess(&mut self.path, room);
    }

    pub(super) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.path)
    }
}

/// An anchor's world matrix, from its parent's in f64 and the one that f32 gives.
#[inline]
pub(super) fn anchored_under(
    parent: &WideAffine,
    storage: &Storage,
    at: Location,
    world: Matrix,
) -> Matrix {
    let position = difference(position_under(parent, storage, at), storage.origin());
    Affine::from_rows(world)
        .with_translation(narrow(position))
        .to_rows()
}

/// Where a node is, with the origin still in.
#[inline]
pub(crate) fn position_under(parent: &WideAffine, storage: &Storage, at: Location) -> Precise {
    parent.point(match storage[at.page()].optional {
        Some(_) => wide_local_matrix(storage, at).translation,
        None => widen(storage.local(at).position),
    })
}

/// A row's local matrix, composed in f64: at the radius of a planet, an f32 rotation is metres off.
pub(crate) fn wide_local_matrix(storage: &Storage, at: Location) -> WideAffine {
    let (page, local) = (storage.page(at.page()), storage.local(at));
    let precise = page.precise_position(at.row());
    if let Some(&explicit) = page.explicit_matrix(at.row()) {
        let matrix = WideAffine::from(Affine::from_rows(explicit));
        let translation = precise.unwrap_or(matrix.translation);
        return WideAffine {
            translation,
            ..matrix
        };
    }
    let position = precise.unwrap_or(widen(local.position));
    let (rotation, scale) = (local.rotation.map(f64::from), widen(local.scale));
    let mut matrix = WideAffine::from_rows(single::wide_local_matrix(position, rotation, scale));
    if let Some(pivot) = page.pivot(at.row()).map(widen) {
        matrix.translation = difference(position, difference(matrix.vector(pivot), pivot));
    }
    matrix
}
