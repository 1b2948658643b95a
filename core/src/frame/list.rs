//! Lists the nodes in regions, for culls and queries alike.

use std::slice;

use pleach_simd::{BoxColumn, RowMask};

use crate::search::{Region, Search, Tally};
use crate::storage::{PageId, PageRows};
use crate::{Frame, NodeId};

impl Frame<'_> {
    /// Those of a page's rows with a box that a region takes.
    pub(super) fn rows_in(
        &self,
        region: &impl Region,
        page: PageId,
        boxes: &BoxColumn,
        boxed: RowMask,
    ) -> RowMask {
        let (page, sieve) = (self.storage().page(page), region.sieve());
        let wanted = boxed & sieve.rows(page);
        region.touching(self.scene.kernels, &boxes.0, wanted) | (wanted & sieve.exempt_rows(page))
    }

    /// Lends out a list for a result that the caller gets in another form.
    pub(super) fn with_spare_list<T>(&self, query: impl FnOnce(&mut Vec<NodeId>) -> T) -> T {
        let pool = &self.scene.query_scratch;
        pool.with(|scratch| query(&mut scratch.nodes))
    }

    /// Replaces `nodes` with those that touch a region.
    #[inline]
    pub(super) fn list(&self, region: &impl Region, nodes: &mut Vec<NodeId>) -> Tally {
        let [tally] = self.list_each(slice::from_ref(region), slice::from_mut(nodes));
        tally
    }

    pub(super) fn list_each<const N: usize>(
        &self,
        regions: &[impl Region],
        lists: &mut [Vec<NodeId>],
    ) -> [Tally; N] {
        lists.iter_mut().for_each(Vec::clear);
        if !self.storage().keeps_boxes() {
            return self.list_without_boxes(regions, lists);
        }
        let search = Search {
            storage: self.storage(),
            kernels: self.scene.kernels,
            regions,
        };
        let (span, task_rows) = (self.scope(), self.scene.tuning.task_rows);
        let pool = &self.scene.query_scratch;
        pool.with(|scratch| search.list(span, task_rows, scratch, lists))
    }

    #[cold]
    fn list_without_boxes<const N: usize>(
        &self,
        regions: &[impl Region],
        lists: &mut [Vec<NodeId>],
    ) -> [Tally; N] {
        let mut tally = Tally::default();
        let pages = self
            .scope()
            .into_iter()
            .flat_map(|s| self.storage().pages_of(s));
        for part @ PageRows { page, .. } in pages {
            let page = self.storage().page(page);
            tally.met_attributes |= !page.is_plain();
            self.scene.boxes().with(part, |boxes, boxed| {
                tally.tested += boxed.len();
                for (region, list) in regions.iter().zip(&mut *lists) {
                    let rows = self.rows_in(region, part.page, boxes, boxed);
                    list.extend(rows.into_iter().map(|row| page.ids[row]));
                }
            });
        }
        [tally; N]
    }
}
