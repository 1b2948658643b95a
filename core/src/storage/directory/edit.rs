//! Adding pages to the order and taking them out.

use super::Directory;
use super::branch::{BranchId, Entry, EntryRef};
use crate::base::memory::{entry_at, release_excess, try_reserve};
use crate::storage::PageId;
use crate::types::Result;

impl Directory {
    /// Lists `page` straight after `before`, with no depth, box or mark.
    pub(in crate::storage) fn insert_after(&mut self, before: PageId, page: PageId) {
        self.insert_entry_after(self.places[before.index()], Entry::blank(page.0));
        if self.last == before {
            self.last = page;
        }
    }

    /// Takes a page out of the order, and lowers the tree while its root has a single child branch.
    pub(in crate::storage) fn remove(&mut self, page: PageId) {
        if self.last == page {
            self.last = self.previous(page).expect("the hidden roots stay");
        }
        self.remove_entry(self.places[page.index()]);
        while !self.branches[self.root].lists_pages && self.branches[self.root].len == 1 {
            let only_child = self.branches[self.root].branch(0);
            self.branches.remove(self.root);
            self.branches.set_place(only_child, None);
            self.root = only_child;
        }
    }

    /// Records that the arena has moved a page to a new, lower id.
    pub(in crate::storage) fn rename(&mut self, old: PageId, new: PageId) {
        let place = self.places[old.index()];
        self.places[new.index()] = place;
        if self.last == old {
            self.last = new;
        }
        self.branches[place.branch].children[place.index()] = new.0;
    }

    /// Shrinks the table of places to fit an arena of `pages` pages.
    #[inline]
    pub(in crate::storage) fn forget_beyond(&mut self, pages: usize) {
        self.places.truncate(pages);
        release_excess(&mut self.places, pages);
    }

    pub(in crate::storage) fn reserve(&mut self, pages: usize) -> Result<()> {
        try_reserve(&mut self.places, pages)
    }

    fn insert_entry_after(&mut self, mut before: EntryRef, entry: Entry) {
        if self.branches[before.branch].len == self.width {
            // Splitting near the insertion leaves branches well filled after a run of appends.
            let most = self.width - self.width.div_ceil(8);
            let kept = before.index().clamp(self.width / 2, most);
            let right = self.split(before.branch, kept);
            if let Some(index) = before.index().checked_sub(kept) {
                before = EntryRef::new(right, index);
            }
        }
        self.insert_entry(EntryRef::new(before.branch, before.index() + 1), entry);
    }

    /// Inserts into a branch that has room.
    pub(super) fn insert_entry(&mut self, place: EntryRef, entry: Entry) {
        let id = place.branch;
        for index in (place.index()..self.branches[id].len).rev() {
            self.put(EntryRef::new(id, index + 1), self.branches[id].entry(index));
        }
        self.put(place, entry);
        self.branches[id].len += 1;
    }

    /// Moves all but `kept` entries to a new branch, listed after the old one.
    fn split(&mut self, left: BranchId, kept: usize) -> BranchId {
        self.splits += 1;
        let place = self.branches.place(left).unwrap_or_else(|| {
            self.root = self.branches.add(false);
            let place = EntryRef::new(self.root, 0);
            self.insert_entry(place, Entry::blank(left.0));
            self.refresh(left);
            place
        });
        let right = self.branches.add(self.branches[left].lists_pages);
        self.insert_entry_after(place, Entry::blank(right.0));
        self.move_entries(left, kept, right);
        self.refresh(left);
        self.refresh(right);
        right
    }

    fn remove_entry(&mut self, place: EntryRef) {
        let id = place.branch;
        let len = self.branches[id].len - 1;
        for index in place.index()..len {
            self.put(EntryRef::new(id, index), self.branches[id].entry(index + 1));
        }
        self.branches[id].truncate(len);

        let Some(place) = self.branches.place(id) else {
            return;
        };
        if len == 0 {
            self.branches.remove(id);
            return self.remove_entry(place);
        }
        self.refresh(id);
        self.merge_if_thin(place);
    }

    /// Joins the branch at `place` with a neighbour, if together they leave room to spare.
    fn merge_if_thin(&mut self, place: EntryRef) {
        let parent = &self.branches[place.branch];
        let len = |index: usize| self.branches[parent.branch(index)].len;
        let fits = |&right: &usize| {
            (1..parent.len).contains(&right) && len(right - 1) + len(right) <= self.width * 3 / 4
        };
        let Some(index) = [place.index(), place.index() + 1].into_iter().find(fits) else {
            return;
        };
        let (left, right) = (parent.branch(index - 1), parent.branch(index));
        self.merges += 1;
        self.move_entries(right, 0, left);
        self.refresh(left);
        self.branches.remove(right);
        self.remove_entry(EntryRef::new(place.branch, index));
    }

    /// Moves the entries of `from`, beginning at `start`, to the end of `to`.
    fn move_entries(&mut self, from: BranchId, start: usize, to: BranchId) {
        for index in start..self.branches[from].len {
            let end = EntryRef::new(to, self.branches[to].len);
            self.insert_entry(end, self.branches[from].entry(index));
        }
        self.branches[from].truncate(start);
    }

    /// Writes an entry, and tells its child where it is.
    fn put(&mut self, place: EntryRef, entry: Entry) {
        let branch = &mut self.branches[place.branch];
        branch.set_entry(place.index(), entry);
        if branch.lists_pages {
            *entry_at(&mut self.places, entry.child as usize, place) = place;
        } else {
            self.branches.set_place(BranchId(entry.child), Some(place));
        }
    }

    /// Updates the least depths above a branch whose entries have changed, and marks the entries
    /// above it so that the update refits their boxes.
    fn refresh(&mut self, id: BranchId) {
        let (place, depth) = (self.branches.place(id), self.branches[id].least_depth());
        self.set_min_depth_upward(place, depth);
        self.mark_upward(place);
    }
}
