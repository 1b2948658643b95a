//! World positions in f64, for the [anchors](Storage::anchors) of a large world.
//!
//! An anchor's position is worked out from the root down in f64, and rounded to f32 only after the
//! origin has been subtracted. Its descendants carry on from there in f32.

use pleach_simd::{Matrix, single};

use crate::Affine;
use crate::math::{Precise, WideAffine, difference, narrow, widen};
use crate::storage::{AncestorPath, Location, Storage};

/// Computes world matrices row by row, correcting those of anchors.
///
/// It remembers the last anchor's ancestors, so that rows in depth-first order take constant time
/// each. What it remembers is valid until the next edit.
#[derive(Debug, Default)]
pub(crate) struct AnchorResolver {
    /// The ancestors' world matrices in f64, before the origin is subtracted.
    path: AncestorPath<WideAffine>,
}

impl AnchorResolver {
    /// A row's world matrix, from its parent's.
    #[inline(always)]
    pub(crate) fn step(&mut self, storage: &Storage, parent: &Matrix, at: Location) -> Matrix {
        let world = single::multiply(parent, &storage.page(at.page()).local_matrix(at.row()));
        if storage.is_anchor(at) {
            return self.anchored(storage, at, world);
        }
        world
    }

    /// An anchor's world matrix: `world`, which was computed in f32, with its translation replaced
    /// by the one computed in f64.
    #[cold]
    pub(super) fn anchored(&mut self, storage: &Storage, at: Location, world: Matrix) -> Matrix {
        let parent = storage.location(storage.parent(at));
        let ancestors = self.path.visit(storage, parent, |above, row| {
            let local = wide_local_matrix(storage, row);
            above.map_or(local, |&above| above * local)
        });
        anchored_under(
            ancestors.last().unwrap_or(&WideAffine::IDENTITY),
            storage,
            at,
            world,
        )
    }

    /// Forgets the ancestors, and frees memory that only paths far longer than `max_depth` needed.
    #[inline]
    pub(super) fn reset(&mut self, max_depth: usize) {
        self.path.clear();
        self.path.release_excess(max_depth);
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.path.heap_bytes()
    }
}

/// As [`AnchorResolver::anchored`], given the world matrix of the anchor's parent in f64.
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

/// A node's world position in f64, before the origin is subtracted, given its parent's world
/// matrix.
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
