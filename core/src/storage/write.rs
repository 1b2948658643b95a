//! Writes that leave the hierarchy as it is. Each marks what it makes stale.

use pleach_simd::{Ahead, Local, RowMask, rows_no_deeper};

use super::arena::Slab;
use super::location::SLAB_PAGES;
use super::{Header, Location, PageId, Storage};
use crate::handle::Slot;
use crate::threads::{self, Work};
use crate::{Affine, NodeId, Transform};

impl Storage {
    /// Hands out a row for a write to its transform. An explicit matrix gives way.
    #[inline]
    pub(crate) fn transform_mut(&mut self, at: Location) -> &mut Local {
        self.mark_moved(at);
        self.pages[at.page()].note_transforms_written(RowMask::only(at.row()));
        self.pages.local_mut(at)
    }

    #[inline]
    pub(crate) fn mark_moved(&mut self, at: Location) {
        self.dirty(at.page()).moved |= RowMask::only(at.row());
    }

    pub(crate) fn set_matrix(&mut self, at: Location, matrix: Affine) {
        matrix.decompose().write_to(self.transform_mut(at));
        let optional = self.pages[at.page()].optional.get_or_insert_default();
        optional.matrix.set(at.row(), Some(matrix.to_rows()));
    }

    #[inline]
    pub(crate) fn set_geometry(&mut self, at: Location, geometry: Slot) {
        self.pages.local_mut(at).geometry = geometry.0;
        self.pages[at.page()].linked = false;
        self.mark_reboxed(at);
    }

    #[inline]
    pub(crate) fn mark_reboxed(&mut self, at: Location) {
        self.dirty(at.page()).reboxed |= RowMask::only(at.row());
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
                for (id, page) in (0..).zip(&self.0.pages.headers) {
                    if !page.moved.is_empty() {
                        self.0.directory.mark(PageId(id));
                    }
                }
            }
        }

        // A light closure takes about a quarter of the time of an update.
        let tasks = threads::task_count(self.len() / 4, task_rows);
        let guard = MarkOnDrop(self);
        let (headers, slabs) = (&mut guard.0.pages.headers, &mut guard.0.pages.slabs);
        threads::run(
            Pages {
                headers,
                slabs,
                tasks,
            },
            &|pages| {
                for (headers, slab) in pages.headers.chunks_mut(SLAB_PAGES).zip(pages.slabs) {
                    for (index, header) in headers.iter_mut().enumerate() {
                        edit_page(header, slab, index, edit);
                    }
                }
            },
        );
    }
}

/// Whole slabs with their pages' headers, and how many tasks to make of them.
struct Pages<'a> {
    headers: &'a mut [Header],
    slabs: &'a mut [Slab],
    tasks: usize,
}

impl Work for Pages<'_> {
    fn tasks(&self) -> usize {
        self.tasks.min(self.headers.len().div_ceil(SLAB_PAGES))
    }

    fn halves(self) -> [Self; 2] {
        let middle = self.headers.len().div_ceil(SLAB_PAGES) / 2;
        let headers = self.headers.split_at_mut(middle * SLAB_PAGES);
        let (slabs, tasks) = (self.slabs.split_at_mut(middle), self.tasks / 2);
        [(headers.0, slabs.0), (headers.1, slabs.1)].map(|(headers, slabs)| Self {
            headers,
            slabs,
            tasks,
        })
    }
}

impl Header {
    #[inline]
    fn note_transforms_written(&mut self, rows: RowMask) {
        self.moved |= rows;
        if let Some(optional) = &mut self.optional {
            optional.matrix.clear(rows);
        }
    }
}

#[inline]
fn edit_page(
    header: &mut Header,
    slab: &mut Slab,
    index: usize,
    edit: &impl Fn(NodeId, &mut Transform),
) {
    /// Notes the rows that were written, even if `edit` panics on a later one.
    struct NoteOnDrop<'a> {
        header: &'a mut Header,
        written: RowMask,
    }

    impl Drop for NoteOnDrop<'_> {
        #[inline]
        fn drop(&mut self) {
            self.header.note_transforms_written(self.written);
        }
    }

    let mut nodes = header.live;
    if header.min_depth == 0 {
        nodes -= rows_no_deeper(&slab.depths[index], 0);
    }
    let written = RowMask::NONE;
    let mut guard = NoteOnDrop { header, written };
    let mut ahead = Ahead::of(&slab.locals[(index + 1).min(SLAB_PAGES - 1)]);
    let (locals, ids) = (&mut slab.locals[index], &slab.ids[index]);
    for row in nodes {
        ahead.step(1);
        let local = &mut locals[row];
        let mut new = Transform::of(local);
        edit(ids[row], &mut new);
        // Part by part, so that the compiler drops those that an inlined closure leaves alone.
        let changed = replace_bits(&mut local.position, new.position.into())
            | replace_bits(&mut local.rotation, new.rotation.into())
            | replace_bits(&mut local.scale, new.scale.into());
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
