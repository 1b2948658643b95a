//! The stages that each page goes through: matrices, boxes and summary.

use pleach_simd::{Ahead, Bounds, Column, LANES, Matrix, ROWS, RowMask, prefetch, single};

use super::parents::Spine;
use super::{Inputs, Job, outline};
use crate::storage::{Loan, Location, Page, WorldMut, runs};

/// From this many stale rows on, a page is dense: it is streamed whole, and not row by row.
const DENSE_ROWS: usize = ROWS / 3;
/// Up to this many stale rows find their parents through the slot table. More use the page's
/// links, and make it worth working those out again after an edit.
const LOOSE_ROWS: usize = 2;

/// The columns of a dense page to come, which each stage prefetches as it works.
pub(super) struct Stream {
    locals: Ahead,
    matrices: Ahead,
    boxes: Ahead,
}

impl Stream {
    pub(super) const NONE: Self = Self {
        locals: Ahead::NONE,
        matrices: Ahead::NONE,
        boxes: Ahead::NONE,
    };
}

/// What one task works with.
pub(super) struct Stages<'a, 'b> {
    pub(super) inputs: Inputs<'a>,
    pub(super) loan: Loan<'b>,
    pub(super) spine: &'b mut Spine,
    /// Scratch for a page's local matrices.
    pub(super) locals: &'a mut Column<Matrix>,
    /// Scratch for the world matrices of parents in earlier pages.
    pub(super) outside: &'a mut Column<Matrix>,
}

impl Stages<'_, '_> {
    #[inline]
    pub(super) fn stream(&mut self, job: &Job) -> Stream {
        if job.boxes.len() < DENSE_ROWS {
            return Stream::NONE;
        }
        let world = self.loan.get_mut(job.page);
        Stream {
            locals: Ahead::of(self.inputs.storage.page(job.page).locals),
            matrices: Ahead::of(world.matrices),
            boxes: Ahead::of(world.boxes),
        }
    }

    /// Starts to load what a job touches and a [`Stream`] does not bring.
    #[inline]
    pub(super) fn prefetch(&mut self, job: &Job) {
        let (page, world) = (
            self.inputs.storage.page(job.page),
            self.loan.get_mut(job.page),
        );
        prefetch(&world.summary.segments);
        if job.linked {
            prefetch(&world.summary.links);
        } else {
            prefetch(page.depths);
        }
        if job.boxes.len() < DENSE_ROWS {
            for row in job.boxes {
                prefetch(&page.locals[row]);
                prefetch(&world.matrices[row]);
            }
            prefetch(world.boxes);
        }
    }

    /// Starts to load the slots of the parents that a job looks up. It reads what
    /// [`Stages::prefetch`] has brought.
    #[inline]
    pub(super) fn prefetch_slots(&mut self, job: &Job) {
        let storage = self.inputs.storage;
        for row in self.looked_up(job) {
            storage.prefetch_slot(storage.parent(Location::new(job.page, row)));
        }
    }

    /// Starts to load those parents' matrices, which in a dense run are in the cache already.
    #[inline]
    pub(super) fn prefetch_parents(&mut self, job: &Job) {
        let storage = self.inputs.storage;
        if job.boxes.len() >= DENSE_ROWS {
            return;
        }
        for row in self.looked_up(job) {
            let parent = storage.location(storage.parent(Location::new(job.page, row)));
            if let Some(world) = self.loan.get(parent.page()) {
                prefetch(&world.matrices[parent.row()]);
            }
        }
        if job.linked {
            let world = self.loan.get_mut(job.page);
            for row in job.matrices {
                prefetch(&world.matrices[world.summary.links.parents[row].row()]);
            }
        }
    }

    /// The rows whose parents a job finds through the slot table, as far as is known yet.
    #[inline]
    fn looked_up(&mut self, job: &Job) -> RowMask {
        if job.linked {
            self.loan
                .get_mut(job.page)
                .summary
                .links
                .eldest_of(job.matrices)
        } else {
            job.matrices.into_iter().take(LOOSE_ROWS).collect()
        }
    }

    #[inline]
    pub(super) fn run(&mut self, job: &mut Job, stream: &Stream) {
        let page = self.inputs.storage.page(job.page);
        if !job.linked && job.matrices.len() <= LOOSE_ROWS {
            self.loose_matrices(job, page);
        } else {
            self.linked_matrices(job, page, stream);
        }
        self.boxes(job, page, stream);
        self.summary(job, page);
    }

    #[inline]
    fn loose_matrices(&mut self, job: &Job, page: Page<'_>) {
        for row in job.matrices {
            let child = Location::new(job.page, row);
            let parent = self.spine.parent_of(child, self.inputs.storage, &self.loan);
            let world = single::multiply(parent, &page.local_matrix(row));
            self.loan.get_mut(job.page).matrices[row] = world;
        }
    }

    #[inline]
    fn linked_matrices(&mut self, job: &mut Job, page: Page<'_>, stream: &Stream) {
        let kernels = self.inputs.kernels;
        let explicit = page
            .optional
            .as_ref()
            .map(|columns| columns.matrix.present());
        let explicit = job.matrices & explicit.unwrap_or_default();
        kernels.local_matrices(
            page.locals,
            job.matrices - explicit,
            self.locals,
            stream.locals,
        );
        for row in explicit {
            self.locals[row] = page.local_matrix(row);
        }

        let links = &mut self.loan.get_mut(job.page).summary.links;
        if !std::mem::replace(&mut job.linked, true) {
            *links = outline::links(page);
        }
        for row in links.eldest_of(job.matrices) {
            let child = Location::new(job.page, row);
            self.outside[row] = *self.spine.parent_of(child, self.inputs.storage, &self.loan);
        }
        let WorldMut {
            matrices, summary, ..
        } = self.loan.get_mut(job.page);
        kernels.world_matrices(
            &summary.links.parents,
            self.outside,
            self.locals,
            job.matrices,
            matrices,
            stream.matrices,
        );
    }

    #[inline]
    fn boxes(&mut self, job: &mut Job, page: Page<'_>, stream: &Stream) {
        let Inputs {
            local_boxes,
            kernels,
            ..
        } = self.inputs;
        let WorldMut {
            matrices, boxes, ..
        } = self.loan.get_mut(job.page);
        let finite = kernels.world_boxes(
            matrices,
            page.locals,
            local_boxes,
            job.boxes,
            boxes,
            stream.boxes,
        );
        job.boxed = (job.boxed - job.boxes) | finite;
    }

    #[inline]
    fn summary(&mut self, job: &mut Job, page: Page<'_>) {
        let WorldMut { boxes, summary, .. } = self.loan.get_mut(job.page);
        if job.reshaped {
            job.cuts = outline::cuts(page);
        }
        job.bounds = Bounds::EMPTY;
        for (lane, rows) in (0..LANES).zip(runs(job.cuts)) {
            let bounds = if job.reshaped || !(rows & job.boxes).is_empty() {
                self.inputs.kernels.union(&boxes.0, rows & job.boxed)
            } else {
                summary.segments.get(lane)
            };
            summary.segments.set(lane, bounds);
            job.bounds = job.bounds.union(bounds);
        }
    }
}
