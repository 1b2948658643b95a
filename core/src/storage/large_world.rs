//! The inputs of large worlds: the origin, and positions in f64.
//!
//! World matrices are relative to the origin. An *anchor* is a row whose world position the update
//! works out in f64: a row with an f64 position, or a root while the origin is not zero.
//!
//! An f64 position refines the row's f32 position. Each of its axes is valid only while it rounds
//! to the f32 value of that axis, and is *outdated* otherwise. So a write of the transform need not
//! check afterwards whether it changed the position. Readers ignore outdated axes, and the next
//! write, if there is one, drops them before it starts.

use pleach_simd::{Local, RowMask, rows_no_deeper};

use super::{ATTACHED, DETACHED, Header, Location, Page, Storage};
use crate::math::{Precise, narrow};
use crate::{Affine, Transform};

impl Header {
    /// A row's f64 position, with the f32 value in place of each outdated axis. It is `None` if the
    /// row has no f64 position, or if all three axes are outdated.
    #[inline]
    pub(super) fn precise_position(&self, row: usize, local: &Local) -> Option<Precise> {
        let precise = *self.optional.as_ref()?.precise.get(row)?;
        let explicit = self.explicit_matrix(row);
        let coarse = explicit.map_or(local.position, |rows| rows.map(|row| row[3]));
        let is_valid = |axis: usize| precise[axis] as f32 == coarse[axis];
        let current = |axis| {
            if is_valid(axis) {
                precise[axis]
            } else {
                coarse[axis].into()
            }
        };
        (0..3).any(is_valid).then(|| [0, 1, 2].map(current))
    }

    /// Drops the outdated axes of the f64 positions of `rows`. Call it before a write, which might
    /// otherwise restore an old f32 value and so make an outdated axis valid again.
    #[cold]
    pub(super) fn drop_outdated_positions(&mut self, rows: RowMask, locals: &[Local]) {
        let present = self.optional.as_ref().map(|all| all.precise.present());
        for row in rows & present.unwrap_or_default() {
            self.set_current_position(row, self.precise_position(row, &locals[row]));
        }
    }

    /// Replaces a row's f64 position with what [`Header::precise_position`] gave for it.
    #[inline]
    pub(super) fn set_current_position(&mut self, row: usize, current: Option<Precise>) {
        if let Some(optional) = &mut self.optional {
            optional.precise.set(row, current);
            self.may_have_empty_columns |= current.is_none();
        }
    }
}

impl Page<'_> {
    #[inline]
    pub(crate) fn precise_position(&self, row: usize) -> Option<Precise> {
        self.header.precise_position(row, &self.locals[row])
    }
}

impl Storage {
    #[inline]
    pub(crate) fn origin(&self) -> Precise {
        self.origin
    }

    /// Whether any row may be an anchor.
    #[inline]
    pub(crate) fn is_large_world(&self) -> bool {
        self.is_large_world
    }

    /// Makes the world large, as an origin or an f64 position that has since gone would have.
    #[cfg(feature = "gltf")]
    pub(crate) fn make_large_world(&mut self) {
        self.is_large_world = true;
    }

    /// The anchors among `rows`: the rows with an f64 position, and the roots while the origin is
    /// not zero.
    pub(crate) fn anchors(&self, page: Page<'_>, rows: RowMask) -> RowMask {
        let present = page.optional.as_ref().map(|all| all.precise.present());
        let is_valid = |&row: &usize| page.precise_position(row).is_some();
        let candidates = rows & present.unwrap_or_default();
        let precise: RowMask = candidates.into_iter().filter(is_valid).collect();
        if self.origin == [0.0; 3] || page.min_depth > 1 {
            return precise;
        }
        precise | (rows_no_deeper(page.depths, 1) & rows)
    }

    #[inline]
    pub(crate) fn is_anchor(&self, at: Location) -> bool {
        let only = RowMask::only(at.row());
        self.is_large_world && !self.anchors(self.page(at.page()), only).is_empty()
    }

    /// Sets the origin, and marks every root as moved.
    pub(crate) fn set_origin(&mut self, origin: Precise) {
        (self.origin, self.is_large_world) = (origin, true);
        for root in [DETACHED, ATTACHED] {
            self.mark_children_moved(self.location(root));
        }
    }

    /// Gives a row an f64 position, and writes the rounded value to its f32 position or to the
    /// translation of its explicit matrix.
    pub(crate) fn set_precise_position(&mut self, at: Location, precise: Precise) {
        let position = narrow(precise);
        if let Some(&explicit) = self[at.page()].explicit_matrix(at.row()) {
            let pose = Transform {
                position,
                ..Transform::of(self.local(at))
            };
            self.set_matrix(
                at,
                Affine::from_rows(explicit).with_translation(position),
                pose,
            );
        } else {
            self.transform_mut(at).position = position.into();
        }
        self.refine_position(at, precise);
    }

    /// Stores an f64 position for a row whose f32 position is already `precise` rounded.
    pub(crate) fn refine_position(&mut self, at: Location, precise: Precise) {
        self.is_large_world = true;
        self.pages.set_may_have_overrides(at.page(), true);
        self.set_optional(at, |all| &mut all.precise, Some(precise));
    }
}
