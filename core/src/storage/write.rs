//! Writes that leave the hierarchy as it is. Each marks what it makes stale.
//!
//! A row's *parts* are its position, rotation and scale. Two optional values *override* them: an
//! explicit matrix, and an f64 position. Any later write of the parts removes the matrix, and a
//! write of the position removes the f64 position.

use pleach_simd::{Local, RowMask, rows_no_deeper};

use super::{Flag, Header, Location, OptionalColumn, OptionalColumns, Storage};
use crate::types::Slot;
use crate::{Affine, Transform};

impl Storage {
    /// Hands out a row for a write to its transform. Marks the row as moved, and removes its
    /// explicit matrix.
    #[inline(always)]
    pub(crate) fn transform_mut(&mut self, at: Location) -> &mut Local {
        if self.pages.may_have_overrides(at.page()) {
            self.drop_overrides_for_write(at);
        }
        self.pages.mark_moved_for_write(at)
    }

    /// As [`Storage::transform_mut`], for a write to the position alone. It also removes the row's
    /// f64 position.
    #[inline(always)]
    pub(crate) fn position_mut(&mut self, at: Location) -> &mut [f32; 3] {
        if self.pages.may_have_overrides(at.page()) {
            self.drop_position_overrides(at);
        }
        &mut self.pages.mark_moved_for_write(at).position
    }

    #[cold]
    fn drop_position_overrides(&mut self, at: Location) {
        if self.is_large_world {
            self.set_optional(at, |all| &mut all.precise, None);
        }
        self.drop_overrides_for_write(at);
    }

    /// Removes a row's explicit matrix, and the outdated axes of its f64 position. If the page
    /// turns out to have no overrides, it clears the page's bit, so that later writes skip this
    /// call.
    #[cold]
    fn drop_overrides_for_write(&mut self, at: Location) {
        if !self[at.page()].has_overrides() {
            return self.pages.set_may_have_overrides(at.page(), false);
        }
        let (page, only) = (self.pages.get_mut(at.page()), RowMask::only(at.row()));
        if self.is_large_world {
            page.header.drop_outdated_positions(only, page.locals);
        }
        page.header.drop_matrices(only);
    }

    /// Records whether a row has a skin, and marks its box as dirty.
    pub(crate) fn set_skinned(&mut self, at: Location, is_skinned: bool) {
        let mut page = self.pages.get_mut(at.page());
        page.set_flags(RowMask::only(at.row()), Flag::Skinned.into(), is_skinned);
        self.mark_bounds_dirty(at);
    }

    /// Turns the storing of world boxes on or off, and marks every page for the next update.
    pub(crate) fn set_keeps_boxes(&mut self, keep: bool) {
        self.keeps_boxes = keep;
        let mut next = Some(self.directory.first());
        while let Some(id) = next {
            let nodes = self[id].live - rows_no_deeper(self.page(id).depths, 0);
            self.mark_layout_dirty(id);
            (self.pages[id].bounds_dirty, self.pages[id].segments_dirty) = (nodes, true);
            next = self.directory.next(id);
        }
    }

    #[inline]
    pub(crate) fn mark_moved(&mut self, at: Location) {
        self.mark_rows_moved(at.page(), RowMask::only(at.row()));
    }

    /// Marks a node's children as moved, in time linear in the pages that they lie in.
    pub(crate) fn mark_children_moved(&mut self, parent: Location) {
        let Some(span) = self.descendants(parent) else {
            return;
        };
        let (depth, last) = (self.depth(span.first), span.last.page());
        let mut next = Some(span.first.page());
        while let Some(id) = next {
            let children = rows_no_deeper(self.page(id).depths, depth) & span.rows_in(id);
            if !children.is_empty() {
                self.mark_rows_moved(id, children);
            }
            let later = self.directory.next_no_deeper(id, depth);
            next = later.filter(|&page| self.directory.compare(page, last).is_le());
        }
    }

    /// Gives a row an explicit matrix. `parts` is the decomposition of the matrix without a pivot,
    /// and is adjusted for the row's pivot before it is stored.
    pub(crate) fn set_matrix(&mut self, at: Location, matrix: Affine, parts: Transform) {
        self.set_parts_for_pivot(at, parts);
        self.add_explicit_matrix(at, matrix);
    }

    /// Gives an explicit matrix to a row whose parts have just been written.
    pub(crate) fn add_explicit_matrix(&mut self, at: Location, matrix: Affine) {
        self.pages.set_may_have_overrides(at.page(), true);
        self.set_optional(at, |columns| &mut columns.matrix, Some(matrix.to_rows()));
    }

    /// Writes a row's parts so that, together with its pivot, they make the same matrix as `pose`
    /// makes without a pivot.
    pub(crate) fn set_parts_for_pivot(&mut self, at: Location, pose: Transform) {
        let pivot = self[at.page()].pivot(at.row());
        let parts = pivot.map_or(pose, |pivot| pose.offset_for(pivot));
        parts.write_to(self.transform_mut(at));
    }

    /// Sets or removes a row's pivot. If the row has an explicit matrix, its parts are worked out
    /// again for the new pivot.
    pub(crate) fn set_pivot(&mut self, at: Location, pivot: Option<[f32; 3]>) {
        self.set_optional(at, |columns| &mut columns.pivot, pivot);
        self.mark_moved(at);
        if let Some(&explicit) = self[at.page()].explicit_matrix(at.row()) {
            let matrix = Affine::from_rows(explicit);
            self.set_matrix(at, matrix, matrix.decompose());
        }
    }

    /// Writes a row's value in an optional column. It marks nothing.
    #[inline]
    pub(crate) fn set_optional<T: Copy>(
        &mut self,
        at: Location,
        column: impl FnOnce(&mut OptionalColumns) -> &mut OptionalColumn<T>,
        value: Option<T>,
    ) {
        let header = &mut self.pages[at.page()];
        if value.is_some() {
            header.may_have_values = true;
            column(header.optional.get_or_insert_default()).write(at.row(), value);
        } else if let Some(column) = header.optional.as_deref_mut().map(column) {
            let was_last = column.present() == RowMask::only(at.row());
            column.write(at.row(), None);
            header.may_have_empty_columns = true;
            // Most attributes call for no update, so one may never come to this page.
            if was_last {
                header.recheck_values();
            }
        }
    }

    #[inline]
    pub(crate) fn set_geometry(&mut self, at: Location, geometry: Slot) {
        self.pages.local_mut(at).geometry = geometry.0;
        let header = self.touch_page(at.page());
        header.links_valid = false;
        header.bounds_dirty |= RowMask::only(at.row());
    }

    #[inline]
    pub(crate) fn mark_bounds_dirty(&mut self, at: Location) {
        self.touch_page(at.page()).bounds_dirty |= RowMask::only(at.row());
    }
}

impl Header {
    /// Whether any row has an explicit matrix or an f64 position.
    #[inline]
    pub(super) fn has_overrides(&self) -> bool {
        let rows = |all: &OptionalColumns| all.matrix.present() | all.precise.present();
        self.optional
            .as_deref()
            .is_some_and(|all| !rows(all).is_empty())
    }

    /// Removes the explicit matrices of `rows`.
    #[inline]
    pub(super) fn drop_matrices(&mut self, rows: RowMask) {
        if let Some(optional) = &mut self.optional {
            self.may_have_empty_columns |= !(optional.matrix.present() & rows).is_empty();
            optional.matrix.clear(rows);
        }
    }
}
