//! The columns that the update writes and a frame reads.
//!
//! This is the one module of the crate with unsafe code: it lends pages that lie in shared slabs
//! to tasks on different threads.

#![allow(unsafe_code)]

use std::cell::{Cell, UnsafeCell};
use std::marker::PhantomData;
use std::ops::Range;

use pleach_simd::{
    Ahead, BoxColumn, Column, IDENTITY, KernelScratch, Kernels, Matrix, ROWS, RowMask, WholeInput,
    WholeOutput,
};

use super::PageId;
use super::location::SLAB_PAGES;
use super::slab::SlabColumn;
use super::summary::Summary;
use crate::base::memory::{heap_bytes, release_excess, try_reserve};
use crate::types::Result;

/// A page's world state.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WorldColumns<'a> {
    pub(crate) matrices: &'a Column<Matrix>,
    pub(crate) boxes: &'a BoxColumn,
    pub(crate) summary: &'a Summary,
}

/// A page's world state, to write.
#[derive(Debug)]
pub(crate) struct WorldColumnsMut<'a> {
    pub(crate) matrices: &'a mut Column<Matrix>,
    pub(crate) boxes: &'a mut BoxColumn,
    pub(crate) summary: &'a mut Summary,
}

#[derive(Debug)]
struct WorldSlab {
    matrices: SlabColumn<UnsafeCell<Column<Matrix>>>,
    boxes: SlabColumn<UnsafeCell<BoxColumn>>,
    summaries: SlabColumn<UnsafeCell<Summary>>,
}

// SAFETY: only a `PageWriter` writes through a shared slab, and then to pages that no other thread can
// reach: see `PageAccess`.
unsafe impl Sync for WorldSlab {}

impl WorldSlab {
    fn blank() -> Result<Self> {
        Ok(Self {
            matrices: SlabColumn::try_from_fn(|_| UnsafeCell::new([IDENTITY; ROWS]))?,
            boxes: SlabColumn::try_from_fn(|_| UnsafeCell::new(BoxColumn::EMPTY))?,
            summaries: SlabColumn::try_from_fn(|_| UnsafeCell::new(Summary::BLANK))?,
        })
    }

    /// # Safety
    /// Nothing may write the page while the result lives.
    #[inline]
    unsafe fn page(&self, index: usize) -> WorldColumns<'_> {
        // SAFETY: the caller's.
        unsafe {
            WorldColumns {
                matrices: &*self.matrices[index].get(),
                boxes: &*self.boxes[index].get(),
                summary: &*self.summaries[index].get(),
            }
        }
    }

    /// # Safety
    /// Nothing else may read or write the page while the result lives.
    #[inline]
    unsafe fn page_mut(&self, index: usize) -> WorldColumnsMut<'_> {
        // SAFETY: the caller's.
        unsafe {
            WorldColumnsMut {
                matrices: &mut *self.matrices[index].get(),
                boxes: &mut *self.boxes[index].get(),
                summary: &mut *self.summaries[index].get(),
            }
        }
    }
}

/// The world state of every page.
#[derive(Debug, Default)]
pub(crate) struct WorldStore {
    slabs: Vec<WorldSlab>,
    /// By page, the number of the job that may write it.
    jobs: Vec<u32>,
}

const NO_JOB: u32 = u32::MAX;

impl WorldStore {
    pub(super) const SLAB_BYTES: usize = SlabColumn::<Column<Matrix>>::BYTES
        + SlabColumn::<BoxColumn>::BYTES
        + SlabColumn::<Summary>::BYTES;

    #[inline]
    pub(crate) fn get(&self, page: PageId) -> WorldColumns<'_> {
        // SAFETY: a claim borrows `self` mutably, so there is none.
        unsafe { self.slabs[page.slab()].page(page.in_slab()) }
    }

    #[inline]
    pub(super) fn get_mut(&mut self, page: PageId) -> WorldColumnsMut<'_> {
        // SAFETY: the result borrows `self` mutably.
        unsafe { self.slabs[page.slab()].page_mut(page.in_slab()) }
    }

    /// Gives a page to a job, or to none.
    #[inline]
    pub(crate) fn assign(&mut self, page: PageId, job: Option<usize>) {
        self.jobs[page.index()] = job.map_or(NO_JOB, |job| job as u32);
    }

    /// Claims the pages of the first `jobs` jobs.
    pub(crate) fn access(&mut self, jobs: usize) -> PageAccess<'_> {
        assert!(jobs < NO_JOB as usize);
        PageAccess {
            slabs: &self.slabs,
            owners: &self.jobs,
            jobs: 0..jobs,
        }
    }

    /// Makes room in the tables for `slabs` more.
    pub(super) fn reserve(&mut self, slabs: usize) -> Result<()> {
        try_reserve(&mut self.slabs, slabs)?;
        try_reserve(&mut self.jobs, slabs * SLAB_PAGES)
    }

    pub(super) fn grow(&mut self) -> Result<()> {
        self.slabs.push(WorldSlab::blank()?);
        self.jobs.extend([NO_JOB; SLAB_PAGES]);
        Ok(())
    }

    pub(super) fn truncate(&mut self, slabs: usize) {
        self.slabs.truncate(slabs);
        self.jobs.truncate(slabs * SLAB_PAGES);
        release_excess(&mut self.slabs, slabs);
        release_excess(&mut self.jobs, slabs * SLAB_PAGES);
    }

    pub(super) fn has_no_jobs(&self) -> bool {
        self.jobs.iter().all(|&job| job == NO_JOB)
    }

    pub(super) fn table_bytes(&self) -> usize {
        heap_bytes(&self.slabs) + heap_bytes(&self.jobs)
    }

    pub(super) fn copy_of_first(&self, slabs: usize) -> Self {
        let copy = |slab: &WorldSlab| {
            // SAFETY: a claim borrows `self` mutably, so there is none.
            let page = |index| unsafe { slab.page(index) };
            WorldSlab {
                matrices: SlabColumn::from_fn(|index| UnsafeCell::new(*page(index).matrices)),
                boxes: SlabColumn::from_fn(|index| UnsafeCell::new(page(index).boxes.clone())),
                summaries: SlabColumn::from_fn(|index| {
                    UnsafeCell::new(page(index).summary.clone())
                }),
            }
        };
        Self {
            slabs: self.slabs[..slabs].iter().map(copy).collect(),
            jobs: self.jobs[..slabs * SLAB_PAGES].to_vec(),
        }
    }
}

/// The right to write the pages of a range of jobs, and to read those and the pages of no job.
///
/// A page has at most one job, which cannot change while a claim lives, and the ranges of claims
/// never overlap. So no page that one claim can write is within another's reach.
#[derive(Debug)]
pub(crate) struct PageAccess<'a> {
    slabs: &'a [WorldSlab],
    owners: &'a [u32],
    jobs: Range<usize>,
}

impl<'a> PageAccess<'a> {
    /// The claims of the first `count` jobs and of the rest.
    pub(crate) fn split_at(self, count: usize) -> [Self; 2] {
        assert!(count <= self.jobs.len());
        let middle = self.jobs.start + count;
        [self.jobs.start..middle, middle..self.jobs.end].map(|jobs| Self { jobs, ..self })
    }

    pub(crate) fn into_writer(self) -> PageWriter<'a> {
        PageWriter {
            access: self,
            last_streamed: Cell::new(None),
            one_thread: PhantomData,
        }
    }
}

/// A claim in use. It stays on one thread, because a fence covers only that thread's stores.
#[derive(Debug)]
pub(crate) struct PageWriter<'a> {
    access: PageAccess<'a>,
    /// The last job that streamed, unless there has been a fence since. A fence is slow, so it
    /// waits until something may touch a matrix or a box.
    last_streamed: Cell<Option<u32>>,
    one_thread: PhantomData<*const ()>,
}

impl PageWriter<'_> {
    /// A page's world state, unless another claim has it.
    #[inline]
    pub(crate) fn get(&self, page: PageId) -> Option<WorldColumns<'_>> {
        self.fence();
        let job = self.access.owners[page.index()];
        let may_read = job == NO_JOB || self.access.jobs.contains(&(job as usize));
        // SAFETY: no other claim can write the page, and the result keeps this one from doing so.
        may_read.then(|| unsafe { self.access.slabs[page.slab()].page(page.in_slab()) })
    }

    /// The world state of one of this loan's pages.
    #[inline]
    pub(crate) fn get_mut(&mut self, page: PageId) -> WorldColumnsMut<'_> {
        self.fence();
        // SAFETY: no other claim can reach the page, and the result borrows this one mutably.
        unsafe { self.slab_of_own(page).page_mut(page.in_slab()) }
    }

    /// The summary of one of this loan's pages. It is never streamed, so it needs no fence.
    #[inline]
    pub(crate) fn summary(&mut self, page: PageId) -> &mut Summary {
        // SAFETY: no other claim can reach the page, and the result borrows this one mutably.
        unsafe { &mut *self.slab_of_own(page).summaries[page.in_slab()].get() }
    }

    /// The matrices and the boxes of a page, to prefetch.
    #[inline]
    pub(crate) fn ahead(&self, page: PageId) -> [Ahead; 2] {
        let (slab, index) = (&self.access.slabs[page.slab()], page.in_slab());
        [
            Ahead::of(slab.matrices[index].get()),
            Ahead::of(slab.boxes[index].get()),
        ]
    }

    /// Streams out the matrices and boxes of one of this loan's pages, as [`Kernels::stream_whole`]
    /// does.
    #[inline]
    pub(crate) fn stream(
        &mut self,
        page: PageId,
        kernels: Kernels,
        input: &WholeInput<'_>,
        scratch: &mut KernelScratch,
    ) -> RowMask {
        // Going forward through the jobs, this never stores where an unfenced store went.
        let job = self.access.owners[page.index()];
        if self.last_streamed.replace(Some(job)) >= Some(job) {
            Kernels::fence();
        }
        // SAFETY: no other claim can reach the page, and this borrows its own mutably. Every other
        // way to the output fences first, as dropping the loan does.
        unsafe {
            let WorldColumnsMut {
                matrices, boxes, ..
            } = self.slab_of_own(page).page_mut(page.in_slab());
            kernels.stream_whole(input, scratch, WholeOutput { matrices, boxes })
        }
    }

    #[inline]
    fn slab_of_own(&self, page: PageId) -> &WorldSlab {
        let job = self.access.owners[page.index()];
        assert!(self.access.jobs.contains(&(job as usize)));
        &self.access.slabs[page.slab()]
    }

    #[inline]
    fn fence(&self) {
        if self.last_streamed.take().is_some() {
            Kernels::fence();
        }
    }
}

impl Drop for PageWriter<'_> {
    fn drop(&mut self) {
        self.fence();
    }
}
