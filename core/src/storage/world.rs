//! The columns that the update writes and a frame reads.
//!
//! This is the one module of the crate with unsafe code: it lends pages that lie in shared slabs
//! to tasks on different threads.

#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::ops::Range;

use pleach_simd::{BoxColumn, Column, IDENTITY, Matrix, ROWS};

use super::location::{PageId, SLAB_PAGES};
use super::summary::Summary;
use crate::error::Result;
use crate::memory::{Boxed, heap_bytes, release_excess, try_reserve};

/// A page's world state.
#[derive(Clone, Copy, Debug)]
pub(crate) struct World<'a> {
    pub(crate) matrices: &'a Column<Matrix>,
    pub(crate) boxes: &'a BoxColumn,
    pub(crate) summary: &'a Summary,
}

/// A page's world state, to write.
#[derive(Debug)]
pub(crate) struct WorldMut<'a> {
    pub(crate) matrices: &'a mut Column<Matrix>,
    pub(crate) boxes: &'a mut BoxColumn,
    pub(crate) summary: &'a mut Summary,
}

#[derive(Clone, Debug)]
#[repr(C)]
struct Columns {
    matrices: [Column<Matrix>; SLAB_PAGES],
    boxes: [BoxColumn; SLAB_PAGES],
    summaries: [Summary; SLAB_PAGES],
}

#[derive(Debug)]
struct Slab(UnsafeCell<Columns>);

// SAFETY: only a `Loan` writes through a shared slab, and then to pages that no other thread can
// reach: see `Loan`.
unsafe impl Sync for Slab {}

impl Slab {
    #[inline(always)]
    fn blank() -> Self {
        Self(UnsafeCell::new(Columns {
            matrices: [[IDENTITY; ROWS]; SLAB_PAGES],
            boxes: [BoxColumn::EMPTY; SLAB_PAGES],
            summaries: [Summary::BLANK; SLAB_PAGES],
        }))
    }

    /// # Safety
    /// Nothing may write the page while the result lives.
    #[inline]
    unsafe fn page(&self, index: usize) -> World<'_> {
        let columns = self.0.get();
        // SAFETY: the pointer is valid, and the references cover this page alone.
        unsafe {
            World {
                matrices: &(*columns).matrices[index],
                boxes: &(*columns).boxes[index],
                summary: &(*columns).summaries[index],
            }
        }
    }

    /// # Safety
    /// Nothing else may read or write the page while the result lives.
    #[inline]
    unsafe fn page_mut(&self, index: usize) -> WorldMut<'_> {
        let columns = self.0.get();
        // SAFETY: the pointer is valid, and the references cover this page alone.
        unsafe {
            WorldMut {
                matrices: &mut (*columns).matrices[index],
                boxes: &mut (*columns).boxes[index],
                summary: &mut (*columns).summaries[index],
            }
        }
    }
}

/// The world state of every page.
#[derive(Debug, Default)]
pub(crate) struct Worlds {
    slabs: Vec<Boxed<Slab>>,
    /// By page, the number of the job that may write it.
    jobs: Vec<u32>,
}

const NO_JOB: u32 = u32::MAX;

impl Worlds {
    pub(super) const SLAB_BYTES: usize = size_of::<Slab>();

    #[inline]
    pub(crate) fn get(&self, page: PageId) -> World<'_> {
        // SAFETY: a loan borrows `self` mutably, so there is none.
        unsafe { self.slabs[page.slab()].page(page.in_slab()) }
    }

    #[inline]
    pub(super) fn get_mut(&mut self, page: PageId) -> WorldMut<'_> {
        // SAFETY: the result borrows `self` mutably.
        unsafe { self.slabs[page.slab()].page_mut(page.in_slab()) }
    }

    /// Gives a page to a job, or to none.
    #[inline]
    pub(crate) fn assign(&mut self, page: PageId, job: Option<usize>) {
        self.jobs[page.index()] = job.map_or(NO_JOB, |job| job as u32);
    }

    /// Lends the pages of the first `jobs` jobs.
    pub(crate) fn lend(&mut self, jobs: usize) -> Loan<'_> {
        assert!(jobs < NO_JOB as usize);
        Loan {
            slabs: &self.slabs,
            owners: &self.jobs,
            jobs: 0..jobs,
        }
    }

    pub(super) fn grow(&mut self) {
        self.push(Boxed::new(Slab::blank()));
    }

    /// Makes room in the tables for `slabs` more.
    pub(super) fn reserve(&mut self, slabs: usize) -> Result<()> {
        try_reserve(&mut self.slabs, slabs)?;
        try_reserve(&mut self.jobs, slabs * SLAB_PAGES)
    }

    pub(super) fn try_grow(&mut self) -> Result<()> {
        self.push(Boxed::try_new(Slab::blank())?);
        Ok(())
    }

    fn push(&mut self, slab: Boxed<Slab>) {
        self.slabs.push(slab);
        self.jobs.extend([NO_JOB; SLAB_PAGES]);
    }

    pub(super) fn truncate(&mut self, slabs: usize) {
        self.slabs.truncate(slabs);
        self.jobs.truncate(slabs * SLAB_PAGES);
        release_excess(&mut self.slabs, slabs);
        release_excess(&mut self.jobs, slabs * SLAB_PAGES);
    }

    pub(super) fn is_all_home(&self) -> bool {
        self.jobs.iter().all(|&job| job == NO_JOB)
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.slabs.len() * Self::SLAB_BYTES + heap_bytes(&self.slabs) + heap_bytes(&self.jobs)
    }
}

impl Clone for Worlds {
    fn clone(&self) -> Self {
        let copy = |slab: &Boxed<Slab>| {
            // SAFETY: a loan borrows `self` mutably, so there is none.
            let columns = unsafe { &*slab.0.get() };
            Boxed::new(Slab(UnsafeCell::new(columns.clone())))
        };
        Self {
            slabs: self.slabs.iter().map(copy).collect(),
            jobs: self.jobs.clone(),
        }
    }
}

/// The right to write the pages of a range of jobs, and to read those and the pages of no job.
///
/// A page has at most one job, which cannot change while a loan lives, and the ranges of loans
/// never overlap. So no page that one loan can write is within another's reach.
#[derive(Debug)]
pub(crate) struct Loan<'a> {
    slabs: &'a [Boxed<Slab>],
    owners: &'a [u32],
    jobs: Range<usize>,
}

impl Loan<'_> {
    /// The loans of the first `count` jobs and of the rest.
    pub(crate) fn split_at(self, count: usize) -> [Self; 2] {
        assert!(count <= self.jobs.len());
        let middle = self.jobs.start + count;
        [self.jobs.start..middle, middle..self.jobs.end].map(|jobs| Self { jobs, ..self })
    }

    /// A page's world state, unless another loan has it.
    #[inline]
    pub(crate) fn get(&self, page: PageId) -> Option<World<'_>> {
        let job = self.owners[page.index()];
        let may_read = job == NO_JOB || self.jobs.contains(&(job as usize));
        // SAFETY: no other loan can write the page, and the result keeps this one from doing so.
        may_read.then(|| unsafe { self.slabs[page.slab()].page(page.in_slab()) })
    }

    /// The world state of one of this loan's pages.
    #[inline]
    pub(crate) fn get_mut(&mut self, page: PageId) -> WorldMut<'_> {
        assert!(self.jobs.contains(&(self.owners[page.index()] as usize)));
        // SAFETY: no other loan can reach the page, and the result borrows this one mutably.
        unsafe { self.slabs[page.slab()].page_mut(page.in_slab()) }
    }
}
