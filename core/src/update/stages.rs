//! The stages that each page goes through: matrices, boxes and summary.

use pleach_simd::{
    Ahead, LocalBoxes, Overrides, RowMask, WholeInput, WholeOutput, Workbench, prefetch,
};

use super::parents::Parents;
use super::{Inputs, Job, Path, outline};
use crate::storage::{Loan, Location, Page, Sharing, WorldMut};

/// What one task works with.
pub(super) struct Stages<'a, 'b> {
    pub(super) inputs: Inputs<'a>,
    pub(super) loan: Loan<'b>,
    pub(super) parents: Parents<'b>,
    pub(super) bench: &'a mut Workbench,
    /// A later job's explicit matrices, for this one's kernel to prefetch.
    pub(super) explicit_ahead: Ahead,
}

impl Stages<'_, '_> {
    /// Finds out which segments a slight job has to fit afresh, in time to prefetch their boxes.
    /// Every job needs this before it runs.
    #[inline(always)]
    pub(super) fn assess(&mut self, job: &mut Job) {
        if job.unsettled.is_empty() && !job.outdated.is_empty() {
            let world = self.loan.get_mut(job.page);
            job.find_unsettled(world.boxes, &world.summary.segments);
            for block in job.unsettled.blocks() {
                prefetch(&world.boxes.0[block]);
            }
        }
    }

    /// Does a job, while its kernels prefetch a later one's locals, matrices and boxes.
    #[inline(always)]
    pub(super) fn run(&mut self, job: &mut Job, ahead: [Ahead; 3]) {
        let Inputs {
            storage,
            local_boxes,
            kernels,
            ..
        } = self.inputs;
        let page = storage.page(job.page);
        if job.scrambled {
            job.cuts = outline::cuts(page);
        }
        let mut anchors = RowMask::NONE;
        if storage.is_large_world() {
            anchors = storage.anchors(page, job.matrices);
        }
        if job.path == Path::Whole && anchors.is_empty() {
            self.gather_parents(job, page);
            self.whole(job, page, ahead);
            if !storage.keeps_boxes() {
                return;
            }
            let segments = &mut self.loan.summary(job.page).segments;
            return job.summarise(kernels, &self.bench.boxes, segments);
        }
        if job.uses_links {
            self.gather_parents(job, page);
            self.linked_matrices(job, page, anchors, ahead);
        } else {
            self.loose_matrices(job);
        }
        if !storage.keeps_boxes() {
            job.boxed = RowMask::NONE;
            return;
        }
        let WorldMut {
            matrices,
            boxes,
            summary,
        } = self.loan.get_mut(job.page);
        let finite = kernels.world_boxes(
            matrices,
            page.locals,
            local_boxes,
            job.boxes,
            boxes,
            ahead[2],
        );
        job.boxed = (job.boxed - job.boxes) | (page.put_skin_boxes(boxes, finite) & job.boxes);
        job.summarise(kernels, boxes, &mut summary.segments);
    }

    /// Puts the parents that lie in earlier pages on the workbench.
    #[inline(always)]
    fn gather_parents(&mut self, job: &mut Job, page: Page<'_>) {
        let links = &mut self.loan.summary(job.page).links;
        if !std::mem::replace(&mut job.linked, true) {
            *links = outline::links(page);
        }
        let parents = links.parents;
        for row in links.askers(job.matrices) {
            let child = Location::new(job.page, row);
            let parent = self
                .parents
                .of(child, self.inputs.storage, &self.loan, self.bench);
            self.bench.set_outside(parents[row].row(), parent);
        }
    }

    #[inline(always)]
    fn whole(&mut self, job: &mut Job, page: Page<'_>, ahead: [Ahead; 3]) {
        let Inputs {
            kernels,
            local_boxes,
            ..
        } = self.inputs;
        let links = &mut self.loan.summary(job.page).links;
        let local_boxes = match links.geometry.get_or_insert_with(|| outline::sharing(page)) {
            _ if !self.inputs.storage.keeps_boxes() => LocalBoxes::Unwanted,
            Sharing::All(geometry) => LocalBoxes::Shared(&local_boxes[geometry.index()]),
            Sharing::Mixed => LocalBoxes::Indexed(local_boxes),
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
            self.loan.stream(job.page, kernels, &input, self.bench)
        } else {
            let WorldMut {
                matrices, boxes, ..
            } = self.loan.get_mut(job.page);
            kernels.update_whole(&input, self.bench, WholeOutput { matrices, boxes })
        };
        // A skin's box comes in the next round, which then only has to grow a segment.
        job.boxed = (finite & page.live) - page.skinned();
        if self.inputs.streams {
            let last = Location::new(job.page, page.last_row());
            let links = &self.loan.summary(job.page).links;
            self.parents.note_whole(last, links, self.bench);
        }
    }

    #[inline(always)]
    fn linked_matrices(&mut self, job: &Job, page: Page<'_>, anchors: RowMask, ahead: [Ahead; 3]) {
        let (kernels, bench) = (self.inputs.kernels, &mut *self.bench);
        let (mut explicit, mut pivoted) = (RowMask::NONE, RowMask::NONE);
        if let Some(optional) = &page.optional {
            (explicit, pivoted) = (optional.matrix.present(), optional.pivot.present());
        }
        let composed = job.matrices - explicit;
        kernels.local_matrices(page.locals, composed, &mut bench.locals, ahead[0]);
        for row in job.matrices & (explicit | pivoted) {
            bench.locals.set(row, page.local_matrix(row));
        }
        let WorldMut {
            matrices, summary, ..
        } = self.loan.get_mut(job.page);
        let (parents, mut rest) = (&summary.links.parents, job.matrices);
        let multiply = |rows, matrices: &mut _, ahead| {
            kernels.world_matrices(
                parents,
                bench.outside(),
                &bench.locals,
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
        multiply(rest, matrices, ahead[1]);
    }

    #[inline(always)]
    fn loose_matrices(&mut self, job: &Job) {
        let storage = self.inputs.storage;
        for row in job.matrices {
            let child = Location::new(job.page, row);
            let parent = self.parents.of(child, storage, &self.loan, self.bench);
            let world = self.parents.anchors().step(storage, &parent, child);
            self.loan.get_mut(job.page).matrices[row] = world;
        }
    }
}
