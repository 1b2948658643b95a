//! The directory, which keeps the pages in depth-first order.
//!
//! The plain structure is a `Vec` of page ids in depth-first order, with a loop for each question:
//!
//! ```text
//! where does a subtree end?   the first later page whose least depth <= the depth of its root
//! what must an update visit?  every page that is dirty, in order
//! what may a region touch?    every page whose box touches the region
//! ```
//!
//! Each of those loops, and each insertion into the `Vec`, costs the size of the scene. So the list
//! is a B-tree of up to 64 entries a [`Branch`], and each entry sums up the pages below it:
//!
//! | An entry holds | Which lets a loop skip it if |
//! |---|---|
//! | The least depth | every row below is deeper than the subtree's root ([`search`]) |
//! | A mark | no page below is dirty ([`refit`]) |
//! | The union of the boxes | the region misses the box (`spatial/source.rs`) |
//!
//! A branch keeps these as columns, so one SIMD pass or one mask tests all its entries. Least
//! depths are always current. Boxes are current in the entries that are not marked, and the update
//! refits the others. The entry of a page that [straddles](straddle) two objects also has a box for each.
//!
//! The tree is three levels high at a million nodes, so the functions that recurse here do so only
//! a few times.

mod branch;
mod straddle;
mod search;
mod edit;
mod refit;

use pleach_simd::{Bounds, ROWS};

pub(crate) use self::branch::Branch;
use self::branch::{BranchId, Branches, Entry, EntryRef};
pub(crate) use self::refit::PageRange;
pub(crate) use self::straddle::{EntryBoxes, Straddles};
use super::{Arena, Flag, NO_DEPTH, PageId};
use crate::base::memory::heap_bytes;
use crate::base::validate::{Validity, ensure};

/// A B-tree of the pages in use, in depth-first order. It always lists at least one page.
#[derive(Clone, Debug)]
pub(crate) struct Directory {
    branches: Branches,
    root: BranchId,
    /// The last page, where a scene that is being built grows.
    last: PageId,
    /// Where each page is listed, by page id.
    places: Vec<EntryRef>,
    /// The most entries that a branch may have.
    width: usize,
    /// How many branches have been split, for tests.
    pub(crate) splits: usize,
    /// How many branches have been merged, for tests.
    pub(crate) merges: usize,
}

/// What an entry of a branch stands for.
pub(crate) enum Child<'a> {
    Page(PageId),
    Branch(&'a Branch),
}

impl Directory {
    pub(super) fn new(first: PageId, width: usize) -> Self {
        let mut branches = Branches::default();
        let root = branches.add(true);
        let mut directory = Self {
            branches,
            root,
            last: first,
            places: Vec::new(),
            width,
            splits: 0,
            merges: 0,
        };
        directory.insert_entry(EntryRef::new(root, 0), Entry::blank(first.0));
        directory
    }

    #[inline]
    pub(crate) fn root(&self) -> &Branch {
        &self.branches[self.root]
    }

    #[inline]
    pub(crate) fn child(&self, branch: &Branch, index: usize) -> Child<'_> {
        if branch.lists_pages {
            Child::Page(branch.page(index))
        } else {
            Child::Branch(&self.branches[branch.branch(index)])
        }
    }

    pub(super) fn set_min_depth(&mut self, page: PageId, depth: u32) {
        self.set_min_depth_upward(Some(self.places[page.index()]), depth);
    }

    /// Writes an entry's least depth, and updates the entries above it for as long as they change.
    fn set_min_depth_upward(&mut self, mut next: Option<EntryRef>, mut depth: u32) {
        while let Some(place) = next {
            let branch = &mut self.branches[place.branch];
            if std::mem::replace(&mut branch.min_depth[place.index()], depth) == depth {
                return;
            }
            (depth, next) = (branch.least_depth(), self.branches.place(place.branch));
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.branches.heap_bytes() + heap_bytes(&self.places)
    }

    pub(super) fn validate(&self, pages: &Arena) -> Validity {
        let root = &self.branches[self.root];
        ensure!(self.branches.place(self.root).is_none() && (root.lists_pages || root.len > 1));
        let mut counts = Counts::default();
        self.validate_branch(self.root, 0, pages, &mut counts)?;
        ensure!(pages[self.last].min_depth != NO_DEPTH && self.next(self.last).is_none());
        ensure!(counts.branches == self.branches.len());
        ensure!(counts.pages == pages.in_use());
        Ok(())
    }

    fn validate_branch(
        &self,
        id: BranchId,
        level: usize,
        pages: &Arena,
        counts: &mut Counts,
    ) -> Validity {
        let branch = &self.branches[id];
        counts.branches += 1;
        ensure!((1..=self.width).contains(&branch.len), "{id:?}");
        ensure!(((branch.marked | branch.has_box | branch.straddling) - branch.used()).is_empty());
        ensure!(
            (!branch.has_box)
                .into_iter()
                .all(|index| branch.boxes.get(index) == Bounds::EMPTY)
        );
        ensure!((branch.len..ROWS).all(|index| branch.min_depth[index] == NO_DEPTH));
        for index in branch.used() {
            let (place, entry) = (EntryRef::new(id, index), branch.entry(index));
            let bounds = branch.boxes.get(index);
            ensure!(branch.has_box.contains(index) != bounds.is_empty());
            let (boxes, has_box) = if branch.lists_pages {
                let page = pages.get(branch.page(index));
                counts.pages += 1;
                ensure!(*counts.page_level.get_or_insert(level) == level);
                ensure!(self.places[entry.child as usize] == place);
                ensure!(entry.min_depth == page.min_depth, "{place:?}");
                ensure!(entry.marked || !page.is_dirty(), "{place:?}");
                ensure!(entry.marked || entry.never_culled == page.flags.contains(Flag::NeverCull));
                let world = pages.worlds.get(branch.page(index));
                if !entry.marked {
                    branch.validate_straddle(index, &page, &world.summary.segments)?;
                }
                (world.boxes, page.has_box)
            } else {
                let below = &self.branches[branch.branch(index)];
                ensure!(self.branches.place(branch.branch(index)) == Some(place));
                ensure!(entry.min_depth == below.least_depth(), "{place:?}");
                ensure!(entry.marked || below.marked.is_empty(), "{place:?}");
                ensure!(entry.marked || entry.never_culled != below.never_culled.is_empty());
                self.validate_branch(branch.branch(index), level + 1, pages, counts)?;
                (&below.boxes, below.has_box)
            };
            let members = has_box.into_iter().map(|row| boxes.get(row));
            ensure!(
                entry.marked || bounds == members.fold(Bounds::EMPTY, Bounds::union),
                "{place:?}"
            );
        }
        Ok(())
    }
}

/// What validation has found in the tree so far.
#[derive(Default)]
struct Counts {
    branches: usize,
    pages: usize,
    /// The level of the branches that list pages, which must be the same for all.
    page_level: Option<usize>,
}
