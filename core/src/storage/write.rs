//! Writes that leave the hierarchy as it is. Each marks what it makes stale.

use pleach_simd::{RowMask, TransformColumns, prefetch, rows_no_deeper};

use super::{Location, Page, PageId, Storage, write_transform};
use crate::handle::Slot;
use crate::{Affine, NodeId, Transform, threads};

impl Storage {
    /// Hands out the columns for a write to one row's transform. An explicit matrix gives way.
    #[inline]
    pub(crate) fn transform_mut(&mut self, at: Location) -> &mut TransformColumns {
        self.mark_moved(at);
        let page = &mut self.pages[at.page()];
        page.note_transforms_written(RowMask::only(at.row()));
        &mut page.columns.transforms
    }

    #[inline]
    pub(crate) fn mark_moved(&mut self, at: Location) {
        let page = &mut self.pages[at.page()];
        if page.moved.is_empty() {
            self.directory.mark(at.page());
        }
        page.moved.set(at.row(), true);
    }

    pub(crate) fn set_matrix(&mut self, at: Location, matrix: Affine) {
        write_transform(self.transform_mut(at), at.row(), &matrix.decompose());
        let optional = self.pages[at.page()].optional.get_or_insert_default();
        optional.matrix.set(at.row(), Some(matrix.to_rows()));
    }

    #[inline]
    pub(crate) fn set_geometry(&mut self, at: Location, geometry: Slot) {
        self.pages[at.page()].columns.geometry[at.row()] = geometry.0;
        self.mark_reboxed(at);
    }

    #[inline]
    pub(crate) fn mark_reboxed(&mut self, at: Location) {
        let page = &mut self.pages[at.page()];
        if !page.is_dirty() {
            self.directory.mark(at.page());
        }
        page.reboxed.set(at.row(), true);
    }

    /// Calls `edit` on every node's transform, in tasks of at least `task_rows`.
    pub(crate) fn edit_transforms(
        &mut self,
        task_rows: usize,
        edit: &(impl Fn(NodeId, &mut Transform) + Sync),
    ) {
        /// Marks the pages that were written, even if `edit` panics.
        struct MarkOnDrop<'a>(&'a mut Storage);

        impl Drop for MarkOnDrop<'_> {
            fn drop(&mut self) {
                for (id, page) in (0..).zip(self.0.pages.as_slice()) {
                    if !page.moved.is_empty() {
                        self.0.directory.mark(PageId(id));
                    }
                }
            }
        }

        // A light closure takes about a quarter of the time of an update.
        let tasks = threads::task_count(self.len() / 4, task_rows);
        let guard = MarkOnDrop(self);
        threads::run_evenly(guard.0.pages.as_mut_slice(), tasks, &|pages| {
            for index in 0..pages.len() {
                if let Some(ahead) = pages.get(index + 2) {
                    prefetch(&ahead.columns.transforms.position);
                }
                edit_page(&mut pages[index], edit);
            }
        });
    }
}

impl Page {
    #[inline]
    fn note_transforms_written(&mut self, rows: RowMask) {
        self.moved |= rows;
        if let Some(optional) = &mut self.optional {
            optional.matrix.clear(rows);
        }
    }
}

#[inline]
fn edit_page(page: &mut Page, edit: &impl Fn(NodeId, &mut Transform)) {
    /// Notes the rows that were written, even if `edit` panics on a later one.
    struct NoteOnDrop<'a> {
        page: &'a mut Page,
        written: RowMask,
    }

    impl Drop for NoteOnDrop<'_> {
        #[inline]
        fn drop(&mut self) {
            self.page.note_transforms_written(self.written);
        }
    }

    let mut nodes = page.live;
    if page.min_depth == 0 {
        nodes -= rows_no_deeper(&page.columns.depth, 0);
    }
    let written = RowMask::NONE;
    let mut guard = NoteOnDrop { page, written };
    let columns = &mut *guard.page.columns;
    let parts = &mut columns.transforms;
    for row in nodes {
        let mut new = Transform::new(parts.position[row], parts.rotation[row], parts.scale[row]);
        edit(columns.id[row], &mut new);
        // Part by part, so that the compiler drops those that an inlined closure leaves alone.
        let changed = replace_bits(&mut parts.position[row], new.position.into())
            | replace_bits(&mut parts.rotation[row], new.rotation.into())
            | replace_bits(&mut parts.scale[row], new.scale.into());
        guard.written.0 |= u64::from(changed) << row;
    }
}

/// Writes `new` over `old`, and returns whether any bit changed.
#[inline(always)]
fn replace_bits<const N: usize>(old: &mut [f32; N], new: [f32; N]) -> bool {
    let difference = (0..N).fold(0, |bits, i| bits | (old[i].to_bits() ^ new[i].to_bits()));
    *old = new;
    difference != 0
}
