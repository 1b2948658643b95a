//! A pass over every node's transform.

use pleach_simd::{Ahead, RowMask, rows_no_deeper};

use super::arena::InputSlab;
use super::location::SLAB_PAGES;
use super::{Header, PageId, PageRows, Storage, attributes};
use crate::base::lookahead;
use crate::base::threads::{self, Work};
use crate::{Authority, NodeId, Transform};

impl Storage {
    /// The rows that the last [`Storage::edit_transforms`] changed. Read it before any other edit.
    pub(crate) fn written_rows(&self) -> impl Iterator<Item = PageRows> {
        let pages = (0..).map(PageId).zip(&self.written);
        let parts = pages.map(|(page, &rows)| PageRows { page, rows });
        parts.filter(|part| !part.rows.is_empty())
    }

    /// Calls `edit` on the transform of every node, or of those that `owner` owns, in tasks of at
    /// least `task_rows`.
    pub(crate) fn edit_transforms(
        &mut self,
        task_rows: usize,
        owner: Option<Authority>,
        edit: &(impl Fn(NodeId, &mut Transform) + Sync),
    ) {
        /// Marks the rows that were written, even if `edit` panics.
        struct MarkOnDrop<'a>(&'a mut Storage);

        impl Drop for MarkOnDrop<'_> {
            fn drop(&mut self) {
                for (id, &rows) in (0..).map(PageId).zip(&self.0.written) {
                    if !rows.is_empty() {
                        *self.0.pages.moved_mut(id) |= rows;
                        self.0.directory.mark(id);
                    }
                }
            }
        }

        self.written.clear();
        self.written.reserve_exact(self.pages.headers.capacity());
        self.written.resize(self.pages.headers.len(), RowMask::NONE);
        // A light closure takes about a quarter of the time of an update.
        let tasks = threads::task_count(self.len() / 4, task_rows);
        let sweep = Sweep {
            owner,
            is_large_world: self.is_large_world,
            edit,
        };
        let guard = MarkOnDrop(self);
        let pages = Pages {
            headers: &mut guard.0.pages.headers,
            written: &mut guard.0.written,
            slabs: &mut guard.0.pages.slabs,
            tasks,
        };
        threads::run(pages, &|pages| {
            for (index, (header, noted)) in pages.headers.iter_mut().zip(pages.written).enumerate()
            {
                let slab = &mut pages.slabs[index / SLAB_PAGES];
                sweep.edit_page(header, noted, slab, index % SLAB_PAGES);
            }
        });
    }
}

/// Whole slabs with their pages' headers, and how many tasks to make of them.
struct Pages<'a> {
    headers: &'a mut [Header],
    written: &'a mut [RowMask],
    slabs: &'a mut [InputSlab],
    tasks: usize,
}

impl Work for Pages<'_> {
    fn tasks(&self) -> usize {
        self.tasks.min(self.headers.len().div_ceil(SLAB_PAGES))
    }

    fn split_first(self) -> [Self; 2] {
        let tasks = self.tasks();
        let count = self.headers.len().div_ceil(SLAB_PAGES) / tasks;
        let headers = self.headers.split_at_mut(count * SLAB_PAGES);
        let written = self.written.split_at_mut(count * SLAB_PAGES);
        let slabs = self.slabs.split_at_mut(count);
        let first = (headers.0, written.0, slabs.0, 1);
        let rest = (headers.1, written.1, slabs.1, tasks - 1);
        [first, rest].map(|(headers, written, slabs, tasks)| Self {
            headers,
            written,
            slabs,
            tasks,
        })
    }
}

/// What is the same for every page of one pass.
struct Sweep<'a, F> {
    /// If set, only the nodes that this system owns are edited.
    owner: Option<Authority>,
    is_large_world: bool,
    edit: &'a F,
}

impl<F: Fn(NodeId, &mut Transform)> Sweep<'_, F> {
    /// Edits page `index` of a slab, and leaves the rows that changed in `noted`.
    #[inline]
    fn edit_page(
        &self,
        header: &mut Header,
        noted: &mut RowMask,
        slab: &mut InputSlab,
        index: usize,
    ) {
        /// Notes the rows that were written, even if `edit` panics on a later one.
        struct NoteOnDrop<'a> {
            header: &'a mut Header,
            noted: &'a mut RowMask,
            written: RowMask,
        }

        impl Drop for NoteOnDrop<'_> {
            #[inline]
            fn drop(&mut self) {
                *self.noted = self.written;
                self.header.drop_matrices(self.written);
            }
        }

        let mut nodes = header.live;
        if header.min_depth == 0 {
            nodes -= rows_no_deeper(&slab.depths[index], 0);
        }
        if let Some(owner) = self.owner {
            nodes &= attributes::AUTHORITY.rows_where(header, |authority| authority == owner);
        }
        if self.is_large_world && header.optional.is_some() {
            header.drop_outdated_positions(nodes, &slab.locals[index]);
        }
        let written = RowMask::NONE;
        let mut guard = NoteOnDrop {
            header,
            noted,
            written,
        };
        let mut ahead = Ahead::of(&slab.locals[(index + 1).min(SLAB_PAGES - 1)]);
        let (locals, ids) = (&mut slab.locals[index], &slab.ids[index]);
        for row in nodes {
            ahead.step(lookahead::SWEEP_LINES_PER_ROW);
            let local = &mut locals[row];
            let mut new = Transform::of(local);
            (self.edit)(ids[row], &mut new);
            // Part by part, so that the compiler drops those that an inlined closure leaves alone.
            let changed = replace_bits(&mut local.position, new.position.into())
                | replace_bits(&mut local.rotation, new.rotation.into())
                | replace_bits(&mut local.scale, new.scale.into());
            guard.written.0 |= u64::from(changed) << row;
        }
    }
}

/// Writes `new` over `old`, and returns whether any bit changed.
#[inline(always)]
fn replace_bits<const N: usize>(old: &mut [f32; N], new: [f32; N]) -> bool {
    let difference = (0..N).fold(0, |bits, i| bits | (old[i].to_bits() ^ new[i].to_bits()));
    *old = new;
    difference != 0
}
