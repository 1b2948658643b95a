//! The stages that each page goes through: matrices, boxes and summary.

use pleach_simd::{
    Ahead, ColumnsAhead, KernelScratch, LocalBoxes, Overrides, RowMask, WholeInput, WholeOutput,
    prefetch,
};

use super::TaskInputs;
use super::bounds::find_segment_starts;
use super::job::{PageJob, UpdatePath};
use super::parents::{Parents, find_page_geometry, find_parent_links};
use crate::storage::{Location, Page, PageGeometry, PageWriter, WorldColumnsMut};

/// What one task works with.
pub(super) struct TaskRunner<'a, 'b> {
    pub(super) inputs: TaskInputs<'a>,
    pub(super) writer: PageWriter<'b>,
    pub(super) parents: Parents<'b>,
    pub(super) scratch: &'a mut KernelScratch,
    /// A later job's explicit matrices, for this one's kernel to prefetch.
    pub(super) explicit_ahead: Ahead,
}

impl TaskRunner<'_, '_> {
    /// Finds out which segments a slight job has to fit afresh, in time to prefetch their boxes.
    /// Every job needs this before it runs.
    #[inline(always)]
    pub(super) fn find_refit_rows(&mut self, job: &mut PageJob) {
        if job.refit_rows.is_empty() && !job.outdated.is_empty() {
            let world = self.writer.get_mut(job.page);
            job.add_refit_rows(world.boxes, &world.summary.segments);
            for block in job.refit_rows.blocks() {
                prefetch(&world.boxes.0[block]);
            }
        }
    }

    /// Does a job, while its kernels prefetch a later one's locals, matrices and boxes.
    #[inline(always)]
    pub(super) fn run(&mut self, job: &mut PageJob, ahead: ColumnsAhead) {
        let TaskInputs {
            storage,
            local_boxes,
            kernels,
            ..
        } = self.inputs;
        let page = storage.page(job.page);
        if job.segments_dirty {
            job.segment_starts = find_segment_starts(page);
        }
        let mut anchors = RowMask::NONE;
        if storage.is_large_world() {
            anchors = storage.anchors(page, job.matrices);
        }
        if job.path == UpdatePath::Whole && anchors.is_empty() {
            self.gather_parents(job, page);
            self.whole(job, page, ahead);
            if !self.inputs.writes_boxes {
                return;
            }
            let segments = &mut self.writer.summary(job.page).segments;
            return job.summarise(kernels, &self.scratch.boxes, segments);
        }
        if job.uses_links {
            self.gather_parents(job, page);
            self.matrices_in_lanes(job, page, anchors, ahead);
        } else {
            self.matrices_row_by_row(job);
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
        let finite = kernels.world_boxes(
            matrices,
            page.locals,
            local_boxes,
            job.boxes,
            boxes,
            ahead.boxes,
        );
        job.has_box = (job.has_box - job.boxes) | (page.put_skin_boxes(boxes, finite) & job.boxes);
        job.summarise(kernels, boxes, &mut summary.segments);
    }

    /// Puts the parents that lie in earlier pages on the workbench.
    #[inline(always)]
    fn gather_parents(&mut self, job: &mut PageJob, page: Page<'_>) {
        let links = &mut self.writer.summary(job.page).links;
        if !std::mem::replace(&mut job.links_valid, true) {
            *links = find_parent_links(page);
        }
        let parents = links.parents;
        for row in links.outside_lookups(job.matrices) {
            let child = Location::new(job.page, row);
            let parent = self
                .parents
                .of(child, self.inputs.storage, &self.writer, self.scratch);
            self.scratch.set_outside(parents[row].row(), parent);
        }
    }

    #[inline(always)]
    fn whole(&mut self, job: &mut PageJob, page: Page<'_>, ahead: ColumnsAhead) {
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
        let finite = if self.inputs.streams {
            self.writer.stream(job.page, kernels, &input, self.scratch)
        } else {
            let WorldColumnsMut {
                matrices, boxes, ..
            } = self.writer.get_mut(job.page);
            kernels.update_whole(&input, self.scratch, WholeOutput { matrices, boxes })
        };
        // A skin's box comes in the next round, which then only has to grow a segment.
        job.has_box = (finite & page.live) - page.skinned();
        if self.inputs.streams {
            let last = Location::new(job.page, page.last_row());
            let links = &self.writer.summary(job.page).links;
            self.parents.note_whole(last, links, self.scratch);
        }
    }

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
        // An anchor's descendants need its corrected matrix.
        for row in anchors {
            multiply(rest - RowMask::after(row), matrices, Ahead::NONE);
            rest &= RowMask::after(row);
            let (storage, at) = (self.inputs.storage, Location::new(job.page, row));
            matrices[row] = self.parents.anchors().anchored(storage, at, matrices[row]);
        }
        multiply(rest, matrices, ahead.matrices);
    }

    #[inline(always)]
    fn matrices_row_by_row(&mut self, job: &PageJob) {
        let storage = self.inputs.storage;
        for row in job.matrices {
            let child = Location::new(job.page, row);
            let parent = self.parents.of(child, storage, &self.writer, self.scratch);
            let world = self.parents.anchors().step(storage, &parent, child);
            self.writer.get_mut(job.page).matrices[row] = world;
        }
    }
}
