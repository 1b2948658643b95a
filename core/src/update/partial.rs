//! A *partial update* recomputes one subtree and its stale ancestors, and leaves the rest of the
//! work marked for a later update.

use pleach_simd::{Kernels, RowMask};

use super::Updater;
use super::current::distance_to_highest_moved;
use super::plan::{OpenSubtree, take_job};
use crate::UpdateStats;
use crate::storage::{Location, PageId, PageRange, PageRows, Span, Storage};

impl Updater {
    /// Makes jobs of the stale rows of a subtree, and of its root's stale ancestors.
    pub(super) fn plan_subtree(&mut self, storage: &mut Storage, span: Span) -> UpdateStats {
        let (mut stats, range) = (UpdateStats::default(), PageRange::of(span));
        self.list_stale_ancestors(storage, span.first);
        storage.mark_dirty_pages();
        storage.directory.marked_pages_in(range, &mut self.marked);

        // The nearest ancestors may lie in the root's page. A page can have only one job, so they
        // join the job of the subtree's first page.
        let beside_root = self.ancestors.pop_if(|part| part.page == range.first);
        for index in 0..self.ancestors.len() {
            let part = self.ancestors[index];
            self.add_job(storage, part, part.rows, &mut stats);
        }
        let beside_root = beside_root.map_or(RowMask::NONE, |part| part.rows);
        self.plan_span(storage, span, beside_root, &mut stats);
        stats
    }

    /// Refits the directory above a subtree's pages and its ancestors'. A page that also holds
    /// dirty rows from outside the subtree stays marked.
    pub(super) fn refit_subtree(
        &mut self,
        storage: &mut Storage,
        range: PageRange,
        kernels: Kernels,
    ) {
        let single = |page| PageRange {
            first: page,
            last: page,
        };
        let above = self.ancestors.drain(..).map(|part| single(part.page));
        for range in above.chain([range]) {
            storage.directory.refit_range(range, kernels);
            for end in [range.first, range.last] {
                if storage.page(end).is_dirty() {
                    storage.directory.mark(end);
                }
            }
        }
    }

    /// Lists the stale ancestors of `root` by page, highest first, and marks their children as
    /// moved.
    ///
    /// A row's moved mark stands for its whole subtree. This update clears the ancestors' marks
    /// without recomputing their other descendants, so the children have to carry the marks on.
    fn list_stale_ancestors(&mut self, storage: &mut Storage, root: Location) {
        let mut at = root;
        for _ in 0..distance_to_highest_moved(storage, root).unwrap_or(0) {
            at = storage.location(storage.parent(at));
            storage.mark_children_moved(at);
            let (page, rows) = (at.page(), RowMask::only(at.row()));
            match self.ancestors.last_mut() {
                Some(last) if last.page == page => last.rows |= rows,
                _ => self.ancestors.push(PageRows { page, rows }),
            }
        }
        self.ancestors.reverse();
    }

    /// Makes a job for each marked page of the span, and for each page that a moved subtree reaches
    /// into. `ancestors` are the stale ancestors in the span's first page.
    fn plan_span(
        &mut self,
        storage: &mut Storage,
        span: Span,
        mut ancestors: RowMask,
        stats: &mut UpdateStats,
    ) {
        let (mut open, mut done) = (OpenSubtree::NONE, 0);
        let mut next: Option<PageId> = self.marked.first().copied();
        while let Some(page) = next {
            done += usize::from(self.marked.get(done) == Some(&page));
            let mut part = storage.rows_of(span, page);
            let stale = open.stale_among(storage.page(page), part.rows) | ancestors;
            part.rows |= std::mem::take(&mut ancestors);
            self.add_job(storage, part, stale, stats);
            storage.directory.mark(page);
            next = if open == OpenSubtree::NONE {
                self.marked.get(done).copied()
            } else {
                storage.next_page_of(span, page)
            };
        }
    }

    /// Makes a job for some `rows` of a page, of which `matrices` need a new matrix. The page's
    /// other rows keep their dirty marks.
    fn add_job(
        &mut self,
        storage: &mut Storage,
        PageRows { page, rows }: PageRows,
        matrices: RowMask,
        stats: &mut UpdateStats,
    ) {
        *storage.pages.moved_mut(page) -= rows;
        let (moved, header) = (storage.page(page).moved, &mut storage.pages[page]);
        let bounds_dirty = header.bounds_dirty - rows;
        header.bounds_dirty &= rows;
        // The kernels may overwrite the boxes of the rows that stay marked with anything. So those
        // rows count as having no box until a later update recomputes them.
        header.segments_dirty |= !(header.has_box & (moved | bounds_dirty)).is_empty();
        header.has_box -= moved | bounds_dirty;
        let job = take_job(page, header, matrices, stats);
        header.bounds_dirty = bounds_dirty;
        storage.pages.worlds.assign(page, Some(self.jobs.len()));
        self.jobs.push(job);
    }
}
