//! A pass that lets a closure edit every node's transform.
//!
//! The plain algorithm is:
//!
//! ```text
//! for node in all nodes:
//!     new = edit(node, transform(node))
//!     if new differs from transform(node): write it, and mark the node as moved
//! ```
//!
//! These things make it fast:
//!
//! - **Pages are visited in the order of their addresses**, not in depth-first order, and the next
//!   page is prefetched a little with each row.
//! - **A task takes whole slabs**, so threads share nothing that they write.
//! - **The row loop does not branch on the result.** It always stores the new values, and collects
//!   the rows whose bits changed in a mask.
//! - **Marks are written in bulk.** The masks become dirty marks once all tasks have finished.

use pleach_simd::{Ahead, Local, RowMask, rows_no_deeper};

use super::arena::InputSlab;
use super::location::SLAB_PAGES;
use super::{Header, PageId, PageRows, Storage, attributes};
use crate::base::lookahead;
use crate::base::threads::{Threads, Work};
use crate::{Authority, NodeId, Transform};

impl Storage {
    /// The rows that the last [`Storage::edit_transforms`] changed. Read it before any other edit.
    pub(crate) fn written_rows(&self) -> impl Iterator<Item = PageRows> {
        let pages = (0..).map(PageId).zip(&self.written);
        let parts = pages.map(|(page, &rows)| PageRows { page, rows });
        parts.filter(|part| !part.rows.is_empty())
    }

    /// Calls `edit` on the transform of every node, or only of the nodes whose authority is
    /// `owner`.
    pub(crate) fn edit_transforms(
        &mut self,
        threads: &Threads,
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
        // With a light closure, a row takes about a quarter of the time that it takes in an update.
        let tasks = threads.task_count(self.len() / 4);
        let sweep = Sweep {
            owner,
            is_large_world: self.is_large_world,
            edit,
        };
        let guard = MarkOnDrop(self);
        let pages = SlabRange {
            headers: &mut guard.0.pages.headers,
            written: &mut guard.0.written,
            slabs: &mut guard.0.pages.slabs,
            tasks,
        };
        threads.run(pages, &|pages| {
            for (index, (header, written_out)) in
                pages.headers.iter_mut().zip(pages.written).enumerate()
            {
                let slab = &mut pages.slabs[index / SLAB_PAGES];
                sweep.edit_page(header, written_out, slab, index % SLAB_PAGES);
            }
        });
    }
}

/// Whole slabs with their pages' headers, and how many tasks to make of them.
struct SlabRange<'a> {
    headers: &'a mut [Header],
    written: &'a mut [RowMask],
    slabs: &'a mut [InputSlab],
    tasks: usize,
}

impl Work for SlabRange<'_> {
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
    /// Edits page `index` of a slab, and leaves the rows that changed in `written_out`.
    #[inline]
    fn edit_page(
        &self,
        header: &mut Header,
        written_out: &mut RowMask,
        slab: &mut InputSlab,
        index: usize,
    ) {
        /// Records the rows that were written and removes their explicit matrices, even if `edit`
        /// panics on a later row.
        struct RecordOnDrop<'a> {
            header: &'a mut Header,
            written_out: &'a mut RowMask,
            written: RowMask,
        }

        impl Drop for RecordOnDrop<'_> {
            #[inline]
            fn drop(&mut self) {
                *self.written_out = self.written;
                self.header.drop_matrices(self.written);
            }
        }

        let mut nodes = header.live;
        if header.min_depth == 0 {
            // Leave out the hidden roots.
            nodes -= rows_no_deeper(&slab.depths[index], 0);
        }
        if let Some(owner) = self.owner {
            nodes &= attributes::AUTHORITY.rows_where(header, |authority| authority == owner);
        }
        if self.is_large_world && header.optional.is_some() {
            header.drop_outdated_positions(nodes, &slab.locals[index]);
        }
        let written = RowMask::NONE;
        let mut guard = RecordOnDrop {
            header,
            written_out,
            written,
        };
        let mut ahead = Ahead::of(&slab.locals[(index + 1).min(SLAB_PAGES - 1)]);
        let (locals, ids) = (&mut slab.locals[index], &slab.ids[index]);
        let written = &mut guard.written;
        edit_rows(nodes, locals, ids, &mut ahead, written, self.edit);
    }
}

/// Calls `edit` on the transform of each of `rows`, and adds those that change to `written` as it
/// goes. Meanwhile it prefetches from `ahead`.
#[inline(always)]
pub(super) fn edit_rows(
    rows: RowMask,
    locals: &mut [Local],
    ids: &[NodeId],
    ahead: &mut Ahead,
    written: &mut RowMask,
    mut edit: impl FnMut(NodeId, &mut Transform),
) {
    // One check of the bounds then serves both.
    let ids = &ids[..locals.len()];
    for row in rows {
        ahead.step(lookahead::SWEEP_LINES_PER_ROW);
        let local = &mut locals[row];
        let mut new = Transform::of(local);
        edit(ids[row], &mut new);
        written.0 |= u64::from(replace_transform(local, new)) << row;
    }
}

/// Writes a row's position, rotation and scale, and returns whether any bit changed.
#[inline(always)]
pub(super) fn replace_transform(local: &mut Local, new: Transform) -> bool {
    // Each part is compared on its own, so that the compiler can drop the work for the parts that
    // an inlined closure leaves alone.
    replace_bits(&mut local.position, new.position.into())
        | replace_bits(&mut local.rotation, new.rotation.into())
        | replace_bits(&mut local.scale, new.scale.into())
}

/// Writes `new` over `old`, and returns whether any bit changed.
#[inline(always)]
fn replace_bits<const N: usize>(old: &mut [f32; N], new: [f32; N]) -> bool {
    let difference = (0..N).fold(0, |bits, i| bits | (old[i].to_bits() ^ new[i].to_bits()));
    *old = new;
    difference != 0
}
