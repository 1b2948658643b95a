//! What the directory and the index both propose to a search.

use pleach_simd::RowMask;

use crate::storage::PageId;

/// The rows of a page that a search has not ruled out for one region. Until it is narrowed, they
/// may include dead rows and rows without a box.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    pub(super) page: PageId,
    pub(super) region: u32,
    /// Rows whose boxes are known to touch the region.
    pub(super) accepted: RowMask,
    /// Rows whose boxes have yet to be tested.
    pub(super) undecided: RowMask,
}

impl Candidate {
    /// One without rows, for the region with an index.
    #[inline]
    pub(super) fn new(page: PageId, region: usize) -> Self {
        Self {
            page,
            region: region as u32,
            accepted: RowMask::NONE,
            undecided: RowMask::NONE,
        }
    }

    /// One for the first region.
    #[inline]
    pub(super) fn of(page: PageId, rows: RowMask, is_certain: bool) -> Self {
        let mut candidate = Self::new(page, 0);
        candidate.add(rows, is_certain);
        candidate
    }

    /// Adds rows whose boxes are certain to touch the region, or have yet to be tested.
    #[inline]
    pub(super) fn add(&mut self, rows: RowMask, is_certain: bool) {
        *if is_certain {
            &mut self.accepted
        } else {
            &mut self.undecided
        } |= rows;
    }

    /// The index of its region. Taking the remainder lets the compiler drop all indexing from a
    /// search for one region.
    #[inline]
    pub(super) fn region<const N: usize>(&self) -> usize {
        self.region as usize % N
    }

    /// Whether `earlier` tests all the boxes that this candidate does, and so fetches them.
    #[inline]
    pub(super) fn is_fetched_by(&self, earlier: &Self) -> bool {
        self.page == earlier.page && (self.undecided - earlier.undecided).is_empty()
    }
}
