//! Finds the rows whose world boxes touch some regions.
//!
//! A search [descends](descend) the directory to candidate pages, [sifts](sift) those by their
//! attributes and segments, and [collects](collect) the rows that pass a test of their own boxes.

mod boxes;
mod collect;
mod descend;
mod region;
mod scratch;
mod sift;

use pleach_simd::{Kernels, RowMask};

pub(crate) use self::boxes::Boxes;
use self::descend::Descent;
pub(crate) use self::region::{Query, Region, Resieved, Solid};
use self::scratch::Scratch;
pub(crate) use self::scratch::ScratchPool;
use crate::storage::{PageId, Span, Storage};
use crate::{NodeId, threads};

/// How many regions one search can have.
pub(crate) const MOST_REGIONS: usize = 8;

/// Rows of a page that a search has not ruled out for a region. They may be dead, or have no box.
#[derive(Clone, Copy, Debug)]
struct Candidate {
    page: PageId,
    region: u32,
    /// Rows whose boxes touch the region.
    accepted: RowMask,
    /// Rows whose boxes have yet to be tested.
    undecided: RowMask,
}

impl Candidate {
    /// The index of its region. The remainder lets a search for one compile to no indexing.
    #[inline]
    fn region<const N: usize>(&self) -> usize {
        self.region as usize % N
    }

    /// Whether an earlier candidate tests all the boxes that this one does.
    #[inline]
    fn follows(&self, earlier: &Self) -> bool {
        self.page == earlier.page && (self.undecided - earlier.undecided).is_empty()
    }
}

/// What a search did for one region.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    pub(crate) tested: usize,
    pub(crate) pruned: usize,
    /// Whether it came to a page with a flag or an optional attribute.
    pub(crate) met_attributes: bool,
}

impl Tally {
    fn add(&mut self, other: Self) {
        self.tested += other.tested;
        self.pruned += other.pruned;
        self.met_attributes |= other.met_attributes;
    }
}

/// A search for up to `N` regions, in a storage that keeps its boxes.
pub(crate) struct Search<'a, R, const N: usize> {
    pub(crate) storage: &'a Storage,
    pub(crate) kernels: Kernels,
    pub(crate) regions: &'a [R],
}

impl<R: Region, const N: usize> Search<'_, R, N> {
    /// Appends the nodes of a span that touch each region to that region's list, in order.
    #[inline]
    pub(crate) fn list(
        self,
        span: Option<Span>,
        task_rows: usize,
        scratch: &mut Scratch,
        lists: &mut [Vec<NodeId>],
    ) -> [Tally; N] {
        scratch.candidates.clear();
        let mut descent = Descent {
            search: self,
            candidates: &mut scratch.candidates,
            tallies: [Tally::default(); N],
        };
        if let Some(span) = span {
            descent.run(span);
        }
        let mut tallies = descent.tallies;
        // Testing a page takes about as long as updating eight rows. Copying handles out gains
        // nothing from threads.
        let is_undecided = |candidate: &&Candidate| !candidate.undecided.is_empty();
        let work = 8 * scratch.candidates.iter().filter(is_undecided).count();
        let tasks = threads::task_count(work, task_rows);
        self.collect(scratch, tasks, lists, &mut tallies);
        tallies
    }
}

// A derive would ask the same of `R`.
impl<R, const N: usize> Copy for Search<'_, R, N> {}

impl<R, const N: usize> Clone for Search<'_, R, N> {
    fn clone(&self) -> Self {
        *self
    }
}
