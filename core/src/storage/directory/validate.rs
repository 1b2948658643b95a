//! The directory's invariants.

use pleach_simd::{Bounds, ROWS};

use super::Directory;
use super::branch::{BranchId, Place};
use crate::check::{Checked, ensure};
use crate::storage::Flag;
use crate::storage::arena::Arena;
use crate::storage::page::NO_DEPTH;

#[derive(Default)]
struct Tally {
    branches: usize,
    pages: usize,
    page_level: Option<usize>,
}

impl Directory {
    pub(in crate::storage) fn validate(&self, pages: &Arena) -> Checked {
        let root = &self.branches[self.root];
        ensure!(root.place.is_none() && (root.lists_pages || root.len > 1));
        let mut tally = Tally::default();
        self.validate_branch(self.root, 0, pages, &mut tally)?;
        ensure!(pages[self.last].min_depth != NO_DEPTH && self.next(self.last).is_none());
        ensure!(tally.branches == self.branches.len());
        ensure!(tally.pages == pages.in_use());
        Ok(())
    }

    fn validate_branch(
        &self,
        id: BranchId,
        level: usize,
        pages: &Arena,
        tally: &mut Tally,
    ) -> Checked {
        let branch = &self.branches[id];
        tally.branches += 1;
        ensure!((1..=self.width).contains(&branch.len), "{id:?}");
        ensure!(((branch.marked | branch.boxed) - branch.used()).is_empty());
        ensure!((branch.len..ROWS).all(|index| branch.min_depth[index] == NO_DEPTH));
        for index in branch.used() {
            let (place, entry) = (Place::new(id, index), branch.entry(index));
            ensure!(branch.boxed.contains(index) != entry.bounds.is_empty());
            let (boxes, boxed) = if branch.lists_pages {
                let page = pages.get(branch.page(index));
                tally.pages += 1;
                ensure!(*tally.page_level.get_or_insert(level) == level);
                ensure!(self.places[entry.child as usize] == place);
                ensure!(entry.min_depth == page.min_depth, "{place:?}");
                ensure!(entry.marked || !page.is_dirty(), "{place:?}");
                ensure!(entry.marked || entry.pinned == page.flags.contains(Flag::NeverCull));
                (pages.worlds.get(branch.page(index)).boxes, page.boxed)
            } else {
                let below = &self.branches[branch.branch(index)];
                ensure!(below.place == Some(place));
                ensure!(entry.min_depth == below.least_depth(), "{place:?}");
                ensure!(entry.marked || below.marked.is_empty(), "{place:?}");
                ensure!(entry.marked || entry.pinned != below.pinned.is_empty());
                self.validate_branch(branch.branch(index), level + 1, pages, tally)?;
                (&below.boxes, below.boxed)
            };
            let members = boxed.into_iter().map(|row| boxes.get(row));
            ensure!(
                entry.marked || entry.bounds == members.fold(Bounds::EMPTY, Bounds::union),
                "{place:?}"
            );
        }
        Ok(())
    }
}
