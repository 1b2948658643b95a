//! The world state: the columns that the update writes and a frame reads.
//!
//! This module has unsafe code. Tasks on different threads write different
//! pages of the same slab, which the borrow checker cannot follow. So the update assigns each page
//! that it will write to a numbered *job*, and gives each task a [`PageAccess`] for its own range
//! of jobs. Every access to a page is checked against that range at run time.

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

type MatrixColumns = SlabColumn<UnsafeCell<Column<Matrix>>>;

#[derive(Debug)]
struct WorldSlab {
    matrices: MatrixColumns,
    /// A second column for each page, while motion is tracked. One of a page's two columns holds its
    /// world matrices, and the other previous ones.
    second: Option<MatrixColumns>,
    /// A bit for each page whose world matrices are in `second`.
    flipped: u16,
    boxes: SlabColumn<UnsafeCell<BoxColumn>>,
    summaries: SlabColumn<UnsafeCell<Summary>>,
}

// SAFETY: the only writes through a shared `WorldSlab` are those of a `PageWriter`. It writes only
// the pages of its own jobs, which no other thread can read or write: see `PageAccess`.
unsafe impl Sync for WorldSlab {}

impl WorldSlab {
    fn blank(keeps_previous: bool) -> Result<Self> {
        let matrices = || SlabColumn::try_from_fn(|_| UnsafeCell::new([IDENTITY; ROWS]));
        Ok(Self {
            matrices: matrices()?,
            second: keeps_previous.then(matrices).transpose()?,
            flipped: 0,
            boxes: SlabColumn::try_from_fn(|_| UnsafeCell::new(BoxColumn::EMPTY))?,
            summaries: SlabColumn::try_from_fn(|_| UnsafeCell::new(Summary::BLANK))?,
        })
    }

    /// The column that holds a page's world matrices.
    #[inline(always)]
    fn current(&self, index: usize) -> &UnsafeCell<Column<Matrix>> {
        // This one test is all that a scene without motion pays.
        if self.flipped == 0 {
            return &self.matrices[index];
        }
        match &self.second {
            Some(second) if self.flipped >> index & 1 != 0 => &second[index],
            _ => &self.matrices[index],
        }
    }

    /// The page's other column. Motion must be tracked.
    #[inline(always)]
    fn previous(&self, index: usize) -> &UnsafeCell<Column<Matrix>> {
        match self.flipped >> index & 1 {
            0 => &self.second.as_ref().expect("motion is tracked")[index],
            _ => &self.matrices[index],
        }
    }

    /// Frees the second columns, and keeps the world matrices that they hold.
    fn drop_second(&mut self) {
        let Some(mut second) = self.second.take() else {
            return;
        };
        for index in RowMask(std::mem::take(&mut self.flipped).into()) {
            *self.matrices[index].get_mut() = *second[index].get_mut();
        }
    }

    /// # Safety
    /// Nothing may write the page while the result lives.
    #[inline]
    unsafe fn page(&self, index: usize) -> WorldColumns<'_> {
        // SAFETY: the caller guarantees that nothing writes the page while these references live.
        unsafe {
            WorldColumns {
                matrices: &*self.current(index).get(),
                boxes: &*self.boxes[index].get(),
                summary: &*self.summaries[index].get(),
            }
        }
    }

    /// # Safety
    /// Nothing else may read or write the page while the result lives.
    #[inline]
    unsafe fn page_mut(&self, index: usize) -> WorldColumnsMut<'_> {
        // SAFETY: the caller guarantees that these are the only references to the page.
        unsafe {
            WorldColumnsMut {
                matrices: &mut *self.current(index).get(),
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
    /// By page id, the index of the job that may write the page, or [`NO_JOB`].
    jobs: Vec<u32>,
    /// Whether every slab has second columns.
    keeps_previous: bool,
}

const NO_JOB: u32 = u32::MAX;

impl WorldStore {
    pub(super) const SLAB_BYTES: usize = SlabColumn::<Column<Matrix>>::BYTES
        + SlabColumn::<BoxColumn>::BYTES
        + SlabColumn::<Summary>::BYTES;

    #[inline]
    pub(crate) fn get(&self, page: PageId) -> WorldColumns<'_> {
        // SAFETY: every way to write a page, a `PageAccess` included, borrows `self` mutably. So
        // nothing can write while the result borrows `self`.
        unsafe { self.slabs[page.slab()].page(page.in_slab()) }
    }

    #[inline]
    pub(super) fn get_mut(&mut self, page: PageId) -> WorldColumnsMut<'_> {
        // SAFETY: the result borrows `self` mutably, so no other reference to the page can exist.
        unsafe { self.slabs[page.slab()].page_mut(page.in_slab()) }
    }

    /// Gives every page a second column of matrices, or takes those away.
    pub(super) fn keep_previous(&mut self, keep: bool) {
        self.keeps_previous = keep;
        for slab in &mut self.slabs {
            slab.drop_second();
            slab.second = keep.then(|| SlabColumn::from_fn(|_| UnsafeCell::new([IDENTITY; ROWS])));
        }
    }

    /// A page's second column. Motion must be tracked.
    #[inline]
    pub(crate) fn previous(&self, page: PageId) -> &Column<Matrix> {
        // SAFETY: every way to write a page borrows `self` mutably.
        unsafe { &*self.slabs[page.slab()].previous(page.in_slab()).get() }
    }

    #[inline]
    pub(super) fn previous_mut(&mut self, page: PageId) -> &mut Column<Matrix> {
        // SAFETY: the result borrows `self` mutably, so no other reference to the page can exist.
        unsafe { &mut *self.slabs[page.slab()].previous(page.in_slab()).get() }
    }

    /// Makes a page's two columns of matrices trade places. Motion must be tracked.
    #[inline]
    pub(super) fn flip(&mut self, page: PageId) {
        self.slabs[page.slab()].flipped ^= 1 << page.in_slab();
    }

    /// Copies a page's second column, if it has one, to another page.
    pub(super) fn move_previous(&mut self, from: PageId, to: PageId) {
        if self.keeps_previous {
            *self.previous_mut(to) = *self.previous(from);
        }
    }

    /// Assigns a page to a job, or to no job.
    #[inline]
    pub(crate) fn assign(&mut self, page: PageId, job: Option<usize>) {
        self.jobs[page.index()] = job.map_or(NO_JOB, |job| job as u32);
    }

    /// Returns the right to write the pages of the first `jobs` jobs.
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
        self.slabs.push(WorldSlab::blank(self.keeps_previous)?);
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

    /// The heap bytes that [`WorldStore::SLAB_BYTES`] leaves out.
    pub(super) fn table_bytes(&self) -> usize {
        let second = usize::from(self.keeps_previous) * MatrixColumns::BYTES;
        heap_bytes(&self.slabs) + heap_bytes(&self.jobs) + self.slabs.len() * second
    }

    /// A copy of the first `slabs` slabs, without previous matrices.
    pub(super) fn copy_of_first(&self, slabs: usize) -> Self {
        let copy = |slab: &WorldSlab| {
            // SAFETY: every way to write a page borrows `self` mutably, and `self` is borrowed here
            // for longer than these references live.
            let page = |index| unsafe { slab.page(index) };
            WorldSlab {
                matrices: SlabColumn::from_fn(|index| UnsafeCell::new(*page(index).matrices)),
                second: None,
                flipped: 0,
                boxes: SlabColumn::from_fn(|index| UnsafeCell::new(page(index).boxes.clone())),
                summaries: SlabColumn::from_fn(|index| {
                    UnsafeCell::new(page(index).summary.clone())
                }),
            }
        };
        Self {
            slabs: self.slabs[..slabs].iter().map(copy).collect(),
            jobs: self.jobs[..slabs * SLAB_PAGES].to_vec(),
            keeps_previous: false,
        }
    }
}

/// The right to write the pages of a range of jobs, and to read those pages and the pages that have
/// no job.
///
/// A page has at most one job, which cannot change while a `PageAccess` borrows the store. The
/// ranges of two `PageAccess` values never overlap, because the only way to get a second is
/// [`PageAccess::split_at`]. So a page that one of them can write, no other can read or write.
#[derive(Debug)]
pub(crate) struct PageAccess<'a> {
    slabs: &'a [WorldSlab],
    /// By page id, the index of the page's job.
    owners: &'a [u32],
    jobs: Range<usize>,
}

impl<'a> PageAccess<'a> {
    /// Splits this into the access for its first `count` jobs and the access for the rest.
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

/// A [`PageAccess`] in use by one task.
///
/// It can *stream* a page, which is to write it with stores that bypass the cache. Such stores must
/// be followed by a fence before anything else accesses the memory. A fence covers only the stores
/// of its own thread, so a writer cannot be sent to another.
#[derive(Debug)]
pub(crate) struct PageWriter<'a> {
    access: PageAccess<'a>,
    /// The last job that streamed, unless there has been a fence since. A fence is slow, so it is
    /// put off until something may access a matrix or a box.
    last_streamed: Cell<Option<u32>>,
    /// Makes the writer neither `Send` nor `Sync`.
    one_thread: PhantomData<*const ()>,
}

impl PageWriter<'_> {
    /// A page's world state, or `None` if the page belongs to another task.
    #[inline]
    pub(crate) fn get(&self, page: PageId) -> Option<WorldColumns<'_>> {
        self.fence();
        let job = self.access.owners[page.index()];
        let may_read = job == NO_JOB || self.access.jobs.contains(&(job as usize));
        // SAFETY: the page has no job or one of this writer's jobs, so no other writer can write
        // it. This writer cannot either while the result borrows it, since writing takes `&mut
        // self`.
        may_read.then(|| unsafe { self.access.slabs[page.slab()].page(page.in_slab()) })
    }

    /// The world state of one of this writer's pages.
    #[inline]
    pub(crate) fn get_mut(&mut self, page: PageId) -> WorldColumnsMut<'_> {
        self.fence();
        // SAFETY: `owned_slab` checks that the page is this writer's, so no other writer can reach
        // it. The result borrows this writer mutably, so it hands out no second reference.
        unsafe { self.owned_slab(page).page_mut(page.in_slab()) }
    }

    /// The summary of one of this writer's pages. It is never streamed, so it needs no fence.
    #[inline]
    pub(crate) fn summary(&mut self, page: PageId) -> &mut Summary {
        // SAFETY: `owned_slab` checks that the page is this writer's, so no other writer can reach
        // it. The result borrows this writer mutably, so it hands out no second reference.
        unsafe { &mut *self.owned_slab(page).summaries[page.in_slab()].get() }
    }

    /// Copies the world matrices of some rows of one of this writer's pages to its second column.
    #[inline]
    pub(crate) fn save_previous(&mut self, page: PageId, rows: RowMask) {
        self.fence();
        let (slab, index) = (self.owned_slab(page), page.in_slab());
        // SAFETY: `owned_slab` checks that the page is this writer's, and `self` is borrowed mutably,
        // so nothing else refers to the page. Its two columns are different allocations.
        let (from, to) = unsafe {
            (
                &*slab.current(index).get(),
                &mut *slab.previous(index).get(),
            )
        };
        for row in rows {
            to[row] = from[row];
        }
    }

    /// Prefetches what [`PageWriter::save_previous`] writes.
    #[inline]
    pub(crate) fn prefetch_previous(&self, page: PageId, rows: RowMask) {
        let (slab, index) = (&self.access.slabs[page.slab()], page.in_slab());
        let column = slab.previous(index).get().cast::<Matrix>();
        for row in rows {
            Ahead::of(column.wrapping_add(row)).ends();
        }
    }

    /// The matrices and the boxes of a page, to prefetch.
    #[inline]
    pub(crate) fn ahead(&self, page: PageId) -> [Ahead; 2] {
        let (slab, index) = (&self.access.slabs[page.slab()], page.in_slab());
        [
            Ahead::of(slab.current(index).get()),
            Ahead::of(slab.boxes[index].get()),
        ]
    }

    /// Computes the matrices and boxes of one of this writer's pages with
    /// [`Kernels::stream_whole`]. Returns the rows whose boxes are finite.
    #[inline]
    pub(crate) fn stream(
        &mut self,
        page: PageId,
        kernels: Kernels,
        input: &WholeInput<'_>,
        scratch: &mut KernelScratch,
    ) -> RowMask {
        // While the job index rises, each page is new, so no store lands where an unfenced store
        // went. Otherwise the page may have been streamed already, which calls for a fence.
        let job = self.access.owners[page.index()];
        if self.last_streamed.replace(Some(job)) >= Some(job) {
            Kernels::fence();
        }
        // SAFETY: `owned_slab` checks that the page is this writer's, and `self` is borrowed
        // mutably, so these references are unique. `stream_whole` needs a fence on this thread
        // before the output is next accessed: `get`, `get_mut` and `drop` all fence, and so does
        // the check above if the page is streamed again.
        unsafe {
            let WorldColumnsMut {
                matrices, boxes, ..
            } = self.owned_slab(page).page_mut(page.in_slab());
            kernels.stream_whole(input, scratch, WholeOutput { matrices, boxes })
        }
    }

    /// The slab of a page. Panics unless the page belongs to one of this writer's jobs.
    #[inline]
    fn owned_slab(&self, page: PageId) -> &WorldSlab {
        let job = self.access.owners[page.index()];
        assert!(self.access.jobs.contains(&(job as usize)));
        &self.access.slabs[page.slab()]
    }

    /// Waits for this writer's streamed stores, if any are outstanding.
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
