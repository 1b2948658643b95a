//! Runs one job: computes a page's world matrices, then its world boxes, then its segments.
//!
//! The plain algorithm is:
//!
//! ```text
//! for row in the rows with stale matrices, in order:
//!     world[row] = world[parent(row)] * local_matrix(row)
//! for row in the rows with stale boxes:
//!     box[row] = transform(world[row], geometry(row).box)
//! ```
//!
//! A job's [`UpdatePath`] says which memory is fetched for it. Its arithmetic takes one of three
//! routes, which all give the same bits:
//!
//! - **Row by row**, as above, if only one or two matrices are stale.
//! - **In SIMD lanes**, if more are. The parents from earlier pages are first copied to the
//!   [`KernelScratch`], so that the kernels find every parent by the page's parent links. Local
//!   matrices, world matrices and boxes then take one kernel each.
//! - **Whole**, on the path of that name, unless a row is an anchor of a large world. One kernel
//!   does all three stages without masks, and in a large update it writes past the cache.
//!
//! As they work, the kernels prefetch the columns of a later job.

use pleach_simd::{
    Ahead, ColumnsAhead, KernelScratch, LocalBoxes, Overrides, RowMask, WholeInput, WholeOutput,
};

use super::TaskInputs;
use super::bounds::find_segment_starts;
use super::job::{PageJob, UpdatePath};
use super::parents::{Parents, find_page_geometry, find_parent_links};
use crate::storage::{Location, Page, PageGeometry, PageWriter, WorldColumnsMut};

/// Everything that one task needs to run its jobs.
pub(super) struct TaskRunner<'a, 'b> {
    pub(super) inputs: TaskInputs<'a>,
    pub(super) writer: PageWriter<'b>,
    pub(super) parents: Parents<'b>,
    pub(super) scratch: &'a mut KernelScratch,
    /// A later job's explicit matrices, for the current job's kernel to prefetch.
    pub(super) explicit_ahead: Ahead,
}

impl TaskRunner<'_, '_> {
    /// Runs a job. Its kernels meanwhile prefetch `ahead`, which is the columns of a later job.
    #[inline(always)]
    pub(super) fn run(&mut self, job: &mut PageJob, ahead: ColumnsAhead) {
        let TaskInputs {
            storage,
            local_boxes,
            kernels,
            ..
        } = self.inputs;
        let page = storage.page(job.page);
        if !job.unsaved.is_empty() {
            self.writer.save_previous(job.page, job.unsaved);
        }
        if job.segments_dirty {
            job.segment_starts = find_segment_starts(page);
        }
        let mut anchors = RowMask::NONE;
        let is_whole = job.path == UpdatePath::Whole;
        if storage.is_large_world() {
            anchors = storage.anchors(page, if is_whole { page.live } else { job.matrices });
        }
        if is_whole && anchors.is_empty() {
            self.gather_parents(job, page, page.live);
            self.run_whole(job, page, ahead);
            if self.inputs.finds_mirrored {
                job.find_mirrored(kernels, self.scratch.worlds());
            }
            if !self.inputs.writes_boxes {
                return;
            }
            let segments = &mut self.writer.summary(job.page).segments;
            return job.fit_segments(kernels, &self.scratch.boxes, segments);
        }
        if job.uses_links {
            self.gather_parents(job, page, job.matrices);
            self.matrices_in_lanes(job, page, anchors & job.matrices, ahead);
        } else {
            self.matrices_row_by_row(job);
        }
        if self.inputs.finds_mirrored {
            job.find_mirrored(kernels, self.writer.get_mut(job.page).matrices);
        }
        if !self.inputs.writes_boxes {
            job.has_box = RowMask::NONE;
            return;
        }
        let WorldColumnsMut {
            matrices,
            boxes,
            summary,
        } = self.writer.get_mut(job.page);
        // A skinned row's box comes from posing. A stale one has none until then, and any other's is
        // put back after the kernel, which may overwrite whole blocks.
        let skinned = page.skinned();
        let kept = if job.boxes.is_sparse() {
            RowMask::NONE
        } else {
            skinned - job.boxes
        };
        for row in kept {
            self.scratch.boxes.set(row, boxes.get(row));
        }
        let finite = kernels.world_boxes(
            matrices,
            page.locals,
            local_boxes,
            job.boxes,
            boxes,
            ahead.boxes,
        );
        for row in kept {
            boxes.set(row, self.scratch.boxes.get(row));
        }
        job.has_box = (job.has_box - job.boxes) | (finite - skinned);
        job.fit_segments(kernels, boxes, &mut summary.segments);
    }

    /// Copies the world matrices of those parents of `rows` that lie in earlier pages to the kernel scratch. It
    /// first rebuilds the page's parent links if they are not valid.
    #[inline(always)]
    fn gather_parents(&mut self, job: &mut PageJob, page: Page<'_>, rows: RowMask) {
        let links = &mut self.writer.summary(job.page).links;
        if !std::mem::replace(&mut job.links_valid, true) {
            *links = find_parent_links(page);
        }
        let (parents, [worlds, outside]) = (links.parents, self.scratch.worlds_and_outside());
        for row in links.outside_lookups(rows) {
            let (child, storage) = (Location::new(job.page, row), self.inputs.storage);
            outside[parents[row].row()] =
                *(self.parents).parent_matrix(child, storage, &self.writer, worlds);
        }
    }

    /// Computes the matrices and boxes of all rows with one kernel.
    #[inline(always)]
    fn run_whole(&mut self, job: &mut PageJob, page: Page<'_>, ahead: ColumnsAhead) {
        let TaskInputs {
            kernels,
            local_boxes,
            ..
        } = self.inputs;
        let links = &mut self.writer.summary(job.page).links;
        let local_boxes = match links
            .geometry
            .get_or_insert_with(|| find_page_geometry(page))
        {
            _ if !self.inputs.writes_boxes => LocalBoxes::Unwanted,
            PageGeometry::All(geometry) => LocalBoxes::Shared(&local_boxes[geometry.index()]),
            PageGeometry::Mixed => LocalBoxes::Indexed(local_boxes),
        };
        let overrides = page.optional.as_ref().map(|optional| Overrides {
            composed: page.live - optional.matrix.present(),
            pivots: optional.pivot.column(),
            matrices: optional.matrix.column(),
            ahead: self.explicit_ahead,
        });
        let input = WholeInput {
            locals: page.locals,
            overrides: overrides.as_ref(),
            parents: &{ links.parents },
            only_parent: links.only_parent(page.live),
            local_boxes,
            ahead,
        };
        // A skinned row's box comes from posing, so the kernel's is no use to one that is not stale.
        let (skinned, kept) = (page.skinned(), page.skinned() - job.boxes);
        let finite = if self.inputs.streams && kept.is_empty() {
            self.writer.stream(job.page, kernels, &input, self.scratch)
        } else {
            let WorldColumnsMut {
                matrices, boxes, ..
            } = self.writer.get_mut(job.page);
            let old = (!kept.is_empty()).then(|| boxes.clone());
            let finite =
                kernels.update_whole(&input, self.scratch, WholeOutput { matrices, boxes });
            if let Some(old) = &old {
                for row in kept {
                    boxes.set(row, old.get(row));
                    self.scratch.boxes.set(row, old.get(row));
                }
            }
            finite
        };
        // Leave the stale skinned rows out. Posing then only has to grow a segment, and not to refit it.
        job.has_box = ((finite & page.live) - skinned) | (job.has_box & kept);
        if self.inputs.streams {
            let last = Location::new(job.page, page.last_row());
            let links = &self.writer.summary(job.page).links;
            self.parents
                .remember_streamed_page(last, links, self.scratch);
        }
    }

    /// Computes the stale matrices with the SIMD kernels. `anchors` are the stale rows whose
    /// positions have to be worked out in f64.
    #[inline(always)]
    fn matrices_in_lanes(
        &mut self,
        job: &PageJob,
        page: Page<'_>,
        anchors: RowMask,
        ahead: ColumnsAhead,
    ) {
        let (kernels, scratch) = (self.inputs.kernels, &mut *self.scratch);
        let (mut explicit, mut pivoted) = (RowMask::NONE, RowMask::NONE);
        if let Some(optional) = &page.optional {
            (explicit, pivoted) = (optional.matrix.present(), optional.pivot.present());
        }
        let composed = job.matrices - explicit;
        kernels.local_matrices(page.locals, composed, &mut scratch.locals, ahead.locals);
        for row in job.matrices & (explicit | pivoted) {
            scratch.locals.set(row, page.local_matrix(row));
        }
        let WorldColumnsMut {
            matrices, summary, ..
        } = self.writer.get_mut(job.page);
        let (parents, mut rest) = (&summary.links.parents, job.matrices);
        let multiply = |rows, matrices: &mut _, ahead| {
            kernels.world_matrices(
                parents,
                scratch.outside(),
                &scratch.locals,
                rows,
                matrices,
                ahead,
            );
        };
        // Stop at each anchor to correct its matrix, because its descendants need the corrected
        // one.
        for row in anchors {
            multiply(rest - RowMask::after(row), matrices, Ahead::NONE);
            rest &= RowMask::after(row);
            let (storage, at) = (self.inputs.storage, Location::new(job.page, row));
            matrices[row] = self.parents.anchors().anchored(storage, at, matrices[row]);
        }
        multiply(rest, matrices, ahead.matrices);
    }

    /// Computes the stale matrices one at a time, finding each parent through the slot table.
    #[inline(always)]
    fn matrices_row_by_row(&mut self, job: &PageJob) {
        let storage = self.inputs.storage;
        for row in job.matrices {
            let child = Location::new(job.page, row);
            let parent =
                *(self.parents).parent_matrix(child, storage, &self.writer, self.scratch.worlds());
            let world = self.parents.anchors().step(storage, &parent, child);
            self.writer.get_mut(job.page).matrices[row] = world;
        }
    }
}
