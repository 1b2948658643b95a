//! A node of the directory's tree.

use std::ops::{Index, IndexMut};

use pleach_simd::{Bounds, BoxColumn, Column, ROWS, RowMask, prefetch};

use super::straddle::{EntryBoxes, Straddles};
use crate::base::memory::heap_bytes;
use crate::storage::page::least_depth;
use crate::storage::{NO_DEPTH, PageId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct BranchId(pub(super) u32);

/// The *place* of a page or a branch: the entry that lists it in its parent branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct EntryRef {
    pub(super) branch: BranchId,
    index: u8,
}

impl EntryRef {
    #[inline]
    pub(super) fn new(branch: BranchId, index: usize) -> Self {
        let index = index as u8;
        Self { branch, index }
    }

    #[inline]
    pub(super) fn index(self) -> usize {
        usize::from(self.index) % ROWS
    }
}

/// Up to 64 pages, or up to 64 branches of one height, as columns that the kernels can scan.
#[derive(Clone, Debug)]
#[repr(C)]
pub(crate) struct Branch {
    /// Whether the children are pages, and not branches.
    pub(crate) lists_pages: bool,
    pub(super) len: usize,
    /// The entries below which the next update has work.
    pub(crate) marked: RowMask,
    /// The entries that have a box.
    pub(crate) has_box: RowMask,
    /// The entries below which some node is never culled.
    pub(crate) never_culled: RowMask,
    /// The entries whose pages [straddle](super::straddle) two objects.
    pub(crate) straddling: RowMask,
    /// Page ids or branch ids.
    pub(super) children: Column<u32>,
    /// The least depth of any row below each entry.
    pub(super) min_depth: Column<u32>,
    /// The union of the world boxes below each entry.
    pub(crate) boxes: BoxColumn,
    pub(crate) straddles: Straddles,
}

/// The values of one entry, taken out of a branch's columns.
#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub(super) child: u32,
    pub(super) min_depth: u32,
    boxes: EntryBoxes,
    pub(super) marked: bool,
    pub(super) never_culled: bool,
}

impl Entry {
    /// An entry for `child` with no depth, box or mark yet.
    pub(super) fn blank(child: u32) -> Self {
        Self {
            child,
            min_depth: NO_DEPTH,
            boxes: EntryBoxes::EMPTY,
            marked: false,
            never_culled: false,
        }
    }
}

impl Branch {
    /// The entries that are in use.
    #[inline]
    pub(super) fn used(&self) -> RowMask {
        RowMask::before(self.len)
    }

    #[inline]
    pub(crate) fn page(&self, index: usize) -> PageId {
        PageId(self.children[index])
    }

    #[inline]
    pub(super) fn branch(&self, index: usize) -> BranchId {
        BranchId(self.children[index])
    }

    /// Prefetches what a search reads of most branches.
    #[inline(always)]
    pub(crate) fn prefetch(&self) {
        prefetch(&self.has_box);
        prefetch(&self.children);
        prefetch(&self.boxes);
    }

    pub(super) fn least_depth(&self) -> u32 {
        least_depth(&self.min_depth)
    }

    pub(super) fn entry(&self, index: usize) -> Entry {
        Entry {
            child: self.children[index],
            min_depth: self.min_depth[index],
            boxes: self.entry_boxes(index),
            marked: self.marked.contains(index),
            never_culled: self.never_culled.contains(index),
        }
    }

    pub(super) fn set_entry(&mut self, index: usize, entry: Entry) {
        self.children[index] = entry.child;
        self.min_depth[index] = entry.min_depth;
        self.marked.set(index, entry.marked);
        self.never_culled.set(index, entry.never_culled);
        self.set_boxes(index, &entry.boxes);
    }

    #[inline]
    pub(super) fn set_bounds(&mut self, index: usize, bounds: Bounds) {
        self.boxes.set(index, bounds);
        self.has_box.set(index, !bounds.is_empty());
    }

    pub(super) fn truncate(&mut self, len: usize) {
        for index in len..self.len {
            self.set_entry(index, Entry::blank(0));
        }
        self.len = len;
    }
}

/// A branch and its place. The place lies apart from the branch, so that a way up the tree stays in the cache.
#[derive(Clone, Debug, Default)]
struct Listed {
    branch: Option<Box<Branch>>,
    place: Option<EntryRef>,
}

/// Owns all branches of a directory, and gives them ids.
#[derive(Clone, Debug, Default)]
pub(super) struct Branches {
    by_id: Vec<Listed>,
    vacant: Vec<BranchId>,
    /// The allocations of removed branches, kept so that alternate splits and merges allocate
    /// nothing.
    spares: [Option<Box<Branch>>; 8],
}

impl Branches {
    pub(super) fn add(&mut self, lists_pages: bool) -> BranchId {
        let id = self.vacant.pop().unwrap_or_else(|| {
            self.by_id.push(Listed::default());
            BranchId(self.by_id.len() as u32 - 1)
        });
        let branch = Branch {
            lists_pages,
            len: 0,
            marked: RowMask::NONE,
            has_box: RowMask::NONE,
            never_culled: RowMask::NONE,
            straddling: RowMask::NONE,
            children: [0; ROWS],
            min_depth: [NO_DEPTH; ROWS],
            boxes: BoxColumn::EMPTY,
            straddles: Straddles::NONE,
        };
        self.by_id[id.0 as usize].branch =
            Some(match self.spares.iter_mut().find_map(Option::take) {
                Some(mut spare) => {
                    *spare = branch;
                    spare
                }
                None => Box::new(branch),
            });
        id
    }

    pub(super) fn remove(&mut self, id: BranchId) {
        let branch = std::mem::take(&mut self.by_id[id.0 as usize]).branch;
        if let Some(free) = self.spares.iter_mut().find(|spare| spare.is_none()) {
            *free = branch;
        }
        self.vacant.push(id);
    }

    /// The entry that lists a branch in its parent, or `None` for the root.
    #[inline]
    pub(super) fn place(&self, id: BranchId) -> Option<EntryRef> {
        self.by_id[id.0 as usize].place
    }

    #[inline]
    pub(super) fn set_place(&mut self, id: BranchId, place: Option<EntryRef>) {
        self.by_id[id.0 as usize].place = place;
    }

    pub(super) fn len(&self) -> usize {
        self.by_id.len() - self.vacant.len()
    }

    pub(super) fn heap_bytes(&self) -> usize {
        (self.len() + self.spares.iter().flatten().count()) * size_of::<Branch>()
            + heap_bytes(&self.by_id)
            + heap_bytes(&self.vacant)
    }
}

impl Index<BranchId> for Branches {
    type Output = Branch;

    #[inline]
    fn index(&self, id: BranchId) -> &Branch {
        let branch = self.by_id[id.0 as usize].branch.as_deref();
        branch.expect("a listed branch exists")
    }
}

impl IndexMut<BranchId> for Branches {
    #[inline]
    fn index_mut(&mut self, id: BranchId) -> &mut Branch {
        let branch = self.by_id[id.0 as usize].branch.as_deref_mut();
        branch.expect("a listed branch exists")
    }
}
